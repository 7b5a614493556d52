#include <lichen/gp/comparison.hpp>
#include <lichen/importance/rate.hpp>
#include <lichen/kernel/abundance.hpp>
#include <lichen/kernel/ard.hpp>
#include <lichen/kernel/combination.hpp>
#include <lichen/kernel/linear.hpp>

#include "support/catch.hpp"
#include "support/gradients.hpp"
#include "support/matrices.hpp"
#include "support/sequences.hpp"

using namespace lichen;

namespace {

/// A user-defined kernel: exp(-sin^2(frequency (x - y))) in the first feature.
struct PeriodicKernel {
  double frequency = 1;

  [[nodiscard]] Eigen::ArrayXXd compute_phases(const SampleMatrix& x, const SampleMatrix& y) const {
    return frequency * (x.dense().col(0).replicate(1, y.rows()).rowwise() - y.dense().col(0).transpose());
  }
  [[nodiscard]] Matrix cross(const SampleMatrix& x, const SampleMatrix& y) const {
    return (-compute_phases(x, y).sin().square()).exp();
  }
  [[nodiscard]] Matrix gram(const SampleMatrix& x) const { return cross(x, x); }
  [[nodiscard]] Vector diagonal(const SampleMatrix& x) const { return Vector::Ones(x.rows()); }
  [[nodiscard]] std::string name() const { return "periodic"; }
  [[nodiscard]] Vector parameters() const { return Vector{{std::log(frequency)}}; }
  [[nodiscard]] PeriodicKernel with_parameters(const Vector& log_parameters) const {
    return {std::exp(log_parameters[0])};
  }
  [[nodiscard]] Vector diagonal_gradient(const SampleMatrix& /*x*/, const Vector& /*weights*/) const {
    return Vector::Zero(1);
  }
  [[nodiscard]] KernelGradient gradient(const SamplePairs& pairs, const Matrix& weights) const {
    const Eigen::ArrayXXd p = compute_phases(pairs.x(), pairs.y());
    return {Vector{{-(weights.array() * cross(pairs.x(), pairs.y()).array() * (2 * p).sin() * p).sum()}}};
  }
};

Vector make_sine_response(const Matrix& x, double frequency, double noise, Seed seed = 1) {
  return (frequency * x.col(0)).array().sin().matrix() + noise * make_normal_matrix(x.rows(), 1, seed + 70);
}

Labels make_threshold_labels(const Vector& values, double threshold) {
  Indices classes;
  for (const double value : values) classes.push_back(value > threshold ? 1 : 0);
  return Labels(classes);
}

Indices make_cyclic_indices(Index count, Index period) {
  Indices indices = all_indices(count);
  for (Index& index : indices) index %= period;
  return indices;
}

std::vector<AnyKernel> make_test_kernels(const Matrix& x) {
  const AbundanceKernel string_kernel(Spectrum{3}, make_related_sequences(x.cols(), 40, 1));
  std::vector<AnyKernel> kernels{RbfKernel{}, Matern12Kernel{}, Matern52ArdKernel{},
                                 string_kernel + Matern32Kernel{} * LinearKernel{}};
  for (AnyKernel& kernel : kernels) kernel = kernel.adapted_to(x);
  return kernels;
}

/// Checks the evidence's gradient in the kernel's parameters, the log variance and `points`.
void check_evidence_gradient(const AnyKernel& kernel,
                             const detail::EvidenceFunction<double>& compute_evidence,
                             const Vector& points = {}) {
  CAPTURE(kernel.name());
  const Index parameter_count = kernel.parameters().size();
  Vector start(parameter_count + 1 + points.size());
  start << kernel.parameters(), std::log(0.6), points;
  const auto evaluate_at = [&](const Vector& point) {
    return compute_evidence(kernel.with_parameters(point.head(parameter_count)),
                            std::exp(point[parameter_count]), point.tail(points.size()));
  };
  const Vector expected = compute_numerical_gradient(
      [&](const Vector& point) { return evaluate_at(point).variances.log_marginal_likelihood; }, start);
  CHECK(compute_relative_error(evaluate_at(start).gradient, expected) < 1e-6);
}

}  // namespace

