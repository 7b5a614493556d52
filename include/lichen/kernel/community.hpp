#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/data/ranks.hpp>
#include <lichen/data/transform.hpp>
#include <lichen/kernel/linear.hpp>
#include <lichen/kernel/unifrac_kernel.hpp>

// The distances of community ecology as kernels for tests. Each reads its own transform of the abundances.

namespace lichen {

/// Whether `name` is bray-curtis, jaccard, aitchison or rank.
inline bool is_community_kernel(std::string_view name) {
  return std::ranges::contains(std::array<std::string_view, 4>{"bray-curtis", "jaccard", "aitchison", "rank"},
                               name);
}

namespace detail {

/// `kernel` under another name.
template <Double Scalar, Kernel<Scalar> K>
struct RenamedKernel {
  using Samples = BasicSampleMatrix<Scalar>;

  K kernel;
  std::string label;

  [[nodiscard]] BasicMatrix<Scalar> gram(const Samples& x) const { return kernel.gram(x); }
  [[nodiscard]] BasicMatrix<Scalar> cross(const Samples& x, const Samples& y) const {
    return kernel.cross(x, y);
  }
  [[nodiscard]] BasicVector<Scalar> diagonal(const Samples& x) const { return kernel.diagonal(x); }
  [[nodiscard]] RenamedKernel adapted_to(const Samples& x) const { return {adapt_kernel(kernel, x), label}; }
  [[nodiscard]] BasicMatrix<Scalar> factor(const Samples& x) const
    requires FactoredKernel<K, Scalar>
  {
    return kernel.factor(x);
  }
  [[nodiscard]] std::string name() const { return label; }
};

template <Double Scalar>
using NamedLinearKernel = RenamedKernel<Scalar, BasicLinearKernel<Scalar>>;

/// UniFrac on a star tree with branches of length 1. Unweighted it is the Jaccard distance, and weighted and
/// normalised it is the Bray-Curtis dissimilarity of relative abundances.
template <Double Scalar>
BasicUniFrac<Scalar> make_star_unifrac(Index feature_count, UniFracMetric metric) {
  std::vector<Tree::Node> nodes(feature_count + 1);
  Ids tips(feature_count);
  for (Index j = 0; j < feature_count; ++j) {
    tips[j] = std::to_string(j);
    nodes[j + 1] = {0, 1, tips[j]};
  }
  return {Tree(std::move(nodes)), tips, metric};
}

/// Each feature's mid-ranks over the samples, as fractions, less each sample's mean over the observed
/// features. That mean mostly reflects sequencing depth. Zeros have rank 0, so the result is sparse.
template <Double Scalar>
BasicSampleMatrix<Scalar> compute_centred_ranks(BasicSparseMatrix<Scalar> values) {
  values.makeCompressed();
  const Index sample_count = values.rows();
  std::vector<Indices> column_entries(values.cols());
  for (Index entry = 0; entry < values.nonZeros(); ++entry) {
    if (values.valuePtr()[entry] > 0) column_entries[values.innerIndexPtr()[entry]].push_back(entry);
  }
  BasicMatrix<Scalar> is_observed = BasicMatrix<Scalar>::Zero(values.cols(), 1);
  parallel_for(values.cols(), [&](Index j) {
    const Indices& entries = column_entries[j];
    BasicVector<Scalar> column(std::ssize(entries));
    for (Index k = 0; k < column.size(); ++k) column[k] = values.valuePtr()[entries[k]];
    const BasicVector<Scalar> ranks = compute_mid_ranks<Scalar>(column);
    const Scalar offset = static_cast<Scalar>(sample_count - column.size() - 1) / 2;
    for (Index k = 0; k < column.size(); ++k)
      values.valuePtr()[entries[k]] = (ranks[k] + offset) / static_cast<Scalar>(sample_count);
    is_observed(j, 0) = entries.empty() ? 0 : 1;
  });
  const BasicVector<Scalar> sums = compute_depths(values);
  return {values, -sums / std::max(is_observed.sum(), 1.0), is_observed};
}

/// The samples that the community kernel `name` reads from one table of counts or proportions.
template <Double Scalar>
BasicSampleMatrix<Scalar> transform_for_kernel(std::string_view name,
                                               const BasicSparseMatrix<Scalar>& abundances) {
  if (name == "aitchison") return centred_log_ratio<Scalar>(abundances);
  if (name == "rank") return compute_centred_ranks<Scalar>(relative_abundance<Scalar>(abundances));
  return relative_abundance<Scalar>(abundances);
}

/// The community kernel `name`, on the result of transform_for_kernel.
template <Double Scalar>
BasicAnyKernel<Scalar> make_community_kernel(const std::string& name, Index feature_count) {
  if (name == "aitchison" || name == "rank") return NamedLinearKernel<Scalar>{{}, name};
  using Unclipped = BasicUnclippedUniFracKernel<Scalar>;
  const UniFracMetric metric =
      name == "jaccard" ? UniFracMetric::unweighted : UniFracMetric::weighted_normalized;
  return RenamedKernel<Scalar, Unclipped>{Unclipped(make_star_unifrac<Scalar>(feature_count, metric)), name};
}

}  // namespace detail
}  // namespace lichen
