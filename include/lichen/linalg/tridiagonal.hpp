#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <type_traits>

#include <lichen/linalg/triangular.hpp>

namespace lichen {

/// A symmetric tridiagonal matrix.
template <Double Scalar>
struct BasicTridiagonal {
  /// The entries (i, i).
  BasicVector<Scalar> diagonal;
  /// The entries (i, i + 1), followed by a zero.
  BasicVector<Scalar> off_diagonal;
};

/// A BasicTridiagonal of doubles.
using Tridiagonal = BasicTridiagonal<double>;

namespace detail {

/// T = Q' A Q, where Q is a product of reflections I - u u'.
///
/// The updates of a panel of reflections are deferred to one rank-2k update (Dongarra, Sorensen and
/// Hammarling 1989), so each column costs one read-only pass over a triangle.
template <Double Scalar>
class HouseholderReduction {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  /// Reads only the lower triangle. The first column of Q is parallel to `first_direction`.
  HouseholderReduction(const Matrix& symmetric, const Vector& first_direction)
      : size_(symmetric.rows()),
        padded_size_(Blocks{size_, panel_size}.count() * panel_size),
        a_(allocate_pairwise<Scalar>(padded_size_, padded_size_)),
        reflections_(Matrix::Zero(padded_size_, panel_size)),
        updates_(reflections_),
        partial_products_(Matrix::Zero(padded_size_, max_task_count)),
        reduced_{Vector::Zero(size_), Vector::Zero(size_)} {
    require_size("first_direction", "elements", first_direction.size(), size_);
    a_.topLeftCorner(size_, size_).template triangularView<Eigen::Lower>() = symmetric;
    a_.bottomRows(padded_size_ - size_).setZero();
    Vector column = Vector::Zero(padded_size_);
    column.head(size_) = first_direction;
    for (Index first = 0; first < size_; first += panel_size) {
      reduce_panel(first, column);
      // The remaining cost is cubic in the number of remaining rows.
      const Index remaining = std::max<Index>(size_ - first - panel_size, 0);
      report_progress({"Reducing a matrix", size_ * size_ * size_ - remaining * remaining * remaining,
                       size_ * size_ * size_});
    }
  }

  [[nodiscard]] const BasicTridiagonal<Scalar>& reduced() const { return reduced_; }

  /// values = Q * values. The product of a block U of reflections is I - U inverse(R) U', where R is the
  /// upper triangle of U' U with ones on its diagonal (Puglisi 1992).
  void apply_q(Matrix& values) const {
    const Blocks blocks{size_, 96};
    for (Index block = blocks.count() - 1; block >= 0; --block) {
      const Range c = blocks[block];
      const Matrix u =
          a_.block(c.begin, c.begin, size_ - c.begin, c.size).template triangularView<Eigen::Lower>();
      Matrix r = compute_row_products(u.transpose());
      r.diagonal().setOnes();
      Matrix coefficients = compute_product(u.transpose(), values.bottomRows(u.rows()));
      solve_triangular(Triangle::upper, make_const_view(r), make_view(coefficients));
      add_product(values.bottomRows(u.rows()), u, coefficients, -1);
      report_progress({"Finding eigenvectors", u.rows() * u.rows(), size_ * size_});
    }
  }

 private:
  static constexpr Index panel_size = 16;
  /// The number of columns read together. Their diagonal block stores both triangles.
  static constexpr Index strip_size = 8;
  static constexpr Index max_task_count = 8;
  static constexpr Index lane_count = std::clamp(EIGEN_MAX_STATIC_ALIGN_BYTES / 8, 2, 8);
  using Packet = Eigen::Matrix<Scalar, lane_count, 1>;
  using ConstPacketMap = Eigen::Map<const Packet>;
  using PacketMap = Eigen::Map<Packet>;

