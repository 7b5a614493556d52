#pragma once

#include <filesystem>
#include <format>
#include <fstream>
#include <string>
#include <string_view>

#include <unistd.h>

/// A file in its own temporary directory, which the destructor removes.
class TemporaryFile {
 public:
  explicit TemporaryFile(std::string_view content, const std::string& name = "file.txt") {
    static int file_count = 0;
    path_ =
        std::filesystem::temp_directory_path() / std::format("lichen_{}_{}", getpid(), file_count++) / name;
    std::filesystem::create_directories(path_.parent_path());
    std::ofstream(path_, std::ios::binary) << content;
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { std::filesystem::remove_all(path_.parent_path()); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// The path of a file of the small synthetic study in tests/io/inputs.
inline std::filesystem::path get_input_path(const std::string& name) {
  return std::filesystem::path(LICHEN_SOURCE_DIR "/tests/io/inputs") / name;
}
