#include <lichen/stats/gaussian.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

TEST_CASE("a covariance's factor reproduces it with as many columns as it has rank") {
  const auto [size, rank] = GENERATE(table<Index, Index>({{1, 1}, {9, 3}, {250, 210}, {200, 200}}));
  const Matrix covariance = compute_row_products(make_normal_matrix(size, rank, 1));
  const Matrix factor = Gaussian::with_covariance(Vector::Zero(size), covariance).factor();
  CHECK(factor.cols() == rank);
  CHECK(compute_relative_error(compute_row_products(factor), covariance) < 1e-12);
}

TEST_CASE("draws have the Gaussian's mean and covariance") {
  const Gaussian gaussian =
      Gaussian::with_covariance(Vector{{1, -2, 3}}, compute_row_products(make_normal_matrix(3, 2, 2)));
  const Matrix draws = gaussian.draw(40'000);
  CHECK(compute_relative_error(draws.rowwise().mean(), gaussian.mean()) < 0.02);
  CHECK(compute_relative_error(compute_row_products(draws.colwise() - gaussian.mean()) / 40'000,
                               gaussian.covariance()) < 0.03);
  CHECK(gaussian.draw(2, 5) != gaussian.draw(2, 6));
}

TEST_CASE("a Gaussian throws for NaN, negative variances and mismatched sizes") {
  CHECK_INPUT_ERROR(not_finite, "mean", Gaussian::with_factor(Vector{{std::nan("")}}, Matrix::Ones(1, 1)));
  CHECK_INPUT_ERROR(negative_value, "covariance",
                    Gaussian::with_covariance(Vector::Ones(1), -Matrix::Ones(1, 1)));
  CHECK_INPUT_ERROR(size_mismatch, "factor", Gaussian::with_factor(Vector::Ones(2), Matrix::Ones(3, 1)));
}

TEST_CASE("a float Gaussian agrees with double") {
  const Gaussian factored = Gaussian::with_factor(make_normal_matrix(30, 1, 1), make_normal_matrix(30, 4, 2));
  const Gaussian expected =
      GENERATE(true, false) ? factored : Gaussian::with_covariance(factored.mean(), factored.covariance());
  const BasicGaussian<float> actual = expected.cast<float>();
  CHECK((actual.get_if_factored() == nullptr) == (expected.get_if_factored() == nullptr));
  CHECK(compute_relative_error(actual.variances().cast<double>(), expected.variances()) < 1e-5);
  CHECK(compute_relative_error(actual.covariance().cast<double>(), expected.covariance()) < 1e-5);
  CHECK(compute_relative_error(actual.draw(3).cast<double>(), expected.draw(3)) < 1e-5);
}
