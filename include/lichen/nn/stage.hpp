#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include <lichen/core/random.hpp>
#include <lichen/nn/indirect.hpp>
#include <lichen/nn/layers.hpp>
#include <lichen/optim/adam.hpp>

namespace lichen::detail::nn {

/// Always double: the type of a network's data and results, whatever the type of its weights. It is a
/// dependent type, so code that uses it is compiled only on instantiation.
template <Real Scalar>
using DataScalar = std::common_type_t<Scalar, double>;

/// The maximum number of samples in one forward or backward pass.
inline constexpr Index max_pass_size = 64;

/// The maximum number of values or weights in one layer.
inline constexpr Index max_layer_size = Index{1} << 28;

/// The buffers that a stage reads and writes in one pass. Samples are stored consecutively.
template <Real Scalar>
struct Pass {
  Index sample_count = 0;
  /// The stage's slice of the parameters, and its copy in the layout of `pack_parameters`.
  const Scalar* parameters = nullptr;
  const Scalar* packed_parameters = nullptr;
  const Scalar* input = nullptr;
  Scalar* output = nullptr;
  /// Set in training only.
  std::optional<Seed> noise_seed{};
  /// For a dense first layer whose samples are not consecutive, the offset of each in `input`.
  std::span<const Index> sample_offsets{};
};

/// Buffers that the backward passes of affine stages reuse.
template <Real Scalar>
struct Scratch {
  std::vector<int> nonzero_indices;
  std::vector<Term<Scalar>> window_terms;
  std::vector<Term<Scalar>> unit_terms;
  Indices unit_term_counts;
  std::vector<Scalar> sums;
};

/// The gradients of a loss with respect to the members of a Pass.
template <Real Scalar>
struct Gradients {
  /// Read, and may be overwritten.
  Scalar* output = nullptr;
  /// Written. May be null only for a stage with parameters.
  Scalar* input = nullptr;
  /// Accumulated, unless null.
  Scalar* parameters = nullptr;
  /// Guided back-propagation: a ReLU propagates only positive gradients.
  bool is_guided = false;
  Scratch<Scalar>* scratch = nullptr;
};

/// A layer with fixed input and output shapes. It is immutable, and views a slice of the parameter vector.
template <Real Scalar>
class Stage {
 public:
  Stage(ImageShape input_shape, ImageShape output_shape) : input(input_shape), output(output_shape) {}
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;

  [[nodiscard]] virtual Index parameter_count() const { return 0; }
  /// The approximate number of multiplications per sample.
  [[nodiscard]] virtual Index multiplication_count() const { return input.size(); }
  virtual void initialise_parameters(Scalar* /*parameters*/, RandomStream& /*random*/) const {}
  /// Copies the parameters into the layout that `forward` reads, once per optimiser step.
  virtual void pack_parameters(const Scalar* /*parameters*/, Scalar* /*packed*/) const {}
  virtual void forward(const Pass<Scalar>& pass) const = 0;
  virtual void backward(const Pass<Scalar>& pass, const Gradients<Scalar>& gradients) const = 0;

  const ImageShape input;
  const ImageShape output;
};

/// Throws unless the dimensions are positive and their product is at most `max_layer_size`.
inline void require_tensor_shape(std::string_view parameter, std::string_view tensor,
                                 const ImageShape& shape) {
  require(shape.height > 0 && shape.width > 0 && shape.channels > 0, DiagnosticCode::out_of_range, parameter,
          "the {} is {} x {} x {}, expected positive dimensions", tensor, shape.height, shape.width,
          shape.channels);
  const double size = static_cast<double>(shape.height) * static_cast<double>(shape.width) *
                      static_cast<double>(shape.channels);
  require(size <= max_layer_size, DiagnosticCode::limit_exceeded, parameter,
          "the {} has {:.0f} values, expected at most {}", tensor, size, max_layer_size);
}

inline void require_window_fits(Index height, Index width, const ImageShape& input) {
  require(height > 0 && width > 0 && height <= input.height && width <= input.width,
          DiagnosticCode::size_mismatch, "layers",
          "the window is {} x {} pixels, expected from 1 x 1 to the input size, {} x {}", height, width,
          input.height, input.width);
}

}  // namespace lichen::detail::nn
