#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include <lichen/data/folds.hpp>
#include <lichen/data/ranks.hpp>
#include <lichen/stats/outcome_permutations.hpp>
#include <lichen/stats/p_values.hpp>
#include <lichen/stats/stratified_residuals.hpp>

namespace lichen {
namespace detail {

/// Simes's (1986) p-value for the hypothesis that all null hypotheses hold. It is valid for independent or
/// positively dependent tests.
template <Double Scalar = double>
double combine_p_values(const std::vector<std::type_identity_t<Scalar>>& p_values) {
  const BasicVector<Scalar> values =
      Eigen::Map<const BasicVector<Scalar>>(p_values.data(), std::ssize(p_values));
  // The bound holds mathematically, and only undoes rounding.
  return std::min(benjamini_hochberg_adjust<Scalar>(values).minCoeff(), values.maxCoeff());
}

/// A row per sample of `samples`: the rank of a numeric trait, or for each class its indicator over its size.
template <Double Scalar>
BasicMatrix<Scalar> make_rank_test_targets(const Outcome& outcome, const Indices& samples) {
  const Labels* labels = outcome.get_if_labels();
  if (labels == nullptr) return compute_mid_ranks<Scalar>(outcome.select(samples).numbers());
  BasicMatrix<Scalar> targets = BasicMatrix<Scalar>::Zero(std::ssize(samples), labels->level_count());
  for (Index i = 0; i < targets.rows(); ++i) targets(i, labels->codes()[samples[i]]) = 1;
  for (Index k = 0; k < targets.cols(); ++k) targets.col(k) /= std::max<Scalar>(1, targets.col(k).sum());
  return targets;
}

/// A permutation test of the ranks of one fold's predictions. For two classes and no covariates, it is the
/// one-sided Mann-Whitney test.
template <Double Scalar>
double compute_fold_p_value(const BasicMatrix<Scalar>& predictions, const Outcome& outcome,
                            const Indices& samples, Index permutation_count, Seed seed) {
  const Outcome held_out = outcome.select(samples);
  const StratifiedResiduals<Scalar> residuals(held_out);
  const BasicMatrix<Scalar> targets = make_rank_test_targets<Scalar>(outcome, samples);
  BasicMatrix<Scalar> ranks(targets.rows(), targets.cols());
  for (Index k = 0; k < ranks.cols(); ++k) {
    for (Index i = 0; i < ranks.rows(); ++i) ranks(i, k) = predictions(samples[i], k);
    ranks.col(k) = residuals.compute(compute_mid_ranks<Scalar>(BasicVector<Scalar>(ranks.col(k))));
  }
  const Permutations permutations = make_permutations<Scalar>(held_out, permutation_count, seed);
  BasicVector<Scalar> statistics(permutations.size());
  parallel_for(permutations.size(), [&](Index index) {
    const Indices sources = permutations.get_sources(index);
    Scalar sum = 0;
    for (Index k = 0; k < ranks.cols(); ++k) {
      for (Index i = 0; i < ranks.rows(); ++i) sum += ranks(i, k) * targets(sources[i], k);
    }
    statistics[index] = sum;
  });
  const Scalar tolerance = 1e-12 * ranks.norm() * targets.norm();
  return static_cast<double>((statistics.array() >= statistics[0] - tolerance).count()) /
         static_cast<double>(statistics.size());
}

}  // namespace detail

/// Tests whether out-of-fold `predictions` follow the trait, without refitting. Each fold's trait is permuted
/// against its fixed predictions, as its subjects and covariates allow. The folds share training samples, so
/// pooling them would inflate the type I error: their p-values are combined by Simes's rule instead.
template <Double Scalar = double>
double compute_out_of_fold_p_value(const std::type_identity_t<BasicMatrix<Scalar>>& predictions,
                                   const Outcome& outcome, const Folds& folds, Index permutations = 999,
                                   Seed seed = default_seed) {
  require(!folds.empty(), DiagnosticCode::empty_input, "folds", "`folds` is empty, expected at least 1 fold");
  require_size("predictions", "rows", predictions.rows(), outcome.size());
  require_size("predictions", "columns", predictions.cols(), outcome.output_count());
  std::vector<Scalar> p_values(folds.size());
  for (Index k = 0; k < std::ssize(folds); ++k) {
    p_values[k] = detail::compute_fold_p_value<Scalar>(predictions, outcome, folds[k].held_out, permutations,
                                                       derive_seed(seed, "fold permutations", k));
  }
  return detail::combine_p_values<Scalar>(p_values);
}

}  // namespace lichen
