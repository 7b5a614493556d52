#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include <lichen/core/names.hpp>
#include <lichen/data/quantile_transform.hpp>
#include <lichen/ensemble/targets.hpp>
#include <lichen/linalg/sample_matrix.hpp>

// The inputs of the ensemble's members. A block of columns is encoded as values from 0 to 1, and each view
// is an increasing function of them that keeps zeros.

namespace lichen::detail::ensemble {

enum class View { quantile, logarithm, root };

inline constexpr EnumNames<View, 3> view_names{"view", {"quantile", "logarithm", "root"}};

/// A measurement is encoded as exp(asinh(z)) / 256, for its robust z-score clamped to this magnitude.
inline constexpr double max_z_score = 127;

/// The fitted encoding of the features, the covariates, or sums of features.
struct Block {
  /// A row per column of the samples, and a column per input: 1 where the input includes that column.
  SparseMatrix membership{};
  /// For measurements, the location and scale of each input. Empty for abundances.
  std::vector<double> centres{};
  std::vector<double> scales{};
  /// See compute_abundance_distributions.
  SparseMatrix distributions{};
  /// The pseudocount of View::logarithm.
  double pseudocount = 1;

  [[nodiscard]] Index size() const { return membership.cols(); }
  [[nodiscard]] bool has_abundances() const { return centres.empty(); }
};

/// The views of the same samples in one block.
struct BlockViews {
  std::array<SparseMatrix, 3> matrices{};

