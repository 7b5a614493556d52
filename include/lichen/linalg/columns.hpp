#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/linalg/sample_matrix.hpp>

// Sums over the samples and scalings of the features that preserve the sparsity of a sample matrix.

namespace lichen {

/// X' * right.
template <Real Scalar = double>
BasicMatrix<Scalar> multiply_transposed(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                                        const std::type_identity_t<BasicMatrix<Scalar>>& right) {
  if (const auto* const dense = x.get_if_dense()) return compute_product(dense->transpose(), right);
  return x.transposed().times(right);
}

/// weights * X.
template <Real Scalar = double>
BasicMatrix<Scalar> combine_samples(const std::type_identity_t<BasicMatrix<Scalar>>& weights,
                                    const std::type_identity_t<BasicSampleMatrix<Scalar>>& x) {
  if (const auto* const dense = x.get_if_dense()) return compute_product(weights, *dense);
  return multiply_transposed<Scalar>(x, weights.transpose()).transpose();
}

/// For each feature j, the sum over samples i of weights_i (x_ij - origin_j)^2. Sparse terms are summed in
/// double.
template <Real Scalar = double>
BasicVector<Scalar> compute_weighted_squares(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                                             const std::type_identity_t<BasicVector<Scalar>>& weights,
                                             const std::type_identity_t<BasicVector<Scalar>>& origin) {
  std::vector<double> sums(x.cols());
  const auto add_rows = [&](const BasicMatrix<Scalar>& rows, Index first_row) {
    const auto row_weights = weights.segment(first_row, rows.rows()).array();
    for (Index j = 0; j < x.cols(); ++j)
      sums[j] += (row_weights * (rows.col(j).array() - origin[j]).square()).sum();
  };
  if (const auto* const dense = x.get_if_dense()) {
    add_rows(*dense, 0);
  } else if (const auto& sparse = *x.get_if_sparse(); sparse.left.cols() == 0) {
    // Both weight totals are summed in the same order, so they cancel exactly for a feature without zeros.
    std::vector<double> stored_weights(x.cols());
    double total_weight = 0;
    for (Index i = 0; i < x.rows(); ++i) {
      total_weight += weights[i];
      const BasicSparseRow<Scalar> entries = get_row_entries(sparse.entries, i);
      for (Index k = 0; k < entries.size(); ++k) {
        const int j = entries.columns[k];
        stored_weights[j] += weights[i];
        sums[j] += weights[i] * std::pow(entries.values[k] - origin[j], 2);
      }
    }
    for (Index j = 0; j < x.cols(); ++j)
      sums[j] += (total_weight - stored_weights[j]) * std::pow(origin[j], 2);
  } else {
    const Blocks blocks{x.rows(), std::max<Index>(8, 100'000 / std::max<Index>(x.cols(), 1))};
    for (Index block = 0; block < blocks.count(); ++block)
      add_rows(x.dense_rows(blocks[block]), blocks[block].begin);
  }
  BasicVector<Scalar> result(x.cols());
  std::ranges::copy(sums, result.data());
  return result;
}

/// Each feature's standard deviation, with the divisor n. Exactly 0 if it is below 1e-12 of the absolute mean
/// (1e-6 for float).
template <Real Scalar = double>
BasicVector<Scalar> compute_column_deviations(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x) {
  constexpr auto tolerance = detail::select_by_precision<Scalar>(1e-12, 1e-6);
  const BasicVector<Scalar> means = x.column_means();
  const BasicVector<Scalar> weights =
      BasicVector<Scalar>::Constant(x.rows(), 1 / static_cast<Scalar>(x.rows()));
  BasicVector<Scalar> deviations = compute_weighted_squares<Scalar>(x, weights, means).cwiseSqrt();
  for (Index j = 0; j < x.cols(); ++j) {
    if (deviations[j] <= tolerance * std::abs(means[j])) deviations[j] = 0;
  }
  return deviations;
}

/// Multiplies each feature by its factor.
template <Real Scalar = double>
BasicSampleMatrix<Scalar> scale_columns(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                                        const std::type_identity_t<BasicVector<Scalar>>& factors) {
  require_size("x", "features", x.cols(), factors.size());
  if (const auto* const dense = x.get_if_dense()) {
    return detail::generate_matrix<Scalar>(x.rows(), x.cols(),
                                           [&](Index i, Index j) { return (*dense)(i, j) * factors[j]; });
  }
  const auto& sparse = *x.get_if_sparse();
  // A function result initialises the argument without a copy: Eigen 3.4's sparse matrices do not move.
  const auto scale_entries = [&] {
    BasicSparseMatrix<Scalar> entries = cast_sparse<Scalar>(sparse.entries);
    const Index entry_count = entries.outerIndexPtr()[entries.rows()];
    for (Index i = 0; i < entry_count; ++i) entries.valuePtr()[i] *= factors[entries.innerIndexPtr()[i]];
    return entries;
  };
  BasicMatrix<Scalar> right = sparse.right;
  for (Index term = 0; term < right.cols(); ++term) {
    for (Index j = 0; j < right.rows(); ++j) right(j, term) *= factors[j];
  }
  return {scale_entries(), sparse.left, std::move(right)};
}

/// The factor that gives each feature unit variance, or 0 if the feature is constant.
template <Real Scalar = double>
BasicVector<Scalar> compute_standardising_factors(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x) {
  BasicVector<Scalar> factors = compute_column_deviations<Scalar>(x);
  for (Scalar& factor : factors) factor = factor > 0 ? 1 / factor : 0;
  return factors;
}

/// Centres each feature, then multiplies it by its factor.
template <Real Scalar = double>
BasicSampleMatrix<Scalar> centre_and_scale(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                                           const std::type_identity_t<BasicVector<Scalar>>& factors) {
  require_size("x", "features", x.cols(), factors.size());
  const BasicVector<Scalar> means = x.column_means();
  const auto* const dense = x.get_if_dense();
  if (dense == nullptr) return scale_columns<Scalar>(x.shifted(means), factors);
  return detail::generate_matrix<Scalar>(
      x.rows(), x.cols(), [&](Index i, Index j) { return ((*dense)(i, j) - means[j]) * factors[j]; });
}

/// Centred features of unit variance. Constant features become zero.
template <Real Scalar = double>
BasicSampleMatrix<Scalar> standardise_columns(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x) {
  return centre_and_scale<Scalar>(x, compute_standardising_factors<Scalar>(x));
}

/// A range of consecutive samples.
template <Real Scalar = double>
BasicSampleMatrix<Scalar> slice_rows(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x, Range rows) {
  if (rows.size == x.rows()) return x;
  if (x.get_if_dense() != nullptr) return x.dense_rows(rows);
  Indices indices(rows.size);
  std::ranges::iota(indices, rows.begin);
  return x.select_rows(indices);
}

}  // namespace lichen
