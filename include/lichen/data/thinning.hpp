#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include <lichen/data/depth_estimation.hpp>

// Thinning: subsampling each sample to its own target depth. Depths count the reads of all features, so
// thinning a filtered table is equivalent to filtering a thinned one.

namespace lichen {

/// An upper bound on the depth of a sample. Shallower samples keep their reads.
struct DepthCap {
  /// The depth to which deeper samples are thinned, or 0 for no cap.
  Index max_depth = 0;
  /// Lower counts become 0, as in a denoised training table.
  Index min_count = 1;
  /// Determines how the depth of a sample is estimated.
  ValueScale scale = ValueScale::counts;
};

namespace detail {

/// The largest value remains, so that the sample does not become empty.
inline void censor_values(std::span<double> values, double limit) {
  limit = std::min(limit, *std::max_element(values.begin(), values.end()));
  for (double& value : values) value = value < limit ? 0 : value;
}

/// The detection limit of a sample is its smallest value, so the largest value under `limit` takes that role.
inline void raise_detection_limit(std::span<double> values, double limit) {
  double smallest_retained = 0;
  for (const double value : values)
    smallest_retained = std::max(smallest_retained, value <= limit ? value : 0);
  censor_values(values, smallest_retained);
}

/// Keeps `fraction` of the reads of a sample in which one read has the value `unit`.
template <Double Scalar>
void thin_counts(std::span<Scalar> values, Scalar unit, Scalar fraction, Index min_count, Seed seed,
                 Index key) {
  for (Scalar& value : values) value = std::round(value / unit);
  const Scalar total = std::accumulate(values.begin(), values.end(), Scalar{0});
  const Scalar retained = std::max<Scalar>(std::round(fraction * total), 1);
  if (retained < total)
    rarefy_sample(values, static_cast<Index>(total), static_cast<Index>(retained), seed, key);
  censor_values(values, static_cast<Scalar>(min_count));
}

/// Thins each sample to its entry of `targets`. Counts stay counts, and other values keep their total.
template <Double Scalar>
BasicSparseMatrix<Scalar> thin_samples(const BasicSparseMatrix<Scalar>& table, const TableDepths& depths,
                                       std::span<const double> targets, Seed seed) {
  BasicSparseMatrix<Scalar> thinned = table;
  thinned.makeCompressed();
  parallel_for(table.rows(), [&](Index row) {
    const auto [depth, unit] = depths.samples[row];
    const std::span<Scalar> values = get_mutable_row_values(thinned, row);
    const Scalar fraction = std::min(targets[row] / depth, 1.0);
    if (values.empty() || (fraction == 1 && depths.min_count == 1)) return;
    const Scalar total = std::accumulate(values.begin(), values.end(), Scalar{0});
    if (depths.scale == ValueScale::continuous) {
      raise_detection_limit(values, unit / fraction);
    } else {
      thin_counts(values, unit, fraction, depths.min_count, seed, hash_sample(get_row_entries(table, row)));
    }
    const Scalar retained = std::accumulate(values.begin(), values.end(), Scalar{0});
    if ((depths.scale == ValueScale::counts && unit == 1) || retained == 0) return;
    for (Scalar& value : values) value *= total / retained;
  });
  thinned.prune(0.0, 0.0);
  return thinned;
}

/// Applies `cap` to `table`, which has some of the features of `all_features`. Each output row depends only
/// on its own sample.
template <Double Scalar>
BasicSparseMatrix<Scalar> apply_depth_cap(const BasicSparseMatrix<Scalar>& table,
                                          const BasicSparseMatrix<Scalar>& all_features, const DepthCap& cap,
                                          Seed seed) {
  TableDepths depths{cap.scale, cap.min_count};
  depths.samples.reserve(table.rows());
  for (Index row = 0; row < table.rows(); ++row)
    depths.samples.push_back(estimate_sample_depth(get_row_entries(all_features, row).values, cap.scale));
  return thin_samples(table, depths, std::vector<double>(table.rows(), static_cast<double>(cap.max_depth)),
                      seed);
}

}  // namespace detail
}  // namespace lichen
