#pragma once

#include <string>
#include <vector>

#include <lichen/report/gp.hpp>
#include <lichen/report/kernel_figures.hpp>
#include <lichen/report/sample_figures.hpp>

namespace lichen::detail::report {

/// `units` is the plural of what is ranked, and `name` that of its table.
inline Html make_rate_figure(const Dataset& data, const RateRanking& ranking, const std::string& units,
                             std::string_view name) {
  const Ids names = make_ranking_labels(ranking, data);
  const Indices top = ranking.get_top(top_feature_count);
  std::vector<Bar> bars;
  bars.reserve(top.size());
  for (const Index i : top) {
    bars.push_back({names[i] + (ranking.q_values[i] <= significance_level ? " *" : ""),
                    100 * ranking.scores[i], static_cast<std::size_t>(get_effect_category(ranking, i))});
  }
  const Labels* labels = std::get_if<Labels>(&data.trait);
  Ids legend =
      labels != nullptr ? labels->levels() : Ids{"lower " + data.design.trait, "higher " + data.design.trait};
  for (std::string& entry : legend) entry.insert(0, "goes with ");
  const std::string caption = std::format(
      "The {} with the highest scores, of {}. An asterisk marks those that stand out at a false discovery "
      "rate of "
      "5%: {} in all.",
      units, ranking.names.size(), ranking.find_significant().size());
  return make_figure(
             draw_bars(bars, ranking.is_grouped ? "GroupRATE, % of the total" : "RATE, % of the total",
                       legend),
             caption, name) +
         make_full_name_table(select(names, top), select(ranking.names, top));
}

inline std::string describe_gp_evidence(const GpAnalysisResult& result) {
  return std::format("Its log evidence over noise alone is {}, and a permutation test{} gives p = {}.",
                     format_log_evidence(result.get_log_evidence(result.comparison.best)),
                     result.comparison.kernels.size() > 1 ? " over all the kernels" : "",
                     format_rounded(result.p_value));
}

inline std::string describe_rate_methods(const RateRankings& rankings, const Dataset& data) {
  const std::string z_scores = std::format(
      "the z-scores of their effects in a linear Gaussian process (ridge regression) on standardised {}{}",
      is_ranked_on_roots(data.transform) ? "fourth roots of the abundances" : "features",
      std::holds_alternative<Vector>(data.trait) ? ", with the trait as normal scores" : "");
  const std::string features = rankings.groups ? "Features and " + rankings.group_description : "Features";
  const std::string tests =
      "The permuted z-scores were pooled to give p-values, which were adjusted for the false discovery rate "
      "(Benjamini and Hochberg 1995).";
  if (!rankings.is_published) return std::format("{} were ranked by {}. {}", features, z_scores, tests);
  return std::format("{} were ranked by RATE (Crawford et al. 2019){}, and tested by {}. {}", features,
                     rankings.groups ? " and GroupRATE (Ish-Horowicz 2022)" : "", z_scores, tests);
}

inline std::string describe_gp_methods(const GpAnalysisResult& result,
                                       const std::vector<KernelScore>& scores) {
  const Dataset& data = result.data;
  std::string text =
      std::format("The trait was modelled by Gaussian process {} (Rasmussen and Williams 2006){}",
                  std::holds_alternative<Labels>(data.trait)
                      ? "classification, with a logistic link and Laplace's approximation"
                      : "regression",
                  describe_adjustment(data.design));
  if (data.recipe.classes.size() > 2) text += ", for each class against the rest";
  if (data.subjects)
    text += std::format(", allowing for repeated samples of each {}", data.design.describe_subjects());
  text += (scores.size() > 1 ? ". Kernels were compared by marginal likelihood: " : ". The kernel was ") +
          cite_kernels(scores, data.transform);
  text += " The p-value is that of a permutation test of the evidence at equal signal and noise variances.";
  if (result.comparison.log_bayes_factor) {
    text += std::format(
        " The Bayes factor is the string kernels' mean marginal likelihood over the linear kernel's. A log "
        "Bayes "
        "factor of {} or more was taken as strong evidence (Kass and Raftery 1995).",
        strong_log_evidence);
  }
  if (result.validation) {
    text += std::format(" Predictions were checked by {}-fold cross-validation{}{}.",
                        result.validation->folds.size(), data.subjects ? " grouped by subject" : "",
                        scores.size() > 1 ? ", with the kernel selected within each fold" : "");
  }
  return result.rankings ? text + ' ' + describe_rate_methods(*result.rankings, data) : text;
}

inline ReportSection make_section(const GpAnalysisResult& result, const ReportOptions& /*options*/) {
  std::vector<KernelScore> scores;
  scores.reserve(result.comparison.kernels.size());
  for (const KernelEvidence& evidence : result.comparison.kernels)
    scores.push_back({evidence.kernel, result.get_log_evidence(std::ssize(scores))});
  Html html =
      make_element("h2", std::format("Gaussian process: what explains '{}'?", result.data.design.trait));
  html += make_paragraph(
      std::format("A Gaussian process predicts a sample's trait from the samples that are similar to it. The "
                  "{}model uses {}. {}{}",
                  scores.size() > 1 ? "best " : "", describe_kernel(scores[result.comparison.best].kernel),
                  describe_gp_evidence(result), describe_gp_validation(result)));
  const std::string label = "Log evidence over noise alone";
  const Html bars = make_kernel_bars(scores, label, "How well a model with each kernel explains the trait.");
  html += result.validation && result.validation->predictions.cols() <= 2
              ? make_figure_pair(bars, make_prediction_figure(result.data, result.validation->predictions))
              : bars;
  html += make_kmer_length_figure(scores, label, "The evidence for every string kernel.");
  if (const std::optional<RateRankings>& rankings = result.rankings) {
    Html figures = make_rate_figure(result.data, rankings->features, "features",
                                    rankings->is_grouping_explicit ? "feature_importance" : "importance");
    if (rankings->groups)
      figures += make_rate_figure(result.data, *rankings->groups, rankings->group_description,
                                  rankings->is_grouping_explicit ? "importance" : "group_importance");
    const bool has_significant = !rankings->features.find_significant().empty() ||
                                 (rankings->groups && !rankings->groups->find_significant().empty());
    html += has_significant ? make_element("h3", "What does it rely on?") + figures
                            : make_details("The ranking of the features, of which none stands out", figures);
  }
  return {html, describe_gp_methods(result, scores)};
}

}  // namespace lichen::detail::report
