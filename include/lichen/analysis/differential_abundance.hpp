#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <lichen/analysis/config.hpp>
#include <lichen/data/dataset.hpp>

namespace lichen {

/// The options of `run_differential_abundance`.
struct DifferentialAbundanceOptions {
  /// The filters and the treatment of depth. The table must hold abundances, and is not transformed.
  Preparation preparation{};
  /// The group that the others are compared with. Unset compares every pair of up to 6 groups, and otherwise
  /// each group with the first.
  std::optional<std::string> reference{};
  /// Seeds only rarefaction to a fixed depth. The test itself draws no random numbers.
  Seed seed = default_seed;
};

/// The effect on one feature. Every member is NaN if the feature was not tested.
struct AbundanceEffect {
  /// Relative to the typical feature of its table, and per unit of a numeric trait.
  double log2_fold_change = std::numeric_limits<double>::quiet_NaN();
  /// The lower end of its 95% confidence interval.
  double low = log2_fold_change;
  /// The upper end.
  double high = log2_fold_change;
  /// The natural logarithm of the odds ratio of presence, at matched depths and covariates.
  double log_odds_ratio = log2_fold_change;
  /// Of the feature alone, for any change in abundance or presence.
  double p_value = log2_fold_change;
  /// The false discovery rate at which it is selected. It can be below `p_value` in a clade that shifts.
  double q_value = log2_fold_change;

  [[nodiscard]] bool is_significant() const { return q_value <= significance_level; }
};

/// One comparison, for every feature.
struct AbundanceContrast {
  /// Such as "treated vs control", or "per unit of age".
  std::string name{};
  /// The cohort whose samples were compared, or empty for all samples.
  std::string cohort{};
  std::vector<AbundanceEffect> effects{};
  /// For each table, the change in the relative abundance of its typical feature. Adding it to an effect
  /// gives the change as a fraction of all reads.
  std::vector<double> typical_log2_fold_changes{};
};

/// Related features that shift together.
struct CladeEffect {
  /// The taxon, or "relatives of" a prevalent member.
  std::string name{};
  /// A rank such as "genus", or else "tree" or "sequences".
  std::string level{};
  /// The comparison in which it shifts.
  std::string contrast{};
  /// Its tested members, as indices of `Study::feature_ids`.
  Indices features{};
  /// The mean over the members, weighted by precision.
  double log2_fold_change = 0;
  double p_value = 1;
  /// Controls the false discovery rate over the clades of all levels.
  double q_value = 1;
};

/// The result of `run_differential_abundance`. Vectors by feature follow `data.study.feature_ids()`.
struct DifferentialAbundanceResult {
  /// The samples and features, with all reads, and the design as it was resolved.
  Dataset data;
  /// With several contrasts, the overall test and the effect of the feature's leading contrast.
  std::vector<AbundanceEffect> features{};
  /// Why each feature was not tested, or an empty string.
  Ids skip_reasons{};
  /// The fraction of samples that have each feature (row), in each group or else overall.
  Matrix prevalences{};
  std::vector<AbundanceContrast> contrasts{};
  /// For each feature, the index of the contrast with its smallest p-value.
  Indices leading_contrasts{};
  /// Each contrast within each cohort that allows it.
  std::vector<AbundanceContrast> cohort_contrasts{};
  /// The significant clades, by q-value. Those of one contrast do not overlap.
  std::vector<CladeEffect> clades{};
  /// The number of clades that were tested.
  Index clade_count = 0;
  /// Of the hypothesis that no feature changes: the smallest q-value.
  double p_value = 1;
  Notices notices{};

  /// The tested features, by q-value and then p-value.
  [[nodiscard]] Indices rank_features() const {
    Indices order = find_indices(std::ssize(features), [&](Index j) { return skip_reasons[j].empty(); });
    std::ranges::stable_sort(order, {},
                             [&](Index j) { return std::pair(features[j].q_value, features[j].p_value); });
    return order;
  }

  /// Those whose q-value is at most `significance_level`, in that order.
  [[nodiscard]] Indices find_significant() const {
    Indices order = rank_features();
    std::erase_if(order, [&](Index j) { return !features[j].is_significant(); });
    return order;
  }
};

/// Tests each feature, and each clade of a taxonomy, tree or sequences, for a change in abundance or presence
/// with the trait. With `design.interaction`, it tests whether that change depends on a second column.
LICHEN_INLINE DifferentialAbundanceResult run_differential_abundance(
    const Study& study, const StudyDesign& design, const DifferentialAbundanceOptions& options = {});

}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/differential_abundance.hpp>
#endif
