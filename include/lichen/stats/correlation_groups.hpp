#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <format>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include <lichen/data/groups.hpp>
#include <lichen/linalg/columns.hpp>
#include <lichen/stats/sparse_linkage.hpp>

namespace lichen {
namespace detail {

/// Adds the terms of the last `sample_count` samples to the rows `features` of products = X' * standardised.
template <Double Scalar>
void add_trailing_samples(const BasicMatrix<Scalar>& x, const BasicMatrix<Scalar>& standardised,
                          Index sample_count, const Indices& features, BasicMatrix<Scalar>& products) {
  const Blocks blocks{std::ssize(features), 384};
  for (Index block = 0; block < blocks.count(); ++block) {
    const auto selected = std::span(features).subspan(blocks[block].begin, blocks[block].size);
    BasicMatrix<Scalar> gathered(sample_count, blocks[block].size);
    for (Index k = 0; k < gathered.cols(); ++k) gathered.col(k) = x.col(selected[k]).tail(sample_count);
    products(selected, Eigen::indexing::all) +=
        compute_product(gathered.transpose(), standardised.bottomRows(sample_count));
  }
}

/// For each feature, the preceding features with a correlation of at least `min_correlation`, at the distance
/// 1 - correlation. Only one block of features is standardised at a time; the other operand needs no
/// centring.
///
/// By the Cauchy-Schwarz inequality, the trailing samples add at most the product of two features' norms over
/// them. For a dense table they are read only for features whose upper bound is at least `min_correlation`.
template <Double Scalar>
NeighbourLists find_correlated_predecessors(const BasicSampleMatrix<Scalar>& x, double min_correlation) {
  const BasicVector<Scalar> means = x.column_means();
  const BasicVector<Scalar> factors =
      compute_standardising_factors<Scalar>(x) / std::sqrt(static_cast<double>(x.rows()));
  const BasicMatrix<Scalar>* dense = x.get_if_dense();
  const BasicSampleMatrix<Scalar> by_feature =
      dense != nullptr ? BasicSampleMatrix<Scalar>() : x.transposed();
  const double trailing_fraction = dense != nullptr ? std::max(1.15 * min_correlation - 0.25, 0.0) : 0;
  const auto trailing_count = static_cast<Index>(trailing_fraction * static_cast<double>(x.rows()));
  const Index leading_count = x.rows() - trailing_count;
  BasicVector<Scalar> trailing_norms = BasicVector<Scalar>::Zero(x.cols());
  for (Index j = 0; j < x.cols() && trailing_count > 0; ++j)
    trailing_norms[j] = factors[j] * (dense->col(j).tail(trailing_count).array() - means[j]).matrix().norm();
  NeighbourLists neighbours(x.cols());
  std::atomic<Index> pair_count = 0;
  const Blocks blocks{x.cols(), std::clamp<Index>(10'000'000 / x.rows(), 16, 384)};
  parallel_for("Correlating features", blocks.count(), [&](Index block) {
    const Range features = blocks[blocks.count() - 1 - block];
    BasicMatrix<Scalar> standardised =
        dense != nullptr ? BasicMatrix<Scalar>(dense->middleCols(features.begin, features.size))
                         : by_feature.dense_rows(features).transpose();
    for (Index i = 0; i < features.size; ++i)
      standardised.col(i) =
          (standardised.col(i).array() - means[features.begin + i]) * factors[features.begin + i];
    BasicMatrix<Scalar> products =
        dense != nullptr ? compute_product(dense->topLeftCorner(leading_count, features.end()).transpose(),
                                           standardised.topRows(leading_count))
                         : slice_rows<Scalar>(by_feature, {0, features.end()}).times(standardised);
    BasicVector<Scalar> upper_bounds = BasicVector<Scalar>::Constant(features.end(), -2);
    for (Index i = 0; i < features.size; ++i) {
      const Scalar leading_sum = standardised.col(i).head(leading_count).sum();
      const Scalar trailing_norm = trailing_norms[features.begin + i];
      for (Index j = 0; j < features.begin + i; ++j) {
        upper_bounds[j] = std::max(upper_bounds[j], (products(j, i) - means[j] * leading_sum) * factors[j] +
                                                        trailing_norms[j] * trailing_norm);
      }
    }
    const Indices candidates =
        find_indices(features.end(), [&](Index j) { return upper_bounds[j] >= min_correlation - 1e-6; });
    if (trailing_count > 0) add_trailing_samples(*dense, standardised, trailing_count, candidates, products);
    for (Index i = 0; i < features.size; ++i) {
      std::vector<Neighbour>& predecessors = neighbours[features.begin + i];
      const Scalar centring_error = standardised.col(i).sum();
      for (const Index j : candidates) {
        const Scalar correlation = (products(j, i) - means[j] * centring_error) * factors[j];
        if (j < features.begin + i && correlation >= min_correlation - 1e-10)
          predecessors.push_back({static_cast<int>(j), static_cast<float>(1 - correlation)});
      }
      pair_count += std::ssize(predecessors);
    }
    require_memory("min_correlation", 24.0 * static_cast<double>(pair_count),
                   "grouping the correlated features", "Increase `min_correlation`");
  });
  return neighbours;
}

}  // namespace detail

/// Groups in which every two features have a Pearson correlation of at least `min_correlation`: the
/// complete-linkage clusters of 1 - correlation (Ish-Horowicz 2022, equation 4.56). A constant feature has
/// the correlation 0 with all others. Groups are ordered by their first features and named after them, by
/// their `ids` if given: "OTU_4 and 2 more".
template <Double Scalar = double>
Groups correlation_groups(const std::type_identity_t<BasicSampleMatrix<Scalar>>& x, double min_correlation,
                          const Ids& ids = {}) {
  require_between("min_correlation", min_correlation, -1, 1);
  require(x.rows() >= 2, DiagnosticCode::too_few_samples, "x",
          "the sample count of `x` is {}, expected at least 2 for correlations", x.rows());
  if (!ids.empty()) require_size("ids", "elements", std::ssize(ids), x.cols());
  detail::NeighbourLists neighbours = detail::find_correlated_predecessors(x, min_correlation);
  for (int i = 0; i < x.cols(); ++i) {
    for (const detail::Neighbour& edge : neighbours[i]) neighbours[edge.item].push_back({i, edge.distance});
  }
  Groups groups{.members = detail::cluster_neighbours(std::move(neighbours)).members()};
  for (const Indices& members : groups.members) {
    std::string name = ids.empty() ? std::to_string(members[0]) : ids[members[0]];
    if (members.size() > 1) name += std::format(" and {} more", members.size() - 1);
    groups.names.push_back(std::move(name));
  }
  return groups;
}

}  // namespace lichen
