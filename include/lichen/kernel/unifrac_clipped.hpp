#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <utility>

#include <lichen/kernel/unifrac_kernel.hpp>
#include <lichen/linalg/eigensystem.hpp>

namespace lichen {

/// The UniFrac kernel with its negative eigenvalues set to 0, which makes it a covariance.
///
/// A new sample is projected onto the training samples' principal coordinates by Gower's (1968) formula for
/// adding a point. The remainder of its squared distance from the centroid is independent variance. The
/// formula divides by the square root of each eigenvalue, which inflates coordinates on axes that are only
/// the noise of a non-Euclidean distance. So on an axis whose eigenvalue is no larger in magnitude than the
/// most negative one, a new sample is clamped to the range of the training samples.
template <Double Scalar>
class BasicUniFracKernel {
  using Block = BasicMatrix<Scalar>;
  using Column = BasicVector<Scalar>;
  using Samples = BasicSampleMatrix<Scalar>;

 public:
  /// The kernel of these distances.
  explicit BasicUniFracKernel(BasicUniFrac<Scalar> unifrac) : unclipped_(std::move(unifrac)) {}

  [[nodiscard]] BasicUniFracKernel adapted_to(const Samples& x) const {
    if (axes_) return *this;
    const auto [values, vectors] = compute_eigensystem<Scalar>(unclipped_.gram(x));
    const Index axis_count = (values.array() > 1e-10 * std::max(values[0], 0.0)).count();
    Axes axes{x, vectors.leftCols(axis_count), vectors.leftCols(axis_count),
              (values.array() > -values.minCoeff()).count()};
    for (Index axis = 0; axis < axis_count; ++axis) {
      axes.coordinates.col(axis) *= std::sqrt(values[axis]);
      axes.projection.col(axis) /= std::sqrt(values[axis]);
    }
    if (axis_count > 0) axes.clipped_fraction = (-values).cwiseMax(0).sum() / values.cwiseAbs().sum();
    BasicUniFracKernel adapted = *this;
    adapted.unclipped_ = unclipped_.adapted_to(x);
    adapted.axes_ = std::make_shared<const Axes>(std::move(axes));
    return adapted;
  }

  /// The negative eigenvalues' fraction of the sum of all absolute eigenvalues, on the training samples.
  [[nodiscard]] double clipped_share() const {
    require(axes_ != nullptr, DiagnosticCode::missing_input, "kernel",
            "kernel '{}' has no training samples: call adapted_to() before clipped_share()", name());
    return axes_->clipped_fraction;
  }

  [[nodiscard]] Block gram(const Samples& x) const {
    const BasicUniFracKernel adapted = adapted_to(x);
    Block values = compute_row_products(adapted.compute_coordinates(x));
    values.diagonal() = adapted.add_residual_variance(values.diagonal(), x);
    return values;
  }

  [[nodiscard]] Block cross(const Samples& x, const Samples& y) const {
    const BasicUniFracKernel adapted = adapted_to(x);
    return compute_product(adapted.compute_coordinates(x), adapted.compute_coordinates(y).transpose());
  }

  [[nodiscard]] Column diagonal(const Samples& x) const {
    const BasicUniFracKernel adapted = adapted_to(x);
    return adapted.add_residual_variance(adapted.compute_coordinates(x).rowwise().squaredNorm(), x);
  }

  [[nodiscard]] std::string name() const { return unclipped_.name(); }

 private:
  friend struct detail::SavedForm<BasicUniFracKernel>;

  /// The principal coordinates of the training samples.
  struct Axes {
    Samples training;
    Block coordinates;
    Block projection;
    /// The number of leading axes on which new samples are not clamped.
    Index unclamped_count;
    double clipped_fraction = 0;
  };

  [[nodiscard]] bool is_training(const Samples& x) const {
    return x.get_if_sparse() == axes_->training.get_if_sparse() &&
           x.get_if_dense() == axes_->training.get_if_dense();
  }

  [[nodiscard]] Block compute_coordinates(const Samples& x) const {
    if (is_training(x)) return axes_->coordinates;
    Block coordinates = compute_product(unclipped_.cross(x, axes_->training), axes_->projection);
    for (Index axis = axes_->unclamped_count; axis < coordinates.cols(); ++axis) {
      const Scalar low = axes_->coordinates.col(axis).minCoeff();
      const Scalar high = axes_->coordinates.col(axis).maxCoeff();
      for (Scalar& value : coordinates.col(axis)) value = std::clamp(value, low, high);
    }
    return coordinates;
  }

  [[nodiscard]] Column add_residual_variance(const Column& projected_variance, const Samples& x) const {
    if (is_training(x)) return projected_variance;
    return projected_variance.cwiseMax(unclipped_.diagonal(x));
  }

  BasicUnclippedUniFracKernel<Scalar> unclipped_;
  /// Null until adapted.
  std::shared_ptr<const Axes> axes_;
};

/// BasicUniFracKernel in double precision.
using UniFracKernel = BasicUniFracKernel<double>;

}  // namespace lichen
