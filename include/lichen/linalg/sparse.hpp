#pragma once

#include <algorithm>
#include <concepts>
#include <limits>
#include <span>
#include <type_traits>
#include <vector>

#include <Eigen/SparseCore>

#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// A compressed sparse row matrix, so that a sample's features are contiguous.
template <Real Scalar>
using BasicSparseMatrix = Eigen::SparseMatrix<Scalar, Eigen::RowMajor>;

/// A BasicSparseMatrix of doubles.
using SparseMatrix = BasicSparseMatrix<double>;

/// A sparse Eigen matrix or matrix expression.
template <class T>
concept SparseExpression = std::derived_from<T, Eigen::SparseMatrixBase<T>>;

/// A view of the stored entries of one row.
template <Real Scalar>
struct BasicSparseRow {
  std::span<const int> columns;    ///< Column indices, ascending.
  std::span<const Scalar> values;  ///< One value per column index.

  /// The number of stored entries.
  [[nodiscard]] Index size() const { return std::ssize(values); }
};

/// A BasicSparseRow of doubles.
using SparseRow = BasicSparseRow<double>;

/// The stored entries of `row`, valid until `matrix` changes.
template <Real Scalar>
BasicSparseRow<Scalar> get_row_entries(const BasicSparseMatrix<Scalar>& matrix, Index row) {
  const int first = matrix.outerIndexPtr()[row];
  const std::size_t size =
      matrix.isCompressed() ? matrix.outerIndexPtr()[row + 1] - first : matrix.innerNonZeroPtr()[row];
  return {{matrix.innerIndexPtr() + first, size}, {matrix.valuePtr() + first, size}};
}

namespace detail {

/// Converts a number of entries to Eigen's storage index, or throws `limit_exceeded`.
inline int to_storage_index(Index entry_count) {
  constexpr int max_count = std::numeric_limits<int>::max();
  require(entry_count <= max_count, DiagnosticCode::limit_exceeded, "matrix",
          "a sparse matrix has {} non-zero values, expected at most {}", entry_count, max_count);
  return static_cast<int>(entry_count);
}

/// Allocates `entry_count` uninitialised entries.
template <Real Scalar>
void allocate_entries(BasicSparseMatrix<Scalar>& matrix, Index entry_count) {
  matrix.resizeNonZeros(entry_count);
  prefer_huge_pages(matrix.innerIndexPtr(), entry_count);
  prefer_huge_pages(matrix.valuePtr(), entry_count);
}

/// out += factor * row, for a dense `out`.
template <Real Scalar, Real Out>
void add_scaled(const BasicSparseRow<Scalar>& row, std::type_identity_t<Out> factor, Out* out) {
  for (Index i = 0; i < row.size(); ++i) out[row.columns[i]] += factor * static_cast<Out>(row.values[i]);
}

/// The matrix whose row i is get_row(i).
template <Real Scalar, std::invocable<Index> GetRow>
BasicSparseMatrix<Scalar> copy_rows(Index row_count, Index column_count, const GetRow& get_row) {
  BasicSparseMatrix<Scalar> out(row_count, column_count);
  int* const offsets = out.outerIndexPtr();
  for (Index i = 0; i < row_count; ++i) offsets[i + 1] = to_storage_index(offsets[i] + get_row(i).size());
  allocate_entries(out, offsets[row_count]);
  for (Index i = 0; i < row_count; ++i) {
    const auto row = get_row(i);
    std::copy_n(row.columns.data(), row.size(), out.innerIndexPtr() + offsets[i]);
    std::copy_n(row.values.data(), row.size(), out.valuePtr() + offsets[i]);
  }
  return out;
}

}  // namespace detail

/// Builds a sparse matrix row by row.
template <Real Scalar>
class BasicSparseBuilder {
 public:
  /// Appends an entry to the current row, unless it is zero. Columns must ascend within a row.
  void add(Index column, Scalar value) {
    if (value == 0) return;
    columns_.push_back(static_cast<int>(column));
    values_.push_back(value);
  }

  /// Appends the entries of `row`, and ends the current row.
  void add_row(const BasicSparseRow<Scalar>& row) {
    columns_.insert(columns_.end(), row.columns.begin(), row.columns.end());
    values_.insert(values_.end(), row.values.begin(), row.values.end());
    end_row();
  }

