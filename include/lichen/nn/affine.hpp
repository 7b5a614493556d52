#pragma once

#include <algorithm>
#include <cmath>

#include <lichen/nn/stage.hpp>

namespace lichen::detail::nn {

/// output = W window + b for each window of the input: a convolution, or a dense layer if the whole input is
/// one window. The parameters are each unit's weights, in the layout of an image of the window, and then b.
///
/// A ReLU zeroes about half of the output gradients, and max pooling three quarters of the rest, so the
/// backward pass processes only the non-zero ones.
template <Real Scalar>
class AffineStage final : public Stage<Scalar> {
 public:
  AffineStage(ImageShape input_shape, layer::Dense dense)
      : AffineStage({1, 1, input_shape.size()}, {.filters = dense.units, .height = 1, .width = 1}) {}

  AffineStage(ImageShape input_shape, layer::Convolution window)
      : Stage<Scalar>(input_shape, compute_output_shape(input_shape, window)),
        unit_count_(window.filters),
        row_size_(window.width * input_shape.channels),
        window_size_(window.height * row_size_),
        window_count_(this->output.height * this->output.width) {
    require_tensor_shape("layers", "weight tensor", {1, window_size_, unit_count_});
    for (Index k = 0; k < window_size_; ++k)
      element_offsets_.push_back(input_shape.offset(k / row_size_, 0) + k % row_size_);
    // A sample with more than `block_size` windows is processed alone.
    const Index samples_per_block = std::clamp<Index>(block_size / window_count_, 1, max_pass_size);
    const Index output_width = this->output.width;
    for (Index sample = 0; sample < samples_per_block; ++sample) {
      for (Index w = 0; w < window_count_; ++w) {
        window_offsets_.push_back(
            sample * input_shape.size() +
            input_shape.offset(w / output_width * window.stride, w % output_width * window.stride));
      }
    }
  }

  [[nodiscard]] Index parameter_count() const override { return (window_size_ + 1) * unit_count_; }
  [[nodiscard]] Index multiplication_count() const override {
    return window_count_ * window_size_ * unit_count_;
  }

  /// Uniform weights of variance 1 / (3 fan-in), and zero biases.
  void initialise_parameters(Scalar* parameters, RandomStream& random) const override {
    const double limit = 1 / std::sqrt(static_cast<double>(window_size_));
    for (Index i = 0; i < parameter_count(); ++i)
      parameters[i] = i < weight_count() ? static_cast<Scalar>(limit * (2 * random.uniform() - 1)) : 0;
  }

  /// Transposes the weights, so that the unit index varies fastest.
  void pack_parameters(const Scalar* parameters, Scalar* packed) const override {
    const Blocks chunks = partition_parameters(window_size_, unit_count_);
    parallel_for(chunks.count(), [&](Index chunk) {
      const Blocks unit_blocks{unit_count_, 16};
      for (Index block = 0; block < unit_blocks.count(); ++block) {
        const Range units = unit_blocks[block];
        for (Index k = chunks[chunk].begin; k < chunks[chunk].end(); ++k) {
          for (Index u = units.begin; u < units.end(); ++u)
            packed[k * unit_count_ + u] = parameters[u * window_size_ + k];
        }
      }
    });
  }

  void forward(const Pass<Scalar>& pass) const override {
    for_each_block(pass, [&](std::span<const Index> windows, Index input_offset, Index output_offset) {
      IndirectProduct<Scalar>{.left = pass.input + input_offset,
                              .row_offsets = windows,
                              .depth_offsets = element_offsets_,
                              .right = pass.packed_parameters,
                              .column_count = unit_count_,
                              .bias = pass.parameters + weight_count(),
                              .output = pass.output + output_offset}
          .compute_columns();
    });
  }

  void backward(const Pass<Scalar>& pass, const Gradients<Scalar>& gradients) const override {
    if (gradients.input != nullptr)
      std::fill_n(gradients.input, pass.sample_count * this->input.size(), Scalar{0});
    for_each_block(pass, [&](std::span<const Index> windows, Index input_offset, Index output_offset) {
      Gradients<Scalar> block = gradients;
      block.output += output_offset;
      if (block.input != nullptr) block.input += input_offset;
      if (block.parameters != nullptr) {
        add_bias_gradients(windows, block);
        // The sparse algorithm vectorises along window rows, so it is slow for rows shorter than a register.
        if (row_size_ < simd_width<Scalar>) {
          add_dense_weight_gradients(windows, pass.input + input_offset, block);
          block.parameters = nullptr;
        }
      }
      if (block.input != nullptr || block.parameters != nullptr)
        add_sparse_gradients(windows, pass.input + input_offset, pass.parameters, block);
    });
  }

 private:
  /// The number of windows in a block, whose input fits the L1 cache.
  static constexpr Index block_size = 256;

  static ImageShape compute_output_shape(const ImageShape& input_shape, const layer::Convolution& window) {
    require_window_fits(window.height, window.width, input_shape);
    require(window.stride >= 1 && window.stride <= max_layer_size, DiagnosticCode::out_of_range, "layers",
            "the stride is {}, expected a value from 1 to {}", window.stride, max_layer_size);
    require(window.filters >= 1 && window.filters <= max_layer_size, DiagnosticCode::out_of_range, "layers",
            "the number of units or filters is {}, expected a value from 1 to {}", window.filters,
            max_layer_size);
    const ImageShape output_shape{(input_shape.height - window.height) / window.stride + 1,
                                  (input_shape.width - window.width) / window.stride + 1, window.filters};
    require_tensor_shape("layers", "output", output_shape);
    return output_shape;
  }

