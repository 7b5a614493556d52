// The importance scores that require a network.

#include <lichen/importance/ablation.hpp>
#include <lichen/importance/network_scores.hpp>
#include <lichen/importance/shift.hpp>
#include <lichen/nn/network.hpp>

#include "support/catch.hpp"
#include "support/fixtures.hpp"
#include "support/matrices.hpp"
#include "support/pseudorandom.hpp"

using namespace lichen;

TEST_CASE("outputs and saliency maps match PyTorch and Captum") {
  using namespace layer;
  constexpr Activation relu = Activation::relu;
  const NeuralNetwork<double> network({.layers = {Convolution{.filters = 8, .padded = true}, relu, Pooling{},
                                                  Convolution{6, 2, 2}, relu, Dense{7}, relu},
                                       .image = ImageShape{6, 7, 2},
                                       .last_layer = LastLayer::ordinary});
  const auto fit = network.with_parameters(84, {3}, make_pseudorandom_vector(0, 549) / 2).targeting(1);
  const Matrix images = make_pseudorandom_vector(1000, 252).reshaped(84, 3).transpose();
  const Matrix x = images.topRows(2);
  const Matrix captum = read_fixture_matrix("nn/fixtures/captum.tsv");
  CHECK(compute_relative_error(fit.posterior(x).mean(), Vector{{captum(1, 0), captum(4, 0)}}) < 1e-9);
  for (Index m = 0; m < 5; ++m) {
    const auto method = static_cast<Saliency>(m);
    const bool is_random = method == Saliency::smoothed;
    const Matrix maps = sample_saliency(
        fit, x, {.method = method, .steps = is_random ? 10'000 : 50, .baseline = Vector(images.row(2))});
    INFO(saliency_names[method]);
    CHECK(compute_relative_error(maps, captum.col(m + 1).reshaped(84, 2).transpose()) <
          (is_random ? 0.03 : 1e-7));
  }
}

TEST_CASE("integrated gradients sum to the change in the output") {
  const Matrix x = 3 * make_normal_matrix(100, 6, 1).array() + 5;
  const Vector y = 10 * x.col(0).cwiseProduct(x.col(1));
  const bool is_smooth = GENERATE(true, false);
  const Index output = GENERATE(0, 1);
  const Layers layers = is_smooth ? Layers{layer::Dense{8}, layer::Activation::tanh} : dense_layers({8, 8});
  const auto fit = NeuralNetwork<double>({.layers = layers, .epochs = 30}).fit(x, y).targeting(output);
  const Vector change = fit.posterior(x).mean().array() - fit.posterior(x.colwise().mean()).mean()[0];
  const Matrix maps =
      sample_saliency(fit, x, {.method = Saliency::integrated, .steps = is_smooth ? 50 : 2000});
  // A ReLU's gradient is discontinuous, so the quadrature converges only as 1 / steps.
  CHECK(compute_relative_error(maps.rowwise().sum(), change) < (is_smooth ? 1e-10 : 1e-3));
}

TEST_CASE("saliency aggregates over samples and groups, independently of the thread count") {
  const Matrix x = make_normal_matrix(150, 4, 1);
  const auto fit = NeuralNetwork<double>({.epochs = 2}).fit(x, Vector(x.col(0)));
  const Groups groups{{"a", "b"}, {{0, 3}, {1}}};
  const Matrix maps = sample_saliency(fit, x);
  const Vector mean_magnitudes = maps.cwiseAbs().colwise().mean();
  CHECK(compute_relative_error(saliency(fit, x), mean_magnitudes) < 1e-14);
  CHECK(compute_relative_error(saliency(fit, x, {.groups = groups}),
                               Vector{{(mean_magnitudes[0] + mean_magnitudes[3]) / 2, mean_magnitudes[1]}}) <
        1e-14);
  CHECK(compute_relative_error(sample_saliency(fit, x, {.groups = groups}).col(0),
                               maps.col(0) + maps.col(3)) < 1e-14);
  const auto compute_smoothed = [&] { return saliency(fit, x, {.method = Saliency::smoothed}); };
  CHECK(run_on_threads(1, compute_smoothed) == run_on_threads(3, compute_smoothed));
  CHECK_INPUT_ERROR(size_mismatch, "baseline", saliency(fit, x, {.baseline = Vector::Zero(3)}));
}

TEST_CASE("a feature that was constant in training has no saliency") {
  Matrix x = make_normal_matrix(50, 4, 1);
  x.col(2).setConstant(0.1);
  const auto fit = NeuralNetwork<double>({.epochs = 2}).fit(x, Vector(x.col(0)));
  for (Index m = 0; m < 5; ++m) CHECK(saliency(fit, x, {.method = static_cast<Saliency>(m)})[2] == 0);
}

TEST_CASE("scores identify the features that determine the mean and the variance") {
  const Matrix x = make_normal_matrix(2000, 60, 1);
  const Vector y =
      2 * x.col(4).array() + (0.7 * x.col(9).array()).exp() * make_normal_matrix(2000, 1, 2).array();
  const auto fit = NeuralNetwork<double>().fit(x, y);
  Indices codes = all_indices(60);
  for (Index& code : codes) code /= 3;
  const Groups groups = Groups::from_labels(Labels(codes));
  const auto find_top_index = [](const Vector& scores) {
    return std::max_element(scores.begin(), scores.end()) - scores.begin();
  };
  for (Index s = 0; s < 7; ++s) {
    const auto score = static_cast<NetworkScore>(s);
    // Guided back-propagation misses effects that reach the output through negative weights.
    if (score == NetworkScore::guided) continue;
    INFO(network_score_names[score]);
    CHECK(find_top_index(network_importance(fit, x, {.score = score, .groups = groups})) == 1);
    if (score != NetworkScore::mimic)
      CHECK(find_top_index(network_importance(fit, x, {.score = score, .of_variance = true})) == 9);
  }
  CHECK(select_network_score(fit, groups) == NetworkScore::rate);
  CHECK(select_network_score(fit, Groups{{"large"}, {all_indices(31)}}) == NetworkScore::gradient);
  CHECK_INPUT_ERROR(incompatible_options, "of_variance",
                    network_importance(fit, x, {.score = NetworkScore::mimic, .of_variance = true}));
}

TEST_CASE("the default score identifies the causal feature among few features, where RATE often fails") {
  for (Seed seed = 0; seed < 8; ++seed) {
    const Matrix x = make_normal_matrix(1000, 8, seed + 1);
    const Vector y = x.col(0) + make_normal_matrix(1000, 1, seed + 100);
    const Vector scores =
        network_importance(NeuralNetwork<double>({.epochs = 30, .seed = seed}).fit(x, y), x);
    CHECK(scores[0] == scores.maxCoeff());
  }
}

TEST_CASE("ablation accuracy drops first for a correct ranking and last for a reversed one") {
  struct FirstFeatureModel {
    [[nodiscard]] static Matrix predict(const SampleMatrix& x) {
      return join_columns(-x.dense().col(0), x.dense().col(0));
    }
  };
  const Matrix x = make_normal_matrix(2000, 4, 1);
  Indices codes(2000);
  for (Index i = 0; i < 2000; ++i) codes[i] = x(i, 0) > 0 ? 1 : 0;
  const AblationCurve correct_order =
      ablation_curve(FirstFeatureModel{}, x, Labels(codes), Vector{{9, 1, 2, 3}});
  CHECK(correct_order.shuffled_counts == Indices{0, 1, 2, 3, 4});
  CHECK(correct_order.accuracy[0] == 1);
  CHECK_THAT(correct_order.accuracy[1], WithinAbs(0.5, 0.04));
  const AblationCurve reverse_order =
      ablation_curve(FirstFeatureModel{}, x, Labels(codes), Vector{{0, 1, 2, 3}});
  CHECK(reverse_order.accuracy[3] == 1);
  CHECK_THAT(reverse_order.area(), WithinAbs(0.75 + (1 + correct_order.accuracy[4]) / 8, 1e-12));
  CHECK_THAT(compute_prediction_accuracy(Vector{{1, 2, 4, 0}}, Vector{{1, 2, 3, 9}}, {0, 1, 2}),
             WithinAbs(0.5, 1e-12));
  CHECK_INPUT_ERROR(size_mismatch, "scores",
                    ablation_curve(FirstFeatureModel{}, x, Labels(codes), Vector{{1, 2}}));
}

TEST_CASE("importances at training and test samples are compared by rank") {
  const ImportanceShift shift = compare_importances(Vector{{4, 3, 2, 1}}, Vector{{40, 20, 30, 10}}, 2);
  CHECK(shift.test_ranks == Vector{{1, 3, 2, 4}});
  CHECK_THAT(shift.rank_correlation, WithinAbs(0.8, 1e-12));
  CHECK(shift.top_overlap == 0.5);
}
