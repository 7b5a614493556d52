#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include <lichen/core/parallel.hpp>
#include <lichen/linalg/matrix.hpp>
#include <lichen/linalg/product.hpp>
#include <lichen/linalg/triangular.hpp>

namespace lichen {

/// The parallel factorisation A + jitter I = L L'.
///
/// The jitter is zero if A is positive definite in floating point. Otherwise it is the first of 1e-12, 1e-11,
/// ..., 1e-4 (for float, 1e-6 to 1e-2) times the mean diagonal that makes it so.
template <Real Scalar>
class BasicCholesky {
  using Matrix = BasicMatrix<Scalar>;
  using View = detail::Strided<Scalar>;
  using ConstView = detail::Strided<const Scalar>;
  using Triangle = detail::Triangle;

 public:
  /// Reads only the lower triangle. Throws `numerical_failure` if the largest jitter does not suffice.
  explicit BasicCholesky(Matrix matrix) : lower_(std::move(matrix)) {
    require_size("matrix", "columns", lower_.cols(), lower_.rows());
    // The factorisation does not write the upper triangle, which therefore stores A for a retry.
    mirror_lower(lower_);
    const BasicVector<Scalar> diagonal = lower_.diagonal();
    for (int exponent = min_jitter_exponent; !factor_in_place(detail::make_view(lower_)); ++exponent) {
      for (Index j = 0; j < size(); ++j) {
        lower_(j, j) = diagonal[j];
        for (Index i = j + 1; i < size(); ++i) lower_(i, j) = lower_(j, i);
      }
      require_finite("matrix", lower_);
      require(
          exponent <= max_jitter_exponent, DiagnosticCode::numerical_failure, "matrix",
          "the {0} x {0} matrix to factor is not positive definite, even with {1:g} added to its diagonal",
          size(), jitter_);
      jitter_ = std::pow(10.0, exponent) * diagonal.mean();
      lower_.diagonal().array() += static_cast<Scalar>(jitter_);
    }
    for_each_column_block(size(), size(), [&](Range columns) {
      for (Index j = columns.begin; j < columns.end(); ++j) std::fill_n(&lower_(0, j), j, Scalar{0});
    });
  }

  /// The number of rows of A.
  [[nodiscard]] Index size() const { return lower_.rows(); }
  /// L, with zeros above the diagonal.
  [[nodiscard]] const Matrix& lower() const { return lower_; }
  /// The value added to the diagonal.
  [[nodiscard]] double jitter() const { return jitter_; }
  /// log det(L L'), summed in double.
  [[nodiscard]] double log_determinant() const {
    return 2 * lower_.diagonal().template cast<double>().array().log().sum();
  }

  /// inverse(L) * right.
  [[nodiscard]] Matrix solve_lower(Matrix right) const {
    detail::solve_triangular(Triangle::lower, view(), detail::make_view(right));
    return right;
  }

  /// inverse(L') * right.
  [[nodiscard]] Matrix solve_upper(Matrix right) const {
    detail::solve_triangular(Triangle::upper, view().transposed(), detail::make_view(right));
    return right;
  }

  /// left * inverse(L').
  [[nodiscard]] Matrix solve_rows(Matrix left) const {
    detail::solve_triangular(Triangle::lower, view(), detail::make_view(left).transposed());
    return left;
  }

  /// inverse(L) * symmetric * inverse(L').
  [[nodiscard]] Matrix whiten(Matrix symmetric) const {
    const View values = detail::make_view(symmetric);
    detail::solve_triangular(Triangle::lower, view(), values);
    // The second solve computes one triangle, which needs only a leading block of L.
    for_each_block([&](Range columns, Range /*trailing*/) {
      const Range leading{0, columns.end()};
      detail::solve_recursively(Triangle::lower, view().block(leading, leading),
                                values.transposed().block(leading, columns));
    });
    mirror_lower(symmetric);
    return symmetric;
  }

