#pragma once

#include <algorithm>
#include <map>
#include <set>

#include <lichen/analysis/compositional.hpp>
#include <lichen/analysis/lasso.hpp>
#include <lichen/analysis/network.hpp>
#include <lichen/analysis/study.hpp>
#include <lichen/hypothesis/out_of_fold.hpp>

#include "support/null_studies.hpp"

// The claims that the analyses make by default, evaluated on a null study. Options differ from the defaults
// only to save time.

namespace lichen {

enum class Claim {
  kernel_test,
  diversity,
  differential_abundance,
  training,
  gp,
  forest,
  fixed_predictions,
  overall,
  rate,
  importance,
  lasso,
  network,
  compositional,
  auc_interval
};

inline constexpr EnumNames<Claim, 14> claim_names{
    "claim",
    {"kernel-test", "diversity", "differential-abundance", "train", "gp", "forest", "fixed-predictions",
     "overall", "rate", "importance", "lasso", "network", "compositional", "auc-interval"}};

/// Whether each claim that applies was made.
using ClaimResults = std::map<Claim, bool>;

/// The claims of `analyze_study`.
inline void evaluate_study_claims(const NullStudy& null, const std::set<Claim>& claims, Seed seed,
                                  ClaimResults& results) {
  const auto needs = [&](Claim claim) { return claims.contains(claim) || claims.contains(Claim::overall); };
  std::vector<double> p_values;
  const auto add = [&](Claim claim, std::optional<double> p_value) {
    if (!p_value) return;
    p_values.push_back(*p_value);
    results[claim] = *p_value <= significance_level;
  };
  if (needs(Claim::kernel_test))
    add(Claim::kernel_test,
        run_kernel_test(null.study, null.design,
                        {.permutations = 299, .ordinate = false, .seed = seed, .follow_up = false})
            .p_value);
  if (needs(Claim::diversity))
    add(Claim::diversity,
        run_diversity_analysis(null.study, null.design, {.permutations = 299, .seed = seed}).p_value);
  if (needs(Claim::differential_abundance))
    add(Claim::differential_abundance, run_differential_abundance(null.study, null.design).p_value);
  if (needs(Claim::training))
    add(Claim::training,
        train_model(null.study, null.design, {.folds = 3, .permutations = 299, .seed = seed}).p_value);
  if (needs(Claim::gp) || claims.contains(Claim::rate)) {
    const GpAnalysisOptions options{
        .permutations = 299, .folds = 0, .rank_features = claims.contains(Claim::rate), .seed = seed};
    const GpAnalysisResult gp = run_gp_analysis(null.study, null.design, options);
    add(Claim::gp, gp.p_value);
    if (gp.rankings) results[Claim::rate] = !gp.rankings->features.find_significant().empty();
  }
  if (needs(Claim::forest) || claims.contains(Claim::importance)) {
    // With 59 permutations, 5% and a third of it are attainable p-values.
    const ForestAnalysisResult forest =
        run_forest_analysis(null.study, null.design,
                            {.forest = {.trees = 20},
                             .folds = needs(Claim::forest) ? 3 : 0,
                             .permutations = 59,
                             .rank_features = claims.contains(Claim::importance),
                             .seed = seed});
    add(Claim::forest, forest.p_value);
    if (const std::optional<ForestRanking>& ranking = forest.ranking) {
      results[Claim::importance] =
          std::ranges::any_of(ranking->feature_order, [&](Index i) { return ranking->is_significant(i); });
    }
  }
  if (claims.contains(Claim::overall))
    results[Claim::overall] = detail::combine_p_values(p_values) <= significance_level;
}

/// The claims of a forest that is not refitted to permuted traits.
inline void evaluate_fixed_forest_claims(const NullStudy& null, Seed seed, ClaimResults& results) {
  ForestAnalysisResult forest = run_forest_analysis(
      null.study, null.design,
      {.forest = {.trees = 100}, .permutations = 0, .rank_features = false, .seed = seed});
  // A confounder does predict the trait.
  if (forest.auc_interval && null.scenario != NullScenario::confounder)
    results[Claim::auc_interval] = forest.auc_interval->low > 0.5 || forest.auc_interval->high < 0.5;
  detail::test_fixed_predictions(forest, seed);
  results[Claim::fixed_predictions] = forest.is_predictive;
}

inline bool has_compositional_link(const NullStudy& null, Seed seed) {
  CompositionalColumns columns{.responses = {"response"}, .adjustments = null.design.covariates};
  if (null.scenario == NullScenario::repeated_subjects) columns.adjustments = {"subject"};
  const CompositionalAnalysisResult result = run_compositional_analysis(
      null.study, columns, {.regression = {.order_count = 1, .scan_count = 200}, .seed = seed});
  return !result.taxa.selected.empty() || !result.unresolved_responses.empty();
}

inline ClaimResults evaluate_claims(const NullStudy& null, const std::set<Claim>& claims, Seed seed) {
  ClaimResults results;
  evaluate_study_claims(null, claims, seed, results);
  if (claims.contains(Claim::fixed_predictions) || claims.contains(Claim::auc_interval))
    evaluate_fixed_forest_claims(null, seed, results);
  if (claims.contains(Claim::compositional))
    results[Claim::compositional] = has_compositional_link(null, seed);
  const auto add = [&](Claim claim, const std::optional<NestedValidation>& validation) {
    if (validation) results[claim] = validation->is_significant();
  };
  if (claims.contains(Claim::lasso)) {
    const LassoOptions lasso{.path_length = 10, .penalty_ratio = 0.1, .folds = 3};
    add(Claim::lasso, run_lasso_analysis(null.study, null.design, {.lasso = lasso, .seed = seed}).validation);
  }
  if (claims.contains(Claim::network)) {
    const NetworkAnalysisOptions options{.network = {.epochs = 30}, .rank_features = false, .seed = seed};
    add(Claim::network, run_network_analysis(null.study, null.design, options).validation);
  }
  std::erase_if(results, [&](const auto& entry) { return !claims.contains(entry.first); });
  return results;
}

/// How often a claim was made.
struct ClaimCounts {
  Index rejection_count = 0;
  Index replicate_count = 0;
};

/// Evaluates each claim on its number of null studies, which are drawn from `sources` in turn, in parallel.
inline std::map<Claim, ClaimCounts> count_false_claims(const std::vector<SparseMatrix>& sources,
                                                       NullScenario scenario,
                                                       const std::map<Claim, Index>& replicate_counts,
                                                       Seed seed) {
  Index max_count = 0;
  for (const auto& entry : replicate_counts) max_count = std::max(max_count, entry.second);
  std::vector<ClaimResults> replicates(max_count);
  parallel_for(max_count, [&](Index r) {
    const ExecutionScope scope{{.threads = 1}};
    std::set<Claim> claims;
    for (const auto& [claim, count] : replicate_counts) {
      if (r < count) claims.insert(claim);
    }
    const Seed replicate_seed = derive_seed(seed, null_scenario_names[scenario], r);
    NullStudyGenerator generator(sources[r % std::ssize(sources)], replicate_seed);
    replicates[r] = evaluate_claims(generator.generate(scenario), claims, replicate_seed);
  });
  std::map<Claim, ClaimCounts> counts;
  for (const ClaimResults& results : replicates) {
    for (const auto& [claim, is_made] : results) {
      counts[claim].rejection_count += is_made ? 1 : 0;
      ++counts[claim].replicate_count;
    }
  }
  return counts;
}

}  // namespace lichen
