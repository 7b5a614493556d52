#pragma once

#include <string>
#include <string_view>

#include <lichen/core/diagnostic.hpp>
#include <lichen/data/study_design.hpp>
#include <lichen/report/figure.hpp>
#include <lichen/report/methods.hpp>
#include <lichen/report/references.hpp>

// The parts that the pages of all analyses share.

namespace lichen::detail::report {

/// One analysis's part of the report of a whole study.
struct ReportSection {
  /// With its heading.
  Html evidence{};
  /// Sentences for the methods section of a paper.
  std::string methods{};
};

inline Html make_notice_list(const Notices& notices, const ReportOptions& options) {
  Html items;
  for (const Diagnostic& notice : notices)
    items += make_element("li", options.format_message(remove_sample_ids(notice)));
  return notices.empty() ? Html{} : make_element("ul", items);
}

/// The page of a single analysis: its summary and notices, followed by `body`.
inline std::string make_analysis_page(std::string_view title, const Summary& summary, const Notices& notices,
                                      const Html& body, const ReportOptions& options) {
  Html answer;
  for (const std::string& text : summary) answer += make_paragraph(text);
  return make_page(title, make_div("answer", answer) + make_notice_list(notices, options) + body +
                              (options.footer.empty() ? Html{} : make_element("footer", options.footer)));
}

/// The page of an analysis that has a section.
template <class Result>
  requires requires(const Result& result) { result.notices; }
std::string make_section_page(std::string_view title, const Result& result, const ReportSection& section,
                              const ReportOptions& options) {
  Ids methods{section.methods};
  if constexpr (requires { describe_methods(result.data, options); })
    methods.insert(methods.begin(), describe_methods(result.data, options));
  return make_analysis_page(title, make_summary(result, options), result.notices,
                            section.evidence + make_methods_section(methods), options);
}

/// "'age' and 'sex'".
inline std::string format_covariates(const StudyDesign& design) {
  return format_list(design.covariates, "'");
}

/// ", after adjusting for 'age'", or an empty string.
inline std::string describe_adjustment(const StudyDesign& design) {
  return design.covariates.empty() ? "" : ", after adjusting for " + format_covariates(design);
}

}  // namespace lichen::detail::report
