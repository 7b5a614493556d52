#pragma once

#include <algorithm>
#include <bitset>
#include <functional>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include <lichen/core/shared_for.hpp>
#include <lichen/stats/outcome_permutations.hpp>
#include <lichen/stats/p_values.hpp>

namespace lichen {

/// Any importance method, bound to its samples. It may be called from several threads concurrently.
using Scorer = std::function<Vector(const Outcome&)>;

/// Importance scores and their p-values, with one element per feature or group.
struct ScorePValues {
  /// The scores for the observed trait.
  Vector scores{};
  /// The unadjusted p-values.
  Vector p_values{};
  /// The q-values: the smallest false discovery rate at which each is selected.
  Vector adjusted{};
  /// Altmann's test only: the fraction of permutations whose maximum score is at least this score. It
  /// controls the family-wise error rate.
  std::optional<Vector> familywise{};
};

/// The options of altmann_p_values.
struct AltmannOptions {
  /// The number of permutations of the trait.
  Index permutations = 999;
  /// The seed of the permutations.
  Seed seed = default_seed;
};

namespace detail {

/// The part of each score that is due to the covariates: its mean over a few separate permutations. Without
/// subtracting it, a confounder would have the maximum score in every permutation and mask all features.
template <Double Scalar>
BasicVector<Scalar> compute_baseline_scores(const Scorer& scorer, const Outcome& outcome, Index score_count,
                                            Seed seed) {
  BasicVector<Scalar> sums = BasicVector<Scalar>::Zero(score_count);
  if (outcome.covariates().cols() == 0) return sums;
  const Permutations permutations = make_permutations(outcome, 8, derive_seed(seed, "confounded scores"));
  const Index first = permutations.is_exact() ? 0 : 1;
  for (Index index = first; index < permutations.size(); ++index) {
    const BasicVector<Scalar> scores = scorer(outcome.permute(permutations.get_sources(index)));
    require_size("scorer", "scores", scores.size(), score_count);
    sums += scores;
  }
  return sums / static_cast<double>(permutations.size() - first);
}

/// One permutation's result for 64 features. Three bits per feature keep the resume journal small.
struct Exceedances {
  /// Whether the feature's null score is at least its observed score.
  std::bitset<64> marginal;
  /// Part of the descending merge of all null and all observed scores, in which a set bit is an observed
  /// score.
  std::bitset<128> merged;
};

/// The counts of null scores that are at least the observed scores. The observed trait is one permutation.
template <Double Scalar>
class ExceedanceCounts {
 public:
  /// Scores are compared between features after subtracting `baseline`.
  ExceedanceCounts(const BasicVector<Scalar>& scores, const BasicVector<Scalar>& baseline)
      : thresholds_(scores.array() - 1e-12 * scores.template lpNorm<Eigen::Infinity>()),
        baseline_(baseline),
        order_(rising_order<Scalar>(baseline - scores)),
        marginal_(BasicVector<Scalar>::Zero(scores.size())),
        pooled_(marginal_),
        familywise_(marginal_) {
    add(compare(scores));
    selected_ = pooled_;
  }

  [[nodiscard]] std::vector<Exceedances> compare(const BasicVector<Scalar>& null_scores) const {
    const Index size = thresholds_.size();
    require_size("scorer", "scores", null_scores.size(), size);
    require_finite("scores", null_scores);
    BasicVector<Scalar> sorted = null_scores - baseline_;
    std::sort(sorted.data(), sorted.data() + size, std::greater{});
    std::vector<Exceedances> exceedances(Blocks{size, 64}.count());
    Index null_count = 0;
    for (Index rank = 0; rank < size; ++rank) {
      const Index j = order_[rank];
      exceedances[j / 64].marginal[j % 64] = null_scores[j] >= thresholds_[j];
      while (null_count < size && sorted[null_count] >= thresholds_[j] - baseline_[j]) ++null_count;
      exceedances[(rank + null_count) / 128].merged[(rank + null_count) % 128] = true;
    }
    return exceedances;
  }

