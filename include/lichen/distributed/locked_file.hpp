#pragma once

#include <cerrno>
#include <filesystem>
#include <string_view>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace lichen::detail {

/// A file opened for appending, with an exclusive lock that destruction or process exit (also SIGKILL)
/// releases.
class LockedFile {
 public:
  enum class State {
    locked,
    /// Another descriptor has the lock.
    busy,
    /// Open, on a file system without locks.
    unlocked,
    /// Not open; errno has the cause.
    failed
  };

  /// Creates the file if it does not exist.
  explicit LockedFile(const std::filesystem::path& path)
      : descriptor_(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) return;
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) {
      state_ = State::locked;
    } else {
      state_ = errno == EWOULDBLOCK ? State::busy : State::unlocked;
    }
  }
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;
  ~LockedFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  [[nodiscard]] State state() const { return state_; }

  /// Returns false and sets errno on failure.
  [[nodiscard]] bool truncate(off_t size) const { return ftruncate(descriptor_, size) == 0; }

  /// Returns false and sets errno on failure.
  [[nodiscard]] bool append(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written_count = write(descriptor_, bytes.data(), bytes.size());
      if (written_count < 0 && errno != EINTR) return false;
      if (written_count > 0) bytes.remove_prefix(written_count);
    }
    return true;
  }

 private:
  int descriptor_;
  State state_ = State::failed;
};

}  // namespace lichen::detail
