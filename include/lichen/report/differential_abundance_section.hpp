#pragma once

#include <algorithm>
#include <cmath>
#include <format>
#include <string>
#include <vector>

#include <lichen/report/differential_abundance.hpp>
#include <lichen/report/row_plots.hpp>
#include <lichen/report/top_features.hpp>

namespace lichen {
namespace detail::report {

inline std::string format_fold_change_label(const DifferentialAbundanceResult& result) {
  return "log2 fold change" + (result.contrasts.size() == 1 ? ", " + result.contrasts[0].name : "");
}

/// The intervals of `features` in each of `contrasts`, which `legend` names if there are several.
inline Html draw_contrast_intervals(const DifferentialAbundanceResult& result, const Ids& labels,
                                    const Indices& features, const std::vector<AbundanceContrast>& contrasts,
                                    const Ids& legend) {
  std::vector<IntervalRow> rows;
  for (const Index j : features) {
    for (std::size_t c = 0; c < contrasts.size(); ++c) {
      const AbundanceEffect& effect = contrasts[c].effects[j];
      rows.push_back({labels[j], effect.log2_fold_change, effect.low, effect.high, c});
    }
  }
  return draw_intervals(rows, format_fold_change_label(result), legend.size() > 1 ? legend : Ids{});
}

/// Each contrast, or only the leading one if they are too many to distinguish.
inline Html make_effect_figure(const DifferentialAbundanceResult& result, const Ids& labels,
                               Indices features) {
  constexpr std::size_t max_contrast_count = 6;
  const bool shows_all = result.contrasts.size() <= max_contrast_count;
  Ids legend(shows_all ? result.contrasts.size() : 0);
  for (std::size_t c = 0; c < legend.size(); ++c) legend[c] = result.contrasts[c].name;
  Ids names = labels;
  for (const Index j : features) {
    if (!shows_all) names[j] += ", " + result.contrasts[result.leading_contrasts[j]].name;
  }
  std::ranges::stable_sort(features, {}, [&](Index j) { return -result.features[j].log2_fold_change; });
  std::vector<AbundanceContrast> leading(1);
  leading[0].effects = result.features;
  return make_figure(
      draw_contrast_intervals(result, names, features, shows_all ? result.contrasts : leading, legend),
      std::format(
          "The {} with the smallest q-values, with 95% confidence intervals, which do not allow for that "
          "selection. A change of 1 is a doubling, relative to the typical feature.",
          format_count(std::ssize(features), "feature")),
      "features");
}

inline Html make_cohort_effect_figure(const DifferentialAbundanceResult& result, const Ids& labels,
                                      Indices features) {
  constexpr std::size_t max_contrast_count = 8;
  if (result.cohort_contrasts.empty()) return {};
  std::vector<AbundanceContrast> contrasts = result.cohort_contrasts;
  contrasts.resize(std::min(contrasts.size(), max_contrast_count));
  Ids legend(contrasts.size());
  std::ranges::transform(contrasts, legend.begin(), [&](const AbundanceContrast& contrast) {
    return contrast.cohort + (result.contrasts.size() > 1 ? ": " + contrast.name : "");
  });
  features.resize(std::min<std::size_t>(features.size(), 12));
  return make_figure(draw_contrast_intervals(result, labels, features, contrasts, legend),
                     std::format("The leading features within each cohort, with 95% confidence intervals.{}",
                                 contrasts.size() < result.cohort_contrasts.size()
                                     ? " The table has the comparisons that are not shown."
                                     : ""),
                     "cohorts");
}

inline Html make_volcano_figure(const DifferentialAbundanceResult& result, const Ids& labels) {
  constexpr std::size_t label_count = 6;
  constexpr std::size_t max_point_count = 5000;
  Plot plot{.x_label = format_fold_change_label(result),
            .y_label = "-log10 p-value",
            .series = {{.name = "not significant", .colour = svg::muted_colour},
                       {.name = "lower, q ≤ 0.05", .colour = svg::get_category_colour(0)},
                       {.name = "higher, q ≤ 0.05", .colour = svg::get_category_colour(1)}},
            .width = 620,
            .area_height = 320};
  const Indices order = result.rank_features();
  const std::size_t count = std::min(order.size(), max_point_count);
  for (std::size_t k = 0; k < count; ++k) {
    const AbundanceEffect& effect = result.features[order[k]];
    const std::size_t direction = effect.log2_fold_change > 0 ? 2 : 1;
    const std::string name = effect.is_significant() ? labels[order[k]] : "";
    plot.series[effect.is_significant() ? direction : 0].points.push_back(
        {.x = effect.log2_fold_change,
         .y = -std::log10(effect.p_value),
         .tooltip = name,
         .label = k < label_count ? name : ""});
  }
  std::erase_if(plot.series, [](const Series& series) { return series.points.empty(); });
  return make_figure(
      draw_plot(plot),
      std::format("Each point is a feature{}. Selection also weighs prevalence{}, so it is not one line.",
                  count < order.size() ? std::format(", of the {} with the smallest q-values", count) : "",
                  result.clade_count > 0 ? " and relatives" : ""),
      "volcano");
}

inline Html make_clade_list(const DifferentialAbundanceResult& result) {
  if (result.clades.empty()) return {};
  TextTable rows{{"Clade", "From", "Comparison", "Features", "log2 fold change", "q-value"}};
  for (std::size_t k = 0; k < std::min<std::size_t>(result.clades.size(), 12); ++k) {
    const CladeEffect& clade = result.clades[k];
    rows.push_back({truncate_middle(clade.name, 60), clade.level, clade.contrast,
                    std::to_string(clade.features.size()), format_rounded(clade.log2_fold_change),
                    format_rounded(clade.q_value)});
  }
  return make_html_table(rows);
}

inline std::string describe_abundance_methods(const DifferentialAbundanceResult& result) {
  std::string text = std::format(
      "Differential abundance was tested for each feature in at least 3 samples, by score tests of its "
      "presence and log abundance, with a saddlepoint approximation to the randomisation of {}. Both were "
      "expected values under rarefaction{}, after an offset that left the typical feature unchanged. Fold "
      "changes are relative to that feature. ",
      result.data.subjects ? "subjects" : "samples",
      result.data.is_depth_controlled ? " to matched depths" : "");
  if (result.contrasts.size() > 1)
    text += "The tests of each group against the others were combined (Simes 1986). ";
  text +=
      "The false discovery rate was controlled with weights that rise with prevalence (Benjamini and "
      "Hochberg 1995).";
  if (result.clade_count == 0) return text;
  return text + std::format(
                    " In addition, {} of related features were tested, and then the members of significant "
                    "clades in their clade's direction, each step at half of that rate.",
                    format_count(result.clade_count, "clade"));
}

inline ReportSection make_section(const DifferentialAbundanceResult& result, const ReportOptions& options) {
  const Ids labels = make_feature_labels(result.data.study);
  const Summary summary = make_summary(result, options);
  Indices leading = result.find_significant();
  const bool has_discoveries = !leading.empty();
  if (!has_discoveries) leading = result.rank_features();
  leading.resize(std::min<std::size_t>(leading.size(), has_discoveries ? 24 : 8));
  Html html =
      make_element("h2", "Which features differ?") +
      make_paragraph(summary[0] + (has_discoveries ? " A feature that goes with the trait need not cause it."
                                                   : " The leading features below may well be chance.")) +
      make_effect_figure(result, labels, leading) + make_volcano_figure(result, labels) +
      make_cohort_effect_figure(result, labels, leading);
  if (summary.size() > 1) html += make_paragraph(summary[1]) + make_clade_list(result);
  const Html full_names =
      make_full_name_table(select(labels, leading), select(result.data.study.feature_ids(), leading));
  leading.resize(std::min<std::size_t>(leading.size(), 8));
  return {html + make_abundance_figure(result.data, leading, select(labels, leading)) + full_names,
          describe_abundance_methods(result)};
}

}  // namespace detail::report

/// A page with the effects and their intervals, a volcano plot, and the leading features in the samples.
inline std::string render_html_report(const DifferentialAbundanceResult& result,
                                      const ReportOptions& options = {}) {
  return detail::report::make_section_page(
      std::format("Differential abundance by '{}'", result.data.design.trait), result,
      detail::report::make_section(result, options), options);
}

}  // namespace lichen
