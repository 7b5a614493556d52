#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <string>
#include <system_error>
#include <utility>

#include <lichen/core/error.hpp>

#include "cli/framework/output_directory.hpp"

namespace lichen::cli {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view lock_name = ".lichen-lock";

/// Removes the staging directories of runs that were killed. Returns whether another run is alive.
bool scan_other_runs(const fs::path& own_staging) {
  std::error_code ignored;
  bool is_in_use = false;
  for (const fs::directory_entry& entry : fs::directory_iterator(own_staging.parent_path(), ignored)) {
    const fs::path name = entry.path().filename();
    const fs::path lock_path = entry.path() / lock_name;
    if (name == own_staging.filename() || !name.string().starts_with(".lichen-") ||
        !fs::exists(lock_path, ignored))
      continue;
    const detail::LockedFile::State state = detail::LockedFile(lock_path).state();
    if (state == detail::LockedFile::State::locked) fs::remove_all(entry.path(), ignored);
    is_in_use = is_in_use || state == detail::LockedFile::State::busy;
  }
  return is_in_use;
}

}  // namespace

OutputDirectory::OutputDirectory(fs::path path, std::vector<fs::path> inputs, bool is_writer)
    : path_(std::move(path)), inputs_(std::move(inputs)) {
  if (!is_writer) return;
  std::error_code error;
  for (fs::path parent = path_; parent.has_relative_path() && !fs::exists(fs::symlink_status(parent, error));
       parent = parent.parent_path())
    created_directories_.push_back(parent);
  fs::create_directories(path_, error);
  std::string staging = (path_ / ".lichen-XXXXXX").string();
  if (!error && mkdtemp(staging.data()) == nullptr) error.assign(errno, std::generic_category());
  require(!error, DiagnosticCode::invalid_value, "out",
          "cannot write to the directory '{}': {}. Choose another --out", path_.string(), error.message());
  staging_ = staging;
  // Renamed only after it is locked, or a concurrent run could remove it as stale.
  lock_.emplace(staging_ / "new");
  fs::rename(staging_ / "new", staging_ / lock_name);
  if (!scan_other_runs(staging_)) return;
  remove_staging();
  throw_input_error(DiagnosticCode::invalid_value, "out",
                    "another run is writing to '{}'. Wait for it, or choose another --out", path_.string());
}

OutputDirectory::~OutputDirectory() { remove_staging(); }

void OutputDirectory::remove_staging() {
  std::error_code ignored;
  lock_.reset();
  fs::remove_all(staging_, ignored);
  for (const fs::path& directory : created_directories_) fs::remove(directory, ignored);  // Only if empty.
}

void OutputDirectory::write_file(const fs::path& name,
                                 const std::function<void(std::ostream&)>& write_content) {
  const fs::path target = path_ / name;
  std::error_code ignored;
  for (const fs::path& input : inputs_) {
    require(!fs::equivalent(input, target, ignored), DiagnosticCode::invalid_value, "out",
            "the results would overwrite the input {}. Choose another --out", input.string());
  }
  const bool is_parent_usable = fs::is_directory(target.parent_path()) || !fs::exists(target.parent_path());
  require(is_parent_usable && !fs::is_directory(target), DiagnosticCode::invalid_value, "out",
          "an existing file or directory conflicts with {}. Move it, or choose another --out",
          target.string());
  if (staging_.empty()) return;

  fs::create_directories((staging_ / name).parent_path());
  std::ofstream file(staging_ / name, std::ios::binary);
  write_content(file);
  file.close();
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot write " + target.string());
  file_names_.push_back(name);
}

bool OutputDirectory::is_own_file(const fs::path& name) const {
  std::error_code ignored;
  return name.is_relative() && fs::canonical(path_ / name, ignored) == fs::canonical(path_, ignored) / name &&
         fs::is_regular_file(path_ / name, ignored);
}

void OutputDirectory::supersede(const fs::path& name, fs::file_time_type end_time) {
  const fs::path file = path_ / name;
  std::error_code ignored;
  const auto is_same_file = [&](const fs::path& input) { return fs::equivalent(input, file, ignored); };
  if (!staging_.empty() && is_own_file(name) && fs::last_write_time(file, ignored) <= end_time &&
      std::ranges::none_of(inputs_, is_same_file))
    superseded_.push_back(name);
}

void OutputDirectory::back_up(const std::string& command, const std::vector<fs::path>& names) {
  if (staging_.empty()) return;
  backup_name_ = "previous-" + command;
  for (int number = 2; fs::exists(fs::symlink_status(path_ / backup_name_)); ++number)
    backup_name_ = std::format("previous-{}-{}", command, number);
  for (const fs::path& name : names) {
    if (!is_own_file(name)) continue;
    fs::create_directories((staging_ / backup_name_ / name).parent_path());
    fs::copy_file(path_ / name, staging_ / backup_name_ / name, fs::copy_options::skip_existing);
  }
}

void OutputDirectory::commit() {
  if (!backup_name_.empty() && fs::exists(staging_ / backup_name_))
    fs::rename(staging_ / backup_name_, path_ / backup_name_);
  for (const fs::path& name : file_names_) fs::create_directories((path_ / name).parent_path());
  for (const fs::path& name : file_names_) fs::rename(staging_ / name, path_ / name);
  std::error_code ignored;
  for (const fs::path& name : superseded_) {
    if (contains(name)) continue;
    fs::remove(path_ / name, ignored);
    if (name.has_parent_path()) fs::remove(path_ / name.parent_path(), ignored);  // Only if empty.
  }
}

}  // namespace lichen::cli
