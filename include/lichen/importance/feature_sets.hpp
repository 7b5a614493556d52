#pragma once

#include <optional>
#include <vector>

#include <lichen/data/groups.hpp>

namespace lichen::detail {

/// The sets to score: the members of each group, or one set per feature if `groups` is unset.
inline std::vector<Indices> make_feature_sets(const std::optional<Groups>& groups, Index feature_count) {
  if (groups) {
    groups->check(feature_count);
    return groups->members;
  }
  std::vector<Indices> sets(feature_count);
  for (Index j = 0; j < feature_count; ++j) sets[j] = {j};
  return sets;
}

}  // namespace lichen::detail
