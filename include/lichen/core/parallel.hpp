#pragma once

#include <algorithm>
#include <concepts>
#include <string_view>
#include <vector>

#include <lichen/core/execution.hpp>
#include <lichen/core/parallel_loop.hpp>
#include <lichen/core/types.hpp>

namespace lichen {

/// Consecutive indices.
struct Range {
  Index begin = 0;  ///< The first index.
  Index size = 0;   ///< The number of indices.

  /// One past the last index.
  [[nodiscard]] Index end() const { return begin + size; }
};

/// A partition of indices into ranges. It never depends on the thread count, so neither does rounding.
struct Blocks {
  Index total = 0;  ///< The number of indices.
  Index width = 1;  ///< The size of every block except the last.

  /// The number of blocks.
  [[nodiscard]] Index count() const { return (total + width - 1) / width; }
  /// The indices of one block.
  Range operator[](Index block) const { return {block * width, std::min(width, total - block * width)}; }
};

namespace detail {

/// `task` if a dense operation has more than 1e10 multiply-adds, and otherwise the empty name, which is not
/// reported.
inline std::string_view get_task_name_if_slow(std::string_view task, Index row_count, Index column_count,
                                              Index term_count) {
  return static_cast<double>(row_count * column_count) * static_cast<double>(term_count) > 1e10
             ? task
             : std::string_view{};
}

}  // namespace detail

/// Calls body(item) for each item below `count`, on the threads of the current ExecutionScope, and reports
/// progress under the name `task`. If items throw, the exception of the lowest one is rethrown.
template <std::invocable<Index> Body>
void parallel_for(std::string_view task, Index count, const Body& body) {
  detail::ParallelLoop::run({task, 0, count}, [&body](Index item, int /*worker*/) { body(item); });
}

/// parallel_for without progress reports.
template <std::invocable<Index> Body>
void parallel_for(Index count, const Body& body) {
  parallel_for({}, count, body);
}

/// parallel_for with one Scratch object per thread, which is passed to body(item, scratch).
template <std::default_initializable Scratch, std::invocable<Index, Scratch&> Body>
void parallel_for_with(std::string_view task, Index count, const Body& body) {
  struct alignas(64) Padded {
    Scratch scratch;
  };
  std::vector<Padded> per_worker(get_thread_count());
  detail::ParallelLoop::run({task, 0, count},
                            [&](Index item, int worker) { body(item, per_worker[worker].scratch); });
}

}  // namespace lichen
