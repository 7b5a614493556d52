#pragma once

#include <format>
#include <string>
#include <vector>

#include <lichen/analysis/training.hpp>
#include <lichen/report/model_tables.hpp>
#include <lichen/report/options.hpp>
#include <lichen/report/prediction_scores.hpp>

namespace lichen {
namespace detail::report {

/// "AUC" or "R²".
inline std::string get_training_score_name(const TrainingResult& result) {
  return result.fit.class_count > 0 ? "AUC" : "R²";
}

inline std::string format_score_with_interval(double score, const Interval& interval) {
  return std::format("{} (95% confidence interval {} to {})", format_rounded(score),
                     format_rounded(interval.low), format_rounded(interval.high));
}

/// One sentence on the out-of-fold score and its test. Requires `result.validation`.
inline std::string describe_training_accuracy(const TrainingResult& result) {
  const StudyDesign& design = result.data.design;
  std::string text =
      std::format("The out-of-fold {} for '{}' is {}, where chance is {}", get_training_score_name(result),
                  design.trait, format_score_with_interval(result.validation->score, result.interval),
                  result.fit.class_count > 0 ? "0.5" : "0");
  if (!result.p_value) return text + '.';
  return std::format("{}. There is {} that the features predict it{} (p = {}).", text,
                     result.is_predictive() ? "evidence" : "no clear evidence",
                     design.covariates.empty() ? "" : " beyond " + format_list(design.covariates, "'"),
                     format_rounded(*result.p_value));
}

/// Requires at least one cohort score.
inline std::string describe_cohort_scores(const TrainingResult& result) {
  const auto [worst, best] = std::ranges::minmax(result.cohort_scores, {}, &CohortScore::score);
  const std::string start =
      std::format("Leaving out one cohort at a time, the {} is", get_training_score_name(result));
  if (result.cohort_scores.size() == 1)
    return std::format("{} {} in '{}'.", start, format_rounded(best.score), best.name);
  return std::format("{} {} on average, from {} in '{}' to {} in '{}'.", start,
                     format_rounded(result.compute_mean_cohort_score()), format_rounded(worst.score),
                     worst.name, format_rounded(best.score), best.name);
}

}  // namespace detail::report

/// The members' weights, the out-of-fold predictions and their scores, and the leave-one-cohort-out scores.
inline std::vector<ResultTable> make_tables(const TrainingResult& result) {
  using namespace detail::report;
  std::vector<ResultTable> tables{{"members"}};
  tables[0].add_column("member", result.fit.member_names).add_column("weight", result.fit.weights);
  if (result.validation) tables.push_back(make_out_of_fold_table(result.data, *result.validation));
  if (result.scores) tables.append_range(make_score_tables(*result.scores));
  if (const std::vector<CohortScore>& cohorts = result.cohort_scores; !cohorts.empty()) {
    const std::string name = result.fit.class_count > 0 ? "auc" : "r_squared";
    tables.emplace_back("cohorts")
        .add_column("cohort", cohorts, &CohortScore::name)
        .add_column("samples", cohorts, &CohortScore::sample_count)
        .add_column(name, cohorts, &CohortScore::score)
        .add_column(name + "_low", cohorts, [](const CohortScore& cohort) { return cohort.interval.low; })
        .add_column(name + "_high", cohorts, [](const CohortScore& cohort) { return cohort.interval.high; });
  }
  return tables;
}

/// The out-of-fold accuracy, its test, and the accuracy on other cohorts.
inline Summary make_summary(const TrainingResult& result, const ReportOptions& /*options*/ = {}) {
  using namespace detail::report;
  if (!result.validation) {
    return {std::format("Trained a model of '{}' on {}, without measuring its accuracy.",
                        result.data.design.trait, format_count(result.data.x.rows(), "sample"))};
  }
  Summary summary{describe_training_accuracy(result)};
  if (result.interval_coverage) {
    summary.push_back(std::format("Its 95% predictive intervals cover {} of the held-out values.",
                                  detail::format_percent(*result.interval_coverage)));
  }
  if (!result.cohort_scores.empty()) summary.push_back(describe_cohort_scores(result));
  return summary;
}

}  // namespace lichen
