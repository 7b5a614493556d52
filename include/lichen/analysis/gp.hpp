#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <lichen/analysis/rate.hpp>
#include <lichen/gp/comparison.hpp>
#include <lichen/stats/cross_validation.hpp>

namespace lichen {

/// The log Bayes factor, a factor of about 20, from which Kass and Raftery (1995) call evidence strong.
inline constexpr double strong_log_evidence = 3;

/// The options of `run_gp_analysis`.
struct GpAnalysisOptions {
  /// By default, matched depths and then Transform::quantile for classes or Transform::log_relative for a
  /// number.
  Preparation preparation{};
  /// Kernel names. Unset selects them by the study's sequences and tree.
  std::optional<std::vector<std::string>> kernels{};
  GpOptions gp{};
  /// For the p-values of the model and of the features.
  Index permutations = 999;
  /// For out-of-fold predictions; 0 gives none. Unset selects up to 5.
  std::optional<Index> folds{};
  /// Above this many samples, an unset `folds` selects 0.
  Index max_cross_validated_samples = 1000;
  bool rank_features = true;
  FeatureGrouping grouping{};
  RateRankingOptions rate{};
  /// Replaces the seeds of `preparation` and `gp`.
  Seed seed = default_seed;
};

/// The result of `run_gp_analysis`.
struct GpAnalysisResult {
  /// The samples and features that were modelled, and the design as it was resolved.
  Dataset data;
  /// The marginal likelihood of each kernel.
  KernelComparison comparison;
  /// Under the best kernel.
  std::variant<GpFit, GpClassifierFit> fit;
  /// Prepares new samples for `fit`.
  Recipe recipe{};
  /// The best kernel's hyperparameters, such as lengthscales.
  std::vector<double> kernel_parameters{};
  /// Added to the diagonal of the covariance to factorise it.
  double jitter = 0;
  /// For an exact regression on independent samples, unless depths were matched to the trait.
  std::optional<MarginalPrediction> leave_one_out{};
  /// From the features alone. Each fold selects its own kernel.
  std::optional<CrossValidation> validation{};
  std::optional<RateRankings> rankings{};
  /// Of the permutation test that the features explain nothing, over all the kernels.
  double p_value = 1;
  /// Whether `p_value` is at most `significance_level`.
  bool is_significant = false;
  Notices notices{};

  /// The log Bayes factor of a kernel's model against no effect of the features.
  [[nodiscard]] double get_log_evidence(Index kernel) const {
    return comparison.kernels[kernel].variances.log_marginal_likelihood - comparison.log_null_likelihood;
  }
};

/// Models a number or classes with Gaussian processes, compares kernels, and ranks the features.
LICHEN_INLINE GpAnalysisResult run_gp_analysis(const Study& study, const StudyDesign& design,
                                               const GpAnalysisOptions& options = {});

}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/gp.hpp>
#endif
