#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include <lichen/data/ids.hpp>
#include <lichen/linalg/sparse.hpp>

namespace lichen {

/// The row sums: in a table of counts, the sequencing depth of each sample.
inline Vector compute_depths(const SparseMatrix& counts) {
  Vector totals(counts.rows());
  for (Index row = 0; row < counts.rows(); ++row) {
    const std::span<const double> values = get_row_entries(counts, row).values;
    totals[row] = std::accumulate(values.begin(), values.end(), 0.0);
  }
  return totals;
}

namespace detail {

inline bool are_integers(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
}

}  // namespace detail

/// Whether every entry is an integer.
inline bool is_integer_valued(const SparseMatrix& values) {
  for (Index row = 0; row < values.rows(); ++row) {
    if (!detail::are_integers(get_row_entries(values, row).values)) return false;
  }
  return true;
}

/// Throws `negative_value` or `not_finite` for an entry that is not a count or a proportion. The diagnostic
/// names the parameter `tables` and the entry's IDs if IDs are given, and otherwise `counts` and its indices.
inline void require_abundances(const SparseMatrix& values, const Ids& sample_ids = {},
                               const Ids& feature_ids = {}) {
  const auto format_id = [](const Ids& ids, Index i) {
    return ids.empty() ? std::to_string(i) : '\'' + ids[i] + '\'';
  };
  for (Index row = 0; row < values.rows(); ++row) {
    const SparseRow entries = get_row_entries(values, row);
    for (Index k = 0; k < entries.size(); ++k) {
      const double value = entries.values[k];
      if (std::isfinite(value) && value >= 0) continue;
      throw_input_error(
          std::isfinite(value) ? DiagnosticCode::negative_value : DiagnosticCode::not_finite,
          sample_ids.empty() ? "counts" : "tables",
          "feature {} is {:g} in sample {}, expected a count or a proportion. Correct it, or set "
          "`transform` to 'none' if the table is already transformed",
          format_id(feature_ids, entries.columns[k]), value, format_id(sample_ids, row));
    }
  }
}

/// A sparse table of samples (rows) by features (columns), with their IDs. Copies share the values.
class FeatureTable {
 public:
  /// The IDs must be unique, with one for each row and column of `values`.
  template <Double Scalar = double>
  FeatureTable(Ids sample_ids, Ids feature_ids, std::type_identity_t<BasicSparseMatrix<Scalar>> values)
      : sample_ids_(std::move(sample_ids)), feature_ids_(std::move(feature_ids)) {
    require_size("sample_ids", "IDs", std::ssize(sample_ids_), values.rows());
    require_size("feature_ids", "IDs", std::ssize(feature_ids_), values.cols());
    require_unique(sample_ids_, "sample", "sample_ids");
    require_unique(feature_ids_, "feature", "feature_ids");
    values.makeCompressed();
    if (std::count(values.valuePtr(), values.valuePtr() + values.nonZeros(), 0.0) > 0) {
      values.prune([](Index /*row*/, Index /*column*/, double value) { return value != 0; });
    }
    const auto storage = std::make_shared<BasicSparseMatrix<Scalar>>();
    storage->swap(values);  // Eigen 3.4's sparse matrices have no move constructor.
    values_ = storage;
  }

  /// From a dense matrix of any scalar type, with a row per sample.
  template <DenseExpression Values>
  FeatureTable(Ids sample_ids, Ids feature_ids, const Values& values)
      : FeatureTable(std::move(sample_ids), std::move(feature_ids),
                     values.template cast<double>().sparseView()) {}

  /// The ID of each row.
  [[nodiscard]] const Ids& sample_ids() const { return sample_ids_; }
  /// The ID of each column.
  [[nodiscard]] const Ids& feature_ids() const { return feature_ids_; }
  /// Compressed, with no stored zeros.
  [[nodiscard]] const SparseMatrix& values() const { return *values_; }

  /// The table of `rows`, in that order.
  template <Double Scalar = double>
  [[nodiscard]] FeatureTable select_samples(std::span<const Index> rows) const {
    return {select(sample_ids_, rows), feature_ids_, select_rows<Scalar>(*values_, rows)};
  }

  /// The table of `columns`, in that order.
  template <Double Scalar = double>
  [[nodiscard]] FeatureTable select_features(std::span<const Index> columns) const {
    return {sample_ids_, select(feature_ids_, columns), select_columns<Scalar>(*values_, columns)};
  }

 private:
  Ids sample_ids_;
  Ids feature_ids_;
  std::shared_ptr<const SparseMatrix> values_;
};

/// The features that are non-zero in at least the fraction `min_prevalence` of the samples, and have at least
/// the fraction `min_abundance` of all reads.
template <Double Scalar = double>
Indices find_common_features(const SparseMatrix& counts, double min_prevalence, double min_abundance) {
  require_between("min_prevalence", min_prevalence, 0, 1);
  require_between("min_abundance", min_abundance, 0, 1);
  Indices sample_counts(counts.cols());
  BasicVector<Scalar> read_counts = BasicVector<Scalar>::Zero(counts.cols());
  for (Index row = 0; row < counts.rows(); ++row) {
    const SparseRow entries = get_row_entries(counts, row);
    for (Index k = 0; k < entries.size(); ++k) {
      sample_counts[entries.columns[k]] += entries.values[k] != 0 ? 1 : 0;
      read_counts[entries.columns[k]] += std::abs(entries.values[k]);
    }
  }
  const Scalar total = read_counts.sum();
  return find_indices(counts.cols(), [&](Index feature) {
    return static_cast<double>(sample_counts[feature]) / static_cast<double>(counts.rows()) >=
               min_prevalence &&
           (min_abundance == 0 || read_counts[feature] / total >= min_abundance);
  });
}

}  // namespace lichen
