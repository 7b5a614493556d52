#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include <lichen/linalg/product.hpp>

namespace lichen {

/// A matrix F with F F' = A and rank(A) columns, for a positive semi-definite A, by pivoted Cholesky
/// factorisation (Lucas 2004). It stops when the residual diagonal is within rounding error of zero.
template <Real Scalar = double>
BasicMatrix<Scalar> factor_semidefinite(const std::type_identity_t<BasicMatrix<Scalar>>& matrix) {
  require_finite("matrix", matrix);
  const Index size = matrix.rows();
  constexpr Index block_size = 96;
  BasicMatrix<Scalar> factor = make_zero_matrix<Scalar>(size, size);
  BasicMatrix<Scalar> residual = evaluate_parallel(matrix);
  BasicVector<Scalar> residual_diagonal = matrix.diagonal();
  BasicVector<Scalar> unpivoted_mask = BasicVector<Scalar>::Ones(size);
  const Scalar tolerance = static_cast<Scalar>(size) * std::numeric_limits<Scalar>::epsilon() *
                           residual_diagonal.template lpNorm<Eigen::Infinity>();
  Index rank = 0;
  for (Index applied_count = 0, pivot = 0; rank < size && residual_diagonal.maxCoeff(&pivot) > tolerance;
       ++rank) {
    report_progress({"Factoring a matrix", rank, size});
    if (rank - applied_count == block_size) {
      const auto pending = factor.middleCols(applied_count, block_size);
      add_lower_product(residual, pending, pending.transpose(), -1);
      applied_count = rank;
    }
    BasicVector<Scalar> column = residual.col(pivot);
    column.head(pivot) = residual.row(pivot).head(pivot);
    for (Index k = applied_count; k < rank; ++k) column -= factor(pivot, k) * factor.col(k);
    // In exact arithmetic no entry exceeds the pivot. Clamping avoids amplifying rounding errors in A.
    const Scalar pivot_value = std::sqrt(residual_diagonal[pivot]);
    factor.col(rank) =
        (column.cwiseProduct(unpivoted_mask) / pivot_value).cwiseMin(pivot_value).cwiseMax(-pivot_value);
    residual_diagonal -= factor.col(rank).cwiseAbs2();
    residual_diagonal[pivot] = unpivoted_mask[pivot] = 0;
  }
  report_progress({"Factoring a matrix", size, size});
  factor.conservativeResize(size, rank);
  return factor;
}

}  // namespace lichen
