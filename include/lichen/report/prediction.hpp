#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <lichen/analysis/prediction.hpp>
#include <lichen/report/model_tables.hpp>
#include <lichen/report/page.hpp>
#include <lichen/report/prediction_scores.hpp>
#include <lichen/report/sample_figures.hpp>

namespace lichen {
namespace detail::report {

/// Appends the observed trait to the table of predictions, which has `width` rows for each sample.
inline void add_observed_column(ResultTable& table, const PredictionValidation& validation, Index width) {
  const Labels* labels = validation.outcome.get_if_labels();
  Ids classes(table.count_rows(), "NA");
  std::vector<double> numbers(table.count_rows(), std::numeric_limits<double>::quiet_NaN());
  for (Index i = 0; i < std::ssize(validation.rows); ++i) {
    const Index row = validation.rows[i] * width + validation.column;
    if (labels != nullptr) classes[row] = labels->levels()[labels->codes()[i]];
    if (labels == nullptr) numbers[row] = validation.outcome.numbers()[i];
  }
  labels != nullptr ? table.add_column("observed", classes) : table.add_column("observed", numbers);
}

inline std::string describe_validation(const PredictionValidation& validation) {
  const PredictionScores& scores = validation.scores;
  const std::optional<Labels>& subjects = validation.outcome.subjects();
  const std::string_view auc_name =
      scores.classes.size() > 2 ? "the mean AUC of a class against the rest" : "the AUC";
  const std::string text = std::format(
      "Against '{}' in {}{}, {} is {:.3f} (95% interval {:.3f} to {:.3f}). ", validation.design.trait,
      format_count(scores.sample_count, "sample"),
      subjects ? " of " + format_count(subjects->level_count(), "subject") : "",
      scores.classes.empty() ? "R²" : auc_name, scores.score, scores.interval.low, scores.interval.high);
  if (scores.classes.empty()) {
    return text + std::format("The root mean squared error is {}{}.",
                              format_rounded(scores.root_mean_squared_error),
                              std::isnan(scores.correlation)
                                  ? ""
                                  : ", and the correlation " + format_rounded(scores.correlation));
  }
  const Index majority_count = std::ranges::max(scores.classes, {}, &ClassScores::sample_count).sample_count;
  return text +
         std::format(
             "The most probable class is correct for {} of the samples, and the most common one would be for "
             "{}.",
             format_percent(scores.accuracy),
             format_percent(static_cast<double>(majority_count) / static_cast<double>(scores.sample_count)));
}

inline Html make_observed_figure(const PredictionResult& result, const PredictionValidation& validation) {
  const std::string& trait = validation.design.trait;
  const Indices plotted = select_plotted_samples(std::ssize(validation.rows));
  Plot plot{.x_label = "Predicted " + trait,
            .y_label = "Measured " + trait,
            .series = {Series{}},
            .reference_lines = {{ReferenceLine::Orientation::diagonal, 0, "perfect prediction"}}};
  for (const Index i : plotted)
    plot.series[0].points.push_back(
        {result.predictions.values(validation.rows[i], validation.column), validation.outcome.numbers()[i]});
  return make_figure(draw_plot(plot),
                     "Each point is a sample." + describe_subset(plotted, std::ssize(validation.rows)),
                     "predictions");
}

inline ReportSection make_section(const PredictionResult& result, const PredictionValidation& validation) {
  const bool is_numeric = validation.scores.classes.empty();
  const Html figures = make_score_figures(validation.scores, validation.design.trait);
  const std::vector<std::string>& where = validation.design.where;
  const std::string units = validation.outcome.subjects()
                                ? "subjects (each " + validation.design.describe_subjects() + ')'
                                : "samples";
  return {make_element("h2", "Predictions against the observed trait") +
              (is_numeric ? make_figure_pair(make_observed_figure(result, validation), figures) : figures),
          std::format("A saved model of kind '{}' was applied, with its preprocessing and without refitting, "
                      "to {}{}. The "
                      "95% interval of {} over {}.",
                      result.model_kind, format_count(validation.scores.sample_count, "sample"),
                      where.empty() ? "" : " with " + format_list(where, "'"),
                      is_numeric ? "R² is from the jackknife of log(1 − R²)"
                                 : "the AUC is a score interval from DeLong's variance",
                      units)};
}

}  // namespace detail::report

/// A row for each sample or, with several responses, for each sample and response. Then the scores, if any.
inline std::vector<ResultTable> make_tables(const PredictionResult& result) {
  const Matrix& values = result.predictions.values;
  const NewSamples& samples = result.predictions.samples;
  const Ids& classes = result.recipe.classes;
  const Index width = classes.empty() ? values.cols() : 1;
  const Indices rows = all_indices(values.rows() * width);
  ResultTable table{"predictions"};
  table.add_column("sample", rows, [&](Index i) { return samples.ids[i / width]; });
  if (classes.empty()) {
    table.add_column("prediction", rows, [&](Index i) { return values(i / width, i % width); })
        .add_column("sd", rows, [&](Index i) { return result.predictions.sd(i / width, i % width); })
        .add_column("response", rows, [&](Index i) { return result.recipe.targets[i % width]; });
  } else {
    Indices modes(rows.size());
    for (const Index i : rows) values.row(i).maxCoeff(&modes[i]);
    table.add_column("prediction", select(classes, modes)).add_column("probability", rows, [&](Index i) {
      return values(i, modes[i]);
    });
    for (Index k = 0; k < values.cols(); ++k)
      detail::report::add_matrix_column(table, "probability_" + classes[k], values, k);
  }
  table.add_column("matched", rows, [&](Index i) { return samples.matched[i / width]; });
  if (!result.validation) return {table};
  detail::report::add_observed_column(table, *result.validation, width);
  std::vector<ResultTable> tables = detail::report::make_score_tables(result.validation->scores);
  tables.insert(tables.begin(), std::move(table));
  return tables;
}

/// What was predicted, and how many of the reads the model's features matched.
inline Summary make_summary(const PredictionResult& result, const ReportOptions& /*options*/ = {}) {
  const NewSamples& samples = result.predictions.samples;
  Summary summary{std::format("Predicted {} for {}.", format_quoted_list(result.recipe.targets, 3),
                              format_count(std::ssize(samples.ids), "sample")),
                  std::format("The model's features matched {:g}% of the reads.",
                              std::floor(1000 * samples.matched_share) / 10)};
  if (result.validation) summary.push_back(detail::report::describe_validation(*result.validation));
  return summary;
}

/// The page of the scores. Empty if the predictions were not scored.
inline std::string render_html_report(const PredictionResult& result, const ReportOptions& options = {}) {
  using namespace detail::report;
  if (!result.validation) return {};
  const ReportSection section = make_section(result, *result.validation);
  return make_analysis_page("How well does the model predict these samples?", make_summary(result, options),
                            result.notices, section.evidence + make_methods_section({section.methods}),
                            options);
}

}  // namespace lichen
