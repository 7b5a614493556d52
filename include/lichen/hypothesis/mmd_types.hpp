#pragma once

#include <limits>
#include <string>
#include <vector>

#include <lichen/core/random.hpp>
#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// Options of mmd_test(). Subjects and covariates are part of its Outcome.
struct MmdTestOptions {
  /// The number of random permutations. If no more than this many distinct ones exist, all are used and the
  /// p-value is exact.
  Index permutations = 9999;
  /// The unbiased squared MMD in place of the biased one. Only for two groups, without subjects or
  /// covariates.
  bool unbiased = false;
  /// With 3 to max_pairwise_groups groups, also test each pair.
  bool pairwise = true;
  /// The seed of the permutations.
  Seed seed = default_seed;
};

/// The largest number of groups whose pairs mmd_test() tests.
inline constexpr Index max_pairwise_groups = 12;

/// The result of a kernel test for one kernel.
struct KernelTest {
  /// The kernel's name.
  std::string kernel;
  /// The squared MMD for two groups, and otherwise HSIC.
  double statistic = 0;
  /// PERMANOVA's R^2: the fraction of the total sum of squares that the trait adds to the linear effects of
  /// the covariates.
  double explained = 0;
  /// The statistic standardised by the mean and standard deviation of its permutation distribution. It still
  /// ranks kernels whose p-values are all the smallest possible.
  double z_score = 0;
  /// For this kernel alone.
  double p_value = 1;
  /// Adjusted for all the kernels, by Westfall and Young's step-down method, and at least the overall
  /// p-value.
  double p_adjusted = 1;
};

/// The result of the test between two of several groups.
struct PairTest {
  /// The name of the first group.
  std::string first;
  /// The name of the second group.
  std::string second;
  /// Over all kernels. NaN if the pair is untestable, as when the covariates separate the two groups.
  double p_value = 1;
  /// Adjusted for all testable pairs, by Holm's method. NaN if `p_value` is.
  double p_adjusted = 1;
  /// The smallest attainable `p_value`, as in MmdTest.
  double min_p_value = 1;
};

/// The test of whether groups differ in dispersion, under one kernel.
struct DispersionTest {
  /// The kernel's name.
  std::string kernel;
  /// The F of the samples' distances to their group's centroid. NaN if those are constant in every group.
  double statistic = 0;
  /// By permutation, allowing for covariates, subjects and group sizes. NaN if the design allows no test.
  double p_value = std::numeric_limits<double>::quiet_NaN();
  /// The mean of those distances in each group.
  std::vector<double> mean_distances{};
};

/// The result of mmd_test().
struct MmdTest {
  /// One p-value over all the kernels, by compute_combined_p_values.
  double p_value = 1;
  /// In the order given.
  std::vector<KernelTest> kernels{};
  /// The index of the kernel with the smallest p-value, and among those the largest z-score.
  Index best = 0;
  /// That kernel's statistic under each permutation, the observed one first.
  Vector permuted_statistics{};
  /// Whether all distinct permutations were enumerated.
  bool is_exact = false;
  /// The p-value that would result if the most extreme of these permutations had been observed.
  double min_p_value = 1;
  /// Empty unless MmdTestOptions::pairwise applies.
  std::vector<PairTest> pairs{};
  /// For each kernel, if StudyMmdTestOptions::test_dispersion applies.
  std::vector<DispersionTest> dispersions{};
};

}  // namespace lichen