  /// The next reflection maps `column` to a multiple of a unit vector. The panel's reflections overwrite its
  /// columns of a_.
  void reduce_panel(Index first, Vector& column) {
    for (Index j = first; j < padded_size_; j += strip_size) {
      for (Index i = 1; i < strip_size; ++i) a_.col(j + i).segment(j, i) = a_.row(j + i).segment(j, i);
    }
    const Index height = padded_size_ - first;
    auto us = reflections_.bottomRows(height);
    auto ws = updates_.bottomRows(height);
    for (Index step = 0; step < std::min(panel_size, size_ - first); ++step) {
      const Index k = first + step;
      auto u = us.col(step);
      auto w = ws.col(step);
      u = column.tail(height);
      u.head(step).setZero();
      // Below this norm the squares underflow, and the reflection would not be orthogonal.
      const Scalar multiple = u.norm() > 1e-145 ? -std::copysign(u.norm(), u[step]) : 0;
      u[step] -= multiple;
      u *= multiple != 0 ? std::sqrt(2) / u.norm() : 0;

      multiply_symmetric(k, reflections_.col(step).data());
      w = partial_products_.col(0).tail(height);
      for (Index i = 0; i < step; ++i) w -= ws.col(i).dot(u) * us.col(i) + us.col(i).dot(u) * ws.col(i);
      w.head(step).setZero();
      w -= u.dot(w) / 2 * u;

      auto next = column.tail(height);
      next.head(step).setZero();
      next.tail(height - step) = a_.col(k).tail(height - step);
      for (Index i = 0; i <= step; ++i) next -= ws(step, i) * us.col(i) + us(step, i) * ws.col(i);
      if (k > 0) reduced_.off_diagonal[k - 1] = multiple;
      reduced_.diagonal[k] = column[k];
    }
    a_.block(first, first, height, panel_size) = us;
    const Index remaining = height - panel_size;
    if (remaining == 0) return;
    add_lower_product(a_.bottomRightCorner(remaining, remaining),
                      join_columns<Scalar>(us.bottomRows(remaining), ws.bottomRows(remaining)),
                      join_columns<Scalar>(ws.bottomRows(remaining), us.bottomRows(remaining)).transpose(),
                      -1);
  }

  /// Stores A u in the first column of partial_products_, for a u that is zero above row k.
  void multiply_symmetric(Index k, const Scalar* u) {
    const Index first_row = k / strip_size * strip_size;
    const Index strip_count = (padded_size_ - first_row) / strip_size;
    const auto task_count = static_cast<Index>(
        std::bit_floor(std::clamp<std::size_t>(strip_count * strip_count / 2500, 1, max_task_count)));
    // The tasks cover equal areas of the triangle.
    const auto get_begin = [&](Index task) {
      const double fraction = std::sqrt(1 - static_cast<double>(task) / static_cast<double>(task_count));
      return padded_size_ - strip_size * std::lround(fraction * static_cast<double>(strip_count));
    };
    // Passes alternate direction, so that each begins with data that is still cached.
    const auto orient_index = [k](Index i, Index count) { return k % 2 == 0 ? i : count - 1 - i; };
    parallel_for(task_count, [&](Index index) {
      const Index task = orient_index(index, task_count);
      const Index begin = get_begin(task);
      const Index count = (get_begin(task + 1) - begin) / strip_size;
      partial_products_.col(task).tail(padded_size_ - begin).setZero();
      for (Index i = 0; i < count; ++i)
        add_strip(begin + strip_size * orient_index(i, count), u, &partial_products_(0, task));
    });
    for (Index task = 1; task < task_count; ++task) {
      const Index height = padded_size_ - get_begin(task);
      partial_products_.col(0).tail(height) += partial_products_.col(task).tail(height);
    }
  }

  /// Adds to `out` the terms of A u from a strip of columns on and below the diagonal, and from its
  /// transpose.
  [[gnu::flatten]] void add_strip(Index first, const Scalar* u, Scalar* out) const {
    const Scalar* const a = &a_(0, first);
    const Index end = padded_size_;
    std::array<Scalar, strip_size> factors;
    std::array<Packet, strip_size> sums;
#pragma GCC unroll 8
    for (Index j = 0; j < strip_size; ++j) {
      factors[j] = u[first + j];
      sums[j].setZero();
      for (Index i = first; i < first + strip_size; i += lane_count)
        sums[j] += ConstPacketMap(a + j * end + i).cwiseProduct(ConstPacketMap(u + i));
    }
    for (Index i = first + strip_size; i < end; i += lane_count) {
      const Packet u_packet = ConstPacketMap(u + i);
      Packet total = ConstPacketMap(out + i);
#pragma GCC unroll 8
      for (Index j = 0; j < strip_size; ++j) {
        const Packet entries = ConstPacketMap(a + j * end + i);
        sums[j] += entries.cwiseProduct(u_packet);
        total += factors[j] * entries;
      }
      PacketMap(out + i) = total;
    }
#pragma GCC unroll 8
    for (Index j = 0; j < strip_size; ++j) out[first + j] += sums[j].sum();
  }

  Index size_;
  Index padded_size_;
  Matrix a_;
  /// The columns u and w of the deferred update A -= u w' + w u'.
  Matrix reflections_;
  Matrix updates_;
  /// One column per task.
  Matrix partial_products_;
  BasicTridiagonal<Scalar> reduced_;
};

}  // namespace detail

/// T = Q' A Q for an orthogonal Q whose first column is parallel to `first_direction`, from the lower
/// triangle of the symmetric A.
template <Double Scalar = double>
BasicTridiagonal<Scalar> tridiagonalise(const std::type_identity_t<BasicMatrix<Scalar>>& symmetric,
                                        const std::type_identity_t<BasicVector<Scalar>>& first_direction) {
  return detail::HouseholderReduction<Scalar>(symmetric, first_direction).reduced();
}

}  // namespace lichen
