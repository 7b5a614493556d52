#include <lichen/gp/classification.hpp>
#include <lichen/gp/regression.hpp>
#include <lichen/kernel/ard.hpp>
#include <lichen/kernel/combination.hpp>
#include <lichen/kernel/linear.hpp>

#include "support/catch.hpp"
#include "support/fixtures.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

/// The samples, kernels and variances of fixtures/make.py.
struct PeerFixture {
  Matrix samples = read_fixture_matrix("gp/fixtures/samples.tsv");
  Matrix training_x = samples.topLeftCorner(40, 3);
  Matrix test_x = samples.bottomLeftCorner(6, 3);
  Vector y = samples.col(3).head(40);
  Labels labels{std::vector<double>(&samples(0, 4), &samples(40, 4))};
  Vector lengthscales{{0.8, 1.9, 3.1}};
  std::vector<AnyKernel> kernels{RbfKernel{1.3},
                                 Matern12Kernel{1.3},
                                 Matern32Kernel{1.3},
                                 Matern52Kernel{1.3},
                                 RbfArdKernel{lengthscales},
                                 Matern12ArdKernel{lengthscales},
                                 Matern32ArdKernel{lengthscales},
                                 Matern52ArdKernel{lengthscales},
                                 LinearKernel{},
                                 KernelSum{RbfKernel{1.3}, LinearKernel{}, 0.3},
                                 Matern32Kernel{1.3} * LinearKernel{}};
  GpOptions fixed_options{.optimise = false, .signal_variance = 1.7, .noise_variance = 0.2};
};

void check_against_peer(const std::string& table, Index model_index, double likelihood,
                        const MarginalPrediction& actual, double likelihood_tolerance = 1e-8,
                        double tolerance = 1e-8) {
  CAPTURE(table, model_index);
  const Matrix expected = read_fixture_matrix("gp/fixtures/" + table + ".tsv").middleRows(6 * model_index, 6);
  CHECK_THAT(likelihood, WithinAbs(expected(0, 0), likelihood_tolerance));
  CHECK(compute_relative_error(actual.mean, expected.col(1)) < tolerance);
  CHECK(compute_relative_error(actual.variance.cwiseSqrt(), expected.col(2)) < tolerance);
}

}  // namespace

TEST_CASE_METHOD(PeerFixture,
                 "exact regression and classification equal scikit-learn's at equal hyperparameters") {
  for (Index k = 0; k < std::ssize(kernels); ++k) {
    const auto fit = GaussianProcess{kernels[k], fixed_options}.fit(training_x, y);
    check_against_peer("exact", k, fit.log_marginal_likelihood(), fit.predict_marginal(test_x));
    const auto classifier = GaussianProcessClassifier{kernels[k], fixed_options}.fit(training_x, labels);
    check_against_peer("laplace_intercept", k, classifier.log_marginal_likelihood(),
                       classifier.predict_latent(test_x), 1e-6, 1e-6);
    GpOptions zero_mean = fixed_options;
    zero_mean.mean = [](const SampleMatrix& x) -> Vector { return Vector::Zero(x.rows()); };
    const auto zero_mean_fit = GaussianProcessClassifier{kernels[k], zero_mean}.fit(training_x, labels);
    check_against_peer("laplace", k, zero_mean_fit.log_marginal_likelihood(),
                       zero_mean_fit.predict_latent(test_x), 1e-6, 1e-6);
  }
}

TEST_CASE_METHOD(PeerFixture, "sparse regression equals GPyTorch's at equal hyperparameters") {
  fixed_options.inducing_points = Matrix(training_x.topRows(9).array() + 0.1);
  fixed_options.inducing_jitter = 0;
  const std::vector<AnyKernel> sparse_kernels{kernels[0], kernels[7]};
  for (Index k = 0; k < 2; ++k) {
    const auto fit = GaussianProcess{sparse_kernels[k], fixed_options}.fit(training_x, y);
    check_against_peer("sparse", k, fit.log_marginal_likelihood(), fit.predict_marginal(test_x));
  }
}

// Two optimisers stop at different points of a flat optimum, so predictions agree less well than likelihoods.
TEST_CASE_METHOD(PeerFixture, "hyperparameter learning reaches scikit-learn's optimum") {
  const std::vector<AnyKernel> regressors{RbfKernel{}, Matern52ArdKernel{}};
  const std::vector<AnyKernel> classifiers{RbfKernel{}, Matern32Kernel{}};
  for (Index k = 0; k < 2; ++k) {
    const auto fit = GaussianProcess{regressors[k]}.fit(training_x, y);
    CHECK(fit.training().convergence.converged());
    check_against_peer("exact_learned", k, fit.log_marginal_likelihood(), fit.predict_marginal(test_x), 1e-5,
                       1e-3);
    const auto classifier = GaussianProcessClassifier{classifiers[k]}.fit(training_x, labels);
    CHECK(classifier.training().convergence.converged());
    check_against_peer("laplace_learned", k, classifier.log_marginal_likelihood(),
                       classifier.predict_latent(test_x), 1e-5, 1e-3);
  }
}
