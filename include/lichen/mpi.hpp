#pragma once

// Runs a job on the ranks of an MPI program. Link lichen::mpi. <lichen/lichen.hpp> does not include this
// header.

#include <algorithm>
#include <chrono>
#include <numeric>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <mpi.h>

#include <lichen/core/execution.hpp>
#include <lichen/distributed.hpp>

#ifdef __linux__
#include <sched.h>
#endif

namespace lichen {
namespace detail {

/// The cores in the affinity mask of this process, in ascending order.
inline Indices get_allowed_cores() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) {
    return find_indices(CPU_SETSIZE, [&](Index core) { return CPU_ISSET(core, &mask); });
  }
#endif
  return all_indices(count_affinity_cores());
}

/// MPI's default error handler aborts the job, so return codes are not checked.
class MpiRanks final : public Ranks {
 public:
  explicit MpiRanks(MPI_Comm communicator) {
    MPI_Comm_dup(communicator, &communicator_);
    MPI_Comm_rank(communicator_, &rank_);
    MPI_Comm_size(communicator_, &size_);
    message_sizes_.resize(size_);
    core_count_ = compute_core_count();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] int core_count() const override { return core_count_; }

  /// Call this after `run`.
  void finalize(int exit_code) {
    if (has_timed_out()) MPI_Abort(communicator_, exit_code);
    // The launcher kills all ranks when one exits with an error, so none may exit before the error is
    // reported.
    MPI_Barrier(communicator_);
    MPI_Comm_free(&communicator_);
  }

 private:
  /// Each allowed core contributes the reciprocal of the number of ranks that may use it. The ranks of a
  /// node also divide its CPU quota.
  [[nodiscard]] int compute_core_count() const {
    const Indices allowed_cores = get_allowed_cores();
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(communicator_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    auto node_core_count = static_cast<int>(allowed_cores.back() + 1);
    MPI_Allreduce(MPI_IN_PLACE, &node_core_count, 1, MPI_INT, MPI_MAX, node);
    std::vector<int> ranks_per_core(node_core_count);
    for (const Index core : allowed_cores) ranks_per_core[core] = 1;
    MPI_Allreduce(MPI_IN_PLACE, ranks_per_core.data(), node_core_count, MPI_INT, MPI_SUM, node);
    int node_rank_count = 1;
    MPI_Comm_size(node, &node_rank_count);
    MPI_Comm_free(&node);
    double sum = 1e-9;  // Offsets rounding error before the truncation.
    for (const Index core : allowed_cores) sum += 1.0 / ranks_per_core[core];
    sum = std::min(sum, read_cgroup_cpu_quota() / node_rank_count);
    return std::clamp(static_cast<int>(sum), 1, count_available_cores());
  }

  std::optional<std::vector<std::string>> all_gather(const std::string& message,
                                                     std::optional<Seconds> timeout) override {
    local_size_ = static_cast<int>(message.size());
    MPI_Iallgather(&local_size_, 1, MPI_INT, message_sizes_.data(), 1, MPI_INT, communicator_, &request_);
    if (!wait_for_request(timeout)) return std::nullopt;
    std::vector<int> offsets(size_ + 1);
    std::partial_sum(message_sizes_.begin(), message_sizes_.end(), offsets.begin() + 1);
    std::string buffer(offsets.back(), '\0');
    MPI_Allgatherv(message.data(), local_size_, MPI_BYTE, buffer.data(), message_sizes_.data(),
                   offsets.data(), MPI_BYTE, communicator_);
    std::vector<std::string> messages(size_);
    for (int r = 0; r < size_; ++r) messages[r] = buffer.substr(offsets[r], message_sizes_[r]);
    return messages;
  }

  /// Polls with back-off, because MPI_Wait busy-waits on a core that the worker threads need.
  bool wait_for_request(std::optional<Seconds> timeout) {
    const auto start = std::chrono::steady_clock::now();
    while (true) {
      int is_complete = 0;
      MPI_Test(&request_, &is_complete, MPI_STATUS_IGNORE);
      if (is_complete != 0) return true;
      const Seconds elapsed = std::chrono::steady_clock::now() - start;
      if (timeout && elapsed > *timeout) return false;
      std::this_thread::sleep_for(std::min(elapsed / 4, Seconds(1e-3)));
    }
  }

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int core_count_ = 1;
  /// The request and its buffers are members, because the request stays active after a timeout.
  MPI_Request request_ = MPI_REQUEST_NULL;
  int local_size_ = 0;
  std::vector<int> message_sizes_;
};

/// Throws unless MPI, which has been initialised, can run a job from this thread. It does not communicate.
inline void require_usable_mpi() {
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  require(is_finalized == 0, DiagnosticCode::incompatible_options, "communicator",
          "MPI has been finalised and cannot be restarted. To run several jobs, call MPI_Init_thread before "
          "the first and MPI_Finalize after the last");
  int world_size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &world_size);
  require(
      world_size >= count_launched_ranks(), DiagnosticCode::incompatible_options, "communicator",
      "the launcher started {} processes, but MPI_COMM_WORLD has size {}, so each would do the whole job. "
      "Use the launcher of the MPI library that this program is linked to",
      count_launched_ranks(), world_size);
  int thread_level = MPI_THREAD_SINGLE;
  int is_main_thread = 0;
  MPI_Query_thread(&thread_level);
  MPI_Is_thread_main(&is_main_thread);
  require(thread_level >= MPI_THREAD_FUNNELED, DiagnosticCode::incompatible_options, "communicator",
          "the MPI thread level is MPI_THREAD_SINGLE, expected at least MPI_THREAD_FUNNELED");
  require(is_main_thread != 0 || thread_level >= MPI_THREAD_SERIALIZED, DiagnosticCode::incompatible_options,
          "communicator",
          "the MPI thread level is MPI_THREAD_FUNNELED, expected at least MPI_THREAD_SERIALIZED for a call "
          "from a thread that did not initialise MPI");
}

}  // namespace detail

/// Calls job(ranks) on every rank, and returns the exit code: 0, 2 for an InputError, or 1. If `job` throws
/// on any rank it ends on all, and one of them calls `on_failure`. If the others reach no shared loop within
/// 5 to 10 seconds, the failed rank calls `on_failure` and aborts the job.
///
/// Initialises and finalises MPI, unless the caller has initialised it (with MPI_THREAD_FUNNELED or higher).
/// In a process that was launched alone it does neither, and `job` runs as the only rank. If MPI is
/// finalised, provides too low a thread level or has fewer ranks than the launcher started, `job` is not
/// called, and every process passes an InputError to `on_failure`.
inline int run_with_mpi(const Ranks::Job& job, const Ranks::FailureHandler& on_failure,
                        MPI_Comm communicator = MPI_COMM_WORLD) {
  int was_initialized = 0;
  MPI_Initialized(&was_initialized);
  if (was_initialized == 0) {
    if (count_launched_ranks() == 1) return Ranks().run(job, on_failure);
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  int exit_code = Ranks().run([](Ranks& /*ranks*/) { detail::require_usable_mpi(); }, on_failure);
  if (exit_code == 0) {
    detail::MpiRanks ranks(communicator);
    exit_code = ranks.run(job, on_failure);
    ranks.finalize(exit_code);
  }
  if (was_initialized == 0) MPI_Finalize();
  return exit_code;
}

}  // namespace lichen
