#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <limits>
#include <utility>

#include <lichen/gp/training.hpp>

// Type-II maximum likelihood for the exact, sparse and Laplace models.

namespace lichen::detail {

/// The second search starts this much below the kernel's initial log parameters.
inline constexpr double short_start_log_ratio = 2.5;

/// The coordinates that follow the kernel's parameters, in the order of GpEvidence::gradient.
template <Real Scalar>
struct SearchSpace {
  /// The initial value and the bounds of the logarithm of the variance or ratio that is learned.
  double initial_value = 0;
  double lower_bound = 0;
  double upper_bound = 0;
  /// LbfgsOptions::value_tolerance.
  double tolerance = 0;
  /// The initial coordinates of trainable inducing points.
  PromotedVector<Scalar> points{};
};

/// The search space of log(noise / signal). `min_ratio` is relative to the kernel's mean diagonal on x.
template <Real Scalar>
SearchSpace<Scalar> make_regression_space(const BasicAnyKernel<Scalar>& kernel,
                                          const BasicSampleMatrix<Scalar>& x,
                                          const BasicGpOptions<Scalar>& options, double min_ratio,
                                          double tolerance) {
  const double mean_diagonal = convert_scalar<double>(kernel.diagonal(x)).mean();
  require_kernel_scale<Scalar>(mean_diagonal);
  const double log_scale = mean_diagonal > 0 ? std::log(mean_diagonal) : 0;
  const double ratio = std::max(options.noise_variance / options.signal_variance, min_ratio);
  return {log_scale + std::log(ratio), log_scale + std::log(min_ratio), log_scale + std::log(1e8), tolerance};
}

template <Real Scalar>
using EvidenceFunction = std::function<GpEvidence<Scalar>(
    const BasicAnyKernel<Scalar>& kernel, double variance, const PromotedVector<Scalar>& points)>;

template <Real Scalar>
struct SearchResult {
  BasicGpTraining<Scalar> training;
  PromotedVector<Scalar> points{};
};

/// Returns the best point of all searches.
///
/// At the initial lengthscale, a function that varies faster is indistinguishable from noise. So a search
/// that ends near `null_evidence`, the evidence without signal, is repeated from shorter lengthscales.
template <Real Scalar>
SearchResult<Scalar> search_hyperparameters(const BasicAnyKernel<Scalar>& kernel,
                                            const EvidenceFunction<Scalar>& compute_evidence,
                                            const SearchSpace<Scalar>& space, double null_evidence,
                                            const BasicGpOptions<Scalar>& options) {
  using Point = PromotedVector<Scalar>;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Index parameter_count = kernel.parameters().size();
  Point start(parameter_count + 1 + space.points.size());
  start << kernel.parameters(), space.initial_value, space.points;
  // A lengthscale of e^10 = 22,000 times its initial value is effectively infinite.
  Point max_distance = Point::Constant(start.size(), infinity);
  max_distance.head(parameter_count).setConstant(10);
  Box box{start - max_distance, start + max_distance};
  box.lower[parameter_count] = space.lower_bound;
  box.upper[parameter_count] = space.upper_bound;

  // The tolerance is relative to the loss. The rounding error of float grows with the gain over the null
  // model, whereas the evidence itself may be near zero.
  const double baseline = std::same_as<Scalar, float> ? null_evidence : 0;
  SearchResult<Scalar> best{{kernel, {.log_marginal_likelihood = -infinity}}};
  const double& best_evidence = best.training.variances.log_marginal_likelihood;
  const Objective loss = [&](const Point& point) {
    SearchResult<Scalar> trial{{kernel.with_parameters(point.head(parameter_count))},
                               point.tail(space.points.size())};
    const GpEvidence<Scalar> evidence =
        compute_evidence(trial.training.kernel, std::exp(point[parameter_count]), trial.points);
    trial.training.variances = evidence.variances;
    if (evidence.variances.log_marginal_likelihood > best_evidence) best = std::move(trial);
    return ValueAndGradient{baseline - evidence.variances.log_marginal_likelihood, -evidence.gradient};
  };
  Convergence convergence;
  const auto run_search = [&](const Point& initial_point) {
    const double previous_evidence = best_evidence;
    const Convergence result = minimise(loss, initial_point, box,
                                        LbfgsOptions{.max_iterations = options.max_iterations,
                                                     .value_tolerance = space.tolerance,
                                                     .max_step = 3,
                                                     .task = "Learning hyperparameters"})
                                   .convergence;
    if (best_evidence > previous_evidence)
      convergence = {result.status, result.iteration_count, convergence.evaluation_count};
    convergence.evaluation_count += result.evaluation_count;
  };

  run_search(start);
  if (parameter_count > 0 && convergence.converged() && best_evidence < null_evidence + 3) {
    Point short_start = start;
    short_start.head(parameter_count).array() -= short_start_log_ratio;
    run_search(short_start);
  }
  for (Index restart = 0; restart < options.restarts; ++restart) {
    RandomStream random(options.seed, "restart", restart);
    Point random_start = start;
    for (double& value : random_start.head(parameter_count + 1)) value += 6 * random.uniform() - 3;
    run_search(random_start);
    report_progress({"Running random restarts", restart + 1, options.restarts});
  }
  best.training.convergence = convergence;
  return best;
}

}  // namespace lichen::detail
