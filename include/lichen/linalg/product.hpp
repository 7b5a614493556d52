#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>
#include <type_traits>

#include <lichen/core/parallel.hpp>
#include <lichen/linalg/matrix.hpp>
#include <lichen/linalg/packed_product.hpp>

// Parallel dense products. Matrices, their blocks and their transposes are read without copying.

namespace lichen {
namespace detail {

/// Large tiles amortise the packing, and small ones balance the load. A small product is a single tile.
inline Index select_tile_width(Index row_count, Index column_count, Index depth) {
  const double area = static_cast<double>(row_count) * static_cast<double>(column_count);
  if (area * static_cast<double>(depth) < 2e6) return std::max({row_count, column_count, Index{1}});
  const int worker_count = get_thread_count();
  const double balanced_width = worker_count == 1 ? area : std::sqrt(area / (6 * worker_count));
  return 48 * static_cast<Index>(std::clamp(balanced_width / 48, 2.0, 40.0));
}

/// out += scale * left * right for one column. A matrix-vector product skips packing.
template <Real Scalar>
void add_matrix_vector_product(Strided<Scalar> out, Strided<const Scalar> left, Strided<const Scalar> right,
                               Scalar scale) {
  using Column = BasicVector<Scalar>;
  using ColumnMap = Eigen::Map<const Column>;
  Column scaled(right.rows);
  for (Index k = 0; k < right.rows; ++k) scaled[k] = scale * right(k, 0);
  const Blocks bands{out.rows, std::max<Index>(512, 1'000'000 / right.rows)};
  parallel_for(bands.count(), [&](Index band) {
    const Range r = bands[band];
    Column sums = Column::Zero(r.size);
    if (left.row_stride == 1) {
      for (Index k = 0; k < right.rows; ++k) sums += scaled[k] * ColumnMap(&left(r.begin, k), r.size);
    } else {
      for (Index i = 0; i < r.size; ++i) sums[i] = scaled.dot(ColumnMap(&left(r.begin + i, 0), right.rows));
    }
    for (Index i = 0; i < r.size; ++i) out(r.begin + i, 0) += sums[i];
  });
}

enum class ProductRegion { full, lower };

/// out += scale * left * right. ProductRegion::lower needs a column-major `out`.
template <Real Scalar>
void add_strided_product(Strided<Scalar> out, Strided<const Scalar> left, Strided<const Scalar> right,
                         std::type_identity_t<Scalar> scale, ProductRegion region = ProductRegion::full) {
  require_size("right", "rows", right.rows, left.columns);
  require(out.rows == left.rows && out.columns == right.columns, DiagnosticCode::size_mismatch, "out",
          "`out` is {} x {}, expected {} x {}", out.rows, out.columns, left.rows, right.columns);
  if (out.rows == 0 || out.columns == 0 || left.columns == 0) return;
  if (out.columns == 1) return add_matrix_vector_product(out, left, right, scale);
  if (out.rows == 1)
    return add_matrix_vector_product(out.transposed(), right.transposed(), left.transposed(), scale);
  if (out.row_stride != 1)
    return add_strided_product(out.transposed(), right.transposed(), left.transposed(), scale);
  const Index width = select_tile_width(out.rows, out.columns, left.columns);
  const Blocks rows{out.rows, width};
  const Blocks columns{out.columns, width};
  const std::string_view task =
      get_task_name_if_slow("Multiplying matrices", out.rows, out.columns, left.columns);
  parallel_for(task, rows.count() * columns.count(), [&](Index tile) {
    const Range r = rows[tile % rows.count()];
    const Range c = columns[tile / rows.count()];
    const Index max_offset = region == ProductRegion::lower ? r.begin - c.begin : c.size;
    if (max_offset < 0) return;
    PackedProduct<Scalar>::add(out.block(r, c), left.row_block(r), right.column_block(c), scale, max_offset);
  });
}

/// The same for Eigen expressions.
template <Real Scalar, DenseExpression Left, DenseExpression Right>
void add_expression_product(Strided<Scalar> out, const Left& left, const Right& right,
                            std::type_identity_t<Scalar> scale, ProductRegion region) {
  BasicMatrix<Scalar> left_storage;
  BasicMatrix<Scalar> right_storage;
  add_strided_product(out, make_operand_view(left, left_storage), make_operand_view(right, right_storage),
                      scale, region);
}

}  // namespace detail

/// out += scale * left * right.
template <DenseExpression Left, DenseExpression Right>
void add_product(Eigen::Ref<BasicMatrix<typename Left::Scalar>> out, const Left& left, const Right& right,
                 typename Left::Scalar scale = 1) {
  detail::add_expression_product(detail::make_view(out), left, right, scale, detail::ProductRegion::full);
}

/// The same for the lower triangle of a square `out`, at half the cost. The upper triangle is unchanged.
template <DenseExpression Left, DenseExpression Right>
void add_lower_product(Eigen::Ref<BasicMatrix<typename Left::Scalar>> out, const Left& left,
                       const Right& right, typename Left::Scalar scale = 1) {
  detail::add_expression_product(detail::make_view(out), left, right, scale, detail::ProductRegion::lower);
}

/// left * right.
template <DenseExpression Left, DenseExpression Right>
BasicMatrix<typename Left::Scalar> compute_product(const Left& left, const Right& right) {
  auto out = make_zero_matrix<typename Left::Scalar>(left.rows(), right.cols());
  detail::add_expression_product(detail::make_view(out), left, right, 1, detail::ProductRegion::full);
  return out;
}

/// rows * rows', exactly symmetric.
template <DenseExpression Rows>
BasicMatrix<typename Rows::Scalar> compute_row_products(const Rows& rows) {
  auto out = make_zero_matrix<typename Rows::Scalar>(rows.rows(), rows.rows());
  detail::add_expression_product(detail::make_view(out), rows, rows.transpose(), 1,
                                 detail::ProductRegion::lower);
  mirror_lower(out);
  return out;
}

}  // namespace lichen
