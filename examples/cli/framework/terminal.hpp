#pragma once

#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include <lichen/core/execution.hpp>
#include <lichen/core/ticker.hpp>

#include "cli/framework/task_clock.hpp"

namespace lichen::cli {

/// Opens each closed standard descriptor read-only, so that no output file receives its number and its text.
void reserve_standard_descriptors();

/// Writes and flushes `text`. Throws a std::system_error on failure.
void write_standard_output(const std::string& text);

/// Ignores a failure, which could not be reported.
void write_standard_error(const std::string& text);

/// A token that the first Ctrl-C or termination request triggers. A second one ends the program at once.
std::stop_token stop_on_interrupt();

/// Shows progress on standard error: on a terminal as one line that is redrawn, and in a log at growing
/// intervals.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void update(const Progress& progress);

 private:
  void redraw();

  std::mutex mutex_;
  TaskClock tasks_{TaskClock::Clock::now()};
  bool is_terminal_;
  bool is_visible_ = false;
  Index tick_count_ = 0;
  Index next_log_tick_;
  std::optional<Ticker> ticker_;
};

}  // namespace lichen::cli
