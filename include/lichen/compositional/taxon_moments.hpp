#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include <lichen/compositional/taxon_chain.hpp>

namespace lichen::detail::compositional {

/// Averages over one response's sets of taxa. The moments of the effects are exact given each set.
template <Double Scalar>
struct TaxonMoments {
  using Vector = BasicVector<Scalar>;

  /// The Rao-Blackwellised estimate of each inclusion probability.
  Vector probability;
  /// The total weight of the sets that contain each taxon. The other moments are consistent with it.
  Vector frequency;
  Vector mean;
  Vector second_moment;
  /// The total weight of the non-empty sets.
  double any_taxon_probability = 0;
  /// The means of h'theta and of max(d - 1, 0).
  double mean_linear_term = 0;
  double dimension = 0;
  /// The logarithm of the sum of exp(score), or a lower bound of it.
  double log_normaliser = 0;

  explicit TaxonMoments(Index taxon_count)
      : probability(Vector::Zero(taxon_count)),
        frequency(probability),
        mean(probability),
        second_moment(probability) {}

  void add(const TaxonSet<Scalar>& set, double weight) {
    if (set.size() == 0) return;
    for (Index i = 0; i < set.size(); ++i) {
      const Index j = set.members()[i];
      const double effect = set.mean(i);
      frequency[j] += weight;
      mean[j] += weight * effect;
      second_moment[j] += weight * (effect * effect + set.variance(i));
    }
    any_taxon_probability += weight;
    mean_linear_term += weight * set.mean_linear_term();
    dimension += weight * static_cast<double>(set.size() - 1);
  }

  /// The mean of theta'G theta.
  [[nodiscard]] double compute_sum_of_squares(const TaxonTarget<Scalar>& target) const {
    return (dimension + mean_linear_term - target.slab_precision * second_moment.sum()) / target.precision;
  }

  /// The entropy of the set and its effects, without constants that cancel against their prior.
  [[nodiscard]] double compute_entropy(const TaxonTarget<Scalar>& target) const {
    return log_normaliser - target.prior_logits.dot(frequency) -
           (mean_linear_term + dimension * (target.log_slab_precision - 1)) / 2;
  }
};

/// The exact moments, from all 2^p sets.
template <Double Scalar>
TaxonMoments<Scalar> enumerate_sets(TaxonSet<Scalar> set) {
  const auto for_each_set = [&](const auto& visit) {
    set.clear();
    visit();
    for (std::uint64_t step = 1; step < std::uint64_t{1} << set.taxon_count(); ++step) {
      const Index j = std::countr_zero(step);  // A Gray code: each set is one flip from the last.
      set.contains(j) ? set.remove(j) : set.add(j);
      if (step % 16 == 0) set.recompute_inverse();
      if (set.size() != 1) visit();
    }
  };
  std::vector<double> scores;
  for_each_set([&] { scores.push_back(set.score()); });
  const double max_score = std::ranges::max(scores);
  double total = 0;
  for (const double score : scores) total += std::exp(score - max_score);

  TaxonMoments<Scalar> moments(set.taxon_count());
  for_each_set([&] { moments.add(set, std::exp(set.score() - max_score) / total); });
  moments.probability = moments.frequency.cwiseMin(1);
  moments.log_normaliser = max_score + std::log(total);
  return moments;
}

/// The moments along a chain of twelve blocks of steps, the first two as burn-in. The probabilities average
/// each taxon's conditional probability at the end of a block. The normaliser is that of the chain's
/// empirical distribution, which keeps the ELBO a lower bound.
template <Double Scalar>
TaxonMoments<Scalar> sample_sets(TaxonSet<Scalar>& set, const TaxonChain<Scalar>& chain,
                                 Index steps_per_block, RandomStream& random) {
  constexpr Index block_count = 10;
  struct Visit {
    std::uint64_t key;
    double score;
    double fraction;
  };
  std::vector<Visit> visits;
  TaxonMoments<Scalar> moments(set.taxon_count());
  chain.run(set, 2 * steps_per_block, random);
  for (Index block = 0; block < block_count; ++block) {
    set.recompute_inverse();
    chain.run(set, steps_per_block, random, [&](Index holding_time) {
      const double fraction =
          static_cast<double>(holding_time) / static_cast<double>(block_count * steps_per_block);
      moments.add(set, fraction);
      std::uint64_t key = 0;
      for (const Index j : set.members()) key ^= derive_seed(0, {}, j);
      visits.push_back({key, set.score(), fraction});
    });
    moments.probability += set.compute_conditional_probabilities();
  }
  moments.probability /= block_count;

  std::ranges::sort(visits, {}, &Visit::key);
  double fraction = 0;
  for (std::size_t i = 0; i < visits.size(); ++i) {
    fraction += visits[i].fraction;
    if (i + 1 < visits.size() && visits[i + 1].key == visits[i].key) continue;
    moments.log_normaliser += fraction * (visits[i].score - std::log(fraction));
    fraction = 0;
  }
  return moments;
}

}  // namespace lichen::detail::compositional
