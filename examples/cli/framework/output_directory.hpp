#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <optional>
#include <ostream>
#include <string_view>
#include <vector>

#include <lichen/distributed/locked_file.hpp>

namespace lichen::cli {

/// A run's files. They are staged in a hidden directory and renamed together by `commit`, so a run that fails
/// leaves no partial file and does not change an earlier run's.
class OutputDirectory {
 public:
  /// No file among `inputs` is overwritten. Of several ranks one is the writer, and the others only repeat
  /// its checks.
  OutputDirectory(std::filesystem::path path, std::vector<std::filesystem::path> inputs, bool is_writer);
  OutputDirectory(const OutputDirectory&) = delete;
  OutputDirectory& operator=(const OutputDirectory&) = delete;
  ~OutputDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// The files written so far, relative to `path`.
  [[nodiscard]] const std::vector<std::filesystem::path>& file_names() const { return file_names_; }
  [[nodiscard]] bool contains(const std::filesystem::path& name) const {
    return std::ranges::contains(file_names_, name);
  }

  /// `name` is relative to `path`, and may have subdirectories.
  void write_file(const std::filesystem::path& name, const std::function<void(std::ostream&)>& write_content);
  void write_text(const std::filesystem::path& name, std::string_view text) {
    write_file(name, [&](std::ostream& out) { out << text; });
  }
  /// Makes `commit` remove a stale file of an earlier run. It is kept if it is an input, was modified after
  /// `end_time`, or is outside the directory.
  void supersede(const std::filesystem::path& name, std::filesystem::file_time_type end_time);
  /// Stages a copy of another command's files, in a new subdirectory that is named after it.
  void back_up(const std::string& command, const std::vector<std::filesystem::path>& names);
  /// Empty unless `back_up` was called.
  [[nodiscard]] std::filesystem::path backup_path() const {
    return backup_name_.empty() ? backup_name_ : path_ / backup_name_;
  }
  void commit();

 private:
  /// Neither a symbolic link nor ".." may lead outside the directory.
  [[nodiscard]] bool is_own_file(const std::filesystem::path& name) const;
  void remove_staging();

  std::filesystem::path path_;
  std::vector<std::filesystem::path> inputs_;
  /// Innermost first.
  std::vector<std::filesystem::path> created_directories_;
  /// Empty unless this rank is the writer.
  std::filesystem::path staging_;
  /// Held while the run that owns the staging directory is alive.
  std::optional<detail::LockedFile> lock_;
  std::vector<std::filesystem::path> file_names_;
  std::vector<std::filesystem::path> superseded_;
  std::filesystem::path backup_name_;
};

}  // namespace lichen::cli
