#pragma once

#include <type_traits>

#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// Subtracts from `columns` their projection onto the span of the orthonormal `basis`.
template <Real Scalar = double>
void project_out(const std::type_identity_t<BasicMatrixView<Scalar>>& basis,
                 std::type_identity_t<Eigen::Ref<BasicMatrix<Scalar>>> columns) {
  for (Index j = 0; j < columns.cols(); ++j) {
    for (Index b = 0; b < basis.cols(); ++b)
      columns.col(j) -= basis.col(b).dot(columns.col(j)) * basis.col(b);
  }
}

/// Makes a few `columns` orthonormal to each other and to `basis`, by Gram-Schmidt. A column becomes zero if
/// its residual is below 1e-9 of its norm (1e-4 for float).
template <Real Scalar = double>
void orthonormalise(const std::type_identity_t<BasicMatrixView<Scalar>>& basis,
                    std::type_identity_t<Eigen::Ref<BasicMatrix<Scalar>>> columns) {
  constexpr auto tolerance = detail::select_by_precision<Scalar>(1e-9, 1e-4);
  for (Index j = 0; j < columns.cols(); ++j) {
    const Scalar original_norm = columns.col(j).norm();
    Scalar norm = original_norm;
    // Cancellation in the first pass loses orthogonality, which a second pass restores.
    for (int pass = 0; pass < 2 && (pass == 0 || norm < original_norm / 2); ++pass) {
      project_out<Scalar>(basis, columns.col(j));
      project_out<Scalar>(columns.leftCols(j), columns.col(j));
      norm = columns.col(j).norm();
    }
    columns.col(j) *= norm > tolerance * original_norm ? 1 / norm : Scalar{0};
  }
}

/// An orthonormal basis of the span of a few columns, in their order. Dependent columns are dropped.
template <Real Scalar = double>
BasicMatrix<Scalar> compute_orthonormal_basis(std::type_identity_t<BasicMatrix<Scalar>> columns) {
  orthonormalise<Scalar>(BasicMatrix<Scalar>(columns.rows(), 0), columns);
  Index rank = 0;
  for (Index j = 0; j < columns.cols(); ++j) {
    if (!columns.col(j).isZero(0)) columns.col(rank++) = columns.col(j);
  }
  return columns.leftCols(rank);
}

}  // namespace lichen