  const SparseMatrix& operator[](View view) const { return matrices[std::to_underlying(view)]; }
};

template <Double Scalar>
BasicSparseMatrix<Scalar> to_sparse(const BasicSampleMatrix<Scalar>& x) {
  if (const auto* sparse = x.get_if_sparse(); sparse != nullptr && sparse->left.cols() == 0)
    return sparse->entries;
  const BasicMatrix<Scalar> dense = x.dense();
  BasicSparseBuilder<Scalar> builder;
  for (Index i = 0; i < dense.rows(); ++i) {
    for (Index j = 0; j < dense.cols(); ++j) builder.add(j, dense(i, j));
    builder.end_row();
  }
  return builder.build(dense.cols());
}

/// `matrix` with each entry replaced by map(column, entry).
template <Double Scalar, std::invocable<Index, Scalar> Map>
BasicSparseMatrix<Scalar> map_entries(const BasicSparseMatrix<Scalar>& matrix, const Map& map) {
  BasicSparseMatrix<Scalar> mapped = matrix;
  mapped.makeCompressed();
  const Blocks blocks{mapped.nonZeros(), Index{1} << 16};
  parallel_for(blocks.count(), [&](Index block) {
    for (Index k = blocks[block].begin; k < blocks[block].end(); ++k)
      mapped.valuePtr()[k] = map(mapped.innerIndexPtr()[k], mapped.valuePtr()[k]);
  });
  return mapped;
}

/// x * membership, without zeros.
template <Double Scalar>
BasicSparseMatrix<Scalar> sum_members(const BasicSparseMatrix<Scalar>& x,
                                      const BasicSparseMatrix<Scalar>& membership) {
  BasicSparseBuilder<Scalar> builder;
  std::vector<Scalar> sums(membership.cols());
  std::vector<int> touched;
  for (Index i = 0; i < x.rows(); ++i) {
    const BasicSparseRow<Scalar> row = get_row_entries(x, i);
    touched.clear();
    for (Index k = 0; k < row.size(); ++k) {
      for (const int set : get_row_entries(membership, row.columns[k]).columns) {
        if (sums[set] == 0) touched.push_back(set);
        sums[set] += row.values[k];
      }
    }
    if (!std::ranges::is_sorted(touched)) std::ranges::sort(touched);
    for (const int set : touched) builder.add(set, std::exchange(sums[set], 0));
    builder.end_row();
  }
  return builder.build(membership.cols());
}

/// Encodes the result of sum_members.
template <Double Scalar>
BasicSparseMatrix<Scalar> encode_sums(const Block& block, const BasicSparseMatrix<Scalar>& sums) {
  if (block.has_abundances()) return sums;
  // The encoding is dense, and a fit holds about ten copies of it.
  require_memory("x", 120 * static_cast<double>(sums.rows()) * static_cast<double>(sums.cols()),
                 "an ensemble on values that are not abundances", "Filter the features");
  BasicSparseBuilder<Scalar> builder;
  std::vector<Scalar> values(block.size());
  for (Index i = 0; i < sums.rows(); ++i) {
    add_scaled(get_row_entries(sums, i), 1, values.data());
    for (Index j = 0; j < block.size(); ++j) {
      const Scalar z = std::clamp((std::exchange(values[j], 0) - block.centres[j]) / block.scales[j],
                                  -max_z_score, max_z_score);
      builder.add(j, (z + std::sqrt(1 + z * z)) / 256);
    }
    builder.end_row();
  }
  return builder.build(block.size());
}

/// Values above a column's training range count as its maximum, so that a rare feature cannot dominate.
template <Double Scalar>
BlockViews compute_views(const Block& block, const BasicSparseMatrix<Scalar>& encoded) {
  std::vector<Scalar> maxima(block.size());
  for (Index j = 0; j < block.size(); ++j)
    maxima[j] = get_max_abundance(get_row_entries(block.distributions, j));
  const auto clamp = [&](Index j, Scalar value) { return std::clamp<Scalar>(value, 0, maxima[j]); };
  return {
      {map_entries(encoded,
                   [&](Index j, Scalar value) {
                     return value > 0
                                ? compute_abundance_quantile(get_row_entries(block.distributions, j), value)
                                : 0;
                   }),
       map_entries(encoded,
                   [&](Index j, Scalar value) { return std::log(1 + clamp(j, value) / block.pseudocount); }),
       map_entries(encoded, [&](Index j, Scalar value) { return std::sqrt(clamp(j, value)); })}};
}

template <Double Scalar>
std::vector<BlockViews> compute_block_views(const std::vector<Block>& blocks,
                                            const BasicSampleMatrix<Scalar>& x) {
  const BasicSparseMatrix<Scalar> entries = to_sparse(x);
  std::vector<BlockViews> views;
  views.reserve(blocks.size());
  for (const Block& block : blocks)
    views.push_back(compute_views(block, encode_sums(block, sum_members<Scalar>(entries, block.membership))));
  return views;
}

/// Sets the midhinge and twice the interquartile range of each column, or its range if most values are equal.
template <Double Scalar>
void fit_measurement_scales(const BasicSparseMatrix<Scalar>& sums, Block& block) {
  const BasicSparseMatrix<Scalar> by_column = transpose_sparse(sums);
  block.centres.resize(block.size());
  block.scales.resize(block.size());
  parallel_for(block.size(), [&](Index j) {
    std::vector<Scalar> values(sums.rows());
    add_scaled(get_row_entries(by_column, j), 1, values.data());
    std::ranges::sort(values);
    const Scalar lower = values[values.size() / 4];
    const Scalar upper = values[values.size() - 1 - values.size() / 4];
    const Scalar range = upper > lower ? 2 * (upper - lower) : values.back() - values.front();
    require(std::isfinite(range), DiagnosticCode::out_of_range, "x",
            "a column of `x` ranges from {:g} to {:g}, which overflows. Rescale it", values.front(),
            values.back());
    block.scales[j] = range > 0 ? round_parameter(range) : 1;
    const Scalar centre = std::midpoint(lower, upper);
    block.centres[j] = centre - std::remainder(centre, block.scales[j] / 8);
  });
}

/// Half the median, over samples, of the minimum positive value.
template <Double Scalar>
Scalar estimate_pseudocount(const BasicSparseMatrix<Scalar>& encoded) {
  std::vector<Scalar> minima(encoded.rows(), 1);
  for (Index i = 0; i < encoded.rows(); ++i) {
    for (const Scalar value : get_row_entries(encoded, i).values) minima[i] = std::min(minima[i], value);
  }
  std::ranges::sort(minima);
  return std::exp2(std::round(std::log2(std::max<Scalar>(minima[minima.size() / 2], 1e-12))) - 1);
}

/// A block, the sets that it retains, and its views of the training samples.
struct FittedBlock {
  Block block{};
  Indices retained_sets{};
  BlockViews views{};
};

/// Retains the sets of columns of `x` whose sum is non-zero in enough subjects.
template <Double Scalar>
FittedBlock fit_block(const BasicSparseMatrix<Scalar>& x, const std::vector<Indices>& sets,
                      bool has_abundances, const Targets& targets) {
  BasicSparseBuilder<Scalar> builder;
  for (const Indices& members : sets) {
    for (const Index column : members) builder.add(column, 1);
    builder.end_row();
  }
  const BasicSparseMatrix<Scalar> members_by_set = builder.build(x.cols());
  const BasicSparseMatrix<Scalar> sums_by_set =
      transpose_sparse(sum_members(x, transpose_sparse(members_by_set)));
  FittedBlock fitted{.retained_sets = find_indices(std::ssize(sets), [&](Index j) {
                       return has_enough_subjects(targets, get_row_entries(sums_by_set, j).columns,
                                                  [](Index /*row*/) { return true; });
                     })};
  Block& block = fitted.block;
  block.membership = transpose_sparse(select_rows<Scalar>(members_by_set, fitted.retained_sets));
  const BasicSparseMatrix<Scalar> sums =
      transpose_sparse(select_rows<Scalar>(sums_by_set, fitted.retained_sets));
  if (!has_abundances) fit_measurement_scales(sums, block);
  const BasicSparseMatrix<Scalar> encoded = encode_sums(block, sums);
  block.distributions = compute_abundance_distributions(encoded);
  block.pseudocount = has_abundances ? estimate_pseudocount(encoded) : 0x1p-24;
  fitted.views = compute_views(block, encoded);
  return fitted;
}

}  // namespace lichen::detail::ensemble
