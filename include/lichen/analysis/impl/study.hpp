#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>

#include <lichen/analysis/differential/contrasts.hpp>
#include <lichen/analysis/study.hpp>
#include <lichen/analysis/text.hpp>
#include <lichen/hypothesis/out_of_fold.hpp>

namespace lichen {
namespace detail {

inline GpAnalysisResult run_study_gp(const StudyAnalysisResult& result, const StudyDesign& design) {
  const Labels* labels = std::get_if<Labels>(&result.trait);
  // Above these, exact fits take many minutes.
  Index max_sample_count = labels != nullptr ? 2000 : 4000;
  // More than two classes take one fit each.
  if (labels != nullptr && labels->level_count() > 2)
    max_sample_count = std::llround(2000 / std::cbrt(labels->level_count()));
  require((labels != nullptr ? labels->size() : std::get<Vector>(result.trait).size()) <= max_sample_count,
          DiagnosticCode::limit_exceeded, "tables",
          "there are more than {} samples. Run it alone, with one of the `kernels`{}", max_sample_count,
          labels != nullptr ? "" : " or with `inducing` 500");
  const AnalysisOptions& options = result.options;
  // A designated initialiser here gives a false -Wmaybe-uninitialized in GCC 16.
  GpAnalysisOptions gp_options;
  gp_options.preparation = options.preparation;
  gp_options.kernels = options.kernels;
  gp_options.max_cross_validated_samples = max_sample_count;
  gp_options.grouping = options.grouping;
  gp_options.rate.select_groups = true;
  gp_options.seed = options.seed;
  return run_gp_analysis(result.study, design, gp_options);
}

/// As many as take some tens of seconds on one core. The cost is estimated and not timed, so that results
/// repeat.
inline Index select_forest_permutation_count(const Dataset& data, Index tree_count) {
  constexpr double budget = 3e9;
  const std::size_t table_count = data.study.tables.size();
  const auto model_count =
      static_cast<double>(1 + (table_count > 1 ? table_count : 0) + (data.covariates.cols() > 0 ? 1 : 0));
  // Regression trees take about twice as long.
  const double cost = static_cast<double>(tree_count * data.x.rows()) *
                      std::sqrt(std::max<Index>(data.x.cols(), 400)) * (4 * model_count + 1) *
                      (std::holds_alternative<Vector>(data.trait) ? 2 : 1);
  for (const Index count : {999, 499, 199, 99}) {
    if (cost * static_cast<double>(count) <= budget) return count;
  }
  return 0;
}

LICHEN_INLINE void test_fixed_predictions(ForestAnalysisResult& forest, Seed seed) {
  const Dataset& data = forest.data;
  const Outcome outcome = outcome_of(data);
  // The depths of samples that were prepared without their trait may reveal it.
  const CrossValidation matched =
      data.label_free ? cross_validate(RandomForest(forest.fit.options()), make_predictors(data), outcome,
                                       {std::ssize(forest.validation->folds), seed})
                      : *forest.validation;
  forest.p_value = compute_out_of_fold_p_value(matched.predictions, outcome, matched.folds,
                                               ForestAnalysisOptions::default_permutations, seed);
  forest.is_predictive = *forest.p_value <= significance_level;
  add_notice(forest.notices, DiagnosticCode::analysis_skipped, "permutations",
             "Single features have no p-values, because on this much data they take minutes. Running the "
             "forest alone gives them.");
}

inline ForestAnalysisResult run_study_forest(const StudyAnalysisResult& result, const StudyDesign& design) {
  constexpr Index tree_count = 300;
  const AnalysisOptions& options = result.options;
  Dataset data =
      prepare_for_classifier(result.study, design, replace_seed(options.preparation, options.seed));
  const Index max_fold_count = compute_max_fold_count(outcome_of(data), all_indices(data.x.rows()));
  require(max_fold_count >= 2, DiagnosticCode::too_few_samples, "trait", "{} only one {}",
          std::holds_alternative<Labels>(data.trait) ? "a group has" : "there is",
          data.subjects ? "subject" : "sample");
  const Index permutation_count = select_forest_permutation_count(data, tree_count);
  ForestAnalysisResult forest = run_prepared_forest_analysis(
      std::move(data), {.forest = {.trees = tree_count},
                        .folds = std::min(ForestAnalysisOptions{}.folds, max_fold_count),
                        .permutations = permutation_count,
                        .grouping = options.grouping,
                        .seed = options.seed});
  if (!forest.test) test_fixed_predictions(forest, options.seed);
  return forest;
}

/// An analysis that cannot run becomes a notice, so that the others keep their results.
template <std::invocable Run>
std::optional<std::invoke_result_t<Run>> try_analysis(AnalysisKind kind, Notices& notices, const Run& run) {
  try {
    return run();
  } catch (const InputError& error) {
    const std::string& reason = error.diagnostic().message;
    add_notice(notices, DiagnosticCode::analysis_skipped, error.parameter(),
               "Did not run the {}, because {}{}", analysis_titles[kind], reason,
               reason.ends_with('.') ? "" : ".");
    return std::nullopt;
  }
}

/// A notice of every analysis appears once, unchanged. The others are prefixed with their analyses.
inline Notices merge_notices(const StudyAnalysisResult& result) {
  std::vector<std::pair<AnalysisKind, Notices>> sources;
  for_each_analysis(
      result, [&](AnalysisKind kind, const auto& analysis) { sources.emplace_back(kind, analysis.notices); });
  Notices merged;
  for (const auto& source : sources) {
    for (Diagnostic notice : source.second) {
      Ids titles;
      for (const auto& [kind, notices] : sources) {
        if (std::ranges::contains(notices, notice)) titles.emplace_back(analysis_titles[kind]);
      }
      if (titles.size() < sources.size()) notice.message.insert(0, capitalise(format_list(titles)) + ": ");
      if (!std::ranges::contains(merged, notice)) merged.push_back(notice);
    }
  }
  return merged;
}

/// Sets `result.p_value` and `result.verdict`.
inline void combine_analyses(StudyAnalysisResult& result) {
  std::vector<double> p_values;
  for_each_analysis(result, [&](AnalysisKind kind, const auto& analysis) {
    const std::optional<double> p_value = analysis.p_value;
    if (!p_value) return;
    p_values.push_back(*p_value);
    (*p_value <= significance_level ? result.verdict.significant : result.verdict.not_significant)
        .push_back(kind);
  });
  result.p_value = combine_p_values(p_values);
}

/// Sets the predictor, the Gaussian process and the forest, and adds a notice to `skipped` for each that
/// cannot run.
inline void fit_study_models(StudyAnalysisResult& result, const StudyDesign& design, Notices& skipped) {
  if (!design.interaction.empty()) {
    add_notice(
        skipped, DiagnosticCode::analysis_skipped, "interaction",
        "Did not run the predictor, the Gaussian process and the random forest, because they have no test of "
        "the `interaction` with '{}'.",
        design.interaction);
    return;
  }
  const AnalysisOptions& options = result.options;
  result.training = try_analysis(AnalysisKind::training, skipped, [&] {
    return train_model(result.study, design, {.preparation = options.preparation, .seed = options.seed});
  });
  result.gp = try_analysis(AnalysisKind::gp, skipped, [&] { return run_study_gp(result, design); });
  result.forest =
      try_analysis(AnalysisKind::forest, skipped, [&] { return run_study_forest(result, design); });
}

inline CommunityOverview describe_study(const StudyAnalysisResult& result) {
  const std::optional<DifferentialAbundanceResult>& abundance = result.differential_abundance;
  return describe_communities(
      result.study, result.kernel_test.data,
      abundance ? select(abundance->data.study.feature_ids(), abundance->find_significant()) : Ids{});
}

}  // namespace detail

LICHEN_INLINE StudyAnalysisResult analyze_study(const Study& study, const StudyDesign& design,
                                                const AnalysisOptions& options) {
  KernelTestResult kernel_test = run_kernel_test(study, design,
                                                 {.preparation = options.preparation,
                                                  .kernels = options.kernels,
                                                  .ordinate = true,
                                                  .seed = options.seed});
  StudyAnalysisResult result{
      study, options,
      complete_cases(select_where(study, design.where), {design.trait}).metadata.trait(design.trait),
      std::move(kernel_test)};
  // A misspelt level is an error, and not a reason to skip differential abundance.
  detail::differential::find_reference(result.kernel_test.data, options.reference);
  Notices skipped;
  result.diversity = detail::try_analysis(AnalysisKind::diversity, skipped, [&] {
    return run_diversity_analysis(study, design, {.preparation = options.preparation, .seed = options.seed});
  });
  result.differential_abundance = detail::try_analysis(AnalysisKind::differential_abundance, skipped, [&] {
    return run_differential_abundance(study, design, {options.preparation, options.reference, options.seed});
  });
  detail::fit_study_models(result, design, skipped);
  detail::combine_analyses(result);
  if (options.preparation.transform != Transform::none) result.overview = detail::describe_study(result);
  result.notices = detail::merge_notices(result);
  result.notices.append_range(skipped);
  return result;
}

}  // namespace lichen
