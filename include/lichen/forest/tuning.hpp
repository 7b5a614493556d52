#pragma once

#include <memory>
#include <vector>

#include <lichen/forest/forest.hpp>

namespace lichen {

/// The random search of a BasicTunedForest.
struct ForestTuningOptions {
  /// The number of random hyperparameter settings to compare. 0 disables tuning.
  Index candidate_count = 10;
  /// The number of folds of the inner cross-validation.
  Index fold_count = 5;
};

namespace detail::trees {

/// Copies of `base` with `mtry` uniform on 1 to `feature_count`, either split rule, and `node_size` uniform
/// on 1 to 20.
inline std::vector<ForestOptions> draw_candidates(const ForestOptions& base, Index feature_count,
                                                  Index candidate_count) {
  require_between("candidate_count", candidate_count, 0, 10'000);
  if (candidate_count == 0) return {base};
  RandomStream random(base.seed, "forest candidates");
  std::vector<ForestOptions> candidates(candidate_count, base);
  for (ForestOptions& candidate : candidates) {
    candidate.mtry = 1 + random.uniform_index(feature_count);
    candidate.split_rule = random.uniform_index(2) == 0 ? SplitRule::best : SplitRule::extra_trees;
    candidate.node_size = 1 + random.uniform_index(20);
  }
  return candidates;
}

}  // namespace detail::trees

/// A random forest that selects `mtry`, `split_rule` and `node_size` by random search on its training
/// samples. Cross-validating it is the nested cross-validation of Ish-Horowicz (2022, chapter 3).
template <Real Scalar>
class BasicTunedForest {
 public:
  /// `base` supplies the options that are not tuned.
  explicit BasicTunedForest(const ForestOptions& base = {}, const ForestTuningOptions& tuning = {})
      : base_(base), tuning_(tuning) {
    base_.validate();
  }

  /// The result's `options()` are those of the selected candidate.
  [[nodiscard]] BasicForestFit<Scalar> fit(const BasicSampleMatrix<Scalar>& x, const Outcome& outcome) const {
    const Search search = prepare_search(x);
    const Index best_index = select_best_candidate(search.predictors, outcome, all_indices(outcome.size()),
                                                   make_inner_fold_options());
    return detail::trees::grow_forest(*search.data, outcome, search.candidates[best_index]);
  }

  /// Ranks `x` once, for all candidates, folds and permutations.
  [[nodiscard]] FoldPredictor make_fold_predictor(const BasicSampleMatrix<Scalar>& x) const {
    return tuned(prepare_search(x).predictors, make_inner_fold_options());
  }

 private:
  using RankedData = detail::trees::RankedData<Scalar>;

  struct Search {
    std::shared_ptr<const RankedData> data;
    std::vector<ForestOptions> candidates;
    std::vector<FoldPredictor> predictors{};
  };

  [[nodiscard]] Search prepare_search(const BasicSampleMatrix<Scalar>& x) const {
    // rank_samples runs first, and rejects an `x` without features.
    Search search{std::make_shared<const RankedData>(detail::trees::rank_samples(x)),
                  detail::trees::draw_candidates(base_, x.cols(), tuning_.candidate_count)};
    for (const ForestOptions& candidate : search.candidates) {
      search.predictors.push_back(detail::trees::make_fold_predictor(search.data, candidate));
    }
    return search;
  }

  [[nodiscard]] FoldOptions make_inner_fold_options() const {
    return {tuning_.fold_count, derive_seed(base_.seed, "inner folds")};
  }

  ForestOptions base_;
  ForestTuningOptions tuning_;
};

/// A tuned random forest over double samples.
using TunedForest = BasicTunedForest<double>;

}  // namespace lichen
