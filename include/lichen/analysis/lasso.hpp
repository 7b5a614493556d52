#pragma once

#include <optional>

#include <lichen/analysis/ranking.hpp>
#include <lichen/analysis/validation.hpp>
#include <lichen/lasso/group_lasso.hpp>

namespace lichen {

/// The options of `run_lasso_analysis`.
struct LassoAnalysisOptions {
  /// By default, matched depths and then Transform::log_relative.
  Preparation preparation{};
  /// With `folds` 0, only the path is computed. An unset `scale_floor` selects 1 for the transforms
  /// `log_relative` and `quantile`. The design replaces `covariate_count`.
  LassoOptions lasso{};
  /// Replaces the groups of `lasso`, whose indices would not survive filtering.
  FeatureGrouping grouping{};
  /// Replaces the seeds of `preparation` and `lasso`.
  Seed seed = default_seed;
};

/// The result of `run_lasso_analysis`.
struct LassoAnalysisResult {
  /// The samples and features that were modelled, and the design as it was resolved.
  Dataset data;
  LassoFit fit;
  /// By the coefficients at the selected penalty or, without cross-validation, by `entry_penalties`.
  FeatureRanking ranking{};
  /// The largest penalty that selects each feature or group.
  Vector entry_penalties{};
  /// Unset if only the path was computed. Unlike `fit.errors`, it did not select the penalty.
  std::optional<NestedValidation> validation{};
  Notices notices{};
};

/// Selects features or groups with the sparse group lasso. Covariates follow the features in `fit`, without a
/// penalty.
LICHEN_INLINE LassoAnalysisResult run_lasso_analysis(const Study& study, const StudyDesign& design,
                                                     const LassoAnalysisOptions& options = {});

}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/lasso.hpp>
#endif
