#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <stop_token>
#include <string_view>
#include <thread>
#include <utility>

#include <lichen/core/cgroup.hpp>
#include <lichen/core/error.hpp>
#include <lichen/core/number.hpp>
#include <lichen/core/shared_loop_hook.hpp>
#include <lichen/core/types.hpp>

#ifdef __linux__
#include <sched.h>
#endif

namespace lichen {

/// The state of a running task.
struct Progress {
  /// The name of the task. The view is valid only during the callback.
  std::string_view task;
  /// The number of completed steps.
  Index done = 0;
  /// The number of steps.
  Index total = 0;
};

/// Threads, cancellation, progress and distribution. No result depends on them.
struct Execution {
  /// The thread count. 0 selects all available cores, or under MPI this rank's fraction of them.
  int threads = 0;
  /// After a stop request, the next step of a computation throws Cancelled.
  std::stop_token stop{};
  /// Called only on the thread that created the ExecutionScope, also while it waits for worker threads. Tasks
  /// nest: those inside the first item of a loop are reported too. An exception from it ends the computation.
  std::function<void(const Progress&)> on_progress{};
  /// The Ranks among which shared_for distributes its items. Only one thread of each process may use them.
  SharedLoopHook* ranks = nullptr;
  /// The Journal in which shared_for records completed items. With `ranks`, only that of rank 0 is used.
  SharedLoopHook* journal = nullptr;
};

/// Sets the Execution of every lichen call that this thread makes during the lifetime of the scope.
///
///     const lichen::ExecutionScope scope{{.threads = 4, .stop = source.get_token()}};
class ExecutionScope {
 public:
  /// The upper limit of Execution::threads.
  static constexpr int max_threads = 4096;

  /// Replaces the enclosing scope's Execution; no field is inherited.
  explicit ExecutionScope(Execution execution) : execution_(std::move(execution)), outer_(innermost) {
    require_between("threads", execution_.threads, 0, max_threads);
    innermost = &execution_;
  }
  ExecutionScope(const ExecutionScope&) = delete;
  ExecutionScope& operator=(const ExecutionScope&) = delete;
  ~ExecutionScope() { innermost = outer_; }

  /// The Execution of this thread's innermost scope, or the defaults outside any scope.
  static const Execution& current() {
    static const Execution defaults;
    return innermost != nullptr ? *innermost : defaults;
  }

 private:
  static inline thread_local const Execution* innermost = nullptr;

  Execution execution_;
  const Execution* outer_;
};

namespace detail {

/// The number of cores in the affinity mask of this process.
inline int count_affinity_cores() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

/// The minimum of a positive `cpu_quota`, rounded up, and the text `cpus_per_task` if it is a positive
/// integer.
inline int compute_core_limit(double cpu_quota, const char* cpus_per_task) {
  const auto limit = static_cast<int>(std::min<double>(std::ceil(cpu_quota), ExecutionScope::max_threads));
  const int task_limit = cpus_per_task != nullptr ? parse_number<int>(cpus_per_task).value_or(0) : 0;
  return task_limit > 0 ? std::min(limit, task_limit) : limit;
}

}  // namespace detail

/// The number of cores that this process may use: the minimum of its affinity mask, its cgroup's CPU quota
/// and `SLURM_CPUS_PER_TASK`. The last two are read once.
inline int count_available_cores() {
  static const int limit =
      detail::compute_core_limit(detail::read_cgroup_cpu_quota(), std::getenv("SLURM_CPUS_PER_TASK"));
  return std::min(detail::count_affinity_cores(), limit);
}

/// The maximum number of threads of a parallel loop that starts on this thread.
inline int get_thread_count() {
  const Execution& execution = ExecutionScope::current();
  if (execution.threads > 0) return execution.threads;
  const int rank_core_count = execution.ranks != nullptr ? execution.ranks->core_count() : 0;
  return rank_core_count > 0 ? rank_core_count : count_available_cores();
}

/// Throws Cancelled if the current stop token has a stop request.
inline void throw_if_cancelled() {
  if (ExecutionScope::current().stop.stop_requested()) throw Cancelled{};
}

/// Checks for cancellation, then reports a step of a serial task.
inline void report_progress(const Progress& progress) {
  throw_if_cancelled();
  if (const auto& callback = ExecutionScope::current().on_progress) callback(progress);
}

}  // namespace lichen
