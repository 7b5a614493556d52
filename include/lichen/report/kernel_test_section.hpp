#pragma once

#include <cmath>
#include <string>
#include <vector>

#include <lichen/report/kernel_figures.hpp>
#include <lichen/report/kernel_test.hpp>
#include <lichen/report/page.hpp>
#include <lichen/report/sample_figures.hpp>

namespace lichen {
namespace detail::report {

inline bool has_two_groups(const Dataset& data) {
  const Labels* groups = std::get_if<Labels>(&data.trait);
  return groups != nullptr && groups->level_count() == 2;
}

/// `count` includes the observed arrangement.
inline std::string describe_permutations(Index count, bool is_exact) {
  return is_exact ? "all " + format_count(count, "permutation")
                  : format_count(count - 1, "random permutation");
}

/// "dependence on 'diet'", or "the interaction of 'diet' and 'week'".
inline std::string describe_hypothesis(const Dataset& data) {
  return (data.interaction ? "" : "dependence on ") + format_tested_term(data);
}

/// "999 random permutations of its residuals on 'age', restricted by 'mouse'".
inline std::string describe_resampling(const Dataset& data, const MmdTest& test) {
  const Index count = test.permuted_statistics.size();
  if (data.interaction) {
    return std::format("a cluster-robust score test with {} of each {}'s score",
                       test.is_exact ? "all " + format_count(count, "sign flip")
                                     : format_count(count - 1, "random sign flip"),
                       data.subjects ? "subject" : "sample");
  }
  std::string text = describe_permutations(count, test.is_exact);
  if (!data.design.covariates.empty()) text += " of its residuals on " + format_covariates(data.design);
  if (data.subjects) text += std::format(", restricted by {}", data.design.describe_subjects());
  return text;
}

inline Html make_ordination_figure(const Dataset& data, const SampleOrdination& ordination,
                                   const std::string& kernel) {
  Plot plot = make_trait_plot(data);
  plot.x_label = std::format("Axis 1 ({} of the variation)", format_percent(ordination.explained[0]));
  plot.y_label = std::format("Axis 2 ({})", format_percent(ordination.explained[1]));
  const Indices plotted = select_plotted_samples(std::ssize(ordination.samples));
  for (const Index row : plotted) {
    const Index sample = ordination.samples[row];
    add_sample(plot, data, sample, {ordination.coordinates(row, 0), ordination.coordinates(row, 1)});
  }
  return make_figure(
      draw_plot(plot),
      std::format(
          "Each point is a sample, and near points have similar communities (principal coordinates under "
          "{}{}).{}{}",
          format_kernel_title(kernel), data.design.covariates.empty() ? "" : ", not adjusted for covariates",
          plot.series.size() == 1 && plot.colour_label.empty() ? " There are too many groups to colour." : "",
          describe_subset(plotted, data.x.rows())),
      "ordination");
}

inline std::string describe_kernel_test_methods(const KernelTestResult& result,
                                                const std::vector<KernelScore>& scores) {
  const MmdTest& test = result.test;
  std::string statistic = has_two_groups(result.data)
                              ? "maximum mean discrepancy (Gretton et al. 2012)"
                              : "Hilbert–Schmidt independence criterion (Gretton et al. 2005)";
  if (result.data.interaction) statistic = "sum of squares in the kernel's feature space";
  std::string text = std::format(
      "The communities were tested for {} with the {}, using {}. The {} {}", describe_hypothesis(result.data),
      statistic, describe_resampling(result.data, test), scores.size() > 1 ? "kernels were" : "kernel was",
      cite_kernels(scores, result.data.transform));
  if (scores.size() > 1) {
    text += std::format(
        " The overall p-value combines, over the same permutations, a weighted mean of these {} kernels' "
        "z-scores with their smallest p-value (Westfall and Young 1993).",
        scores.size());
  }
  text += std::format(" R² is that of PERMANOVA (Anderson 2001) under {}{}.",
                      format_kernel_title(result.reference_kernel),
                      result.data.design.covariates.empty() ? "" : ", for each term given the others");
  if (result.difference) {
    text +=
        " Dispersion was tested by permuting bias-adjusted squared distances to the groups' centroids "
        "(Anderson "
        "2006).";
    if (result.difference->used_sign_flips)
      text += " Location was then tested by sign flips, which allow for unequal dispersions.";
  }
  if (!test.pairs.empty())
    text += " Pairs of groups were tested as the trait was, and adjusted for their number (Holm 1979).";
  return text;
}

/// Empty without pairs.
inline Html make_pair_html(const std::vector<PairTest>& pairs) {
  if (pairs.empty()) return {};
  TextTable table{{"Group", "Against", "p", "Adjusted p"}};
  for (const PairTest& pair : pairs)
    table.push_back(
        {pair.first, pair.second, format_optional(pair.p_value), format_optional(pair.p_adjusted)});
  return pairs.size() <= 21 ? make_html_table(table)
                            : make_details("Every pair of groups", make_html_table(table));
}

inline Html make_kernel_test_tables(const KernelTestResult& result) {
  const MmdTest& test = result.test;
  Html html;
  if (!result.terms.empty()) {
    TextTable terms{{"Term", "Degrees of freedom", "R²", "Pseudo-F", "p"}};
    for (const TermTest& term : result.terms) {
      terms.push_back({term.term, std::to_string(term.degrees_of_freedom), format_percent(term.explained),
                       format_optional(term.pseudo_f), format_optional(term.p_value)});
    }
    html = make_paragraph(std::format("PERMANOVA under {}{}:", format_kernel_title(result.primary_kernel),
                                      result.terms.size() > 1 ? ", for each term given the others" : "")) +
           make_html_table(terms);
  }
  TextTable kernels{{"Kernel", "Statistic", "Variation explained", "p", "Adjusted p"}};
  if (!test.dispersions.empty()) kernels[0].emplace_back("p for dispersion");
  for (std::size_t k = 0; k < test.kernels.size(); ++k) {
    const KernelTest& kernel = test.kernels[k];
    kernels.push_back({kernel.kernel, format_rounded(kernel.statistic), format_percent(kernel.explained),
                       format_rounded(kernel.p_value), format_rounded(kernel.p_adjusted)});
    if (!test.dispersions.empty()) kernels.back().push_back(format_optional(test.dispersions[k].p_value));
  }
  return html + make_pair_html(test.pairs) + make_details("Every kernel's result", make_html_table(kernels));
}

inline std::string explain_kernel_test(const KernelTestResult& result) {
  const MmdTest& test = result.test;
  const bool has_several = test.kernels.size() > 1;
  const std::string_view lead_in =
      result.is_significant() ? "The evidence is strongest under" : "The smallest p-value is for";
  const std::string question =
      result.data.interaction
          ? std::format("the communities {}", describe_claim(result.data, ""))
          : std::format(
                "samples with similar values of '{}' have more similar communities than chance would give",
                result.data.design.trait);
  return std::format(
      "A kernel measures how similar two samples are. The test asks whether {}. {} p = {}{}. {} {}.",
      question,
      has_several ? std::format("It tried {} kernels, and allowing for that,", test.kernels.size()) : "Here",
      format_rounded(result.p_value),
      result.p_value <= test.min_p_value ? ", the smallest that these permutations could give" : "",
      has_several ? lead_in : "It used", describe_kernel(test.kernels[test.best].kernel));
}

inline Html make_null_figure(const KernelTestResult& result) {
  const MmdTest& test = result.test;
  const Dataset& data = result.data;
  std::string statistic = has_two_groups(data) ? "Squared MMD" : "HSIC";
  if (data.interaction) statistic = "Score statistic";
  const Vector& values = test.permuted_statistics;
  return make_figure(
      draw_null_distribution({values.data(), values.data() + values.size()},
                             std::format("{} under {}", statistic, test.kernels[test.best].kernel)),
      std::format(
          "The null distribution: the test's statistic after {}. The further right the observed value "
          "lies, the stronger the evidence.",
          data.interaction ? "flipping the signs of the scores" : "permuting " + format_tested_term(data)),
      "null-distribution");
}

inline ReportSection make_section(const KernelTestResult& result, const ReportOptions& /*options*/) {
  std::vector<KernelScore> scores;
  scores.reserve(result.test.kernels.size());
  for (const KernelTest& kernel : result.test.kernels) scores.push_back({kernel.kernel, kernel.z_score});

  Html html = make_element("h2", std::format("Kernel test: do the communities depend on {}?",
                                             format_tested_term(result.data))) +
              make_paragraph(explain_kernel_test(result));
  const Html null = make_null_figure(result);
  html += result.ordination
              ? make_figure_pair(
                    make_ordination_figure(result.data, *result.ordination, result.primary_kernel), null)
              : null;
  if (scores.size() > 1) {
    const std::string label = "Standard deviations above chance";
    html += make_kernel_bars(scores, label,
                             "How far the observed statistic lies above the permuted ones, for each kernel.");
    html += make_kmer_length_figure(scores, label, "The same for every string kernel.");
  }
  return {html + make_kernel_test_tables(result), describe_kernel_test_methods(result, scores)};
}

}  // namespace detail::report

/// A self-contained page with the figures and methods.
inline std::string render_html_report(const KernelTestResult& result, const ReportOptions& options = {}) {
  return detail::report::make_section_page(std::format("The communities and '{}'", result.data.design.trait),
                                           result, detail::report::make_section(result, options), options);
}

}  // namespace lichen
