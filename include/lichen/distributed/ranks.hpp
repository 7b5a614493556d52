#pragma once

#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <format>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/core/fingerprint.hpp>
#include <lichen/core/number.hpp>
#include <lichen/core/shared_for.hpp>
#include <lichen/distributed/distributed_loop.hpp>
#include <lichen/distributed/failure.hpp>
#include <lichen/distributed/journal.hpp>
#include <lichen/distributed/record.hpp>

namespace lichen {

/// The number of processes that mpirun or srun launched for this job, or 1 if neither launched this process.
inline int count_launched_ranks() {
  // Without PMIx, srun sets SLURM_STEP_NUM_TASKS for processes that cannot communicate.
  const char* const slurm_variable =
      std::getenv("PMIX_RANK") != nullptr ? "SLURM_STEP_NUM_TASKS" : "PMI_SIZE";
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", slurm_variable, "PMI_SIZE"}) {
    if (const char* const count = std::getenv(variable)) return parse_number<int>(count).value_or(1);
  }
  return 1;
}

/// The processes of one job, which all make the same calls on the same data. This base class is a single
/// process; `<lichen/mpi.hpp>` connects several.
///
/// All communication uses one collective, an all-gather, and a failing rank calls it once more. That call
/// matches whichever exchange the other ranks reach next, so they cannot deadlock.
class Ranks : public SharedLoopHook {
 public:
  /// The function that every rank runs.
  using Job = std::function<void(Ranks&)>;
  /// Receives the failure of a job, on one rank.
  using FailureHandler = std::function<void(const Failure&)>;
  /// The type of timeouts.
  using Seconds = std::chrono::duration<double>;

  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks() override = default;

  /// The index of this process.
  [[nodiscard]] virtual int rank() const { return 0; }
  /// The number of processes.
  [[nodiscard]] virtual int size() const { return 1; }
  /// Whether this is rank 0, which should print and write the results.
  [[nodiscard]] bool is_first() const { return rank() == 0; }

  /// Calls job(*this), and returns the exit code. If it throws on any rank, it ends on all, and one rank
  /// calls `on_failure`.
  int run(const Job& job, const FailureHandler& on_failure) {
    try {
      job(*this);
      synchronize(make_fingerprint("the end"));
      return 0;
    } catch (...) {
      if (!failure_) broadcast_failure(Failure::from_current_exception());
    }
    if (is_first() || has_timed_out_) on_failure(*failure_);
    return failure_->exit_code();
  }

  /// A barrier. Throws if a rank has failed, or passes another `step`.
  void synchronize(Fingerprint step) { exchange(step, {}); }

  /// `synchronize` that also returns the message of each rank.
  std::vector<std::string> exchange(Fingerprint step, std::string_view message) {
    if (failure_) failure_->rethrow();
    std::vector<std::string> frames =
        *all_gather(make_frame({step.value(), running_status, message}), std::nullopt);
    failure_ = find_failure(frames);
    if (failure_) failure_->rethrow();
    for (std::string& frame : frames) frame.erase(0, sizeof(detail::ItemRecord::Header));
    return frames;
  }

  /// Distributes the items among the ranks. Rank 0 records them in the current Execution::journal.
  void run_shared_loop(const SharedLoop& loop, const detail::ComputeBytes& compute,
                       const detail::CollectBytes& collect) final {
    Journal* const journal = is_first() ? dynamic_cast<Journal*>(ExecutionScope::current().journal) : nullptr;
    if (size() > 1) {
      detail::DistributedLoop(loop, collect, rank(), size(), journal)
          .run(compute,
               [this](Fingerprint step, std::string_view message) { return exchange(step, message); });
    } else if (journal != nullptr) {
      journal->run_shared_loop(loop, compute, collect);
    } else {
      detail::run_local_loop(loop, all_indices(loop.count), compute, collect);
    }
  }

 protected:
  /// Whether this rank failed and the others reached no exchange before the timeout, so that they must be
  /// aborted.
  [[nodiscard]] bool has_timed_out() const { return has_timed_out_; }

 private:
  /// The `item` field of a frame.
  static constexpr Index running_status = 0;
  static constexpr Index failed_status = 1;

  /// The message of every rank, or `std::nullopt` if `timeout` expires first.
  virtual std::optional<std::vector<std::string>> all_gather(const std::string& message,
                                                             std::optional<Seconds> /*timeout*/) {
    return std::vector{message};
  }

  static std::string make_frame(const detail::ItemRecord& record) {
    std::string frame;
    record.append_to(frame);
    return frame;
  }

  static Failure add_rank_prefix(Index rank_index, Failure failure) {
    failure.message = std::format("on rank {}: {}", rank_index, failure.message);
    return failure;
  }

  void broadcast_failure(const Failure& failure) {
    // Staggered, so that only one of several failed ranks times out and reports.
    const Seconds timeout(5 + 5.0 * rank() / size());
    const auto frames = all_gather(make_frame({0, failed_status, failure.to_bytes()}), timeout);
    has_timed_out_ = !frames;
    failure_ = frames ? find_failure(*frames) : add_rank_prefix(rank(), failure);
  }

  static std::optional<Failure> find_failure(const std::vector<std::string>& frames) {
    std::vector<detail::ItemRecord> records;
    records.reserve(frames.size());
    for (std::string_view frame : frames) records.push_back(*detail::ItemRecord::pop_from(frame));
    const Indices failed_ranks =
        find_indices(std::ssize(records), [&](Index r) { return records[r].item == failed_status; });
    if (!failed_ranks.empty()) {
      const Failure first = Failure::from_bytes(records[failed_ranks[0]].payload);
      return failed_ranks.size() == records.size() ? first : add_rank_prefix(failed_ranks[0], first);
    }
    for (std::size_t r = 1; r < records.size(); ++r) {
      if (records[r].tag == records[0].tag) continue;
      return Failure{
          Failure::Kind::other,
          std::format(
              "ranks 0 and {} are not doing the same work: their fingerprints differ. All ranks need the "
              "same executable, options, input files and processor type",
              r)};
    }
    return std::nullopt;
  }

  std::optional<Failure> failure_;
  bool has_timed_out_ = false;
};

}  // namespace lichen
