#pragma once

#include <type_traits>
#include <vector>

#include <lichen/importance/feature_sets.hpp>
#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// The mean score of each set's features. Unlike the sum, it does not favour large sets (Ish-Horowicz 2022,
/// equation 4.47).
template <Double Scalar = double>
BasicVector<Scalar> compute_set_means(const std::type_identity_t<BasicVector<Scalar>>& scores,
                                      const std::vector<Indices>& sets) {
  BasicVector<Scalar> means = BasicVector<Scalar>::Zero(std::ssize(sets));
  for (Index set = 0; set < means.size(); ++set) {
    for (const Index j : sets[set]) {
      require(j >= 0 && j < scores.size(), DiagnosticCode::out_of_range, "sets",
              "set {} contains feature {}, expected an index from 0 to {}", set, j, scores.size() - 1);
      means[set] += scores[j] / static_cast<double>(sets[set].size());
    }
  }
  return means;
}

}  // namespace lichen
