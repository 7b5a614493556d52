#pragma once

#include <algorithm>
#include <type_traits>

#include <lichen/core/random.hpp>
#include <lichen/linalg/basis.hpp>
#include <lichen/linalg/eigensystem.hpp>
#include <lichen/linalg/product.hpp>

namespace lichen {

/// The `count` largest eigenvalues of a symmetric matrix and their vectors, by block Lanczos: O(n^2) per
/// step.
template <Double Scalar = double>
BasicEigensystem<Scalar> compute_leading_eigensystem(const std::type_identity_t<BasicMatrix<Scalar>>& matrix,
                                                     Index count) {
  const Index size = matrix.rows();
  require_between("count", count, 1, size);
  RandomStream random(default_seed, "Lanczos start");
  BasicMatrix<Scalar> basis(size, 0);
  BasicMatrix<Scalar> images(size, 0);
  BasicMatrix<Scalar> next = BasicMatrix<Scalar>::Zero(size, count + 6);
  while (true) {
    throw_if_cancelled();
    next.conservativeResize(size, std::min(next.cols(), size - basis.cols()));
    orthonormalise<Scalar>(basis, next);
    // Random vectors start the iteration, and restart it whenever the Krylov subspace is invariant.
    for (Index j = 0; j < next.cols(); ++j) {
      if (!next.col(j).isZero(0)) continue;
      for (Scalar& value : next.col(j)) value = random.uniform() - 0.5;
    }
    orthonormalise<Scalar>(basis, next);
    basis = join_columns<Scalar>(basis, next);
    next = compute_product(matrix, next);
    images = join_columns<Scalar>(images, next);

    const BasicEigensystem<Scalar> ritz =
        compute_eigensystem<Scalar>(compute_product(basis.transpose(), images));
    BasicEigensystem<Scalar> leading{ritz.values.head(count),
                                     compute_product(basis, ritz.vectors.leftCols(count))};
    BasicMatrix<Scalar> residuals = compute_product(images, ritz.vectors.leftCols(count));
    for (Index j = 0; j < count; ++j) residuals.col(j) -= leading.values[j] * leading.vectors.col(j);
    if (basis.cols() == size || residuals.norm() <= 1e-8 * ritz.values.cwiseAbs().maxCoeff()) return leading;
  }
}

}  // namespace lichen
