#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <lichen/analysis/differential/evidence.hpp>
#include <lichen/stats/p_values.hpp>

// False discovery rates. A feature is selected on its own p-value, or as a member of a selected clade. Such a
// member is false if the clade is, or if it does not shift with the clade, and each has half of the rate.

namespace lichen::detail::differential {

/// The weighted procedure of Genovese, Roeder and Wasserman (2006), as q-values. `p_values` may be some of
/// the hypotheses, whose weights sum to `total_weight`.
inline Vector compute_q_values(const Vector& p_values, const Vector& weights, double total_weight) {
  const Vector ratios =
      p_values.cwiseQuotient(weights) * (total_weight / static_cast<double>(p_values.size()));
  return benjamini_hochberg_adjust(ratios.cwiseMin(1.0)).cwiseMax(p_values);
}

/// A selected clade, as an index of Evidence::clades.
struct SelectedClade {
  Index index = 0;
  double q_value = 1;
};

/// Takes the clades from the strongest down, and skips those that overlap a stronger one or owe their shift
/// to one member. Only the rest count as discoveries, against the number of all clades (Katsevich, Sabatti
/// and Bogomolov 2023). `family_count` is the number of contrasts that share the rate.
inline std::vector<SelectedClade> select_clades(const Evidence& evidence, double family_count) {
  constexpr double max_remainder_p_value = 0.01;
  const std::vector<CladeEvidence>& clades = evidence.clades;
  Indices order = find_indices(std::ssize(clades),
                               [&](Index c) { return clades[c].remainder_p_value <= max_remainder_p_value; });
  std::ranges::stable_sort(order, {}, [&](Index c) { return -std::abs(clades[c].test.z); });
  std::vector<bool> is_covered(evidence.features.size());
  std::erase_if(order, [&](Index c) {
    const Indices& members = clades[c].clade.features;
    if (std::ranges::any_of(members, [&](Index j) { return is_covered[j]; })) return true;
    for (const Index j : members) is_covered[j] = true;
    return false;
  });
  if (order.empty()) return {};
  double total_weight = 0;
  for (const CladeEvidence& clade : clades) total_weight += clade.weight;
  Vector p_values(order.size());
  Vector weights(order.size());
  for (Index k = 0; k < p_values.size(); ++k) {
    p_values[k] = clades[order[k]].test.get_two_sided();
    weights[k] = clades[order[k]].weight;
  }
  const Vector q_values = compute_q_values(p_values, weights, 2 * family_count * total_weight);
  std::vector<SelectedClade> selected;
  for (Index k = 0; k < q_values.size(); ++k) {
    if (q_values[k] <= significance_level) selected.push_back({order[k], q_values[k]});
  }
  return selected;
}

/// Lowers the q-values of the members of `clades` that were not selected alone. Each is tested in its clade's
/// direction, and those that move the other way estimate how many do not shift (Storey, Taylor and Siegmund
/// 2004).
inline void select_members(const Evidence& evidence, const std::vector<SelectedClade>& clades,
                           std::vector<AbundanceEffect>& effects) {
  Indices members;
  std::vector<double> p_values;
  std::vector<double> weights;
  std::vector<double> clade_q_values;
  for (const auto& [index, q_value] : clades) {
    const CladeEvidence& clade = evidence.clades[index];
    for (const Index j : clade.clade.features) {
      members.push_back(j);
      p_values.push_back(evidence.features[j].test.get_one_sided(clade.test.z));
      weights.push_back(evidence.features[j].weight);
      clade_q_values.push_back(q_value);
    }
  }
  if (members.empty()) return;
  const Index count = std::ssize(members);
  const Eigen::Map<const Eigen::ArrayXd> p(p_values.data(), count);
  const Eigen::Map<const Eigen::ArrayXd> w(weights.data(), count);
  const double null_weight = std::min(2 * (w.maxCoeff() + (p > 0.5).select(w, 0.0).sum()), w.sum());
  const Vector q_values = benjamini_hochberg_adjust(
      (p > 0.5).select(1.0, (2 * null_weight * p / (w * static_cast<double>(count))).min(1.0)).matrix());
  for (Index k = 0; k < count; ++k) {
    double& q_value = effects[members[k]].q_value;
    q_value = std::min(q_value, std::max(q_values[k], clade_q_values[k]));
  }
}

/// Sets the q-values of the tested `effects` from their p-values.
inline void select_features(std::vector<AbundanceEffect>& effects, const Vector& weights) {
  const Indices tested =
      find_indices(std::ssize(effects), [&](Index j) { return !std::isnan(effects[j].p_value); });
  if (tested.empty()) return;
  Vector p_values(tested.size());
  for (Index k = 0; k < p_values.size(); ++k) p_values[k] = effects[tested[k]].p_value;
  const Vector q_values = compute_q_values(p_values, weights(tested), weights(tested).sum());
  for (Index k = 0; k < q_values.size(); ++k) effects[tested[k]].q_value = q_values[k];
}

}  // namespace lichen::detail::differential
