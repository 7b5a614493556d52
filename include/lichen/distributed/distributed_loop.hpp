#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <lichen/core/shared_for.hpp>
#include <lichen/distributed/completion_set.hpp>
#include <lichen/distributed/failure.hpp>
#include <lichen/distributed/journal.hpp>
#include <lichen/distributed/progress_queue.hpp>
#include <lichen/distributed/record.hpp>

namespace lichen::detail {

/// One execution of shared_for on several ranks. Items are assigned round-robin. Each rank computes its items
/// on a background thread, while its calling thread exchanges results and reports progress every 200 ms.
class DistributedLoop {
 public:
  /// Ranks::exchange.
  using Exchange = std::function<std::vector<std::string>(Fingerprint, std::string_view)>;

  /// `journal` is null except on rank 0.
  DistributedLoop(const SharedLoop& loop, const CollectBytes& collect, int rank, int rank_count,
                  Journal* journal)
      : loop_(loop),
        completed_(loop.count, collect),
        rank_(rank),
        journal_(journal),
        receive_buffers_(rank_count),
        required_count_(loop.count) {}

  void run(const ComputeBytes& compute, const Exchange& exchange) {
    const Fingerprint key = make_loop_key(loop_);
    const Indices resumed_items = send_journal_items();
    const Indices local_items =
        assign_items(copy_from_bytes<Index>(exchange(key, view_bytes(resumed_items))[0]));
    report_queued_progress();

    Execution inner{.threads = get_thread_count()};
    if (outer_.on_progress)
      inner.on_progress = [this](const Progress& progress) { progress_queue_.push(progress); };
    const std::jthread thread([&](std::stop_token stop) {
      inner.stop = std::move(stop);
      compute_items(inner, local_items, compute);
    });
    // All ranks receive the same records, so they leave this loop in the same iteration.
    while (completed_.first_incomplete() < required_count_) {
      wait_for_local_items(std::chrono::milliseconds(200));
      throw_if_cancelled();
      const std::vector<std::string> chunks = exchange(make_fingerprint(key), pop_send_chunk());
      for (std::size_t r = 0; r < chunks.size(); ++r) process_records(receive_buffers_[r] += chunks[r]);
      report_queued_progress();
    }
    if (failure_) failure_->rethrow();
  }

 private:
  enum Tag { resumed_tag, computed_tag, failed_tag };

  /// Queues the results that the journal has, and returns their items.
  Indices send_journal_items() {
    Indices items;
    if (journal_ == nullptr) return items;
    journal_->begin_loop(loop_, [&](Index item, std::string_view bytes) {
      items.push_back(item);
      send_record({resumed_tag, item, bytes});
    });
    return items;
  }

  /// This rank's items among those that were not resumed.
  [[nodiscard]] Indices assign_items(const Indices& resumed_items) const {
    std::vector<bool> is_resumed(loop_.count);
    for (const Index item : resumed_items) is_resumed.at(item) = true;
    Index assigned_count = 0;
    return find_indices(loop_.count, [&](Index item) {
      return !is_resumed[item] && assigned_count++ % std::ssize(receive_buffers_) == rank_;
    });
  }

  /// Runs on the background thread.
  void compute_items(const Execution& execution, const Indices& items, const ComputeBytes& compute) {
    std::exception_ptr exception;
    try {
      const ExecutionScope scope{execution};
      // No task name: the calling thread reports the count of all ranks.
      run_loop_items({.task = {}, .count = loop_.count, .is_sequential = loop_.is_sequential}, items,
                     [&](Index item) {
                       try {
                         send_record({computed_tag, item, compute(item)});
                       } catch (...) {
                         send_record({failed_tag, item, Failure::from_current_exception().to_bytes()});
                       }
                     });
    } catch (...) {
      exception = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    background_exception_ = exception;
    is_background_finished_ = true;
    background_finished_.notify_one();
  }

  void wait_for_local_items(std::chrono::milliseconds timeout) {
    std::unique_lock lock(mutex_);
    background_finished_.wait_for(lock, timeout, [this] { return is_background_finished_; });
    if (background_exception_) std::rethrow_exception(background_exception_);
  }

  void report_queued_progress() {
    if (!outer_.on_progress) return;
    progress_queue_.drain(outer_.on_progress);
    if (!loop_.task.empty()) outer_.on_progress({loop_.task, completed_.completed_count(), loop_.count});
  }

  void send_record(const ItemRecord& record) {
    const std::scoped_lock lock(mutex_);
    record.append_to(send_buffer_);
  }

  /// MPI counts the bytes of an exchange in an int, so a record may span several chunks.
  std::string pop_send_chunk() {
    const std::scoped_lock lock(mutex_);
    std::string chunk = send_buffer_.substr(0, (std::size_t{1} << 28) / receive_buffers_.size());
    send_buffer_.erase(0, chunk.size());
    return chunk;
  }

  /// Consumes the complete records of `buffer`.
  void process_records(std::string& buffer) {
    std::string_view remainder = buffer;
    while (const std::optional<ItemRecord> record = ItemRecord::pop_from(remainder)) {
      if (record->tag != failed_tag) {
        completed_.add_result(record->item, record->payload);
      } else if (record->item < required_count_) {
        failure_ = Failure::from_bytes(record->payload);
        required_count_ = failure_->kind == Failure::Kind::input ? record->item : 0;
      }
      if (record->tag == computed_tag && journal_ != nullptr)
        journal_->append_item(record->item, record->payload);
    }
    buffer.erase(0, buffer.size() - remainder.size());
  }

  const Execution& outer_ = ExecutionScope::current();
  const SharedLoop& loop_;
  CompletionSet completed_;
  int rank_;
  Journal* journal_;
  /// One per rank.
  std::vector<std::string> receive_buffers_;
  /// The items below this index must complete. After an InputError it is the failed item, so that the error
  /// of the lowest item is rethrown, as in one process.
  Index required_count_;
  std::optional<Failure> failure_;
  ProgressQueue progress_queue_;

  /// Guards the members below it.
  std::mutex mutex_;
  std::condition_variable background_finished_;
  bool is_background_finished_ = false;
  std::exception_ptr background_exception_;
  std::string send_buffer_;
};

}  // namespace lichen::detail
