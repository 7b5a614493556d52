#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>
#include <vector>

#include <boost/random/exponential_distribution.hpp>

#include <lichen/compositional/taxon_set.hpp>
#include <lichen/stats/p_values.hpp>

namespace lichen::detail::compositional {

/// Metropolis-Hastings over sets of taxa. A quarter of the moves swap a member for a non-member. The rest
/// flip one taxon, or two at once between the empty set and a pair, so that no set has exactly one member.
template <Double Scalar>
class TaxonChain {
 public:
  /// Half of the proposals are uniform, and half are weighted by the Bernoulli variance of the inclusion
  /// `probabilities`.
  explicit TaxonChain(const BasicVector<Scalar>& probabilities)
      : proposal_probabilities_(probabilities.size()) {
    const auto taxon_count = static_cast<double>(probabilities.size());
    const Eigen::ArrayX<Scalar> weights =
        probabilities.array() * (1 - probabilities.array()) + 0.1 / taxon_count;
    const double entries_per_weight = 2 * taxon_count / weights.sum();
    proposal_table_.reserve(5 * probabilities.size());
    for (Index j = 0; j < probabilities.size(); ++j) {
      const auto entry_count = 2 + static_cast<Index>(std::rint(entries_per_weight * weights[j]));
      proposal_table_.insert(proposal_table_.end(), entry_count, static_cast<int>(j));
      proposal_probabilities_[j] = static_cast<double>(entry_count);
    }
    proposal_probabilities_ /= static_cast<double>(proposal_table_.size());
    log_proposal_probabilities_ = proposal_probabilities_.array().log();
  }

  /// Runs `step_count` steps. Before each accepted move, and at the end, calls `record_visit` with the number
  /// of steps spent in the current set.
  template <std::invocable<Index> RecordVisit>
  void run(TaxonSet<Scalar>& set, Index step_count, RandomStream& random,
           const RecordVisit& record_visit) const {
    Index holding_time = 0;
    for (Index step = 0; step < step_count; ++step, ++holding_time) {
      const Move move = propose_move(set, random);
      if (!move.ratio.is_log_above(-boost::random::exponential_distribution<Scalar>()(random))) continue;
      if (holding_time > 0) record_visit(holding_time);
      holding_time = 0;
      apply_move(move, set);
    }
    if (holding_time > 0) record_visit(holding_time);
  }

  void run(TaxonSet<Scalar>& set, Index step_count, RandomStream& random) const {
    run(set, step_count, random, [](Index /*holding_time*/) {});
  }

 private:
  static constexpr Index no_taxon = -1;

  /// The Hastings ratio and the taxa to flip.
  struct Move {
    Odds ratio{};
    Index first = no_taxon;
    Index second = no_taxon;
  };

  static void apply_move(const Move& move, TaxonSet<Scalar>& set) {
    for (const Index j : {move.first, move.second}) {
      if (j != no_taxon) set.contains(j) ? set.remove(j) : set.add(j);
    }
  }

  /// The squared odds of proposing the birth of the pair {j, k} against proposing its death.
  [[nodiscard]] double compute_pair_divisor(Index j, Index k) const {
    const double odds = 2 * proposal_probabilities_[j] * proposal_probabilities_[k] /
                        (proposal_probabilities_[j] + proposal_probabilities_[k]);
    return odds * odds;
  }

  Move propose_move(TaxonSet<Scalar>& set, RandomStream& random) const {
    const Index draw = random.uniform_index(4 * std::ssize(proposal_table_));
    const Index j = proposal_table_[draw / 4];
    if (draw % 4 == 0) {
      if (set.size() == 0 || set.contains(j)) return {};
      const Index removed = set.members()[random.uniform_index(set.size())];
      const double log_proposal_ratio = log_proposal_probabilities_[removed] - log_proposal_probabilities_[j];
      return {set.compute_swap_odds(j, removed).add_exponent(log_proposal_ratio), j, removed};
    }
    if (set.size() == 0) {
      const Index k = proposal_table_[random.uniform_index(std::ssize(proposal_table_))];
      if (k == j) return {};
      const Odds odds = set.compute_pair_odds(j, k);
      return {{odds.exponent, odds.divisor * compute_pair_divisor(j, k)}, j, k};
    }
    if (!set.contains(j)) return {set.compute_birth_odds(j), j};
    if (set.size() > 2) return {set.compute_death_odds(j), j};
    const Indices& pair = set.members();
    return {{-set.score(), 1 / compute_pair_divisor(pair[0], pair[1])}, pair[0], pair[1]};
  }

  /// Each taxon occurs in proportion to its proposal probability.
  std::vector<int> proposal_table_;
  BasicVector<Scalar> proposal_probabilities_;
  BasicVector<Scalar> log_proposal_probabilities_;
};

/// Initialises an empty set with the pair of maximum score, which random proposals would be slow to reach.
/// One member is among the 64 taxa with the largest absolute linear terms, so the time is linear.
template <Double Scalar>
void add_best_pair(TaxonSet<Scalar>& set) {
  Indices candidates = rising_order<Scalar>(-set.target().linear_terms.cwiseAbs());
  candidates.resize(std::min<std::size_t>(candidates.size(), 64));
  std::ranges::sort(candidates);
  double max_score = -HUGE_VAL;
  std::pair<Index, Index> best_pair{1, 0};
  for (const Index j : candidates) {
    for (Index k = 0; k < set.taxon_count(); ++k) {
      if (k == j) continue;
      const Odds odds = set.compute_pair_odds(j, k);
      if (!odds.is_log_above(max_score)) continue;
      max_score = odds.log();
      best_pair = {std::max(j, k), std::min(j, k)};
    }
  }
  set.add(best_pair.first);
  set.add(best_pair.second);
}

}  // namespace lichen::detail::compositional
