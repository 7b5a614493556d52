#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include <lichen/linalg/centre.hpp>
#include <lichen/linalg/leading_eigensystem.hpp>

namespace lichen {

/// The result of ordinate.
struct Ordination {
  /// A row per sample and a column per axis.
  Matrix coordinates;
  /// The fraction of the total variance on each axis.
  Vector explained;
};

namespace detail {

/// Makes each axis's coordinate of largest magnitude positive.
template <Double Scalar>
void orient_axes(BasicMatrix<Scalar>& coordinates) {
  for (Index axis = 0; axis < coordinates.cols(); ++axis) {
    Index max_row = 0;
    coordinates.col(axis).cwiseAbs().maxCoeff(&max_row);
    if (coordinates(max_row, axis) < 0) coordinates.col(axis) *= -1;
  }
}

/// The first two axes of ordinate for the Gram matrix F F', where the columns of F are centred. An axis
/// beyond its columns is zero.
template <Double Scalar>
Ordination ordinate_factor(const BasicMatrix<Scalar>& factor) {
  Ordination ordination{BasicMatrix<Scalar>::Zero(factor.rows(), 2), BasicVector<Scalar>::Zero(2)};
  if (factor.isZero(0)) return ordination;
  const Index axis_count = std::min<Index>(factor.cols(), 2);
  const BasicMatrix<Scalar> products = compute_product(factor.transpose(), factor);
  const BasicEigensystem<Scalar> leading = compute_leading_eigensystem<Scalar>(products, axis_count);
  ordination.coordinates.leftCols(axis_count) = compute_product(factor, leading.vectors);
  ordination.explained.head(axis_count) = leading.values.cwiseMax(0) / products.trace();
  orient_axes<Scalar>(ordination.coordinates);
  return ordination;
}

}  // namespace detail

/// Kernel principal components, which equal the principal coordinates of the kernel's distances. The sign of
/// each axis makes its coordinate of largest magnitude positive.
template <Double Scalar = double>
Ordination ordinate(std::type_identity_t<BasicMatrix<Scalar>> gram, Index axis_count = 2) {
  require_between("axis_count", axis_count, 1, gram.rows());
  const BasicMatrix<Scalar> centred = double_centre<Scalar>(std::move(gram));
  BasicEigensystem<Scalar> leading = compute_leading_eigensystem<Scalar>(centred, axis_count);
  const BasicVector<Scalar> variances = leading.values.cwiseMax(0);
  for (Index axis = 0; axis < axis_count; ++axis) leading.vectors.col(axis) *= std::sqrt(variances[axis]);
  detail::orient_axes<Scalar>(leading.vectors);
  return {std::move(leading.vectors),
          variances / std::max(centred.trace(), std::numeric_limits<Scalar>::min())};
}

}  // namespace lichen
