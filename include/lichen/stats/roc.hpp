#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/data/folds.hpp>
#include <lichen/data/ranks.hpp>

// Of two classes the second level is positive, and high scores predict it. The direction is never estimated
// from the data, so an AUC can be below 0.5.

namespace lichen {

/// One point of the ROC and precision-recall curves.
struct RocPoint {
  double threshold = 0;            ///< Samples with at least this score are predicted positive.
  double false_positive_rate = 0;  ///< 1 - specificity.
  double true_positive_rate = 0;   ///< Sensitivity, or recall.
  double precision = 1;            ///< The positive predictive value.
};

/// A vertically averaged ROC curve.
struct MeanRocCurve {
  std::vector<double> false_positive_rates{};  ///< Non-decreasing.
  std::vector<double> true_positive_rates{};   ///< One per false positive rate.
};

namespace detail {

/// The scores of some samples, and whether each is of the positive class.
struct BinaryScores {
  std::vector<double> scores;
  std::vector<bool> is_positive;
  double positive_count = 0;
  double negative_count = 0;

  [[nodiscard]] bool has_both_classes() const { return positive_count > 0 && negative_count > 0; }
};

/// One column of `scores` at `samples`, with `level` as the positive class.
template <DenseExpression Scores>
BinaryScores make_one_vs_rest_scores(const Scores& scores, Index column, const Labels& labels, Index level,
                                     std::span<const Index> samples) {
  require_size("scores", "rows", scores.rows(), labels.size());
  BinaryScores binary;
  for (const Index i : samples) {
    require_between("samples", i, 0, labels.size() - 1);
    require(!std::isnan(scores(i, column)), DiagnosticCode::not_finite, "scores",
            "`scores` is NaN for sample {}, expected a number", i);
    binary.scores.push_back(scores(i, column));
    binary.is_positive.push_back(labels.codes()[i] == level);
    ++(binary.is_positive.back() ? binary.positive_count : binary.negative_count);
  }
  return binary;
}

template <Double Scalar>
BinaryScores make_binary_scores(const BasicVector<Scalar>& scores, const Labels& labels,
                                std::span<const Index> samples) {
  if (labels.level_count() != 2) {
    throw_input_error(DiagnosticCode::wrong_class_count, "labels",
                      "`labels` has the classes {}, expected exactly 2 for an ROC curve",
                      format_quoted_list(labels.levels()));
  }
  return make_one_vs_rest_scores(scores, 0, labels, 1, samples);
}

/// For each sample, the fraction of the other class with which it is concordant, ties counting 0.5. Its mean
/// over either class is the AUC.
struct Placements {
  std::vector<double> values;
  double auc = 0;
};

/// From mid-ranks, in O(n log n) (Sun and Xu 2014).
template <Double Scalar>
Placements compute_placements(const BinaryScores& binary) {
  const BasicVector<Scalar> ranks = compute_mid_ranks<Scalar>(binary.scores);
  Placements placements{.values = std::vector<double>(ranks.size())};
  for (const bool is_positive : {false, true}) {
    const Indices members =
        find_indices(ranks.size(), [&](Index i) { return binary.is_positive[i] == is_positive; });
    const BasicVector<Scalar> class_ranks = compute_mid_ranks<Scalar>(select(binary.scores, members));
    for (Index k = 0; k < class_ranks.size(); ++k) {
      const double lower_count = ranks[members[k]] - class_ranks[k];  // Of the other class.
      if (is_positive) placements.auc += lower_count;
      placements.values[members[k]] =
          is_positive ? lower_count / binary.negative_count : 1 - lower_count / binary.positive_count;
    }
  }
  placements.auc /= binary.positive_count * binary.negative_count;
  return placements;
}

template <Double Scalar>
std::vector<RocPoint> compute_roc_points(const BinaryScores& binary) {
  Indices order = all_indices(std::ssize(binary.scores));
  std::ranges::sort(order, std::greater<Scalar>{}, [&](Index i) { return binary.scores[i]; });
  std::vector<RocPoint> curve{{.threshold = std::numeric_limits<double>::infinity()}};
  double true_positive_count = 0;
  double false_positive_count = 0;
  for (std::size_t k = 0; k < order.size(); ++k) {
    ++(binary.is_positive[order[k]] ? true_positive_count : false_positive_count);
    const double score = binary.scores[order[k]];
    if (k + 1 < order.size() && binary.scores[order[k + 1]] == score) continue;
    curve.push_back({score, false_positive_count / binary.negative_count,
                     true_positive_count / binary.positive_count,
                     true_positive_count / (true_positive_count + false_positive_count)});
  }
  return curve;
}

/// The lowest and highest true positive rate at one false positive rate. They differ on a vertical segment.
inline std::pair<double, double> interpolate_roc_curve(const std::vector<RocPoint>& curve, double rate) {
  const auto [first, last] = std::ranges::equal_range(curve, rate, {}, &RocPoint::false_positive_rate);
  if (first != last) return {first->true_positive_rate, last[-1].true_positive_rate};
  const double fraction =
      (rate - first[-1].false_positive_rate) / (first->false_positive_rate - first[-1].false_positive_rate);
  const double interpolated = std::lerp(first[-1].true_positive_rate, first->true_positive_rate, fraction);
  return {interpolated, interpolated};
}

}  // namespace detail

/// The probability that a positive sample scores higher than a negative one, ties counting 0.5.
template <Double Scalar = double>
double auc(const std::type_identity_t<BasicVector<Scalar>>& scores, const Labels& labels) {
  return detail::compute_placements<Scalar>(
             detail::make_binary_scores(scores, labels, all_indices(labels.size())))
      .auc;
}

/// The ROC and precision-recall curves: a point with an infinite threshold, then one per distinct score.
template <Double Scalar = double>
std::vector<RocPoint> roc_curve(const std::type_identity_t<BasicVector<Scalar>>& scores,
                                const Labels& labels) {
  return detail::compute_roc_points<Scalar>(
      detail::make_binary_scores(scores, labels, all_indices(labels.size())));
}

/// The area under the precision-recall curve as a step function. Linear interpolation would bias it upward.
template <Double Scalar = double>
double average_precision(const std::type_identity_t<BasicVector<Scalar>>& scores, const Labels& labels) {
  double area = 0;
  double recall = 0;
  for (const RocPoint& point : roc_curve<Scalar>(scores, labels)) {
    area += point.precision * (point.true_positive_rate - std::exchange(recall, point.true_positive_rate));
  }
  return area;
}

/// The folds' one-vs-rest curves for the class `level`, averaged at each false positive rate. Its area is
/// their mean AUC. `probabilities` has a column per class.
template <Double Scalar = double>
MeanRocCurve mean_roc_curve(const std::type_identity_t<BasicMatrix<Scalar>>& probabilities,
                            const Labels& labels, const Folds& folds, Index level = 1) {
  require_size("probabilities", "columns", probabilities.cols(), labels.level_count());
  require_between("level", level, 0, labels.level_count() - 1);
  std::vector<std::vector<RocPoint>> curves;
  std::vector<Scalar> rates;
  for (const Fold& fold : folds) {
    const detail::BinaryScores binary =
        detail::make_one_vs_rest_scores(probabilities, level, labels, level, fold.held_out);
    if (!binary.has_both_classes()) continue;
    for (const RocPoint& point : curves.emplace_back(detail::compute_roc_points<Scalar>(binary)))
      rates.push_back(point.false_positive_rate);
  }
  require(!curves.empty(), DiagnosticCode::too_few_samples, "folds",
          "no fold contains both class '{}' and another class", labels.levels()[level]);
  std::ranges::sort(rates);
  rates.erase(std::unique(rates.begin(), rates.end()), rates.end());
  MeanRocCurve mean;
  for (const double rate : rates) {
    double low_sum = 0;
    double high_sum = 0;
    for (const std::vector<RocPoint>& curve : curves) {
      const auto [low, high] = detail::interpolate_roc_curve(curve, rate);
      low_sum += low;
      high_sum += high;
    }
    for (const double sum : {low_sum, high_sum}) {
      mean.false_positive_rates.push_back(rate);
      mean.true_positive_rates.push_back(sum / static_cast<double>(curves.size()));
      if (low_sum == high_sum) break;
    }
  }
  return mean;
}

}  // namespace lichen
