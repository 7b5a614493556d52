#pragma once

#include <algorithm>
#include <concepts>
#include <vector>

#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// A candidate association between a feature (a taxon, a covariate or another response) and a response.
struct Link {
  Index feature = 0;
  Index response = 0;
  /// The posterior inclusion probability.
  double probability = 0;
  /// The expected fraction of false links among all that are at least this probable (Newton et al. 2004).
  double false_discovery_rate = 0;
};

/// The posterior of one kind of link. Each matrix has a row per feature and a column per response.
struct Links {
  /// The posterior inclusion probability.
  Matrix probability{};
  /// The model-averaged effect in original units. Between responses, the partial correlation of the
  /// residuals.
  Matrix effect{};
  /// The effect's posterior standard deviation. Empty between responses.
  Matrix sd{};
  /// The effect in adjusted standard deviations of the response and of the covariate or the mean taxon. Empty
  /// between responses.
  Matrix standardised_effect{};
  /// The maximum minus the minimum of the probability over the response orders, each of which has its own
  /// starts.
  Matrix range{};
  /// The smaller effective sample size of the probability and the effect. Empty without Gibbs sampling.
  Matrix effective_size{};
  /// The larger split R-hat of the probability and the effect. Empty without Gibbs sampling.
  Matrix r_hat{};
  /// Whether the features are the responses, so that each link occurs twice in the matrices.
  bool is_symmetric = false;

  /// Every link once, in descending order of probability. Ties have the same false discovery rate.
  [[nodiscard]] std::vector<Link> rank_by_probability() const {
    std::vector<Link> links;
    for (Index t = 0; t < probability.cols(); ++t) {
      for (Index j = is_symmetric ? t + 1 : 0; j < probability.rows(); ++j)
        links.push_back({j, t, probability(j, t)});
    }
    std::ranges::sort(links, [](const Link& a, const Link& b) {
      if (a.probability != b.probability) return a.probability > b.probability;
      return a.response != b.response ? a.response < b.response : a.feature < b.feature;
    });
    double expected_false_count = 0;
    for (std::size_t begin = 0, end = 0; begin < links.size();) {
      for (; end < links.size() && (end == begin || links[end].probability == links[begin].probability);
           ++end) {
        expected_false_count += 1 - links[end].probability;
      }
      for (; begin < end; ++begin)
        links[begin].false_discovery_rate = expected_false_count / static_cast<double>(end);
    }
    return links;
  }

  /// Whether fits from different starts agree on a link: its R-hat is at most 1.1, and its range at most 0.2.
  [[nodiscard]] bool is_reproducible(const Link& link) const {
    return (r_hat.size() == 0 || r_hat(link.feature, link.response) <= 1.1) &&
           (range.size() == 0 || range(link.feature, link.response) <= 0.2);
  }

  /// The largest set of reproducible links whose false discovery rate is at most `fdr`. Only probabilities
  /// above 0.5 qualify: otherwise, at `fdr` 0.05, every 19 links of probability 1 would admit one of
  /// probability 0.
  [[nodiscard]] std::vector<Link> select(double fdr = 0.05) const {
    return select(fdr, [](const Link& /*link*/) { return true; });
  }

  /// The same among the links that satisfy `is_eligible`.
  template <std::predicate<const Link&> Predicate>
  [[nodiscard]] std::vector<Link> select(double fdr, const Predicate& is_eligible) const {
    require_between("fdr", fdr, 0, 1);
    std::vector<Link> links = rank_by_probability();
    std::erase_if(links, [&](const Link& link) {
      return link.false_discovery_rate > fdr || link.probability <= 0.5 || !is_reproducible(link) ||
             !is_eligible(link);
    });
    // Without some probable links, the rate of the others can be higher.
    double expected_false_count = 0;
    for (const Link& link : links) expected_false_count += 1 - link.probability;
    while (!links.empty() && expected_false_count > fdr * static_cast<double>(links.size()) + 1e-12) {
      expected_false_count -= 1 - links.back().probability;
      links.pop_back();
    }
    return links;
  }
};

}  // namespace lichen
