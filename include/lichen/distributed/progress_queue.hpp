#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include <lichen/core/execution.hpp>

namespace lichen::detail {

/// Transfers progress events from a background thread to the thread that owns the callback.
class ProgressQueue {
 public:
  /// Consecutive steps of one task are coalesced.
  void push(const Progress& progress) {
    const std::scoped_lock lock(mutex_);
    Event* const last = events_.empty() ? nullptr : &events_.back();
    if (last != nullptr && last->task == progress.task && last->total == progress.total &&
        last->done <= progress.done) {
      last->done = progress.done;
    } else {
      events_.push_back({std::string(progress.task), progress.done, progress.total});
    }
  }

  /// Passes the queued events to `callback`, in order, and empties the queue.
  void drain(const std::function<void(const Progress&)>& callback) {
    std::vector<Event> events;
    {
      const std::scoped_lock lock(mutex_);
      events.swap(events_);
    }
    for (const Event& event : events) callback({event.task, event.done, event.total});
  }

 private:
  /// A Progress that owns its task name.
  struct Event {
    std::string task;
    Index done;
    Index total;
  };

  std::mutex mutex_;
  std::vector<Event> events_;
};

}  // namespace lichen::detail
