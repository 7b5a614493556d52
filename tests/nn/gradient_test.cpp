#include <lichen/nn/network.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

Outcome make_cyclic_outcome(Index sample_count, Index class_count) {
  if (class_count == 0) return Vector(make_normal_matrix(sample_count, 1, 5));
  Indices codes = all_indices(sample_count);
  for (Index& code : codes) code %= class_count;
  return Labels(codes);
}

/// The loss and its gradient at random parameters.
template <Real Scalar>
struct LossFixture {
  LossFixture(const ImageShape& shape, const Layers& layers, Index class_count, bool is_bayesian,
              Index sample_count)
      : network(shape, layers, NetworkLikelihood{class_count}.output_count(), is_bayesian),
        batch_loss(network,
                   {make_normal_matrix(sample_count, shape.size(), 1),
                    detail::nn::make_identity_scaling(shape.size())},
                   make_cyclic_outcome(sample_count, class_count), 0.07),
        batch(all_indices(sample_count)),
        parameters(network.make_initial_parameters(2)) {
    const Matrix perturbations = make_normal_matrix(parameters.size(), 1, 3);
    for (Index i = 0; i < parameters.size(); ++i)
      parameters[i] += static_cast<Scalar>(0.05 * perturbations(i));
    parameters.tail(network.log_sd_range().size).array() += 2;
  }

  double operator()() { return batch_loss(parameters, batch, 4, &gradient); }

  detail::nn::Architecture<Scalar> network;
  detail::nn::BatchLoss<Scalar> batch_loss;
  Indices batch;
  BasicVector<Scalar> parameters, gradient;
};

/// The relative error against central differences, over about `max_checked_count` parameters at most.
double compute_gradient_error(const ImageShape& shape, const Layers& layers, Index class_count = 0,
                              bool is_bayesian = true, Index sample_count = 7,
                              Index max_checked_count = 300) {
  LossFixture<double> loss(shape, layers, class_count, is_bayesian, sample_count);
  loss();
  const Vector analytic = loss.gradient;
  Vector numeric = analytic;
  constexpr double step = 1e-7;
  for (Index i = 0; i < analytic.size(); i += 1 + analytic.size() / max_checked_count) {
    const double original = std::exchange(loss.parameters[i], loss.parameters[i] + step);
    const double upper_loss = loss();
    loss.parameters[i] = original - step;
    numeric[i] = (upper_loss - loss()) / (2 * step);
    loss.parameters[i] = original;
  }
  return compute_relative_error(analytic, numeric);
}

}  // namespace

TEST_CASE("each likelihood has a correct gradient with either last layer") {
  const Index class_count = GENERATE(0, 2, 5);
  const bool is_bayesian = GENERATE(false, true);
  CHECK(compute_gradient_error({1, 1, 6}, {}, class_count, is_bayesian) < 1e-6);
  CHECK(compute_gradient_error({1, 1, 6}, dense_layers({5, 4}), class_count, is_bayesian, 70) < 1e-6);
}

TEST_CASE("each layer type has a correct gradient") {
  using namespace layer;
  for (const Activation kind :
       {Activation::relu, Activation::tanh, Activation::sigmoid, Activation::softplus})
    CHECK(compute_gradient_error({1, 1, 3}, {Dense{6}, kind, Dense{3}}) < 1e-6);
  CHECK(compute_gradient_error({1, 1, 5}, {Dropout{0.2}, Dense{9}, Activation::tanh, Dropout{0.4}}) < 1e-6);
  for (const Pooling::Kind kind : {Pooling::Kind::max, Pooling::Kind::mean})
    CHECK(compute_gradient_error({7, 8, 2}, {Convolution{19, 2, 2}, Pooling{kind, 2, 3}}) < 1e-6);
  CHECK(compute_gradient_error({6, 5, 3}, {Convolution{9, 3, 2, 1, true}, Convolution{4, 2, 3, 2, true}}) <
        1e-6);
  CHECK(compute_gradient_error({1, 30, 4}, {Convolution{5, 1, 7}, Activation::relu, Pooling{.height = 1}}) <
        1e-6);
  CHECK(compute_gradient_error({20, 21, 1}, {Convolution{3}, Activation::relu, Convolution{2}}, 2, true, 3) <
        1e-6);
  CHECK(compute_gradient_error({10, 10, 1}, image_layers(), 2) < 1e-6);
}

TEST_CASE("gradients are correct for each layer width, and float agrees with double") {
  const Index width = GENERATE(1, 2, 7, 16, 31, 63, 111, 150);
  const Layers layers = dense_layers({width, 3});
  CHECK(compute_gradient_error({1, 1, 152 - width}, layers) < 1e-6);
  LossFixture<float> float_loss({1, 1, 152 - width}, layers, 0, true, 67);
  LossFixture<double> double_loss({1, 1, 152 - width}, layers, 0, true, 67);
  CHECK_THAT(float_loss(), WithinRel(double_loss(), 1e-5));
  CHECK(compute_relative_error(float_loss.gradient.cast<double>(), double_loss.gradient) < 1e-5);
}

TEST_CASE("a sharded batch has a correct gradient") {
  const Layers layers{layer::Convolution{16}, layer::Pooling{layer::Pooling::Kind::mean, 7, 7}};
  CHECK(compute_gradient_error({16, 16, 8}, layers, 3, true, 60, 30) < 1e-6);
}

TEST_CASE("a convolution matches its definition") {
  const ImageShape shape{5, 6, 2};
  const NeuralNetwork<double> network(
      {.layers = {layer::Convolution{3, 2, 3, 2}}, .image = shape, .last_layer = LastLayer::ordinary});
  const Vector weights = make_normal_matrix(3 * 13 + 13, 1, 1);
  const Matrix x = make_normal_matrix(2, shape.size(), 2);
  Matrix expected(2, 12);
  for (Index k = 0; k < 12; ++k) {
    expected.col(k).setConstant(weights[36 + k % 3]);
    for (Index w = 0; w < 12; ++w)
      expected.col(k) +=
          weights[k % 3 * 12 + w] * x.col(shape.offset(k / 6 * 2 + w / 6, k / 3 % 2 * 2) + w % 6);
  }
  CHECK(compute_relative_error(network.with_parameters(shape.size(), {2}, weights).hidden_features(x),
                               expected) < 1e-14);
}

TEST_CASE("dropout zeroes the expected fraction of values and preserves the mean") {
  const detail::nn::DropoutStage<double> stage({1, 1, 10'000}, {0.3});
  const Vector ones = Vector::Ones(10'000);
  Vector output(10'000);
  stage.forward({.sample_count = 1, .input = ones.data(), .output = output.data(), .noise_seed = 1});
  CHECK_THAT(static_cast<double>((output.array() == 0).count()), WithinAbs(3000, 150));
  CHECK_THAT(output.mean(), WithinAbs(1, 0.02));
  stage.forward({.sample_count = 1, .input = ones.data(), .output = output.data()});
  CHECK(output == ones);
}
