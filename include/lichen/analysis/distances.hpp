#pragma once

#include <string>

#include <lichen/analysis/config.hpp>
#include <lichen/data/preparation.hpp>
#include <lichen/kernel/unifrac.hpp>

namespace lichen {

/// The options of `run_similarity_analysis`.
struct SimilarityAnalysisOptions {
  /// spectrum:K, mismatch:K:M or gappy:K:G.
  std::string kernel = "spectrum:20";
  /// Scales the matrix to a unit diagonal.
  bool normalise = true;
};

/// The result of `run_similarity_analysis`.
struct SimilarityAnalysisResult {
  /// The kernel's canonical name.
  std::string kernel;
  /// The ID of each row and column of `similarity`.
  Ids ids;
  Matrix similarity;
  Notices notices{};
};

/// Compares all pairs of sequences with a string kernel.
LICHEN_INLINE SimilarityAnalysisResult run_similarity_analysis(const Sequences& sequences,
                                                               const SimilarityAnalysisOptions& options = {});

/// The options of `run_unifrac_analysis`.
struct UniFracAnalysisOptions {
  /// Its filters and depth apply. By default, all reads are kept.
  Preparation preparation{};
  UniFracMetric metric = UniFracMetric::unweighted;
  /// Replaces the seed of `preparation`.
  Seed seed = default_seed;
};

/// The result of `run_unifrac_analysis`.
struct UniFracAnalysisResult {
  UniFracMetric metric;
  /// The ID of each row and column of `distances`.
  Ids ids;
  Matrix distances;
  Index feature_count = 0;
  Notices notices{};
};

/// Computes UniFrac between all pairs of samples, on the tables that the study's tree covers.
LICHEN_INLINE UniFracAnalysisResult run_unifrac_analysis(Study study,
                                                         const UniFracAnalysisOptions& options = {});

}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/distances.hpp>
#endif
