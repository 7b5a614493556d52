#pragma once

#include <utility>

#include <lichen/analysis/forest.hpp>
#include <lichen/forest/tuning.hpp>

namespace lichen {
namespace detail {

inline void check_forest_analysis_options(const ForestAnalysisOptions& options, Index permutation_count,
                                          const Dataset& data) {
  using enum DiagnosticCode;
  const ForestOptions defaults;
  const ForestOptions& forest = options.forest;
  require_between("permutations", permutation_count, 0, Permutations::max_permutations);
  require(options.candidate_count == 0 ||
              (forest.mtry == defaults.mtry && forest.split_rule == defaults.split_rule &&
               forest.node_size == defaults.node_size),
          incompatible_options, "candidate_count",
          "`candidate_count` tunes `mtry`, `split_rule` and `node_size`, so leave those unset");
  require(options.rank_features || options.stability_replicate_count == 0, incompatible_options,
          "stability_replicate_count", "`stability_replicate_count` needs an importance score");
  require(!options.check_error_rates ||
              (options.folds > 0 && permutation_count > 0 && std::holds_alternative<Labels>(data.trait)),
          incompatible_options, "check_error_rates",
          "`check_error_rates` needs a trait with groups, and `folds` and `permutations` above 0");
  if (options.folds != 0) make_folds(outcome_of(data), {options.folds});
}

inline ForestRanking rank_forest_features(const Dataset& data, const SampleMatrix& x,
                                          const ForestImportanceOptions& options, Index permutation_count,
                                          ScoreTest test) {
  const Outcome outcome = outcome_of(data);
  std::optional<ScorePValues> significance;
  if (permutation_count > 0 || test == ScoreTest::janitza)
    significance = forest_p_values(x, outcome, options, {permutation_count, options.forest.seed}, test);
  const Vector scores = significance ? significance->scores : compute_forest_importance(x, outcome, options);
  ForestRanking ranking{make_ranking(scores, options.groups, make_predictor_names(data)),
                        compute_directions(x, outcome, options.groups), std::move(significance)};
  if (!ranking.is_grouped && data.covariates.cols() > 0) {
    // A covariate cannot be adjusted for itself.
    std::ranges::copy(compute_directions(data.covariates, data.trait),
                      ranking.directions.begin() + data.x.cols());
  }
  for (const Index i : ranking.order) {
    if (ranking.is_grouped || i < data.x.cols()) ranking.feature_order.push_back(i);
  }
  return ranking;
}

inline void validate_forest(const TunedForest& model, const ClassifierTestOptions& options,
                            ForestAnalysisResult& result) {
  if (options.permutations > 0) result.test = classifier_test(model, result.data, options);
  const std::optional<StudyClassifierTest>& test = result.test;
  result.validation = test ? test->whole.observed
                           : cross_validate(make_fold_predictor(model, result.data), outcome_of(result.data),
                                            {options.folds, options.seed});
  result.is_predictive = result.validation->score > 0;
  if (std::holds_alternative<Labels>(result.data.trait)) {
    result.auc_interval = result.validation->auc_interval();
    result.is_predictive = result.auc_interval->low > 0.5;
  }
  if (!test) return;
  result.p_value = test->p_value();
  result.is_predictive = test->p_value() <= significance_level;
  if (test->tables.empty() || (!result.is_predictive && test->beyond_covariates)) return;
  Vector p_values(std::ssize(test->tables));
  for (Index t = 0; t < p_values.size(); ++t)
    p_values[t] = result.is_predictive ? test->tables[t].p_value : test->tables[t].p_value_without;
  result.table_p_values = bonferroni_adjust(p_values);
}

inline RankingAgreement compare_forest_rankings(Dataset data, ForestImportanceOptions options) {
  std::vector<Transform> transforms{Transform::log1p, Transform::relative, Transform::sum, Transform::clr};
  if (data.transform == Transform::none) transforms = {Transform::none};
  Ids names;
  std::vector<Vector> scores;
  for (const Transform transform : transforms) {
    data.x = transform_tables(data.study, transform, options.forest.seed);
    for (const std::string_view name : forest_score_names.names) {
      options.score = forest_score_names.parse(name);
      scores.push_back(compute_forest_importance(make_predictors(data), outcome_of(data), options));
      names.push_back(std::format("{}:{}", name, transform_names[transform]));
    }
  }
  return {names, ranking_agreement(scores)};
}

/// DeLong's test compares the first two tables.
inline std::vector<NullRejectionRates> measure_error_rates(const TunedForest& model, const Dataset& data,
                                                           const ClassifierTestOptions& options) {
  // Without covariates the permutations are unrestricted, so nothing predicts the labels.
  const Outcome outcome(data.trait, data.subjects);
  const bool has_pair = data.study.tables.size() > 1 && outcome.output_count() == 2;
  const auto make_table_predictor = [&](Index table) {
    return model.make_fold_predictor(make_predictors(data, Indices{table}));
  };
  const NullAucs null =
      has_pair ? null_aucs(make_table_predictor(0), make_table_predictor(1), outcome, options)
               : null_aucs(model.make_fold_predictor(make_predictors(data)), {}, outcome, options);
  std::vector<NullRejectionRates> rates;
  for (const double level : {0.01, significance_level, 0.1}) {
    rates.push_back({"ledell", level, null.compute_ledell_rates(level), std::ssize(null.estimates)});
    if (has_pair)
      rates.push_back({"delong", level, null.compute_delong_rates(level), std::ssize(null.estimates)});
  }
  return rates;
}

LICHEN_INLINE ForestAnalysisResult run_prepared_forest_analysis(Dataset data,
                                                                const ForestAnalysisOptions& options) {
  const Index permutation_count =
      options.permutations.value_or(options.folds == 0 ? 0 : ForestAnalysisOptions::default_permutations);
  check_forest_analysis_options(options, permutation_count, data);
  Notices notices = data.study.notices;
  const ForestImportanceOptions scoring{options.importance, replace_seed(options.forest, options.seed),
                                        resolve_grouping(options.grouping, data, notices)};
  const TunedForest model(scoring.forest, {.candidate_count = options.candidate_count});
  const SampleMatrix x = make_predictors(data);
  const Outcome outcome = outcome_of(data);
  std::optional<ForestRanking> ranking;
  if (options.rank_features)
    ranking = rank_forest_features(data, x, scoring, permutation_count, options.importance_test);

  ForestAnalysisResult result{.data = std::move(data),
                              .fit = model.fit(x, outcome),
                              .is_predictive = true,
                              .ranking = std::move(ranking),
                              .notices = std::move(notices)};
  const ClassifierTestOptions testing{options.folds, permutation_count, options.seed};
  if (options.folds != 0) validate_forest(model, testing, result);
  if (options.stability_replicate_count != 0) {
    const auto compute_scores = [&](const SampleMatrix& subset, const Outcome& subset_outcome) {
      return compute_forest_importance(subset, subset_outcome, scoring);
    };
    result.stability =
        rank_stability(compute_scores, x, outcome,
                       {.replicate_count = options.stability_replicate_count, .seed = options.seed});
  }
  if (options.check_agreement) result.agreement = compare_forest_rankings(result.data, scoring);
  if (options.check_error_rates) result.error_rates = measure_error_rates(model, result.data, testing);
  return result;
}

}  // namespace detail

LICHEN_INLINE ForestAnalysisResult run_forest_analysis(const Study& study, const StudyDesign& design,
                                                       const ForestAnalysisOptions& options) {
  return detail::run_prepared_forest_analysis(
      prepare_for_classifier(study, design, detail::replace_seed(options.preparation, options.seed)),
      options);
}

}  // namespace lichen
