#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <type_traits>
#include <vector>

#include <lichen/linalg/matrix.hpp>

namespace lichen::detail {

inline std::span<const double> get_column_values(const Matrix& values, Index column) {
  return {values.data() + column * values.rows(), values.data() + (column + 1) * values.rows()};
}

/// The columns with more than two distinct values. The others are indicators.
inline Indices find_numeric_columns(const Matrix& covariates) {
  return find_indices(covariates.cols(), [&](Index j) {
    const std::span<const double> values = get_column_values(covariates, j);
    const auto [min, max] = std::ranges::minmax(values);
    return std::ranges::any_of(values, [&](double value) { return value != min && value != max; });
  });
}

/// `values` less the minimum of each column. A large offset would otherwise make a column numerically
/// collinear with the intercept.
inline Matrix subtract_column_minima(Matrix values) {
  for (Index j = 0; j < values.cols(); ++j) {
    const double min = std::ranges::min(get_column_values(values, j));
    for (Index i = 0; i < values.rows(); ++i) values(i, j) -= min;
  }
  return values;
}

/// The columns of `covariates` that find_numeric_columns returns.
inline Matrix select_numeric_columns(const Matrix& covariates) {
  const Indices columns = find_numeric_columns(covariates);
  Matrix numeric(covariates.rows(), std::ssize(columns));
  for (Index j = 0; j < numeric.cols(); ++j)
    std::ranges::copy(get_column_values(covariates, columns[j]), numeric.data() + j * numeric.rows());
  return numeric;
}

/// With an intercept, a basis of the additive effects of `covariates`: the columns, and a quadratic spline
/// with knots at quantiles for each numeric one. A spline adds the square root of `unit_count` columns, up to
/// 20, and all splines together take at most a fifth of the residual degrees of freedom.
template <Double Scalar = double>
BasicMatrix<Scalar> expand_covariates(const std::type_identity_t<BasicMatrix<Scalar>>& covariates,
                                      Index unit_count, Index max_knot_count = 20) {
  BasicMatrix<Scalar> shifted = subtract_column_minima(covariates);
  const Indices numeric_columns = find_numeric_columns(shifted);
  if (numeric_columns.empty()) return shifted;
  const Index knot_count =
      std::min({max_knot_count, static_cast<Index>(std::ceil(std::sqrt(static_cast<double>(unit_count)))),
                std::max<Index>(unit_count - shifted.cols(), 0) / (5 * std::ssize(numeric_columns))});
  BasicMatrix<Scalar> basis(shifted.rows(), shifted.cols() + knot_count * std::ssize(numeric_columns));
  std::copy_n(shifted.data(), shifted.size(), basis.data());
  Index column = shifted.cols();
  for (const Index j : numeric_columns) {
    const std::span<const double> values = get_column_values(shifted, j);
    std::vector<double> sorted(values.begin(), values.end());
    std::ranges::sort(sorted);
    for (Index knot = 0; knot < knot_count; ++knot, ++column) {
      const double position = sorted[knot * shifted.rows() / knot_count];
      for (Index i = 0; i < shifted.rows(); ++i) {
        const double excess = std::max(values[i] - position, 0.0) / sorted.back();
        basis(i, column) = excess * excess;
      }
    }
  }
  return basis;
}

}  // namespace lichen::detail
