// The kernel test with 9,999 permutations on a stored Gram matrix, and the computation of Gram matrices. Rows
// whose name contains "float_" repeat a double row in float.

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <utility>

#include <lichen/hypothesis/mmd.hpp>
#include <lichen/kernel/linear.hpp>
#include <lichen/kernel/stationary.hpp>

#include "support.hpp"

namespace {

using namespace lichen;

/// exp(-|t_i - t_j|) for t_i = sin(i^2), which peers/mmd.py also builds.
template <Real Scalar>
class StoredKernel {
  using Block = BasicMatrix<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  explicit StoredKernel(Index size) {
    const Vector t = Vector::LinSpaced(size, 0, static_cast<double>(size - 1)).array().square().sin();
    gram_ = std::make_shared<const Block>(Block::NullaryExpr(
        size, size, [&](Index i, Index j) { return static_cast<Scalar>(std::exp(-std::abs(t[i] - t[j]))); }));
  }

  [[nodiscard]] Block gram(const Samples& /*x*/) const { return *gram_; }
  [[nodiscard]] Block cross(const Samples& /*x*/, const Samples& /*y*/) const { return *gram_; }
  [[nodiscard]] BasicVector<Scalar> diagonal(const Samples& /*x*/) const { return gram_->diagonal(); }
  [[nodiscard]] std::string name() const { return "stored"; }

 private:
  std::shared_ptr<const Block> gram_;
};

/// If `group_count` is 0 the trait is numeric.
template <Real Scalar>
void measure_test(benchmark::State& state, Index sample_count, Index group_count) {
  const StoredKernel<Scalar> kernel(sample_count);
  Indices codes = all_indices(sample_count);
  for (Index& code : codes) code %= std::max<Index>(group_count, 1);
  const Outcome outcome =
      group_count > 0 ? Outcome(Labels(codes)) : Outcome(Vector(Vector::LinSpaced(sample_count, 0, 1)));
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(0))}};
  for ([[maybe_unused]] const auto step : state) {
    const MmdTest result = mmd_test(kernel, Matrix::Zero(sample_count, 1), outcome, {.pairwise = false});
    state.counters["statistic"] = result.kernels[0].statistic;
    state.counters["p_value"] = result.p_value;
  }
  report_peak_memory(state);
}

void mmd(benchmark::State& state, Index sample_count, Index group_count) {
  measure_test<double>(state, sample_count, group_count);
}

void float_mmd(benchmark::State& state, Index sample_count, Index group_count) {
  measure_test<float>(state, sample_count, group_count);
}

/// The Gram matrix of 4,000 dense samples with 2,000 features.
template <RealKernel K>
void gram(benchmark::State& state, const K& kernel) {
  using Scalar = KernelScalar<K>;
  RandomStream random(1, "samples");
  BasicMatrix<Scalar> values(4000, 2000);
  for (Scalar& value : values.reshaped()) value = static_cast<Scalar>(random.uniform());
  const BasicSampleMatrix<Scalar> x(std::move(values));
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(0))}};
  for ([[maybe_unused]] const auto step : state) benchmark::DoNotOptimize(kernel.gram(x));
  report_peak_memory(state);
}

}  // namespace

BENCHMARK_CAPTURE(mmd, two_groups_of_200, 200, 2)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(mmd, two_groups_of_2000, 2000, 2)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(mmd, two_groups_of_6000, 6000, 2)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(mmd, four_groups_of_2000, 2000, 4)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(mmd, twenty_groups_of_2000, 2000, 20)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(mmd, numeric_of_2000, 2000, 0)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(float_mmd, two_groups_of_2000, 2000, 2)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(float_mmd, two_groups_of_6000, 6000, 2)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(float_mmd, four_groups_of_2000, 2000, 4)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(float_mmd, numeric_of_2000, 2000, 0)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(gram, linear, LinearKernel{})->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(gram, float_linear, BasicLinearKernel<float>{})->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(gram, rbf, RbfKernel{})->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(gram, float_rbf, BasicRbfKernel<float>{})->Apply(use_one_and_two_threads);
