#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <lichen/analysis/config.hpp>
#include <lichen/data/dataset.hpp>
#include <lichen/data/distance_matrix.hpp>
#include <lichen/hypothesis/mmd_types.hpp>

namespace lichen {

/// The options of `run_kernel_test`.
struct KernelTestOptions {
  /// By default, matched depths and then centred log-ratios.
  Preparation preparation{};
  /// Kernel names. Unset selects `distances` if that is set, and otherwise every default kernel that the
  /// study's files allow.
  std::optional<std::vector<std::string>> kernels{};
  Index permutations = MmdTestOptions{}.permutations;
  /// Uses the unbiased squared MMD, for two groups of independent samples without covariates.
  bool unbiased = false;
  /// Also computes principal coordinates.
  bool ordinate = true;
  /// Replaces the seed of `preparation`.
  Seed seed = default_seed;
  /// The user's own distances, as the kernel "distances". They are joined by sample ID and used as given.
  std::optional<DistanceMatrix> distances{};
  /// Excludes the samples that `distances` lacks, instead of throwing `unmatched_ids`.
  bool drop_unmatched = false;
  /// Also computes the table of terms, and tests the dispersion of groups.
  bool follow_up = true;
};

/// The first two principal coordinates of the samples.
struct SampleOrdination {
  /// The index in the dataset of each row of `coordinates`.
  Indices samples{};
  Matrix coordinates{};
  /// The fraction of the total variation on each axis.
  Vector explained{};
};

/// A row of PERMANOVA's table: what one metadata column adds to all the others.
struct TermTest {
  /// The column's name, or "trait:column" for the interaction.
  std::string term;
  Index degrees_of_freedom = 0;
  double sum_of_squares = 0;
  /// R^2.
  double explained = 0;
  /// NaN if the term or the residuals have no variation, and for an interaction.
  double pseudo_f = std::numeric_limits<double>::quiet_NaN();
  /// NaN if the design allows no test, and for a covariate with over 50 degrees of freedom.
  double p_value = std::numeric_limits<double>::quiet_NaN();
};

/// How the groups differ, under one kernel.
struct GroupDifference {
  std::string kernel;
  /// If the dispersions differ, that of a test that allows for it.
  double location_p_value = 1;
  /// NaN if the design allows no test.
  double dispersion_p_value = 1;
  /// Requires that the overall test is significant too.
  bool in_location = false;
  bool in_dispersion = false;
  /// Whether location was tested again by sign flips.
  bool used_sign_flips = false;
};

/// The result of `run_kernel_test`.
struct KernelTestResult {
  /// The samples and features that were tested, and the design as it was resolved.
  Dataset data;
  /// One p-value over all kernels.
  double p_value = 1;
  /// Each kernel's statistic, and the tests of dispersion and of pairs of groups.
  MmdTest test{};
  /// Under `primary_kernel`.
  std::optional<SampleOrdination> ordination{};
  Notices notices{};
  /// The distance of the headline R^2, which never depends on the results: "distances" if those are given,
  /// and otherwise "bray-curtis". If that was not tested, and there are over 5,000 samples or the tables are
  /// not abundances, it is "linear" if tested and else the first kernel.
  std::string reference_kernel{};
  /// The R^2 of the trait, or of its interaction, under `reference_kernel`.
  double explained = 0;
  /// The only kernel that was tested, or else `reference_kernel`.
  std::string primary_kernel{};
  /// The trait, each covariate and any interaction, under `primary_kernel`.
  std::vector<TermTest> terms{};
  /// Set if `test.dispersions` is not empty.
  std::optional<GroupDifference> difference{};

  [[nodiscard]] bool is_significant() const { return p_value <= significance_level; }
};

/// Tests by permutation whether the communities depend on the trait.
LICHEN_INLINE KernelTestResult run_kernel_test(const Study& study, const StudyDesign& design,
                                               const KernelTestOptions& options = {});

namespace detail {

inline constexpr Index max_plotted_samples = 2000;

/// All samples in random order, truncated to `max_count`.
inline Indices select_plotted_samples(Index sample_count, Index max_count = max_plotted_samples) {
  Indices samples = all_indices(sample_count);
  RandomStream(default_seed, "plotted samples").shuffle(samples);
  samples.resize(std::min(sample_count, max_count));
  return samples;
}

}  // namespace detail
}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/kernel_test.hpp>
#endif