TEST_CASE("the exact and Laplace gradients match finite differences, with covariates and subjects too") {
  const Matrix x = make_normal_matrix(36, 3, 1);
  const Vector y = make_sine_response(x, 2, 0.5)(make_cyclic_indices(36, GENERATE(36, 12)));
  const bool is_adjusted = GENERATE(false, true);
  const Matrix covariates = is_adjusted ? make_normal_matrix(36, 2, 2) : Matrix();
  const Labels subjects(make_cyclic_indices(36, is_adjusted ? 12 : 36));
  const SamplePairs pairs(x);
  const detail::NumericResponse<double> response(x, {y, subjects, covariates}, {});
  const detail::BinaryResponse<double> classes(x, {make_threshold_labels(y, 0.3), subjects, covariates}, {});
  std::vector<AnyKernel> kernels = make_test_kernels(x);
  kernels.emplace_back(PeriodicKernel{});
  for (const AnyKernel& kernel : kernels) {
    check_evidence_gradient(kernel, [&](const AnyKernel& trial, double ratio, const Vector& /*points*/) {
      return detail::compute_exact_evidence(trial, pairs, response, ratio);
    });
    check_evidence_gradient(kernel, [&](const AnyKernel& trial, double signal, const Vector& /*points*/) {
      Vector mode;
      return detail::compute_laplace_evidence(trial, pairs, classes, signal, mode);
    });
  }
}

TEST_CASE("the sparse bound's gradient matches finite differences, over several blocks") {
  const SampleMatrix x = make_normal_matrix(1000, 3, 1);
  const Matrix effects = compute_orthonormal_basis(x.dense().leftCols(GENERATE(0, 2)).cwiseAbs());
  Vector y = make_sine_response(x.dense(), 2, 0.5);
  project_out(effects, y);
  for (const AnyKernel& kernel : make_test_kernels(x.dense_rows({0, 50}))) {
    const auto compute_evidence = [&](const AnyKernel& trial, double ratio, const Vector& points) {
      const SamplePairs inducing(Matrix(points.reshaped(4, 3)), PointMode::trainable);
      return detail::SparseBound<double>(trial, x, y, inducing, ratio, 0.01, effects).compute_evidence();
    };
    check_evidence_gradient(kernel, compute_evidence, make_normal_matrix(12, 1, 3));
  }
}

TEST_CASE("the sparse bound equals its formula, also for nearly singular inducing points") {
  const Matrix x = make_normal_matrix(600, 2, 1);
  const Vector y = Standardisation::fit(make_sine_response(x, 2, 0.3)).apply(make_sine_response(x, 2, 0.3));
  const RbfKernel kernel{GENERATE(0.1, 0.3, 0.5, 0.8, 3.0, 100.0)};
  const Matrix points = x.topRows(30);
  const Matrix v =
      Cholesky(kernel.gram(points) + 1e-8 * Matrix::Identity(30, 30)).solve_lower(kernel.cross(points, x));
  const Cholesky covariance(compute_row_products(v.transpose()) + 0.25 * Matrix::Identity(600, 600));
  const double expected = -(covariance.solve_lower(y).squaredNorm() + covariance.log_determinant() +
                            600 * std::log(2 * std::numbers::pi) + (600 - v.squaredNorm()) / 0.25) /
                          2;
  const GaussianProcess model{kernel, {.optimise = false, .inducing_points = points}};
  CHECK_THAT(model.train(x, y).variances.log_marginal_likelihood, WithinRel(expected, 1e-9));

  const Matrix covariate = x.col(0).cwiseAbs();
  const Contrasts contrasts(join_columns(Matrix::Ones(600, 1), covariate));
  const Cholesky reduced(compute_row_products(contrasts.project(v.transpose())) +
                         0.25 * Matrix::Identity(598, 598));
  const double restricted =
      -(reduced.solve_lower(contrasts.project(y)).squaredNorm() + reduced.log_determinant() +
        598 * std::log(2 * std::numbers::pi) + (600 - v.squaredNorm()) / 0.25) /
      2;
  CHECK_THAT(model.train(x, {y, {}, covariate}).variances.log_marginal_likelihood,
             WithinRel(restricted, 1e-9));
}

