#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include <lichen/data/images.hpp>
#include <lichen/io/input_file.hpp>

namespace lichen {
namespace detail {

struct IdxArray {
  Indices shape;
  /// In row-major order.
  std::string bytes;
};

/// Reads an IDX file of unsigned bytes: 0, 0, 8, the number of axes, the size of each axis as a big-endian
/// 32-bit integer, and the values. `parameter` is "images" or "labels".
template <Deferred = void>
IdxArray read_idx(const std::filesystem::path& path, char axis_count, std::string_view parameter) {
  return annotate_errors(path.string(), parameter, [&] {
    InputFile file(path, image_content);
    std::string header(4 + 4 * static_cast<std::size_t>(axis_count), ' ');
    require(file.read(header) == header.size() && header.starts_with(std::string{0, 0, 8, axis_count}),
            DiagnosticCode::wrong_file_type, "path", "expected an IDX file of {}, such as MNIST's",
            parameter);
    IdxArray array{Indices(axis_count), file.read_all()};
    for (std::size_t i = 4; i < header.size(); ++i)
      array.shape[i / 4 - 1] = 256 * array.shape[i / 4 - 1] + static_cast<unsigned char>(header[i]);
    double declared_size = 1;
    for (const Index size : array.shape) declared_size *= static_cast<double>(size);
    require(declared_size > 0, DiagnosticCode::empty_input, "path", "the file contains no {}", parameter);
    require(declared_size == static_cast<double>(array.bytes.size()), DiagnosticCode::corrupt_file, "path",
            "the file has {} values, but its header declares {:.0f}. Download it again", array.bytes.size(),
            declared_size);
    return array;
  });
}

}  // namespace detail

/// Reads greyscale images and their labels from a pair of IDX files, such as MNIST's.
template <Double Scalar = double>
LabelledImages read_idx_images(const std::filesystem::path& images, const std::filesystem::path& labels) {
  const detail::IdxArray image_array = detail::read_idx(images, 3, "images");
  const detail::IdxArray label_array = detail::read_idx(labels, 1, "labels");
  require(image_array.shape[0] == label_array.shape[0], DiagnosticCode::size_mismatch, "labels",
          "{} has {}, but {} has {}", images.string(), format_count(image_array.shape[0], "image"),
          labels.string(), format_count(label_array.shape[0], "label"));
  const ImageShape shape{image_array.shape[1], image_array.shape[2], 1};
  BasicMatrix<Scalar> pixels = allocate_pairwise<Scalar>(image_array.shape[0], shape.size());
  Indices classes(pixels.rows());
  for (Index i = 0; i < pixels.rows(); ++i) {
    classes[i] = static_cast<unsigned char>(label_array.bytes[i]);
    for (Index j = 0; j < pixels.cols(); ++j)
      pixels(i, j) = static_cast<unsigned char>(image_array.bytes[i * pixels.cols() + j]) / 255.0;
  }
  return {shape, std::move(pixels), Labels(classes)};
}

}  // namespace lichen
