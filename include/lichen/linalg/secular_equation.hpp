#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include <lichen/linalg/matrix.hpp>

// The eigensystem of diag(poles) + z z', for strictly increasing poles and a z without zeros. Its eigenvalues
// are the roots of the secular equation, 1 + sum of z_i^2 / (pole_i - x) = 0: one after each pole.

namespace lichen {

/// A = vectors * diag(values) * vectors'.
template <Double Scalar>
struct BasicEigensystem {
  BasicVector<Scalar> values;   ///< The eigenvalues.
  BasicMatrix<Scalar> vectors;  ///< One orthonormal column per eigenvalue.
};

/// A BasicEigensystem of doubles.
using Eigensystem = BasicEigensystem<double>;

namespace detail {

/// Returns root j, and sets `gaps` to poles - root. The root is an offset from the nearer pole, which avoids
/// cancellation in the gaps. Each step solves a rational model with the two adjacent poles (Li 1993).
template <Double Scalar>
Scalar find_secular_root(const BasicVector<Scalar>& poles, const BasicVector<Scalar>& squares, Index j,
                         std::type_identity_t<Eigen::Ref<BasicVector<Scalar>>> gaps) {
  const Index upper_count = poles.size() - 1 - j;
  const Scalar width = upper_count > 0 ? poles[j + 1] - poles[j] : 4 * squares.sum();
  Scalar origin = poles[j];
  Scalar offset = width / 2;
  Scalar low = 0;
  Scalar high = offset;
  BasicVector<Scalar> terms(poles.size());
  for (int step = 0;; ++step) {
    gaps = ((poles.array() - origin) - offset).inverse();
    terms = squares.cwiseProduct(gaps);
    const Scalar left = terms.head(j + 1).sum();
    const Scalar right = terms.tail(upper_count).sum();
    const Scalar value = 1 + left + right;
    if (std::abs(value) <= 4 * std::numeric_limits<Scalar>::epsilon() * (1 + right - left)) break;
    if (step == 0 && value < 0) {
      origin = poles[j + 1];
      offset = -offset;
      high = 0;
    }
    (value < 0 ? low : high) = offset;

    // The model is constant + first_weight / (first - x) + second_weight / (second - x).
    const Scalar first = poles[j] - origin;
    const Scalar second = upper_count > 0 ? poles[j + 1] - origin : width;
    const Scalar first_term = (first - offset) * terms.head(j + 1).dot(gaps.head(j + 1));
    const Scalar second_term = (second - offset) * terms.tail(upper_count).dot(gaps.tail(upper_count));
    const Scalar constant = value - first_term - second_term;
    const Scalar first_weight = (first - offset) * first_term;
    const Scalar second_weight = (second - offset) * second_term;
    const Scalar a = constant * (first + second) + first_weight + second_weight;
    const Scalar b = first_weight * second + second_weight * first;
    const Scalar root = std::sqrt(std::abs(a * a - 4 * b * constant));
    Scalar next = a > 0 ? 2 * b / (a + root) : (a - root) / (2 * constant);
    if (next == offset) break;
    const auto is_bracketed = [&] { return low < next && next < high; };
    if (step >= 30 || !is_bracketed()) next = (low + high) / 2;
    if (!is_bracketed()) break;
    offset = next;
  }
  gaps = (poles.array() - origin) - offset;
  return origin + offset;
}

/// The eigenvectors are those of the z for which the computed roots are exact, which keeps them orthogonal
/// for clustered roots (Gu and Eisenstat 1994).
template <Double Scalar>
BasicEigensystem<Scalar> compute_rank_one_eigensystem(const BasicVector<Scalar>& poles,
                                                      const BasicVector<Scalar>& z) {
  const Index size = poles.size();
  const BasicVector<Scalar> squares = z.cwiseAbs2();
  BasicEigensystem<Scalar> system{BasicVector<Scalar>(size), allocate_pairwise<Scalar>(size, size)};
  BasicMatrix<Scalar>& gaps = system.vectors;
  const Blocks blocks{size, 128};
  parallel_for(blocks.count(), [&](Index block) {
    for (Index j = blocks[block].begin; j < blocks[block].end(); ++j)
      system.values[j] = find_secular_root(poles, squares, j, gaps.col(j));
  });
  BasicVector<Scalar> exact_z = BasicVector<Scalar>::Ones(size);
  for (Index j = 0; j < size; ++j) {
    BasicVector<Scalar> pole_gaps = poles.array() - poles[j];
    pole_gaps[j] = -1;
    exact_z.array() *= gaps.col(j).array() / pole_gaps.array();
  }
  for (Index i = 0; i < size; ++i) exact_z[i] = std::copysign(std::sqrt(exact_z[i]), z[i]);
  parallel_for(blocks.count(), [&](Index block) {
    for (Index j = blocks[block].begin; j < blocks[block].end(); ++j) {
      gaps.col(j) = exact_z.cwiseQuotient(gaps.col(j));
      gaps.col(j) *= 1 / gaps.col(j).norm();
    }
  });
  return system;
}

}  // namespace detail
}  // namespace lichen