  [[nodiscard]] Index weight_count() const { return window_size_ * unit_count_; }

  /// Calls visit(window offsets, the input offset that they are relative to, output offset) for each block.
  template <std::invocable<std::span<const Index>, Index, Index> Visitor>
  void for_each_block(const Pass<Scalar>& pass, const Visitor& visit) const {
    if (!pass.sample_offsets.empty()) return visit(pass.sample_offsets, 0, 0);
    const Blocks sample_blocks{pass.sample_count, std::ssize(window_offsets_) / window_count_};
    for (Index s = 0; s < sample_blocks.count(); ++s) {
      const Range samples = sample_blocks[s];
      const Blocks blocks{samples.size * window_count_, block_size};
      for (Index b = 0; b < blocks.count(); ++b) {
        visit(std::span(window_offsets_).subspan(blocks[b].begin, blocks[b].size),
              samples.begin * this->input.size(),
              (samples.begin * window_count_ + blocks[b].begin) * unit_count_);
      }
    }
  }

  void add_bias_gradients(std::span<const Index> windows, const Gradients<Scalar>& gradients) const {
    std::vector<Term<Scalar>>& terms = gradients.scratch->window_terms;
    terms.resize(std::max(terms.size(), windows.size()));
    for (Index w = 0; w < std::ssize(windows); ++w) terms[w] = {w * unit_count_, 1};
    add_linear_combination({terms.data(), windows.size()}, gradients.output, unit_count_,
                           gradients.parameters + weight_count());
  }

  void add_dense_weight_gradients(std::span<const Index> windows, const Scalar* inputs,
                                  const Gradients<Scalar>& gradients) const {
    std::vector<Scalar>& sums = gradients.scratch->sums;
    sums.resize(std::max<std::size_t>(sums.size(), weight_count()));
    IndirectProduct<Scalar>{.left = inputs,
                            .row_offsets = element_offsets_,
                            .depth_offsets = windows,
                            .right = gradients.output,
                            .column_count = unit_count_,
                            .bias = nullptr,
                            .output = sums.data()}
        .compute_columns();
    for (Index u = 0; u < unit_count_; ++u) {
      for (Index k = 0; k < window_size_; ++k)
        gradients.parameters[u * window_size_ + k] += sums[k * unit_count_ + u];
    }
  }

  /// Accumulates the input and weight gradients that are not null, from the non-zero output gradients.
  void add_sparse_gradients(std::span<const Index> windows, const Scalar* inputs, const Scalar* weights,
                            const Gradients<Scalar>& gradients) const {
    auto& [nonzero_indices, window_terms, unit_terms, unit_term_counts, sums] = *gradients.scratch;
    // An odd stride avoids the cache-set conflicts of a power of two.
    const Index list_stride = std::ssize(windows) | 1;
    nonzero_indices.resize(std::max<std::size_t>(nonzero_indices.size(), unit_count_));
    window_terms.resize(std::max<std::size_t>(window_terms.size(), unit_count_));
    unit_terms.resize(std::max<std::size_t>(unit_terms.size(), unit_count_ * list_stride));
    unit_term_counts.assign(unit_count_, 0);
    const Index unit_count = unit_count_;
    const Index window_size = window_size_;
    const Scalar* output_gradients = gradients.output;
    for (const Index window_offset : windows) {
      const Index nonzero_count = find_nonzeros(output_gradients, unit_count, nonzero_indices.data());
      for (Index t = 0; t < nonzero_count; ++t) {
        const Index u = nonzero_indices[t];
        window_terms[t] = {u * window_size, output_gradients[u]};
        unit_terms[u * list_stride + unit_term_counts[u]++] = {window_offset, output_gradients[u]};
      }
      for (Index k = 0; k < window_size && nonzero_count > 0 && gradients.input != nullptr; k += row_size_) {
        add_linear_combination(std::span(window_terms).first(nonzero_count), weights + k, row_size_,
                               gradients.input + window_offset + element_offsets_[k]);
      }
      output_gradients += unit_count;
    }
    if (gradients.parameters == nullptr) return;
    const Blocks segments{row_size_, 8 * simd_width<Scalar>};
    for (Index k = 0; k < window_size; k += row_size_) {
      for (Index s = 0; s < segments.count(); ++s) {
        const Index first = k + segments[s].begin;
        for (Index u = 0; u < unit_count; ++u) {
          add_linear_combination(std::span(unit_terms).subspan(u * list_stride, unit_term_counts[u]),
                                 inputs + element_offsets_[first], segments[s].size,
                                 gradients.parameters + u * window_size + first);
        }
      }
    }
  }

  [[gnu::noinline]] static void add_linear_combination(std::span<const Term<Scalar>> terms,
                                                       const Scalar* values, Index length, Scalar* sums) {
    add_terms(terms, values, length, sums);
  }

  Index unit_count_;
  /// The number of values in one row of a window, which are contiguous.
  Index row_size_;
  Index window_size_;
  /// Per sample.
  Index window_count_;
  /// The offset of each value of a window from the window's first value.
  Indices element_offsets_;
  /// The offset of each window in a block of samples.
  Indices window_offsets_;
};

}  // namespace lichen::detail::nn
