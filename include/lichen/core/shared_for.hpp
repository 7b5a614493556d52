#pragma once

#include <concepts>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/core/bytes.hpp>
#include <lichen/core/fingerprint.hpp>
#include <lichen/core/parallel.hpp>
#include <lichen/core/shared_loop_hook.hpp>

namespace lichen {

/// Describes a loop of shared_for.
struct SharedLoop {
  /// The name under which progress is reported.
  std::string_view task;
  /// The number of items.
  Index count = 0;
  /// A fingerprint of the loop's inputs. It must be equal on all ranks, and match the records of a journal.
  Fingerprint key{};
  /// Whether a process runs one item at a time, with all its threads. For items that need much memory.
  bool is_sequential = false;
};

namespace detail {

/// Identifies a loop across ranks and runs.
inline Fingerprint make_loop_key(const SharedLoop& loop) {
  return make_fingerprint(loop.task, loop.count, loop.key);
}

/// Calls `body` for some items of `loop`. Progress counts the other items as complete.
inline void run_loop_items(const SharedLoop& loop, const Indices& items,
                           const std::function<void(Index)>& body) {
  // Removes the hooks, so that nested loops are never shared, even if only one item remains.
  const Execution& outer = ExecutionScope::current();
  Execution inner{.threads = get_thread_count(), .stop = outer.stop};
  if (outer.on_progress) inner.on_progress = std::cref(outer.on_progress);
  const ExecutionScope scope{std::move(inner)};

  Progress progress{loop.task, loop.count - std::ssize(items), loop.count};
  if (!loop.is_sequential && items.size() > 1) {
    ParallelLoop::run(progress, [&](Index i, int /*worker*/) { body(items[i]); });
    return;
  }
  const bool reports_progress = !loop.task.empty() && outer.on_progress;
  if (reports_progress) outer.on_progress(progress);
  for (const Index item : items) {
    parallel_for(1, [&](Index) { body(item); });
    ++progress.done;
    if (reports_progress) outer.on_progress(progress);
  }
}

/// Computes `items` in this process, and serialises the calls of `collect`.
inline void run_local_loop(const SharedLoop& loop, const Indices& items, const ComputeBytes& compute,
                           const CollectBytes& collect) {
  std::mutex mutex;
  run_loop_items(loop, items, [&](Index item) {
    const std::string bytes = compute(item);
    const std::scoped_lock lock(mutex);
    collect(item, bytes);
  });
}

inline void dispatch_shared_loop(const SharedLoop& loop, const ComputeBytes& compute,
                                 const CollectBytes& collect) {
  throw_if_cancelled();
  if (loop.count <= 1) {
    if (loop.count == 1) collect(0, compute(0));
    return;
  }
  const Execution& execution = ExecutionScope::current();
  if (SharedLoopHook* const hook = execution.ranks != nullptr ? execution.ranks : execution.journal) {
    hook->run_shared_loop(loop, compute, collect);
  } else {
    run_local_loop(loop, all_indices(loop.count), compute, collect);
  }
}

}  // namespace detail

/// Maps an item to a PlainArray. It must have no side effects, because it may run in another process.
template <class Compute>
concept ItemFunction =
    std::invocable<const Compute&, Index> && PlainArray<std::invoke_result_t<const Compute&, Index>>;

/// The element type of an ItemFunction's result.
template <ItemFunction Compute>
using ItemValue = detail::ArrayElement<std::invoke_result_t<const Compute&, Index>>;

/// A parallel loop whose items the current Execution may distribute among ranks and resume from a journal. On
/// every rank, collect(item, compute(item)) is called for each item, one call at a time and in any order.
template <ItemFunction Compute, std::invocable<Index, std::span<const ItemValue<Compute>>> Collect>
void shared_for(const SharedLoop& loop, const Compute& compute, const Collect& collect) {
  detail::dispatch_shared_loop(
      loop, [&compute](Index item) { return std::string(detail::view_bytes(compute(item))); },
      [&collect](Index item, std::string_view bytes) {
        collect(item,
                std::span<const ItemValue<Compute>>(detail::copy_from_bytes<ItemValue<Compute>>(bytes)));
      });
}

/// shared_for that returns the results in item order.
template <ItemFunction Compute>
std::vector<std::vector<ItemValue<Compute>>> shared_map(const SharedLoop& loop, const Compute& compute) {
  std::vector<std::vector<ItemValue<Compute>>> results(loop.count);
  shared_for(loop, compute, [&results](Index item, std::span<const ItemValue<Compute>> values) {
    results[item].assign(values.begin(), values.end());
  });
  return results;
}

}  // namespace lichen
