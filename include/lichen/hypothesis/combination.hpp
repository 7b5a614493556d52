#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/hypothesis/mmd_types.hpp>
#include <lichen/linalg/product.hpp>
#include <lichen/stats/p_values.hpp>

// One p-value from the permutation distributions of several statistics.

namespace lichen {
namespace detail {

/// Each column standardised, or zero if its standard deviation is within its tolerance. `tolerances` is
/// rescaled alike.
template <Double Scalar>
BasicMatrix<Scalar> standardise_statistics(BasicMatrix<Scalar> statistics, BasicVector<Scalar>& tolerances) {
  for (Index k = 0; k < statistics.cols(); ++k) {
    statistics.col(k).array() -= statistics.col(k).mean();
    const Scalar sd = statistics.col(k).norm() / std::sqrt(static_cast<Scalar>(statistics.rows()));
    const Scalar factor = sd > tolerances[k] ? 1 / sd : 0;
    statistics.col(k) *= factor;
    tolerances[k] *= factor;
  }
  return statistics;
}

/// Each column standardised again after capping its largest 1%, and at least its largest three values. A
/// strong effect would otherwise make its own null distribution look skewed.
template <Double Scalar>
BasicMatrix<Scalar> winsorize_z_scores(BasicMatrix<Scalar> z_scores) {
  const Index rank = std::max<Index>(z_scores.rows() - 1 - std::max<Index>(z_scores.rows() / 100, 3), 0);
  for (Index k = 0; k < z_scores.cols(); ++k) {
    const std::span<Scalar> column(&z_scores(0, k), z_scores.rows());
    std::vector<Scalar> sorted(column.begin(), column.end());
    std::ranges::nth_element(sorted, sorted.begin() + rank);
    for (Scalar& value : column) value = std::min(value, sorted[rank]);
  }
  BasicVector<Scalar> tolerances = BasicVector<Scalar>::Constant(z_scores.cols(), 1e-6);
  return standardise_statistics<Scalar>(std::move(z_scores), tolerances);
}

/// The weight of each column of z-scores: the reciprocal of its number of near duplicates, and of its
/// skewness, since a large z-score is weaker evidence under a skewed null distribution.
template <Double Scalar>
BasicVector<Scalar> compute_combination_weights(const BasicMatrix<Scalar>& z_scores) {
  // A correlation of 0.99 counts as 0.92 of a duplicate, and one of 0.8 as 0.17.
  constexpr int duplicate_exponent = 8;
  constexpr Scalar min_skewness = 0.5;
  const auto permutation_count = static_cast<Scalar>(z_scores.rows());
  const BasicMatrix<Scalar> products = compute_product(z_scores.transpose(), z_scores);
  BasicVector<Scalar> weights(z_scores.cols());
  for (Index k = 0; k < weights.size(); ++k) {
    Scalar duplicate_count = 0;
    for (const Scalar product : products.col(k))
      duplicate_count += std::pow(product / permutation_count, duplicate_exponent);
    const Scalar skewness = z_scores.col(k).array().cube().mean();
    weights[k] = 1 / (std::max(duplicate_count, 1.0) * std::max(skewness, min_skewness));
  }
  return weights;
}

}  // namespace detail

/// compute_permutation_p_values with a more powerful global test, for correlated statistics.
///
/// The weighted mean of the z-scores pools the evidence of statistics that agree, and near duplicates share
/// one weight. The minimum p-value detects what only one statistic shows. The global statistic is the smaller
/// of the mean's p-value and four times the minimum's, so the result is at most five times that of min-P.
/// The weights treat all permutations alike, which keeps the test exact. No adjusted p-value is below the
/// global one.
template <Double Scalar = double>
PermutationPValues compute_combined_p_values(const std::type_identity_t<BasicMatrix<Scalar>>& statistics,
                                             const std::type_identity_t<BasicVector<Scalar>>& tolerances) {
  constexpr int min_p_penalty = 4;
  const std::vector<std::vector<int>> counts = detail::count_extreme_values<Scalar>(statistics, tolerances);
  PermutationPValues p_values = detail::adjust_step_down<Scalar>(counts);
  if (statistics.cols() == 1) return p_values;

  BasicVector<Scalar> z_tolerances = tolerances;
  const BasicMatrix<Scalar> z_scores = detail::standardise_statistics<Scalar>(statistics, z_tolerances);
  const BasicVector<Scalar> weights =
      detail::compute_combination_weights(detail::winsorize_z_scores(z_scores));
  BasicMatrix<Scalar> components = BasicMatrix<Scalar>::Zero(statistics.rows(), 2);
  components.col(1).setConstant(-static_cast<Scalar>(statistics.rows()));
  for (Index k = 0; k < statistics.cols(); ++k) {
    for (Index r = 0; r < statistics.rows(); ++r) {
      components(r, 0) += weights[k] * z_scores(r, k);
      components(r, 1) = std::max(components(r, 1), -static_cast<Scalar>(counts[k][r]));
    }
  }
  BasicVector<Scalar> component_tolerances = BasicVector<Scalar>::Zero(2);
  component_tolerances[0] = weights.dot(z_tolerances);
  const std::vector<std::vector<int>> ranks =
      detail::count_extreme_values<Scalar>(components, component_tolerances);
  const auto get_rank = [&](Index r) { return std::min(ranks[0][r], min_p_penalty * ranks[1][r]); };
  Index extreme_count = 0;
  for (Index r = 0; r < statistics.rows(); ++r) extreme_count += get_rank(r) <= get_rank(0) ? 1 : 0;
  p_values.overall = static_cast<Scalar>(extreme_count) / static_cast<Scalar>(statistics.rows());
  for (Index k = 0; k < statistics.cols(); ++k)
    p_values.adjusted[k] = std::max(p_values.adjusted[k], p_values.overall);
  return p_values;
}

namespace detail {

/// The test of `statistics`, which has a row for each permutation and a column for each of `tests`. Their
/// `kernel` and `explained` are kept, and the other fields are set. `is_exact` is left false.
template <Double Scalar>
MmdTest summarise_statistics(const BasicMatrix<Scalar>& statistics, const BasicVector<Scalar>& tolerances,
                             std::vector<KernelTest> tests) {
  const PermutationPValues p_values = compute_combined_p_values<Scalar>(statistics, tolerances);
  MmdTest result{.p_value = p_values.overall, .kernels = std::move(tests)};
  const auto get_sort_key = [&](Index k) {
    return std::pair(result.kernels[k].p_value, -result.kernels[k].z_score);
  };
  for (Index k = 0; k < statistics.cols(); ++k) {
    const BasicVector<Scalar> deviations = statistics.col(k).array() - statistics.col(k).mean();
    const double sd = deviations.norm() / std::sqrt(static_cast<double>(deviations.size()));
    KernelTest& test = result.kernels[k];
    test.statistic = statistics(0, k);
    test.z_score = sd > tolerances[k] ? deviations[0] / sd : 0.0;
    test.p_value = p_values.marginal[k];
    test.p_adjusted = p_values.adjusted[k];
    if (get_sort_key(k) < get_sort_key(result.best)) result.best = k;
    const std::span<const double> values(&statistics(0, k), statistics.rows());
    const double threshold = std::ranges::max(values) - tolerances[k];
    const Index tie_count =
        std::ranges::count_if(values, [threshold](double value) { return value >= threshold; });
    result.min_p_value = std::min({result.min_p_value, result.p_value,
                                   static_cast<double>(tie_count) / static_cast<double>(statistics.rows())});
  }
  result.permuted_statistics = statistics.col(result.best);
  return result;
}

}  // namespace detail
}  // namespace lichen
