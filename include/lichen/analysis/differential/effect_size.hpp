#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <lichen/analysis/differential/normalisation.hpp>
#include <lichen/analysis/differential_abundance.hpp>

// The fold change of a feature is the factor by which its reads must be thinned in the higher group for its
// score to vanish. Zeros therefore need no imputation, and low counts do not shrink the estimate.

namespace lichen::detail::differential {

/// Estimates the effects of one comparison. The regressor ranges from 0 to 1.
class EffectEstimator {
 public:
  EffectEstimator(const Normalisation& state, const Comparison& comparison)
      : state_(state), comparison_(comparison), weights_(state.test.sample_weights()) {
    for (Index i = 0; i < weights_.size(); ++i) {
      Side& side = sides_[weights_[i] > 0 ? 1 : 0];
      side.weight += std::abs(weights_[i]);
      side.size += weights_[i] * weights_[i];
      side.regressor_mean += std::abs(weights_[i]) * comparison.regressor[i];
    }
    for (Side& side : sides_) {
      side.regressor_mean /= side.weight;
      side.size = side.weight * side.weight / side.size;
    }
    pseudocount_ = sides_[0].weight / (sides_[0].size + sides_[1].size);
  }

  /// All but the q-value.
  [[nodiscard]] AbundanceEffect estimate_effect(const SparseRow& reads, const AbundanceProfile& profile,
                                                const SignedEvidence& test) const {
    const Eigen::ArrayXXf fractions =
        state_.levels.compute_fractions(reads.columns, state_.levels.count_levels(reads));
    const Eigen::ArrayXf regressor = comparison_.regressor(reads.columns).cast<float>();
    // A linear approximation saves an iteration.
    const Index response = AbundanceProfile::response_count - 1;
    const double linear_estimate = std::clamp(
        weights_(reads.columns).dot(profile.responses.col(response).cast<double>()) /
            (std::max(profile.sensitivities[response], 1e-9) * weights_.dot(comparison_.regressor)),
        -2.0, 2.0);
    double log_fold_change = linear_estimate;
    Iterate iterate;
    for (int iteration = 0; iteration < 20; ++iteration) {
      iterate = compute_iterate(reads, fractions, regressor, log_fold_change);
      log_fold_change = std::clamp(log_fold_change + iterate.step, -max_log_fold_change, max_log_fold_change);
      if (std::abs(iterate.step) < tolerance) break;
    }
    const Vector residuals = state_.test.compute_residuals(reads.columns, iterate.responses) -
                             iterate.sensitivity * state_.typical_residuals;
    const double error = std::sqrt(state_.test.compute_variance(residuals) + iterate.pseudocount_variance) /
                         iterate.derivative;
    const double scale = 1 / (std::numbers::ln2 * comparison_.range);
    // The score has no root if thinning cannot reach the samples that have the feature, as under strong
    // confounding.
    const bool has_root = std::abs(iterate.step) < tolerance;
    const double estimate =
        scale * ((has_root ? log_fold_change : linear_estimate) - state_.remaining_offset);
    double half_width =
        scale * (has_root ? std::min(state_.test.critical_value() * error, max_log_fold_change)
                          : max_log_fold_change);
    // Wald's interval is too narrow if a few samples have most reads. It must include 0 unless the test
    // rejects it.
    if (const double p_value = test.get_one_sided(estimate); p_value > significance_level / 2)
      half_width = std::max(half_width, std::abs(estimate) * (1 + p_value));
    return {estimate,
            estimate - half_width,
            estimate + half_width,
            compute_log_odds_ratio(reads, profile),
            test.get_two_sided(),
            std::numeric_limits<double>::quiet_NaN()};
  }

 private:
  static constexpr double max_log_fold_change = 20;
  static constexpr double tolerance = 0.03;

  /// The samples whose weight in the score is negative, or positive. Without covariates, the two groups.
  struct Side {
    double weight = 0;
    /// The effective number of samples.
    double size = 0;
    double regressor_mean = 0;
  };

  /// The state of Newton's method.
  struct Iterate {
    Eigen::MatrixXf responses{};
    double sensitivity = 0;
    double pseudocount_variance = 0;
    /// Of the score with respect to the log fold change, negated.
    double derivative = 0;
    double step = 0;
  };

  /// Thins the reads by `log_fold_change`. The step is for the log ratio of the two sides, which is nearly
  /// linear.
  [[nodiscard]] Iterate compute_iterate(const SparseRow& reads, const Eigen::ArrayXXf& fractions,
                                        const Eigen::ArrayXf& regressor, double log_fold_change) const {
    const double origin = log_fold_change > 0 ? 0 : 1;
    const Eigen::ArrayXf offsets = regressor - static_cast<float>(origin);
    const Eigen::ArrayXf retained = (static_cast<float>(-log_fold_change) * offsets).exp();
    const Detection detection(reads, fractions.colwise() * retained);
    const Eigen::VectorXf level_weights = detection.compute_level_weights();
    Iterate iterate{detection.probabilities.lazyProduct(level_weights)};
    const Eigen::VectorXf slopes = detection.slopes.lazyProduct(level_weights);
    iterate.sensitivity = slopes.sum() / static_cast<double>(weights_.size());

    const double read_value = fractions.colwise().mean().matrix().dot(level_weights);
    std::array<double, 2> sums{};
    std::array<double, 2> derivatives{};
    for (std::size_t s = 0; s < 2; ++s) {
      const double offset = std::clamp(sides_[s].regressor_mean, 0.0, 1.0) - origin;
      sums[s] = pseudocount_ * read_value * std::exp(-log_fold_change * offset);
      derivatives[s] = sums[s] * offset;
      iterate.pseudocount_variance += sums[s] * sums[s] * (sides_[0].size + sides_[1].size) / sides_[s].size;
    }
    for (Index k = 0; k < reads.size(); ++k) {
      const double weight = weights_[reads.columns[k]];
      sums[weight > 0 ? 1 : 0] += std::abs(weight) * std::max(iterate.responses(k, 0), 0.0F);
      derivatives[weight > 0 ? 1 : 0] += std::abs(weight) * slopes[k] * offsets[k];
    }
    const double log_derivative = std::max(derivatives[1] / sums[1] - derivatives[0] / sums[0], 1e-3);
    iterate.derivative = log_derivative * std::sqrt(sums[0] * sums[1]);
    iterate.step = std::clamp(std::log(sums[1] / sums[0]) / log_derivative, -3.0, 3.0);
    return iterate;
  }

  /// Between the two sides, whose weights balance the covariates.
  [[nodiscard]] double compute_log_odds_ratio(const SparseRow& reads, const AbundanceProfile& profile) const {
    std::array<double, 2> present{};
    for (Index k = 0; k < reads.size(); ++k) {
      const double weight = weights_[reads.columns[k]];
      present[weight > 0 ? 1 : 0] += std::abs(weight) * profile.responses(k, 0);
    }
    const auto compute_log_odds = [&](std::size_t s) {
      return std::log((present[s] + pseudocount_) / (sides_[s].weight - present[s] + pseudocount_));
    };
    return (compute_log_odds(1) - compute_log_odds(0)) /
           ((sides_[1].regressor_mean - sides_[0].regressor_mean) * comparison_.range);
  }

  const Normalisation& state_;
  const Comparison& comparison_;
  const Vector& weights_;
  std::array<Side, 2> sides_{};
  /// Keeps estimates finite. It is the weight of one observation, shared between the sides in proportion to
  /// their sizes: Haldane's correction for equal groups, and no bias towards the smaller of unequal ones.
  double pseudocount_ = 0;
};

}  // namespace lichen::detail::differential
