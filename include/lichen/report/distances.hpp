#pragma once

#include <lichen/analysis/distances.hpp>
#include <lichen/report/options.hpp>

// These results are matrices, which write_matrix writes without the copy that a ResultTable would make.

namespace lichen {

/// What was compared.
inline Summary make_summary(const SimilarityAnalysisResult& result, const ReportOptions& /*options*/ = {}) {
  return {std::format("Compared {} with the kernel {}.", format_count(std::ssize(result.ids), "sequence"),
                      result.kernel)};
}

/// What was compared.
inline Summary make_summary(const UniFracAnalysisResult& result, const ReportOptions& /*options*/ = {}) {
  return {std::format("Computed {} UniFrac between {}, on {}.", unifrac_metric_names[result.metric],
                      format_count(std::ssize(result.ids), "sample"),
                      format_count(result.feature_count, "feature"))};
}

}  // namespace lichen
