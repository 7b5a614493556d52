#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <vector>

#include <lichen/linalg/sparse.hpp>

// The empirical distribution of each feature's relative abundance. It is stored on a fixed grid and not as
// order statistics, because a model file must not contain the values of a training sample.

namespace lichen::detail {

/// The grid has 4 bins per octave, from a relative abundance of 2^-40 to 1.
inline constexpr Index abundance_bins_per_octave = 4;
inline constexpr Index abundance_bin_count = 40 * abundance_bins_per_octave;

/// The index of the bin of a positive `relative_abundance`, plus its fractional offset in that bin.
inline double compute_grid_position(double relative_abundance) {
  constexpr auto end = static_cast<double>(abundance_bin_count);
  return std::clamp(end + abundance_bins_per_octave * std::log2(relative_abundance), 0.0, end - 1e-9);
}

/// A row per feature and a column per occupied bin: the fraction of all samples whose relative abundance is
/// positive and at most the bin's upper limit.
template <Double Scalar>
BasicSparseMatrix<Scalar> compute_abundance_distributions(const BasicSparseMatrix<Scalar>& relative) {
  const BasicSparseMatrix<Scalar> by_feature = transpose_sparse(relative);
  BasicSparseBuilder<Scalar> builder;
  std::vector<Index> counts(abundance_bin_count);
  for (Index j = 0; j < by_feature.rows(); ++j) {
    std::ranges::fill(counts, 0);
    for (const Scalar value : get_row_entries(by_feature, j).values) {
      if (value > 0) ++counts[static_cast<Index>(compute_grid_position(value))];
    }
    Index cumulative_count = 0;
    for (Index bin = 0; bin < abundance_bin_count; ++bin) {
      if (counts[bin] == 0) continue;
      cumulative_count += counts[bin];
      builder.add(bin, static_cast<Scalar>(cumulative_count) / static_cast<Scalar>(relative.rows()));
    }
    builder.end_row();
  }
  return builder.build(abundance_bin_count);
}

/// The quantile of a positive `relative_abundance` minus the mid-quantile of the zeros, by linear
/// interpolation in its bin. It is 0 for a feature that no training sample had.
inline double compute_abundance_quantile(const SparseRow& distribution, double relative_abundance) {
  if (distribution.size() == 0) return 0;
  const double position = compute_grid_position(relative_abundance);
  const auto bin = static_cast<int>(position);
  const Index k = std::ranges::lower_bound(distribution.columns, bin) - distribution.columns.begin();
  double quantile = k > 0 ? distribution.values[k - 1] : 0;
  if (k < distribution.size() && distribution.columns[k] == bin)
    quantile += (position - bin) * (distribution.values[k] - quantile);
  return quantile + (1 - distribution.values.back()) / 2;
}

/// The upper limit of the highest occupied bin, or 0 for a feature that no training sample had.
inline double get_max_abundance(const SparseRow& distribution) {
  if (distribution.size() == 0) return 0;
  return std::exp2(static_cast<double>(distribution.columns.back() + 1 - abundance_bin_count) /
                   abundance_bins_per_octave);
}

/// A copy with each positive entry replaced by map(distribution of its feature, entry).
template <Double Scalar, std::invocable<const SparseRow&, Scalar> Map>
BasicSparseMatrix<Scalar> map_by_distribution(const BasicSparseMatrix<Scalar>& relative,
                                              const BasicSparseMatrix<Scalar>& distributions,
                                              const Map& map) {
  BasicSparseBuilder<Scalar> builder;
  for (Index i = 0; i < relative.rows(); ++i) {
    const BasicSparseRow<Scalar> row = get_row_entries(relative, i);
    for (Index k = 0; k < row.size(); ++k) {
      const Index j = row.columns[k];
      if (row.values[k] > 0) builder.add(j, map(get_row_entries(distributions, j), row.values[k]));
    }
    builder.end_row();
  }
  return builder.build(relative.cols());
}

}  // namespace lichen::detail
