#pragma once

#include <atomic>
#include <cfenv>
#include <chrono>
#include <concepts>
#include <condition_variable>
#include <cstdlib>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <pthread.h>

namespace lichen::detail {

/// A thread that persists between loops, because starting a thread takes as long as a small loop.
class alignas(64) Worker {
 public:
  /// Takes the worker index.
  using Task = std::function<void(int)>;

  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { set_state(State::stopped); }

  /// Schedules task(worker_index), which must not throw.
  void submit_task(const Task& task, int worker_index) {
    task_ = &task;
    worker_index_ = worker_index;
    std::fegetenv(&float_environment_);
    set_state(State::submitted);
  }

  /// Cancels the task if it has not started, and otherwise waits for it to finish.
  void cancel_or_wait() {
    State expected = State::submitted;
    if (state_.compare_exchange_strong(expected, State::idle)) return;
    wait_until([this] { return state_ == State::idle; });
  }

 private:
  enum class State { idle, submitted, running, stopped };

  void set_state(State state) {
    {
      const std::scoped_lock lock(mutex_);
      state_ = state;
    }
    state_changed_.notify_all();
  }

  /// Spins before it blocks, because loops often run back to back and a wake-up is slow.
  template <std::predicate Predicate>
  void wait_until(const Predicate& predicate) {
    const auto spin_deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
    while (std::chrono::steady_clock::now() < spin_deadline) {
      if (predicate()) return;
      std::this_thread::yield();
    }
    std::unique_lock lock(mutex_);
    state_changed_.wait(lock, predicate);
  }

  void run_tasks() {
    while (state_ != State::stopped) {
      wait_until([this] { return state_ != State::idle; });
      State expected = State::submitted;
      if (!state_.compare_exchange_strong(expected, State::running)) continue;
      std::fesetenv(&float_environment_);
      (*task_)(worker_index_);
      set_state(State::idle);
    }
  }

  std::atomic<State> state_ = State::idle;
  const Task* task_ = nullptr;
  int worker_index_ = 0;
  /// Copied from the submitting thread, so that rounding does not depend on which thread runs an item.
  std::fenv_t float_environment_{};
  std::mutex mutex_;
  std::condition_variable state_changed_;
  std::jthread thread_{[this] { run_tasks(); }};
};

/// The idle workers. They are joined before a fork and at exit, and created on demand.
class ThreadPool {
 public:
  /// Calls task(0) on this thread, and task(1) to task(thread_count - 1) on workers. A worker's call is
  /// skipped if it has not started when task(0) returns.
  static void run(int thread_count, const Worker::Task& task) {
    std::vector<std::unique_ptr<Worker>> workers;
    for (int index = 1; index < thread_count; ++index) workers.push_back(instance().acquire_worker());
    for (int index = 1; index < thread_count; ++index) workers[index - 1]->submit_task(task, index);
    task(0);
    for (; !workers.empty(); workers.pop_back()) {
      workers.back()->cancel_or_wait();
      instance().release_worker(std::move(workers.back()));
    }
  }

 private:
  ThreadPool() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork(
        [] {
          instance().mutex_.lock();
          instance().idle_workers_.clear();
        },
        unlock, unlock);
    std::atexit([] {
      const std::scoped_lock lock(instance().mutex_);
      instance().idle_workers_.clear();
    });
  }

  /// Never destroyed, so that destructors of static objects can run loops.
  static ThreadPool& instance() {
    static auto* const pool = new ThreadPool;
    return *pool;
  }

  std::unique_ptr<Worker> acquire_worker() {
    const std::scoped_lock lock(mutex_);
    if (idle_workers_.empty()) return std::make_unique<Worker>();
    std::unique_ptr<Worker> worker = std::move(idle_workers_.back());
    idle_workers_.pop_back();
    return worker;
  }

  void release_worker(std::unique_ptr<Worker> worker) {
    const std::scoped_lock lock(mutex_);
    idle_workers_.push_back(std::move(worker));
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_workers_;
};

}  // namespace lichen::detail
