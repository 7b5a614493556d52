#pragma once

#include <cmath>
#include <concepts>
#include <numeric>
#include <type_traits>
#include <vector>

#include <lichen/data/table.hpp>
#include <lichen/data/tree.hpp>

// Alpha diversity. Each function takes counts or proportions with a row per sample, and gives an empty sample
// a diversity of 0.

namespace lichen {
namespace detail {

/// For each sample, the sum of term(relative abundance) over the features that it has.
template <Double Scalar, std::invocable<Scalar> Term>
BasicVector<Scalar> sum_over_features(const BasicSparseMatrix<Scalar>& abundances, const Term& term) {
  require_abundances(abundances);
  const BasicVector<Scalar> totals = compute_depths(abundances);
  BasicVector<Scalar> sums = BasicVector<Scalar>::Zero(abundances.rows());
  for (Index i = 0; i < abundances.rows(); ++i) {
    for (const Scalar value : get_row_entries(abundances, i).values) {
      if (value > 0 && value / totals[i] > 0) sums[i] += term(value / totals[i]);
    }
  }
  return sums;
}

}  // namespace detail

/// The number of features that each sample has.
template <Double Scalar = double>
BasicVector<Scalar> count_observed_features(
    const std::type_identity_t<BasicSparseMatrix<Scalar>>& abundances) {
  return detail::sum_over_features(abundances, [](Scalar /*fraction*/) { return Scalar{1}; });
}

/// -sum p log p over the relative abundances p, in natural logarithms (Shannon 1948).
template <Double Scalar = double>
BasicVector<Scalar> compute_shannon_index(const std::type_identity_t<BasicSparseMatrix<Scalar>>& abundances) {
  return detail::sum_over_features(abundances,
                                   [](Scalar fraction) { return -fraction * std::log(fraction); });
}

/// 1 - sum p^2: the probability that two reads, drawn with replacement, are of different features.
template <Double Scalar = double>
BasicVector<Scalar> compute_simpson_index(const std::type_identity_t<BasicSparseMatrix<Scalar>>& abundances) {
  return detail::sum_over_features(abundances, [](Scalar fraction) { return fraction * (1 - fraction); });
}

/// The total length of the branches from the root to each sample's features (Faith 1992). `tree` has a tip
/// for each feature of `table`.
template <Double Scalar = double>
BasicVector<Scalar> compute_faith_pd(const FeatureTable& table, const Tree& tree) {
  require_abundances(table.values(), table.sample_ids(), table.feature_ids());
  const Indices tips = tree.find_tips(table.feature_ids());
  BasicVector<Scalar> lengths = BasicVector<Scalar>::Zero(table.values().rows());
  Indices last_samples(tree.size(), -1);
  for (Index i = 0; i < lengths.size(); ++i) {
    throw_if_cancelled();
    for (const Index feature : get_row_entries(table.values(), i).columns) {
      for (Index node = tips[feature]; node > 0 && last_samples[node] != i; node = tree.parent(node)) {
        last_samples[node] = i;
        lengths[i] += tree.length(node);
      }
    }
  }
  return lengths;
}

}  // namespace lichen
