#pragma once

#include <cmath>
#include <type_traits>
#include <vector>

#include <lichen/linalg/basis.hpp>

namespace lichen {

/// The mean of the rows of each group, summed in double.
template <Real Scalar = double>
BasicMatrix<Scalar> compute_group_means(const std::type_identity_t<BasicMatrix<Scalar>>& rows,
                                        const std::vector<Indices>& groups) {
  BasicMatrix<Scalar> means(std::ssize(groups), rows.cols());
  for (Index j = 0; j < rows.cols(); ++j) {
    for (Index g = 0; g < means.rows(); ++g) {
      double sum = 0;
      for (const Index row : groups[g]) sum += rows(row, j);
      means(g, j) = static_cast<Scalar>(sum / static_cast<double>(groups[g].size()));
    }
  }
  return means;
}

/// An orthonormal basis N of the orthogonal complement of some columns, stored as Householder reflections.
template <Real Scalar>
class BasicContrasts {
  using Matrix = BasicMatrix<Scalar>;

 public:
  /// `columns` may be linearly dependent.
  explicit BasicContrasts(const Matrix& columns) : reflections_(compute_orthonormal_basis<Scalar>(columns)) {
    for (Index k = 0; k < reflections_.cols(); ++k) {
      auto u = reflections_.col(k);
      u.head(k).setZero();
      u[k] += std::copysign(u.norm(), u[k]);
      u.normalize();
      for (Index j = k + 1; j < reflections_.cols(); ++j) reflect(k, reflections_.col(j));
    }
  }

  /// N' * values.
  [[nodiscard]] Matrix project(Matrix values) const {
    for (Index j = 0; j < values.cols(); ++j) {
      for (Index k = 0; k < reflections_.cols(); ++k) reflect(k, values.col(j));
    }
    return values.bottomRows(values.rows() - reflections_.cols());
  }

  /// N * contrasts.
  [[nodiscard]] Matrix expand(const Matrix& contrasts) const {
    Matrix values = Matrix::Zero(reflections_.rows(), contrasts.cols());
    values.bottomRows(contrasts.rows()) = contrasts;
    for (Index j = 0; j < values.cols(); ++j) {
      for (Index k = reflections_.cols() - 1; k >= 0; --k) reflect(k, values.col(j));
    }
    return values;
  }

 private:
  void reflect(Index k, Eigen::Ref<BasicVector<Scalar>> column) const {
    column -= 2 * reflections_.col(k).dot(column) * reflections_.col(k);
  }

  Matrix reflections_;
};

/// BasicContrasts of doubles.
using Contrasts = BasicContrasts<double>;

}  // namespace lichen
