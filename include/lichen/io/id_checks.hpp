#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include <lichen/data/ids.hpp>

namespace lichen::detail {

/// An index of `ids`, which must outlive it, that tolerates duplicates: a lookup finds the first occurrence.
inline IdIndex make_id_index(const Ids& ids) {
  return {ids, [](Index /*first*/, Index /*second*/) {}};
}

/// The index of the first ID that equals an earlier one, or `ids.size()` if all are distinct.
inline Index find_duplicate_id(const Ids& ids) {
  const IdIndex index = make_id_index(ids);
  Index i = 0;
  while (i < std::ssize(ids) && index.find(ids[i]) == i) ++i;
  return i;
}

inline bool has_duplicate_id(const Ids& ids) { return find_duplicate_id(ids) < std::ssize(ids); }

inline Index count_matching_ids(const Ids& ids, const IdIndex& targets) {
  return std::ranges::count_if(ids, [&](const std::string& id) { return targets.contains(id); });
}

/// Throws for an empty or duplicate ID. `locations` numbers each ID in `unit`s, such as "line" or "column".
inline void require_valid_ids(const Ids& ids, const Indices& locations, std::string_view unit) {
  for (Index i = 0; i < std::ssize(ids); ++i) {
    require(!ids[i].empty(), DiagnosticCode::missing_id, "path",
            "{0} {1} has no ID. Add one, or delete the {0} if it is not data", unit, locations[i]);
  }
  const IdIndex checked(ids, [&](Index first, Index second) {
    throw_input_error(DiagnosticCode::duplicate_name, "path",
                      "the ID '{}' appears twice, in {}s {} and {}. Remove or rename one", ids[first], unit,
                      locations[first], locations[second]);
  });
}

/// The same for IDs that are numbered from 1.
inline void require_valid_ids(const Ids& ids, std::string_view unit) {
  Indices numbers = all_indices(std::ssize(ids));
  for (Index& number : numbers) ++number;
  require_valid_ids(ids, numbers, unit);
}

}  // namespace lichen::detail
