#include <cmath>

#include <lichen/lasso/group_lasso.hpp>

#include "support/catch.hpp"

using namespace lichen;

namespace {

/// Column j is uniform on [0, j + 1], and correlates with the last.
Matrix draw_confounded_columns(Index row_count, Index column_count) {
  RandomStream random(1, "confounded columns");
  Matrix x(row_count, column_count);
  for (double& value : x.reshaped()) value = random.uniform();
  for (Index j = 0; j < column_count; ++j)
    x.col(j) = static_cast<double>(j + 1) * (x.col(j) + x.rightCols(1)) / 2;
  return x;
}

Vector draw_noisy_sum(const Matrix& x) {
  RandomStream random(1, "noisy sum");
  Vector y = 2 * x.col(0) + 2 * x.rightCols(1) / static_cast<double>(x.cols());
  for (double& value : y) value += 2 * random.uniform();
  return y;
}

Labels bin_values(const Vector& values, double width) {
  Indices codes(values.size());
  for (Index i = 0; i < values.size(); ++i)
    codes[i] = std::clamp<Index>(std::lround(values[i] / width), 2, 4);
  return Labels(codes);
}

}  // namespace

TEST_CASE("the lasso's KKT conditions hold with unpenalised covariates and a scale floor") {
  const bool is_logistic = GENERATE(false, true);
  const bool is_sparse = GENERATE(false, true);
  const Index feature_count = GENERATE(10, 90);
  const Matrix x = draw_confounded_columns(60, feature_count + 2);
  Vector y = draw_noisy_sum(x);
  if (is_logistic) y = (y.array() > y.mean()).cast<double>();
  const LassoPath path = lasso_path(
      is_sparse ? SampleMatrix(SparseMatrix(x.sparseView())) : SampleMatrix(x),
      is_logistic ? Outcome(Labels(std::vector(y.begin(), y.end()))) : Outcome(y),
      {.scale_floor = 1, .covariate_count = 2, .path_length = 8, .penalty_ratio = 0.05, .tolerance = 1e-8});
  CHECK(path.converged);
  CHECK(path.scores.cols() == feature_count);
  const Vector deviations = (x.rowwise() - x.colwise().mean()).colwise().norm() / std::sqrt(60.0);
  const double floor = deviations.head(feature_count).norm() / std::sqrt(static_cast<double>(feature_count));
  for (Index step = 0; step < path.size(); ++step) {
    const Vector b = path.get_coefficients(step);
    Vector fitted = (x * b).array() + path.get_intercept(step);
    if (is_logistic) fitted = fitted.unaryExpr([](double value) { return logistic(value); });
    const Vector gradient = x.transpose() * (fitted - y) / 60;
    CHECK(gradient.tail(2).cwiseAbs().maxCoeff() < 1e-6);
    const Vector ratios = gradient.head(feature_count).array() /
                          (deviations.head(feature_count).array() + floor) / path.penalties[step];
    CHECK_THAT(ratios.cwiseAbs().maxCoeff(), WithinAbs(1, 1e-4));
    for (Index j = 0; j < feature_count; ++j) {
      if (b[j] != 0) CHECK_THAT(ratios[j], WithinAbs(b[j] > 0 ? -1 : 1, 1e-4));
    }
    CHECK(b.head(feature_count).isZero(0) == (step == 0));
  }
}

TEST_CASE("the lasso rejects covariates that determine the trait, or that a group contains") {
  const Matrix x = draw_confounded_columns(40, 5);
  const Vector separated = (x.col(4).array() > x.col(4).mean()).cast<double>();
  CHECK_INPUT_ERROR(constant_input, "x", lasso_path(x, Vector(x.col(4)), {.covariate_count = 1}));
  CHECK_INPUT_ERROR(
      constant_input, "x",
      lasso_path(x, Labels(std::vector(separated.begin(), separated.end())), {.covariate_count = 1}));
  CHECK_INPUT_ERROR(out_of_range, "covariate_count", lasso_path(x, separated, {.covariate_count = 6}));
  CHECK_THROWS_AS(
      lasso_path(x, separated, {.groups = Groups{.names = {"a"}, .members = {{3, 4}}}, .covariate_count = 1}),
      InputError);
}

TEST_CASE("the lasso fits each of three classes against the rest") {
  const Matrix x = draw_confounded_columns(90, 6);
  const Labels labels = bin_values(draw_noisy_sum(x), 1);
  REQUIRE(labels.level_count() == 3);
  const LassoFit fit =
      GroupLasso({.path_length = 10, .penalty_ratio = 0.02, .tolerance = 1e-9}).fit(x, labels);
  REQUIRE(fit.path.output_count() == 3);
  CHECK(fit.features() == 6);
  CHECK(fit.errors[fit.selected_step] < fit.errors[0]);
  Matrix expected(90, 3);
  Vector scores = Vector::Zero(6);
  for (Index k = 0; k < 3; ++k) {
    Indices indicator = labels.codes();
    for (Index& code : indicator) code = code == k ? 1 : 0;
    const LassoFit binary{
        lasso_path(x, Labels(indicator), {.penalties = {fit.penalty()}, .tolerance = 1e-9})};
    CHECK((fit.coefficients(k) - binary.coefficients()).norm() < 1e-6);
    expected.col(k) = binary.predict(x).col(1);
    scores += binary.scores() / 3;
  }
  CHECK(fit.predict(x).isApprox(Matrix(expected.array().colwise() / expected.rowwise().sum().array()), 1e-6));
  CHECK(fit.scores().isApprox(scores, 1e-6));
}
