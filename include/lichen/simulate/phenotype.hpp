#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include <boost/random/normal_distribution.hpp>

#include <lichen/core/random.hpp>
#include <lichen/data/trait.hpp>
#include <lichen/linalg/sparse.hpp>

namespace lichen {

/// An effect for each feature: one standard normal value per cluster for `causal_cluster_count` random
/// clusters (or all clusters, if there are fewer), and 0 for the rest.
template <Double Scalar = double>
BasicVector<Scalar> draw_cluster_effects(const Labels& clusters, Index causal_cluster_count,
                                         Seed seed = default_seed) {
  require(causal_cluster_count >= 0, DiagnosticCode::out_of_range, "causal_cluster_count",
          "`causal_cluster_count` is {}, expected at least 0", causal_cluster_count);
  RandomStream random(seed, "cluster effects");
  BasicVector<Scalar> cluster_effects = BasicVector<Scalar>::Zero(clusters.level_count());
  for (double& effect : cluster_effects.head(std::min(causal_cluster_count, cluster_effects.size()))) {
    effect = boost::random::normal_distribution<Scalar>()(random);
  }
  random.shuffle(std::span(cluster_effects.data(), cluster_effects.size()));
  BasicVector<Scalar> effects(clusters.size());
  for (Index j = 0; j < effects.size(); ++j) effects[j] = cluster_effects[clusters.codes()[j]];
  return effects;
}

/// A simulated trait: values = signal + noise, and signal = abundances * effects.
struct Phenotype {
  Vector values;
  Vector signal;
  Vector effects;
};

/// The linear model of Ish-Horowicz (2022, equation 5.46). The effects are scaled so that the signal has
/// variance 1, or are set to 0 if it is constant. `noise` is the standard deviation of the noise.
template <Double Scalar = double>
Phenotype draw_phenotype(const std::type_identity_t<BasicSparseMatrix<Scalar>>& abundances,
                         std::type_identity_t<BasicVector<Scalar>> effects, double noise,
                         Seed seed = default_seed) {
  require_size("effects", "elements", effects.size(), abundances.cols());
  require_finite("effects", effects);
  require_between("noise", noise, 0, 1e6);
  BasicVector<Scalar> signal = abundances * effects;
  const double signal_sd = std::sqrt((signal.array() - signal.mean()).square().mean());
  const double scale = signal_sd > 1e-12 * std::abs(signal.mean()) ? 1 / signal_sd : 0;
  signal *= scale;
  effects *= scale;
  BasicVector<Scalar> values = signal;
  RandomStream random(seed, "phenotype noise");
  for (double& value : values) value += noise * boost::random::normal_distribution<Scalar>()(random);
  return {std::move(values), std::move(signal), std::move(effects)};
}

}  // namespace lichen
