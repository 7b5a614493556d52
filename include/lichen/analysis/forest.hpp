#pragma once

#include <optional>
#include <vector>

#include <lichen/analysis/ranking.hpp>
#include <lichen/forest/forest.hpp>
#include <lichen/hypothesis/auc_error_rates.hpp>
#include <lichen/hypothesis/classifier_study.hpp>
#include <lichen/importance/direction.hpp>
#include <lichen/importance/forest_significance.hpp>
#include <lichen/importance/stability.hpp>

namespace lichen {

/// The options of `run_forest_analysis`.
struct ForestAnalysisOptions {
  static constexpr Index default_permutations = 999;

  /// By default, matched depths and then relative abundances.
  Preparation preparation{};
  ForestOptions forest{};
  /// Random settings of mtry, split rule and node size to tune among. 0 does not tune.
  Index candidate_count = 0;
  /// 0 fits without cross-validation.
  Index folds = 5;
  /// For the p-values; 0 gives none. Unset selects `default_permutations`, or 0 if `folds` is 0.
  std::optional<Index> permutations{};
  bool rank_features = true;
  FeatureGrouping grouping{};
  ForestScore importance = ForestScore::corrected;
  ScoreTest importance_test = ScoreTest::altmann;
  /// Repeats the ranking this many times, each without a tenth of the samples.
  Index stability_replicate_count = 0;
  /// Correlates the rankings of every score under every transform.
  bool check_agreement = false;
  /// Measures the error rates of LeDell's interval and DeLong's test on permuted labels.
  bool check_error_rates = false;
  /// Replaces the seeds of `preparation` and `forest`.
  Seed seed = default_seed;
};

/// A forest's importance scores. Unless it is grouped, the covariates follow the features.
struct ForestRanking : FeatureRanking {
  std::vector<Direction> directions{};
  std::optional<ScorePValues> significance{};
  /// `order` without the covariates.
  Indices feature_order{};

  /// Whether a score exceeds chance, at a false discovery rate of `significance_level`.
  [[nodiscard]] bool is_significant(Index i) const {
    return significance && significance->adjusted[i] <= significance_level;
  }
};

/// Spearman's correlations between rankings.
struct RankingAgreement {
  /// "score:transform" for each row and column.
  Ids names{};
  Matrix correlations{};
};

/// How often a method rejects on permuted labels.
struct NullRejectionRates {
  /// "ledell" or "delong".
  std::string method;
  double level = 0;
  RejectionRates rates{};
  Index replicate_count = 0;
};

/// The result of `run_forest_analysis`. Parts that the options did not request are unset.
struct ForestAnalysisResult {
  /// The samples and features that were modelled, and the design as it was resolved.
  Dataset data;
  /// On all samples.
  ForestFit fit;
  std::optional<CrossValidation> validation{};
  /// The 95% confidence interval. Unset for a numeric trait.
  std::optional<Interval> auc_interval{};
  std::optional<StudyClassifierTest> test{};
  /// That of `test`. Where `analyze_study` cannot afford to refit, that of `compute_out_of_fold_p_value`.
  std::optional<double> p_value{};
  /// Bonferroni-adjusted, for each table: that it adds to the others if the test is significant, and
  /// otherwise that the others predict without it.
  Vector table_p_values{};
  /// Whether the forest predicts well enough for its ranking to be interpreted.
  bool is_predictive = false;
  std::optional<ForestRanking> ranking{};
  std::optional<RankStability> stability{};
  std::optional<RankingAgreement> agreement{};
  std::vector<NullRejectionRates> error_rates{};
  Notices notices{};
};

/// Predicts the trait with a random forest, tests its accuracy by permutation, and ranks the features.
LICHEN_INLINE ForestAnalysisResult run_forest_analysis(const Study& study, const StudyDesign& design,
                                                       const ForestAnalysisOptions& options = {});

namespace detail {

/// The same after `prepare_for_classifier`.
LICHEN_INLINE ForestAnalysisResult run_prepared_forest_analysis(Dataset data,
                                                                const ForestAnalysisOptions& options);

}  // namespace detail
}  // namespace lichen

#ifndef LICHEN_SEPARATE_COMPILATION
#include <lichen/analysis/impl/forest.hpp>
#endif
