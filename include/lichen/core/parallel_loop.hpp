#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include <lichen/core/execution.hpp>
#include <lichen/core/thread_pool.hpp>
#include <lichen/core/types.hpp>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace lichen::detail {

/// Under -fopenmp, Eigen's products would start nested threads, and their rounding would depend on the thread
/// count.
class SerialOpenMpScope {
#ifdef _OPENMP
 public:
  SerialOpenMpScope() { omp_set_num_threads(1); }
  ~SerialOpenMpScope() { omp_set_num_threads(previous_thread_count_); }

 private:
  int previous_thread_count_ = omp_get_max_threads();
#endif
};

/// One execution of parallel_for.
///
/// The calling thread is worker 0 and makes every progress callback. It always runs item 0, whose nested
/// tasks are reported, and the other workers only count their completed items.
class ParallelLoop {
 public:
  /// Takes the item and the worker index.
  using Body = std::function<void(Index, int)>;

  /// Runs `progress.total - progress.done` items, numbered from 0, and advances `progress` by one for each.
  /// An empty task name disables those callbacks.
  static void run(const Progress& progress, const Body& body) {
    ParallelLoop loop(progress, body);
    if (loop.reports_progress_) loop.outer_.on_progress(progress);
    ThreadPool::run(loop.worker_count_, [&loop](int worker) { loop.run_worker(worker); });
    if (loop.exception_) std::rethrow_exception(loop.exception_);
  }

 private:
  ParallelLoop(const Progress& progress, const Body& body)
      : body_(body),
        progress_(progress),
        item_count_(progress.total - progress.done),
        thread_count_(item_count_ > 1 ? get_thread_count() : 1),
        worker_count_(static_cast<int>(std::clamp<Index>(item_count_, 1, thread_count_))),
        reports_progress_(item_count_ > 1 && !progress.task.empty() && outer_.on_progress) {}

  /// Nested loops divide the threads that this loop leaves idle.
  [[nodiscard]] Execution make_inner_execution() const {
    return {.threads = thread_count_ / worker_count_, .stop = outer_.stop};
  }

  void run_worker(int worker) {
    [[maybe_unused]] const SerialOpenMpScope serial_scope;
    if (item_count_ > 1) {
      const ExecutionScope inner_scope{make_inner_execution()};
      run_items(worker);
    } else {
      run_items(worker);
    }
  }

  void run_items(int worker) {
    const bool notifies_caller = reports_progress_ && worker != 0;
    if (notifies_caller) update_counts(0, 1);
    for (Index item = worker == 0 ? 0 : next_item_++; item < item_count_; item = next_item_++) {
      try {
        run_item(item, worker);
      } catch (...) {
        record_exception(item);
      }
    }
    if (notifies_caller) update_counts(0, -1);
    if (reports_progress_ && worker == 0) report_until_workers_finish();
  }

  void run_item(Index item, int worker) {
    throw_if_cancelled();
    if (item == 0 && item_count_ > 1 && outer_.on_progress) {
      // The first item may take long, so its nested tasks are reported.
      Execution execution = make_inner_execution();
      execution.on_progress = [this](const Progress& nested) {
        report_completed_items();
        outer_.on_progress(nested);
      };
      const ExecutionScope scope{std::move(execution)};
      body_(item, worker);
    } else {
      body_(item, worker);
    }
    if (!reports_progress_) return;
    update_counts(1, 0);
    if (worker == 0) report_completed_items();
  }

  /// Items are claimed in ascending order, so the lowest one that throws does not depend on the thread count.
  void record_exception(Index item) {
    next_item_ = item_count_;
    const std::scoped_lock lock(mutex_);
    if (exception_ && failed_item_ < item) return;
    failed_item_ = item;
    exception_ = std::current_exception();
  }

  void update_counts(Index completed_change, int active_change) {
    {
      const std::scoped_lock lock(mutex_);
      unreported_count_ += completed_change;
      active_worker_count_ += active_change;
    }
    counts_changed_.notify_one();
  }

  /// Calling thread only.
  void report_completed_items() {
    while (unreported_count_ > 0) {
      --unreported_count_;
      ++progress_.done;
      outer_.on_progress(progress_);
    }
  }

  /// Calling thread only, after all items are claimed.
  void report_until_workers_finish() {
    try {
      for (bool is_finished = false; !is_finished;) {
        std::unique_lock lock(mutex_);
        counts_changed_.wait(lock, [this] { return unreported_count_ > 0 || active_worker_count_ == 0; });
        if (exception_) return;
        is_finished = active_worker_count_ == 0;
        lock.unlock();
        report_completed_items();
      }
    } catch (...) {
      record_exception(item_count_);
    }
  }

  const Execution& outer_ = ExecutionScope::current();
  const Body& body_;
  Progress progress_;
  Index item_count_;
  int thread_count_;
  int worker_count_;
  bool reports_progress_;
  /// On its own cache line, because every worker writes it. Item 0 is reserved for the calling thread.
  alignas(64) std::atomic<Index> next_item_ = 1;

  std::mutex mutex_;
  std::condition_variable counts_changed_;
  /// Incremented under `mutex_`, so that no wake-up is lost.
  std::atomic<Index> unreported_count_ = 0;
  /// Excludes the calling thread. A worker is counted before it claims an item.
  int active_worker_count_ = 0;
  Index failed_item_ = 0;
  std::exception_ptr exception_;
};

}  // namespace lichen::detail
