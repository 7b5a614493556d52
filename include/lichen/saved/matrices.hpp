#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/saved/form.hpp>

namespace lichen::detail {

template <>
struct SavedForm<Vector> {
  static std::string kind() { return "numbers"; }
};

/// Column-major.
template <Double Scalar>
struct SavedForm<Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>> {
  using T = BasicMatrix<Scalar>;
  static std::string kind() { return "dense"; }
  static auto fields() {
    return std::tuple(
        Field{"rows", [](const T& matrix) { return matrix.rows(); }},
        Field{"columns", [](const T& matrix) { return matrix.cols(); }},
        Field{"values", [](const T& matrix) -> BasicVector<Scalar> { return matrix.reshaped(); }});
  }
  static T make(const LoadOptions& options, Index row_count, Index column_count,
                const BasicVector<Scalar>& values) {
    require_dimension(row_count, options);
    require_dimension(column_count, options);
    require(values.size() == row_count * column_count, DiagnosticCode::size_mismatch, "model",
            "a {} x {} matrix has {} values", row_count, column_count, values.size());
    return Eigen::Map<const T>(values.data(), row_count, column_count);
  }
};

/// Compressed sparse rows, with the size of each row in place of its offset.
template <Double Scalar>
struct SavedForm<Eigen::SparseMatrix<Scalar, Eigen::RowMajor>> {
  using T = BasicSparseMatrix<Scalar>;
  using Row = BasicSparseRow<Scalar>;

  static auto fields() {
    return std::tuple(
        Field{"columns", [](const T& matrix) { return matrix.cols(); }}, Field{"row_sizes", get_row_sizes},
        Field{"indices", [](const T& matrix) { return concatenate_rows(matrix, &Row::columns); }},
        Field{"values", [](const T& matrix) { return concatenate_rows(matrix, &Row::values); }});
  }

  static T make(const LoadOptions& options, Index column_count, const Indices& row_sizes,
                const std::vector<int>& indices, const std::vector<Scalar>& values) {
    require_dimension(column_count, options);
    require(indices.size() == values.size(), DiagnosticCode::size_mismatch, "model",
            "a sparse matrix has {} indices and {} values", indices.size(), values.size());
    BasicSparseBuilder<Scalar> builder;
    Index offset = 0;
    for (const Index size : row_sizes) {
      require(size >= 0 && size <= std::ssize(values) - offset, DiagnosticCode::out_of_range, "model",
              "a sparse row has size {}, expected 0 to {}", size, std::ssize(values) - offset);
      const Row row{std::span(indices).subspan(offset, size), std::span(values).subspan(offset, size)};
      const bool is_increasing =
          std::ranges::adjacent_find(row.columns, std::greater_equal{}) == row.columns.end();
      require(size == 0 || (is_increasing && row.columns.front() >= 0 && row.columns.back() < column_count),
              DiagnosticCode::out_of_range, "model",
              "the indices of a sparse row must be increasing, and from 0 to {}", column_count - 1);
      builder.add_row(row);
      offset += size;
    }
    require(offset == std::ssize(values), DiagnosticCode::size_mismatch, "model",
            "a sparse matrix has {} values, expected {}", std::ssize(values), offset);
    return builder.build(column_count);
  }

 private:
  static Indices get_row_sizes(const T& matrix) {
    Indices sizes(matrix.rows());
    for (Index row = 0; row < matrix.rows(); ++row) sizes[row] = get_row_entries(matrix, row).size();
    return sizes;
  }

  template <std::copyable Element>
  static std::vector<Element> concatenate_rows(const T& matrix, std::span<const Element> Row::* member) {
    std::vector<Element> elements;
    elements.reserve(matrix.nonZeros());
    for (Index row = 0; row < matrix.rows(); ++row)
      elements.append_range(get_row_entries(matrix, row).*member);
    return elements;
  }
};

template <>
struct SavedForm<SampleMatrix::Sparse> {
  using T = SampleMatrix::Sparse;
  static std::string kind() { return "sparse"; }
  static auto fields() {
    return std::tuple(Field{"entries", &T::entries}, Field{"left", &T::left}, Field{"right", &T::right});
  }
};

template <Double Scalar>
using StoredSamples = std::variant<BasicMatrix<Scalar>, typename BasicSampleMatrix<Scalar>::Sparse>;

template <Double Scalar>
BasicSampleMatrix<Scalar> make_sample_matrix(StoredSamples<Scalar> samples) {
  if (auto* dense = std::get_if<0>(&samples)) return std::move(*dense);
  auto& sparse = std::get<1>(samples);
  return {sparse.entries, std::move(sparse.left), std::move(sparse.right)};
}

/// The lower triangle of a square matrix, packed by column.
inline std::vector<double> pack_lower_triangle(const Matrix& square) {
  std::vector<double> values;
  for (Index j = 0; j < square.cols(); ++j) {
    const double* const column = square.data() + j * square.rows();
    values.insert(values.end(), column + j, column + square.rows());
  }
  return values;
}

/// The inverse of pack_lower_triangle, with zeros above the diagonal.
template <Double Scalar = double>
BasicMatrix<Scalar> unpack_lower_triangle(const std::vector<double>& values, Index size) {
  require(std::ssize(values) == size * (size + 1) / 2, DiagnosticCode::size_mismatch, "model",
          "a triangular matrix of size {} has {} values, expected {}", size, std::ssize(values),
          size * (size + 1) / 2);
  BasicMatrix<Scalar> square = BasicMatrix<Scalar>::Zero(size, size);
  const double* column = values.data();
  for (Index j = 0; j < size; column += size - j++) std::copy_n(column, size - j, &square(j, j));
  return square;
}

}  // namespace lichen::detail
