#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/report/kernel_figures.hpp>
#include <lichen/report/page.hpp>
#include <lichen/report/table.hpp>

#include "studies/studies.hpp"

// The studies build their pages from the library's report components.

namespace lichen::studies {

using namespace detail::report;
using detail::format_percent;
using detail::format_rounded;

inline void write_table_file(const Job& job, const ResultTable& table) {
  job.output.write_file(table.name + ".tsv", [&](std::ostream& out) { write_result_table(out, table); });
}

/// Writes report.html and its figures: the summary and notices of `result`, followed by `body`.
inline void write_report_file(const Job& job, std::string_view title, const CommandResult& result,
                              const Html& body) {
  const std::string page = make_analysis_page(title, result.summary, result.notices, body, job.report);
  job.output.write_text("report.html", page);
  for (const ResultFigure& figure : extract_figures(page))
    job.output.write_text(figure.name + ".svg", figure.svg);
}

/// The scores against k or, with too few string kernels for that, a bar for each kernel.
inline Html make_kernel_figure(const std::vector<KernelScore>& scores, const std::string& score_label,
                               const std::string& caption) {
  const Html figure = make_kmer_length_figure(scores, score_label, caption);
  return figure.markup.empty() ? make_kernel_bars(scores, score_label, caption) : figure;
}

}  // namespace lichen::studies
