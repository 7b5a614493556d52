#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <lichen/analysis/training.hpp>
#include <lichen/hypothesis/classifier_study.hpp>
#include <lichen/hypothesis/mmd.hpp>
#include <lichen/hypothesis/out_of_fold.hpp>
#include <lichen/kernel/linear.hpp>

namespace lichen {
namespace detail {

/// Cohorts and subjects are adjusted for and are not predictors, since new samples have other ones.
inline Ensemble make_study_ensemble(const Dataset& data, Seed seed) {
  EnsembleOptions options{.are_abundances = data.transform != Transform::none, .seed = seed};
  for (const CovariateRecipe& covariate : data.recipe.covariates) {
    for (Index j = 0; j < covariate.width() && covariate.is_anonymous(); ++j)
      options.nuisance_covariates.push_back(options.covariate_count + j);
    options.covariate_count += covariate.width();
  }
  if (!options.are_abundances) return Ensemble(options);
  const Study& study = data.study;
  if (study.tree) options.feature_sets.push_back(make_clade_sets(*study.tree, study.feature_ids()));
  if (study.all_sequences)
    options.feature_sets.push_back(make_kmer_sets(*study.all_sequences, study.feature_ids()));
  return Ensemble(std::move(options));
}

/// The features of `data`, with every covariate at its mean.
inline SampleMatrix make_feature_only_predictors(const Dataset& data) {
  if (data.covariates.cols() == 0) return data.x;
  const Vector means = compute_column_means(data.covariates);
  const Matrix covariates =
      generate_matrix<double>(data.x.rows(), means.size(), [&](Index /*row*/, Index j) { return means[j]; });
  return join_features<double>(data.x, ensemble::to_sparse<double>(covariates));
}

/// The kernel test on the inputs of the Gaussian processes, which do not depend on the trait.
inline double compute_score_test_p_value(const TrainingResult& result, const TrainingOptions& options) {
  const EnsembleFit& fit = result.fit;
  if (fit.blocks[ensemble::feature_block].size() == 0) return 1;
  const std::vector<ensemble::BlockViews> views =
      compute_block_views(fit.blocks, make_predictors(result.data));
  SparseMatrix inputs(result.data.x.rows(), 0);
  for (const ensemble::LinearMember& member : fit.linear_members) {
    inputs = join_columns<double>(
        inputs, select_columns<double>(make_linear_inputs<double>(member, fit.blocks, views),
                                       all_indices(fit.blocks[member.block].size())));
  }
  return mmd_test(LinearKernel{}, inputs, outcome_of(result.data),
                  {.permutations = options.permutations, .pairwise = false, .seed = options.seed})
      .p_value;
}

/// The interval of one fixed model, widened as CrossValidation::auc_interval is: the variance of log(1 - R^2)
/// by a factor from 1.75 without signal to 1 at R^2 = 1.
inline Interval widen_r_squared_interval(const PredictionScores& scores) {
  if (scores.score >= 1) return scores.interval;
  const double unexplained = 1 - scores.score;
  const auto widen = [&](double limit) {
    return 1 - unexplained *
                   std::pow((1 - limit) / unexplained, std::sqrt(1 + 0.75 * std::min(unexplained, 1.0)));
  };
  return {widen(scores.interval.low), widen(scores.interval.high)};
}

inline void validate_ensemble(const Ensemble& model, Index fold_count, const TrainingOptions& options,
                              TrainingResult& result) {
  // With fewer subjects in a fold, its rank test has little power. The score test holds a Gram matrix.
  constexpr Index min_fold_subjects = 12;
  constexpr Index max_score_test_samples = 5000;
  const Dataset& data = result.data;
  const Outcome outcome = outcome_of(data);
  const bool has_classes = outcome.get_if_labels() != nullptr;
  const Folds folds = make_folds(outcome, {fold_count, options.seed});
  const SampleMatrix x = make_predictors(data);
  // The score is for samples prepared without their trait. Their depths may reveal it, so the test is not.
  const SampleMatrix scored_x = make_predictors(get_label_free(data));
  const SampleMatrix tested_x = make_feature_only_predictors(data);
  Matrix predictions(outcome.size(), outcome.output_count());
  Matrix tested_predictions(outcome.size(), outcome.output_count());
  std::vector<double> margins(fold_count);
  parallel_for("Cross-validating", fold_count, [&](Index k) {
    const Fold& fold = folds[k];
    const EnsembleFit fit = model.fit(x.select_rows(fold.training), outcome.select(fold.training));
    store_fold_predictions(fit.predict(scored_x.select_rows(fold.held_out)).data(), fold, predictions);
    store_fold_predictions(fit.predict(tested_x.select_rows(fold.held_out)).data(), fold, tested_predictions);
    margins[k] = compute_normal_critical_value(0.95) * fit.calibration.sd;
  });
  result.scores = score_predictions(predictions, outcome);
  result.validation = score_folds(outcome, folds, predictions);
  result.interval =
      has_classes ? result.validation->auc_interval() : widen_r_squared_interval(*result.scores);
  if (!has_classes) {
    Index covered_count = 0;
    for (Index k = 0; k < fold_count; ++k) {
      covered_count += std::ranges::count_if(folds[k].held_out, [&](Index i) {
        return std::abs(predictions(i, 0) - outcome.numbers()[i]) <= margins[k];
      });
    }
    result.interval_coverage = static_cast<double>(covered_count) / static_cast<double>(outcome.size());
  }
  if (options.permutations == 0) return;
  const Index subject_count = data.subjects ? data.subjects->level_count() : outcome.size();
  result.is_score_test =
      subject_count < min_fold_subjects * fold_count && outcome.size() <= max_score_test_samples;
  result.p_value = result.is_score_test ? compute_score_test_p_value(result, options)
                                        : compute_out_of_fold_p_value(tested_predictions, outcome, folds,
                                                                      options.permutations, options.seed);
}

/// The weights of a smaller class would be proportional to the profiles of its samples.
inline void require_anonymous_classes(const Outcome& outcome, const std::string& trait) {
  const Labels* classes = outcome.get_if_labels();
  if (classes == nullptr) return;
  const std::vector<Indices> members = classes->members();
  for (Index c = 0; c < classes->level_count(); ++c) {
    const Index count = std::ssize(outcome.group_by_subject(members[c]));
    require(count >= ensemble::min_subject_count, DiagnosticCode::too_few_samples, "trait",
            "class '{}' of '{}' has {}, expected at least {} so that the model reveals no sample. Exclude it "
            "with `where`, or merge it with another",
            classes->levels()[c], trait, format_count(count, "subject"), ensemble::min_subject_count);
  }
}

/// Trains without the samples `held_out` and any others of their subjects.
inline PredictionScores score_held_out_cohort(const Ensemble& model, const Dataset& data,
                                              const Indices& held_out) {
  const Outcome outcome = outcome_of(data);
  Indices training;
  for (const Indices& samples : outcome.group_by_subject(all_indices(outcome.size()))) {
    if (std::ranges::none_of(samples, [&](Index i) { return std::ranges::binary_search(held_out, i); }))
      training.append_range(samples);
  }
  require(!training.empty(), DiagnosticCode::empty_input, "cohort", "every subject has a sample in it");
  const Outcome tested = outcome.select(held_out);
  const Outcome trained = outcome.select(training);
  const Matrix predictions = model.fit(make_predictors(data).select_rows(training), trained)
                                 .predict(make_predictors(get_label_free(data)).select_rows(held_out));
  return score_predictions(predictions, tested,
                           trained.get_if_labels() != nullptr ? trained.labels().levels() : Ids{});
}

inline void validate_across_cohorts(const Ensemble& model, const Labels& cohorts, TrainingResult& result) {
  const std::vector<Indices> members = cohorts.members();
  for (Index c = 0; c < cohorts.level_count(); ++c) {
    try {
      const PredictionScores scores = score_held_out_cohort(model, result.data, members[c]);
      result.cohort_scores.push_back(
          {cohorts.levels()[c], scores.sample_count, scores.score, scores.interval});
    } catch (const InputError& error) {
      add_notice(result.notices, DiagnosticCode::analysis_skipped, "cohort",
                 "Cohort '{}' has no leave-one-cohort-out score ({}).", cohorts.levels()[c],
                 error.diagnostic().message);
    }
  }
}

}  // namespace detail

LICHEN_INLINE TrainingResult train_model(const Study& study, const StudyDesign& design,
                                         const TrainingOptions& options) {
  using namespace detail;
  require_between("permutations", options.permutations, 0, Permutations::max_permutations);
  Preparation preparation = replace_seed(options.preparation, options.seed);
  const Transform requested = preparation.transform.value_or(Transform::relative);
  preparation.transform = requested == Transform::none ? Transform::none : Transform::relative;
  TrainingResult result{.data = prepare(study, design, preparation), .fit = {}};
  const Dataset& data = result.data;
  result.notices = data.study.notices;
  if (requested != data.transform) {
    add_notice(result.notices, DiagnosticCode::input_unused, "transform",
               "The predictive model does not use the `transform` '{}', because it combines its own.",
               transform_names[requested]);
  }
  const Outcome outcome = outcome_of(data);
  require_anonymous_classes(outcome, design.trait);
  const Index fold_count = options.folds.value_or(
      std::min<Index>(5, compute_max_fold_count(outcome, all_indices(outcome.size()))));
  const Ensemble model = make_study_ensemble(data, options.seed);
  if (options.folds.value_or(0) != 0) make_folds(outcome, {fold_count});
  result.fit = model.fit(make_predictors(data), outcome);
  if (result.fit.blocks[ensemble::feature_block].size() == 0) {
    add_notice(result.notices, DiagnosticCode::features_dropped, "tables",
               "The model uses no feature, because none is non-zero in {} subjects.",
               ensemble::min_subject_count);
  }
  if (fold_count == 1) {
    add_notice(result.notices, DiagnosticCode::analysis_skipped, "trait",
               "There is no out-of-fold score or p-value, because the study has only 1 subject.");
  }
  if (fold_count < 2) return result;
  validate_ensemble(model, fold_count, options, result);
  if (data.cohorts) validate_across_cohorts(model, *data.cohorts, result);
  return result;
}

}  // namespace lichen
