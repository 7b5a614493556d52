// Random forests. peers/forest.py times ranger, oneDAL and shap on the same data.

#include <fstream>
#include <ostream>

#include <boost/random/normal_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>

#include <lichen/forest/tuning.hpp>
#include <lichen/hypothesis/classifier_study.hpp>
#include <lichen/importance/tree_shap.hpp>
#include <lichen/io/study.hpp>

#include "support.hpp"

namespace {

using namespace lichen;

struct Problem {
  SampleMatrix x;
  Labels labels;
};

void write_peer_problem(const std::string& name, const Problem& problem) {
  write_peer_matrix(name + "_x", problem.x.dense());
  write_peer_matrix(name + "_y", problem.labels.indicators());
}

/// Normal features, of which ten have additive effects and two interact.
Problem make_dense_problem(Index sample_count, Seed seed) {
  RandomStream random(seed, "dense problem");
  boost::random::normal_distribution<> normal;
  Matrix x(sample_count, 100);
  for (double& value : x.reshaped()) value = normal(random);
  Indices classes;
  for (Index i = 0; i < sample_count; ++i) {
    classes.push_back(x.row(i).head(10).sum() / 3 + x(i, 10) * x(i, 11) + normal(random) / 2 > 0 ? 1 : 0);
  }
  return {std::move(x), Labels(classes)};
}

/// Poisson log-normal counts, with every twentieth feature more abundant in one class. A log mean of -2 gives
/// about 73% zeros, and -5.5 about 97%.
Problem make_count_problem(Index sample_count, Index feature_count, double log_mean, Seed seed) {
  boost::random::normal_distribution<> normal(0, 1.5);
  RandomStream mean_random(1, "feature means");
  std::vector<double> log_means(feature_count);
  for (double& value : log_means) value = log_mean + normal(mean_random);
  RandomStream random(seed, "count problem");
  SparseBuilder counts;
  Indices classes;
  for (Index i = 0; i < sample_count; ++i) {
    classes.push_back(random.uniform_index(2));
    for (Index j = 0; j < feature_count; ++j) {
      const double rate =
          std::exp(log_means[j] + normal(random) + (j % 20 == 0 && classes[i] == 1 ? 0.7 : 0));
      counts.add(j, boost::random::poisson_distribution<>(rate)(random));
    }
    counts.end_row();
  }
  return {counts.build(feature_count), Labels(classes)};
}

Problem make_problem(const std::string& name, Seed seed) {
  if (name == "dense") return make_dense_problem(20'000, seed);
  if (name == "long") return make_dense_problem(200'000, seed);
  if (name == "wide") return make_count_problem(2000, 100'000, -7, seed);
  return make_count_problem(2000, 2000, name == "counts" ? -2 : -5.5, seed);
}

/// 100 trees, with ranking and out-of-bag predictions included.
void fit_forest(benchmark::State& state, const std::string& name, bool has_peer) {
  const Problem training = make_problem(name, 1);
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(0))}};
  std::optional<ForestFit> forest;
  report_peak_memory(state);
  state.counters["peak_before_MB"] = state.counters["peak_MB"];
  for ([[maybe_unused]] const auto iteration : state) {
    forest.reset();
    forest = RandomForest({.trees = 100}).fit(training.x, training.labels);
  }
  report_peak_memory(state);
  for (const DecisionTree& tree : forest->trees()) {
    state.counters["trees_MB"] +=
        static_cast<double>(sizeof tree.nodes[0] * tree.nodes.size() + 8 * tree.values.size()) / 0x1p20;
  }
  if (!has_peer) return;
  const Problem test = make_problem(name, 2);
  state.counters["test_auc"] = auc(forest->predict(test.x).col(1), test.labels);
  write_peer_problem("training", training);
  write_peer_problem("test", test);
}

/// TreeSHAP for 200 rows of the count problem. The peer reads the same trees, one per line, with each node's
/// feature, threshold, left child, weight and value.
void explain_forest(benchmark::State& state) {
  const Problem problem = make_problem("counts", 1);
  const ForestFit forest = RandomForest({.trees = 100}).fit(problem.x, problem.labels);
  const SampleMatrix rows = problem.x.select_rows(all_indices(200));
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(0))}};
  Matrix values;
  for ([[maybe_unused]] const auto iteration : state) values = tree_shap(forest, rows).values;
  write_peer_matrix("rows", rows.dense());
  write_peer_matrix("values", values);
  std::ofstream file = open_peer_file("trees");
  for (const DecisionTree& tree : forest.trees()) {
    for (const DecisionTree::Node& node : tree.nodes) {
      std::print(file, "{} {} {} {} {} ", node.feature, node.threshold, node.next, node.weight,
                 node.is_leaf() ? tree.get_leaf_values(node)[1] : 0);
    }
    std::println(file);
  }
}

/// 5 x 5 folds, 10 candidates and 1,000 trees on the FAME genera. The candidates span the random search's
/// range, and are fixed so that the peer fits the same forests.
void run_nested_validation(benchmark::State& state) {
  if (!std::filesystem::exists(get_shared_path("data/fame"))) {
    state.SkipWithError("the reference data are absent");
    return;
  }
  const Study study = read_study({.tables = {get_shared_path("data/fame/bacterial_table.tsv")},
                                  .metadata = get_shared_path("data/fame/metadata.tsv"),
                                  .taxonomies = {get_shared_path("data/fame/bacterial_taxonomy.tsv")}});
  const Dataset data = prepare(study, {.trait = "disease"},
                               {.rank = Rank::genus,
                                .min_prevalence = 0.2,
                                .min_abundance = 1e-4,
                                .depth = Depth::none(),
                                .transform = Transform::log1p});
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(0))}};
  for ([[maybe_unused]] const auto iteration : state) {
    std::vector<FoldPredictor> candidates;
    for (Index k = 0; k < 10; ++k) {
      const RandomForest model({.trees = 1000,
                                .mtry = (2 * k + 1) * data.x.cols() / 20,
                                .split_rule = k % 2 == 0 ? SplitRule::best : SplitRule::extra_trees,
                                .node_size = 1 + k * 6 % 20});
      candidates.push_back(model.make_fold_predictor(data.x));
    }
    state.counters["auc"] = cross_validate(tuned(candidates), outcome_of(data)).score;
  }
  write_peer_problem("training", {data.x, std::get<Labels>(data.trait)});
}

}  // namespace

BENCHMARK(run_nested_validation)->Name("nested")->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(fit_forest, dense, "dense", true)->Name("fit/dense")->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(fit_forest, counts, "counts", true)->Name("fit/counts")->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(fit_forest, sparse, "sparse", true)->Name("fit/sparse")->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(fit_forest, long, "long", false)->Name("fit/long")->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(fit_forest, wide, "wide", false)->Name("fit/wide")->Apply(use_one_and_two_threads);
BENCHMARK(explain_forest)->Name("explain")->Apply(use_one_and_two_threads);
