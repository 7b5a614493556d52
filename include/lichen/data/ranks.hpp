#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// Ranks from 1 for the smallest value. Tied values get the mean of their ranks.
template <Double Scalar = double>
BasicVector<Scalar> compute_mid_ranks(std::span<const std::type_identity_t<Scalar>> values) {
  std::vector<std::pair<Scalar, Index>> sorted;
  sorted.reserve(values.size());
  const Index size = std::ssize(values);
  Index negative_count = 0;
  // Most abundances are zero, so zeros are excluded from the sort.
  for (Index i = 0; i < size; ++i) {
    require(!std::isnan(values[i]), DiagnosticCode::not_finite, "values",
            "`values` is NaN at index {}, expected a number to rank", i);
    if (values[i] != 0) sorted.emplace_back(values[i], i);
    negative_count += values[i] < 0 ? 1 : 0;
  }
  std::ranges::sort(sorted);
  const Index zero_count = size - std::ssize(sorted);
  BasicVector<Scalar> ranks =
      BasicVector<Scalar>::Constant(size, static_cast<Scalar>(2 * negative_count + zero_count + 1) / 2);
  for (Index begin = 0, end = 0; begin < std::ssize(sorted); begin = end) {
    while (end < std::ssize(sorted) && sorted[end].first == sorted[begin].first) ++end;
    const Scalar rank =
        static_cast<Scalar>(begin + 1 + end + (begin < negative_count ? 0 : 2 * zero_count)) / 2;
    for (Index i = begin; i < end; ++i) ranks[sorted[i].second] = rank;
  }
  return ranks;
}

/// The same for an Eigen vector.
template <Double Scalar = double>
BasicVector<Scalar> compute_mid_ranks(const std::type_identity_t<BasicVector<Scalar>>& values) {
  return compute_mid_ranks<Scalar>(std::span(values.data(), values.size()));
}

/// Pearson's correlation, or 0 if either vector is constant.
template <Double Scalar = double>
Scalar compute_correlation(const std::type_identity_t<BasicVector<Scalar>>& first,
                           const std::type_identity_t<BasicVector<Scalar>>& second) {
  require_size("second", "elements", second.size(), first.size());
  if (first.size() == 0 || first.minCoeff() == first.maxCoeff() || second.minCoeff() == second.maxCoeff())
    return 0;
  const BasicVector<Scalar> a = first.array() - first.mean();
  const BasicVector<Scalar> b = second.array() - second.mean();
  return std::clamp(a.dot(b) / (a.norm() * b.norm()), -1.0, 1.0);
}

/// Spearman's correlation, or 0 if either vector is constant.
template <Double Scalar = double>
Scalar compute_rank_correlation(const std::type_identity_t<BasicVector<Scalar>>& first,
                                const std::type_identity_t<BasicVector<Scalar>>& second) {
  return compute_correlation<Scalar>(compute_mid_ranks<Scalar>(first), compute_mid_ranks<Scalar>(second));
}

}  // namespace lichen
