#pragma once

#include <limits>
#include <type_traits>
#include <utility>

#include <lichen/linalg/inner_products.hpp>

// Squared Euclidean distances as |x|^2 + |y|^2 - 2 x'y. The expansion cancels far from the origin, so the
// samples are centred first, and results within rounding error of zero are set to zero.

namespace lichen {
namespace detail {

template <Real Scalar>
BasicMatrix<Scalar> convert_products_to_distances(BasicMatrix<Scalar> products,
                                                  const BasicVector<Scalar>& row_norms,
                                                  const BasicVector<Scalar>& column_norms) {
  constexpr Scalar tolerance = 64 * std::numeric_limits<Scalar>::epsilon();
  const Blocks blocks{products.cols(), 256};
  parallel_for(blocks.count(), [&](Index block) {
    for (Index j = blocks[block].begin; j < blocks[block].end(); ++j) {
      const Scalar column_norm = column_norms[j];
      for (Index i = 0; i < products.rows(); ++i) {
        const Scalar norm_sum = row_norms[i] + column_norm;
        const Scalar distance = norm_sum - 2 * products(i, j);
        products(i, j) = distance <= tolerance * norm_sum ? Scalar{0} : distance;
      }
    }
  });
  return products;
}

}  // namespace detail

/// The squared Euclidean distances between the samples of `x`, exactly symmetric.
template <Real Scalar = double>
BasicMatrix<Scalar> compute_squared_distances(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x) {
  BasicMatrix<Scalar> products = compute_inner_products<Scalar>(x.shifted(x.column_means()));
  const BasicVector<Scalar> norms = products.diagonal();
  return detail::convert_products_to_distances(std::move(products), norms, norms);
}

/// The squared Euclidean distances, with a row per sample of `x` and a column per sample of `y`.
template <Real Scalar = double>
BasicMatrix<Scalar> compute_squared_distances(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                                              const std::type_identity_t<BasicSampleMatrix<Scalar>>& y) {
  require_size("y", "features", y.cols(), x.cols());
  const BasicVector<Scalar> origin = x.column_means();
  const BasicSampleMatrix<Scalar> centred_x = x.shifted(origin);
  const BasicSampleMatrix<Scalar> centred_y = y.shifted(origin);
  return detail::convert_products_to_distances(compute_inner_products<Scalar>(centred_x, centred_y),
                                               compute_squared_norms<Scalar>(centred_x),
                                               compute_squared_norms<Scalar>(centred_y));
}

}  // namespace lichen
