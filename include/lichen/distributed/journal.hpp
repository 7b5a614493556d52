#pragma once

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <lichen/core/error.hpp>
#include <lichen/core/shared_for.hpp>
#include <lichen/distributed/completion_set.hpp>
#include <lichen/distributed/job_identity.hpp>
#include <lichen/distributed/locked_file.hpp>
#include <lichen/distributed/record.hpp>

namespace lichen {
namespace detail {

class DistributedLoop;

}  // namespace detail

/// Identifies the job that a Journal belongs to.
struct JournalOptions {
  /// Every file that the job reads. They are compared by content, as is the executable.
  std::vector<std::filesystem::path> inputs{};
  /// Any other run-time value that the results depend on, such as command-line arguments.
  std::string settings{};
  /// The delay in seconds before the first write.
  double after = 2;
};

/// A file of the completed items of a job's shared loops, from which the same job resumes after it is killed.
/// Construct it before reading the inputs, and assign it to Execution::journal.
///
/// The file is a signature followed by records, each with a checksum that also covers the job's identity. A
/// partial record and another job's record both fail the checksum. Reading stops at the first failure, and
/// writing starts there.
class Journal final : public SharedLoopHook {
 public:
  /// Throws `unsupported_format` if `path` exists and is not a journal.
  explicit Journal(std::filesystem::path path, const JournalOptions& options = {})
      : path_(std::move(path)), identity_(options.inputs, options.settings), write_delay_(options.after) {
    require(options.after >= 0, DiagnosticCode::out_of_range, "after",
            "`after` is {:g} seconds, expected at least 0", options.after);
    std::string prefix(signature.size(), '\0');
    prefix.resize(std::ifstream(path_, std::ios::binary).read(prefix.data(), std::ssize(prefix)).gcount());
    require(signature.starts_with(prefix), DiagnosticCode::unsupported_format, "path",
            "{} is not a journal, and would be overwritten. Move it", path_.string());
  }

  /// The number of items that were read from an earlier run.
  [[nodiscard]] Index resumed_count() const { return resumed_count_; }
  /// Whether the file has records for the next run.
  [[nodiscard]] bool can_resume() const { return resumed_count_ > 0 || file_.has_value(); }

  /// Deletes the file, unless another run has locked it. Call it after the results are saved.
  void remove() {
    std::error_code ignored;
    if (!file_ && std::filesystem::exists(path_, ignored)) file_.emplace(path_);
    if (file_ && file_->state() != State::busy) std::filesystem::remove(path_, ignored);
    file_.reset();
    pending_records_.clear();
  }

  /// Collects the items of earlier runs, then computes and records the others.
  void run_shared_loop(const SharedLoop& loop, const detail::ComputeBytes& compute,
                       const detail::CollectBytes& collect) override {
    detail::CompletionSet completed(loop.count, collect);
    begin_loop(loop, [&](Index item, std::string_view bytes) { completed.add_result(item, bytes); });
    detail::run_local_loop(loop, completed.find_incomplete_items(), compute,
                           [&](Index item, std::string_view bytes) {
                             completed.add_result(item, bytes);
                             append_item(item, bytes);
                           });
  }

 private:
  friend class detail::DistributedLoop;

  using Record = detail::ItemRecord;
  using State = detail::LockedFile::State;
  using Checksum = std::array<std::uint64_t, 1>;

  static constexpr std::string_view signature = "lichen journal\n";

  struct Reader {
    explicit Reader(Journal& owner)
        : journal(&owner), file(owner.path_, std::ios::binary | std::ios::ate), file_size(file.tellg()) {}

    /// The record at the current offset, if its checksum is valid. The next call invalidates its payload.
    std::optional<Record> read_record() {
      Record::Header header{};
      Checksum checksum{};
      file.read(reinterpret_cast<char*>(&header), sizeof header);
      if (!file || header.size > static_cast<std::uint64_t>(file_size)) return std::nullopt;
      payload.resize(header.size);
      file.read(payload.data(), std::ssize(payload))
          .read(reinterpret_cast<char*>(&checksum), sizeof checksum);
      const Record record{header.tag, header.item, payload};
      if (!file || !journal->identity_.get_fingerprint() || checksum != journal->compute_checksum(record))
        return std::nullopt;
      return record;
    }