TEST_CASE("with every sample as an inducing point the sparse model equals the exact one") {
  const Matrix x = make_normal_matrix(50, 3, 1);
  const Matrix test_x = make_normal_matrix(8, 3, 2);
  const Vector y = make_sine_response(x, 2, 0.3);
  const Outcome outcome = GENERATE_COPY(Outcome(y), Outcome(y, {}, make_normal_matrix(50, 2, 3)),
                                        Outcome(y, Labels(make_cyclic_indices(50, 10))));
  for (const AnyKernel& kernel : make_test_kernels(x)) {
    CAPTURE(kernel.name());
    const auto exact = GaussianProcess{kernel, {.optimise = false}}.fit(x, outcome);
    const auto sparse =
        GaussianProcess{kernel, {.optimise = false, .inducing = 50, .inducing_jitter = 0}}.fit(x, outcome);
    CHECK_THAT(sparse.log_marginal_likelihood(), WithinAbs(exact.log_marginal_likelihood(), 1e-8));
    CHECK(compute_relative_error(sparse.predict(test_x), exact.predict(test_x)) < 1e-8);
    CHECK(compute_relative_error(sparse.predict_joint(test_x).covariance(),
                                 exact.predict_joint(test_x).covariance()) < 1e-8);
    CHECK(compute_relative_error(sparse.posterior(x).covariance(), exact.posterior(x).covariance()) < 1e-8);
    const auto approximate = GaussianProcess{kernel, {.optimise = false, .inducing = 20}}.fit(x, outcome);
    CHECK(approximate.log_marginal_likelihood() < exact.log_marginal_likelihood());
  }
  CHECK_THAT((GaussianProcess{RbfKernel{}, {.inducing = 500}}.train(x, y).variances.log_marginal_likelihood),
             WithinAbs(GaussianProcess{RbfKernel{}}.train(x, y).variances.log_marginal_likelihood, 1e-4));
}

TEST_CASE("inducing points are learned, independently of the thread count") {
  const Matrix x = make_normal_matrix(1500, 2, 1);
  const Vector y = make_sine_response(x, 2, 0.1);
  const GaussianProcess model{RbfArdKernel{}, {.max_iterations = 60, .inducing = 10}};
  const auto fit = run_on_threads(1, [&] { return model.fit(x, y); });
  CHECK(fit.predict(x) == run_on_threads(3, [&] { return model.fit(x, y).predict(x); }));
  CHECK_THAT(fit.variances().noise_variance * std::pow(Standardisation::fit(y).sd, 2), WithinRel(0.01, 0.15));

  // Two points suffice for a linear kernel's effect only if they are optimised to span its direction.
  const Matrix wide = make_normal_matrix(200, 12, 2);
  const Vector linear = wide.col(0) + make_normal_matrix(200, 1, 3);
  const auto trained = GaussianProcess{LinearKernel{}, {.inducing = 2}}.fit(wide, linear);
  CHECK((trained.predict(wide) - wide.col(0)).norm() < 0.4 * wide.col(0).norm());
}

