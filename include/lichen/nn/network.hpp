#pragma once

#include <utility>

#include <lichen/nn/fit.hpp>

namespace lichen {

/// A neural network with point-estimated hidden layers and a mean-field Bayesian last layer (Ish-Horowicz
/// 2022, chapter 2, section 1.4), for regression or classification. `Scalar` is the type of the weights and
/// activations. Data and predictions are in double precision.
///
///     const auto fit = NeuralNetwork<float>{{.layers = dense_layers({32, 8})}}.fit(x, y);
template <Real Scalar = float>
class NeuralNetwork {
  using Data = detail::nn::DataScalar<Scalar>;

 public:
  /// Throws InputError if an option is out of range or the layers' shapes are incompatible.
  explicit NeuralNetwork(NetworkOptions options = {}) : options_(std::move(options)) {
    options_.check();
    static_cast<void>(make_architecture(options_.image ? options_.image->size() : 1, {}));
  }

  /// Trains the network on the rows of `x`.
  [[nodiscard]] NetworkFit<Scalar> fit(const BasicSampleMatrix<Data>& x, const Outcome& outcome) const {
    using namespace detail::nn;
    require_size("outcome", "samples", outcome.size(), x.rows());
    const NetworkLikelihood likelihood = make_likelihood<Data>(outcome);
    Architecture<Scalar> network = make_architecture(x.cols(), likelihood);
    require_memory("layers", 16.0 * sizeof(Scalar) * static_cast<double>(network.parameter_count()),
                   "training the network", "Use narrower layers");
    InputScaling scaling = options_.standardise
                               ? make_standardising_scaling(x, network.input_shape().channels, options_)
                               : make_identity_scaling<Data>(x.cols());
    const BasicVector<Data>& factors = scaling.factors;
    require(!factors.isZero(0), DiagnosticCode::constant_input, "x",
            "all {} features are constant, expected at least 1 that varies", x.cols());
    TrainingHistory history{
        .samples = make_validation_split<Data>(outcome, options_.validation_share, options_.seed)};
    BatchLoss<Scalar> batch_loss(network, {x, scaling}, outcome,
                                 options_.kl_weight / static_cast<double>(history.samples.training.size()));
    BasicVector<Scalar> parameters = train_parameters(network, batch_loss, options_, history);
    return {std::move(network), std::move(parameters), std::move(scaling), likelihood, std::move(history)};
  }

  /// A fit with the given `parameters`, in the order of NetworkFit::parameters. It does not scale its inputs.
  [[nodiscard]] NetworkFit<Scalar> with_parameters(Index feature_count, const NetworkLikelihood& likelihood,
                                                   BasicVector<Scalar> parameters) const {
    return {make_architecture(feature_count, likelihood), std::move(parameters),
            detail::nn::make_identity_scaling<Data>(feature_count), likelihood};
  }

 private:
  [[nodiscard]] detail::nn::Architecture<Scalar> make_architecture(
      Index feature_count, const NetworkLikelihood& likelihood) const {
    const ImageShape shape = options_.image.value_or(ImageShape{1, 1, feature_count});
    require(shape.size() == feature_count, DiagnosticCode::size_mismatch, "image",
            "`image` is {} x {} x {} ({} values), expected one value for each of {} features", shape.height,
            shape.width, shape.channels, shape.size(), feature_count);
    return {shape, options_.layers, likelihood.output_count(), options_.last_layer == LastLayer::bayesian};
  }

  NetworkOptions options_;
};

}  // namespace lichen
