#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <lichen/report/forest.hpp>
#include <lichen/report/kernel_test_section.hpp>

// For the forest of analyze_study, which is cross-validated and ranked by corrected impurity.

namespace lichen::detail::report {

inline Html make_roc_figure(const Labels& labels, const CrossValidation& validation) {
  const Index curve_count = std::min(labels.level_count(), std::ssize(svg::palette));
  const bool is_binary = labels.level_count() == 2;
  Plot plot{.x_label = "False positive rate",
            .y_label = "True positive rate",
            .reference_lines = {{ReferenceLine::Orientation::diagonal, 0, "chance"}}};
  for (Index level = is_binary ? 1 : 0; level < curve_count; ++level) {
    const auto [x, y] = mean_roc_curve(validation.predictions, labels, validation.folds, level);
    Series& series = plot.series.emplace_back(Series{is_binary ? "" : labels.levels()[level], Mark::line});
    for (std::size_t i = 0; i < x.size(); ++i) series.points.push_back({x[i], y[i]});
  }
  return make_figure(draw_plot(plot),
                     std::format("The out-of-fold ROC curve for {}, averaged over the folds. The AUC is the "
                                 "area under the curve{}.{}",
                                 is_binary ? std::format("'{}'", labels.levels()[1]) : "each group",
                                 is_binary ? "" : ", averaged over the groups",
                                 labels.level_count() > curve_count
                                     ? std::format(" The first {} groups are shown.", curve_count)
                                     : ""),
                     "roc");
}

inline Html make_forest_null_figure(const Dataset& data, const StudyClassifierTest& test) {
  const Vector& scores = test.whole.scores;
  return make_figure(
      draw_null_distribution({scores.data(), scores.data() + scores.size()},
                             "Cross-validated " + get_score_name(data)),
      std::format("The null distribution: the whole procedure repeated after permuting '{}'{}.",
                  data.design.trait,
                  test.beyond_covariates ? " among samples with similar covariates. The p-value is for the "
                                           "gain over the covariates alone"
                                         : ""),
      "null-distribution");
}

inline Html make_table_contributions(const Dataset& data, const std::vector<AddedValue>& tables,
                                     const ReportOptions& options) {
  const std::string score = get_score_name(data);
  TextTable rows{
      {"Table left out", score + " of the rest", "p for the rest", score + " of all", "p for the gain"}};
  for (const AddedValue& added : tables) {
    rows.push_back({get_table_label(options, rows.size() - 1), format_rounded(added.score_without),
                    format_rounded(added.p_value_without), format_rounded(added.score_with),
                    format_rounded(added.p_value)});
  }
  return make_element("h3", "Does each table add to the rest?") + make_html_table(rows) +
         make_footnote(
             std::format("To allow for the number of tables, multiply these p-values by {}.", tables.size()));
}

inline Html make_forest_score_table(const ForestAnalysisResult& result, const Indices& top,
                                    const Ids& names) {
  const std::optional<ScorePValues>& p = result.ranking->significance;
  TextTable rows{{capitalise(get_ranked_unit(*result.ranking)), "Score", "Direction"}};
  if (p) rows[0].insert(rows[0].end(), {"p", "q (FDR)"});
  for (const Index i : top) {
    rows.push_back({names[i], format_rounded(result.ranking->scores[i]), describe_direction(result, i)});
    if (p)
      rows.back().insert(rows.back().end(), {format_rounded(p->p_values[i]), format_rounded(p->adjusted[i])});
  }
  return make_details(p ? "Their scores and p-values" : "Their scores", make_html_table(rows));
}

inline Html make_forest_ranking_figure(const ForestAnalysisResult& result) {
  const ForestRanking& ranking = *result.ranking;
  Indices top = ranking.feature_order;
  top.resize(std::min(std::ssize(top), top_feature_count));
  const Ids names = make_ranking_labels(ranking, result.data);
  const Labels* labels = std::get_if<Labels>(&result.data.trait);
  Ids legend{"higher at low " + result.data.design.trait, "higher at high " + result.data.design.trait};
  if (labels != nullptr) {
    legend = labels->levels().size() <= svg::palette.size() ? labels->levels() : Ids{};
    for (std::string& entry : legend) entry.insert(0, "higher in ");
  }
  std::vector<Bar> bars;
  for (const Index i : top) {
    const auto [level, correlation] = ranking.directions[i];
    const auto category = static_cast<std::size_t>(labels != nullptr ? level : Index{correlation > 0});
    bars.push_back({names[i] + (ranking.is_significant(i) ? " *" : ""), ranking.scores[i],
                    correlation == 0 ? legend.size() : category});
  }
  std::string_view caveat = "Some always come first, and these were not tested.";
  if (ranking.significance) {
    caveat = std::ranges::any_of(top, [&](Index i) { return ranking.is_significant(i); })
                 ? "A star marks those that score above chance, allowing for the number tested."
                 : "Some always come first, and none of these scores clearly above chance, allowing for the "
                   "number tested.";
  }
  return make_figure(draw_bars(bars, "Importance (corrected impurity)", legend),
                     std::format("The {}s that the forest relies on most, of {}. {}",
                                 get_ranked_unit(ranking), ranking.feature_order.size(), caveat),
                     "importance") +
         make_forest_score_table(result, top, names) +
         make_full_name_table(select(names, top), select(ranking.names, top));
}

inline std::string describe_forest_methods(const ForestAnalysisResult& result) {
  const StudyDesign& design = result.data.design;
  const bool has_classes = std::holds_alternative<Labels>(result.data.trait);
  std::string text =
      std::format("Random forests (Breiman 2001) of {}{} were scored by the {} of {}-fold cross-validation",
                  format_count(result.fit.options().trees, "tree"),
                  design.covariates.empty() ? "" : ", given " + format_covariates(design) + " too,",
                  has_classes ? "area under the ROC curve (AUC)" : "R²", result.validation->folds.size());
  if (result.data.subjects) text += std::format(" grouped by {}", design.describe_subjects());
  text += has_classes ? ", with a 95% Wilson score interval from its variance (LeDell et al. 2015), "
                        "widened to allow for dependence between folds."
                      : ".";
  if (const std::optional<StudyClassifierTest>& test = result.test) {
    text += std::format(
        " The {} was tested by repeating the cross-validation for {} of the trait (Ish-Horowicz 2022){}.",
        test->beyond_covariates ? "gain over the covariates alone" : "score",
        describe_permutations(test->whole.scores.size(), test->whole.is_exact),
        test->tables.empty() ? "" : ", as was the gain from each table");
  } else if (result.p_value) {
    text +=
        " Each fold's predictions were tested by permuting its trait, and the p-values combined (Simes "
        "1986).";
  }
  text += " Importance was measured by corrected impurity (Nembrini et al. 2018)";
  if (!result.ranking->significance) return text + '.';
  return text +
         " and tested by permutation (Altmann et al. 2010). A score counted as significant at a false "
         "discovery rate of 5%, estimated from the null scores of all features (Storey and Tibshirani 2003).";
}

inline ReportSection make_section(const ForestAnalysisResult& result, const ReportOptions& options) {
  const Dataset& data = result.data;
  const Labels* labels = std::get_if<Labels>(&data.trait);
  const std::optional<StudyClassifierTest>& test = result.test;
  const bool is_minimum = test && test->p_value() * static_cast<double>(test->whole.scores.size()) < 1.5;
  Html html = make_element("h2", std::format("Random forest: can '{}' be predicted?", data.design.trait));
  html +=
      make_paragraph(std::format("A random forest learns from some samples and is scored on the others. It "
                                 "can find links that rest on a few features, or on "
                                 "combinations of them. Its {} is {}, where {} and 1 is perfect{}{}.",
                                 get_score_name(data), format_rounded(result.validation->score),
                                 labels != nullptr ? "0.5 is chance" : "0 is no better than the mean",
                                 result.p_value ? ", and p = " + format_rounded(*result.p_value) : "",
                                 is_minimum ? ", the smallest that these permutations could give" : ""));
  const Html accuracy = labels != nullptr ? make_roc_figure(*labels, *result.validation)
                                          : make_prediction_figure(data, result.validation->predictions);
  html += test ? make_figure_pair(accuracy, make_forest_null_figure(data, *test)) : accuracy;
  if (test && !test->tables.empty()) html += make_table_contributions(data, test->tables, options);
  html += result.is_predictive
              ? make_element("h3", "What does it rely on?") + make_forest_ranking_figure(result)
              : make_details("Its ranking, which means little without a clear result",
                             make_forest_ranking_figure(result));
  return {html, describe_forest_methods(result)};
}

}  // namespace lichen::detail::report
