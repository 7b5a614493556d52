#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/core/parallel.hpp>
#include <lichen/io/formats/hdf5.hpp>

namespace lichen::detail {

/// A one- or two-dimensional dataset that is stored entirely in its own file.
class Hdf5Dataset {
 public:
  Hdf5Dataset(const Hdf5File& file, const std::string& path)
      : path_(path),
        file_bytes_(file.byte_count()),
        dataset_(open_dataset(file, path)),
        type_(H5Dget_type(dataset_)) {
    require_internal_storage();
    const Hdf5Handle space(H5Dget_space(dataset_));
    const int axis_count = H5Sget_simple_extent_ndims(space);
    require(axis_count == 1 || axis_count == 2, DiagnosticCode::malformed_file, "path",
            "'{}' has {} dimensions, expected 1 or 2. Export the table again", path_, axis_count);
    check_hdf5_result(H5Sget_simple_extent_dims(space, extent_.data(), nullptr));
    require_dataset_size(static_cast<double>(H5Tget_size(type_)));
  }

  [[nodiscard]] Index rows() const { return static_cast<Index>(extent_[0]); }
  [[nodiscard]] Index cols() const { return static_cast<Index>(extent_[1]); }
  [[nodiscard]] bool has_string_type() const { return H5Tget_class(type_) == H5T_STRING; }

  /// Reads the elements in `range` of a numeric vector. Reading integers requires an integer dataset.
  template <class Number>
    requires std::same_as<Number, double> || std::same_as<Number, std::int64_t>
  void read_numbers(Range range, std::vector<Number>& numbers) const {
    constexpr bool is_real = std::same_as<Number, double>;
    numbers.resize(range.size);
    if (numbers.empty()) return;
    const H5T_class_t type_class = H5Tget_class(type_);
    require(cols() == 1 && (type_class == H5T_INTEGER || (is_real && type_class == H5T_FLOAT)),
            DiagnosticCode::malformed_file, "path", "'{}' is not a vector of {}. Export the table again",
            path_, std::string_view(is_real ? "numbers" : "integers"));
    const std::array<hsize_t, 2> start{static_cast<hsize_t>(range.begin), 0};
    const std::array<hsize_t, 2> count{numbers.size(), 1};
    const Hdf5Handle file_space(H5Dget_space(dataset_));
    const Hdf5Handle memory_space(H5Screate_simple(1, count.data(), nullptr));
    check_hdf5_result(
        H5Sselect_hyperslab(file_space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
    check_hdf5_result(H5Dread(dataset_, is_real ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64, memory_space,
                              file_space, H5P_DEFAULT, numbers.data()));
  }

  /// All strings, in row-major order.
  [[nodiscard]] std::vector<std::string> read_strings() const {
    if (rows() == 0 || cols() == 0) return {};
    require(has_string_type(), DiagnosticCode::malformed_file, "path",
            "'{}' does not contain strings. Export the table again", path_);
    require_dataset_size(static_cast<double>(H5Tget_size(type_) + sizeof(std::string)));
    return check_hdf5_result(H5Tis_variable_str(type_)) > 0 ? read_variable_length_strings()
                                                            : read_fixed_length_strings();
  }

 private:
  static hid_t open_dataset(const Hdf5File& file, const std::string& path) {
    require(file.contains(path), DiagnosticCode::wrong_file_type, "path",
            "the HDF5 file is not a BIOM table: it has no '{}'", path);
    // A chunk larger than the cache would be decompressed again for each batch.
    const Hdf5Handle access(H5Pcreate(H5P_DATASET_ACCESS));
    check_hdf5_result(H5Pset_chunk_cache(access, 1, std::size_t{1} << 32, 1));
    return H5Dopen2(file.id(), path.c_str(), access);
  }

  void require_internal_storage() const {
    const Hdf5Handle creation(H5Dget_create_plist(dataset_));
    require(H5Pget_external_count(creation) == 0 && H5Pget_layout(creation) != H5D_VIRTUAL,
            DiagnosticCode::external_reference, "path",
            "'{}' is stored in another file, which is not read. Export the table as one file", path_);
    for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
      // A filter ID outside the reserved range would load a plugin.
      require(
          H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr) < H5Z_FILTER_RESERVED,
          DiagnosticCode::unsupported_format, "path",
          "'{}' is compressed by a plugin. Export the table with gzip compression or none", path_);
    }
  }

  void require_dataset_size(double element_bytes) const {
    const auto clamp_extent = [](hsize_t count) { return std::max(1.0, static_cast<double>(count)); };
    const double bytes = clamp_extent(extent_[0]) * clamp_extent(extent_[1]) * std::max(1.0, element_bytes);
    require_decompressed_size(bytes, file_bytes_);
    require_memory("path", bytes, "the table", "Check that this is the right file");
  }

  [[nodiscard]] std::vector<std::string> read_fixed_length_strings() const {
    const std::size_t length = H5Tget_size(type_);
    std::vector<std::string> texts(rows() * cols());
    std::string bytes(texts.size() * length, '\0');
    check_hdf5_result(H5Dread(dataset_, type_, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()));
    const bool is_space_padded = H5Tget_strpad(type_) == H5T_STR_SPACEPAD;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const std::string_view text = std::string_view(bytes).substr(i * length, length);
      texts[i] = text.substr(0, is_space_padded ? text.find_last_not_of(' ') + 1 : text.find('\0'));
    }
    return texts;
  }

  [[nodiscard]] std::vector<std::string> read_variable_length_strings() const {
    struct OwnedStrings {
      std::vector<char*> pointers;
      ~OwnedStrings() { std::ranges::for_each(pointers, H5free_memory); }
    } owned{std::vector<char*>(rows() * cols())};
    check_hdf5_result(
        H5Dread(dataset_, type_, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<void*>(owned.pointers.data())));
    std::vector<std::string> texts;
    texts.reserve(owned.pointers.size());
    for (const char* text : owned.pointers) texts.emplace_back(text != nullptr ? text : "");
    return texts;
  }

  std::string path_;
  double file_bytes_;
  Hdf5Handle dataset_;
  Hdf5Handle type_;
  std::array<hsize_t, 2> extent_{0, 1};
};

}  // namespace lichen::detail
