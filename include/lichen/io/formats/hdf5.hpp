#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <hdf5.h>

#include <lichen/io/byte_stream.hpp>

namespace lichen::detail {

/// Returns `result`, or throws if it is negative, which is how HDF5 reports failure.
template <std::signed_integral Result>
Result check_hdf5_result(Result result) {
  require(result >= 0, DiagnosticCode::corrupt_file, "path",
          "the HDF5 file is corrupt or truncated, or needs a newer HDF5 than {}.{}. Copy or export it again",
          H5_VERS_MAJOR, H5_VERS_MINOR);
  return result;
}

/// Owns an HDF5 identifier of any type.
class Hdf5Handle {
 public:
  explicit Hdf5Handle(hid_t id) : id_(check_hdf5_result(id)) {}
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;
  ~Hdf5Handle() { H5Idec_ref(id_); }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// For its lifetime, disables HDF5's error printing and serialises lichen's calls to HDF5.
class Hdf5Scope {
 public:
  Hdf5Scope() {
    H5Eget_auto2(H5E_DEFAULT, &error_handler_, &handler_data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  Hdf5Scope(const Hdf5Scope&) = delete;
  Hdf5Scope& operator=(const Hdf5Scope&) = delete;
  ~Hdf5Scope() { H5Eset_auto2(H5E_DEFAULT, error_handler_, handler_data_); }

 private:
  static inline std::mutex mutex;
  std::scoped_lock<std::mutex> lock_{mutex};
  H5E_auto2_t error_handler_ = nullptr;
  void* handler_data_ = nullptr;
};

/// An HDF5 file image in memory, so that it may come from a pipe or an archive and needs no file lock.
class Hdf5File {
 public:
  explicit Hdf5File(std::string image) : image_(std::move(image)), file_(open_image(image_)) {}

  [[nodiscard]] hid_t id() const { return file_; }
  [[nodiscard]] double byte_count() const { return static_cast<double>(image_.size()); }

  /// Throws if `path` traverses a soft or external link, which could lead to another file.
  [[nodiscard]] bool contains(const std::string& path) const {
    for (std::size_t end = 0; end != std::string::npos;) {
      end = path.find('/', end + 1);
      const std::string prefix = path.substr(0, end);
      if (H5Lexists(file_, prefix.c_str(), H5P_DEFAULT) <= 0) return false;
      H5L_info_t link{};
      check_hdf5_result(H5Lget_info(file_, prefix.c_str(), &link, H5P_DEFAULT));
      require(link.type == H5L_TYPE_HARD, DiagnosticCode::external_reference, "path",
              "'{}' is a soft or external link, which is not followed. Export the table as one file", prefix);
    }
    return true;
  }

  /// The names of the first `max_count` links in the group at `path`. Empty if there is no such group.
  [[nodiscard]] std::vector<std::string> list_group(const std::string& path, std::size_t max_count) const {
    std::vector<std::string> names;
    if (!contains(path)) return names;
    std::array<char, 256> name{};
    while (names.size() < max_count &&
           H5Lget_name_by_idx(file_, path.c_str(), H5_INDEX_NAME, H5_ITER_INC, names.size(), name.data(),
                              name.size(), H5P_DEFAULT) > 0) {
      names.emplace_back(name.data());
    }
    return names;
  }

 private:
  static hid_t open_image(std::string& image) {
    const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
    // These callbacks make HDF5 use the image in place, which avoids two copies.
    H5FD_file_image_callbacks_t callbacks{
        .image_malloc = [](std::size_t, H5FD_file_image_op_t, void* bytes) { return bytes; },
        .image_memcpy = [](void* target, const void*, std::size_t, H5FD_file_image_op_t,
                           void*) { return target; },
        .image_realloc = [](void*, std::size_t, H5FD_file_image_op_t, void*) -> void* { return nullptr; },
        .image_free = [](void*, H5FD_file_image_op_t, void*) -> herr_t { return 0; },
        .udata_copy = [](void* bytes) { return bytes; },
        .udata_free = [](void*) -> herr_t { return 0; },
        .udata = image.data()};
    check_hdf5_result(H5Pset_fapl_core(access, 1 << 16, false));
    check_hdf5_result(H5Pset_file_image_callbacks(access, &callbacks));
    check_hdf5_result(H5Pset_file_image(access, image.data(), image.size()));
    // HDF5 requires a name that is not an existing file.
    return H5Fopen("/dev/null/image", H5F_ACC_RDONLY, access);
  }

  Hdf5Scope scope_;
  std::string image_;
  Hdf5Handle file_;
};

}  // namespace lichen::detail
