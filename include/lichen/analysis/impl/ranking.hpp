#pragma once

#include <lichen/analysis/ranking.hpp>
#include <lichen/stats/correlation_groups.hpp>
#include <lichen/stats/p_values.hpp>

namespace lichen::detail {

LICHEN_INLINE std::optional<Groups> resolve_grouping(const FeatureGrouping& grouping, const Dataset& data,
                                                     Notices& notices) {
  const auto& [memberships, rank, correlation] = grouping;
  require(int{memberships.has_value()} + int{rank.has_value()} + int{correlation.has_value()} <= 1,
          DiagnosticCode::incompatible_options, "groups",
          "give only one of `groups`, `group_by` and `group_correlation`");
  if (memberships) return match_groups(*memberships, data.study.feature_ids(), notices);
  if (rank) return data.study.groups(*rank);
  if (correlation) return correlation_groups(data.x, *correlation, data.study.feature_ids());
  return std::nullopt;
}

LICHEN_INLINE FeatureRanking make_ranking(const Vector& scores, const std::optional<Groups>& groups,
                                          const Ids& feature_names) {
  return {groups.has_value(), groups ? groups->names : feature_names, scores, rising_order(-scores)};
}

}  // namespace lichen::detail
