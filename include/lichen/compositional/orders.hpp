#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <lichen/compositional/gram_matrices.hpp>
#include <lichen/core/random.hpp>
#include <lichen/stats/p_values.hpp>

// The residual graph is directed along an order of the responses, and a poor order needs extra edges to
// express the same covariance.

namespace lichen::detail::compositional {

/// Sorts by descending sum of squared correlations with the responses and the predictors, so that the result
/// is independent of the input order. The predictors break the tie that two responses always have.
template <Double Scalar>
Indices compute_canonical_order(const GramMatrices<Scalar>& grams) {
  BasicVector<Scalar> keys(grams.response_count());
  for (Index t = 0; t < keys.size(); ++t) {
    keys[t] = -grams.responses.col(t).squaredNorm() -
              grams.cross.col(t).squaredNorm() / static_cast<double>(grams.predictor_count());
  }
  return rising_order(keys);
}

/// The partial correlations of a precision matrix, with zeros on the diagonal.
template <Double Scalar>
BasicMatrix<Scalar> compute_partial_correlations(const BasicMatrix<Scalar>& precision) {
  BasicMatrix<Scalar> partial(precision.rows(), precision.cols());
  for (Index t = 0; t < partial.cols(); ++t) {
    for (Index k = 0; k < partial.rows(); ++k) {
      partial(k, t) = k == t ? 0 : 0 - precision(k, t) / std::sqrt(precision(k, k) * precision(t, t));
    }
  }
  return partial;
}

/// Maximum cardinality search (Tarjan and Yannakakis 1984): the next response is the one with the most
/// visited neighbours, and ties follow the order of `unvisited`. A decomposable graph then needs no fill-in
/// edges. Neighbours have an absolute partial correlation above `threshold`.
template <Double Scalar>
Indices search_max_cardinality(const BasicMatrix<Scalar>& partial_correlations, double threshold,
                               Indices unvisited) {
  Indices order;
  Indices visited_neighbour_counts(unvisited.size());
  while (!unvisited.empty()) {
    const auto next =
        std::ranges::max_element(unvisited, {}, [&](Index t) { return visited_neighbour_counts[t]; });
    order.push_back(*next);
    unvisited.erase(next);
    for (const Index t : unvisited)
      visited_neighbour_counts[t] += std::abs(partial_correlations(t, order.back())) > threshold ? 1 : 0;
  }
  return order;
}

/// Orders that need few edges for a pilot fit's `precision`. Ties are broken alternately by a random
/// permutation of `canonical_order` and by its reverse.
template <Double Scalar>
std::vector<Indices> make_response_orders(const BasicMatrix<Scalar>& precision, double degrees_of_freedom,
                                          const Indices& canonical_order, Index order_count, Seed seed) {
  const BasicMatrix<Scalar> partial_correlations = compute_partial_correlations(precision);
  RandomStream random(seed, "response orders");
  std::vector<Indices> orders;
  Indices tie_order = canonical_order;
  for (Index i = 0; i < order_count; ++i) {
    if (i % 2 == 0) {
      random.shuffle(tie_order);
    } else {
      std::ranges::reverse(tie_order);
    }
    orders.push_back(
        search_max_cardinality(partial_correlations, 3 / std::sqrt(degrees_of_freedom), tie_order));
  }
  return orders;
}

}  // namespace lichen::detail::compositional
