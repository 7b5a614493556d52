#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/analysis/kernel_test.hpp>
#include <lichen/report/page.hpp>
#include <lichen/report/table.hpp>

namespace lichen {
namespace detail::report {

/// "NA" for NaN.
inline std::string format_optional(double value) { return std::isnan(value) ? "NA" : format_rounded(value); }

/// "'group'", or "the interaction of 'group' and 'time'".
inline std::string format_tested_term(const Dataset& data) {
  return data.interaction
             ? std::format("the interaction of '{}' and '{}'", data.design.trait, data.design.interaction)
             : std::format("'{}'", data.design.trait);
}

/// "differ between the groups of 'diet' ('a' and 'b')". `suffix` is "s" for a singular subject.
inline std::string describe_claim(const Dataset& data, std::string_view suffix) {
  const std::string& trait = data.design.trait;
  const Labels* groups = std::get_if<Labels>(&data.trait);
  if (data.interaction) {
    return std::format("change{} differently with '{}' {} '{}'", suffix, data.design.interaction,
                       groups != nullptr ? "between the groups of" : "according to", trait);
  }
  if (groups != nullptr)
    return std::format("differ{} between the groups of '{}' ({})", suffix, trait,
                       format_quoted_list(groups->levels(), 4));
  return std::format("change{} with '{}'{}", suffix, trait,
                     find_coded_groups(data.trait) ? " (tested both as a number and as groups)" : "");
}

/// describe_adjustment without the interaction's column, which the claim names.
inline std::string describe_other_adjustments(StudyDesign design) {
  std::erase(design.covariates, design.interaction);
  return describe_adjustment(design);
}

/// A sentence with a leading space if the test could not have been significant, or else an empty string.
inline std::string describe_resolution(const MmdTest& test) {
  if (test.min_p_value <= significance_level || test.p_value <= significance_level) return "";
  return std::format(" With {}, no difference could have given a p below {}.",
                     test.is_exact ? "this design" : "so few permutations", format_rounded(test.min_p_value));
}

/// "the Bray-Curtis distance", or "the kernel rbf".
inline std::string format_kernel_title(const std::string& kernel) {
  if (kernel == "bray-curtis") return "the Bray-Curtis distance";
  if (kernel == "jaccard" || kernel == "aitchison") return std::format("the {} distance", capitalise(kernel));
  return kernel == "distances" ? "the given distances" : "the kernel " + kernel;
}

/// Under the null, the expected R^2 is the trait's fraction of the degrees of freedom.
inline std::string describe_null_r_squared(const Dataset& data) {
  if (data.subjects || !data.design.covariates.empty()) return "";
  const Labels* groups = std::get_if<Labels>(&data.trait);
  const auto term_count = static_cast<double>(groups != nullptr ? groups->level_count() - 1 : 1);
  return std::format(" (chance alone gives {})",
                     format_percent(term_count / static_cast<double>(data.x.rows() - 1)));
}

inline std::string describe_r_squared(const KernelTestResult& result) {
  std::string text =
      std::format("Under {}, the {} accounts for {} of the variation between samples{}: PERMANOVA R² = {}.",
                  format_kernel_title(result.reference_kernel),
                  result.data.interaction ? "interaction" : "trait", format_percent(result.explained),
                  describe_null_r_squared(result.data), format_rounded(result.explained));
  if (result.primary_kernel == result.reference_kernel) return text;
  return std::format("{} The test used {}, under which it accounts for {}.", text,
                     format_kernel_title(result.primary_kernel),
                     format_percent(result.test.kernels[0].explained));
}

/// "location", "dispersion", "both" or "neither".
inline std::string_view get_difference_name(const GroupDifference& difference) {
  if (difference.in_location) return difference.in_dispersion ? "both" : "location";
  return difference.in_dispersion ? "dispersion" : "neither";
}

inline std::string describe_difference(const KernelTestResult& result) {
  const GroupDifference& difference = *result.difference;
  // Location is claimed only if the overall test is significant, whatever this one kernel's p-value.
  const std::string location =
      result.is_significant() ? std::format("location (p = {})", format_rounded(difference.location_p_value))
                              : "location";
  const std::string dispersion =
      std::format("dispersion (p = {})", format_optional(difference.dispersion_p_value));
  const std::string lead_in = std::format("Under {}, the groups", format_kernel_title(difference.kernel));
  if (!difference.in_location && !difference.in_dispersion)
    return std::format("{} show no clear difference in {} or {}.", lead_in, location, dispersion);
  if (std::isnan(difference.dispersion_p_value))
    return std::format("{} differ in {}. The design allows no test of dispersion.", lead_in, location);
  if (!difference.in_dispersion)
    return std::format("{} differ in {}, but not clearly in {}.", lead_in, location, dispersion);
  const std::vector<double>& distances =
      std::ranges::find(result.test.dispersions, difference.kernel, &DispersionTest::kernel)->mean_distances;
  const std::string& level =
      std::get<Labels>(result.data.trait).levels()[std::ranges::max_element(distances) - distances.begin()];
  return std::format("{} differ in {}. The samples of '{}' lie furthest from their centroid.", lead_in,
                     difference.in_location ? std::format("both {} and {}", location, dispersion)
                                            : std::format("{}, but not clearly in {}", dispersion, location),
                     level);
}

inline std::string describe_testable_pairs(const std::vector<PairTest>& pairs) {
  Ids significant;
  for (const PairTest& pair : pairs) {
    if (pair.p_adjusted <= significance_level)
      significant.push_back(std::format("'{}' from '{}'", pair.first, pair.second));
  }
  if (significant.size() == pairs.size())
    return "Every pair of groups differs, after allowing for the number of pairs.";
  if (!significant.empty()) {
    return std::format("After allowing for their number, {} of the {} pairs of groups {}{}.",
                       significant.size(), pairs.size(), significant.size() == 1 ? "differs" : "differ",
                       significant.size() <= 4 ? ": " + format_list(significant) : "");
  }
  const double min_p_value = std::ranges::min(pairs, {}, &PairTest::min_p_value).min_p_value;
  return min_p_value * static_cast<double>(pairs.size()) > significance_level
             ? "There are too few permutations to tell which pairs of groups differ."
             : "No single pair of groups differs clearly, after allowing for the number of pairs.";
}

inline std::string describe_pairs(std::vector<PairTest> pairs) {
  const std::size_t untestable_count =
      std::erase_if(pairs, [](const PairTest& pair) { return std::isnan(pair.p_value); });
  if (untestable_count == 0) return describe_testable_pairs(pairs);
  return std::format(
      "The design allows no test of {} of groups{}",
      format_count(static_cast<Index>(untestable_count), "pair"),
      pairs.empty() ? "." : ", which the following excludes. " + describe_testable_pairs(pairs));
}

inline void add_pair_table(std::vector<ResultTable>& tables, const std::vector<PairTest>& pairs) {
  if (pairs.empty()) return;
  tables.emplace_back("pairs")
      .add_column("first", pairs, &PairTest::first)
      .add_column("second", pairs, &PairTest::second)
      .add_column("p_value", pairs, &PairTest::p_value)
      .add_column("p_adjusted", pairs, &PairTest::p_adjusted);
}

}  // namespace detail::report

/// The tables of a result, named as the program's files are.
inline std::vector<ResultTable> make_tables(const KernelTestResult& result) {
  const std::vector<KernelTest>& kernels = result.test.kernels;
  std::vector<ResultTable> tables{{"kernels"}};
  tables.back()
      .add_column("kernel", kernels, &KernelTest::kernel)
      .add_column("statistic", kernels, &KernelTest::statistic)
      .add_column("p_value", kernels, &KernelTest::p_value)
      .add_column("p_adjusted", kernels, &KernelTest::p_adjusted)
      .add_column("explained", kernels, &KernelTest::explained)
      .add_column("z_score", kernels, &KernelTest::z_score);
  detail::report::add_pair_table(tables, result.test.pairs);
  if (const std::vector<TermTest>& terms = result.terms; !terms.empty()) {
    tables.emplace_back("terms")
        .add_column("term", terms, &TermTest::term)
        .add_column("kernel", Ids(terms.size(), result.primary_kernel))
        .add_column("df", terms, &TermTest::degrees_of_freedom)
        .add_column("sum_of_squares", terms, &TermTest::sum_of_squares)
        .add_column("explained", terms, &TermTest::explained)
        .add_column("pseudo_f", terms, &TermTest::pseudo_f)
        .add_column("p_value", terms, &TermTest::p_value);
  }
  if (const std::vector<DispersionTest>& dispersions = result.test.dispersions; !dispersions.empty()) {
    tables.emplace_back("dispersion")
        .add_column("kernel", dispersions, &DispersionTest::kernel)
        .add_column("statistic", dispersions, &DispersionTest::statistic)
        .add_column("p_value", dispersions, &DispersionTest::p_value);
  }
  if (result.ordination) {
    const Matrix& coordinates = result.ordination->coordinates;
    tables.emplace_back("ordination")
        .add_column("sample", select(result.data.study.sample_ids(), result.ordination->samples))
        .add_column("axis_1", detail::get_column_values(coordinates, 0))
        .add_column("axis_2", detail::get_column_values(coordinates, 1));
  }
  return tables;
}

/// The answer of an analysis, in plain sentences.
inline Summary make_summary(const KernelTestResult& result, const ReportOptions& /*options*/ = {}) {
  using namespace detail;
  const Dataset& data = result.data;
  const MmdTest& test = result.test;
  Summary summary{std::format("{} communities {}{}: p = {}, from {}.{} {}",
                              result.is_significant() ? "The" : "There is no clear evidence that the",
                              report::describe_claim(data, ""),
                              report::describe_other_adjustments(data.design), format_rounded(result.p_value),
                              format_count(data.x.rows(), "sample"), report::describe_resolution(test),
                              report::describe_r_squared(result))};
  if (result.difference && (result.is_significant() || result.difference->in_dispersion))
    summary.push_back(report::describe_difference(result));
  if (result.is_significant() && !test.pairs.empty()) summary.push_back(report::describe_pairs(test.pairs));
  return summary;
}

}  // namespace lichen
