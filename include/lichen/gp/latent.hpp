#pragma once

#include <cmath>
#include <concepts>
#include <utility>

#include <lichen/gp/precision.hpp>
#include <lichen/kernel/kernel.hpp>
#include <lichen/linalg/columns.hpp>
#include <lichen/stats/gaussian.hpp>

namespace lichen {

/// Independent normal predictions.
struct MarginalPrediction {
  /// One mean per sample.
  Vector mean;
  /// One variance per sample.
  Vector variance;
};

namespace detail {

/// The posterior of the exact, sparse and Laplace models. With k(x) the kernel between `points` and x,
///
///     mean(x)          = k(x)' weights,
///     covariance(x, y) = signal (kernel(x, y) - k(x)' (E'E - R'R) k(y)),
///
/// where E is `explained_factor` and R is `inducing_factor`, which has rows only in the sparse model.
template <Real Scalar>
struct LatentFunction {
  using Samples = BasicSampleMatrix<Scalar>;
  using Block = BasicMatrix<Scalar>;

  BasicAnyKernel<Scalar> kernel;
  Samples points;
  double signal = 1;
  BasicVector<Scalar> weights{};
  Block explained_factor{};
  Block inducing_factor = Block(0, points.rows());
  /// The variance that was added to a diagonal to factor it.
  double jitter = 0;

  [[nodiscard]] PromotedVector<Scalar> compute_mean(const Samples& x) const {
    PromotedVector<Scalar> mean(x.rows());
    for_each_block(x, [&](Range rows, const Samples& /*block*/, const Block& cross) {
      mean.segment(rows.begin, rows.size) = compute_block_mean(cross);
    });
    return mean;
  }

  /// The means and the variances.
  [[nodiscard]] std::pair<PromotedVector<Scalar>, PromotedVector<Scalar>> compute_marginals(
      const Samples& x) const {
    PromotedVector<Scalar> mean(x.rows());
    PromotedVector<Scalar> variance(x.rows());
    for_each_block(x, [&](Range rows, const Samples& block, const Block& cross) {
      const auto compute_quadratic_form = [&](const Block& factor) -> PromotedVector<Scalar> {
        return convert_scalar<double>(compute_product(factor, cross)).colwise().squaredNorm();
      };
      const PromotedVector<Scalar> prior_variance = convert_scalar<double>(kernel.diagonal(block));
      mean.segment(rows.begin, rows.size) = compute_block_mean(cross);
      variance.segment(rows.begin, rows.size) =
          signal * ((prior_variance - compute_quadratic_form(explained_factor)).cwiseMax(0) +
                    compute_quadratic_form(inducing_factor));
    });
    return {std::move(mean), std::move(variance)};
  }

  [[nodiscard]] PromotedMatrix<Scalar> compute_covariance(const Samples& x) const {
    require_feature_count(x);
    const Block cross = kernel.cross(points, x);
    Block joint = kernel.gram(x);
    const Block removed = compute_product(explained_factor, cross);
    add_lower_product(joint, removed.transpose(), removed, -1);
    joint.diagonal() = joint.diagonal().cwiseMax(0);
    const Block added = compute_product(inducing_factor, cross);
    add_lower_product(joint, added.transpose(), added);
    mirror_lower(joint);
    PromotedMatrix<Scalar> covariance = convert_scalar<double>(std::move(joint));
    covariance *= signal;
    return covariance;
  }

  /// F with F F' = signal k(x)' R'R k(x): the covariance due to the inducing values.
  [[nodiscard]] PromotedMatrix<Scalar> compute_low_rank_factor(const Samples& x) const {
    PromotedMatrix<Scalar> factor = allocate_pairwise<Promoted<Scalar>>(x.rows(), inducing_factor.rows());
    for_each_block(x, [&](Range rows, const Samples& /*block*/, const Block& cross) {
      factor.middleRows(rows.begin, rows.size) =
          std::sqrt(signal) *
          convert_scalar<double>(compute_product(cross.transpose(), inducing_factor.transpose()));
    });
    return factor;
  }

 private:
  void require_feature_count(const Samples& x) const {
    require_size("x", "features", x.cols(), points.cols());
  }

  [[nodiscard]] PromotedMatrix<Scalar> compute_block_mean(const Block& cross) const {
    return convert_scalar<double>(compute_product(cross.transpose(), weights));
  }

  /// Calls visit(rows, samples, kernel between `points` and those samples) for blocks of x, in parallel.
  template <std::invocable<Range, const Samples&, const Block&> Visitor>
  void for_each_block(const Samples& x, const Visitor& visit) const {
    require_feature_count(x);
    const Blocks blocks{x.rows(), 1024};
    parallel_for(blocks.count(), [&](Index i) {
      const Samples block = slice_rows<Scalar>(x, blocks[i]);
      visit(blocks[i], block, kernel.cross(points, block));
    });
  }
};

}  // namespace detail
}  // namespace lichen
