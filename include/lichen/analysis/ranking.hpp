#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lichen/analysis/config.hpp>
#include <lichen/data/dataset.hpp>
#include <lichen/data/groups.hpp>

namespace lichen {

/// Scores groups of features in place of single features. At most one field may be set.
struct FeatureGrouping {
  /// Named groups, as `read_memberships` reads them.
  std::optional<std::vector<Membership>> groups{};
  /// The taxa at this rank.
  std::optional<Rank> group_by{};
  /// Clusters in which all features correlate by at least this much.
  std::optional<double> group_correlation{};
};

/// Importance scores of features or of groups, in the order of the data.
struct FeatureRanking {
  bool is_grouped = false;
  Ids names{};
  Vector scores{};
  /// The indices of the scores in descending order. Ties keep their order.
  Indices order{};

  /// The first `max_count` entries of `order` whose score is positive.
  [[nodiscard]] Indices get_top(Index max_count) const {
    Indices top;
    for (const Index i : order) {
      if (scores[i] > 0 && std::ssize(top) < max_count) top.push_back(i);
    }
    return top;
  }
};

namespace detail {

/// The length of the lists of top features that a report shows and compares.
inline constexpr Index top_feature_count = 15;

/// Unset if `grouping` has no field set.
LICHEN_INLINE std::optional<Groups> resolve_grouping(const FeatureGrouping& grouping, const Dataset& data,
                                                     Notices& notices);

/// Takes the names of `groups` if it is set, and otherwise `feature_names`.
LICHEN_INLINE FeatureRanking make_ranking(const Vector& scores, const std::optional<Groups>& groups,
                                          const Ids& feature_names);

}  // namespace detail
}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/ranking.hpp>
#endif
