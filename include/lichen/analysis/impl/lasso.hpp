#pragma once

#include <utility>

#include <lichen/analysis/lasso.hpp>

namespace lichen {

LICHEN_INLINE LassoAnalysisResult run_lasso_analysis(const Study& study, const StudyDesign& design,
                                                     const LassoAnalysisOptions& options) {
  const Preparation preparation =
      options.preparation.with_defaults(Depth::automatic(), Transform::log_relative);
  Dataset data = prepare(study, design, detail::replace_seed(preparation, options.seed));
  Notices notices = data.study.notices;
  const Outcome outcome = outcome_of(data);
  detail::require_replicated_classes(outcome);
  LassoOptions lasso = detail::replace_seed(options.lasso, options.seed);
  lasso.groups = detail::resolve_grouping(options.grouping, data, notices);
  lasso.covariate_count = data.covariates.cols();
  if (!lasso.scale_floor && detail::uses_distributions(data.transform)) lasso.scale_floor = 1;
  const SampleMatrix x = make_predictors(data);
  const bool is_path_only = lasso.folds == 0;
  if (is_path_only) lasso.folds = LassoOptions{}.folds;
  LassoFit fit = is_path_only ? LassoFit{lasso_path(x, outcome, lasso)} : GroupLasso(lasso).fit(x, outcome);

  if (!fit.path.converged) {
    add_notice(notices, DiagnosticCode::not_converged, "max_sweeps",
               "The solver did not converge at some penalties, so their coefficients are approximate.");
  }
  if (!is_path_only && fit.fold_count < lasso.folds)
    add_notice(notices, DiagnosticCode::too_few_samples, "folds", "The samples allow only {} folds.",
               fit.fold_count);
  if (!is_path_only && fit.selected_step + 1 == fit.path.size()) {
    add_notice(notices, DiagnosticCode::optimum_at_boundary, "penalty_ratio",
               "The smallest penalty was the best. A lower `penalty_ratio` may do better.");
  }
  Vector entry_penalties = fit.path.compute_entry_penalties();
  FeatureRanking ranking = detail::make_ranking(is_path_only ? entry_penalties : fit.scores(), lasso.groups,
                                                data.study.feature_ids());
  std::optional<NestedValidation> validation;
  if (!is_path_only)
    validation = detail::try_nested_validation(GroupLasso(lasso), data, options.seed, notices);
  return {std::move(data),       std::move(fit),    std::move(ranking), std::move(entry_penalties),
          std::move(validation), std::move(notices)};
}

}  // namespace lichen
