#include <lichen/nn/network.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

/// The mean depends on the first feature, and the noise variance on the second.
Vector make_heteroscedastic_response(const Matrix& x, Seed seed) {
  const Matrix noise = make_normal_matrix(x.rows(), 1, seed);
  Vector y(x.rows());
  for (Index i = 0; i < y.size(); ++i)
    y[i] = 100 + 5 * std::abs(x(i, 0)) + (0.5 + 2 * logistic(3 * x(i, 1))) * noise(i);
  return y;
}

double compute_coverage(const PredictiveInterval& interval, const Vector& y, const Indices& samples) {
  double covered_count = 0;
  for (const Index i : samples) covered_count += y[i] > interval.low(i) && y[i] < interval.high(i) ? 1 : 0;
  return covered_count / static_cast<double>(samples.size());
}

}  // namespace

TEST_CASE("predictive intervals have nominal coverage in regions of low and of high noise") {
  const Matrix x = make_normal_matrix(6000, 5, 1);
  const auto fit = NeuralNetwork().fit(x, make_heteroscedastic_response(x, 2));
  const Matrix test_x = make_normal_matrix(20'000, 5, 3);
  const Vector y = make_heteroscedastic_response(test_x, 4);
  const PredictiveInterval interval = fit.predict_interval(test_x);
  CHECK_THAT(compute_coverage(interval, y, all_indices(20'000)), WithinAbs(0.95, 0.01));
  for (const double sign : {-1.0, 1.0}) {
    const Indices half = find_indices(20'000, [&](Index i) { return sign * test_x(i, 1) > 0; });
    CHECK_THAT(compute_coverage(interval, y, half), WithinAbs(0.95, 0.015));
  }
  CHECK_THAT(compute_coverage(fit.predict_interval(test_x, 0.5), y, all_indices(20'000)),
             WithinAbs(0.5, 0.02));
  CHECK(interval.mean == fit.predict(test_x));
}

TEST_CASE("a feature that was rare in training is clipped in prediction") {
  Matrix x = make_normal_matrix(200, 3, 1);
  x.col(2).setZero();
  x(7, 2) = 1e-4;
  const auto fit = NeuralNetwork().fit(x, x.col(0));
  const Matrix training_prediction = fit.predict(Matrix{{0, 0, 1e-4}});
  CHECK_THAT(fit.predict(Matrix{{0, 0, 0.5}})(0), WithinAbs(training_prediction(0), 0.1));
}

TEST_CASE("early stopping returns the parameters of the best epoch") {
  const Matrix x = make_normal_matrix(600, 5, 1);
  const Vector y = make_heteroscedastic_response(x, 2);
  const auto fit = NeuralNetwork({.epochs = 100'000}).fit(x, y);
  const TrainingHistory& history = fit.history();
  CHECK(history.samples.held_out.size() == 60);
  REQUIRE(fit.converged());
  CHECK(std::ssize(history.validation_losses) == history.best_epoch + 31);
  CHECK(history.validation_losses[history.best_epoch] == std::ranges::min(history.validation_losses));
  const auto truncated_fit = NeuralNetwork({.epochs = history.best_epoch + 1}).fit(x, y);
  CHECK(truncated_fit.parameters() == fit.parameters());
  CHECK_FALSE(truncated_fit.converged());
}

TEST_CASE("predictions match posterior predictive draws for a wide posterior") {
  const Index class_count = GENERATE(0, 2, 3);
  const NetworkLikelihood likelihood{class_count,
                                     class_count == 0 ? Standardisation{10, 2} : Standardisation{}};
  const Vector weights = 0.5 * make_normal_matrix(6 * likelihood.output_count(), 1, 1);
  const auto fit = NeuralNetwork<double>({.layers = {}}).with_parameters(2, likelihood, weights);
  const Matrix x{{1, -0.5}};
  const Eigen::ArrayXd draws = fit.draw(x, 100'000).transpose();
  const auto compute_fraction = [](Index count) { return static_cast<double>(count) / 100'000; };
  for (Index k = 0; k < class_count; ++k)
    CHECK_THAT(fit.predict(x)(0, k), WithinAbs(compute_fraction((draws == static_cast<double>(k)).count()),
                                               class_count == 2 ? 0.005 : 0.03));
  if (class_count > 0) return;
  const PredictiveInterval interval = fit.predict_interval(x, 0.9);
  CHECK_THAT(draws.mean(), WithinAbs(interval.mean(0), 0.04));
  CHECK_THAT(std::sqrt((draws - draws.mean()).square().mean()), WithinRel(interval.sd(0), 0.01));
  CHECK_THAT(compute_fraction((draws < interval.low(0)).count()), WithinAbs(0.05, 0.003));
  CHECK_THAT(compute_fraction((draws > interval.high(0)).count()), WithinAbs(0.05, 0.003));
}

TEST_CASE("the last layer alone recovers the mean-field posterior of linear regression") {
  const Matrix x = make_normal_matrix(2000, 3, 1);
  const Vector y = 2 * x.col(0) - x.col(2) + make_normal_matrix(2000, 1, 2);
  const auto fit =
      NeuralNetwork<double>({.layers = {}, .kl_weight = 1, .epochs = 200, .batch = 50, .validation_share = 0})
          .fit(x, y);
  const Gaussian f = fit.posterior(Matrix{{0, 0, 0}, {1, 0, -1}});
  CHECK_THAT(f.mean()[1] - f.mean()[0], WithinAbs(3, 0.1));
  // Each weight's variance is the noise variance divided by the sample count.
  CHECK_THAT(f.variances()[0], WithinRel(1.0 / 2000, 0.25));
  CHECK_THAT(f.variances()[1], WithinRel(3.0 / 2000, 0.25));
  CHECK(f.get_if_factored()->cols() == 4);
}

TEST_CASE("networks classify data that are not linearly separable") {
  const Index class_count = GENERATE(2, 4);
  const LastLayer last_layer = GENERATE(LastLayer::bayesian, LastLayer::ordinary);
  const Matrix x = make_normal_matrix(2000, 3, 1);
  Indices codes(2000);
  for (Index i = 0; i < 2000; ++i)
    codes[i] = ((x(i, 0) * x(i, 1) > 0 ? 1 : 0) + (x(i, 2) > 0 ? 2 : 0)) % class_count;
  const auto fit = NeuralNetwork({.layers = dense_layers({16, 16}), .last_layer = last_layer, .epochs = 60})
                       .fit(x, Labels(codes));
  const Matrix probabilities = fit.predict(x);
  CHECK(compute_relative_error(probabilities.rowwise().sum(), Vector::Ones(2000)) < 1e-12);
  CHECK(std::ranges::count_if(fit.history().samples.held_out,
                              [&](Index i) { return probabilities(i, codes[i]) > 0.5; }) > 185);
}

TEST_CASE("a fit is invariant to the thread count, the storage format and the units of the features") {
  const Matrix images = make_normal_matrix(40, 196, 1);
  const Vector y = make_normal_matrix(40, 1, 2);
  Layers layers = image_layers();
  layers.emplace_back(layer::Dropout{0.1});
  const NeuralNetwork convolutional(
      {.layers = layers, .image = ImageShape{14, 14, 1}, .epochs = 2, .batch = 36});
  const auto fit_images = [&] { return convolutional.fit(images, y).parameters(); };
  CHECK(run_on_threads(1, fit_images) == run_on_threads(3, fit_images));

  const SparseMatrix counts = make_random_counts(40, 30, 0.2, 3);
  const NeuralNetwork<double> network({.epochs = 5});
  const Matrix expected = network.fit(counts, y).predict(counts);
  Matrix rescaled(counts);
  rescaled.col(0) = 1e6 * rescaled.col(0).array() - 7;
  CHECK(compute_relative_error(network.fit(rescaled, y).predict(rescaled), expected) < 1e-8);
}

TEST_CASE("weight decay shrinks the weights, and the validation split keeps subjects together") {
  const Matrix x = make_normal_matrix(100, 4, 1);
  const Vector y = x.col(0);
  const auto compute_weight_norm = [&](double decay) {
    return NeuralNetwork({.adam = {.weight_decay = decay}, .epochs = 50, .validation_share = 0})
        .fit(x, y)
        .parameters()
        .head(32)
        .norm();
  };
  CHECK(compute_weight_norm(10) < compute_weight_norm(0) / 2);
  Indices subjects = all_indices(100);
  for (Index& subject : subjects) subject %= 10;
  const Fold samples = detail::nn::make_validation_split(Outcome(y, Labels(subjects)), 0.1, 1);
  REQUIRE(samples.held_out.size() == 10);
  for (const Index i : samples.held_out) CHECK(i % 10 == samples.held_out[0]);
}

TEST_CASE("networks reject invalid layers, invalid data and a non-finite loss") {
  using namespace layer;
  const ImageShape square{6, 6, 1};
  CHECK_THAT(CHECK_INPUT_ERROR(size_mismatch, "layers", NeuralNetwork({.layers = {Convolution{}}})),
             contains("layer 1:") && contains("3 x 3") && contains("size, 1 x 1"));
  CHECK_THAT(CHECK_INPUT_ERROR(size_mismatch, "layers",
                               NeuralNetwork({.layers = {Dense{}, Pooling{}}, .image = square})),
             contains("layer 2:") && contains("2 x 2"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(size_mismatch, "layers", NeuralNetwork({.layers = image_layers(), .image = square})),
      contains("layer 6:"));
  CHECK_INPUT_ERROR(out_of_range, "layers", NeuralNetwork({.layers = {Dense{0}}}));
  CHECK_INPUT_ERROR(out_of_range, "layers",
                    NeuralNetwork({.layers = {Convolution{.stride = 0}}, .image = square}));
  CHECK_INPUT_ERROR(out_of_range, "layers", NeuralNetwork({.layers = {Dropout{1}}}));
  CHECK_INPUT_ERROR(limit_exceeded, "layers", NeuralNetwork({.layers = dense_layers({100'000, 100'000})}));
  CHECK_INPUT_ERROR(out_of_range, "epochs", NeuralNetwork({.epochs = 0}));

  const Matrix x = make_normal_matrix(50, 4, 1);
  const Vector y = x.col(0);
  CHECK_THAT(CHECK_INPUT_ERROR(size_mismatch, "image", NeuralNetwork({.image = square}).fit(x, y)),
             contains("36 values") && contains("4 features"));
  CHECK_INPUT_ERROR(size_mismatch, "outcome", NeuralNetwork().fit(x.topRows(9), y));
  CHECK_INPUT_ERROR(constant_input, "x", NeuralNetwork().fit(Matrix::Ones(50, 2), y));
  CHECK_INPUT_ERROR(numerical_failure, "learning_rate",
                    NeuralNetwork({.adam = {.learning_rate = 1e20}}).fit(x, y));
  CHECK_THAT(CHECK_INPUT_ERROR(numerical_failure, "learning_rate",
                               NeuralNetwork({.standardise = false}).fit(1e60 * x, y)),
             contains("epoch 1."));
  const auto fit = NeuralNetwork({.epochs = 1}).fit(x, y);
  CHECK_INPUT_ERROR(size_mismatch, "x", fit.predict(x.leftCols(3)));
  CHECK_INPUT_ERROR(numerical_failure, "x",
                    NeuralNetwork({.standardise = false, .epochs = 1}).fit(x, x.col(0)).predict(1e60 * x));
  CHECK_INPUT_ERROR(out_of_range, "output", fit.targeting(2));
}

TEST_CASE("a stop request cancels training after the current epoch") {
  const Matrix x = make_normal_matrix(50, 4, 1);
  const Vector y = x.col(0);
  std::stop_source source;
  Index reported_epoch = 0;
  const ExecutionScope scope{{.stop = source.get_token(), .on_progress = [&](const Progress& progress) {
                                reported_epoch = progress.done;
                                if (reported_epoch == 3) source.request_stop();
                              }}};
  CHECK_THROWS_AS(NeuralNetwork().fit(x, y), Cancelled);
  CHECK(reported_epoch == 3);
}
