#pragma once

#include <filesystem>
#include <optional>
#include <ostream>
#include <string>

#include <lichen/analysis/config.hpp>
#include <lichen/data/study_design.hpp>
#include <lichen/saved/predict.hpp>
#include <lichen/stats/prediction_scores.hpp>

// Needs lichen::formats.

namespace lichen {

/// The options of `run_prediction`.
struct PredictionOptions {
  /// For a lasso, the step of its path to predict with, from 1. Unset is the step that cross-validation
  /// selected.
  std::optional<Index> step{};
  /// `where` selects the samples to predict. `trait`, if set, is the column that the predictions are scored
  /// against, and `subjects` determines the interval.
  StudyDesign design{};
};

/// The comparison of predictions with the observed trait.
struct PredictionValidation {
  /// With its subjects resolved.
  StudyDesign design;
  /// The rows of the predictions that have a value of the trait.
  Indices rows;
  /// The trait and subjects of `rows`. Classes have the model's names.
  Outcome outcome;
  /// For a number, the column of the predictions that was scored.
  Index column = 0;
  /// The accuracy on `rows`.
  PredictionScores scores{};
};

/// The result of `run_prediction`.
struct PredictionResult {
  /// As the model file names it, such as "forest".
  std::string model_kind;
  Recipe recipe;
  StudyPredictions predictions;
  Notices notices{};
  /// Set if the options name a trait.
  std::optional<PredictionValidation> validation{};
};

/// Matches a new study to a model's features, prepares it as in training, predicts its samples, and
/// scores the predictions if the options name a trait.
LICHEN_INLINE PredictionResult run_prediction(SavedModel model, const Study& study,
                                              const PredictionOptions& options = {});

namespace detail {

// `load_model` and `write_model`, compiled with the analysis layer and not in each front end.
LICHEN_INLINE SavedModel read_model_file(const std::filesystem::path& path);
LICHEN_INLINE void write_model_file(std::ostream& out, const SavedModel& model);

}  // namespace detail
}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/prediction.hpp>
#endif
