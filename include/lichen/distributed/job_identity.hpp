#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <lichen/core/fingerprint.hpp>
#include <lichen/core/types.hpp>

namespace lichen::detail {

/// A fingerprint of a job's input files, executable and settings. The files are hashed on first use, so a
/// short run never reads them.
class JobIdentity {
 public:
  JobIdentity(std::vector<std::filesystem::path> inputs, std::string_view settings)
      : paths_(std::move(inputs)), settings_hash_(make_fingerprint(version, settings)) {
    paths_.emplace_back("/proc/self/exe");
    initial_status_hash_ = hash_file_status();
  }

  /// `std::nullopt` if an input is not a regular file, or has changed since construction.
  [[nodiscard]] const std::optional<Fingerprint>& get_fingerprint() {
    if (!std::exchange(is_hashed_, true) && initial_status_hash_) fingerprint_ = hash_file_contents();
    return fingerprint_;
  }

 private:
  /// Hashes the sizes and modification times.
  [[nodiscard]] std::optional<Fingerprint> hash_file_status() const {
    Fingerprint hash;
    for (const std::filesystem::path& path : paths_) {
      std::error_code error;
      hash.add(std::filesystem::file_size(path, error));  // Fails unless `path` is a regular file.
      if (error) return std::nullopt;
      hash.add(std::filesystem::last_write_time(path, error).time_since_epoch().count());
    }
    return hash;
  }

  [[nodiscard]] std::optional<Fingerprint> hash_file_contents() const {
    Fingerprint hash = settings_hash_;
    std::string buffer(std::size_t{1} << 18, '\0');
    for (const std::filesystem::path& path : paths_) {
      std::ifstream file(path, std::ios::binary);
      while (file) {
        file.read(buffer.data(), std::ssize(buffer));
        hash.add(std::string_view(buffer.data(), file.gcount()));
      }
      if (!file.eof()) return std::nullopt;
    }
    return hash_file_status() == initial_status_hash_ ? std::optional(hash) : std::nullopt;
  }

  std::vector<std::filesystem::path> paths_;
  Fingerprint settings_hash_;
  std::optional<Fingerprint> initial_status_hash_;
  bool is_hashed_ = false;
  std::optional<Fingerprint> fingerprint_;
};

}  // namespace lichen::detail
