// Gaussian processes and RATE, on inputs that peers/gp.py and peers/rate.py also build.

#include <cmath>
#include <cstdint>

#include <lichen/gp/classification.hpp>
#include <lichen/gp/regression.hpp>
#include <lichen/importance/rate.hpp>
#include <lichen/kernel/ard.hpp>

#include "support.hpp"

namespace {

using namespace lichen;

/// Uniform on (-1, 1), by a hash of each column-major index plus `offset`.
Matrix make_hashed_matrix(Index row_count, Index column_count, Index offset = 0) {
  Matrix values(row_count, column_count);
  for (Index k = 0; k < values.size(); ++k) {
    auto bits = static_cast<std::uint64_t>(offset + k + 1);
    for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 31)) * 0xbf58476d1ce4e5b9;
    values(k) = static_cast<double>(bits >> 11) * 0x1p-52 - 1;
  }
  return values;
}

template <Real Scalar = double>
struct Problem {
  BasicSampleMatrix<Scalar> x;
  Vector y;

  Problem(Index sample_count, Index feature_count)
      : x(make_hashed_matrix(sample_count, feature_count)),
        y(0.3 * make_hashed_matrix(sample_count, 1, sample_count * feature_count)) {
    const BasicMatrix<Scalar>& values = *x.get_if_dense();
    for (Index i = 0; i < sample_count; ++i) y[i] += std::sin(2 * values(i, 0)) + values(i, 1) * values(i, 2);
  }

  [[nodiscard]] BasicRbfKernel<Scalar> make_kernel() const {
    return {std::sqrt(static_cast<double>(x.cols()))};
  }
};

ExecutionScope make_execution_scope(const benchmark::State& state) {
  return ExecutionScope{{.threads = static_cast<int>(state.range(0))}};
}

template <Real Scalar>
void set_counters(benchmark::State& state, const detail::GpEvidence<Scalar>& evidence) {
  state.counters["likelihood"] = evidence.variances.log_marginal_likelihood;
  state.counters["signal"] = evidence.variances.signal_variance;
  state.counters["slope"] = evidence.gradient[0];
}

template <Real Scalar>
void set_counters(benchmark::State& state, const BasicGpTraining<Scalar>& training) {
  state.counters["likelihood"] = training.variances.log_marginal_likelihood;
  state.counters["evaluations"] = static_cast<double>(training.convergence.evaluation_count);
  report_peak_memory(state);
}

/// Recomputes the distances in each iteration, as the peer does. A fit caches them.
void exact_gradient(benchmark::State& state) {
  const Problem problem(2000, 20);
  const detail::NumericResponse<double> response(problem.x, problem.y, {});
  const ExecutionScope scope = make_execution_scope(state);
  for ([[maybe_unused]] const auto iteration : state)
    set_counters(state, detail::compute_exact_evidence<double>(problem.make_kernel(), SamplePairs(problem.x),
                                                               response, 0.25));
}

void exact_fit(benchmark::State& state, Index sample_count, const AnyKernel& kernel) {
  const Problem problem(sample_count, 20);
  const ExecutionScope scope = make_execution_scope(state);
  for ([[maybe_unused]] const auto iteration : state)
    set_counters(state, GaussianProcess{kernel}.fit(problem.x, problem.y).training());
}

void classifier_fit(benchmark::State& state) {
  const Problem problem(2000, 20);
  Indices classes;
  for (const double value : problem.y) classes.push_back(value > 0 ? 1 : 0);
  const ExecutionScope scope = make_execution_scope(state);
  for ([[maybe_unused]] const auto iteration : state)
    set_counters(state, GaussianProcessClassifier{RbfKernel{}}.fit(problem.x, Labels(classes)).training());
}

/// Requests no jitter, as the peer has none. With float, the minimum jitter applies.
template <Real Scalar>
void run_sparse_gradient(benchmark::State& state, Index sample_count, Index feature_count,
                         Index point_count) {
  const Problem<Scalar> problem(sample_count, feature_count);
  const Vector y = Standardisation::fit(problem.y).apply(problem.y);
  const BasicSampleMatrix<Scalar> points = problem.x.dense_rows({0, point_count});
  const ExecutionScope scope = make_execution_scope(state);
  for ([[maybe_unused]] const auto iteration : state) {
    const BasicSamplePairs<Scalar> pairs(points, PointMode::trainable);
    set_counters(
        state,
        detail::SparseBound<Scalar>(problem.make_kernel(), problem.x, y, pairs, 0.25, 0).compute_evidence());
  }
  report_peak_memory(state);
}

/// The data take 88 MB with double and 48 MB with float.
template <Real Scalar>
void run_large_sparse_fit(benchmark::State& state) {
  const Problem<Scalar> problem(1'000'000, 10);
  const ExecutionScope scope = make_execution_scope(state);
  const BasicGaussianProcess<Scalar> model{BasicRbfKernel<Scalar>{}, {.max_iterations = 5, .inducing = 128}};
  for ([[maybe_unused]] const auto iteration : state)
    set_counters(state, model.fit(problem.x, problem.y).training());
}

// Google Benchmark names each case after its function.
constexpr auto& sparse_gradient = run_sparse_gradient<double>;
constexpr auto& sparse_gradient_float = run_sparse_gradient<float>;
constexpr auto& sparse_fit_million = run_large_sparse_fit<double>;
constexpr auto& sparse_fit_million_float = run_large_sparse_fit<float>;

void rate_dense(benchmark::State& state) {
  const Vector t = make_hashed_matrix(2000, 1);
  Matrix covariance =
      Matrix::NullaryExpr(2000, 2000, [&](Index i, Index j) { return std::exp(-std::abs(t[i] - t[j])); });
  covariance.diagonal().array() += 0.1;
  const Gaussian effects = Gaussian::with_covariance(make_hashed_matrix(2000, 1, 2000), covariance);
  const ExecutionScope scope = make_execution_scope(state);
  for ([[maybe_unused]] const auto iteration : state)
    state.counters["first_200"] = rate(effects).divergences.head(200).sum();
}

void rate_million(benchmark::State& state) {
  const Gaussian effects =
      Gaussian::with_factor(make_hashed_matrix(1'000'000, 1), make_hashed_matrix(1'000'000, 16, 1'000'000));
  const ExecutionScope scope = make_execution_scope(state);
  for ([[maybe_unused]] const auto iteration : state)
    state.counters["distance"] = rate(effects).entropic_distance;
  report_peak_memory(state);
}

}  // namespace

BENCHMARK(exact_gradient)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(exact_fit, rbf_2000, 2000, RbfKernel{})->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(exact_fit, rbf_200, 200, RbfKernel{})->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(exact_fit, matern52_ard_1000, 1000, Matern52ArdKernel{})->Apply(use_one_and_two_threads);
BENCHMARK(classifier_fit)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(sparse_gradient, wide, 8000, 600, 1000)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(sparse_gradient, tall, 50'000, 10, 256)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(sparse_gradient_float, wide, 8000, 600, 1000)->Apply(use_one_and_two_threads);
BENCHMARK_CAPTURE(sparse_gradient_float, tall, 50'000, 10, 256)->Apply(use_one_and_two_threads);
BENCHMARK(sparse_fit_million)->Apply(use_one_and_two_threads);
BENCHMARK(sparse_fit_million_float)->Apply(use_one_and_two_threads);
BENCHMARK(rate_dense)->Apply(use_one_and_two_threads);
BENCHMARK(rate_million)->Apply(use_one_and_two_threads);
