#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <lichen/ensemble/linear.hpp>

namespace lichen::detail::ensemble {

inline constexpr Index feature_block = 0;
inline constexpr Index covariate_block = 1;

/// A Gaussian process on one view of a block, and on the covariates.
struct LinearMember {
  Index block = feature_block;
  View view = View::quantile;
  /// One per input of the block, and then per covariate.
  std::vector<double> scales{};
  Matrix weights{};
  std::vector<double> intercepts{};
};

/// Abundances are scaled to unit length in each sample. That cosine kernel discounts richness and depth.
template <Double Scalar>
BasicSparseMatrix<Scalar> make_linear_inputs(const LinearMember& member, const std::vector<Block>& blocks,
                                             const std::vector<BlockViews>& views) {
  BasicSparseMatrix<Scalar> x = map_entries(
      join_columns<Scalar>(views[member.block][member.view], views[covariate_block][View::logarithm]),
      [&](Index j, Scalar value) { return value * member.scales[j]; });
  if (!blocks[member.block].has_abundances()) return x;
  for (Index i = 0; i < x.rows(); ++i) {
    const std::span<const int> columns = get_row_entries(x, i).columns;
    const std::span<Scalar> values(
        x.valuePtr() + x.outerIndexPtr()[i],
        std::ranges::lower_bound(columns, blocks[member.block].size()) - columns.begin());
    const Scalar norm = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
    for (Scalar& value : values) value /= norm > 0 ? norm : 1;
  }
  return x;
}

/// The reciprocal standard deviations, with a total variance of 1. For abundances, the first decile of
/// the standard deviations is added to each, which limits the weight of rare features.
template <Double Scalar>
std::vector<Scalar> compute_standardising_scales(const BasicSparseMatrix<Scalar>& view, bool has_abundances,
                                                 const Targets& targets) {
  std::vector<Scalar> scales = compute_residual_squares<Scalar>(view, targets.basis.leftCols(1));
  for (Scalar& scale : scales)
    scale = std::sqrt(scale * static_cast<Scalar>(view.cols()) / static_cast<Scalar>(view.rows()));
  std::vector<Scalar> sorted = scales;
  std::ranges::sort(sorted);
  const Scalar floor = has_abundances && !sorted.empty() ? sorted[sorted.size() / 10] : 0;
  for (Scalar& scale : scales) scale = scale > 0 ? round_parameter(1 / (scale + floor)) : 0;
  return scales;
}

/// Fits the weights of `member`, whose `scales` cover only its block. Returns the held-out predictions.
template <Double Scalar>
BasicMatrix<Scalar> fit_linear_member(LinearMember& member, const std::vector<Block>& blocks,
                                      const std::vector<BlockViews>& views, const Targets& targets,
                                      Seed seed) {
  member.scales.append_range(
      compute_standardising_scales<Scalar>(views[covariate_block][View::logarithm], false, targets));
  const BasicSparseMatrix<Scalar> x = make_linear_inputs<Scalar>(member, blocks, views);
  LinearFit fit = fit_linear_model(x, targets, seed);
  member.weights = std::move(fit.weights);
  for (Index e = 0; e < member.weights.size(); ++e) member.weights(e) = round_parameter(member.weights(e));
  const BasicMatrix<Scalar> scores = multiply_rows(x, member.weights);
  member.intercepts.resize(scores.cols());
  for (Index k = 0; k < scores.cols(); ++k) member.intercepts[k] = -scores.col(k).mean();
  return std::move(fit.held_out);
}

}  // namespace lichen::detail::ensemble
