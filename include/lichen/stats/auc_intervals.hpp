#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <vector>

#include <lichen/stats/predictive_interval.hpp>
#include <lichen/stats/roc.hpp>

namespace lichen {

/// A confidence interval.
struct Interval {
  double low = 0;   ///< The lower limit.
  double high = 0;  ///< The upper limit.
};

/// An AUC with a normal approximation of its sampling distribution.
struct AucEstimate {
  double auc = 0.5;           ///< The point estimate.
  double standard_error = 0;  ///< Its standard error.

  /// The two-sided confidence interval, clamped to [0, 1].
  template <Double Scalar = double>
  [[nodiscard]] Interval interval(double level = 0.95) const {
    const double margin = compute_normal_critical_value<Scalar>(level) * standard_error;
    return {std::max(0.0, auc - margin), std::min(1.0, auc + margin)};
  }
};

/// A paired comparison of two AUCs on the same samples.
struct AucComparison {
  double difference = 0;      ///< The first AUC minus the second.
  double standard_error = 0;  ///< The standard error of the difference.
  double p_value = 1;         ///< Two-sided.
  double p_greater = 1;       ///< For the alternative that the first AUC is larger.
  double p_less = 1;          ///< For the alternative that the first AUC is smaller.
};

namespace detail {

/// The sum over both classes of the variance of the mean placement.
inline double compute_delong_variance(const std::vector<double>& placements, double mean,
                                      const BinaryScores& binary, const Labels& labels) {
  const Index minority = binary.positive_count < 2 ? 1 : 0;
  const double minority_count = minority == 1 ? binary.positive_count : binary.negative_count;
  require(minority_count >= 2, DiagnosticCode::too_few_samples, "labels",
          "the number of samples of class '{}' in a set of predictions is {}, expected at least 2 for "
          "DeLong's variance",
          labels.levels()[minority], minority_count);
  double variance = 0;
  for (Index i = 0; i < std::ssize(placements); ++i) {
    const double count = binary.is_positive[i] ? binary.positive_count : binary.negative_count;
    variance += (placements[i] - mean) * (placements[i] - mean) / (count * (count - 1));
  }
  return variance;
}

/// Returns the AUC of a fold's `samples`, and writes their influence values.
template <Double Scalar>
double compute_fold_influence(const BasicMatrix<Scalar>& probabilities, const Labels& labels,
                              const Indices& samples, const std::vector<double>& class_fractions,
                              std::vector<double>& influence) {
  double auc_sum = 0;
  double class_count = 0;
  for (const Index i : samples) influence[i] = 0;
  for (Index level = labels.level_count() == 2 ? 1 : 0; level < labels.level_count(); ++level) {
    const BinaryScores binary = make_one_vs_rest_scores(probabilities, level, labels, level, samples);
    if (!binary.has_both_classes()) continue;
    const Placements placements = compute_placements<Scalar>(binary);
    for (Index k = 0; k < std::ssize(samples); ++k) {
      influence[samples[k]] += (placements.values[k] - placements.auc) /
                               (binary.is_positive[k] ? class_fractions[level] : 1 - class_fractions[level]);
    }
    auc_sum += placements.auc;
    ++class_count;
  }
  require(class_count > 0, DiagnosticCode::too_few_samples, "folds",
          "a fold of size {} has fewer than 2 classes, so its AUC is undefined. Reduce `folds`",
          samples.size());
  for (const Index i : samples) influence[i] /= class_count;
  return auc_sum / class_count;
}

/// The Mann-Whitney null variance of the AUC of one fold, counting each subject once per class. For more than
/// two classes, the mean over their one-vs-rest AUCs.
inline double compute_null_auc_variance(const Outcome& outcome, const Indices& samples) {
  const Labels& labels = outcome.labels();
  const std::vector<Indices> units = outcome.group_by_subject(samples);
  double sum = 0;
  double class_count = 0;
  for (Index level = 0; level < labels.level_count(); ++level) {
    const auto is_positive = [&](Index i) { return labels.codes()[i] == level; };
    double positive_count = 0;
    double negative_count = 0;
    for (const Indices& unit : units) {
      positive_count += std::ranges::any_of(unit, is_positive) ? 1 : 0;
      negative_count += std::ranges::all_of(unit, is_positive) ? 0 : 1;
    }
    if (positive_count == 0 || negative_count == 0) continue;
    sum += (positive_count + negative_count + 1) / (12 * positive_count * negative_count);
    ++class_count;
  }
  return sum / class_count;
}

/// The n for which an AUC of a has the variance a (1 - a) / n, if the folds are independent.
///
/// LeDell's variance loses one degree of freedom per fold in each class, and has none at an AUC of 1. The
/// null variance stands in for those that are lost, and for two more.
inline double compute_effective_auc_size(const AucEstimate& estimate, const Outcome& outcome,
                                         const Folds& folds) {
  constexpr double prior_weight = 2;
  const auto fold_count = static_cast<double>(folds.size());
  double null_variance = 0;
  double rarest_count = 0;
  for (const Fold& fold : folds) {
    null_variance += compute_null_auc_variance(outcome, fold.held_out) / (fold_count * fold_count);
    rarest_count += static_cast<double>(std::max<Index>(1, compute_max_fold_count(outcome, fold.held_out)));
  }
  const double information = 4 * estimate.auc * (1 - estimate.auc);
  return (rarest_count * information + prior_weight) /
         (4 * rarest_count * estimate.standard_error * estimate.standard_error +
          4 * (fold_count * information + prior_weight) * null_variance);
}

}  // namespace detail

/// The AUC with the standard error of DeLong, DeLong and Clarke-Pearson (1988).
template <Double Scalar = double>
AucEstimate delong_auc(const std::type_identity_t<BasicVector<Scalar>>& scores, const Labels& labels) {
  const detail::BinaryScores binary = detail::make_binary_scores(scores, labels, all_indices(labels.size()));
  const detail::Placements placements = detail::compute_placements<Scalar>(binary);
  return {placements.auc,
          std::sqrt(detail::compute_delong_variance(placements.values, placements.auc, binary, labels))};
}

/// DeLong's paired test of the folds' mean AUCs. It assumes independent folds, so on cross-validated
/// predictions its type I error rate is inflated.
template <Double Scalar = double>
AucComparison delong_test(const std::type_identity_t<BasicVector<Scalar>>& first,
                          const std::type_identity_t<BasicVector<Scalar>>& second, const Labels& labels,
                          const Folds& folds) {
  require(!folds.empty(), DiagnosticCode::empty_input, "folds", "`folds` is empty, expected at least 1 fold");
  double difference = 0;
  double variance = 0;
  for (const Fold& fold : folds) {
    const detail::BinaryScores binary = detail::make_binary_scores(first, labels, fold.held_out);
    detail::Placements a = detail::compute_placements<Scalar>(binary);
    const detail::Placements b =
        detail::compute_placements<Scalar>(detail::make_binary_scores(second, labels, fold.held_out));
    for (std::size_t i = 0; i < a.values.size(); ++i) a.values[i] -= b.values[i];
    variance += detail::compute_delong_variance(a.values, a.auc - b.auc, binary, labels);
    difference += a.auc - b.auc;
  }
  const auto fold_count = static_cast<double>(folds.size());
  if (difference == 0 && variance == 0) return {};
  const double z = difference / std::sqrt(2 * variance);
  return {difference / fold_count, std::sqrt(variance) / fold_count, std::erfc(std::abs(z)), std::erfc(z) / 2,
          std::erfc(-z) / 2};
}

/// DeLong's paired test of two scores for the same samples.
template <Double Scalar = double>
AucComparison delong_test(const std::type_identity_t<BasicVector<Scalar>>& first,
                          const std::type_identity_t<BasicVector<Scalar>>& second, const Labels& labels) {
  return delong_test<Scalar>(first, second, labels, Folds{{.held_out = all_indices(labels.size())}});
}

/// The mean of the folds' AUCs, with the influence-curve standard error of LeDell, Petersen and van der Laan
/// (2015). With subjects it is their estimator for pooled repeated measures. For more than two classes it is
/// the mean one-vs-rest AUC. `probabilities` has a column per class.
template <Double Scalar = double>
AucEstimate cross_validated_auc(const std::type_identity_t<BasicMatrix<Scalar>>& probabilities,
                                const Outcome& outcome, const Folds& folds) {
  const Labels* labels = outcome.get_if_labels();
  require(labels != nullptr, DiagnosticCode::wrong_trait_type, "trait",
          "`trait` is numeric, expected classes for an AUC");
  require_size("probabilities", "columns", probabilities.cols(), labels->level_count());
  Indices samples;
  for (const Fold& fold : folds) samples.insert(samples.end(), fold.held_out.begin(), fold.held_out.end());
  require(!samples.empty(), DiagnosticCode::empty_input, "folds", "`folds` has no held-out samples");
  const auto sample_count = static_cast<double>(samples.size());
  std::vector<double> class_fractions(labels->level_count());
  for (const Index code : select(labels->codes(), samples)) class_fractions[code] += 1 / sample_count;

  double auc_sum = 0;
  double variance = 0;
  std::vector<double> influence(labels->size());
  for (const Fold& fold : folds) {
    auc_sum +=
        detail::compute_fold_influence(probabilities, *labels, fold.held_out, class_fractions, influence);
    const std::vector<Indices> subjects = outcome.group_by_subject(fold.held_out);
    for (const Indices& subject : subjects) {
      double sum = 0;
      for (const Index i : subject) sum += influence[i];
      variance += sum * sum / static_cast<double>(subjects.size());
    }
  }
  const auto fold_count = static_cast<double>(folds.size());
  const auto subject_count = static_cast<double>(outcome.group_by_subject(samples).size());
  return {auc_sum / fold_count, std::sqrt(variance / fold_count * subject_count) / sample_count};
}

}  // namespace lichen
