#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/linalg/secular_equation.hpp>
#include <lichen/linalg/tridiagonal.hpp>

// Cuppen's (1981) divide and conquer, which spends nearly all of its operations in the parallel matrix
// product. Eigen's solver is the single-threaded QR algorithm, and over four times slower at 2,000 rows.

namespace lichen {
namespace detail {

/// The unsorted eigensystem of a tridiagonal matrix with entries of magnitude at most about 1.
template <Double Scalar>
class DivideAndConquer {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  explicit DivideAndConquer(const BasicTridiagonal<Scalar>& matrix)
      : couplings_(matrix.off_diagonal),
        values_(matrix.diagonal),
        vectors_(allocate_pairwise<Scalar>(values_.size(), values_.size())) {
    vectors_.setIdentity();
    solve({0, values_.size()});
  }

  [[nodiscard]] BasicEigensystem<Scalar> result() && { return {std::move(values_), std::move(vectors_)}; }

 private:
  static constexpr Scalar tolerance = 2 * std::numeric_limits<Scalar>::epsilon();

  /// An eigenvector of one half that the rank-one update changes.
  struct CoupledVector {
    Index column;
    Scalar z;
    /// Whether it has non-zero entries in each half of the rows.
    std::array<bool, 2> has_entries;
  };

  /// The matrix is block diagonal with two halves, plus z z'.
  void solve(Range range) {
    if (range.size < 2) return;
    const Index middle = range.begin + range.size / 2;
    const std::array<Range, 2> halves{{{range.begin, range.size / 2}, {middle, range.end() - middle}}};
    const Scalar coupling = couplings_[middle - 1];
    values_[middle - 1] -= std::abs(coupling);
    values_[middle] -= std::abs(coupling);
    if (range.size > 200) {
      parallel_for(2, [&](Index half) { solve(halves[half]); });
    } else {
      for (const Range half : halves) solve(half);
    }
    merge(halves, deflate(range, middle, coupling));
  }

  /// The vectors that are not yet eigenvectors of the merged matrix, by increasing eigenvalue. A Givens
  /// rotation deflates one of each pair with nearly equal eigenvalues.
  std::vector<CoupledVector> deflate(Range range, Index middle, Scalar coupling) {
    const Scalar scale = std::sqrt(std::abs(coupling));
    std::vector<CoupledVector> candidates;
    for (Index j = range.begin; j < range.end(); ++j) {
      const bool is_first = j < middle;
      const Scalar z =
          is_first ? scale * vectors_(middle - 1, j) : std::copysign(scale, coupling) * vectors_(middle, j);
      if (scale * std::abs(z) > tolerance) candidates.push_back({j, z, {is_first, !is_first}});
    }
    std::ranges::sort(candidates, {}, [&](const CoupledVector& candidate) {
      return std::pair(values_[candidate.column], candidate.column);
    });
    std::vector<CoupledVector> coupled;
    for (const CoupledVector& next : candidates) {
      if (coupled.empty() || !try_deflate_pair(range, coupled.back(), next)) coupled.push_back(next);
    }
    return coupled;
  }

  /// If the resulting off-diagonal entry is negligible, rotates all of z into `next`, which replaces `last`.
  bool try_deflate_pair(Range rows, CoupledVector& last, const CoupledVector& next) {
    const Scalar norm = std::sqrt(last.z * last.z + next.z * next.z);
    const Scalar cosine = next.z / norm;
    const Scalar sine = last.z / norm;
    const Scalar gap = values_[next.column] - values_[last.column];
    if (std::abs(gap * cosine * sine) > tolerance) return false;
    for (Index i = rows.begin; i < rows.end(); ++i) {
      const Scalar deflated = cosine * vectors_(i, last.column) - sine * vectors_(i, next.column);
      vectors_(i, next.column) = cosine * vectors_(i, next.column) + sine * vectors_(i, last.column);
      vectors_(i, last.column) = deflated;
    }
    values_[last.column] += gap * sine * sine;
    values_[next.column] -= gap * sine * sine;
    last = {next.column,
            norm,
            {last.has_entries[0] || next.has_entries[0], last.has_entries[1] || next.has_entries[1]}};
    return true;
  }

  void merge(const std::array<Range, 2>& halves, const std::vector<CoupledVector>& coupled) {
    const Index count = std::ssize(coupled);
    if (count == 0) return;
    Vector poles(count);
    Vector z(count);
    for (Index k = 0; k < count; ++k) {
      poles[k] = values_[coupled[k].column];
      z[k] = coupled[k].z;
    }
    const BasicEigensystem<Scalar> update = compute_rank_one_eigensystem(poles, z);
    for (Index k = 0; k < count; ++k) values_[coupled[k].column] = update.values[k];
    for (std::size_t half = 0; half < 2; ++half) {
      auto rows = vectors_.middleRows(halves[half].begin, halves[half].size);
      const Indices nonzero = find_indices(count, [&](Index k) { return coupled[k].has_entries[half]; });
      Matrix previous(rows.rows(), std::ssize(nonzero));
      for (Index k = 0; k < previous.cols(); ++k) previous.col(k) = rows.col(coupled[nonzero[k]].column);
      const Blocks blocks{count, 256};
      parallel_for(blocks.count(), [&](Index block) {
        const Range c = blocks[block];
        Matrix rotation(previous.cols(), c.size);
        for (Index j = 0; j < c.size; ++j) {
          for (Index i = 0; i < rotation.rows(); ++i)
            rotation(i, j) = update.vectors(nonzero[i], c.begin + j);
        }
        const Matrix rotated = compute_product(previous, rotation);
        for (Index k = 0; k < c.size; ++k) rows.col(coupled[c.begin + k].column) = rotated.col(k);
      });
    }
  }

  Vector couplings_;
  Vector values_;
  Matrix vectors_;
};

}  // namespace detail

/// The full eigensystem of a symmetric matrix, from its lower triangle, by decreasing eigenvalue.
template <Double Scalar = double>
BasicEigensystem<Scalar> compute_eigensystem(std::type_identity_t<BasicMatrix<Scalar>> matrix) {
  require_finite("matrix", matrix);
  const Index size = matrix.rows();
  if (size == 0) return {};
  const Scalar input_scale = std::max(matrix.cwiseAbs().maxCoeff(), std::numeric_limits<Scalar>::min());
  matrix /= input_scale;
  const detail::HouseholderReduction<Scalar> reduction(matrix, BasicVector<Scalar>::Unit(size, 0));
  BasicTridiagonal<Scalar> reduced = reduction.reduced();
  const Scalar reduced_scale =
      std::max({1.0, reduced.diagonal.cwiseAbs().maxCoeff(), reduced.off_diagonal.cwiseAbs().maxCoeff()});
  reduced.diagonal /= reduced_scale;
  reduced.off_diagonal /= reduced_scale;
  const BasicEigensystem<Scalar> unsorted = detail::DivideAndConquer<Scalar>(reduced).result();

  Indices order = all_indices(size);
  std::ranges::sort(order, {}, [&](Index j) { return std::pair(-unsorted.values[j], j); });
  BasicEigensystem<Scalar> system{BasicVector<Scalar>(size), std::move(matrix)};
  for (Index j = 0; j < size; ++j) {
    system.values[j] = unsorted.values[order[j]] * reduced_scale * input_scale;
    system.vectors.col(j) = unsorted.vectors.col(order[j]);
  }
  reduction.apply_q(system.vectors);
  return system;
}

}  // namespace lichen
