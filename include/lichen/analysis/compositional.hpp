#pragma once

#include <vector>

#include <lichen/analysis/config.hpp>
#include <lichen/analysis/response_table.hpp>
#include <lichen/compositional/associations.hpp>
#include <lichen/compositional/regression.hpp>
#include <lichen/compositional/study.hpp>

namespace lichen {

/// The options of `run_compositional_analysis`.
struct CompositionalAnalysisOptions {
  /// By default, centred log-ratios, adjusted for depth or, with `is_joint`, at matched depths.
  Preparation preparation{};
  CompositionalOptions regression{};
  /// The Bayesian false discovery rate of each kind of selected link.
  double false_discovery_rate = significance_level;
  /// Replaces the extreme values of each response, one of which could otherwise select a rare taxon.
  bool winsorize = true;
  /// Replaces the seeds of `preparation` and `regression`.
  Seed seed = default_seed;
  /// Applies to each column of CompositionalColumns::response_table.
  ResponseTransform response_transform = ResponseTransform::automatic;
  /// Fits one CompositionalRegression to all responses, instead of each alone. It has more power if few taxa
  /// have any effect, but each link then depends on which other responses are included.
  bool is_joint = false;
};

/// One kind of link between predictors and responses.
struct LinkSelection {
  /// The posterior of every link.
  Links links;
  /// The name of each predictor.
  Ids predictors;
  /// Most probable first.
  std::vector<Link> selected;
};

/// The fit of one response.
struct ResponseSummary {
  /// `log` or `none`.
  ResponseTransform transform = ResponseTransform::none;
  /// The number of samples with a value.
  Index sample_count = 0;
  /// The fraction of the adjusted variance in those samples that the taxa and covariates explain.
  double r_squared = 0;
};

/// The result of `run_compositional_analysis`.
struct CompositionalAnalysisResult {
  CompositionalData data;
  CompositionalFit fit;
  double false_discovery_rate = 0;
  LinkSelection taxa;
  LinkSelection covariates;
  /// Partial correlations among the responses.
  LinkSelection residual;
  /// The responses that depend on some taxon, by both the regression and the associations, but have no
  /// selected taxon.
  Indices unresolved_responses{};
  Notices notices{};
  /// One for each column of `data.responses`.
  std::vector<ResponseSummary> responses{};
  /// Each taxon's relative abundance against each response, without regard to the other taxa.
  Associations associations{};
  /// CompositionalAnalysisOptions::is_joint.
  bool is_joint = false;
  /// As given, with the seed of the analysis.
  Preparation preparation{};

  /// The number of pairs whose q-value is at most `false_discovery_rate`.
  [[nodiscard]] Index count_associations() const {
    return (associations.q_value.array() <= false_discovery_rate).count();
  }
};

/// Finds which taxa and covariates are linked to which of several numeric responses.
LICHEN_INLINE CompositionalAnalysisResult
run_compositional_analysis(const Study& study, const CompositionalColumns& columns,
                           const CompositionalAnalysisOptions& options = {});

}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/compositional.hpp>
#endif
