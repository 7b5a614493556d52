#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include <lichen/core/names.hpp>
#include <lichen/data/subsample.hpp>

// The sequencing depth of each sample: its total in a table of counts, and otherwise its total over the value
// of one read, which is estimated from its smallest values.

namespace lichen {

/// How the values of a table relate to reads.
enum class ValueScale {
  counts,         ///< Reads.
  scaled_counts,  ///< Reads times a factor for each sample, such as proportions or counts per million.
  continuous      ///< Abundances with a detection limit for each sample.
};

/// The names of the scales.
inline constexpr EnumNames<ValueScale, 3> value_scale_names{"scale",
                                                            {"counts", "scaled-counts", "continuous"}};

namespace detail {

struct SampleDepth {
  double depth = 0;
  /// The value of one read, or the detection limit.
  double unit = 1;
};

struct TableDepths {
  ValueScale scale = ValueScale::counts;
  /// The count under which the table records 0. Denoisers remove singletons, and thinning would restore them.
  Index min_count = 1;
  /// Empty if the table has no information on depth.
  std::vector<SampleDepth> samples{};
};

/// A unit of which the smallest values of a sample are multiples.
struct UnitFit {
  double unit = 0;
  /// The number of other values that confirm the unit of the smallest.
  Index confirmed_count = 0;
};

/// At most 12 distinct positive values, in ascending order.
inline std::vector<double> find_smallest_values(std::span<const double> values) {
  std::vector<double> smallest(values.begin(), values.end());
  std::erase(smallest, 0.0);
  std::sort(smallest.begin(), smallest.end());
  smallest.erase(std::unique(smallest.begin(), smallest.end()), smallest.end());
  smallest.resize(std::min<std::size_t>(smallest.size(), 12));
  return smallest;
}

/// The largest of 1, 0.1, ..., 1e-9 to which all `values` are rounded, or 0.
inline double find_resolution(std::span<const double> values) {
  for (int digit_count = 0; digit_count <= 9; ++digit_count) {
    const double factor = std::pow(10.0, digit_count);
    const auto is_rounded = [&](double value) {
      return std::abs(value * factor - std::round(value * factor)) < 1e-9 * value * factor;
    };
    if (std::all_of(values.begin(), values.end(), is_rounded)) return 1 / factor;
  }
  return 0;
}

/// The unit for which `smallest[0]` is `min_count` reads, unless another value is not a multiple of it. Each
/// value narrows an interval for the unit, until the interval no longer determines the next multiple.
inline std::optional<UnitFit> fit_unit(std::span<const double> smallest, double min_count,
                                       double resolution) {
  const auto get_tolerance = [&](double value) { return std::max(resolution, 1e-3 * value); };
  double low = (smallest[0] - get_tolerance(smallest[0])) / min_count;
  double high = (smallest[0] + get_tolerance(smallest[0])) / min_count;
  UnitFit fit{smallest[0] / min_count};
  for (const double value : smallest.subspan(1)) {
    const double tolerance = get_tolerance(value);
    const double count = std::ceil((value - tolerance) / high);
    if (count * low > value + tolerance) return std::nullopt;
    if ((count + 1) * low <= value + tolerance) break;
    low = std::max(low, (value - tolerance) / count);
    high = std::min(high, (value + tolerance) / count);
    fit = {value / count, fit.confirmed_count + 1};
  }
  return fit;
}

/// The value of one read in a sample of scaled counts. Its smallest value may be several reads.
inline std::optional<UnitFit> estimate_unit(std::span<const double> smallest) {
  const double resolution = find_resolution(smallest);
  if (const std::optional<UnitFit> fit = fit_unit(smallest, 1, resolution)) return fit;
  // Every value is nearly a multiple of a unit that is close to the resolution.
  for (int count = 2; count <= 50 && smallest[0] >= 10 * resolution * count; ++count) {
    const std::optional<UnitFit> fit = fit_unit(smallest, count, resolution);
    if (fit && fit->confirmed_count >= 4) return fit;
  }
  return std::nullopt;
}

/// A sample that cannot be counts is read as scaled counts.
inline SampleDepth estimate_sample_depth(std::span<const double> values, ValueScale scale) {
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  if (total == 0 || (scale == ValueScale::counts && total <= max_rarefiable_depth && are_integers(values)))
    return {total, 1};
  const std::vector<double> smallest = find_smallest_values(values);
  const std::optional<UnitFit> fit = scale == ValueScale::continuous ? std::nullopt : estimate_unit(smallest);
  const double unit = std::max(fit ? fit->unit : smallest[0], total / max_rarefiable_depth);
  return {total / unit, unit};
}

/// Whether the table records only presence and absence, and so has no reads.
inline bool is_presence_table(const SparseMatrix& values) {
  for (Index row = 0; row < values.rows(); ++row) {
    if (!std::ranges::all_of(get_row_entries(values, row).values, [](double value) { return value == 1; }))
      return false;
  }
  return true;
}

/// Integers are scaled if a quarter of the samples consist of multiples of a large unit, or if all totals are
/// equal and a quarter of the samples have no singleton, which a rarefied sample has.
inline ValueScale classify_values(const SparseMatrix& values) {
  if (is_presence_table(values)) return ValueScale::continuous;
  Index multiple_count = 0;
  Index no_singleton_count = 0;
  Index no_unit_count = 0;
  double min_total = std::numeric_limits<double>::max();
  double max_total = 0;
  for (Index row = 0; row < values.rows(); ++row) {
    const std::span<const double> entries = get_row_entries(values, row).values;
    const double total = std::accumulate(entries.begin(), entries.end(), 0.0);
    min_total = std::min(min_total, total);
    max_total = std::max(max_total, total);
    if (total == 0 || (std::ranges::contains(entries, 1.0) && are_integers(entries))) continue;
    const std::optional<UnitFit> fit = estimate_unit(find_smallest_values(entries));
    ++no_singleton_count;
    no_unit_count += fit ? 0 : 1;
    multiple_count += fit && fit->unit >= 8 && fit->confirmed_count >= 5 ? 1 : 0;
  }
  const auto is_common = [&](Index count) { return 4 * count > values.rows(); };
  const bool is_normalised = max_total <= 1.01 * min_total && is_common(no_singleton_count);
  if (is_integer_valued(values) && max_total <= max_rarefiable_depth && !is_normalised &&
      !is_common(multiple_count)) {
    return ValueScale::counts;
  }
  return is_common(no_unit_count) ? ValueScale::continuous : ValueScale::scaled_counts;
}

/// The depths of a table of abundances in which every sample has reads.
inline TableDepths estimate_depths(const SparseMatrix& values) {
  TableDepths depths{classify_values(values)};
  if (is_presence_table(values)) return depths;
  // Without zeros, the smallest values are abundances and not detection limits.
  const auto has_zero = [&](Index row) { return get_row_entries(values, row).size() < values.cols(); };
  if (depths.scale != ValueScale::counts &&
      10 * std::ssize(find_indices(values.rows(), has_zero)) < values.rows())
    return depths;
  std::vector<double> min_counts;
  min_counts.reserve(values.rows());
  depths.samples.reserve(values.rows());
  for (Index row = 0; row < values.rows(); ++row) {
    const std::span<const double> entries = get_row_entries(values, row).values;
    depths.samples.push_back(estimate_sample_depth(entries, depths.scale));
    min_counts.push_back(*std::min_element(entries.begin(), entries.end()) / depths.samples.back().unit);
  }
  std::sort(min_counts.begin(), min_counts.end());
  const bool is_sparse = 2 * values.nonZeros() < values.rows() * values.cols();
  if (is_sparse) depths.min_count = std::llround(std::clamp(min_counts[min_counts.size() / 10], 1.0, 10.0));
  return depths;
}

}  // namespace detail
}  // namespace lichen
