#pragma once

#include <type_traits>

#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// J A J for a symmetric A, where J = I - 11'/n: the Gram matrix of the centred samples. The means are summed
/// in double.
template <Real Scalar = double>
BasicMatrix<Scalar> double_centre(std::type_identity_t<BasicMatrix<Scalar>> symmetric) {
  auto means = detail::compute_column_means(symmetric);
  means.array() -= means.mean() / 2;
  const BasicVector<Scalar> offsets = means.template cast<Scalar>();
  for (Index j = 0; j < symmetric.cols(); ++j) symmetric.col(j).array() -= offsets.array() + offsets[j];
  return symmetric;
}

}  // namespace lichen
