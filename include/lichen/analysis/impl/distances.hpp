#pragma once

#include <optional>

#include <lichen/analysis/distances.hpp>
#include <lichen/kernel/string/similarity.hpp>

namespace lichen {

LICHEN_INLINE SimilarityAnalysisResult run_similarity_analysis(const Sequences& sequences,
                                                               const SimilarityAnalysisOptions& options) {
  const std::optional<StringKernel> kernel = parse_string_kernel(options.kernel);
  require(kernel.has_value(), DiagnosticCode::unknown_name, "kernel",
          "`kernel` is '{}', expected one of spectrum:K, mismatch:K:M and gappy:K:G", options.kernel);
  return {format_kernel_name(*kernel), sequences.ids(),
          similarity_matrix(*kernel, sequences, {.normalise = options.normalise})};
}

LICHEN_INLINE UniFracAnalysisResult run_unifrac_analysis(Study study, const UniFracAnalysisOptions& options) {
  study.tables = {study.tree_table()};
  const SparseMatrix& values = study.tables[0].values();
  // A small table of counts may lack zeros by chance. Pseudocounts are read as proportions.
  const bool may_create_zeros = options.preparation.depth.value_or(Depth::none()).rule != Depth::Rule::none;
  require(
      options.metric != UniFracMetric::unweighted || may_create_zeros ||
          values.nonZeros() < values.rows() * values.cols() || is_integer_valued(values),
      DiagnosticCode::constant_input, "metric",
      "the table has no zeros, as after adding pseudocounts, so every unweighted UniFrac distance is 0. Use "
      "the original counts, or a weighted `metric`");
  study = prepare_tables(study, detail::replace_seed(options.preparation, options.seed));
  const FeatureTable& table = study.tables[0];
  return {options.metric, table.sample_ids(),
          UniFrac(*study.tree, table.feature_ids(), options.metric).distances(table.values()),
          table.values().cols(), study.notices};
}

}  // namespace lichen
