#pragma once

#include <cmath>
#include <utility>

#include <lichen/analysis/network.hpp>

namespace lichen {
namespace detail {

inline void rank_network_features(const NetworkImportanceOptions& options, NetworkAnalysisResult& result) {
  const NetworkScore automatic = select_network_score(result.fit, options.groups);
  result.importance = options.score.value_or(automatic);
  if (automatic != NetworkScore::rate && (!options.score || options.score == NetworkScore::rate)) {
    add_notice(result.notices, DiagnosticCode::unreliable_score, "importance",
               "RATE is unreliable with so few features, or with most of them in one group{}",
               options.score ? ". Try `importance` gradient." : ", so the scores are gradients.");
  }
  Vector scores = network_importance(result.fit, make_predictors(result.data), options);
  if (!options.groups && result.data.covariates.cols() > 0) {
    scores.conservativeResize(result.data.x.cols());
    if (result.importance == NetworkScore::rate && scores.sum() > 0) scores /= scores.sum();
  }
  result.ranking = make_ranking(scores, options.groups, result.data.study.feature_ids());
}

}  // namespace detail

LICHEN_INLINE NetworkAnalysisResult run_network_analysis(const Study& study, const StudyDesign& design,
                                                         const NetworkAnalysisOptions& options) {
  NetworkOptions network_options = detail::replace_seed(options.network, options.seed);
  network_options.check();
  Dataset data =
      detail::prepare_model_inputs(study, design, detail::replace_seed(options.preparation, options.seed));
  network_options.covariate_count = data.covariates.cols();
  if (!network_options.scale_floor && detail::uses_distributions(data.transform))
    network_options.scale_floor = std::sqrt(static_cast<double>(data.x.cols()));
  const NeuralNetwork<float> network(network_options);
  Notices notices = data.study.notices;
  const Outcome outcome = outcome_of(data);
  const Labels* labels = outcome.get_if_labels();
  NetworkImportanceOptions scoring{.score = options.importance,
                                   .projection = {options.projection},
                                   .of_variance = options.of_variance,
                                   .seed = options.seed};
  if (options.rank_features) {
    scoring.groups = detail::resolve_grouping(options.grouping, data, notices);
    scoring.check(labels != nullptr ? labels->level_count() : 0);
  }

  NetworkFit<float> fit = network.fit(make_predictors(data), outcome);
  NetworkAnalysisResult result{.data = std::move(data), .fit = std::move(fit), .notices = std::move(notices)};
  const SampleMatrix x = make_predictors(get_label_free(result.data));
  result.predictions = result.fit.predict(x);
  if (labels == nullptr) result.interval = result.fit.predict_interval(x);
  result.validation = detail::try_nested_validation(network, result.data, options.seed, result.notices);
  if (options.rank_features) detail::rank_network_features(scoring, result);
  return result;
}

}  // namespace lichen
