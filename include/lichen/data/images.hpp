#pragma once

#include <algorithm>
#include <utility>

#include <lichen/data/trait.hpp>

namespace lichen {

/// The dimensions of an image in height-width-channel order. Plain features are the channels of one pixel,
/// and a sequence is an image of height 1.
struct ImageShape {
  Index height = 1;    ///< The number of rows.
  Index width = 1;     ///< The number of columns.
  Index channels = 1;  ///< The number of values per pixel.

  /// The number of values.
  [[nodiscard]] Index size() const { return height * width * channels; }
  /// The index of a pixel's first channel.
  [[nodiscard]] Index offset(Index row, Index column) const { return (row * width + column) * channels; }
};

/// Images of one shape, with a class for each.
struct LabelledImages {
  /// The shape of every image.
  ImageShape shape{};
  /// One image per row, with values from 0 to 1.
  Matrix pixels{};
  /// The class of each image.
  Labels labels{};
};

/// Removes `margin` pixels from every side of the images.
template <Double Scalar = double>
LabelledImages crop_images(const LabelledImages& images, Index margin) {
  const ImageShape& input_shape = images.shape;
  const BasicMatrix<Scalar>& input = images.pixels;
  require_size("images", "values per image", input.cols(), input_shape.size());
  require_between("margin", margin, 0, (std::min(input_shape.height, input_shape.width) - 1) / 2);
  const ImageShape shape{input_shape.height - 2 * margin, input_shape.width - 2 * margin,
                         input_shape.channels};
  BasicMatrix<Scalar> pixels(input.rows(), shape.size());
  const Index row_size = shape.offset(1, 0);
  for (Index row = 0; row < shape.height; ++row) {
    pixels.middleCols(row * row_size, row_size) =
        input.middleCols(input_shape.offset(row + margin, margin), row_size);
  }
  return {shape, std::move(pixels), images.labels};
}

}  // namespace lichen
