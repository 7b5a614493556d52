#pragma once

#include <cmath>
#include <utility>

#include <boost/random/chi_squared_distribution.hpp>
#include <boost/random/normal_distribution.hpp>

#include <lichen/linalg/cholesky.hpp>
#include <lichen/simulate/grouped.hpp>

// The log-normal features of Ish-Horowicz (2022, chapter 4, section 5).

namespace lichen::studies {

/// An F with F' F drawn from the inverse Wishart distribution with scale I and size + 3 degrees of freedom,
/// by Bartlett's decomposition.
inline Matrix draw_inverse_wishart_factor(Index size, RandomStream& random) {
  Matrix lower = Matrix::Zero(size, size);
  for (Index j = 0; j < size; ++j) {
    lower(j, j) =
        std::sqrt(boost::random::chi_squared_distribution<>(static_cast<double>(size + 3 - j))(random));
    for (Index i = j + 1; i < size; ++i) lower(i, j) = boost::random::normal_distribution<>()(random);
  }
  return Cholesky(compute_row_products(lower)).inverse_lower();
}

/// log x ~ N(0, 0.9 within + 0.1 background), where `within` has a block for each group, and the blocks and
/// the background are inverse Wishart (4.26 to 4.29). Groups have 10 features on average, and at least one.
inline GroupedFeatures draw_log_normal_groups(Index sample_count, Index group_count,
                                              Seed seed = default_seed) {
  require_between("group_count", group_count, 1, 2000);
  RandomStream random(seed, "log-normal groups");
  Indices sizes(group_count, 1);
  for (Index j = group_count; j < 10 * group_count; ++j) ++sizes[random.uniform_index(group_count)];
  GroupedFeatures data = detail::allocate_grouped_features<double>(sample_count, sizes);
  const Index feature_count = data.x.cols();
  Matrix covariance =
      0.1 * compute_row_products(draw_inverse_wishart_factor(feature_count, random).transpose());
  for (const Indices& members : data.groups.members) {
    const Index size = std::ssize(members);
    covariance.block(members[0], members[0], size, size) +=
        0.9 * compute_row_products(draw_inverse_wishart_factor(size, random).transpose());
  }
  const Cholesky factor(std::move(covariance));
  const Blocks blocks{sample_count, 768};
  parallel_for("Drawing samples", blocks.count(), [&](Index block) {
    RandomStream block_random(seed, "log-normal samples", block);
    Matrix normals(blocks[block].size, feature_count);
    for (double& value : normals.reshaped()) value = boost::random::normal_distribution<>()(block_random);
    data.x.middleRows(blocks[block].begin, normals.rows()) =
        compute_product(normals, factor.lower().transpose()).array().exp();
  });
  return data;
}

}  // namespace lichen::studies
