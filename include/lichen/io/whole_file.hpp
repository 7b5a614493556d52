#pragma once

#include <cerrno>
#include <concepts>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <ostream>
#include <string>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include <lichen/core/error.hpp>

namespace lichen {

/// Writes a file atomically through `fill(stream)`. If `fill` throws or the disk is full, an existing file at
/// `path` is unchanged.
template <std::invocable<std::ostream&> Fill>
void write_whole_file(const std::filesystem::path& path, const Fill& fill) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  require(!fs::exists(path, ignored) || fs::is_regular_file(path, ignored), DiagnosticCode::unwritable_file,
          "path", "cannot write {}: the path exists and is not a regular file", path.string());
  std::string directory = (path.parent_path() / ".lichen-XXXXXX").string();
  if (mkdtemp(directory.data()) == nullptr) {
    const std::string reason = std::generic_category().message(errno);
    throw_input_error(DiagnosticCode::unwritable_file, "path", "cannot write {}: {}", path.string(), reason);
  }

  const fs::path temporary_path = fs::path(directory) / "output";
  try {
    std::ofstream file(temporary_path, std::ios::binary);
    fill(static_cast<std::ostream&>(file));
    file.close();
    // The contents must be durable before the rename.
    const int descriptor = file ? open(temporary_path.c_str(), O_RDONLY) : -1;
    const bool is_synced = descriptor >= 0 && fsync(descriptor) == 0;
    const int error = errno;
    if (descriptor >= 0) close(descriptor);
    if (!is_synced) throw std::system_error(error, std::generic_category(), "cannot write " + path.string());
    fs::rename(temporary_path, path);
  } catch (...) {
    fs::remove_all(directory, ignored);
    throw;
  }
  fs::remove(directory, ignored);
}

}  // namespace lichen