    Journal* journal;
    std::ifstream file;
    std::streamoff file_size;
    std::string payload;
  };

  /// Starts the job's next loop, and passes the items that earlier runs completed to `collect`.
  void begin_loop(const SharedLoop& loop, const detail::CollectBytes& collect) {
    if (loop_count_ == 0) {
      scan_records([&](std::streamoff offset, std::uint64_t tag) { offsets_by_tag_[tag].push_back(offset); });
    }
    loop_tag_ = make_fingerprint(detail::make_loop_key(loop), loop_count_++).value();
    const auto entry = offsets_by_tag_.find(loop_tag_);
    if (entry == offsets_by_tag_.end()) return;
    Reader reader(*this);
    for (const std::streamoff offset : entry->second) {
      reader.file.seekg(offset);
      const std::optional<Record> record = reader.read_record();
      if (!record || record->tag != loop_tag_) break;
      collect(record->item, record->payload);
      ++resumed_count_;
    }
  }

  /// Records a completed item of the current loop.
  void append_item(Index item, std::string_view bytes) {
    Record{loop_tag_, item, bytes}.append_to(pending_records_);
    if (get_elapsed_seconds() < write_delay_) return;
    if (file_ || try_open_file()) {
      std::string output;
      std::string_view records = pending_records_;
      while (const std::optional<Record> record = Record::pop_from(records)) {
        record->append_to(output);
        output += detail::view_bytes(compute_checksum(*record));
      }
      throw_unless_successful(file_->append(output));
    }
    pending_records_.clear();
  }

  [[nodiscard]] double get_elapsed_seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time_).count();
  }

  Checksum compute_checksum(const Record& record) {
    return {make_fingerprint(*identity_.get_fingerprint(), record.tag, record.item, record.payload).value()};
  }

  /// Calls visit(offset, tag) for the valid records, and returns their end offset, or 0 if there are none.
  std::streamoff scan_records(const std::function<void(std::streamoff, std::uint64_t)>& visit) {
    Reader reader(*this);
    std::streamoff end = std::ssize(signature);
    reader.file.seekg(end);
    while (const std::optional<Record> record = reader.read_record()) {
      visit(end, record->tag);
      end += std::ssize(record->payload) + std::streamoff{sizeof(Record::Header) + sizeof(Checksum)};
    }
    return end > std::ssize(signature) ? end : 0;
  }

  bool try_open_file() {
    if (!identity_.get_fingerprint()) return false;
    file_.emplace(path_);
    throw_unless_successful(file_->state() != State::failed);
    if (file_->state() == State::busy) {
      // A killed run may not have exited yet, so retry after a second.
      file_.reset();
      write_delay_ = get_elapsed_seconds() + 1;
      return false;
    }
    const std::streamoff end = scan_records([](std::streamoff, std::uint64_t) {});
    throw_unless_successful(file_->truncate(end) && file_->append(end == 0 ? signature : ""));
    return true;
  }

  void throw_unless_successful(bool is_successful) {
    if (is_successful) return;
    const int error_number = errno;
    file_.reset();
    throw std::system_error(error_number, std::generic_category(),
                            "cannot write the journal " + path_.string());
  }

  std::filesystem::path path_;
  detail::JobIdentity identity_;
  /// In seconds after `start_time_`.
  double write_delay_;
  std::chrono::steady_clock::time_point start_time_ = std::chrono::steady_clock::now();
  /// The file offsets of each loop's records from earlier runs.
  std::map<std::uint64_t, std::vector<std::streamoff>> offsets_by_tag_;
  Index loop_count_ = 0;
  std::uint64_t loop_tag_ = 0;
  Index resumed_count_ = 0;
  std::string pending_records_;
  std::optional<detail::LockedFile> file_;
};

}  // namespace lichen
