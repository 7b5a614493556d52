#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <format>
#include <optional>
#include <string>
#include <vector>

#include <lichen/core/execution.hpp>

namespace lichen::cli {

/// The running tasks, outermost first, and their estimated remaining times.
class TaskClock {
 public:
  using Clock = std::chrono::steady_clock;

  explicit TaskClock(Clock::time_point now) : idle_since_(now) {}

  void update(const Progress& progress, Clock::time_point now) {
    if (!tasks_.empty() && is_displayed(tasks_[0].start_time, now)) idle_since_ = now;
    const auto task = std::ranges::find(tasks_, progress.task, &Task::name);
    const bool is_continued =
        task != tasks_.end() && task->total == progress.total && task->done <= progress.done;
    if (is_continued && task->done == progress.done) return;
    tasks_.erase(is_continued ? task + 1 : task, tasks_.end());
    if (!is_continued) tasks_.push_back({std::string(progress.task), progress.total, progress.done, now});
    tasks_.back().done = progress.done;
    tasks_.back().update_time = now;
    if (progress.done >= progress.total) tasks_.pop_back();
  }

  /// For the outermost task that has an estimate, or else the innermost. Empty for the first half second.
  [[nodiscard]] std::string format_status(Clock::time_point now) const {
    const Task* displayed = nullptr;
    for (const Task& task : tasks_) {
      if (!is_displayed(task.start_time, now)) break;
      displayed = &task;
      if (task.estimate_remaining(now)) break;
    }
    if (displayed == nullptr)
      return is_displayed(idle_since_, now)
                 ? std::format("Working, {} so far", format_duration(now - idle_since_))
                 : "";
    constexpr Index bar_width = 16;
    const std::optional<Seconds> remaining = displayed->estimate_remaining(now);
    return std::format("{}{} [{:<{}}] {} {}", displayed == tasks_.data() ? "" : tasks_[0].name + ": ",
                       displayed->name, std::string(bar_width * displayed->done / displayed->total, '#'),
                       bar_width, format_duration(remaining.value_or(now - displayed->start_time)),
                       remaining ? "left" : "so far");
  }

 private:
  using Seconds = std::chrono::duration<double>;

  struct Task {
    std::string name;
    Index total;
    /// Items that were resumed, and so say nothing of the rate.
    Index initially_done;
    Clock::time_point start_time;
    Index done = 0;
    Clock::time_point update_time{};

    [[nodiscard]] std::optional<Seconds> estimate_remaining(Clock::time_point now) const {
      if (done == initially_done) return std::nullopt;
      const Seconds per_item = Seconds(update_time - start_time) / (done - initially_done);
      const Seconds remaining = per_item * (total - done) - (now - update_time);
      return remaining.count() > 0 ? std::optional(remaining) : std::nullopt;
    }
  };

  static bool is_displayed(Clock::time_point start_time, Clock::time_point now) {
    return now - start_time >= Seconds(0.5);
  }

  static std::string format_duration(Seconds duration) {
    const double seconds = duration.count();
    if (seconds < 120) return std::format("{} s", std::ceil(seconds));
    return seconds < 7200 ? std::format("{} min", std::lround(seconds / 60))
                          : std::format("{} h", std::round(seconds / 360) / 10);
  }

  std::vector<Task> tasks_;
  /// When a task was last displayed.
  Clock::time_point idle_since_;
};

}  // namespace lichen::cli
