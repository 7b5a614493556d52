#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <lichen/hypothesis/scale_experiment.hpp>

namespace lichen {

/// The options of tune_to_scale.
struct ScaleTuningOptions {
  /// The candidate kernels.
  KernelNames kernels{"spectrum:2", "spectrum:3",  "spectrum:4",  "spectrum:5", "spectrum:6",
                      "spectrum:8", "spectrum:12", "spectrum:20", "spectrum:30"};
  /// The scales to simulate, in addition to `ignore_below`.
  std::vector<double> epsilons{0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1};
  GroupSizes group_sizes{50, 50};
  /// Differences up to this scale must not be detected. With 0, the most sensitive kernel is chosen.
  double ignore_below = 0;
  /// The significance level of the tests.
  double level = 0.05;
  /// A scale is detected if the rejection rate is at least this.
  double power = 0.8;
  /// A scale is ignored if the rejection rate is at most this.
  double tolerance = 0.2;
  /// The number of simulated tables.
  Index replicates = 200;
  Transform transform = Transform::clr;
  /// Whether to rarefy to the default depth, as a test on a study does.
  bool rarefy = true;
  Seed seed = default_seed;
};

/// The result of tune_to_scale.
struct ScaleTuning {
  KernelNames kernels;
  /// The simulated scales, in ascending order.
  std::vector<double> epsilons;
  /// A row for each scale and a column for each kernel.
  Matrix rejection_rates;
  /// For each kernel, the smallest scale that is detected along with every larger one.
  std::vector<std::optional<double>> smallest_detected{};
  /// For each kernel, the largest scale that is ignored along with every smaller one.
  std::vector<std::optional<double>> largest_ignored{};
  /// The index of the kernel with the highest rejection rate above `ignore_below`, among those that ignore
  /// the scales up to it and detect a larger one. std::nullopt if there is none.
  std::optional<Index> chosen{};
};

namespace detail {

/// Sets `smallest_detected`, `largest_ignored` and `chosen` from the rejection rates.
template <Double Scalar = double>
ScaleTuning choose_kernel(ScaleTuning tuning, const ScaleTuningOptions& options) {
  const std::vector<double>& scales = tuning.epsilons;
  const Index larger_scale_count = scales.end() - std::ranges::upper_bound(scales, options.ignore_below);
  const BasicMatrix<Scalar>& rejection_rates = tuning.rejection_rates;
  double max_rate_sum = -1;
  for (Index k = 0; k < rejection_rates.cols(); ++k) {
    const BasicVector<Scalar> rates = rejection_rates.col(k);
    std::optional<double>& detected = tuning.smallest_detected.emplace_back();
    std::optional<double>& ignored = tuning.largest_ignored.emplace_back();
    for (Index e = rates.size() - 1; e >= 0 && rates[e] >= options.power; --e) detected = scales[e];
    for (Index e = 0; e < rates.size() && rates[e] <= options.tolerance; ++e) ignored = scales[e];
    if (detected && ignored.value_or(0) >= options.ignore_below &&
        rates.tail(larger_scale_count).sum() > max_rate_sum) {
      max_rate_sum = rates.tail(larger_scale_count).sum();
      tuning.chosen = k;
    }
  }
  return tuning;
}

}  // namespace detail

/// Finds by simulation which phylogenetic scales each kernel's test detects in a community, and chooses the
/// kernel that ignores differences up to a given scale. Use fit_community to tune for a real study. That fit
/// does not use the group labels, so a test with the chosen kernel keeps its significance level.
template <Double Scalar = double>
ScaleTuning tune_to_scale(const Community& community, const ScaleTuningOptions& options = {}) {
  require(options.ignore_below >= 0 && options.ignore_below < 1, DiagnosticCode::out_of_range, "ignore_below",
          "`ignore_below` is {:g}, expected at least 0 and below 1", options.ignore_below);
  require_between("level", options.level, 0.001, 0.5);
  require(options.level < options.tolerance && options.tolerance < options.power && options.power <= 1,
          DiagnosticCode::incompatible_options, "tolerance",
          "`level` is {:g}, `tolerance` is {:g} and `power` is {:g}, expected `level` < `tolerance` < "
          "`power` <= 1",
          options.level, options.tolerance, options.power);
  std::vector<double> scales = options.epsilons;
  if (options.ignore_below > 0) scales.push_back(options.ignore_below);
  for (const double scale : scales) require_between("epsilons", scale, 0, 1);
  std::ranges::sort(scales);
  scales.erase(std::unique(scales.begin(), scales.end()), scales.end());

  ScaleExperimentOptions experiment_options{.kernels = options.kernels,
                                            .differences = {},
                                            .group_sizes = {options.group_sizes},
                                            .replicates = options.replicates,
                                            .permutations = std::lround(10 / options.level) - 1,
                                            .rarefy = options.rarefy,
                                            .transform = options.transform,
                                            .unifrac_log1p = options.transform == Transform::log1p,
                                            .seed = options.seed};
  for (const double scale : scales) experiment_options.differences.push_back({scale});
  const ScaleExperiment experiment = run_scale_experiment<Scalar>(community, experiment_options);
  BasicMatrix<Scalar> rates(std::ssize(scales), std::ssize(experiment.kernels));
  for (Index e = 0; e < std::ssize(scales); ++e)
    rates.row(e) = experiment.tests[e][0].compute_rejection_rates<Scalar>(options.level);
  return detail::choose_kernel<Scalar>({experiment.kernels, scales, std::move(rates)}, options);
}

/// The sizes of the two smallest groups, whose comparison has the least power.
inline GroupSizes find_smallest_group_sizes(const Labels& groups) {
  require(groups.level_count() >= 2, DiagnosticCode::wrong_class_count, "trait",
          "the number of classes of `trait` is {}, expected at least 2", groups.level_count());
  Indices sizes(groups.level_count());
  for (const Index code : groups.codes()) ++sizes[code];
  std::ranges::sort(sizes);
  return {sizes[0], sizes[1]};
}

}  // namespace lichen
