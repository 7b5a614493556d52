#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <lichen/core/names.hpp>
#include <lichen/core/random.hpp>
#include <lichen/data/quantile_transform.hpp>
#include <lichen/data/sample_keys.hpp>
#include <lichen/data/table.hpp>
#include <lichen/linalg/sample_matrix.hpp>

namespace lichen {

/// A transform of abundances.
enum class Transform {
  none,          ///< The identity. Only this one accepts negative values.
  log1p,         ///< log(1 + x).
  relative,      ///< x divided by the total of its sample.
  sum,           ///< x divided by the total of the table.
  clr,           ///< The centred log-ratio, with half a read for each zero.
  clr_uniform,   ///< The centred log-ratio, with each zero drawn from 0.1 to 1 read.
  log_relative,  ///< log(1 + relative abundance / the samples' median detection limit).
  quantile       ///< The quantile of the relative abundance among those of its feature, minus that of a zero.
};

/// The names of the transforms.
inline constexpr EnumNames<Transform, 8> transform_names{
    "transform", {"none", "log1p", "relative", "sum", "clr", "clr-uniform", "log-relative", "quantile"}};

namespace detail {

/// Whether the transform is fitted to the distribution of each feature's relative abundances.
inline bool uses_distributions(Transform transform) {
  return transform == Transform::log_relative || transform == Transform::quantile;
}

/// A copy with each non-zero replaced by map(sample, value).
template <Double Scalar, std::invocable<Index, Scalar> Map>
BasicSparseMatrix<Scalar> map_abundances(const BasicSparseMatrix<Scalar>& counts, const Map& map) {
  require_abundances(counts);
  BasicSparseMatrix<Scalar> mapped = counts;
  mapped.makeCompressed();
  for (Index row = 0; row < mapped.rows(); ++row) {
    for (typename BasicSparseMatrix<Scalar>::InnerIterator entry(mapped, row); entry; ++entry) {
      if (entry.value() != 0) entry.valueRef() = map(row, entry.value());
    }
  }
  return mapped;
}

template <Double Scalar>
BasicSparseMatrix<Scalar> divide_abundances(const BasicSparseMatrix<Scalar>& counts, Scalar divisor) {
  return map_abundances(counts, [divisor](Index /*sample*/, Scalar count) { return count / divisor; });
}

/// The value of one read: 1 in a table of integers, and otherwise the minimum positive entry.
inline double estimate_read_unit(const SparseMatrix& counts) {
  if (is_integer_valued(counts)) return 1;
  double min_value = std::numeric_limits<double>::max();
  for (Index row = 0; row < counts.rows(); ++row) {
    for (const double value : get_row_entries(counts, row).values) {
      if (value > 0) min_value = std::min(min_value, value);
    }
  }
  return min_value;
}

/// `keys` has the random stream index of each sample.
template <Double Scalar>
BasicMatrix<Scalar> compute_clr_uniform(const BasicSparseMatrix<Scalar>& counts, Scalar read_unit, Seed seed,
                                        const Indices& keys) {
  require_abundances(counts);
  require_memory("transform", 8.0 * static_cast<double>(counts.rows()) * static_cast<double>(counts.cols()),
                 "the transform 'clr-uniform'", "Use 'clr', which is sparse");
  BasicMatrix<Scalar> ratios(counts.rows(), counts.cols());
  const Blocks blocks{counts.rows(), 32};
  parallel_for(blocks.count(), [&](Index block) {
    for (Index sample = blocks[block].begin; sample < blocks[block].end(); ++sample) {
      RandomStream random(seed, "clr zeros", keys[sample]);
      BasicVector<Scalar> logs = counts.row(sample).transpose();
      for (Scalar& value : logs)
        value = std::log(value > 0 ? value : read_unit * (0.1 + 0.9 * random.uniform()));
      ratios.row(sample) = logs.array() - logs.mean();
    }
  });
  return ratios;
}

}  // namespace detail

/// log(1 + x).
template <Double Scalar = double>
BasicSparseMatrix<Scalar> log1p_abundance(const std::type_identity_t<BasicSparseMatrix<Scalar>>& counts) {
  return detail::map_abundances(counts, [](Index /*sample*/, Scalar count) { return std::log1p(count); });
}

/// Each sample divided by its total. A sample with no reads stays zero.
template <Double Scalar = double>
BasicSparseMatrix<Scalar> relative_abundance(const std::type_identity_t<BasicSparseMatrix<Scalar>>& counts) {
  const BasicVector<Scalar> totals = compute_depths(counts);
  return detail::map_abundances(counts, [&](Index sample, Scalar count) { return count / totals[sample]; });
}

/// The centred log-ratio, log(x / geometric mean of the sample), with half a read for each zero. `read_unit`
/// is the value of one read, by default 1 in a table of integers and otherwise the minimum positive entry.
///
/// In units of half a read the zeros have logarithm 0, so the result is sparse plus one offset per sample.
template <Double Scalar = double>
BasicSampleMatrix<Scalar> centred_log_ratio(const std::type_identity_t<BasicSparseMatrix<Scalar>>& counts,
                                            std::optional<double> read_unit = {}) {
  const Scalar log_zero = std::log((read_unit ? *read_unit : detail::estimate_read_unit(counts)) / 2);
  const BasicSparseMatrix<Scalar> logs = detail::map_abundances(
      counts, [&](Index /*sample*/, Scalar count) { return std::log(count) - log_zero; });
  const BasicVector<Scalar> log_sums = compute_depths(logs);
  return {logs, -log_sums / static_cast<Scalar>(logs.cols()), BasicVector<Scalar>::Ones(logs.cols())};
}

/// The centred log-ratio with each zero drawn uniformly from 0.1 to 1 read (Ish-Horowicz 2022). It is dense.
template <Double Scalar = double>
BasicMatrix<Scalar> centred_log_ratio_uniform(const std::type_identity_t<BasicSparseMatrix<Scalar>>& counts,
                                              Seed seed = default_seed) {
  return detail::compute_clr_uniform(counts, detail::estimate_read_unit(counts), seed,
                                     detail::make_unique_sample_keys(counts));
}

namespace detail {

/// The median over the samples of their minimum positive relative abundance, or 1 if all are zero.
template <Double Scalar>
Scalar estimate_detection_limit(const BasicSparseMatrix<Scalar>& relative) {
  std::vector<Scalar> limits;
  for (Index row = 0; row < relative.rows(); ++row) {
    Scalar limit = 2;
    for (const Scalar value : get_row_entries(relative, row).values) {
      if (value > 0) limit = std::min(limit, value);
    }
    if (limit < 2) limits.push_back(limit);
  }
  std::ranges::sort(limits);
  return limits.empty() ? 1 : std::max(limits[limits.size() / 2], std::numeric_limits<Scalar>::min());
}

/// Transform::log_relative. A feature is capped at its training range, so that one that was rare in training
/// cannot dominate a prediction.
template <Double Scalar>
BasicSparseMatrix<Scalar> compute_log_relative(const BasicSparseMatrix<Scalar>& relative,
                                               const BasicSparseMatrix<Scalar>& distributions,
                                               Scalar detection_limit) {
  return map_by_distribution(relative, distributions, [&](const SparseRow& distribution, Scalar value) {
    return std::log1p(std::min(value, get_max_abundance(distribution)) / detection_limit);
  });
}

/// The centred log-ratio of counts that are scaled to their median depth, with half a read as the minimum.
/// Zeros then have one relative abundance in all samples, as after rarefaction, so depth adds little
/// variance.
template <Double Scalar>
BasicSampleMatrix<Scalar> compute_normalised_clr(const BasicSparseMatrix<Scalar>& counts) {
  const BasicVector<Scalar> totals = compute_depths(counts);
  std::vector<Scalar> sorted(totals.data(), totals.data() + totals.size());
  std::ranges::sort(sorted);
  const Scalar median = sorted[sorted.size() / 2];
  const auto scale = [&](Index sample, Scalar count) {
    return std::max(count * (median / totals[sample]), 0.5);
  };
  return centred_log_ratio<Scalar>(map_abundances(counts, scale), 1);
}

}  // namespace detail

/// Transforms a table. Only Transform::clr_uniform uses `seed`.
template <Double Scalar = double>
BasicSampleMatrix<Scalar> apply_transform(Transform transform,
                                          const std::type_identity_t<BasicSparseMatrix<Scalar>>& counts,
                                          Seed seed = default_seed) {
  switch (transform) {
    case Transform::none:
      return counts;
    case Transform::log1p:
      return log1p_abundance<Scalar>(counts);
    case Transform::relative:
      return relative_abundance<Scalar>(counts);
    case Transform::sum:
      return detail::divide_abundances(counts, compute_depths(counts).sum());
    case Transform::clr:
      return centred_log_ratio<Scalar>(counts);
    case Transform::clr_uniform:
      return centred_log_ratio_uniform<Scalar>(counts, seed);
    case Transform::log_relative: {
      const BasicSparseMatrix<Scalar> relative = relative_abundance<Scalar>(counts);
      return detail::compute_log_relative(relative, detail::compute_abundance_distributions(relative),
                                          detail::estimate_detection_limit(relative));
    }
    case Transform::quantile: {
      const BasicSparseMatrix<Scalar> relative = relative_abundance<Scalar>(counts);
      return detail::map_by_distribution(relative, detail::compute_abundance_distributions(relative),
                                         detail::compute_abundance_quantile);
    }
  }
  throw_input_error(DiagnosticCode::out_of_range, "transform", "`transform` is {}, which is not a Transform",
                    std::to_underlying(transform));
}

}  // namespace lichen
