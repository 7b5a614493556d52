#pragma once

#include <cmath>
#include <concepts>
#include <utility>

#include <lichen/gp/latent.hpp>
#include <lichen/gp/observations.hpp>
#include <lichen/gp/search.hpp>
#include <lichen/kernel/combination.hpp>
#include <lichen/kernel/linear.hpp>
#include <lichen/linalg/cholesky.hpp>

// Exact regression (Rasmussen and Williams 2006, algorithm 2.1 and equation 5.9), with the covariance written
// as signal * (K + ratio I) so that the signal variance has a closed form. Its condition number reaches
// n / ratio, so it is factored in double for either Scalar.

namespace lichen::detail {

/// The Cholesky factor of T gram T' + ratio I, where T maps samples to observations.
template <Real Scalar>
BasicCholesky<Promoted<Scalar>> factor_covariance(BasicMatrix<Scalar> gram,
                                                  const NumericResponse<Scalar>& response, double ratio) {
  PromotedMatrix<Scalar> covariance = convert_scalar<double>(std::move(gram));
  covariance = response.observations.reduce_symmetric(std::move(covariance));
  covariance.diagonal().array() += ratio;
  return BasicCholesky<Promoted<Scalar>>(std::move(covariance));
}

/// The evidence and its gradient, at the maximum-likelihood signal variance.
template <Real Scalar>
GpEvidence<Scalar> compute_exact_evidence(const BasicAnyKernel<Scalar>& kernel,
                                          const BasicSamplePairs<Scalar>& pairs,
                                          const NumericResponse<Scalar>& response, double ratio) {
  const PromotedVector<Scalar>& y = response.values;
  const auto factor = factor_covariance<Scalar>(kernel.values(pairs), response, ratio);
  const PromotedVector<Scalar> solution = factor.solve(y);
  const Variances variances =
      compute_gaussian_evidence(y.size(), y.dot(solution), factor.log_determinant(), ratio, std::nullopt);

  PromotedMatrix<Scalar> derivative = factor.inverse();
  for_each_column_block(y.size(), y.size(), [&](Range columns) {
    for (Index j = columns.begin; j < columns.end(); ++j)
      derivative.col(j) = (solution[j] / variances.signal_variance * solution - derivative.col(j)) / 2;
  });
  const double ratio_gradient = ratio * derivative.trace();
  derivative = response.observations.expand_symmetric(std::move(derivative));
  const PromotedVector<Scalar> kernel_gradient =
      kernel.gradient(pairs, convert_scalar<Scalar>(std::move(derivative))).parameters;
  GpEvidence<Scalar> evidence{variances, PromotedVector<Scalar>(kernel_gradient.size() + 1)};
  evidence.gradient << kernel_gradient, ratio_gradient;
  return evidence;
}

/// Learns the variances for a kernel without parameters.
///
/// A kernel of centred features has no variance along the constant vector, and a centred response has no
/// component along it. If the kernel spans all other directions, the likelihood is unbounded as the noise
/// tends to zero, for any data. The constant vector is then given the mean variance of the other directions.
template <Real Scalar>
BasicGpTraining<Scalar> train_fixed_gram(const BasicAnyKernel<Scalar>& kernel,
                                         const BasicSampleMatrix<Scalar>& x,
                                         const NumericResponse<Scalar>& response) {
  const PromotedMatrix<Scalar> gram =
      response.observations.reduce_symmetric(convert_scalar<double>(kernel.gram(x)));
  const auto n = static_cast<double>(gram.rows());
  const double mean_diagonal = gram.diagonal().mean();
  double max_exponent = 12;
  double negligible_fraction = 1e-6;
  if constexpr (std::same_as<Scalar, float>) {
    require_kernel_scale<Scalar>(mean_diagonal);
    max_exponent = std::log10(n / gp_limits<Scalar>.min_exact_noise_ratio);
    negligible_fraction = 2 * gp_limits<Scalar>.min_exact_noise_ratio;
  }
  const Variances variances = fit_variances<Promoted<Scalar>>(gram, response.values, max_exponent);
  const bool is_unbounded =
      variances.noise_variance < negligible_fraction * mean_diagonal * variances.signal_variance &&
      gram.mean() < negligible_fraction * mean_diagonal / n && !response.observations.has_effects();
  if (!is_unbounded) return {kernel, variances};
  const double constant = mean_diagonal / (n - 1);
  return {BasicKernelSum<Scalar>{kernel, BasicConstantKernel<Scalar>{}, constant},
          fit_variances<Promoted<Scalar>>(gram.array() + constant, response.values, max_exponent),
          {.evaluation_count = 2}};
}

template <Real Scalar>
BasicGpTraining<Scalar> train_exact(const BasicAnyKernel<Scalar>& unadapted_kernel,
                                    const BasicSampleMatrix<Scalar>& x,
                                    const NumericResponse<Scalar>& response,
                                    const BasicGpOptions<Scalar>& options) {
  require_exact_memory(x.rows());
  const BasicAnyKernel<Scalar> kernel = unadapted_kernel.adapted_to(x);
  const PromotedVector<Scalar>& y = response.values;
  if (!options.optimise) {
    const double ratio = options.noise_variance / options.signal_variance;
    const auto factor = factor_covariance<Scalar>(kernel.gram(x), response, ratio);
    return {kernel, compute_gaussian_evidence(y.size(), factor.solve_lower(y).squaredNorm(),
                                              factor.log_determinant(), ratio, options.signal_variance)};
  }
  if (kernel.parameters().size() == 0) return train_fixed_gram(kernel, x, response);

  const BasicSamplePairs<Scalar> pairs(x);
  const auto compute_evidence = [&](const BasicAnyKernel<Scalar>& trial, double ratio,
                                    const PromotedVector<Scalar>& /*points*/) {
    return compute_exact_evidence(trial, pairs, response, ratio);
  };
  const SearchSpace<Scalar> space = make_regression_space(
      kernel, x, options, gp_limits<Scalar>.min_exact_noise_ratio, gp_limits<Scalar>.exact_tolerance);
  return search_hyperparameters<Scalar>(kernel, compute_evidence, space, compute_noise_evidence(y), options)
      .training;
}

template <Real Scalar>
LatentFunction<Scalar> compute_exact_posterior(const BasicGpTraining<Scalar>& training,
                                               const BasicSampleMatrix<Scalar>& x,
                                               const NumericResponse<Scalar>& response) {
  const auto& observations = response.observations;
  const double signal = training.variances.signal_variance;
  if (signal == 0)
    return {training.kernel, x, 0, BasicVector<Scalar>::Zero(x.rows()), BasicMatrix<Scalar>(0, x.rows())};
  const auto factor = factor_covariance<Scalar>(training.kernel.gram(x), response,
                                                training.variances.noise_variance / signal);
  PromotedMatrix<Scalar> explained_factor = factor.inverse_lower();
  if (!observations.is_identity())
    explained_factor = observations.expand_rows(explained_factor.transpose()).transpose();
  return {.kernel = training.kernel,
          .points = x,
          .signal = signal,
          .weights = convert_scalar<Scalar>(observations.expand_rows(factor.solve(response.values))),
          .explained_factor = convert_scalar<Scalar>(std::move(explained_factor)),
          .jitter = signal * factor.jitter()};
}

}  // namespace lichen::detail
