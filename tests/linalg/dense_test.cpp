#include <lichen/linalg/basis.hpp>
#include <lichen/linalg/cholesky.hpp>
#include <lichen/linalg/product.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

TEST_CASE("tiled products equal the coefficient-wise product") {
  const auto [row_count, depth, column_count] =
      GENERATE(table<Index, Index, Index>({{1, 1, 1}, {5, 0, 3}, {7, 9, 2}, {401, 60, 230}}));
  const Matrix a = make_normal_matrix(row_count, depth, 1);
  const Matrix b = make_normal_matrix(depth, column_count, 2);
  CHECK(compute_relative_error(compute_product(a, b), a.lazyProduct(b)) < 1e-13);
  CHECK(compute_relative_error(compute_row_products(a), a.lazyProduct(a.transpose())) < 1e-13);
  CHECK(compute_row_products(a) == compute_row_products(a).transpose());
  CHECK(run_on_threads(1, [&] { return compute_product(a, b); }) ==
        run_on_threads(3, [&] { return compute_product(a, b); }));
  CHECK_INPUT_ERROR(size_mismatch, "right", compute_product(a, Matrix(depth + 1, 2)));
  Matrix out(row_count + 1, column_count);
  CHECK_INPUT_ERROR(size_mismatch, "out", add_product(out, a, b));
}

TEST_CASE("the Cholesky factor, solves and inverse satisfy their equations") {
  const Index n = GENERATE(1, 17, 192, 450);
  const Matrix identity = Matrix::Identity(n, n);
  const Matrix a = compute_row_products(make_normal_matrix(n, n + 5, 3)) + identity;
  const Matrix b = make_normal_matrix(n, 200, 4);
  const Cholesky factor(a.triangularView<Eigen::Lower>());
  CHECK(factor.jitter() == 0);
  CHECK(factor.lower().isLowerTriangular(0));
  CHECK(compute_relative_error(compute_row_products(factor.lower()), a) < 1e-13);
  CHECK(compute_relative_error(compute_product(a, factor.solve(b)), b) < 1e-10);
  CHECK(compute_relative_error(compute_product(a, factor.inverse()), identity) < 1e-10);
  const Matrix other = compute_row_products(b);
  const Matrix whitener = factor.inverse_lower();
  CHECK(compute_relative_error(factor.whiten(other), compute_product(compute_product(whitener, other),
                                                                     whitener.transpose())) < 1e-10);
  CHECK(compute_relative_error(factor.unwhiten(other),
                               compute_product(compute_product(whitener.transpose(), other), whitener)) <
        1e-10);
  CHECK(run_on_threads(1, [&] { return Cholesky(a).inverse(); }) ==
        run_on_threads(3, [&] { return Cholesky(a).inverse(); }));
}

TEST_CASE("the log determinant follows the determinant lemma") {
  const Vector v = make_normal_matrix(300, 1, 5);
  const Cholesky factor(2 * Matrix::Identity(300, 300) + v * v.transpose());
  CHECK_THAT(factor.log_determinant(), WithinRel(300 * std::log(2) + std::log1p(v.squaredNorm() / 2), 1e-12));
}

TEST_CASE("a singular matrix gets a small reported jitter, and an indefinite or NaN matrix throws") {
  Matrix a = compute_row_products(make_normal_matrix(250, 200, 6));
  const Cholesky factor(a);
  CHECK(factor.jitter() > 0);
  CHECK(factor.jitter() < 1e-9 * a.diagonal().mean());
  CHECK(compute_relative_error(compute_row_products(factor.lower()),
                               a + factor.jitter() * Matrix::Identity(250, 250)) < 1e-13);
  a(240, 240) = -1;
  CHECK_INPUT_ERROR(numerical_failure, "matrix", Cholesky(a));
  a(7, 3) = std::nan("");
  CHECK_THAT(CHECK_INPUT_ERROR(not_finite, "matrix", Cholesky(a)), contains("row 7, column 3"));
}

TEST_CASE("an orthonormal basis drops dependent columns and is stable under cancellation") {
  Matrix columns = make_normal_matrix(30, 5, 7);
  columns.col(0).setOnes();
  columns.col(1).array() += 1e7;
  columns.col(3) = columns.col(2) - 3 * columns.col(0);
  const Matrix basis = compute_orthonormal_basis(columns);
  CHECK(compute_relative_error(compute_product(basis.transpose(), basis), Matrix::Identity(4, 4)) < 1e-13);
  project_out(basis, columns);
  CHECK(columns.norm() < 1e-6);
}

TEST_CASE("the flushed exponential gives no subnormals, even squared") {
  const Eigen::ArrayXd x = Eigen::ArrayXd::LinSpaced(1001, -1000, 0);
  const Eigen::ArrayXd values = flushed_exp(x);
  for (Index i = 0; i < x.size(); ++i) {
    REQUIRE((values[i] == 0 || std::isnormal(values[i] * values[i])));
    REQUIRE_THAT(values[i], WithinRel(std::exp(x[i]), 1e-14) || WithinAbs(std::exp(x[i]), 1e-140));
  }
}

TEST_CASE("products read blocks, transposes, floats and expressions of every shape") {
  RandomStream random(1, "shapes");
  for (Seed trial = 0; trial < 60; ++trial) {
    const auto draw_size = [&] { return 1 + random.uniform_index(random.uniform_index(3) == 0 ? 2 : 300); };
    const Index row_count = draw_size();
    const Index depth = draw_size();
    const Index column_count = draw_size();
    CAPTURE(row_count, depth, column_count);
    const Matrix a = make_normal_matrix(depth + 3, row_count + 2, trial);
    const Matrix b = make_normal_matrix(depth, column_count, trial + 100);
    const Matrix left = a.bottomRightCorner(depth, row_count).transpose();
    const Matrix expected = left.lazyProduct(b);
    REQUIRE(compute_relative_error(compute_product(a.bottomRightCorner(depth, row_count).transpose(), b),
                                   expected) < 1e-12);
    REQUIRE(compute_relative_error(compute_product(b.transpose(), left.transpose()), expected.transpose()) <
            1e-12);
    REQUIRE(compute_relative_error(compute_product(left.row(0), b), expected.row(0)) < 1e-12);
    REQUIRE(compute_relative_error(compute_product(left.cast<float>(), b.cast<float>()).cast<double>(),
                                   expected) < 1e-4);

    Matrix square = Matrix::Ones(row_count, row_count);
    add_lower_product(square, left, left.transpose(), -2);
    Matrix lower = left.lazyProduct(left.transpose());
    lower.triangularView<Eigen::StrictlyUpper>().setZero();
    REQUIRE(compute_relative_error(square, Matrix::Ones(row_count, row_count) - 2 * lower) < 1e-12);
  }
}
