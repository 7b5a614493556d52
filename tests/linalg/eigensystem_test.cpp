#include <Eigen/Eigenvalues>

#include <lichen/linalg/eigensystem.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

/// Wilkinson's matrices of 21 rows, weakly coupled: eigenvalues in pairs, and the pairs in tight clusters.
Matrix make_glued_wilkinson(Index size) {
  Matrix a = Matrix::Zero(size, size);
  for (Index i = 0; i < size; ++i) {
    a(i, i) = static_cast<double>(std::abs(i % 21 - 10));
    if (i > 0) a(i, i - 1) = a(i - 1, i) = i % 21 == 0 ? 1e-9 : 1;
  }
  return a;
}

std::vector<Matrix> make_difficult_matrices(Index size) {
  const Matrix noise = make_normal_matrix(size, size, 1);
  const Matrix indefinite = noise + noise.transpose();
  const Matrix identity = Matrix::Identity(size, size);
  const Vector steps = Vector::LinSpaced(size, 0, 1);
  const Vector grades = (-40 * steps).array().exp();
  const Matrix smooth = Matrix::NullaryExpr(
      size, size, [&](Index i, Index j) { return std::exp(-30 * std::pow(steps[i] - steps[j], 2)); });
  return {indefinite,
          1e-200 * indefinite,
          1e200 * indefinite,
          identity,
          identity + 1e-14 * indefinite,
          Matrix::Ones(size, size),
          compute_row_products(make_normal_matrix(size, 1 + size / 3, 2)),
          grades.asDiagonal() * indefinite * grades.asDiagonal(),
          smooth,
          make_glued_wilkinson(size)};
}

}  // namespace

TEST_CASE("eigensystems are orthogonal, reconstruct their matrices and agree with the QR algorithm") {
  const Index size = GENERATE(1, 2, 3, 16, 17, 50, 130);
  for (const Matrix& a : make_difficult_matrices(size)) {
    CAPTURE(size, a(0, 0));
    const double scale = a.cwiseAbs().maxCoeff();
    const auto [values, vectors] = compute_eigensystem(a.triangularView<Eigen::Lower>());
    CHECK(compute_relative_error(compute_row_products(vectors), Matrix::Identity(size, size)) < 1e-13);
    const Matrix reconstructed = compute_product(vectors * values.asDiagonal(), vectors.transpose());
    CHECK((reconstructed - a).cwiseAbs().maxCoeff() < 1e-14 * values.cwiseAbs().maxCoeff());
    const Eigen::SelfAdjointEigenSolver<Matrix> reference(a / scale, Eigen::EigenvaluesOnly);
    CHECK(compute_relative_error(values / scale, reference.eigenvalues().reverse()) < 1e-13);
  }
  const Eigensystem zero_system = compute_eigensystem(Matrix::Zero(size, size));
  CHECK(zero_system.values.isZero(0));
  CHECK(compute_row_products(zero_system.vectors).isIdentity());
}

TEST_CASE("a large eigensystem is accurate and independent of the thread count") {
  const Matrix a = compute_row_products(make_normal_matrix(610, 400, 3));
  const auto compute_vectors = [&](int thread_count) {
    return run_on_threads(thread_count, [&] { return compute_eigensystem(a).vectors; });
  };
  const Matrix vectors = compute_vectors(1);
  CHECK(vectors == compute_vectors(3));
  const Matrix diagonal = compute_product(vectors.transpose(), compute_product(a, vectors));
  CHECK(compute_relative_error(diagonal, diagonal.diagonal().asDiagonal()) < 1e-13);
}
