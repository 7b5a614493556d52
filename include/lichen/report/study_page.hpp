#pragma once

#include <string>

#include <lichen/report/differential_abundance_section.hpp>
#include <lichen/report/forest_section.hpp>
#include <lichen/report/gp_section.hpp>
#include <lichen/report/kernel_test_section.hpp>
#include <lichen/report/overview.hpp>
#include <lichen/report/references.hpp>
#include <lichen/report/study.hpp>
#include <lichen/report/study_inputs.hpp>
#include <lichen/report/training_section.hpp>

namespace lichen {
namespace detail::report {

inline Html make_answer(const StudyAnalysisResult& result, const ReportOptions& options) {
  Html entries;
  for (const auto& [question, paragraphs] : list_answers(result, options))
    entries += make_element("dt", question) + make_element("dd", join_sentences(paragraphs));
  return make_div("answer", make_element("p", describe_verdict(result), make_attribute("class", "verdict")) +
                                make_element("p", describe_overall_p_value(result)) +
                                make_element("dl", entries));
}

}  // namespace detail::report

/// One self-contained page: the answer, the inputs, each analysis's evidence, and a methods section.
inline std::string render_html_report(const StudyAnalysisResult& result, const ReportOptions& options = {}) {
  using namespace detail::report;
  TextTable datasets{{"Analysis", "What it used"}};
  std::vector<Ids> steps;
  for_each_analysis(result, [&](AnalysisKind /*kind*/, const auto& analysis) {
    steps.push_back(list_preparation_steps(analysis.data, options));
  });
  Ids common_steps = steps[0];
  for (const Ids& own_steps : steps)
    std::erase_if(common_steps,
                  [&](const std::string& step) { return !std::ranges::contains(own_steps, step); });
  Ids methods{join_sentences({describe_software(result.options.seed), join_sentences(common_steps)})};
  Html evidence;
  for_each_analysis(result, [&](AnalysisKind kind, const auto& analysis) {
    const ReportSection section = make_section(analysis, options);
    Ids own_steps = steps[methods.size() - 1];
    std::erase_if(own_steps,
                  [&](const std::string& step) { return std::ranges::contains(common_steps, step); });
    datasets.push_back(
        {detail::capitalise(std::string(analysis_titles[kind])), describe_dataset(analysis.data)});
    methods.push_back(
        join_sentences({describe_input(std::format("The {}", analysis_titles[kind]), analysis.data),
                        join_sentences(own_steps), section.methods}));
    evidence += move_figures(section.evidence, analysis_directories[kind]);
  });
  if (result.overview) evidence = make_overview_section(*result.overview) + evidence;
  if (steps.size() > 1)
    methods.emplace_back("The analyses' p-values were combined into one overall p-value (Simes 1986).");
  return make_page("The communities and " + format_tested_term(result.kernel_test.data),
                   make_answer(result, options) + make_element("h2", "What was read, and what was left out") +
                       make_input_table(result, options) + make_html_table(datasets) +
                       make_notice_list(result.notices, options) + evidence + make_methods_section(methods) +
                       make_element("footer", std::format("Made by lichen {}. {}", version, options.footer)));
}

}  // namespace lichen