  /// Ends the current row.
  void end_row() { row_offsets_.push_back(detail::to_storage_index(std::ssize(values_))); }

  /// The matrix of the rows ended so far.
  [[nodiscard]] BasicSparseMatrix<Scalar> build(Index column_count) const {
    BasicSparseMatrix<Scalar> matrix(std::ssize(row_offsets_) - 1, column_count);
    detail::allocate_entries(matrix, std::ssize(values_));
    std::ranges::copy(row_offsets_, matrix.outerIndexPtr());
    std::ranges::copy(columns_, matrix.innerIndexPtr());
    std::ranges::copy(values_, matrix.valuePtr());
    return matrix;
  }

 private:
  std::vector<int> row_offsets_{0};
  std::vector<int> columns_;
  std::vector<Scalar> values_;
};

/// A BasicSparseBuilder of doubles.
using SparseBuilder = BasicSparseBuilder<double>;

/// A compressed copy of `matrix` with values of type Target.
template <Real Target, Real Source>
BasicSparseMatrix<Target> cast_sparse(const BasicSparseMatrix<Source>& matrix) {
  return detail::copy_rows<Target>(matrix.rows(), matrix.cols(),
                                   [&](Index row) { return get_row_entries(matrix, row); });
}

/// The transpose, by a counting sort of the entries.
template <Real Scalar>
BasicSparseMatrix<Scalar> transpose_sparse(const BasicSparseMatrix<Scalar>& matrix) {
  BasicSparseMatrix<Scalar> out(matrix.cols(), matrix.rows());
  int* const offsets = out.outerIndexPtr();
  for (Index row = 0; row < matrix.rows(); ++row) {
    for (const int column : get_row_entries(matrix, row).columns) ++offsets[column + 1];
  }
  for (Index column = 0; column < matrix.cols(); ++column) offsets[column + 1] += offsets[column];
  detail::allocate_entries(out, offsets[matrix.cols()]);
  std::vector<int> next_offsets(offsets, offsets + matrix.cols());
  for (Index row = 0; row < matrix.rows(); ++row) {
    const BasicSparseRow<Scalar> entries = get_row_entries(matrix, row);
    for (Index i = 0; i < entries.size(); ++i) {
      const int offset = next_offsets[entries.columns[i]]++;
      out.innerIndexPtr()[offset] = static_cast<int>(row);
      out.valuePtr()[offset] = entries.values[i];
    }
  }
  return out;
}

/// The rows at the given indices, in that order.
template <Real Scalar = double>
BasicSparseMatrix<Scalar> select_rows(const std::type_identity_t<BasicSparseMatrix<Scalar>>& matrix,
                                      std::span<const Index> rows) {
  for (const Index row : rows) require_between("rows", row, 0, matrix.rows() - 1);
  return detail::copy_rows<Scalar>(std::ssize(rows), matrix.cols(),
                                   [&](Index i) { return get_row_entries(matrix, rows[i]); });
}

/// The columns at the given indices, in that order.
template <Real Scalar = double>
BasicSparseMatrix<Scalar> select_columns(const std::type_identity_t<BasicSparseMatrix<Scalar>>& matrix,
                                         std::span<const Index> columns) {
  for (const Index column : columns) require_between("columns", column, 0, matrix.cols() - 1);
  return transpose_sparse(select_rows<Scalar>(transpose_sparse(matrix), columns));
}

/// The horizontal concatenation [left, right].
template <Real Scalar = double>
BasicSparseMatrix<Scalar> join_columns(const std::type_identity_t<BasicSparseMatrix<Scalar>>& left,
                                       const std::type_identity_t<BasicSparseMatrix<Scalar>>& right) {
  require_size("right", "rows", right.rows(), left.rows());
  BasicSparseBuilder<Scalar> builder;
  const auto append = [&](const BasicSparseRow<Scalar>& entries, Index first_column) {
    for (Index i = 0; i < entries.size(); ++i)
      builder.add(first_column + entries.columns[i], entries.values[i]);
  };
  for (Index row = 0; row < left.rows(); ++row) {
    append(get_row_entries(left, row), 0);
    append(get_row_entries(right, row), left.cols());
    builder.end_row();
  }
  return builder.build(left.cols() + right.cols());
}

}  // namespace lichen
