#pragma once

#include <concepts>
#include <string>
#include <tuple>
#include <utility>
#include <variant>

#include <lichen/nn/network.hpp>
#include <lichen/saved/file.hpp>
#include <lichen/saved/standardisation.hpp>

namespace lichen::detail {

// The specialisations are partial, so that their tuples are instantiated only on use.

inline constexpr EnumNames<layer::Pooling::Kind, 2> pooling_names{"pooling", {"max", "mean"}};
inline constexpr EnumNames<layer::Activation, 4> activation_names{"activation",
                                                                  {"relu", "tanh", "sigmoid", "softplus"}};

template <std::same_as<layer::Dense> T>
struct SavedForm<T> {
  static std::string kind() { return "dense"; }
  static auto fields() { return std::tuple(Field{"units", &T::units}); }
};

template <std::same_as<layer::Convolution> T>
struct SavedForm<T> {
  static std::string kind() { return "convolution"; }
  static auto fields() {
    return std::tuple(Field{"filters", &T::filters}, Field{"height", &T::height}, Field{"width", &T::width},
                      Field{"stride", &T::stride}, Field{"padded", &T::padded});
  }
};

template <>
struct SavedForm<layer::Pooling::Kind> : SavedByName<pooling_names> {};

template <std::same_as<layer::Pooling> T>
struct SavedForm<T> {
  static std::string kind() { return "pooling"; }
  static auto fields() {
    return std::tuple(Field{"kind", &T::kind}, Field{"height", &T::height}, Field{"width", &T::width});
  }
};

template <>
struct SavedForm<layer::Activation> : SavedByName<activation_names> {
  static std::string kind() { return "activation"; }
};

template <std::same_as<layer::Dropout> T>
struct SavedForm<T> {
  static std::string kind() { return "dropout"; }
  static auto fields() { return std::tuple(Field{"rate", &T::rate}); }
};

template <std::same_as<ImageShape> T>
struct SavedForm<T> {
  static auto fields() {
    return std::tuple(Field{"height", &T::height}, Field{"width", &T::width},
                      Field{"channels", &T::channels});
  }
  static void check(const T& shape) { nn::require_tensor_shape("model", "input", shape); }
};

template <std::same_as<InputScaling> T>
struct SavedForm<T> {
  static auto fields() {
    return std::tuple(Field{"centres", &T::centres}, Field{"factors", &T::factors},
                      Field{"reach", &T::clip_limit});
  }
  static void check(const T& scaling) {
    require_size("model", "scaling factors", scaling.factors.size(), scaling.centres.size());
    require(scaling.clip_limit > 0, DiagnosticCode::out_of_range, "model",
            "the clip limit of the network's inputs is {:g}, expected a positive number", scaling.clip_limit);
  }
};

template <std::same_as<NetworkLikelihood> T>
struct SavedForm<T> {
  static auto fields() { return std::tuple(Field{"classes", &T::class_count}, Field{"scale", &T::scale}); }
  static void check(const T& likelihood) {
    require(likelihood.class_count == 0 || likelihood.class_count > 1, DiagnosticCode::wrong_class_count,
            "model", "the network's class count is {}, expected 0 or at least 2", likelihood.class_count);
  }
};

/// The validation split is omitted, since the training samples are not saved.
template <std::same_as<TrainingHistory> T>
struct SavedForm<T> {
  static T make_default() { return {}; }
  static auto fields() {
    return std::tuple(Field{"training_losses", &T::training_losses},
                      Field{"validation_losses", &T::validation_losses}, Field{"best_epoch", &T::best_epoch},
                      Field{"stopped_early", &T::stopped_early});
  }
};

template <Real Scalar>
struct SavedForm<NetworkFit<Scalar>> {
  using T = NetworkFit<Scalar>;
  static constexpr Index max_layer_count = 10'000;

  static std::string kind() { return std::same_as<Scalar, float> ? "network-float" : "network-double"; }
  static auto fields() {
    return std::tuple(Field{"input", [](const T& fit) { return fit.network().input_shape(); }},
                      Field{"layers", [](const T& fit) { return fit.network().layers(); }},
                      Field{"is_bayesian", [](const T& fit) { return fit.network().is_bayesian(); }},
                      Field{"parameters", &T::parameters}, Field{"scaling", &T::scaling},
                      Field{"likelihood", &T::likelihood}, Field{"history", &T::history},
                      Field{"target", &T::target_});
  }

  /// Stages allocate memory by their declared sizes, so those are bounded by the number of stored parameters.
  static T make(const ImageShape& input_shape, const Layers& layers, bool is_bayesian,
                T::Parameters parameters, InputScaling scaling, const NetworkLikelihood& likelihood,
                TrainingHistory history, Index target) {
    require_size("model", "network inputs", input_shape.size(), scaling.centres.size());
    require(std::ssize(layers) <= max_layer_count, DiagnosticCode::limit_exceeded, "model",
            "the network has {} layers, expected at most {}", layers.size(), max_layer_count);
    for (const Layer& specification : layers) {
      const auto* window = std::get_if<layer::Convolution>(&specification);
      if (window == nullptr) continue;
      require(
          window->height >= 1 && window->width >= 1 && window->width <= parameters.size() / window->height,
          DiagnosticCode::out_of_range, "model",
          "a convolution window is {} x {}, expected from 1 to {} pixels", window->height, window->width,
          parameters.size());
    }
    nn::Architecture<Scalar> network(input_shape, layers, likelihood.output_count(), is_bayesian,
                                     parameters.size());
    return T(std::move(network), std::move(parameters), std::move(scaling), likelihood, std::move(history))
        .targeting(target);
  }
};

}  // namespace lichen::detail
