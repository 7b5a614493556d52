#include <lichen/gp/comparison.hpp>
#include <lichen/gp/regression.hpp>
#include <lichen/kernel/abundance.hpp>
#include <lichen/kernel/linear.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/sequences.hpp"

using namespace lichen;

namespace {

double compute_direct_likelihood(const Matrix& gram, const Vector& y, double signal, double noise) {
  const Cholesky factor(signal * gram + noise * Matrix::Identity(y.size(), y.size()));
  return -(factor.solve_lower(y).squaredNorm() + factor.log_determinant() +
           static_cast<double>(y.size()) * std::log(2 * std::numbers::pi)) /
         2;
}

Vector make_linear_response(const Matrix& x, Seed seed) {
  return compute_product(x, make_normal_matrix(x.cols(), 1, seed)) +
         make_normal_matrix(x.rows(), 1, seed + 1);
}

double compute_linear_evidence(const Matrix& x, const Outcome& outcome) {
  return compare_kernels({{LinearKernel{}, x}}, outcome).kernels[0].variances.log_marginal_likelihood;
}

}  // namespace

TEST_CASE("the fitted variances have the reported likelihood, which is the global maximum") {
  const auto [n, p] = GENERATE(table<Index, Index>({{3, 1}, {24, 3}, {37, 80}, {61, 10}}));
  const Matrix x = make_normal_matrix(n, p, 1);
  const Matrix gram = compute_row_products(x);
  const Vector y = GENERATE(true, false) ? make_linear_response(x, 2) : Vector(make_normal_matrix(n, 1, 9));
  const Variances best = fit_variances(gram, y);
  CHECK_THAT(best.log_marginal_likelihood,
             WithinRel(compute_direct_likelihood(gram, y, best.signal_variance, best.noise_variance), 1e-10));
  for (int s = -20; s < 10; ++s) {
    for (int e = -20; e < 10; ++e) {
      REQUIRE(compute_direct_likelihood(gram, y, std::exp(s / 2.0), std::exp(e / 2.0)) <=
              best.log_marginal_likelihood + 1e-7);
    }
  }
  CHECK_THAT(fit_variances(1e-12 * gram, y).log_marginal_likelihood,
             WithinRel(best.log_marginal_likelihood, 1e-10));
}

TEST_CASE("a linear GP predicts as Bayesian linear regression does") {
  const Matrix x = make_normal_matrix(40, 4, 3);
  const Matrix test_x = make_normal_matrix(7, 4, 4);
  const Vector y = 5 * make_linear_response(x, 5).array() + 100;
  const auto fit = GaussianProcess{LinearKernel{}}.fit(x, y);
  const double signal = fit.variances().signal_variance;
  const double noise = fit.variances().noise_variance;
  const Standardisation scale = Standardisation::fit(y);

  const Cholesky precision(compute_row_products(x.transpose()) / noise + Matrix::Identity(4, 4) / signal);
  const Vector mean = compute_product(
      test_x, precision.solve(compute_product(x.transpose(), Matrix(scale.apply(y))) / noise));
  const Vector variance = precision.solve_lower(test_x.transpose()).colwise().squaredNorm().array() + noise;
  CHECK(compute_relative_error(fit.predict(test_x), scale.invert(mean)) < 1e-12);
  CHECK(compute_relative_error(fit.predict_marginal(test_x).variance, variance * scale.sd * scale.sd) <
        1e-11);
  CHECK_THAT(fit.log_predictive_density(test_x, scale.invert(mean + variance.cwiseSqrt())),
             WithinRel(-((2 * std::numbers::pi * variance.array()).log() + 1).sum() / 2, 1e-10));
}

TEST_CASE("degenerate data fit, and an invalid response throws an InputError") {
  const Matrix x = make_normal_matrix(30, 2, 6);
  const GaussianProcess model{LinearKernel{}};
  const Matrix centred = x.rowwise() - x.colwise().mean();
  const MarginalPrediction noiseless = model.fit(centred, centred.col(0)).predict_marginal(centred);
  CHECK(compute_relative_error(noiseless.mean, centred.col(0)) < 1e-6);
  CHECK(noiseless.variance.minCoeff() > 0);
  CHECK(model.fit(Matrix::Zero(30, 2), x.col(0)).variances().signal_variance == 0);
  CHECK_INPUT_ERROR(constant_input, "trait", model.fit(x, Vector::Constant(30, 0.1)));
  CHECK_INPUT_ERROR(not_finite, "trait", model.fit(x, Vector::Constant(30, std::nan(""))));
  CHECK_INPUT_ERROR(size_mismatch, "trait", model.fit(x, Vector::Ones(3)));
}

