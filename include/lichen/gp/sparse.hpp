#pragma once

#include <algorithm>
#include <cmath>
#include <format>

#include <lichen/gp/observations.hpp>
#include <lichen/gp/search.hpp>
#include <lichen/gp/sparse_bound.hpp>

// Sparse regression: learns the hyperparameters and inducing points that maximise SparseBound.

namespace lichen::detail {

/// Up to `max_count` random samples, in their original order.
template <Real Scalar>
BasicSampleMatrix<Scalar> select_random_samples(const BasicSampleMatrix<Scalar>& x, Index max_count,
                                                Seed seed) {
  if (max_count >= x.rows()) return x;
  Indices rows = all_indices(x.rows());
  RandomStream(seed, "inducing points").shuffle(rows);
  rows.resize(max_count);
  std::ranges::sort(rows);
  return x.select_rows(rows);
}

/// Whether the kernel is differentiable with respect to its samples.
template <Real Scalar>
bool has_point_gradient(const BasicAnyKernel<Scalar>& kernel, const BasicSampleMatrix<Scalar>& x) {
  const BasicSamplePairs<Scalar> pair(slice_rows<Scalar>(x, {0, 1}), PointMode::trainable);
  return kernel.gradient(pair, BasicMatrix<Scalar>::Ones(1, 1)).points.size() > 0;
}

/// The response in SparseBound's form: one value per sample, and an orthonormal basis of the removed effects.
template <Real Scalar>
struct SparseResponse {
  PromotedVector<Scalar> y;
  PromotedMatrix<Scalar> effects;

  explicit SparseResponse(const NumericResponse<Scalar>& response)
      : y(response.observations.expand_rows(response.values)),
        effects(compute_orthonormal_basis<Promoted<Scalar>>(response.observations.make_effect_matrix())) {
    require(!response.observations.merges_subjects(), DiagnosticCode::incompatible_options, "inducing",
            "the sparse model cannot merge a subject's samples into one observation. Keep one sample of each "
            "subject, or use the exact model, without `inducing`");
  }
};

/// Throws `insufficient_memory` unless the m x m matrices and the optimiser's copies of the points fit.
inline void require_sparse_memory(Index point_count, Index feature_count) {
  const auto m = static_cast<double>(point_count);
  require_memory("inducing",
                 8 * m * ((10 + 5 * get_thread_count()) * m + 32 * static_cast<double>(feature_count)),
                 std::format("a sparse Gaussian process with {} inducing points", point_count),
                 "Reduce `inducing` or the number of features");
}

template <Real Scalar>
BasicGpTraining<Scalar> train_sparse(const BasicAnyKernel<Scalar>& unadapted_kernel,
                                     const BasicSampleMatrix<Scalar>& x,
                                     const NumericResponse<Scalar>& response,
                                     const BasicGpOptions<Scalar>& options) {
  using Samples = BasicSampleMatrix<Scalar>;
  const SparseResponse<Scalar> target(response);
  const Samples initial_points = options.inducing_points
                                     ? *options.inducing_points
                                     : select_random_samples(x, options.inducing, options.seed);
  const Index point_count = initial_points.rows();
  require(point_count > 0, DiagnosticCode::empty_input, "inducing_points",
          "`inducing_points` has 0 rows, expected at least 1");
  require_size("inducing_points", "features", initial_points.cols(), x.cols());
  require_sparse_memory(point_count, x.cols());

  // Adapting a kernel is quadratic in the sample count, so it uses a random subset.
  const Samples subset = select_random_samples(x, std::max<Index>(1000, point_count), options.seed);
  const BasicAnyKernel<Scalar> kernel = unadapted_kernel.adapted_to(subset);
  const double jitter = options.inducing_jitter;
  if (!options.optimise) {
    require(options.noise_variance > 0, DiagnosticCode::out_of_range, "noise_variance",
            "`noise_variance` is {:g}, expected a positive value for the sparse model",
            options.noise_variance);
    const SparseBound<Scalar> bound(kernel, x, target.y, BasicSamplePairs<Scalar>(initial_points),
                                    options.noise_variance / options.signal_variance, jitter, target.effects);
    return {.kernel = kernel,
            .variances = bound.compute_variances(options.signal_variance),
            .inducing_points = initial_points};
  }

  SearchSpace<Scalar> space = make_regression_space(
      kernel, subset, options, gp_limits<Scalar>.min_sparse_noise_ratio, gp_limits<Scalar>.sparse_tolerance);
  const bool trains_points = point_count < x.rows() && has_point_gradient(kernel, initial_points);
  // Scaled so that a unit step in a point's coordinate is comparable to a unit step in a log lengthscale.
  PromotedVector<Scalar> scales;
  if (trains_points) {
    const PromotedVector<Scalar> feature_scales =
        convert_scalar<double>(compute_column_deviations<Scalar>(x)) *
        std::sqrt(static_cast<double>(x.cols()));
    scales = feature_scales.transpose().replicate(point_count, 1).reshaped();
    space.points = PromotedVector<Scalar>::Zero(scales.size());
  }
  const auto make_points = [&](const PromotedVector<Scalar>& offsets) -> Samples {
    if (!trains_points) return Samples(initial_points);
    const PromotedVector<Scalar> displacements = offsets.cwiseProduct(scales);
    return convert_scalar<Scalar>(PromotedMatrix<Scalar>(convert_scalar<double>(initial_points.dense()) +
                                                         displacements.reshaped(point_count, x.cols())));
  };
  const auto compute_evidence = [&](const BasicAnyKernel<Scalar>& trial, double ratio,
                                    const PromotedVector<Scalar>& offsets) {
    const BasicSamplePairs<Scalar> inducing(make_points(offsets),
                                            trains_points ? PointMode::trainable : PointMode::fixed);
    GpEvidence<Scalar> evidence =
        SparseBound<Scalar>(trial, x, target.y, inducing, ratio, jitter, target.effects).compute_evidence();
    evidence.gradient.tail(scales.size()).array() *= scales.array();
    return evidence;
  };
  SearchResult<Scalar> best = search_hyperparameters<Scalar>(
      kernel, compute_evidence, space, compute_noise_evidence(response.values), options);
  best.training.inducing_points = make_points(best.points);
  return best.training;
}

template <Real Scalar>
LatentFunction<Scalar> compute_sparse_posterior(const BasicGpTraining<Scalar>& training,
                                                const BasicSampleMatrix<Scalar>& x,
                                                const NumericResponse<Scalar>& response, double jitter) {
  const double signal = training.variances.signal_variance;
  const SparseResponse<Scalar> target(response);
  return SparseBound<Scalar>(training.kernel, x, target.y,
                             BasicSamplePairs<Scalar>(*training.inducing_points),
                             training.variances.noise_variance / signal, jitter, target.effects)
      .compute_posterior(signal);
}

}  // namespace lichen::detail
