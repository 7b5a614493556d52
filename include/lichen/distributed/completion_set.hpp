#pragma once

#include <string_view>
#include <vector>

#include <lichen/core/shared_loop_hook.hpp>
#include <lichen/core/types.hpp>

namespace lichen::detail {

/// Tracks the completed items of a loop, and passes each to `collect` once. Not thread-safe.
class CompletionSet {
 public:
  CompletionSet(Index item_count, const CollectBytes& collect)
      : collect_(collect), is_complete_(item_count) {}

  [[nodiscard]] Index completed_count() const { return completed_count_; }
  /// The lowest incomplete item, or the item count.
  [[nodiscard]] Index first_incomplete() const { return first_incomplete_; }

  [[nodiscard]] Indices find_incomplete_items() const {
    return find_indices(std::ssize(is_complete_), [&](Index item) { return !is_complete_[item]; });
  }

  /// Ignores an item that is already complete.
  void add_result(Index item, std::string_view bytes) {
    if (is_complete_.at(item)) return;
    collect_(item, bytes);
    is_complete_[item] = true;
    ++completed_count_;
    while (first_incomplete_ < std::ssize(is_complete_) && is_complete_[first_incomplete_])
      ++first_incomplete_;
  }

 private:
  const CollectBytes& collect_;
  std::vector<bool> is_complete_;
  Index completed_count_ = 0;
  Index first_incomplete_ = 0;
};

}  // namespace lichen::detail
