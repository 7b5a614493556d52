// UniFrac and the tree code around it. peers/unifrac.py times Striped UniFrac on the same table and tree.

#include <lichen/io/newick.hpp>
#include <lichen/io/write.hpp>
#include <lichen/kernel/unifrac.hpp>
#include <lichen/simulate/clusters.hpp>
#include <lichen/simulate/community.hpp>

#include "support.hpp"

namespace {

using namespace lichen;

/// Counts in `per_mille` of the cells, with the features in no order on the tree.
FeatureTable make_random_table(const Tree& tree, Index sample_count, Index per_mille) {
  RandomStream random(1, "table");
  Ids features = tree.tip_ids();
  random.shuffle(features);
  SparseBuilder builder;
  for (Index i = 0; i < sample_count; ++i) {
    for (Index j = 0; j < std::ssize(features); ++j) {
      if (random.uniform_index(1000) < per_mille)
        builder.add(j, static_cast<double>(1 + random.uniform_index(100)));
    }
    builder.end_row();
  }
  return {make_numbered_ids("S", sample_count), features, builder.build(std::ssize(features))};
}

/// Samples, tips, non-zeros per mille, metric, threads.
void unifrac(benchmark::State& state) {
  const Tree tree = random_tree(state.range(1));
  const FeatureTable table = make_random_table(tree, state.range(0), state.range(2));
  const auto metric = static_cast<UniFracMetric>(state.range(3));
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(4))}};
  Matrix distances;
  for ([[maybe_unused]] const auto step : state) {
    distances = UniFrac(tree, table.feature_ids(), metric).distances(table.values());
  }
  report_peak_memory(state);
  state.counters["result_MB"] = static_cast<double>(distances.size()) * 8 / 1024 / 1024;
  state.SetLabel(std::string(unifrac_metric_names[metric]));
  if (std::ofstream file = open_peer_file("table.tsv"); file.is_open()) write_table(file, table);
  open_peer_file("tree.nwk") << format_newick(tree);
  write_peer_matrix("distances", distances);
}

void newick(benchmark::State& state) {
  const std::string text = format_newick(random_tree(state.range(0)));
  for ([[maybe_unused]] const auto step : state) benchmark::DoNotOptimize(parse_newick(text));
}

void tip_clusters(benchmark::State& state) {
  const Tree tree = random_tree(state.range(0));
  for ([[maybe_unused]] const auto step : state) benchmark::DoNotOptimize(TipClusters(tree).at_scale(0.1));
}

void draw(benchmark::State& state) {
  const Community community = random_community({.features = state.range(1)});
  const Indices reads = draw_depths({}, state.range(0));
  for ([[maybe_unused]] const auto step : state)
    benchmark::DoNotOptimize(draw_counts(community.concentrations, reads));
}

void fit(benchmark::State& state) {
  const Community community = random_community({.features = state.range(1)});
  const SparseMatrix counts = draw_counts(community.concentrations, draw_depths({}, state.range(0)));
  for ([[maybe_unused]] const auto step : state) benchmark::DoNotOptimize(fit_dirichlet_multinomial(counts));
}

}  // namespace

BENCHMARK(unifrac)
    ->ArgsProduct({{2000}, {20'000}, {30}, {0, 2}, {1, 2}})
    ->Args({10'000, 100'000, 5, 2, 2})
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();
BENCHMARK(newick)->Arg(1'000'000)->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK(tip_clusters)->Arg(10'000)->Arg(100'000)->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK(draw)->Args({10'000, 20'000})->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK(fit)->Args({10'000, 20'000})->Unit(benchmark::kMillisecond)->UseRealTime();
