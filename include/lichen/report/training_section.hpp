#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <lichen/report/page.hpp>
#include <lichen/report/sample_figures.hpp>
#include <lichen/report/training.hpp>

namespace lichen {
namespace detail::report {

inline Html make_cohort_score_figure(const TrainingResult& result) {
  if (result.cohort_scores.empty()) return {};
  std::vector<IntervalRow> rows;
  rows.reserve(result.cohort_scores.size());
  for (const auto& [name, sample_count, score, interval] : result.cohort_scores)
    rows.push_back({std::format("{} (n = {})", name, sample_count), score, interval.low, interval.high});
  return make_figure(
      draw_intervals(rows, get_training_score_name(result), {}, result.fit.class_count > 0 ? 0.5 : 0),
      "Each cohort, predicted by a model trained on the others, with 95% confidence intervals. The dashed "
      "line is "
      "chance.",
      "cohorts");
}

inline Html make_member_figure(const EnsembleFit& fit) {
  if (fit.member_names.empty()) return {};
  std::vector<Bar> bars;
  bars.reserve(fit.member_names.size());
  for (std::size_t j = 0; j < fit.member_names.size(); ++j)
    bars.push_back({fit.member_names[j], fit.weights[j]});
  return make_details(
      "The models that it combines",
      make_figure(draw_bars(bars, "Weight"),
                  "The weight of each model in the predictor. A name that starts with 'gp' is a "
                  "Gaussian process, followed by its inputs.",
                  "members"));
}

inline std::string describe_training_methods(const TrainingResult& result) {
  const Dataset& data = result.data;
  const bool has_abundances = data.transform != Transform::none;
  Ids inputs{has_abundances ? "the quantiles and logarithms of the abundances"
                            : "the values and their quantiles"};
  if (has_abundances && data.study.tree) inputs.emplace_back("the abundances of clades");
  if (has_abundances && data.study.all_sequences) inputs.emplace_back("those of k-mers");
  Ids members{"linear Gaussian processes (Rasmussen and Williams 2006) on " + format_list(inputs)};
  if (std::ranges::contains(result.fit.member_names, "forest"))
    members.emplace_back("of extremely randomised trees (Geurts et al. 2006)");
  if (std::ranges::contains(result.fit.member_names, "boosting"))
    members.emplace_back("of boosted trees (Friedman 2001)");
  std::string text = std::format(
      "The predictor was a stacked ensemble (Breiman 1996) of {}, calibrated on held-out predictions.",
      format_list(members));
  if (!result.validation) return text;
  text += std::format(" Its {} was measured by {}-fold cross-validation of the whole fit{}.",
                      get_training_score_name(result), result.validation->folds.size(),
                      data.subjects ? ", grouped by subject" : "");
  if (!result.cohort_scores.empty())
    text += " It was also measured on each cohort, after training on the others.";
  if (!result.p_value) return text;
  return text +
         (result.is_score_test
              ? " The p-value is that of a permutation test with the Gaussian processes' kernel, as the "
                "folds were small."
              : " Each fold's predictions were tested by permuting its trait, and the p-values combined.");
}

inline ReportSection make_section(const TrainingResult& result, const ReportOptions& options) {
  const std::string& trait = result.data.design.trait;
  Html html = make_element("h2", std::format("Can '{}' be predicted?", trait)) +
              make_paragraph(join_sentences(make_summary(result, options)));
  if (result.validation && result.scores) {
    const Html figures = make_score_figures(*result.scores, trait);
    html +=
        result.fit.class_count > 0
            ? figures + make_footnote(
                            "These figures pool the out-of-fold predictions, whereas the AUC above is "
                            "the mean over the folds.")
            : make_figure_pair(make_prediction_figure(result.data, result.validation->predictions), figures);
  }
  return {html + make_cohort_score_figure(result) + make_member_figure(result.fit),
          describe_training_methods(result)};
}

}  // namespace detail::report

/// A page with the out-of-fold accuracy, the calibration, and the accuracy on each cohort.
inline std::string render_html_report(const TrainingResult& result, const ReportOptions& options = {}) {
  return detail::report::make_section_page(std::format("A predictor of '{}'", result.data.design.trait),
                                           result, detail::report::make_section(result, options), options);
}

}  // namespace lichen