TEST_CASE("joint, marginal and leave-one-out predictions agree with each other and with refitting") {
  const Matrix x = make_normal_matrix(25, 2, 1);
  const Vector y = 4 * make_sine_response(x, 2, 0.3).array() + 9;
  const auto fit = GaussianProcess{Matern32Kernel{}}.fit(x, y);
  const Gaussian latent = fit.predict_joint(x, Noise::excluded);
  CHECK(compute_relative_error(latent.variances(), fit.predict_marginal(x, Noise::excluded).variance) <
        1e-12);
  CHECK(compute_relative_error(fit.predict_joint(x).variances(), fit.predict_marginal(x).variance) < 1e-12);

  const Standardisation scale = Standardisation::fit(y);
  const Matrix prior = scale.sd * scale.sd * fit.variances().signal_variance * fit.training().kernel.gram(x);
  const Matrix noisy_covariance =
      prior + scale.sd * scale.sd * fit.variances().noise_variance * Matrix::Identity(25, 25);
  CHECK(compute_relative_error(latent.covariance(),
                               prior - compute_product(prior, Cholesky(noisy_covariance).solve(prior))) <
        1e-11);
  const MarginalPrediction predictions = fit.leave_one_out();
  for (Index i = 0; i < 25; ++i) {
    const Indices other_rows = find_indices(25, [&](Index j) { return j != i; });
    const Vector cross_covariance = prior.col(i)(other_rows);
    const Vector gain = Cholesky(noisy_covariance(other_rows, other_rows)).solve(cross_covariance);
    CHECK_THAT(predictions.mean[i],
               WithinRel(scale.mean + gain.dot((y(other_rows).array() - scale.mean).matrix()), 1e-11));
    CHECK_THAT(predictions.variance[i],
               WithinRel(noisy_covariance(i, i) - gain.dot(cross_covariance), 1e-10));
  }
}

TEST_CASE("a predictive interval is a central interval of the marginal distribution") {
  const Matrix x = make_normal_matrix(20, 2, 1);
  const auto fit = GaussianProcess{RbfKernel{}}.fit(x, make_sine_response(x, 2, 0.3));
  const auto [mean, variance] = fit.predict_marginal(x);
  const PredictiveInterval interval = fit.predict_interval(x, 0.9);
  CHECK(compute_relative_error(interval.high - mean, 1.6448536269514722 * variance.cwiseSqrt()) < 1e-12);
  CHECK(compute_relative_error(interval.low + interval.high, 2 * mean) < 1e-12);
}

TEST_CASE("far from the data predictions follow the mean function") {
  const Matrix x = make_normal_matrix(40, 1, 1);
  const MeanFunction linear_mean = [](const SampleMatrix& samples) -> Vector {
    return 5 * samples.dense().col(0);
  };
  const Vector y = linear_mean(x) + make_sine_response(x, 3, 0.1);
  for (const Index inducing : {0, 15}) {
    const auto fit = GaussianProcess{RbfKernel{}, {.mean = linear_mean, .inducing = inducing}}.fit(x, y);
    CHECK_THAT(fit.predict(Vector{{100.0}})[0], WithinRel(500, 1e-12));
    CHECK((fit.predict(x) - y).norm() < 0.1 * std::sqrt(40) * 1.3);
  }
}

TEST_CASE("the search finds short lengthscales and periods, and reports its iteration limit") {
  const Matrix x = make_normal_matrix(100, 1, 1);
  CHECK(GaussianProcess{RbfKernel{}}.train(x, make_sine_response(x, 15, 0.1)).variances.noise_variance <
        0.05);
  const Vector y = make_sine_response(x, 6, 0.1);
  const GpTraining restarted = GaussianProcess{PeriodicKernel{40}, {.restarts = 12}}.train(x, y);
  CHECK(restarted.variances.noise_variance < 0.05);
  const Convergence truncated = GaussianProcess{RbfKernel{}, {.max_iterations = 2}}.train(x, y).convergence;
  CHECK(truncated.status == Convergence::Status::iteration_limit);
}

