#pragma once

#include <limits>
#include <string>
#include <vector>

#include <lichen/analysis/config.hpp>
#include <lichen/data/dataset.hpp>
#include <lichen/hypothesis/mmd_types.hpp>

namespace lichen {

/// The options of `run_diversity_analysis`.
struct DiversityOptions {
  /// Its filters and depth apply, by default matched depths. Its transform is ignored.
  Preparation preparation{};
  Index permutations = MmdTestOptions{}.permutations;
  /// Replaces the seed of `preparation`.
  Seed seed = default_seed;
};

/// One index of alpha diversity, and its test.
struct DiversityIndex {
  /// "observed", "shannon", "simpson" or "faith_pd".
  std::string name;
  /// For each sample of the dataset.
  Vector values{};
  /// The second group's mean less the first's, or the slope on a numeric trait, adjusted as the test is. NaN
  /// for more groups or an interaction.
  double effect = std::numeric_limits<double>::quiet_NaN();
  /// The fraction of its variance that the trait or interaction explains beyond the covariates.
  double explained = 0;
  /// For this index alone.
  double p_value = 1;
  /// Adjusted for all the indices.
  double p_adjusted = 1;
};

/// The result of `run_diversity_analysis`.
struct DiversityResult {
  /// The samples and features that were measured, and the design as it was resolved.
  Dataset data;
  /// Faith's phylogenetic diversity is last, if the study has a tree with branch lengths.
  std::vector<DiversityIndex> indices{};
  /// One p-value over all the indices.
  double p_value = 1;
  /// The permutation test, with a kernel for each index, and the tests of pairs of groups.
  MmdTest test{};
  Notices notices{};

  [[nodiscard]] bool is_significant() const { return p_value <= significance_level; }
};

/// Measures each sample's alpha diversity, and tests by permutation whether it depends on the trait. Several
/// tables count as one community, in which they have equal weight.
LICHEN_INLINE DiversityResult run_diversity_analysis(const Study& study, const StudyDesign& design,
                                                     const DiversityOptions& options = {});

}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/diversity.hpp>
#endif