  void add(std::span<const Exceedances> exceedances) {
    ++permutation_count_;
    for (Index rank = 0, position = 0; rank < std::ssize(order_); ++rank, ++position) {
      while (!exceedances[position / 128].merged[position % 128]) ++position;
      const Index j = order_[rank];
      marginal_[j] += exceedances[j / 64].marginal[j % 64] ? 1 : 0;
      pooled_[j] += static_cast<Scalar>(position - rank);
      familywise_[j] += position > rank ? 1 : 0;
    }
  }

  [[nodiscard]] ScorePValues compute_p_values(const BasicVector<Scalar>& scores) const {
    const BasicVector<Scalar> p_values = marginal_ / permutation_count_;
    BasicVector<Scalar> q_values(scores.size());
    Scalar running_min = 1;
    for (Index rank = scores.size() - 1; rank >= 0; --rank) {
      const Index j = order_[rank];
      running_min = std::min(running_min, pooled_[j] / (permutation_count_ * selected_[j]));
      q_values[j] = std::max(running_min, p_values[j]);
    }
    return {scores, p_values, q_values, BasicVector<Scalar>(familywise_ / permutation_count_)};
  }

 private:
  BasicVector<Scalar> thresholds_;
  BasicVector<Scalar> baseline_;
  /// The features by descending score less baseline.
  Indices order_;
  BasicVector<Scalar> marginal_;
  BasicVector<Scalar> pooled_;
  BasicVector<Scalar> familywise_;
  /// The number of observed scores that are at least each one.
  BasicVector<Scalar> selected_;
  Scalar permutation_count_ = 0;
};

}  // namespace detail

/// The test of Altmann et al. (2010): compares each score with the same feature's scores for permuted traits.
/// A q-value pools the null scores of all features (Storey and Tibshirani 2003): it is the mean number at or
/// above a threshold, over the number observed. So its minimum does not grow with the feature count.
template <Double Scalar = double>
ScorePValues altmann_p_values(const Scorer& scorer, const Outcome& outcome,
                              const AltmannOptions& options = {}) {
  const Permutations permutations = make_permutations(outcome, options.permutations, options.seed);
  const BasicVector<Scalar> scores = scorer(outcome);
  require_finite("scores", scores);
  detail::ExceedanceCounts<Scalar> counts(
      scores, detail::compute_baseline_scores<Scalar>(scorer, outcome, scores.size(), options.seed));
  shared_for(
      {"Permuting for importance", permutations.size() - 1,
       make_fingerprint(outcome.fingerprint(), options.seed, scores, sizeof(detail::Exceedances))},
      [&](Index index) {
        return counts.compare(scorer(outcome.permute(permutations.get_sources(index + 1))));
      },
      [&](Index /*index*/, std::span<const detail::Exceedances> exceedances) { counts.add(exceedances); });
  return counts.compute_p_values(scores);
}

/// The test of Janitza, Celik and Boulesteix (2018): the negative scores, their absolute values and the zeros
/// estimate the null distribution. The scores of uninformative features must be symmetric about zero, as
/// corrected impurity is for independent samples.
template <Double Scalar = double>
ScorePValues compute_janitza_p_values(const std::type_identity_t<BasicVector<Scalar>>& scores) {
  constexpr Index min_negative_count = 100;
  require_finite("scores", scores);
  std::vector<Scalar> null_scores;
  for (const Scalar score : scores) {
    if (score <= 0) null_scores.push_back(score);
    if (score < 0) null_scores.push_back(-score);
  }
  const Index negative_count = (scores.array() < 0).count();
  require(negative_count >= min_negative_count, DiagnosticCode::too_few_negative_scores, "scores",
          "the test 'janitza' has {} negative scores, expected at least {}. Use the test 'altmann'",
          negative_count, min_negative_count);
  std::ranges::sort(null_scores);
  BasicVector<Scalar> p_values(scores.size());
  for (Index j = 0; j < scores.size(); ++j) {
    const Index exceedance_count = null_scores.end() - std::ranges::lower_bound(null_scores, scores[j]);
    p_values[j] = static_cast<double>(1 + exceedance_count) / static_cast<double>(1 + null_scores.size());
  }
  return {scores, p_values, benjamini_hochberg_adjust(p_values)};
}

}  // namespace lichen
