#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <lichen/data/ids.hpp>
#include <lichen/data/trait.hpp>

namespace lichen {

/// Named sets of features. They may overlap, and need not cover every feature.
struct Groups {
  /// The name of each group.
  Ids names{};
  /// The feature indices of each group.
  std::vector<Indices> members{};

  /// The number of groups.
  [[nodiscard]] Index size() const { return std::ssize(members); }

  /// Disjoint groups, from the group of each feature.
  static Groups from_labels(const Labels& labels) { return {labels.levels(), labels.members()}; }

  /// Throws an InputError for an empty group, a member that is not below `feature_count`, or a duplicate
  /// member.
  void check(Index feature_count) const {
    require_size("groups", "names", std::ssize(names), size());
    Indices last_group(feature_count, -1);
    for (Index g = 0; g < size(); ++g) {
      require(!members[g].empty(), DiagnosticCode::empty_input, "groups",
              "group '{}' has 0 features, expected at least 1", names[g]);
      for (const Index feature : members[g]) {
        require(feature >= 0 && feature < feature_count, DiagnosticCode::out_of_range, "groups",
                "group '{}' contains feature {}, expected an index from 0 to {}", names[g], feature,
                feature_count - 1);
        require(std::exchange(last_group[feature], g) != g, DiagnosticCode::duplicate_name, "groups",
                "group '{}' contains feature {} more than once", names[g], feature);
      }
    }
  }
};

/// Assigns a feature to a group.
struct Membership {
  std::string feature;  ///< The feature ID.
  std::string group;    ///< The group name.
};

/// The groups of `features`, sorted by name. Memberships of other features are ignored, because filtering
/// removes features. A notice lists the features that are in no group.
template <detail::Deferred = void>
Groups match_groups(const std::vector<Membership>& memberships, const Ids& features, Notices& notices) {
  const IdIndex index(features, "feature", "features");
  std::map<std::string, Indices> members_by_name;
  std::vector<bool> is_grouped(features.size());
  for (const Membership& membership : memberships) {
    const Index feature = index.find(membership.feature);
    if (feature == IdIndex::not_found) continue;
    members_by_name[membership.group].push_back(feature);
    is_grouped[feature] = true;
  }
  require(!members_by_name.empty(), DiagnosticCode::unmatched_ids, "groups",
          "`groups` lists none of the table's features ({}). List each feature ID, followed by its group",
          format_quoted_list(features, 3));
  Groups groups;
  for (auto& [name, members] : members_by_name) {
    std::ranges::sort(members);
    members.erase(std::unique(members.begin(), members.end()), members.end());
    groups.names.push_back(name);
    groups.members.push_back(std::move(members));
  }
  const Ids ungrouped =
      select(features, find_indices(std::ssize(features), [&](Index j) { return !is_grouped[j]; }));
  if (!ungrouped.empty()) {
    add_notice(notices, DiagnosticCode::unmatched_ids, "groups", "No group is assigned to {}: {}.",
               format_count(std::ssize(ungrouped), "feature"), format_quoted_list(ungrouped));
  }
  return groups;
}

}  // namespace lichen
