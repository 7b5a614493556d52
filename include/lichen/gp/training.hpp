#pragma once

#include <cmath>
#include <format>
#include <functional>
#include <numbers>
#include <optional>

#include <lichen/core/random.hpp>
#include <lichen/gp/fixed_gram.hpp>
#include <lichen/kernel/kernel.hpp>
#include <lichen/optim/lbfgs.hpp>

namespace lichen {

/// A prior mean. Returns one value per sample, in the units of the latent function.
template <Real Scalar>
using BasicMeanFunction = std::function<Vector(const BasicSampleMatrix<Scalar>& x)>;

/// A prior mean for `double` samples.
using MeanFunction = BasicMeanFunction<double>;

/// The options of Gaussian process regression and classification.
template <Real Scalar>
struct BasicGpOptions {
  /// Whether the kernel's parameters, the variances and any inducing points are learned.
  bool optimise = true;
  /// The kernel's factor, for the standardised response. If it is learned, this is the initial value for a
  /// kernel of mean diagonal 1.
  double signal_variance = 1;
  /// The noise variance of the standardised response, or its initial value.
  double noise_variance = 0.25;
  /// The number of additional searches from random initial points.
  Index restarts = 0;
  /// The iteration limit of each search.
  Index max_iterations = 200;
  /// Unset means a constant: the response's mean, or for classes an inferred intercept.
  BasicMeanFunction<Scalar> mean{};
  /// If positive, regression is sparse with this many inducing points, initialised at random samples.
  Index inducing = 0;
  /// The initial inducing points. If set, regression is sparse and `inducing` is ignored.
  std::optional<BasicSampleMatrix<Scalar>> inducing_points{};
  /// Added to the inducing points' variances, as a fraction of their mean. For `float` and m points it is
  /// raised to at least 1e-6 sqrt(m).
  double inducing_jitter = 1e-8;
  /// Seeds the restarts and the selection of inducing points.
  Seed seed = default_seed;

  /// Whether regression uses inducing points.
  [[nodiscard]] bool is_sparse() const { return inducing != 0 || inducing_points; }

  /// Throws `out_of_range` for an invalid field.
  void check() const {
    require_positive("signal_variance", signal_variance);
    require(noise_variance >= 0 && std::isfinite(noise_variance), DiagnosticCode::out_of_range,
            "noise_variance", "`noise_variance` is {:g}, expected a finite value of at least 0",
            noise_variance);
    require_between("restarts", restarts, 0, 10'000);
    require_between("max_iterations", max_iterations, 0, 1'000'000);
    require(inducing >= 0, DiagnosticCode::out_of_range, "inducing", "`inducing` is {}, expected at least 0",
            inducing);
    require_between("inducing_jitter", inducing_jitter, 0, 1);
  }
};

/// The options for `double` samples.
using GpOptions = BasicGpOptions<double>;

/// The result of type-II maximum likelihood.
template <Real Scalar>
struct BasicGpTraining {
  /// The kernel with its learned parameters.
  BasicAnyKernel<Scalar> kernel;
  /// A sparse model's likelihood is a lower bound, and a classifier's is the Laplace approximation.
  Variances variances{};
  /// The status and iterations of the best search, with the evaluations of all searches.
  Convergence convergence{.evaluation_count = 1};
  /// Set for a sparse model.
  std::optional<BasicSampleMatrix<Scalar>> inducing_points{};
};

/// The training result for `double` samples.
using GpTraining = BasicGpTraining<double>;

/// Throws `insufficient_memory` unless the five n x n `double` matrices of an exact fit can be allocated.
inline void require_exact_memory(Index sample_count) {
  const auto n = static_cast<double>(sample_count);
  require_memory("inducing", 40 * n * n, std::format("an exact Gaussian process on {} samples", sample_count),
                 "For a numeric trait, use the sparse model: set `inducing`, for example to 500");
}

namespace detail {

/// The log marginal likelihood and its gradient.
template <Real Scalar>
struct GpEvidence {
  Variances variances;
  /// In order: the kernel's parameters; log(noise / signal) for regression or log(signal) for
  /// classification; any trainable inducing points, column-major.
  PromotedVector<Scalar> gradient{};
};

/// The log density of n values with covariance signal * C, where C = K + ratio I, from the quadratic form
/// y' inverse(C) y and log det C. An unset `signal` takes its maximum-likelihood value.
inline Variances compute_gaussian_evidence(Index observation_count, double quadratic_form,
                                           double log_determinant, double ratio,
                                           std::optional<double> signal) {
  const auto n = static_cast<double>(observation_count);
  const double scale = signal.value_or(quadratic_form / n);
  return {scale, scale * ratio,
          -(quadratic_form / scale + n * std::log(2 * std::numbers::pi * scale) + log_determinant) / 2};
}

/// The log marginal likelihood of the noise-only model.
template <Double Scalar>
double compute_noise_evidence(const BasicVector<Scalar>& y) {
  return compute_gaussian_evidence(y.size(), y.squaredNorm(), 0, 1, std::nullopt).log_marginal_likelihood;
}

/// The validated values of `mean` at x, or zeros if it is unset.
template <Real Scalar>
PromotedVector<Scalar> compute_prior_mean(const BasicMeanFunction<Scalar>& mean,
                                          const BasicSampleMatrix<Scalar>& x) {
  if (!mean) return PromotedVector<Scalar>::Zero(x.rows());
  PromotedVector<Scalar> values = mean(x);
  require_size("mean", "values", values.size(), x.rows());
  require_finite("mean", values);
  return values;
}

}  // namespace detail
}  // namespace lichen
