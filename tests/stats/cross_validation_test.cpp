#include <lichen/linalg/cholesky.hpp>
#include <lichen/linalg/columns.hpp>
#include <lichen/stats/cross_validation.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

/// Least squares without an intercept, on samples of one scalar type.
template <Real Scalar>
struct LeastSquares {
  struct Fit {
    BasicMatrix<Scalar> coefficients;

    [[nodiscard]] BasicMatrix<Scalar> predict(const BasicSampleMatrix<Scalar>& x) const {
      return x.times(coefficients);
    }
  };

  [[nodiscard]] static Fit fit(const BasicSampleMatrix<Scalar>& x, const Outcome& outcome) {
    const BasicCholesky<Scalar> factor(multiply_transposed<Scalar>(x, x.dense()));
    return {factor.solve(multiply_transposed<Scalar>(x, outcome.numbers().cast<Scalar>()))};
  }
};

}  // namespace

TEST_CASE("cross-validation accepts models and samples of either scalar type") {
  STATIC_REQUIRE(Learner<LeastSquares<double>>);
  STATIC_REQUIRE(Learner<LeastSquares<float>>);
  STATIC_REQUIRE(!Learner<int>);
  const Matrix x = make_normal_matrix(60, 3, 1);
  const Vector y = x.col(0) - x.col(2) + 0.1 * make_normal_matrix(60, 1, 2);
  const BasicSampleMatrix<float> float_x = x;
  const CrossValidation expected = cross_validate(LeastSquares<double>{}, x, y);
  CHECK(expected.score > 0.98);
  for (const CrossValidation& actual :
       {cross_validate(LeastSquares<float>{}, float_x, y), cross_validate(LeastSquares<float>{}, x, y),
        cross_validate(LeastSquares<double>{}, float_x, y)}) {
    CHECK(compute_relative_error(actual.predictions, expected.predictions) < 1e-5);
    CHECK_THAT(actual.score, WithinAbs(expected.score, 1e-5));
  }
}

TEST_CASE("tuning selects the candidate with the informative features") {
  const Matrix x = make_normal_matrix(60, 2, 1);
  const Vector y = x.col(1);
  const std::vector candidates{make_fold_predictor(LeastSquares<double>{}, x.col(0)),
                               make_fold_predictor(LeastSquares<float>{}, x.col(1))};
  CHECK(select_best_candidate(candidates, y, all_indices(60)) == 1);
  CHECK(cross_validate(tuned(candidates), y).score > 0.999);
  CHECK_INPUT_ERROR(empty_input, "candidates", select_best_candidate({}, y, all_indices(60)));
}

TEST_CASE("predictions of the wrong shape or with NaN throw") {
  const Vector y = make_normal_matrix(20, 1, 1);
  const auto make_constant_predictor = [](Index column_count, double value) -> FoldPredictor {
    return [=](const Outcome& /*outcome*/, const Fold& fold) -> Matrix {
      return Matrix::Constant(std::ssize(fold.held_out), column_count, value);
    };
  };
  CHECK_INPUT_ERROR(size_mismatch, "predictions", cross_validate(make_constant_predictor(2, 0), y));
  CHECK_INPUT_ERROR(not_finite, "predictions", cross_validate(make_constant_predictor(1, std::nan("")), y));
}
