#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/core/error.hpp>
#include <lichen/core/types.hpp>

namespace lichen {

/// Sample or feature IDs. They are strings, and are never normalised.
using Ids = std::vector<std::string>;

/// A hash index from unique IDs to their indices. It views the IDs, which must outlive it.
class IdIndex {
 public:
  /// The result of `find` for an unknown ID.
  static constexpr Index not_found = -1;

  /// Throws `duplicate_name` for `parameter` if an ID occurs twice. `kind` is a noun for the message, such as
  /// "sample".
  IdIndex(std::span<const std::string> ids, std::string_view kind, std::string_view parameter = "ids")
      : IdIndex(ids, [&](Index first, Index /*second*/) {
          throw_input_error(DiagnosticCode::duplicate_name, parameter,
                            "{} '{}' occurs more than once. Remove or rename the duplicate", kind,
                            ids[first]);
        }) {}

  /// Calls on_duplicate(first, second) with the indices of each repeated ID, and keeps the first.
  template <std::invocable<Index, Index> OnDuplicate>
  IdIndex(std::span<const std::string> ids, const OnDuplicate& on_duplicate)
      : ids_(ids), slots_(std::bit_ceil(2 * ids.size() + 1), not_found) {
    for (Index i = 0; i < std::ssize(ids); ++i) {
      Index& index = slots_[find_slot(ids[i])];
      if (index == not_found) index = i;
      if (index != i) on_duplicate(index, i);
    }
  }

  /// The index of `id`, or `not_found`.
  [[nodiscard]] Index find(std::string_view id) const { return slots_[find_slot(id)]; }
  /// Whether `id` is indexed.
  [[nodiscard]] bool contains(std::string_view id) const { return find(id) != not_found; }

 private:
  /// Open addressing avoids the allocation per ID of std::unordered_map.
  [[nodiscard]] std::size_t find_slot(std::string_view id) const {
    for (std::size_t slot = std::hash<std::string_view>{}(id);; ++slot) {
      slot &= slots_.size() - 1;
      if (slots_[slot] == not_found || ids_[slots_[slot]] == id) return slot;
    }
  }

  std::span<const std::string> ids_;
  Indices slots_;
};

/// Throws `duplicate_name` for `parameter` if an ID occurs twice. `kind` is a noun for the message, such as
/// "sample".
inline void require_unique(std::span<const std::string> ids, std::string_view kind,
                           std::string_view parameter = "ids") {
  const IdIndex index(ids, kind, parameter);
}

/// The permutation that sorts `ids` in byte order.
template <detail::Deferred = void>
Indices argsort_ids(const Ids& ids) {
  Indices order = all_indices(std::ssize(ids));
  std::ranges::sort(order, [&](Index a, Index b) { return ids[a] < ids[b]; });
  return order;
}

}  // namespace lichen
