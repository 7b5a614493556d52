#pragma once

#include <optional>

#include <lichen/analysis/ranking.hpp>
#include <lichen/analysis/validation.hpp>
#include <lichen/importance/network_scores.hpp>
#include <lichen/nn/network.hpp>

namespace lichen {

/// The options of `run_network_analysis`.
struct NetworkAnalysisOptions {
  /// By default, matched depths and then Transform::quantile for classes or Transform::log_relative for a
  /// number.
  Preparation preparation{};
  /// For those transforms, an unset `scale_floor` selects the square root of the feature count, which gives a
  /// sample a norm of about 1. The design replaces `covariate_count`.
  NetworkOptions network{};
  bool rank_features = true;
  FeatureGrouping grouping{};
  /// Unset selects RATE, or the gradient if there are too few features for it.
  std::optional<NetworkScore> importance{};
  /// For RATE.
  Projection projection = ProjectionOptions{}.kind;
  /// Scores effects on a numeric trait's variance, and not on its mean.
  bool of_variance = false;
  /// Replaces the seeds of `preparation` and `network`.
  Seed seed = default_seed;
};

/// The result of `run_network_analysis`.
struct NetworkAnalysisResult {
  /// The samples and features that were modelled, and the design as it was resolved.
  Dataset data;
  NetworkFit<float> fit;
  /// A row for each sample of `data`, and a column for each class's probability or for the number.
  Matrix predictions{};
  /// The 95% predictive interval of a number.
  std::optional<PredictiveInterval> interval{};
  /// From other fits than `fit`, on samples that did not select their epochs.
  std::optional<NestedValidation> validation{};
  std::optional<FeatureRanking> ranking{};
  /// The score behind `ranking`.
  NetworkScore importance = NetworkScore::rate;
  Notices notices{};
};

/// Predicts the trait with a last-layer Bayesian network, and ranks the features. Covariates follow the
/// features in `fit`.
LICHEN_INLINE NetworkAnalysisResult run_network_analysis(const Study& study, const StudyDesign& design,
                                                         const NetworkAnalysisOptions& options = {});

}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/network.hpp>
#endif