TEST_CASE("the Bayes factor averages the string kernels' likelihoods against the linear one") {
  const Sequences sequences = make_related_sequences(30, 60, 1);
  const Matrix x = make_random_counts(50, 30, 0.3, 2);
  const Vector y = make_linear_response(x, 3);
  const std::vector<BoundKernel> kernels{{AbundanceKernel(Spectrum{15}, sequences), x},
                                         {LinearKernel{}, x},
                                         {AbundanceKernel(GappyPair{6, 1}, sequences), x}};
  std::vector<double> likelihoods;
  likelihoods.reserve(kernels.size());
  for (const BoundKernel& bound : kernels) {
    likelihoods.push_back(std::exp(GaussianProcess{bound.kernel}.fit(x, y).log_marginal_likelihood()));
  }
  const KernelComparison comparison = compare_kernels(kernels, y);
  CHECK_THAT(*comparison.log_bayes_factor,
             WithinAbs(std::log((likelihoods[0] + likelihoods[2]) / 2 / likelihoods[1]), 1e-9));
  CHECK(likelihoods[comparison.best] == std::ranges::max(likelihoods));
  CHECK_THAT(comparison.log_null_likelihood, WithinRel(-25 * (1 + std::log(2 * std::numbers::pi)), 1e-12));
  CHECK_FALSE(compare_kernels({kernels[0]}, y).log_bayes_factor);
}

TEST_CASE("covariates act as effects with a flat prior") {
  const Matrix x = make_normal_matrix(40, 5, 1);
  const Matrix covariates = make_normal_matrix(40, 2, 2);
  const Vector y = make_linear_response(join_columns(x, covariates), 3);
  const Variances variances =
      compare_kernels({{LinearKernel{}, x}}, {y, {}, covariates}).kernels[0].variances;
  const Matrix basis = compute_orthonormal_basis(join_columns(Matrix::Ones(40, 1), covariates));
  const double effect_variance = 1e7;
  const Matrix covariance =
      variances.signal_variance * compute_row_products(x) + effect_variance * compute_row_products(basis);
  const double limit =
      compute_direct_likelihood(covariance, Standardisation::fit(y).apply(y), 1, variances.noise_variance) +
      1.5 * std::log(2 * std::numbers::pi * effect_variance);
  CHECK_THAT(variances.log_marginal_likelihood, WithinAbs(limit, 1e-5));
  CHECK_INPUT_ERROR(confounded, "covariates", compute_linear_evidence(x, {y, {}, y}));
}

TEST_CASE("repeated samples of a subject are not independent evidence") {
  const Matrix x = make_normal_matrix(20, 5, 1);
  const Vector y = make_linear_response(x, 2);
  Indices subject_indices;
  for (Index i = 0; i < 60; ++i) subject_indices.push_back(i % 20);
  CHECK_THAT(compute_linear_evidence(x(subject_indices, Eigen::indexing::all),
                                     {Vector(y(subject_indices)), Labels(subject_indices)}),
             WithinRel(compute_linear_evidence(x, y), 1e-10));

  const Matrix varying = make_normal_matrix(60, 5, 3);
  const Matrix subject_offsets = make_normal_matrix(20, 5, 4)(subject_indices, Eigen::indexing::all);
  const Vector response = make_linear_response(varying, 5);
  CHECK_THAT(compute_linear_evidence(varying + subject_offsets, {response, Labels(subject_indices)}),
             WithinRel(compute_linear_evidence(varying, {response, Labels(subject_indices)}), 1e-10));
}

TEST_CASE("a single repeated subject is merged, and all other samples remain observations") {
  const Matrix x = make_normal_matrix(40, 3, 1);
  const Vector y = make_linear_response(x, 2);
  Indices subjects = all_indices(40);
  subjects[39] = 0;
  const Labels labels(subjects);
  CHECK(compare_kernels({{LinearKernel{}, x}}, {y, labels}).observation_count == 39);
  CHECK_THAT(compute_linear_evidence(x, {y, labels}),
             WithinRel(compute_linear_evidence(compute_group_means(x, labels.members()),
                                               compute_group_means(y, labels.members())),
                       1e-10));
}

TEST_CASE("noise gains no evidence from a wide table with centred features") {
  for (Seed seed = 0; seed < 10; ++seed) {
    const KernelComparison comparison =
        compare_kernels({{LinearKernel{}, standardise_columns(make_normal_matrix(40, 300, seed))}},
                        make_normal_matrix(40, 1, seed + 50));
    CHECK(comparison.kernels[0].variances.log_marginal_likelihood - comparison.log_null_likelihood < 3);
  }
}

TEST_CASE("a kernel whose scale would overflow or underflow throws an InputError") {
  const Matrix x = make_normal_matrix(20, 3, 1);
  const Matrix scaled = GENERATE(1e-160, 1e150) * x;
  const Labels labels(Indices{0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1});
  CHECK_INPUT_ERROR(out_of_range, "kernel", GaussianProcess{LinearKernel{}}.fit(scaled, x.col(0)));
  CHECK_INPUT_ERROR(out_of_range, "kernel",
                    GaussianProcess{LinearKernel{}, {.inducing = 5}}.fit(scaled, x.col(0)));
  CHECK_INPUT_ERROR(out_of_range, "kernel", GaussianProcessClassifier{LinearKernel{}}.fit(scaled, labels));
}
