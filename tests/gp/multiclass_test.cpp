#include <lichen/gp/comparison.hpp>
#include <lichen/kernel/stationary.hpp>

#include "support/catch.hpp"

using namespace lichen;

TEST_CASE("a Gaussian process of three classes combines the classifiers of each against the rest") {
  RandomStream random(1, "three classes");
  Matrix x(45, 2);
  Indices codes(45);
  for (Index i = 0; i < 45; ++i) {
    codes[i] = i % 3;
    for (Index j = 0; j < 2; ++j) x(i, j) = 2 * random.uniform() + (codes[i] == j ? 1 : 0);
  }
  const Labels labels(codes);
  const GpClassifierFit fit = GaussianProcessClassifier(RbfKernel{}).fit(x, labels);
  REQUIRE(fit.output_count() == 3);
  const AnyKernel& kernel = fit.training().kernel;
  const double signal = fit.training().variances.signal_variance;
  const auto fit_fixed = [&](const Labels& classes, double log_lengthscale_change, double variance) {
    return GaussianProcessClassifier(
               kernel.with_parameters(kernel.parameters().array() + log_lengthscale_change),
               {.optimise = false, .signal_variance = variance})
        .fit(x, classes);
  };

  Matrix expected(45, 3);
  double evidence = 0;
  for (Index k = 0; k < 3; ++k) {
    Indices indicator = codes;
    for (Index& code : indicator) code = code == k ? 1 : 0;
    const GpClassifierFit binary = fit_fixed(Labels(indicator), 0, signal);
    expected.col(k) = binary.predict(x).col(1);
    evidence += binary.log_marginal_likelihood();
    CHECK(fit.posterior(x, k).mean().isApprox(binary.posterior(x).mean(), 1e-8));
  }
  CHECK(fit.predict(x).isApprox(Matrix(expected.array().colwise() / expected.rowwise().sum().array()), 1e-8));
  CHECK_THAT(fit.log_marginal_likelihood(), WithinAbs(2 * evidence / 3, 1e-6));
  // The shared hyperparameters are a local maximum.
  for (const double change : {-0.2, 0.2}) {
    CHECK(fit_fixed(labels, change, signal).log_marginal_likelihood() < fit.log_marginal_likelihood());
    CHECK(fit_fixed(labels, 0, (1 + change) * signal).log_marginal_likelihood() <
          fit.log_marginal_likelihood());
  }
  CHECK_INPUT_ERROR(out_of_range, "output", fit.predict_latent(x, 3));
}
