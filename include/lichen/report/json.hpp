#pragma once

#include <nlohmann/json.hpp>

#include <lichen/analysis.hpp>
#include <lichen/importance/ablation.hpp>
#include <lichen/report/diversity.hpp>
#include <lichen/report/lasso.hpp>
#include <lichen/report/study.hpp>

// The main numbers of each result, by name. Needs lichen::formats.

namespace lichen {
namespace detail::report {

inline nlohmann::ordered_json make_validation_json(const NestedValidation& validation, const Dataset& data) {
  return {{std::holds_alternative<Labels>(data.trait) ? "auc" : "r_squared", validation.score},
          {"error", validation.error},
          {"p_value", validation.p_value}};
}

}  // namespace detail::report

/// The entries of the program's result.json.
inline nlohmann::ordered_json make_json(const KernelTestResult& result) {
  nlohmann::ordered_json json{{"p_value", result.p_value},
                              {"samples", result.data.x.rows()},
                              {"features", result.data.x.cols()},
                              {"transform", transform_names[result.data.transform]},
                              {"best_kernel", result.test.kernels[result.test.best].kernel},
                              {"relabellings", result.test.permuted_statistics.size()},
                              {"exact", result.test.is_exact},
                              {"distance", result.reference_kernel},
                              {"r_squared", result.explained}};
  if (const std::optional<GroupDifference>& difference = result.difference) {
    json["difference"] = {{"verdict", detail::report::get_difference_name(*difference)},
                          {"kernel", difference->kernel},
                          {"location_p_value", difference->location_p_value},
                          {"dispersion_p_value", difference->dispersion_p_value}};
  }
  if (result.ordination) {
    json["ordination"] = {{"kernel", result.primary_kernel},
                          {"explained", {result.ordination->explained[0], result.ordination->explained[1]}}};
  }
  return json;
}

/// The overall p-value, and each index's test.
inline nlohmann::ordered_json make_json(const DiversityResult& result) {
  nlohmann::ordered_json json{
      {"p_value", result.p_value}, {"samples", result.data.x.rows()}, {"features", result.data.x.cols()}};
  for (const DiversityIndex& index : result.indices)
    json[index.name] = {
        {"effect", index.effect}, {"p_value", index.p_value}, {"p_adjusted", index.p_adjusted}};
  return json;
}

/// The numbers of tests and of discoveries.
inline nlohmann::ordered_json make_json(const DifferentialAbundanceResult& result) {
  nlohmann::ordered_json typical_changes = nlohmann::ordered_json::object();
  for (const AbundanceContrast& contrast : result.contrasts)
    typical_changes[contrast.name] = contrast.typical_log2_fold_changes;
  return {{"p_value", result.p_value},
          {"typical_log2_fold_changes", typical_changes},
          {"samples", result.data.x.rows()},
          {"features", result.features.size()},
          {"tested_features", result.rank_features().size()},
          {"significant_features", result.find_significant().size()},
          {"tested_clades", result.clade_count},
          {"significant_clades", result.clades.size()}};
}

/// The evidence, the best kernel and the out-of-fold score.
inline nlohmann::ordered_json make_json(const GpAnalysisResult& result) {
  using Json = nlohmann::ordered_json;
  const KernelComparison& comparison = result.comparison;
  const KernelEvidence& best = comparison.kernels[comparison.best];
  Json json{{"log_bayes_factor", comparison.log_bayes_factor ? Json(*comparison.log_bayes_factor) : Json()},
            {"evaluations", comparison.count_evaluations()},
            {"best_kernel", best.kernel},
            {"log_marginal_likelihood", best.variances.log_marginal_likelihood},
            {"log_null_likelihood", comparison.log_null_likelihood},
            {"kernel_parameters", result.kernel_parameters},
            {"converged", best.convergence.converged()},
            {"jitter", result.jitter},
            {"observations", comparison.observation_count},
            {"samples", result.data.x.rows()}};
  if (result.validation)
    json[std::holds_alternative<Labels>(result.data.trait) ? "auc" : "r_squared"] = result.validation->score;
  if (const std::optional<RateRankings>& rankings = result.rankings) {
    json.update({{"ridge_penalty", rankings->ridge_penalty},
                 {"entropic_distance", rankings->entropic_distance},
                 {"effective_sample_size", rankings->effective_sample_size}});
  }
  return json;
}

/// The out-of-fold and leave-one-cohort-out scores, and the weight of each member.
inline nlohmann::ordered_json make_json(const TrainingResult& result) {
  const std::string name = std::holds_alternative<Labels>(result.data.trait) ? "auc" : "r_squared";
  const auto make_score = [&](double score, const Interval& interval) {
    return nlohmann::ordered_json{
        {name, score}, {name + "_low", interval.low}, {name + "_high", interval.high}};
  };
  nlohmann::ordered_json json = nlohmann::ordered_json::object();
  if (result.validation) {
    json = make_score(result.validation->score, result.interval);
    json["folds"] = result.validation->folds.size();
  }
  if (result.p_value) json["p_value"] = *result.p_value;
  if (result.interval_coverage) json["interval_coverage"] = *result.interval_coverage;
  for (const CohortScore& cohort : result.cohort_scores) {
    json["cohorts"].push_back({{"cohort", cohort.name}, {"samples", cohort.sample_count}});
    json["cohorts"].back().update(make_score(cohort.score, cohort.interval));
  }
  if (!result.cohort_scores.empty())
    json["leave_one_cohort_out_" + name] = result.compute_mean_cohort_score();
  json.update({{"samples", result.data.x.rows()}, {"features", result.data.x.cols()}});
  for (std::size_t j = 0; j < result.fit.weights.size(); ++j)
    json["weights"][result.fit.member_names[j]] = result.fit.weights[j];
  return json;
}

/// The scores, their tests and the forest's settings. `options` names the tables.
inline nlohmann::ordered_json make_json(const ForestAnalysisResult& result,
                                        const ReportOptions& options = {}) {
  nlohmann::ordered_json json = nlohmann::ordered_json::object();
  if (result.auc_interval) {
    const Interval& interval = *result.auc_interval;
    json = {{"auc", result.validation->score}, {"auc_low", interval.low}, {"auc_high", interval.high}};
  } else if (result.validation) {
    json["r_squared"] = result.validation->score;
  }
  if (result.p_value) json["p_value"] = *result.p_value;
  if (const std::optional<StudyClassifierTest>& test = result.test) {
    json.update({{"relabellings", test->whole.scores.size()}, {"exact", test->whole.is_exact}});
    if (test->beyond_covariates) json["covariates_score"] = test->beyond_covariates->score_without;
    for (std::size_t t = 0; t < test->tables.size(); ++t) {
      const AddedValue& added = test->tables[t];
      json["tables"].push_back({{"table", detail::report::get_table_label(options, t)},
                                {"score_without", added.score_without},
                                {"p_value_without", added.p_value_without},
                                {"p_value", added.p_value}});
    }
  }
  const ForestOptions& forest = result.fit.options();
  json.update({{"oob_error", result.fit.out_of_bag().error},
               {"samples", result.data.x.rows()},
               {"features", result.data.x.cols()},
               {"transform", transform_names[result.data.transform]},
               {"trees", forest.trees},
               {"mtry", forest.mtry},
               {"split_rule", split_rule_names[forest.split_rule]},
               {"node_size", forest.node_size}});
  if (result.stability) json["rank_stability"] = result.stability->mean_correlation;
  return json;
}

/// The epochs and the out-of-fold score.
inline nlohmann::ordered_json make_json(const NetworkAnalysisResult& result) {
  const TrainingHistory& history = result.fit.history();
  nlohmann::ordered_json json{{"samples", result.data.x.rows()},
                              {"epochs", history.training_losses.size()},
                              {"best_epoch", history.best_epoch + 1},
                              {"stopped_early", history.stopped_early}};
  if (const std::optional<NestedValidation>& validation = result.validation) {
    json.update(detail::report::make_validation_json(*validation, result.data));
    json[std::holds_alternative<Labels>(result.data.trait) ? "validation_accuracy" : "validation_r_squared"] =
        compute_prediction_accuracy(validation->predictions, result.data.trait, validation->samples);
  }
  if (result.ranking) json["importance"] = network_score_names[result.importance];
  return json;
}

/// The selected penalty and the out-of-fold score.
inline nlohmann::ordered_json make_json(const LassoAnalysisResult& result) {
  const LassoFit& fit = result.fit;
  nlohmann::ordered_json json{{"samples", result.data.x.rows()}, {"converged", fit.path.converged}};
  const bool has_one_output = fit.path.output_count() == 1;
  if (fit.path.is_logistic && has_one_output)
    json["positive_class"] = std::get<Labels>(result.data.trait).levels()[1];
  if (fit.fold_count == 0) return json;
  json.update({{"folds", fit.fold_count},
               {"step", fit.selected_step + 1},
               {"penalty", fit.penalty()},
               {"selected_features", detail::report::count_selected_features(result, fit.selected_step)}});
  if (has_one_output) json["intercept"] = fit.intercept();
  if (result.validation) json.update(detail::report::make_validation_json(*result.validation, result.data));
  return json;
}

/// The number of selected links, and convergence.
inline nlohmann::ordered_json make_json(const CompositionalAnalysisResult& result) {
  nlohmann::ordered_json json{{"samples", result.data.responses.rows()},
                              {"features", result.taxa.predictors.size()},
                              {"responses", result.responses.size()},
                              {"associations", result.count_associations()},
                              {"taxon_links", result.taxa.selected.size()},
                              {"covariate_links", result.covariates.selected.size()},
                              {"residual_links", result.residual.selected.size()},
                              {"converged", result.fit.converged()}};
  if (const std::optional<SamplerSummary>& sampler = result.fit.sampler()) {
    json.update({{"scans", sampler->scan_count},
                 {"largest_r_hat", sampler->max_r_hat},
                 {"least_effective_size", sampler->min_effective_size}});
  }
  return json;
}

/// The kernel and the size.
inline nlohmann::ordered_json make_json(const SimilarityAnalysisResult& result) {
  return {{"kernel", result.kernel}, {"sequences", result.ids.size()}};
}

/// The metric and the size.
inline nlohmann::ordered_json make_json(const UniFracAnalysisResult& result) {
  return {{"metric", unifrac_metric_names[result.metric]},
          {"samples", result.ids.size()},
          {"features", result.feature_count}};
}

/// The size and the community's parameters.
inline nlohmann::ordered_json make_json(const SimulationResult& result) {
  const Community& community = result.model.community;
  return {{"samples", result.simulated.study.sample_ids().size()},
          {"features", community.concentrations.size()},
          {"clusters", result.simulated.truth.clusters.level_count()},
          {"total_concentration", community.concentrations.sum()},
          {"reads", community.depth.mean},
          {"dispersion", community.depth.dispersion}};
}

/// The selected kernel, or null.
inline nlohmann::ordered_json make_json(const KernelTuningResult& result) {
  using Json = nlohmann::ordered_json;
  const ScaleTuning& tuning = result.tuning;
  return {{"kernel", tuning.chosen ? Json(tuning.kernels[*tuning.chosen]) : Json()},
          {"smallest_detected", tuning.chosen ? Json(*tuning.smallest_detected[*tuning.chosen]) : Json()},
          {"group_sizes", result.options.group_sizes}};
}

/// The model's kind, and the fraction of reads that it matched.
inline nlohmann::ordered_json make_json(const PredictionResult& result) {
  const NewSamples& samples = result.predictions.samples;
  nlohmann::ordered_json json{{"model", result.model_kind},
                              {"samples", samples.ids.size()},
                              {"features", result.recipe.feature_count()},
                              {"matched_share", samples.matched_share}};
  if (!result.validation) return json;
  const PredictionScores& scores = result.validation->scores;
  const std::string name = scores.classes.empty() ? "r_squared" : "auc";
  json.update({{"scored_samples", scores.sample_count},
               {name, scores.score},
               {name + "_low", scores.interval.low},
               {name + "_high", scores.interval.high}});
  if (scores.classes.empty()) {
    json.update({{"rmse", scores.root_mean_squared_error}, {"correlation", scores.correlation}});
  } else {
    json["accuracy"] = scores.accuracy;
  }
  return json;
}

/// The overall p-value, and each analysis's entries, under the name of its command.
inline nlohmann::ordered_json make_json(const StudyAnalysisResult& result,
                                        const ReportOptions& options = {}) {
  nlohmann::ordered_json json{{"p_value", result.p_value}};
  for_each_analysis(result, [&](AnalysisKind kind, const auto& analysis) {
    if constexpr (requires { make_json(analysis, options); }) {
      json[analysis_directories[kind]] = make_json(analysis, options);
    } else {
      json[analysis_directories[kind]] = make_json(analysis);
    }
  });
  return json;
}

}  // namespace lichen
