#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include <lichen/linalg/product.hpp>

// Recursive triangular solves, which spend nearly all of their operations in the matrix product.

namespace lichen::detail {

enum class Triangle { lower, upper };

/// The size at which the recursion stops. The first half of every split is a multiple of it.
inline constexpr Index leaf_size = 24;

/// The approximate number of right-hand sides per parallel task.
inline constexpr Index solve_width = 192;

inline std::array<Range, 2> split_in_half(Index size) {
  const Index first_size = Blocks{size / 2, leaf_size}.count() * leaf_size;
  return {{{0, first_size}, {first_size, size - first_size}}};
}

/// Forward or back substitution on a small triangle, vectorised over 128 bytes of right-hand sides.
template <Real Scalar>
void solve_by_substitution(Triangle shape, Strided<const Scalar> triangle, Strided<Scalar> right) {
  constexpr int chunk_size = 128 / sizeof(Scalar);
  using Row = Eigen::Array<Scalar, chunk_size, 1>;
  std::array<Row, leaf_size> solution;
  const auto get_row = [&](Index step) { return shape == Triangle::lower ? step : triangle.rows - 1 - step; };
  const Blocks chunks{right.columns, chunk_size};
  for (Index chunk = 0; chunk < chunks.count(); ++chunk) {
    const Strided<Scalar> columns = right.column_block(chunks[chunk]);
    for (Index i = 0; i < triangle.rows; ++i) {
      solution[i].setZero();
      for (Index j = 0; j < columns.columns; ++j) solution[i][j] = columns(get_row(i), j);
    }
    for (Index k = 0; k < triangle.rows; ++k) {
      const Row solved = solution[k] / triangle(get_row(k), get_row(k));
      solution[k] = solved;
      for (Index i = k + 1; i < triangle.rows; ++i) solution[i] -= triangle(get_row(i), get_row(k)) * solved;
    }
    for (Index i = 0; i < triangle.rows; ++i) {
      for (Index j = 0; j < columns.columns; ++j) columns(get_row(i), j) = solution[i][j];
    }
  }
}

template <Real Scalar>
void solve_recursively(Triangle shape, Strided<const Scalar> triangle, Strided<Scalar> right) {
  if (triangle.rows <= leaf_size) return solve_by_substitution(shape, triangle, right);
  auto [first, second] = split_in_half(triangle.rows);
  if (shape == Triangle::upper) std::swap(first, second);
  solve_recursively(shape, triangle.block(first, first), right.row_block(first));
  add_strided_product(right.row_block(second), triangle.block(second, first),
                      right.row_block(first).as_const(), -1);
  solve_recursively(shape, triangle.block(second, second), right.row_block(second));
}

/// right = inverse(triangle) * right.
template <Real Scalar>
void solve_triangular(Triangle shape, Strided<const Scalar> triangle, Strided<Scalar> right) {
  require_size("right", "rows", right.rows, triangle.rows);
  // An even number of nearly equal blocks balances the load.
  const Index leaf_count = Blocks{right.columns, leaf_size}.count();
  const Index width = triangle.rows < 64 ? 64 * solve_width : solve_width;
  const Index block_count = 3 * right.columns < 2 * width ? 1 : 2 * Blocks{right.columns, 2 * width}.count();
  const auto get_begin = [&](Index block) {
    return std::min(block * leaf_count / block_count * leaf_size, right.columns);
  };
  parallel_for(get_task_name_if_slow("Solving equations", right.rows, right.columns, right.rows), block_count,
               [&](Index block) {
                 solve_recursively(
                     shape, triangle,
                     right.column_block({get_begin(block), get_begin(block + 1) - get_begin(block)}));
               });
}

}  // namespace lichen::detail