  /// inverse(L') * symmetric * inverse(L).
  [[nodiscard]] Matrix unwhiten(Matrix symmetric) const {
    const View values = detail::make_view(symmetric);
    detail::solve_triangular(Triangle::upper, view().transposed(), values.transposed());
    for_each_block([&](Range columns, Range trailing) {
      detail::solve_recursively(Triangle::upper, view().block(trailing, trailing).transposed(),
                                values.block(trailing, columns));
    });
    mirror_lower(symmetric);
    return symmetric;
  }

  /// inverse(A) * right.
  [[nodiscard]] Matrix solve(Matrix right) const { return solve_upper(solve_lower(std::move(right))); }

  /// inverse(L), which is lower triangular.
  [[nodiscard]] Matrix inverse_lower() const {
    Matrix result = allocate_pairwise<Scalar>(size(), size());
    for_each_block([&](Range columns, Range trailing) {
      result.middleCols(columns.begin, columns.size).setZero();
      for (Index j = columns.begin; j < columns.end(); ++j) result(j, j) = 1;
      detail::solve_recursively(Triangle::lower, view().block(trailing, trailing),
                                detail::make_view(result).block(trailing, columns));
    });
    return result;
  }

  /// inverse(A), exactly symmetric.
  [[nodiscard]] Matrix inverse() const {
    Matrix result = allocate_pairwise<Scalar>(size(), size());
    // On and below the diagonal, a block of columns depends only on the trailing block of L.
    for_each_block([&](Range columns, Range trailing) {
      const ConstView factor = view().block(trailing, trailing);
      const View block = detail::make_view(result).block(trailing, columns);
      result.block(columns.begin, columns.begin, trailing.size, columns.size).setIdentity();
      detail::solve_recursively(Triangle::lower, factor, block);
      detail::solve_recursively(Triangle::upper, factor.transposed(), block);
    });
    mirror_lower(result);
    return result;
  }

 private:
  static constexpr int min_jitter_exponent = Double<Scalar> ? -12 : -6;
  static constexpr int max_jitter_exponent = Double<Scalar> ? -4 : -2;

  [[nodiscard]] ConstView view() const { return detail::make_const_view(lower_); }

  /// Calls body(columns, trailing) in parallel, where `trailing` is the rows from columns.begin on.
  template <std::invocable<Range, Range> Body>
  void for_each_block(const Body& body) const {
    const Blocks columns{size(), detail::solve_width};
    parallel_for(
        detail::get_task_name_if_slow("Inverting a matrix", size(), size(), size()), columns.count(),
        [&](Index block) { body(columns[block], {columns[block].begin, size() - columns[block].begin}); });
  }

  static bool factor_in_place(View a) {
    if (a.rows <= detail::leaf_size) return factor_leaf(a);
    const auto [first, second] = detail::split_in_half(a.rows);
    if (!factor_in_place(a.block(first, first))) return false;
    const View panel = a.block(second, first);
    detail::solve_triangular(Triangle::lower, a.block(first, first).as_const(), panel.transposed());
    detail::add_strided_product(a.block(second, second), panel.as_const(), panel.transposed().as_const(), -1,
                                detail::ProductRegion::lower);
    return factor_in_place(a.block(second, second));
  }

  static bool factor_leaf(View a) {
    for (Index k = 0; k < a.rows; ++k) {
      if (!std::isfinite(a(k, k)) || a(k, k) <= 0) return false;
      a(k, k) = std::sqrt(a(k, k));
      for (Index i = k + 1; i < a.rows; ++i) a(i, k) /= a(k, k);
      for (Index j = k + 1; j < a.rows; ++j) {
        for (Index i = j; i < a.rows; ++i) a(i, j) -= a(i, k) * a(j, k);
      }
    }
    return true;
  }

  Matrix lower_;
  double jitter_ = 0;
};

/// A BasicCholesky of doubles.
using Cholesky = BasicCholesky<double>;

}  // namespace lichen
