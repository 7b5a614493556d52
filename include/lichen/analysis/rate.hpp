#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lichen/analysis/ranking.hpp>
#include <lichen/importance/rate_options.hpp>

namespace lichen {

/// How an analysis ranks features. By default it scores the z-scores of their effects in a linear Gaussian
/// process on standardised features, which for relative abundances and their fitted transforms are
/// fourth roots.
struct RateRankingOptions {
  /// If this or `divergence` is set, the scores are the published RATE of the best kernel's fit.
  std::optional<Projection> projection{};
  std::optional<Divergence> divergence{};
  /// Corrects a group's divergence for its size.
  bool correct_for_size = RateOptions{}.correct_for_size;
  /// Feature IDs. The other features are ranked conditionally on these having no effect.
  Ids given{};
  /// Without a grouping, also ranks the lowest informative taxonomic rank, or else clusters of correlated
  /// features.
  bool select_groups = false;
};

/// RATE scores, with the terms behind them and their tests.
struct RateRanking : FeatureRanking {
  /// The signed posterior mean of each effect. With more than two classes, it is that on `classes`.
  Vector effects{};
  Vector divergences{};
  /// Of the permutation test of each z-score, also if the scores are the published RATE.
  Vector p_values{};
  /// The p-values adjusted for the false discovery rate.
  Vector q_values{};
  /// With more than two classes, the one on which each effect is highest, against the rest. Otherwise empty.
  Indices classes{};

  /// The entries of `order` whose q-value is at most `significance_level`.
  [[nodiscard]] Indices find_significant() const {
    Indices significant = order;
    std::erase_if(significant, [&](Index i) { return q_values[i] > significance_level; });
    return significant;
  }
};

/// RATE for features, and GroupRATE if there are groups.
struct RateRankings {
  RateRanking features{};
  std::optional<RateRanking> groups{};
  /// The members of those groups.
  Groups group_members{};
  /// What the groups are, as a plural such as "genera".
  std::string group_description{};
  /// True if the grouping was given, and false if `select_groups` chose it.
  bool is_grouping_explicit = false;
  /// Whether the scores are the published RATE.
  bool is_published = false;
  double ridge_penalty = 0;
  /// Of the primary ranking.
  double entropic_distance = 0;
  /// Of the primary ranking.
  double effective_sample_size = 0;

  /// The groups if the grouping was given, and otherwise the features.
  [[nodiscard]] const RateRanking& get_primary() const { return is_grouping_explicit ? *groups : features; }
};

namespace detail {

/// Fourth roots stabilise the variance of proportions. The other transforms are logarithmic already, or are
/// not of abundances.
inline bool is_ranked_on_roots(Transform transform) {
  return transform == Transform::relative || transform == Transform::sum || uses_distributions(transform);
}

}  // namespace detail
}  // namespace lichen
