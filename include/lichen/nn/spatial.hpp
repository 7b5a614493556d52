#pragma once

#include <algorithm>

#include <lichen/nn/stage.hpp>

namespace lichen::detail::nn {

template <Real Scalar>
class PoolingStage final : public Stage<Scalar> {
 public:
  PoolingStage(ImageShape input_shape, layer::Pooling pooling)
      : Stage<Scalar>(input_shape, compute_output_shape(input_shape, pooling)),
        pooling_(pooling),
        inverse_area_(1 / static_cast<Scalar>(pooling.height * pooling.width)) {
    for (Index k = 0; k < pooling.height * pooling.width; ++k)
      pixel_offsets_.push_back(input_shape.offset(k / pooling.width, k % pooling.width));
  }

  void forward(const Pass<Scalar>& pass) const override {
    for_each_window(pass.sample_count, [&]<class Pack>(Pack, Index input_offset, Index output_offset) {
      auto pooled = Pack::load(pass.input + input_offset);
      for (const Index offset : std::span(pixel_offsets_).subspan(1)) {
        const auto values = Pack::load(pass.input + input_offset + offset);
        pooled = is_max() ? (values > pooled ? values : pooled) : pooled + values;
      }
      Pack::store(pass.output + output_offset, is_max() ? pooled : pooled * inverse_area_);
    });
  }

  /// The first of tied maxima receives the gradient.
  void backward(const Pass<Scalar>& pass, const Gradients<Scalar>& gradients) const override {
    if (this->output.size() * std::ssize(pixel_offsets_) != this->input.size())
      std::fill_n(gradients.input, pass.sample_count * this->input.size(), Scalar{0});
    for_each_window(pass.sample_count, [&]<class Pack>(Pack, Index input_offset, Index output_offset) {
      const auto pooled = Pack::load(pass.output + output_offset);
      auto remaining = Pack::load(gradients.output + output_offset);
      for (const Index offset : pixel_offsets_) {
        const auto masked =
            Pack::load(pass.input + input_offset + offset) == pooled ? remaining : typename Pack::Type{};
        Pack::store(gradients.input + input_offset + offset, is_max() ? masked : remaining * inverse_area_);
        if (is_max()) remaining -= masked;
      }
    });
  }

 private:
  static ImageShape compute_output_shape(const ImageShape& input_shape, const layer::Pooling& pooling) {
    require_window_fits(pooling.height, pooling.width, input_shape);
    return {input_shape.height / pooling.height, input_shape.width / pooling.width, input_shape.channels};
  }

  [[nodiscard]] bool is_max() const { return pooling_.kind == layer::Pooling::Kind::max; }

  /// Calls visit(lanes, input offset, output offset) for each window and each SIMD vector of its channels.
  template <std::invocable<Lanes<Scalar, 1>, Index, Index> Visitor>
  void for_each_window(Index sample_count, const Visitor& visit) const {
    const ImageShape input_shape = this->input;
    const ImageShape output_shape = this->output;
    for (Index row = 0; row < sample_count * output_shape.height; ++row) {
      const Index row_offset = row / output_shape.height * input_shape.size() +
                               input_shape.offset(row % output_shape.height * pooling_.height, 0);
      for (Index column = 0; column < output_shape.width; ++column) {
        const Index input_offset = row_offset + input_shape.offset(0, column * pooling_.width);
        const Index output_offset = output_shape.offset(row, column);
        Index c = 0;
        for (; c + simd_width<Scalar> <= input_shape.channels; c += simd_width<Scalar>)
          visit(Lanes<Scalar, simd_width<Scalar>>{}, input_offset + c, output_offset + c);
        for (; c < input_shape.channels; ++c) visit(Lanes<Scalar, 1>{}, input_offset + c, output_offset + c);
      }
    }
  }

  layer::Pooling pooling_;
  Scalar inverse_area_;
  /// The offset of each pixel of a window from the window's first pixel.
  Indices pixel_offsets_;
};

/// Zero padding for the input of a padded convolution.
template <Real Scalar>
class PaddingStage final : public Stage<Scalar> {
 public:
  PaddingStage(ImageShape input_shape, layer::Convolution window)
      : Stage<Scalar>(input_shape, compute_output_shape(input_shape, window)) {}

  void forward(const Pass<Scalar>& pass) const override {
    std::fill_n(pass.output, pass.sample_count * this->output.size(), Scalar{0});
    for (Index row = 0; row < pass.sample_count * this->input.height; ++row)
      std::copy_n(pass.input + row * row_size(), row_size(), pass.output + get_padded_offset(row));
  }

  void backward(const Pass<Scalar>& pass, const Gradients<Scalar>& gradients) const override {
    for (Index row = 0; row < pass.sample_count * this->input.height; ++row)
      std::copy_n(gradients.output + get_padded_offset(row), row_size(), gradients.input + row * row_size());
  }

 private:
  static ImageShape compute_output_shape(const ImageShape& input_shape, const layer::Convolution& window) {
    require_tensor_shape("layers", "window", {window.height, window.width, 1});
    const ImageShape output_shape{input_shape.height + window.height / 2 * 2,
                                  input_shape.width + window.width / 2 * 2, input_shape.channels};
    require_tensor_shape("layers", "padded input", output_shape);
    return output_shape;
  }

  [[nodiscard]] Index row_size() const { return this->input.offset(1, 0); }

  /// The output offset of an input row. Rows are numbered across the samples of a pass.
  [[nodiscard]] Index get_padded_offset(Index row) const {
    const ImageShape& inner = this->input;
    const ImageShape& outer = this->output;
    return row / inner.height * outer.size() +
           outer.offset(row % inner.height + (outer.height - inner.height) / 2,
                        (outer.width - inner.width) / 2);
  }
};

}  // namespace lichen::detail::nn
