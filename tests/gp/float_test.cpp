#include <lichen/gp/comparison.hpp>
#include <lichen/importance/rate.hpp>
#include <lichen/kernel/ard.hpp>
#include <lichen/kernel/stationary.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

/// Samples that float represents exactly, so that both precisions read the same data.
Matrix make_samples(Index sample_count, Index feature_count, Seed seed) {
  return make_normal_matrix(sample_count, feature_count, seed).cast<float>().cast<double>();
}

Vector make_response(const Matrix& x, double noise_sd) {
  return (2 * x.col(0)).array().sin().matrix() + x.col(1) + noise_sd * make_normal_matrix(x.rows(), 1, 70);
}

Labels make_sign_labels(const Vector& values) {
  Indices classes;
  for (const double value : values) classes.push_back(value > 0 ? 1 : 0);
  return Labels(classes);
}

template <Real Scalar>
std::vector<BasicAnyKernel<Scalar>> make_kernels() {
  return {BasicRbfKernel<Scalar>{}, BasicMatern52ArdKernel<Scalar>{}, BasicLinearKernel<Scalar>{}};
}

void check_marginals(const MarginalPrediction& actual, const MarginalPrediction& expected, double tolerance) {
  CHECK(compute_relative_error(actual.mean, expected.mean) < tolerance);
  CHECK(compute_relative_error(actual.variance.cwiseSqrt(), expected.variance.cwiseSqrt()) < tolerance);
}

/// The sparse bound at the first `point_count` samples, with a jitter above the minimum for float.
template <Real Scalar>
detail::GpEvidence<Scalar> compute_sparse_evidence(const BasicSampleMatrix<Scalar>& x, const Vector& y,
                                                   const Matrix& effects, Index point_count, double ratio) {
  const BasicRbfKernel<Scalar> kernel{std::sqrt(3 * static_cast<double>(x.cols()))};
  const BasicSamplePairs<Scalar> inducing(x.dense_rows({0, point_count}), PointMode::trainable);
  return detail::SparseBound<Scalar>(kernel, x, y, inducing, ratio, 2e-5, effects).compute_evidence();
}

}  // namespace

TEST_CASE("the preconditioner reduces the Gram matrix to its remainder by eliminating few rows") {
  const auto [feature_count, point_count] = GENERATE(table<Index, Index>({{2, 256}, {10, 256}, {300, 500}}));
  const RbfKernel kernel{std::sqrt(3 * static_cast<double>(feature_count))};
  const Matrix identity = Matrix::Identity(point_count, point_count);
  const Matrix gram = kernel.gram(make_samples(point_count, feature_count, 1)) + 2e-5 * identity;
  const detail::CrossPreconditioner<float> preconditioner(gram, Cholesky(gram));
  const Matrix map = preconditioner.apply_transposed(identity).transpose();
  const Matrix& remainder = preconditioner.remainder().lower();
  CHECK(compute_relative_error(preconditioner.apply(identity.cast<float>()).cast<double>(), map) < 1e-4);
  CHECK(compute_relative_error(compute_product(compute_product(map, gram), map.transpose()),
                               compute_row_products(remainder)) < 1e-8);
  CHECK((remainder.diagonal().array() == 1).count() <= point_count / 2);
}

TEST_CASE("the sparse bound and its gradient in float agree with double, for any conditioning") {
  const auto [feature_count, point_count] =
      GENERATE(table<Index, Index>({{2, 10}, {2, 200}, {5, 200}, {10, 256}, {100, 150}}));
  const double ratio = GENERATE(0.25, 0.01);
  const Index effect_count = GENERATE(0, 2);
  CAPTURE(feature_count, point_count, ratio, effect_count);
  const Matrix x = make_samples(3000, feature_count, 1);
  const Matrix effects = compute_orthonormal_basis(x.leftCols(effect_count).cwiseAbs());
  Vector y = make_response(x, 0.3);
  project_out(effects, y);
  const auto expected = compute_sparse_evidence<double>(x, y, effects, point_count, ratio);
  const auto actual = compute_sparse_evidence<float>(x, y, effects, point_count, ratio);
  CHECK_THAT(actual.variances.log_marginal_likelihood,
             WithinAbs(expected.variances.log_marginal_likelihood, 3000 * 1e-5 / ratio));
  CHECK(compute_relative_error(actual.gradient, expected.gradient) < 5e-3);
}

