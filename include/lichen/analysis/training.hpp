#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <lichen/analysis/config.hpp>
#include <lichen/data/dataset.hpp>
#include <lichen/ensemble/ensemble.hpp>
#include <lichen/stats/prediction_scores.hpp>

namespace lichen {

/// The options of `train_model`.
struct TrainingOptions {
  /// By default, matched depths. The model transforms the abundances itself, so the only transform that
  /// applies is `none`, for values that are not abundances.
  Preparation preparation{};
  /// For the accuracy and its test; 0 only fits. Unset selects 5, or as many as the smallest class allows.
  std::optional<Index> folds{};
  /// For the p-value; 0 gives none.
  Index permutations = 9999;
  /// Replaces the seed of `preparation`.
  Seed seed = default_seed;
};

/// The accuracy on one cohort of a model that was trained on the others.
struct CohortScore {
  /// The level of the cohort column.
  std::string name;
  /// The number of its samples.
  Index sample_count = 0;
  /// The AUC or R^2.
  double score = 0;
  /// With 95% confidence.
  Interval interval{};
};

/// The result of `train_model`.
struct TrainingResult {
  /// The samples and features that were modelled, and the design as it was resolved.
  Dataset data;
  /// On all samples. It reads the features and then the covariates, and is saved with `data.recipe`.
  EnsembleFit fit;
  /// Each fold repeats the whole fit, with its calibration.
  std::optional<CrossValidation> validation{};
  /// The 95% confidence interval of `validation->score`.
  Interval interval{};
  /// The curves, calibration and confusion matrix of the pooled out-of-fold predictions.
  std::optional<PredictionScores> scores{};
  /// For a number, the fraction of held-out samples within their 95% predictive interval.
  std::optional<double> interval_coverage{};
  /// Of the null hypothesis that the features say nothing about the trait beyond the covariates and cohort.
  std::optional<double> p_value{};
  /// Whether `p_value` is from the score test of the Gaussian processes, because the folds have too few
  /// subjects for `compute_out_of_fold_p_value`.
  bool is_score_test = false;
  /// Leave-one-cohort-out, if the design has a cohort and `validation` is set.
  std::vector<CohortScore> cohort_scores{};
  /// What was excluded, changed or skipped.
  Notices notices{};

  /// Whether the test is significant, and the out-of-fold score is above chance.
  [[nodiscard]] bool is_predictive() const {
    return validation && p_value && *p_value <= significance_level &&
           validation->score > (std::holds_alternative<Labels>(data.trait) ? 0.5 : 0);
  }

  /// The unweighted mean of `cohort_scores`, or 0 if there are none.
  [[nodiscard]] double compute_mean_cohort_score() const {
    double mean = 0;
    for (const CohortScore& cohort : cohort_scores)
      mean += cohort.score / static_cast<double>(cohort_scores.size());
    return mean;
  }
};

/// Fits an Ensemble to the tables, covariates, tree and sequences of a study, and measures its accuracy.
LICHEN_INLINE TrainingResult train_model(const Study& study, const StudyDesign& design,
                                         const TrainingOptions& options = {});

}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/training.hpp>
#endif
