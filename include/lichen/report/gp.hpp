#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include <lichen/analysis/gp.hpp>
#include <lichen/report/model_tables.hpp>
#include <lichen/report/page.hpp>

namespace lichen {
namespace detail::report {

inline ResultTable make_rate_table(std::string name, const RateRanking& ranking, const Ids& classes) {
  ResultTable table = make_ranking_table(std::move(name), ranking);
  add_ranked_column(table, ranking, "effect", ranking.effects);
  add_ranked_column(table, ranking, "divergence", ranking.divergences);
  add_ranked_column(table, ranking, "p_value", ranking.p_values);
  add_ranked_column(table, ranking, "q_value", ranking.q_values);
  if (!ranking.classes.empty())
    table.add_column("class", select(classes, select(ranking.classes, ranking.order)));
  return table;
}

inline std::vector<ResultTable> make_rate_tables(const RateRankings& rankings, const Ids& classes) {
  std::vector<ResultTable> tables{make_rate_table(
      rankings.is_grouping_explicit ? "feature_importance" : "importance", rankings.features, classes)};
  if (!rankings.groups) return tables;
  tables.push_back(make_rate_table(rankings.is_grouping_explicit ? "importance" : "group_importance",
                                   *rankings.groups, classes));
  Ids features;
  Ids groups;
  for (Index g = 0; g < rankings.group_members.size(); ++g) {
    features.append_range(select(rankings.features.names, rankings.group_members.members[g]));
    groups.resize(features.size(), rankings.group_members.names[g]);
  }
  tables.push_back({"group_members", {{"feature", features}, {"group", groups}}});
  return tables;
}

inline std::string format_log_evidence(double value) { return format_rounded(std::round(100 * value) / 100); }

inline std::string describe_bayes_factor(double log_factor) {
  const std::string value = std::format("(log Bayes factor {}, string kernels against the linear one).",
                                        format_log_evidence(log_factor));
  if (std::abs(log_factor) < 1)
    return "The data cannot tell whether features with similar sequences have similar effects " + value;
  return std::format("There is {} evidence that {} {}",
                     std::abs(log_factor) >= strong_log_evidence ? "strong" : "only weak",
                     log_factor > 0 ? "features with similar sequences have similar effects"
                                    : "the features' effects do not follow their sequences",
                     value);
}

/// A sentence with a leading space, or an empty string without cross-validation.
inline std::string describe_gp_validation(const GpAnalysisResult& result) {
  if (!result.validation) return "";
  const Dataset& data = result.data;
  const std::string scope = std::format(
      " On {} that it has not seen, {}", data.subjects ? "subjects" : "samples",
      data.design.covariates.empty()
          ? ""
          : std::format("and from the community alone, without {}, ", format_covariates(data.design)));
  const double score = result.validation->score;
  if (std::holds_alternative<Labels>(data.trait))
    return std::format("{}its AUC is {} (0.5 is chance).", scope, format_rounded(score));
  if (score <= 0) return scope + "it predicts no better than the mean.";
  return std::format("{}it predicts {} of the variance.", scope, format_percent(score));
}

/// The class that an effect favours. For a number, 0 if the effect is negative and otherwise 1.
inline Index get_effect_category(const RateRanking& ranking, Index i) {
  if (!ranking.classes.empty()) return ranking.classes[i];
  return ranking.effects[i] < 0 ? 0 : 1;
}

/// Such as "higher in 'case'" or "falls with 'ph'".
inline std::string describe_effect_sign(const Dataset& data, Index category) {
  if (const Labels* labels = std::get_if<Labels>(&data.trait))
    return std::format("higher in '{}'", labels->levels()[category]);
  return std::format("{} with '{}'", category == 0 ? "falls" : "rises", data.design.trait);
}

inline std::string describe_significant_features(const RateRanking& ranking, const Dataset& data) {
  const Indices significant = ranking.find_significant();
  if (significant.empty()) {
    return std::format("No single {} stands out at a false discovery rate of 5%.",
                       ranking.is_grouped ? "group of features" : "feature");
  }
  const Ids names = make_ranking_labels(ranking, data);
  std::string list;
  for (std::size_t k = 0; k < std::min<std::size_t>(3, significant.size()); ++k) {
    const Index i = significant[k];
    list += std::format("{}{}, {}", k == 0 ? "" : "; ", names[i],
                        describe_effect_sign(data, get_effect_category(ranking, i)));
  }
  return std::format("At a false discovery rate of 5%, {} {} out{} {}.",
                     format_count(std::ssize(significant), get_ranked_unit(ranking)),
                     significant.size() == 1 ? "stands" : "stand", significant.size() > 3 ? ", led by" : ":",
                     list);
}

}  // namespace detail::report

/// The kernels' evidence, the predictions and the rankings.
inline std::vector<ResultTable> make_tables(const GpAnalysisResult& result) {
  const std::vector<KernelEvidence>& kernels = result.comparison.kernels;
  const bool has_noise = std::holds_alternative<Vector>(result.data.trait);
  std::vector<ResultTable> tables{{"kernels"}};
  tables.back()
      .add_column("kernel", kernels, &KernelEvidence::kernel)
      .add_column("log_marginal_likelihood", kernels,
                  [](const KernelEvidence& k) { return k.variances.log_marginal_likelihood; })
      .add_column("signal_variance", kernels,
                  [](const KernelEvidence& k) { return k.variances.signal_variance; })
      .add_column("noise_variance", kernels,
                  [&](const KernelEvidence& k) {
                    return has_noise ? k.variances.noise_variance : std::numeric_limits<double>::quiet_NaN();
                  })
      .add_column("status", kernels,
                  [](const KernelEvidence& k) { return convergence_names[k.convergence.status]; })
      .add_column("evaluations", kernels,
                  [](const KernelEvidence& k) { return k.convergence.evaluation_count; });
  if (result.leave_one_out) {
    tables.emplace_back("leave_one_out")
        .add_column("sample", result.data.study.sample_ids())
        .add_column("prediction", result.leave_one_out->mean)
        .add_column("sd", result.leave_one_out->variance,
                    [](double variance) { return std::sqrt(variance); });
  }
  if (result.validation)
    tables.push_back(detail::report::make_out_of_fold_table(
        result.data, *result.validation, result.validation->predictions.cols() == 2 ? 1 : 0));
  if (result.rankings)
    tables.append_range(detail::report::make_rate_tables(*result.rankings, result.data.recipe.classes));
  return tables;
}

/// The model's test, the significant features, and the Bayes factor of the sequences.
inline Summary make_summary(const GpAnalysisResult& result, const ReportOptions& /*options*/ = {}) {
  using namespace detail::report;
  const StudyDesign& design = result.data.design;
  const KernelComparison& comparison = result.comparison;
  const std::string p_value = detail::format_rounded(result.p_value);
  Summary summary{std::format("No Gaussian process explains '{}' clearly better than noise does{} (p = {}).",
                              design.trait, describe_adjustment(design), p_value)};
  if (result.is_significant) {
    summary[0] = std::format("A Gaussian process explains '{}' better than noise does{} (p = {}){}.{}",
                             design.trait, describe_adjustment(design), p_value,
                             comparison.kernels.size() > 1
                                 ? ", and best with the kernel " + comparison.kernels[comparison.best].kernel
                                 : "",
                             describe_gp_validation(result));
  }
  if (result.rankings)
    summary[0] += ' ' + describe_significant_features(result.rankings->get_primary(), result.data);
  if (result.is_significant && comparison.log_bayes_factor)
    summary.push_back(describe_bayes_factor(*comparison.log_bayes_factor));
  return summary;
}

}  // namespace lichen
