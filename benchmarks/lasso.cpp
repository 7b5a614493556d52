// The group lasso's path. peers/lasso.py times gglasso on the same data, and compares the objectives.

#include <lichen/lasso/group_lasso.hpp>
#include <lichen/linalg/columns.hpp>
#include <lichen/simulate/grouped_phenotype.hpp>

#include "studies/support/log_normal_groups.hpp"
#include "support.hpp"

namespace {

using namespace lichen;

Outcome make_lasso_outcome(const Vector& y, bool is_logistic) {
  if (!is_logistic) return y;
  const Vector signs = (y.array() > 0).cast<double>();
  return Labels(std::span(signs.data(), signs.size()));
}

Groups make_equal_groups(Index feature_count, Index group_size) {
  Indices codes = all_indices(feature_count);
  for (Index& code : codes) code /= group_size;
  return Groups::from_labels(Labels(codes));
}

/// `kind` 0: independent normals in groups of 10; 1: correlated log-normals; 2: genotypes.
GroupedFeatures draw_features(Index sample_count, Index group_count, Index kind) {
  if (kind == 2) return draw_genotypes(sample_count, group_count);
  GroupedFeatures data = studies::draw_log_normal_groups(sample_count, group_count);
  if (kind == 1) return data;
  RandomStream random(1, "independent features");
  for (double& value : data.x.reshaped()) value = boost::random::normal_distribution<>()(random);
  data.groups = make_equal_groups(data.x.cols(), 10);
  return data;
}

/// Arguments: sample count, group count, kind of features, whether the response has two classes.
void path(benchmark::State& state) {
  const GroupedFeatures data = draw_features(state.range(0), state.range(1), state.range(2));
  const SampleMatrix x = standardise_columns(data.x);
  const Outcome outcome = make_lasso_outcome(draw_grouped_phenotype(data).values, state.range(3) != 0);
  const ExecutionScope scope{{.threads = 1}};
  LassoPath result;
  for ([[maybe_unused]] const auto step : state)
    result = lasso_path(x, outcome, {.groups = data.groups, .l1_share = 0});
  state.counters["converged"] = result.converged ? 1 : 0;

  Vector groups(x.cols());
  for (Index g = 0; g < data.groups.size(); ++g)
    groups(data.groups.members[g]).setConstant(static_cast<double>(g + 1));
  Matrix solutions(x.cols() + 2, result.size());
  for (Index k = 0; k < result.size(); ++k)
    solutions.col(k) << result.penalties[k], result.intercepts[k], result.get_coefficients(k);
  write_peer_matrix("x", *x.get_if_dense());
  write_peer_matrix("y", encode_trait(outcome.trait()));
  write_peer_matrix("groups", groups);
  write_peer_matrix("solutions", solutions);
}

/// Argument: thread count.
void cross_validated(benchmark::State& state) {
  const GroupedFeatures data = studies::draw_log_normal_groups(8000, 100);
  const SampleMatrix x = data.x;
  const Vector y = draw_grouped_phenotype(data).values;
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(0))}};
  for ([[maybe_unused]] const auto step : state)
    benchmark::DoNotOptimize(GroupLasso({.groups = data.groups}).fit(x, y));
}

/// Argument: group size. The table has 1,000 samples, 100,000 features and a density of 1%.
void sparse(benchmark::State& state) {
  constexpr Index feature_count = 100'000;
  RandomStream random(1, "counts");
  SparseBuilder builder;
  Vector y = Vector::Zero(1000);
  for (double& value : y) {
    for (Index j = random.uniform_index(200); j < feature_count; j += 1 + random.uniform_index(199)) {
      const double count = random.uniform();
      builder.add(j, count);
      value += j < 1000 ? count : 0;
    }
    builder.end_row();
  }
  const SampleMatrix x = builder.build(feature_count);
  const LassoOptions options{.groups = make_equal_groups(feature_count, state.range(0))};
  const ExecutionScope scope{{.threads = 1}};
  for ([[maybe_unused]] const auto step : state)
    state.counters["converged"] = lasso_path(x, y, options).converged ? 1 : 0;
  report_peak_memory(state);
}

}  // namespace

BENCHMARK(path)
    ->Args({8000, 100, 0, 0})
    ->Args({8000, 100, 1, 0})
    ->Args({1000, 40, 2, 1})
    ->Args({300, 500, 2, 0})
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();
BENCHMARK(cross_validated)->Apply(use_one_and_two_threads);
BENCHMARK(sparse)->Arg(1)->Arg(500)->Unit(benchmark::kMillisecond)->UseRealTime();