TEST_CASE("duplicates, constant features and very smooth kernels fit, with no negative variance") {
  Matrix x = make_normal_matrix(20, 3, 1)(make_cyclic_indices(60, 20), Eigen::indexing::all);
  x.col(1).setConstant(7);
  const Vector y = make_sine_response(x, 0.5, 0);
  const Matrix duplicates = x(make_cyclic_indices(12, 6), Eigen::indexing::all);
  const GpOptions noiseless{.optimise = false, .noise_variance = 0};
  for (const AnyKernel& kernel :
       std::vector<AnyKernel>{RbfKernel{}, RbfKernel{1e4}, RbfArdKernel{}, Matern12Kernel{}}) {
    for (const GpOptions& options :
         {GpOptions{}, noiseless, GpOptions{.inducing_points = duplicates},
          GpOptions{.optimise = false, .inducing_points = duplicates, .inducing_jitter = 0}}) {
      CAPTURE(kernel.name(), kernel.adapted_to(x).parameters()[0], options.optimise, options.is_sparse());
      const auto fit = GaussianProcess{kernel, options}.fit(x, y);
      CHECK(std::isfinite(fit.log_marginal_likelihood()));
      CHECK(fit.predict_marginal(x, Noise::excluded).variance.minCoeff() >= 0);
      CHECK(fit.predict_joint(x, Noise::excluded).draw(2).allFinite());
      if (options.is_sparse() || !options.optimise) CHECK(fit.jitter() > 0);
    }
    const auto classifier = GaussianProcessClassifier{kernel}.fit(x, make_threshold_labels(y, 0));
    CHECK(classifier.predict_latent(x).variance.minCoeff() >= 0);
  }
  const auto noise_free = GaussianProcess{RbfKernel{}}.fit(x, y);
  CHECK(noise_free.training().convergence.converged());
  CHECK(compute_relative_error(noise_free.predict(x), y) < 1e-3);
}

TEST_CASE("invalid input to a Gaussian process throws an InputError") {
  Matrix x = make_normal_matrix(30, 2, 1);
  const Vector y = x.col(0);
  const GaussianProcess sparse{RbfKernel{}, {.inducing = 5}};
  CHECK_INPUT_ERROR(constant_input, "trait", sparse.fit(x, Vector::Ones(30)));
  CHECK_INPUT_ERROR(
      incompatible_options, "inducing",
      sparse.fit(x, {Vector(y(make_cyclic_indices(30, 10))), Labels(make_cyclic_indices(30, 10))}));
  CHECK_INPUT_ERROR(wrong_trait_type, "trait", sparse.fit(x, make_threshold_labels(y, 0)));
  CHECK_INPUT_ERROR(wrong_trait_type, "trait", GaussianProcessClassifier{RbfKernel{}}.fit(x, y));
  CHECK_INPUT_ERROR(size_mismatch, "trait", sparse.fit(x, x));
  CHECK_INPUT_ERROR(incompatible_options, "model", sparse.fit(x, y).leave_one_out());
  CHECK_INPUT_ERROR(size_mismatch, "x", sparse.fit(x, y).predict(y));
  CHECK_INPUT_ERROR(incompatible_options, "inducing",
                    GaussianProcessClassifier{RbfKernel{}, {.inducing = 5}});
  CHECK_INPUT_ERROR(
      wrong_class_count, "mean",
      GaussianProcessClassifier{RbfKernel{}, {.mean = [](const SampleMatrix& samples) -> Vector {
                                  return Vector::Zero(samples.rows());
                                }}}
          .fit(x, Labels(make_cyclic_indices(30, 3))));
  const Vector oversized = Vector::LinSpaced(2'000'000, 0, 1);
  CHECK_INPUT_ERROR(insufficient_memory, "inducing", GaussianProcess{RbfKernel{}}.fit(oversized, oversized));
  x(4, 1) = std::nan("");
  const std::string message = CHECK_INPUT_ERROR(not_finite, "x", sparse.fit(x, y));
  CHECK_THAT(message, contains("row 4, column 1"));
}

TEST_CASE("class probabilities average the link over the posterior, and match the class frequencies") {
  for (const double sd : {0.0, 0.3, 0.999, 1.0, 4.0, 40.0}) {
    double sum = 0;
    for (int i = -9000; i <= 9000; ++i)
      sum += std::exp(-i * 1e-6 * i / 2) / (1 + std::exp(-0.7 - sd * i * 1e-3));
    CHECK_THAT(compute_mean_logistic(0.7, sd * sd),
               WithinAbs(sum * 1e-3 / std::sqrt(2 * std::numbers::pi), 1e-12));
  }
  const Matrix x = make_normal_matrix(200, 3, 1);
  const Labels imbalanced = make_threshold_labels(x.col(0) + make_normal_matrix(200, 1, 2), 1.8);
  const Matrix probabilities = GaussianProcessClassifier{LinearKernel{}}.fit(x, imbalanced).predict(x);
  CHECK_THAT(probabilities.col(1).mean(), WithinAbs(imbalanced.indicators().mean(), 0.02));
  CHECK(compute_relative_error(probabilities.rowwise().sum(), Vector::Ones(200)) < 1e-15);
}