TEST_CASE("at equal hyperparameters, regression in float agrees with double") {
  // The default jitter is raised for float, which changes the sparse model by more than rounding does.
  const auto [point_count, jitter, tolerance] = GENERATE(table<Index, double, double>(
      {{0, 0, 1e-4}, {60, 1e-5, 1e-3}, {60, GpOptions{}.inducing_jitter, 2e-2}}));
  const Index kernel_index = GENERATE(0, 1, 2);
  const Index covariate_count = GENERATE(0, 2);
  CAPTURE(point_count, jitter, kernel_index, covariate_count);
  const Matrix x = make_samples(600, 4, 1);
  const Matrix test_x = make_samples(50, 4, 2);
  const Outcome outcome(make_response(x, 0.3), {}, make_normal_matrix(600, covariate_count, 3));
  const auto fit_model = [&]<Real Scalar>() {
    return BasicGaussianProcess<Scalar>{
        make_kernels<Scalar>()[kernel_index],
        {.optimise = false, .inducing = point_count, .inducing_jitter = jitter}}
        .fit(x, outcome);
  };
  const GpFit expected = fit_model.operator()<double>();
  const BasicGpFit<float> actual = fit_model.operator()<float>();
  CHECK_THAT(actual.log_marginal_likelihood(),
             WithinAbs(expected.log_marginal_likelihood(), 600 * tolerance));
  check_marginals(actual.predict_marginal(test_x), expected.predict_marginal(test_x), tolerance);
  CHECK(compute_relative_error(actual.predict_joint(test_x).covariance(),
                               expected.predict_joint(test_x).covariance()) < tolerance);
  if (expected.has_leave_one_out())
    check_marginals(actual.leave_one_out(), expected.leave_one_out(), tolerance);
}

TEST_CASE("learning in float converges to the optimum of double") {
  const Index point_count = GENERATE(0, 40);
  const Index kernel_index = GENERATE(0, 1, 2);
  CAPTURE(point_count, kernel_index);
  const Index sample_count = point_count > 0 ? 1500 : 200;
  const Matrix x = make_samples(sample_count, 2, 1);
  const Vector y = make_response(x, 0.3);
  const auto expected =
      GaussianProcess{make_kernels<double>()[kernel_index], {.inducing = point_count}}.fit(x, y);
  const auto actual =
      BasicGaussianProcess<float>{make_kernels<float>()[kernel_index], {.inducing = point_count}}.fit(x, y);
  CHECK(actual.converged());
  CHECK_THAT(actual.log_marginal_likelihood(),
             WithinAbs(expected.log_marginal_likelihood(),
                       (point_count > 0 ? 5e-3 : 1e-4) * static_cast<double>(sample_count)));
  // The larger jitter of float changes the variance most at samples far from every inducing point.
  const auto [mean, variance] = expected.predict_marginal(x);
  const MarginalPrediction prediction = actual.predict_marginal(x);
  CHECK(compute_relative_error(prediction.mean, mean) < (point_count > 0 ? 3e-2 : 1e-2));
  CHECK(compute_relative_error(prediction.variance.cwiseSqrt(), variance.cwiseSqrt()) <
        (point_count > 0 ? 0.15 : 1e-2));
}

TEST_CASE("the sparse model in float is independent of the thread count, and accepts sparse samples") {
  const SparseMatrix counts = make_random_counts(1500, 20, 0.3, 1);
  const Vector y = make_response(Matrix(counts) / 100, 0.1);
  const BasicGaussianProcess<float> model{BasicRbfKernel<float>{}, {.max_iterations = 3, .inducing = 60}};
  const auto predict = [&] { return model.fit(counts, y).predict(counts); };
  const Vector predictions = run_on_threads(1, predict);
  CHECK(predictions == run_on_threads(3, predict));
  CHECK(compute_relative_error(predictions, model.fit(Matrix(counts), y).predict(Matrix(counts))) < 1e-3);
}

