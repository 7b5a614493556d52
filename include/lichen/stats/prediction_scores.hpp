#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/math/distributions/students_t.hpp>

#include <lichen/stats/auc_intervals.hpp>

// The accuracy of one fixed model on samples that it was not trained on.

namespace lichen {

/// Samples with similar predictions.
struct CalibrationBin {
  Index sample_count = 0;  ///< The size of the bin.
  double predicted = 0;    ///< The mean predicted probability, or number.
  double observed = 0;     ///< The fraction of the samples that are of the class, or their mean.
};

/// The accuracy for one class against the others.
struct ClassScores {
  std::string name;                           ///< The class.
  Index sample_count = 0;                     ///< Its number of samples.
  double auc = 0.5;                           ///< The area under the ROC curve.
  Interval auc_interval{};                    ///< With 95% confidence.
  double average_precision = 0;               ///< The area under the precision-recall curve.
  std::vector<RocPoint> curve{};              ///< Both curves.
  std::vector<CalibrationBin> calibration{};  ///< Up to 10 bins of about equal size.
};

/// The result of score_predictions.
struct PredictionScores {
  /// The number of samples.
  Index sample_count = 0;
  /// The AUC, averaged over the observed classes, or R^2: 1 - (squared error) / (squared deviation from the
  /// mean).
  double score = 0;
  /// Its 95% confidence interval, which allows for subjects.
  Interval interval{};
  /// The observed classes. Empty for a number.
  std::vector<ClassScores> classes{};
  /// The name of each row and column of `confusion`.
  std::vector<std::string> class_names{};
  /// The number of samples of each observed class (row) whose most probable class is each column.
  std::vector<Indices> confusion{};
  /// For classes, the fraction of samples whose most probable class is the observed one.
  double accuracy = 0;
  /// For a number, the root mean squared error.
  double root_mean_squared_error = 0;
  /// For a number, Pearson's correlation, which a shift between cohorts does not lower. NaN for constant
  /// predictions.
  double correlation = 0;
  /// For a number, up to 10 bins of about equal size.
  std::vector<CalibrationBin> calibration{};
};

namespace detail {

/// Bins of at least 10 samples, or 2 bins, which do not split ties.
inline std::vector<CalibrationBin> make_calibration_bins(std::span<const double> predicted,
                                                         std::span<const double> observed) {
  const Index size = std::ssize(predicted);
  const Index bin_count = std::clamp<Index>(size / 10, 2, 10);
  Indices order = all_indices(size);
  std::ranges::stable_sort(order, {}, [&](Index i) { return predicted[i]; });
  std::vector<CalibrationBin> bins(1);
  for (Index k = 0, end = size / bin_count; k < size; ++k) {
    if (k > 0 && k >= end && predicted[order[k]] != predicted[order[k - 1]]) {
      bins.emplace_back();
      end = ((k + 1) * bin_count + size - 1) / size * size / bin_count;
    }
    CalibrationBin& bin = bins.back();
    const auto count = static_cast<double>(++bin.sample_count);
    bin.predicted += (predicted[order[k]] - bin.predicted) / count;
    bin.observed += (observed[order[k]] - bin.observed) / count;
  }
  return bins;
}

/// The AUC and Wilson's interval for a proportion with the precision that DeLong's variance over subjects
/// gives it. Unlike the normal interval, that also holds with few cases and near 1.
template <Double Scalar>
std::pair<double, Interval> estimate_auc(const BasicMatrix<Scalar>& probabilities, const Outcome& outcome) {
  const Folds folds{{.held_out = all_indices(outcome.size())}};
  const AucEstimate estimate = cross_validated_auc<Scalar>(probabilities, outcome, folds);
  const double ratio = std::pow(compute_normal_critical_value<Scalar>(0.95), 2) /
                       compute_effective_auc_size(estimate, outcome, folds);
  const double centre = (estimate.auc + ratio / 2) / (1 + ratio);
  const double margin = std::sqrt(ratio * (estimate.auc * (1 - estimate.auc) + ratio / 4)) / (1 + ratio);
  return {estimate.auc,
          {std::clamp(centre - margin, 0.0, estimate.auc), std::clamp(centre + margin, estimate.auc, 1.0)}};
}

/// `ranked` orders the samples, and `probabilities` is compared with the frequencies.
template <Double Scalar>
ClassScores score_class(const BasicVector<Scalar>& ranked, const BasicVector<Scalar>& probabilities,
                        const Outcome& outcome, Index level) {
  std::vector<double> indicators(outcome.size());
  std::ranges::transform(outcome.labels().codes(), indicators.begin(),
                         [&](Index code) { return code == level ? 1.0 : 0.0; });
  const Labels labels(indicators);
  BasicMatrix<Scalar> columns(ranked.size(), 2);
  columns.col(0) = columns.col(1) = ranked;
  const auto [auc, interval] = estimate_auc<Scalar>(columns, Outcome(labels, outcome.subjects()));
  return {outcome.labels().levels()[level],
          std::ranges::count(labels.codes(), 1),
          auc,
          interval,
          average_precision<Scalar>(ranked, labels),
          roc_curve<Scalar>(ranked, labels),
          make_calibration_bins(std::span(probabilities.data(), probabilities.size()), indicators)};
}

template <Double Scalar>
PredictionScores score_classes(const BasicMatrix<Scalar>& probabilities, const Outcome& outcome,
                               const std::vector<std::string>& classes) {
  const Labels& labels = outcome.labels();
  require_size("predictions", "columns", probabilities.cols(), std::ssize(classes));
  Indices columns(labels.level_count());
  BasicMatrix<Scalar> ranked(labels.size(), labels.level_count());
  for (Index level = 0; level < labels.level_count(); ++level) {
    columns[level] = std::ranges::find(classes, labels.levels()[level]) - classes.begin();
    require(columns[level] < std::ssize(classes), DiagnosticCode::unknown_name, "classes",
            "class '{}' is not among `classes`, which are {}", labels.levels()[level],
            format_quoted_list(classes));
    ranked.col(level) = probabilities.col(columns[level]);
  }
  PredictionScores scores{.sample_count = labels.size(), .class_names = classes};
  scores.confusion.assign(classes.size(), Indices(classes.size()));
  Index correct_count = 0;
  for (Index i = 0; i < labels.size(); ++i) {
    Index predicted = 0;
    probabilities.row(i).maxCoeff(&predicted);
    ++scores.confusion[columns[labels.codes()[i]]][predicted];
    correct_count += predicted == columns[labels.codes()[i]] ? 1 : 0;
    // A class that no sample has does not compete in the ranking.
    if (const Scalar total = ranked.row(i).sum(); ranked.cols() < probabilities.cols() && total > 0)
      ranked.row(i) /= total;
  }
  scores.accuracy = static_cast<double>(correct_count) / static_cast<double>(labels.size());
  std::tie(scores.score, scores.interval) = estimate_auc<Scalar>(ranked, outcome);
  scores.classes.reserve(columns.size());
  for (Index level = 0; level < labels.level_count(); ++level)
    scores.classes.push_back(
        score_class<Scalar>(ranked.col(level), probabilities.col(columns[level]), outcome, level));
  return scores;
}

/// From the jackknife over subjects of log(1 - R^2), which is closer to normal than R^2. Unbounded if one
/// subject has all the error or all the variation.
template <Double Scalar>
Interval compute_r_squared_interval(const BasicVector<Scalar>& errors, const BasicVector<Scalar>& deviations,
                                    const std::vector<Indices>& units) {
  const Scalar error_squares = errors.squaredNorm();
  const Scalar total_squares = deviations.squaredNorm();
  if (error_squares == 0) return {1, 1};
  BasicVector<Scalar> estimates(std::ssize(units));
  for (Index u = 0; u < estimates.size(); ++u) {
    Scalar error = error_squares;
    Scalar total = total_squares;
    Scalar sum = 0;
    for (const Index i : units[u]) {
      error -= errors[i] * errors[i];
      total -= deviations[i] * deviations[i];
      sum += deviations[i];
    }
    total -= sum * sum / static_cast<Scalar>(std::max<Index>(errors.size() - std::ssize(units[u]), 1));
    if (error <= 1e-12 * error_squares || total <= 1e-12 * total_squares)
      return {-std::numeric_limits<double>::infinity(), 1};
    estimates[u] = std::log(error / total);
  }
  const auto degrees = static_cast<Scalar>(estimates.size() - 1);
  const Scalar variance = (estimates.array() - estimates.mean()).square().mean() * degrees;
  using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const Scalar factor = std::exp(
      std::sqrt(variance) * quantile(boost::math::students_t_distribution<Scalar, Policy>(degrees), 0.975));
  return {1 - error_squares / total_squares * factor, 1 - error_squares / total_squares / factor};
}

template <Double Scalar>
PredictionScores score_numbers(const BasicVector<Scalar>& predicted, const Outcome& outcome) {
  const BasicVector<Scalar>& observed = outcome.numbers();
  require(observed.minCoeff() < observed.maxCoeff(), DiagnosticCode::constant_input, "trait",
          "`trait` is {:g} for every sample, expected at least 2 distinct values for R^2", observed[0]);
  const BasicVector<Scalar> errors = observed - predicted;
  const BasicVector<Scalar> deviations = observed.array() - observed.mean();
  const BasicVector<Scalar> centred = predicted.array() - predicted.mean();
  return {.sample_count = observed.size(),
          .score = 1 - errors.squaredNorm() / deviations.squaredNorm(),
          .interval = compute_r_squared_interval(errors, deviations,
                                                 outcome.group_by_subject(all_indices(outcome.size()))),
          .root_mean_squared_error = errors.norm() / std::sqrt(static_cast<Scalar>(errors.size())),
          .correlation = predicted.minCoeff() < predicted.maxCoeff()
                             ? centred.dot(deviations) / (centred.norm() * deviations.norm())
                             : std::numeric_limits<double>::quiet_NaN(),
          .calibration = make_calibration_bins(std::span(predicted.data(), predicted.size()),
                                               std::span(observed.data(), observed.size()))};
}

}  // namespace detail

/// Scores `predictions`, which has a row per sample, and a column for each of `classes` or one for a number.
/// Empty `classes` are those of `outcome`.
template <Double Scalar = double>
PredictionScores score_predictions(const std::type_identity_t<BasicMatrix<Scalar>>& predictions,
                                   const Outcome& outcome, const std::vector<std::string>& classes = {}) {
  require_size("predictions", "rows", predictions.rows(), outcome.size());
  require_finite("predictions", predictions);
  if (const Labels* labels = outcome.get_if_labels())
    return detail::score_classes<Scalar>(predictions, outcome, classes.empty() ? labels->levels() : classes);
  require_size("predictions", "columns", predictions.cols(), 1);
  return detail::score_numbers<Scalar>(predictions.col(0), outcome);
}

}  // namespace lichen
