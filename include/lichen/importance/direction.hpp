#pragma once

#include <algorithm>
#include <optional>
#include <type_traits>
#include <vector>

#include <lichen/data/outcome.hpp>
#include <lichen/data/ranks.hpp>
#include <lichen/importance/feature_sets.hpp>
#include <lichen/linalg/sample_matrix.hpp>
#include <lichen/stats/stratified_residuals.hpp>

namespace lichen {

/// The association of a feature with the trait, adjusted for covariates and within subjects whose trait
/// varies. It gives a sign to unsigned importance scores.
struct Direction {
  /// The class in which the feature's mean adjusted rank is highest. 0 for a numeric trait.
  Index level = 0;
  /// Spearman's partial correlation with that class's indicator, or with the numeric trait. 0 for a constant
  /// feature.
  double correlation = 0;
};

/// The Direction of each feature, or of the sum of each group's features.
template <Double Scalar = double>
std::vector<Direction> compute_directions(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                                          const Outcome& outcome, const std::optional<Groups>& groups = {}) {
  require_size("outcome", "samples", outcome.size(), x.rows());
  const std::vector<Indices> sets = detail::make_feature_sets(groups, x.cols());
  const Labels* labels = outcome.get_if_labels();
  const std::vector<Indices> classes = labels != nullptr ? labels->members() : std::vector<Indices>();
  const detail::StratifiedResiduals<Scalar> residuals(outcome);
  std::vector<BasicVector<Scalar>> targets(outcome.output_count(), BasicVector<Scalar>::Zero(x.rows()));
  if (labels == nullptr) targets[0] = compute_mid_ranks<Scalar>(outcome.numbers());
  for (Index i = 0; labels != nullptr && i < x.rows(); ++i) targets[labels->codes()[i]][i] = 1;
  for (BasicVector<Scalar>& target : targets) target = residuals.compute(target);
  const BasicSampleMatrix<Scalar> by_feature = x.transposed();
  std::vector<Direction> directions(sets.size());
  parallel_for(std::ssize(sets), [&](Index set) {
    BasicVector<Scalar> sums = BasicVector<Scalar>::Zero(x.rows());
    for (const Index j : sets[set]) sums += by_feature.dense_rows({j, 1}).transpose();
    const BasicVector<Scalar> ranks = residuals.compute(compute_mid_ranks<Scalar>(sums));
    if (labels != nullptr) {
      directions[set].level = std::ranges::max(all_indices(std::ssize(classes)), {}, [&](Index level) {
        double rank_sum = 0;
        for (const Index i : classes[level]) rank_sum += ranks[i];
        return rank_sum / static_cast<double>(classes[level].size());
      });
    }
    directions[set].correlation = compute_correlation<Scalar>(ranks, targets[directions[set].level]);
  });
  return directions;
}

}  // namespace lichen
