#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include <lichen/data/depth_estimation.hpp>
#include <lichen/data/depth_strata.hpp>

// Matched depths. Each sample is thinned to the minimum, over the bins of the trait, of their depths at its
// own quantile. All bins then have one distribution of depths, and bins of similar depth lose few reads.

namespace lichen::detail {

/// Lenient, because a false rejection costs few reads.
inline constexpr double depth_pretest_level = 0.1;

/// The sum of squares of log depth that a trait may explain in held-out samples. It allows a difference of
/// 30% between two groups of 30, and 10% between two groups of 200.
inline constexpr double max_explained_log_depth = 1;

struct DepthAssociation {
  double explained_squares = 0;
  double p_value = 1;
};

/// The chi-squared test of a regression with `degrees` degrees of freedom, by Wilson and Hilferty (1931).
inline DepthAssociation test_explained_squares(double explained_squares, const std::vector<double>& centred,
                                               Index degrees) {
  const double total_squares = std::inner_product(centred.begin(), centred.end(), centred.begin(), 0.0);
  // Depths that differ by less than 0.1% are equal up to rounding.
  const auto size = static_cast<double>(centred.size());
  if (degrees == 0 || total_squares < 1e-6 * size) return {};
  const double statistic = (size - 1) * explained_squares / total_squares;
  const double variance = 2 / (9 * static_cast<double>(degrees));
  const double z = (std::cbrt(statistic / static_cast<double>(degrees)) - 1 + variance) / std::sqrt(variance);
  return {explained_squares, std::erfc(z / std::numbers::sqrt2) / 2};
}

/// The least-squares slope on centred `scores`, or 0 if there are none.
inline double compute_trend(const std::vector<double>& values, const std::vector<double>& scores) {
  const double squares = std::inner_product(scores.begin(), scores.end(), scores.begin(), 0.0);
  return squares > 0 ? std::inner_product(scores.begin(), scores.end(), values.begin(), 0.0) / squares : 0;
}

/// The more significant of a difference between the means of the bins and a linear trend.
inline DepthAssociation test_location(std::vector<double> values, const DepthStratum& stratum) {
  centre_within_groups(values, {all_indices(std::ssize(values))});
  double between_squares = 0;
  for (const Indices& bin : stratum.bins)
    between_squares += static_cast<double>(bin.size()) * std::pow(compute_subset_mean(values, bin), 2);
  const DepthAssociation bins = test_explained_squares(between_squares, values, std::ssize(stratum.bins) - 1);
  const std::vector<double>& scores = stratum.scores;
  const double trend_squares =
      compute_trend(values, scores) * std::inner_product(scores.begin(), scores.end(), values.begin(), 0.0);
  const DepthAssociation trend = test_explained_squares(trend_squares, values, scores.empty() ? 0 : 1);
  return trend.p_value < bins.p_value ? trend : bins;
}

inline bool is_pretest_rejected(const DepthAssociation& association, const DepthStratum& stratum) {
  return association.p_value * static_cast<double>(stratum.family_size) < depth_pretest_level;
}

/// The test of the trait given the covariates, which allows for their degrees of freedom and collinearity.
template <Double Scalar>
DepthAssociation test_partial_location(const std::vector<double>& log_depths, const DepthStratum& stratum,
                                       const BasicMatrix<Scalar>& covariates, double full_residual_squares) {
  const DepthStratum without_trait{.samples = stratum.samples, .subjects = stratum.subjects};
  const AdjustedDepths reduced = adjust_log_depths(log_depths, without_trait, covariates);
  const Index size = std::ssize(stratum.samples);
  const Index residual_degrees = size - covariates.cols() - std::max<Index>(std::ssize(stratum.subjects), 1);
  if (residual_degrees <= 0) return {};
  const double explained_squares = std::max(*reduced.residual_squares - full_residual_squares, 0.0);
  return test_explained_squares(
      explained_squares * static_cast<double>(residual_degrees) / static_cast<double>(size - 1),
      reduced.log_depths, std::ssize(stratum.bins) - (stratum.scores.empty() ? 1 : 0));
}

/// Whether the dispersion of `log_depths` depends on the trait.
inline bool is_dispersion_associated(std::vector<double> log_depths, const DepthStratum& stratum) {
  centre_within_groups(log_depths, {all_indices(std::ssize(log_depths))});
  for (double& value : log_depths) value = std::abs(value);
  return is_pretest_rejected(test_location(log_depths, stratum), stratum);
}

/// Whether the location or the dispersion of depth depends on the trait, given the covariates.
template <Double Scalar>
bool is_depth_associated(const std::vector<double>& log_depths, const AdjustedDepths& adjusted,
                         const DepthStratum& stratum, const BasicMatrix<Scalar>& covariates) {
  if (covariates.cols() == 0 || !adjusted.residual_squares) {
    return is_pretest_rejected(test_location(adjusted.log_depths, stratum), stratum) ||
           is_dispersion_associated(adjusted.log_depths, stratum);
  }
  // Where covariates nearly determine the trait, its fitted effect is mostly noise, which would look like an
  // association.
  if (is_pretest_rejected(test_partial_location(log_depths, stratum, covariates, *adjusted.residual_squares),
                          stratum))
    return true;
  const DepthStratum without_trait{.samples = stratum.samples, .subjects = stratum.subjects};
  return 2 * covariates.cols() < std::ssize(stratum.samples) &&
         is_dispersion_associated(adjust_log_depths(log_depths, without_trait, covariates).log_depths,
                                  stratum);
}

/// Interpolates linearly, so that a value of a small bin is the target of few samples of a large one.
inline double interpolate_quantile(const std::vector<double>& sorted, double probability) {
  const auto size = static_cast<double>(sorted.size());
  const double position = std::clamp(probability * size - 0.5, 0.0, size - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   position - static_cast<double>(below));
}

/// Lowers `log_depths` until the bins have the same quantiles and no trend remains within them.
inline std::vector<double> match_quantiles(std::vector<double> log_depths, const DepthStratum& stratum) {
  std::vector<Indices> bins = stratum.bins;
  std::vector<std::vector<double>> sorted_bins;
  sorted_bins.reserve(bins.size());
  // Ties are broken at random, because the order of the samples may follow the trait.
  RandomStream random(default_seed, "depth ties");
  for (Indices& bin : bins) {
    random.shuffle(bin);
    std::ranges::stable_sort(bin, {}, [&](Index i) { return log_depths[i]; });
    sorted_bins.push_back(select(log_depths, bin));
  }
  for (const Indices& bin : bins) {
    for (Index rank = 0; rank < std::ssize(bin); ++rank) {
      const double probability = (static_cast<double>(rank) + 0.5) / static_cast<double>(bin.size());
      for (const std::vector<double>& sorted : sorted_bins)
        log_depths[bin[rank]] = std::min(log_depths[bin[rank]], interpolate_quantile(sorted, probability));
    }
  }
  const double slope = compute_trend(log_depths, stratum.scores);
  for (Index i = 0; i < std::ssize(stratum.scores); ++i)
    log_depths[i] -= slope * stratum.scores[i] + std::abs(slope) / 2;
  return log_depths;
}

/// The largest cap on `log_depths` under which every trait explains them negligibly or not significantly.
template <Double Scalar>
double select_log_depth_cap(const std::vector<double>& log_depths, const std::vector<DepthStratum>& strata,
                            const BasicMatrix<Scalar>& covariates) {
  const auto is_confounded = [&](double cap) {
    std::vector<double> capped = log_depths;
    for (double& value : capped) value = std::min(value, cap);
    return std::ranges::any_of(strata, [&](const DepthStratum& stratum) {
      const DepthAssociation association =
          test_location(adjust_log_depths(capped, stratum, covariates).log_depths, stratum);
      return association.explained_squares > max_explained_log_depth &&
             is_pretest_rejected(association, stratum);
    });
  };
  auto [low, high] = std::ranges::minmax(log_depths);
  if (!is_confounded(high)) return high;
  while (high - low > 0.02) {
    const double middle = std::midpoint(low, high);
    (is_confounded(middle) ? high : low) = middle;
  }
  return low;
}

struct DepthMatching {
  /// The matched depth of each sample.
  std::vector<double> targets{};
  /// The cap for samples whose trait is unknown.
  Index max_depth = 0;
};

/// `std::nullopt` if depth is not associated with any trait, since permutation tests are then valid on all
/// reads. No target is below the minimum depth.
template <Double Scalar>
std::optional<DepthMatching> match_depths(const std::vector<SampleDepth>& samples,
                                          const DepthDesign& design) {
  std::vector<double> log_depths(samples.size());
  std::ranges::transform(samples, log_depths.begin(), [](const SampleDepth& s) { return std::log(s.depth); });
  const double min_log_depth = std::ranges::min(log_depths);
  const std::vector<DepthStratum> strata = make_depth_strata<Scalar>(design, std::ssize(samples));
  const BasicMatrix<Scalar> covariates = expand_covariates<Scalar>(design.covariates, std::ssize(samples));
  std::vector<double> matched = log_depths;
  // The second pass removes any association that matching a later stratum caused in an earlier one.
  for (int pass = 0; pass < (strata.size() > 1 ? 2 : 1); ++pass) {
    for (const DepthStratum& stratum : strata) {
      const AdjustedDepths adjusted = adjust_log_depths(matched, stratum, covariates);
      if (!is_depth_associated(matched, adjusted, stratum, covariates)) continue;
      const std::vector<double> lowered = match_quantiles(adjusted.log_depths, stratum);
      for (std::size_t i = 0; i < lowered.size(); ++i) {
        double& target = matched[stratum.samples[i]];
        target = std::max(target + (lowered[i] - adjusted.log_depths[i]), min_log_depth);
      }
    }
  }
  if (matched == log_depths) return std::nullopt;
  for (std::size_t i = 0; i < matched.size(); ++i)
    matched[i] = samples[i].depth * std::exp(matched[i] - log_depths[i]);
  return DepthMatching{std::move(matched),
                       std::llround(std::exp(select_log_depth_cap(log_depths, strata, covariates)))};
}

}  // namespace lichen::detail
