#pragma once

#include <algorithm>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/core/parallel.hpp>
#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// The indices that sort `values` in ascending order. The sort is stable.
template <Double Scalar = double>
Indices rising_order(const std::type_identity_t<Eigen::Ref<const BasicVector<Scalar>>>& values) {
  Indices order = all_indices(values.size());
  std::ranges::sort(order,
                    [&](Index a, Index b) { return std::pair(values[a], a) < std::pair(values[b], b); });
  return order;
}

namespace detail {

inline void require_p_values(const Vector& p_values) {
  for (const double value : std::span(p_values.data(), p_values.size()))
    require_between("p_values", value, 0, 1);
}

}  // namespace detail

/// Holm's step-down adjustment, which controls the family-wise error rate under any dependence.
template <Double Scalar = double>
BasicVector<Scalar> holm_adjust(const std::type_identity_t<BasicVector<Scalar>>& p_values) {
  detail::require_p_values(p_values);
  BasicVector<Scalar> adjusted(p_values.size());
  Scalar running_max = 0;
  Index remaining_count = p_values.size();
  for (const Index i : rising_order<Scalar>(p_values)) {
    running_max = std::max(running_max, static_cast<Scalar>(remaining_count--) * p_values[i]);
    adjusted[i] = std::min(running_max, 1.0);
  }
  return adjusted;
}

/// Bonferroni's adjustment: each p-value times their number, at most 1.
template <Double Scalar = double>
BasicVector<Scalar> bonferroni_adjust(const std::type_identity_t<BasicVector<Scalar>>& p_values) {
  detail::require_p_values(p_values);
  BasicVector<Scalar> adjusted = p_values;
  for (Scalar& p : adjusted) p = std::min(1.0, p * static_cast<Scalar>(p_values.size()));
  return adjusted;
}

/// Benjamini and Hochberg's step-up adjustment, which controls the false discovery rate.
template <Double Scalar = double>
BasicVector<Scalar> benjamini_hochberg_adjust(const std::type_identity_t<BasicVector<Scalar>>& p_values) {
  detail::require_p_values(p_values);
  const Indices order = rising_order<Scalar>(p_values);
  BasicVector<Scalar> adjusted(p_values.size());
  Scalar running_min = 1;
  for (Index rank = p_values.size(); rank > 0; --rank) {
    const Index i = order[rank - 1];
    running_min =
        std::min(running_min, p_values[i] * static_cast<Scalar>(p_values.size()) / static_cast<Scalar>(rank));
    adjusted[i] = running_min;
  }
  return adjusted;
}

/// The p-values of a family of statistics under the same permutations.
struct PermutationPValues {
  /// The unadjusted p-value of each statistic.
  Vector marginal;
  /// Westfall and Young's step-down min-P adjustment.
  Vector adjusted;
  /// The p-value of the global null hypothesis: under min-P, the smallest adjusted one.
  double overall = 1;
};

namespace detail {

/// For each statistic and permutation, the number of permutations that are at least as extreme.
template <Double Scalar>
std::vector<std::vector<int>> count_extreme_values(const BasicMatrix<Scalar>& statistics,
                                                   const BasicVector<Scalar>& tolerances) {
  require(statistics.size() > 0, DiagnosticCode::empty_input, "statistics",
          "`statistics` is {} x {}, expected at least 1 x 1", statistics.rows(), statistics.cols());
  require_size("tolerances", "elements", tolerances.size(), statistics.cols());
  require_finite("statistics", statistics);
  std::vector<std::vector<int>> extreme_counts(statistics.cols(), std::vector<int>(statistics.rows()));
  parallel_for(statistics.cols(), [&](Index j) {
    const Indices order = rising_order<Scalar>(statistics.col(j));
    Index smaller_count = 0;
    for (const Index i : order) {
      while (statistics(order[smaller_count], j) < statistics(i, j) - tolerances[j]) ++smaller_count;
      extreme_counts[j][i] = static_cast<int>(statistics.rows() - smaller_count);
    }
  });
  return extreme_counts;
}

/// The p-values that the result of count_extreme_values gives.
template <Double Scalar>
PermutationPValues adjust_step_down(const std::vector<std::vector<int>>& extreme_counts) {
  const Index permutation_count = std::ssize(extreme_counts[0]);
  const Index statistic_count = std::ssize(extreme_counts);
  const auto to_p_value = [&](Index count) {
    return static_cast<Scalar>(count) / static_cast<Scalar>(permutation_count);
  };
  BasicVector<Scalar> marginal(statistic_count);
  for (Index j = 0; j < statistic_count; ++j) marginal[j] = to_p_value(extreme_counts[j][0]);
  const Indices order = rising_order<Scalar>(marginal);
  BasicVector<Scalar> adjusted(statistic_count);
  std::vector<int> min_counts = extreme_counts[order.back()];
  for (Index step = statistic_count - 1; step >= 0; --step) {
    const std::vector<int>& counts = extreme_counts[order[step]];
    Index exceedance_count = 0;
    for (Index i = 0; i < permutation_count; ++i) {
      min_counts[i] = std::min(min_counts[i], counts[i]);
      exceedance_count += min_counts[i] <= counts[0] ? 1 : 0;
    }
    adjusted[order[step]] = to_p_value(exceedance_count);
  }
  for (Index step = 1; step < statistic_count; ++step)
    adjusted[order[step]] = std::max(adjusted[order[step]], adjusted[order[step - 1]]);
  const Scalar overall = adjusted[order.front()];
  return {std::move(marginal), std::move(adjusted), overall};
}

}  // namespace detail

/// `statistics` has a row per permutation, the observed one first, and a column per statistic. Large values
/// are extreme, and values of column j within tolerances[j] of each other are tied.
template <Double Scalar = double>
PermutationPValues compute_permutation_p_values(const std::type_identity_t<BasicMatrix<Scalar>>& statistics,
                                                const std::type_identity_t<BasicVector<Scalar>>& tolerances) {
  return detail::adjust_step_down<Scalar>(detail::count_extreme_values<Scalar>(statistics, tolerances));
}

}  // namespace lichen
