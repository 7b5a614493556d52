#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <lichen/simulate/grouped.hpp>
#include <lichen/stats/standardise.hpp>

namespace lichen {

/// The defaults are scenario A of Ish-Horowicz (2022, chapter 4, section 5.3). B has 0.4 and 0.4.
struct GroupedPhenotypeOptions {
  /// The variance of the main effects.
  double additive = 0.6;
  /// The variance of the interactions. The noise has the variance 1 - additive - pairwise.
  double pairwise = 0.2;
  /// Whether effects act on standardised features. With raw heavy-tailed features, one feature can account
  /// for nearly all the variance.
  bool standardise = true;
  Seed seed = default_seed;
};

/// A simulated trait and its components.
struct GroupedPhenotype {
  /// values = main_effects + interactions + noise.
  Vector values{};
  Vector main_effects{};
  Vector interactions{};
  /// For each group, 1 if it contains a causal feature and otherwise 0.
  Indices is_causal{};
};

/// One feature in each of a tenth of the groups has a normal main effect, and half as many pairs of those
/// features interact (4.30, 4.40 to 4.43).
template <Double Scalar = double>
GroupedPhenotype draw_grouped_phenotype(const GroupedFeatures& data,
                                        const GroupedPhenotypeOptions& options = {}) {
  const Index group_count = data.groups.size();
  data.groups.check(data.x.cols());
  require(group_count >= 20, DiagnosticCode::out_of_range, "groups",
          "`groups` has {} groups, expected at least 20 for one interaction", group_count);
  require_between("additive", options.additive, 0, 1);
  require_between("pairwise", options.pairwise, 0, 1 - options.additive + 1e-12);
  RandomStream random(options.seed, "grouped phenotype");
  const auto draw_normal = [&] { return boost::random::normal_distribution<Scalar>()(random); };
  const BasicMatrix<Scalar>& x = data.x;
  BasicVector<Scalar> main_effects = BasicVector<Scalar>::Zero(x.rows());
  BasicVector<Scalar> interactions = main_effects;
  Indices is_causal(group_count);

  const auto get_column = [&](Index j) -> BasicVector<Scalar> {
    const BasicVector<Scalar> raw = x.col(j);
    return options.standardise ? Standardisation::fit(raw, "data").apply(raw) : raw;
  };

  Indices order = all_indices(group_count);
  random.shuffle(order);
  Indices causal;
  std::vector<std::pair<Index, Index>> pairs;
  for (const Index g : std::span(order).first(group_count / 10)) {
    const Indices& members = data.groups.members[g];
    const Index feature = members[random.uniform_index(std::ssize(members))];
    for (const Index earlier : causal) pairs.emplace_back(earlier, feature);
    causal.push_back(feature);
    is_causal[g] = 1;
    main_effects += draw_normal() * get_column(feature);
  }
  random.shuffle(pairs);
  for (const auto& [a, b] : std::span(pairs).first(group_count / 20))
    interactions += draw_normal() * get_column(a).cwiseProduct(get_column(b));

  const auto rescale = [](BasicVector<Scalar>& component, double variance) {
    const BasicVector<Scalar> standardised = Standardisation::fit(component, "data").apply(component);
    component = std::sqrt(variance) * standardised;
  };
  rescale(main_effects, options.additive);
  rescale(interactions, options.pairwise);
  const double noise_sd = std::sqrt(std::max(1 - options.additive - options.pairwise, 0.0));
  BasicVector<Scalar> values = main_effects + interactions;
  for (double& value : values) value += noise_sd * draw_normal();
  return {std::move(values), std::move(main_effects), std::move(interactions), std::move(is_causal)};
}

}  // namespace lichen
