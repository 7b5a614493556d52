// The kernel test under Bray-Curtis with 9,999 permutations, from a table of counts, so with the distances.
// peers/permanova.py times scikit-bio on the same table.

#include <cmath>

#include <lichen/hypothesis/mmd_study.hpp>
#include <lichen/simulate/community.hpp>

#include "support.hpp"

namespace {

using namespace lichen;

/// 500 features whose prevalence falls from 1 to 0.05, with skewed counts. Samples alternate between two
/// groups.
Study make_permanova_study(Index sample_count) {
  constexpr Index feature_count = 500;
  RandomStream random(1, "table");
  SparseBuilder builder;
  Ids groups(sample_count);
  for (Index i = 0; i < sample_count; ++i) {
    for (Index j = 0; j < feature_count; ++j) {
      if (random.uniform_index(25 + j) < 25) builder.add(j, std::floor(std::exp(6 * random.uniform())));
    }
    builder.end_row();
    groups[i] = i % 2 == 0 ? "a" : "b";
  }
  const Ids ids = make_numbered_ids("S", sample_count);
  return {.tables = {FeatureTable(ids, make_numbered_ids("F", feature_count), builder.build(feature_count))},
          .metadata = Metadata(ids, {{"group", groups}})};
}

/// Samples, threads.
void permanova(benchmark::State& state) {
  const Study study = make_permanova_study(state.range(0));
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(1))}};
  for ([[maybe_unused]] const auto step : state) {
    const MmdTest result = mmd_test(study, {.variables = {.trait = "group"},
                                            .preparation = {.depth = Depth::none()},
                                            .kernels = {"bray-curtis"}})
                               .result;
    state.counters["r_squared"] = result.kernels[0].explained;
    state.counters["p_value"] = result.p_value;
  }
  report_peak_memory(state);
  write_peer_matrix("counts", study.tables[0].values());
}

}  // namespace

BENCHMARK(permanova)->ArgsProduct({{200, 2000}, {1, 2}})->Unit(benchmark::kMillisecond)->UseRealTime();
