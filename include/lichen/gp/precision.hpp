#pragma once

#include <concepts>

#include <lichen/kernel/sample_pairs.hpp>
#include <lichen/linalg/matrix.hpp>

// Mixed precision. Samples, kernel values and their products use a model's Scalar. Responses,
// hyperparameters, sums over blocks and factorisations use double.

namespace lichen::detail {

/// A `double` matrix whose type depends on Scalar, so that its expressions compile only on instantiation.
template <Real Scalar>
using PromotedMatrix = BasicMatrix<Promoted<Scalar>>;

/// Converts a matrix or vector to the scalar Target. If it already has that scalar, an rvalue is moved.
template <Real Target, DenseExpression Values>
  requires std::same_as<Values, typename Values::PlainObject>
Eigen::Matrix<Target, Eigen::Dynamic, Values::ColsAtCompileTime> convert_scalar(Values values) {
  if constexpr (std::same_as<Target, typename Values::Scalar>) {
    return values;
  } else {
    return values.template cast<Target>();
  }
}

/// The limits that the rounding error of kernel values imposes on a Gaussian process.
struct GpLimits {
  /// The largest mean diagonal of a kernel, and the reciprocal of the smallest. Its square must not overflow.
  double max_kernel_scale;
  /// The smallest learned noise variance, relative to the mean prior variance.
  double min_exact_noise_ratio;
  double min_sparse_noise_ratio;
  /// The largest learned variance of a classifier's log odds.
  double max_log_odds_variance;
  /// A variance below this fraction of the kernel's mean diagonal is rounding error.
  double min_relative_variance;
  /// LbfgsOptions::value_tolerance.
  double exact_tolerance;
  double sparse_tolerance;
  /// The smallest `inducing_jitter`, divided by the square root of the number of inducing points. The
  /// spectral norm of the rounding error in their Gram matrix grows with that root.
  double min_inducing_jitter;
};

inline constexpr GpLimits double_gp_limits{.max_kernel_scale = 1e120,
                                           .min_exact_noise_ratio = 1e-8,
                                           .min_sparse_noise_ratio = 1e-6,
                                           .max_log_odds_variance = 1e5,
                                           .min_relative_variance = 1e-12,
                                           .exact_tolerance = 1e-8,
                                           .sparse_tolerance = 1e-7,
                                           .min_inducing_jitter = 0};

inline constexpr GpLimits float_gp_limits{.max_kernel_scale = 1e10,
                                          .min_exact_noise_ratio = 1e-4,
                                          .min_sparse_noise_ratio = 1e-4,
                                          .max_log_odds_variance = 1e4,
                                          .min_relative_variance = 1e-5,
                                          .exact_tolerance = 1e-6,
                                          .sparse_tolerance = 1e-5,
                                          .min_inducing_jitter = 1e-6};

template <Real Scalar>
inline constexpr GpLimits gp_limits = std::same_as<Scalar, double> ? double_gp_limits : float_gp_limits;

/// Throws `out_of_range` unless a kernel's mean diagonal is zero or within the limit for Scalar.
template <Real Scalar>
void require_kernel_scale(double mean_diagonal) {
  constexpr double limit = gp_limits<Scalar>.max_kernel_scale;
  require(mean_diagonal <= 0 || (mean_diagonal > 1 / limit && mean_diagonal < limit),
          DiagnosticCode::out_of_range, "kernel",
          "the kernel's mean diagonal is {:g}, expected a value from {:g} to {:g}. Rescale the features",
          mean_diagonal, 1 / limit, limit);
}

}  // namespace lichen::detail
