#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <lichen/data/groups.hpp>
#include <lichen/lasso/options.hpp>
#include <lichen/lasso/penalty.hpp>
#include <lichen/stats/feature_scales.hpp>

namespace lichen::detail::lasso {

/// The members of each of `groups`, followed by a singleton group for each other column.
inline std::vector<Indices> make_covering_groups(const std::optional<Groups>& groups, Index column_count,
                                                 Index covariate_count) {
  require_between("covariate_count", covariate_count, 0, column_count);
  if (groups) groups->check(column_count - covariate_count);
  std::vector<Indices> covering = groups ? groups->members : std::vector<Indices>{};
  std::vector<bool> is_grouped(column_count);
  for (const Indices& members : covering) {
    for (const Index j : members) is_grouped[j] = true;
  }
  for (Index j = 0; j < column_count; ++j) {
    if (!is_grouped[j]) covering.push_back({j});
  }
  return covering;
}

/// The design matrix. Centring and scaling are implicit, so a sparse matrix stays sparse.
template <Double Scalar>
class DesignMatrix {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;
  using SampleMatrix = BasicSampleMatrix<Scalar>;

 public:
  DesignMatrix(const SampleMatrix& x, const LassoOptions& options)
      : sample_count_(x.rows()),
        storage_(x.get_if_dense() != nullptr ? x : x.transposed()),
        means_(x.column_means()),
        factors_(
            compute_feature_scales<Scalar>(x, options.scale_floor.value_or(0), options.covariate_count)) {
    for (Scalar& factor : factors_) factor = factor == 0 ? 0 : (options.standardise ? 1 / factor : 1);
  }

  [[nodiscard]] Index sample_count() const { return sample_count_; }
  [[nodiscard]] Index feature_count() const { return means_.size(); }
  [[nodiscard]] const Vector& means() const { return means_; }
  /// The scale factor of each feature. 0 for a constant one.
  [[nodiscard]] const Vector& factors() const { return factors_; }
  [[nodiscard]] bool is_sparse() const { return storage_.get_if_sparse() != nullptr; }

  /// The transposed matrix before centring and scaling. Requires is_sparse().
  [[nodiscard]] const SampleMatrix::Sparse& get_sparse_transpose() const { return *storage_.get_if_sparse(); }

  void load_column(Index feature, Scalar* column) const {
    const Matrix* dense = storage_.get_if_dense();
    const Matrix row = dense != nullptr ? Matrix() : storage_.dense_rows({feature, 1});
    const Scalar* const values = dense != nullptr ? &(*dense)(0, feature) : row.data();
    const Scalar mean = means_[feature];
    const Scalar factor = factors_[feature];
    for (Index i = 0; i < sample_count_; ++i) column[i] = (values[i] - mean) * factor;
  }

  /// The inner product of each column with `values`.
  [[nodiscard]] Vector compute_column_products(const Vector& values) const {
    if (!is_sparse()) {
      const Vector uncentred = compute_product(storage_.get_if_dense()->transpose(), values);
      return (uncentred - values.sum() * means_).cwiseProduct(factors_);
    }
    Vector products(feature_count());
    compute_sparse_column_products(all_indices(feature_count()), values, products.data());
    return products;
  }

  /// output += the columns `features` times their coefficients `b`. Requires is_sparse().
  void add_sparse_columns(std::span<const Index> features, const Scalar* b, Vector& output) const {
    const auto& [entries, feature_factors, sample_factors] = get_sparse_transpose();
    Vector terms = Vector::Zero(feature_factors.cols());
    Scalar shift = 0;
    for (const Index j : features) {
      const Scalar factor = *b++ * factors_[j];
      if (factor == 0) continue;
      add_scaled(get_row_entries(entries, j), factor, output.data());
      for (Index t = 0; t < terms.size(); ++t) terms[t] += factor * feature_factors(j, t);
      shift += factor * means_[j];
    }
    for (Index t = 0; t < terms.size(); ++t) output += terms[t] * sample_factors.col(t);
    output.array() -= shift;
  }

  /// Sets `output` to the inner products of the columns `features` with `values`. Requires is_sparse().
  void compute_sparse_column_products(std::span<const Index> features, const Vector& values,
                                      Scalar* output) const {
    const auto& [entries, feature_factors, sample_factors] = get_sparse_transpose();
    Vector terms(feature_factors.cols());
    for (Index t = 0; t < terms.size(); ++t) terms[t] = sample_factors.col(t).dot(values);
    const Scalar total = values.sum();
    for (const Index j : features) {
      Scalar sum = -total * means_[j];
      const BasicSparseRow<Scalar> row = get_row_entries(entries, j);
      for (Index k = 0; k < row.size(); ++k) sum += values[row.columns[k]] * row.values[k];
      for (Index t = 0; t < terms.size(); ++t) sum += terms[t] * feature_factors(j, t);
      *output++ = sum * factors_[j];
    }
  }

 private:
  Index sample_count_;
  /// Dense with features in columns, or sparse with features in rows, so that each feature is contiguous.
  SampleMatrix storage_;
  Vector means_;
  Vector factors_;
};

}  // namespace lichen::detail::lasso
