#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include <lichen/report/forest_tables.hpp>
#include <lichen/report/page.hpp>

namespace lichen {
namespace detail::report {

inline std::string get_score_name(const Dataset& data) {
  return std::holds_alternative<Labels>(data.trait) ? "AUC" : "R²";
}

inline std::string get_table_label(const ReportOptions& options, std::size_t table) {
  return options.get_input_label("tables", table, std::format("table {}", table + 1));
}

/// "higher in 'case'".
inline std::string describe_direction(const ForestAnalysisResult& result, Index feature) {
  const std::string level = get_enriched_level(result, feature);
  if (level.empty()) return "no direction";
  return std::holds_alternative<Labels>(result.data.trait)
             ? std::format("higher in '{}'", level)
             : std::format("higher at {} '{}'", level, result.data.design.trait);
}

inline std::string describe_out_of_bag_error(const ForestAnalysisResult& result) {
  std::string text = std::format("A random forest of {} was fitted to '{}'.",
                                 format_count(result.fit.options().trees, "tree"), result.data.design.trait);
  const double error = result.fit.out_of_bag().error;
  if (std::isnan(error)) return text;
  return std::holds_alternative<Labels>(result.data.trait)
             ? std::format("{} It misclassifies {} of the samples out of bag.", text, format_percent(error))
             : std::format("{} Its mean squared error out of bag is {}.", text, format_rounded(error));
}

inline std::string describe_forest_accuracy(const ForestAnalysisResult& result) {
  if (!result.validation) return describe_out_of_bag_error(result);
  const bool has_classes = std::holds_alternative<Labels>(result.data.trait);
  const std::string& trait = result.data.design.trait;
  const std::string covariates = format_covariates(result.data.design);
  std::string score = std::format("cross-validated {} {}", get_score_name(result.data),
                                  format_rounded(result.validation->score));
  if (const std::optional<Interval>& interval = result.auc_interval) {
    score += std::format(" (95% interval {} to {}; chance is 0.5)", format_rounded(interval->low),
                         format_rounded(interval->high));
  }
  if (!result.p_value)
    return std::format("A random forest for '{}'{} has {}.", trait,
                       covariates.empty() ? "" : ", given " + covariates + " too,", score);
  const std::string p_value = format_rounded(*result.p_value);
  if (result.is_predictive && !has_classes && result.validation->score <= 0) {
    return std::format(
        "A random forest does better on '{}' than on permuted values (p = {}), yet predicts it no better "
        "than its mean does: {}.",
        trait, p_value, score);
  }
  const std::string_view subject = result.is_predictive ? "A" : "There is no clear evidence that a";
  if (result.test && result.test->beyond_covariates) {
    return std::format(
        "{} random forest predicts '{}' better with the communities than from {} alone: {} against {}, p = "
        "{}.",
        subject, trait, covariates, score, format_rounded(result.test->beyond_covariates->score_without),
        p_value);
  }
  return std::format("{} random forest predicts '{}' from the communities{}: {}, p = {}.", subject, trait,
                     covariates.empty() ? "" : ", beyond " + covariates, score, p_value);
}

inline std::string describe_forest_ranking(const ForestAnalysisResult& result) {
  const ForestRanking& ranking = *result.ranking;
  Indices top = ranking.feature_order;
  if (ranking.significance) std::erase_if(top, [&](Index i) { return !ranking.is_significant(i); });
  if (top.empty())
    return std::format("No single {} stands out, after allowing for their number.",
                       ranking.is_grouped ? "group of features" : "feature");
  const Ids names = make_ranking_labels(ranking, result.data);
  std::string list;
  for (std::size_t k = 0; k < std::min<std::size_t>(3, top.size()); ++k)
    list += std::format("{}{}, {}", k == 0 ? "" : "; ", names[top[k]], describe_direction(result, top[k]));
  if (!ranking.significance) return std::format("It relies most on {}.", list);
  return std::format("After allowing for the number tested, {} {} out{} {}.",
                     format_count(std::ssize(top), get_ranked_unit(ranking)),
                     top.size() == 1 ? "stands" : "stand", top.size() > 3 ? ", led by" : ":", list);
}

/// Which tables add to a forest that predicts, or which one's noise masks the signal of the others.
inline std::string describe_table_contributions(const ForestAnalysisResult& result,
                                                const ReportOptions& options) {
  std::string text;
  for (Index t = 0; t < result.table_p_values.size(); ++t) {
    if (result.table_p_values[t] > significance_level) continue;
    text +=
        result.is_predictive
            ? std::format(" The table {} adds to the rest: ", get_table_label(options, t))
            : std::format(" Without {} it does: {} {}, ", get_table_label(options, t),
                          get_score_name(result.data), format_rounded(result.test->tables[t].score_without));
    text +=
        std::format("p = {}, allowing for the number of tables.", format_rounded(result.table_p_values[t]));
  }
  return text;
}

inline std::string describe_error_rates(const std::vector<NullRejectionRates>& rows) {
  std::string text;
  for (const auto& [method, level, rates, replicate_count] : rows) {
    if (level != significance_level) continue;
    text +=
        method == "ledell"
            ? std::format("With permuted labels, the 95% interval of the AUC excluded 0.5 in {} of {} runs",
                          format_percent(rates.two_sided), replicate_count)
            : ", and DeLong's test told the first two tables apart in " + format_percent(rates.two_sided);
  }
  return text + ". The nominal rate is 5%.";
}

}  // namespace detail::report

/// The forest's accuracy, its top features and the requested checks.
inline Summary make_summary(const ForestAnalysisResult& result, const ReportOptions& options = {}) {
  using namespace detail::report;
  Summary summary{describe_forest_accuracy(result)};
  if (result.test && !result.is_predictive && result.test->whole.scores.size() < 40) {
    summary[0] +=
        std::format(" With only {}, even a large difference may not reach p = {}.",
                    format_count(result.test->whole.scores.size(), "permutation"), significance_level);
  }
  summary[0] += describe_table_contributions(result, options);
  if (result.ranking && result.is_predictive) summary[0] += ' ' + describe_forest_ranking(result);
  if (result.stability) {
    summary.push_back(
        std::format("With a tenth of the samples dropped, the ranking's Spearman correlation with the full "
                    "one is {} on average.",
                    detail::format_rounded(result.stability->mean_correlation)));
  }
  if (!result.error_rates.empty()) summary.push_back(describe_error_rates(result.error_rates));
  return summary;
}

}  // namespace lichen
