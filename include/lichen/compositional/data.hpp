#pragma once

#include <optional>

#include <lichen/data/recipe.hpp>
#include <lichen/linalg/sample_matrix.hpp>

namespace lichen {

/// The predictors of a compositional regression. Rows are samples.
struct CompositionalPredictors {
  /// A column per taxon, usually centred log-ratios. The model is invariant to adding a constant to a row.
  SampleMatrix log_abundances{};
  /// Subject to variable selection for each response, like the taxa. May be empty.
  Matrix covariates{};
  /// Included in the model of every response, like the intercept. May be empty.
  Matrix adjustments{};
};

/// Row and column names for error messages. If a list is empty, messages use indices.
struct CompositionalNames {
  Ids samples{};
  Ids responses{};
  Ids taxa{};
  Ids covariates{};
  Ids adjustments{};
};

/// The training data of a compositional regression.
struct CompositionalData {
  /// A row per sample and a column per response.
  Matrix responses{};
  CompositionalPredictors predictors{};
  CompositionalNames names{};
  /// What preprocessing excluded or changed.
  Notices notices{};
  /// Set by prepare_compositional, for predicting a new study.
  Recipe recipe{};
  /// The subject of each sample, if some have several. CompositionalRegression does not read it.
  std::optional<Labels> subjects{};
  /// A column for each table whose sequencing depth is adjusted for. CompositionalRegression does not read
  /// it.
  Matrix log_depths{};
};

}  // namespace lichen
