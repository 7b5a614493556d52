#pragma once

#include <variant>
#include <vector>

#include <lichen/data/images.hpp>

namespace lichen {

/// Layer specifications. They contain no weights.
namespace layer {

/// A fully connected layer.
struct Dense {
  Index units = 8;  ///< The number of outputs.
};

/// A two-dimensional convolution.
struct Convolution {
  Index filters = 32;  ///< The number of output channels.
  Index height = 3;    ///< The window height, in pixels.
  Index width = 3;     ///< The window width, in pixels.
  Index stride = 1;    ///< The distance between windows, in pixels.
  /// Pads the input with half a window of zeros, so that an odd window preserves the image size.
  bool padded = false;
};

/// Reduces each channel of each window to one value. Windows do not overlap, and partial ones are dropped.
struct Pooling {
  /// The reduction.
  enum class Kind { max, mean };

  Kind kind = Kind::max;  ///< The reduction.
  Index height = 2;       ///< The window height, in pixels.
  Index width = 2;        ///< The window width, in pixels.
};

/// An elementwise activation function.
enum class Activation { relu, tanh, sigmoid, softplus };

/// In training only, zeroes random inputs and divides the others by 1 - `rate`.
struct Dropout {
  double rate = 0.5;  ///< The probability that an input is zeroed.
};

}  // namespace layer

/// The specification of one layer.
using Layer =
    std::variant<layer::Dense, layer::Convolution, layer::Pooling, layer::Activation, layer::Dropout>;
/// Layers in order from the input.
using Layers = std::vector<Layer>;

/// A dense layer for each of `widths`, each followed by a ReLU and, if `dropout` is not 0, by dropout.
inline Layers dense_layers(const Indices& widths, double dropout = 0) {
  Layers layers;
  for (const Index unit_count : widths) {
    layers.emplace_back(layer::Dense{unit_count});
    layers.emplace_back(layer::Activation::relu);
    if (dropout != 0) layers.emplace_back(layer::Dropout{dropout});
  }
  return layers;
}

/// The image network of Ish-Horowicz (2022, chapter 4, section 7.1), for images of at least 10 x 10 pixels.
inline Layers image_layers() {
  using namespace layer;
  constexpr Activation relu = Activation::relu;
  Layers layers{Convolution{32}, relu, Convolution{32}, relu, Pooling{}, Convolution{16}, relu};
  for (const Layer& dense : dense_layers({16, 16, 16})) layers.push_back(dense);
  return layers;
}

}  // namespace lichen
