#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include <lichen/analysis/diversity.hpp>
#include <lichen/report/kernel_test_section.hpp>

namespace lichen {
namespace detail::report {

inline std::string get_diversity_label(const DiversityIndex& index) {
  if (index.name == "observed") return "Observed features";
  if (index.name == "faith_pd") return "Faith's phylogenetic diversity";
  return capitalise(index.name) + " index";
}

/// "Shannon index: 0.4 higher in 'b' than in 'a' (adjusted p = 0.01)."
inline std::string describe_diversity_effect(const DiversityIndex& index, const Dataset& data) {
  std::string effect = std::format("R² = {}", format_percent(index.explained));
  if (!std::isnan(index.effect)) {
    const Labels* groups = std::get_if<Labels>(&data.trait);
    effect = std::format(
        "{} {} {}", format_rounded(std::abs(index.effect)), index.effect > 0 ? "higher" : "lower",
        groups != nullptr ? std::format("in '{}' than in '{}'", groups->levels()[1], groups->levels()[0])
                          : std::format("per unit of '{}'", data.design.trait));
  }
  return std::format("{}: {} (adjusted p = {}).", get_diversity_label(index), effect,
                     format_rounded(index.p_adjusted));
}

inline std::string describe_diversity_methods(const DiversityResult& result) {
  return std::format(
      "Alpha diversity was measured as the number of observed features, the Shannon index in natural "
      "logarithms{} the Simpson index, 1 − Σp²{}. Each was tested for {}, and adjusted for their number "
      "(Westfall and Young 1993).",
      result.indices.size() > 3 ? "," : " and",
      result.indices.size() > 3 ? ", and phylogenetic diversity including the root (Faith 1992)" : "",
      std::format("{}, using {}", describe_hypothesis(result.data),
                  describe_resampling(result.data, result.test)));
}

inline ReportSection make_section(const DiversityResult& result, const ReportOptions& /*options*/) {
  Html html =
      make_element("h2", std::format("Diversity: does it depend on {}?", format_tested_term(result.data))) +
      make_paragraph(std::format(
          "Alpha diversity measures how many features a sample has, and how even their abundances are. "
          "Allowing for the {} indices, p = {}.",
          result.indices.size(), format_rounded(result.p_value)));
  std::vector<Html> figures;
  figures.reserve(result.indices.size());
  TextTable table{{"Index", "Effect", "R²", "p", "Adjusted p"}};
  for (const DiversityIndex& index : result.indices) {
    const std::string label = get_diversity_label(index);
    std::string name = "diversity-" + index.name;
    std::ranges::replace(name, '_', '-');
    figures.push_back(make_trait_figure(result.data, index.values, label, name));
    table.push_back({label, format_optional(index.effect), format_percent(index.explained),
                     format_rounded(index.p_value), format_rounded(index.p_adjusted)});
  }
  for (std::size_t k = 0; k < figures.size(); k += 2)
    html += k + 1 < figures.size() ? make_figure_pair(figures[k], figures[k + 1]) : figures[k];
  return {html + make_html_table(table) + make_pair_html(result.test.pairs),
          describe_diversity_methods(result)};
}

}  // namespace detail::report

/// The tables of a result, named as the program's files are.
inline std::vector<ResultTable> make_tables(const DiversityResult& result) {
  const std::vector<DiversityIndex>& indices = result.indices;
  std::vector<ResultTable> tables{{"diversity"}, {"diversity_tests"}};
  tables[0].add_column("sample", result.data.study.sample_ids());
  for (const DiversityIndex& index : indices)
    tables[0].add_column(index.name, std::span(index.values.data(), index.values.size()));
  tables[1]
      .add_column("index", indices, &DiversityIndex::name)
      .add_column("effect", indices, &DiversityIndex::effect)
      .add_column("explained", indices, &DiversityIndex::explained)
      .add_column("p_value", indices, &DiversityIndex::p_value)
      .add_column("p_adjusted", indices, &DiversityIndex::p_adjusted);
  detail::report::add_pair_table(tables, result.test.pairs);
  return tables;
}

/// The answer of an analysis, in plain sentences.
inline Summary make_summary(const DiversityResult& result, const ReportOptions& /*options*/ = {}) {
  using namespace detail;
  const Dataset& data = result.data;
  Summary summary{
      std::format("{} {}{}: p = {}, from {}.",
                  result.is_significant() ? "Diversity" : "There is no clear evidence that diversity",
                  report::describe_claim(data, "s"), report::describe_other_adjustments(data.design),
                  format_rounded(result.p_value), format_count(data.x.rows(), "sample"))};
  for (const DiversityIndex& index : result.indices) {
    if (index.p_adjusted <= significance_level)
      summary[0] += ' ' + report::describe_diversity_effect(index, data);
  }
  summary[0] += report::describe_resolution(result.test);
  if (result.is_significant() && !result.test.pairs.empty())
    summary.push_back(report::describe_pairs(result.test.pairs));
  return summary;
}

/// A self-contained page with the figures and methods.
inline std::string render_html_report(const DiversityResult& result, const ReportOptions& options = {}) {
  return detail::report::make_section_page(std::format("Diversity and '{}'", result.data.design.trait),
                                           result, detail::report::make_section(result, options), options);
}

}  // namespace lichen