TEST_CASE("float fits noise-free data with duplicate samples, and rejects a kernel that would overflow") {
  const Matrix x = make_samples(40, 2, 1).replicate(3, 1);
  const Vector y = make_response(x, 0);
  for (const Index point_count : {0, 70}) {
    CAPTURE(point_count);
    const auto fit =
        BasicGaussianProcess<float>{BasicRbfKernel<float>{}, {.inducing = point_count}}.fit(x, y);
    CHECK(compute_relative_error(fit.predict(x), y) < 2e-2);
    CHECK(fit.predict_marginal(x, Noise::excluded).variance.minCoeff() >= 0);
    CHECK(fit.predict_joint(x, Noise::excluded).draw(2).allFinite());
    const BasicGaussianProcess<float> linear{BasicLinearKernel<float>{}, {.inducing = point_count}};
    CHECK_INPUT_ERROR(out_of_range, "kernel", linear.fit(1e8 * x, y));
  }
}

TEST_CASE("in float, noise gains no evidence from a wide table with centred features") {
  for (Seed seed = 0; seed < 10; ++seed) {
    const auto comparison = compare_kernels<float>(
        {{BasicLinearKernel<float>{}, standardise_columns<float>(make_samples(40, 300, seed))}},
        make_normal_matrix(40, 1, seed + 50));
    CHECK(comparison.kernels[0].variances.log_marginal_likelihood - comparison.log_null_likelihood < 3);
  }
}

TEST_CASE("classification in float agrees with double") {
  const bool optimise = GENERATE(false, true);
  const Index kernel_index = GENERATE(0, 1, 2);
  CAPTURE(optimise, kernel_index);
  const Matrix x = make_samples(200, 2, 1);
  const Labels labels = make_sign_labels(make_response(x, 1));
  const auto expected =
      GaussianProcessClassifier{make_kernels<double>()[kernel_index], {.optimise = optimise}}.fit(x, labels);
  const auto actual =
      BasicGaussianProcessClassifier<float>{make_kernels<float>()[kernel_index], {.optimise = optimise}}.fit(
          x, labels);
  const double tolerance = optimise ? 1e-2 : 1e-4;
  CHECK(actual.converged());
  CHECK_THAT(actual.log_marginal_likelihood(), WithinAbs(expected.log_marginal_likelihood(), tolerance));
  CHECK(compute_relative_error(actual.predict(x), expected.predict(x)) < tolerance);
  CHECK(compute_relative_error(actual.posterior(x).covariance(), expected.posterior(x).covariance()) <
        tolerance);
}

TEST_CASE("RATE and GroupRATE in float agree with double, for tall and wide samples") {
  const Index feature_count = GENERATE(15, 200);
  const Index point_count = GENERATE(0, 40);
  const Projection projection =
      GENERATE(Projection::ridge, Projection::pseudoinverse, Projection::covariance);
  CAPTURE(feature_count, point_count, projection);
  const Matrix x = make_samples(120, feature_count, 1);
  const Vector y = make_response(x, 0.3);
  const auto double_fit =
      GaussianProcess{RbfKernel{}, {.optimise = false, .inducing = point_count}}.fit(x, y);
  const auto float_fit =
      BasicGaussianProcess<float>{BasicRbfKernel<float>{}, {.optimise = false, .inducing = point_count}}.fit(
          x, y);
  const RateOptions options{.projection = {projection}};
  const RateScores expected = rate(double_fit, x, options);
  const RateScores actual = rate<float>(float_fit, x, options);
  CHECK(compute_relative_error(actual.scores, expected.scores) < 1e-3);
  CHECK(compute_relative_error(actual.effects, expected.effects) < 1e-3);
  const Groups groups{{"first", "second", "third"}, {{0, 2}, {1, 3, 4}, {5, 6, 7, 8}}};
  CHECK(compute_relative_error(group_rate<float>(float_fit, x, groups, options).scores,
                               group_rate(double_fit, x, groups, options).scores) < 1e-3);
}