TEST_CASE("inexact Newton steps converge to the Laplace mode and its evidence") {
  const Matrix x = make_normal_matrix(500, 3, 1);
  const detail::BinaryResponse<double> classes(x, make_threshold_labels(make_sine_response(x, 2, 0.5), 0.3),
                                               {});
  const Matrix covariance = classes.compute_covariance(RbfKernel{}.gram(x), GENERATE(1, 1e4));
  const detail::LaplaceApproximation<double> laplace(covariance, classes);
  CHECK(laplace.converged());
  const Vector latent = compute_product(covariance, laplace.weights());
  const Eigen::ArrayXd label_probabilities =
      1 / (1 + (-classes.signs.array() * (latent + classes.offsets).array()).exp());
  CHECK(compute_relative_error(laplace.weights(), classes.signs.array() * (1 - label_probabilities)) < 1e-6);
  const Vector root_curvatures = (label_probabilities * (1 - label_probabilities)).sqrt();
  const Cholesky b(root_curvatures.asDiagonal() * covariance * root_curvatures.asDiagonal() +
                   Matrix::Identity(500, 500));
  CHECK_THAT(
      laplace.log_marginal_likelihood(),
      WithinAbs(label_probabilities.log().sum() - (latent.dot(laplace.weights()) + b.log_determinant()) / 2,
                1e-8));
}

TEST_CASE("a classifier gains no evidence from a covariate's effect or from repeated samples") {
  const Matrix x = make_normal_matrix(120, 4, 1);
  const Labels labels = make_threshold_labels(x.col(0) + make_normal_matrix(120, 1, 2) / 2, 0);
  const auto compute_gain = [](const Matrix& samples, const Outcome& outcome) {
    const KernelComparison comparison = compare_kernels({{LinearKernel{}, samples}}, outcome);
    return comparison.kernels[0].variances.log_marginal_likelihood - comparison.log_null_likelihood;
  };
  CHECK(compute_gain(x, labels) > 15);
  CHECK(compute_gain(x, {labels, {}, x.col(0)}) < 2);
  const Indices duplicates = make_cyclic_indices(240, 120);
  CHECK_THAT(
      compute_gain(x(duplicates, Eigen::indexing::all), {labels.select(duplicates), Labels(duplicates)}),
      WithinAbs(compute_gain(x, labels), 1e-6));
}

TEST_CASE("RATE on a Gaussian process finds the causal features, independently of the response's units") {
  const Matrix x = make_normal_matrix(120, 15, 1);
  const Vector y = 2 * x.col(3).array().tanh().matrix() - x.col(8) + make_normal_matrix(120, 1, 2) / 3;
  for (const Index inducing : {0, 40}) {
    const GaussianProcess model{RbfKernel{}, {.optimise = inducing == 0, .inducing = inducing}};
    const RateScores result = rate(model.fit(x, y), x);
    CHECK(result.scores[3] + result.scores[8] > 0.9);
    CHECK((result.effects[3] > 0 && result.effects[8] < 0));
    CHECK(compute_relative_error(rate(model.fit(x, 1e6 * y.array() - 3), x).scores, result.scores) < 1e-6);
    const RateScores test_result = rate(model.fit(x, y), make_normal_matrix(80, 15, 3));
    CHECK(test_result.scores[3] + test_result.scores[8] > 0.8);
  }
  CHECK(rate(GaussianProcessClassifier{RbfKernel{}}.fit(x, make_threshold_labels(y, 0)), x).scores[3] > 0.4);
  const auto adjusted = GaussianProcess{LinearKernel{}}.fit(x, {y, {}, x.col(3)});
  CHECK(std::abs(rate(adjusted, x).effects[3]) < 0.1);
  CHECK_THAT(adjusted.predict(x).mean(), WithinAbs(y.mean(), 1e-12));
}
