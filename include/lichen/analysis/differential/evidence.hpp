#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include <lichen/analysis/differential/clades.hpp>
#include <lichen/analysis/differential/effect_size.hpp>

// The tests of the features and clades of one table in one comparison, before any allowance for their number.

namespace lichen::detail::differential {

/// A feature in fewer samples cannot reach significance.
inline constexpr Index min_present_count = 3;

/// The prior weight of each row of `by_feature`. Power grows with the number of
/// subjects that have a feature, and hardly beyond a third of them or 40.
inline Vector compute_feature_weights(const SparseMatrix& by_feature, const std::vector<Indices>& units) {
  Indices sample_units(by_feature.cols());
  for (Index unit = 0; unit < std::ssize(units); ++unit) {
    for (const Index i : units[unit]) sample_units[i] = unit;
  }
  const double sufficient_count = std::min(static_cast<double>(units.size()) / 3, 40.0);
  Indices last_features(units.size(), -1);
  Vector weights = Vector::Zero(by_feature.rows());
  for (Index j = 0; j < by_feature.rows(); ++j) {
    const SparseRow reads = get_row_entries(by_feature, j);

    double unit_count = 0;
    for (const int i : reads.columns)
      unit_count += std::exchange(last_features[sample_units[i]], j) != j ? 1 : 0;
    weights[j] = std::pow(std::min(unit_count / sufficient_count, 1.0), 2);
  }
  return weights;
}

struct FeatureEvidence {
  /// See compute_feature_weights.
  double weight = 0;
  SignedEvidence test{};
  AbundanceEffect effect{};
};

struct CladeEvidence {
  Clade clade{};
  /// The prior weight: that of its features other than the largest.
  double weight = 0;
  SignedEvidence test{};
  /// One-sided, without the member that shifts most.
  double remainder_p_value = 1;
};

struct Evidence {
  std::vector<FeatureEvidence> features{};
  std::vector<CladeEvidence> clades{};
  /// For each table, the fraction of reads that matching depths keeps.
  std::vector<double> retained_fractions{};
  /// For each table, see AbundanceContrast::typical_log2_fold_changes.
  std::vector<double> typical_changes{};
};

/// Scales each response to the standard deviation sqrt(`weight`), for summing over a clade.
inline void standardise_profile(AbundanceProfile& profile, const Matrix& residuals, double weight) {
  for (Index j = 0; j < residuals.cols(); ++j) {
    // The constant keeps a response that hardly varies, such as the presence of a ubiquitous feature, small.
    const double variance =
        residuals.col(j).squaredNorm() / static_cast<double>(residuals.rows()) + 1e-2 * weight;
    const double scale = std::sqrt(weight / variance);
    profile.responses.col(j) *= static_cast<float>(scale);
    profile.sensitivities[j] *= scale;
    profile.thinning_variances[j] *= scale * scale;
  }
}

/// Tests the sum of the members' standardised responses, whose variance includes their correlation.
inline CladeEvidence test_clade(Clade clade, const SparseMatrix& by_feature,
                                const std::vector<AbundanceProfile>& profiles,
                                const std::vector<FeatureEvidence>& features, const Normalisation& state) {
  std::erase_if(clade.features, [&](Index j) { return features[j].weight == 0; });
  CladeEvidence evidence{std::move(clade)};
  const Indices& members = evidence.clade.features;
  if (members.size() < 2) return evidence;
  AbundanceProfile sum{Eigen::MatrixXf::Zero(by_feature.cols(), AbundanceProfile::response_count),
                       Eigen::RowVectorXd::Zero(AbundanceProfile::response_count),
                       Eigen::RowVectorXd::Zero(AbundanceProfile::response_count)};
  double max_weight = 0;
  for (const Index j : members) {
    sum.responses(get_row_entries(by_feature, j).columns, Eigen::indexing::all) += profiles[j].responses;
    sum.sensitivities += profiles[j].sensitivities;
    sum.thinning_variances += profiles[j].thinning_variances;
    evidence.weight += features[j].weight;
    max_weight = std::max(max_weight, features[j].weight);
  }
  evidence.weight = std::min((evidence.weight - max_weight) / 2, 1.0);
  std::vector<int> samples(by_feature.cols());
  std::iota(samples.begin(), samples.end(), 0);
  const Matrix residuals = state.compute_residuals(samples, sum);
  evidence.test = state.test.test(residuals, sum.thinning_variances);
  const double sign = evidence.test.z;
  const Index strongest = std::ranges::max(
      members, {}, [&](Index j) { return sign * features[j].test.z * std::sqrt(features[j].weight); });
  const Matrix remainder = residuals - state.compute_residuals(get_row_entries(by_feature, strongest).columns,
                                                               profiles[strongest]);
  evidence.remainder_p_value =
      state.test.test(remainder, sum.thinning_variances - profiles[strongest].thinning_variances)
          .get_one_sided(sign);
  return evidence;
}

/// A table, ready for any comparison.
struct TableInput {
  ReadTable table{};
  /// Of each feature in all samples, or 0 if it is not tested.
  Vector weights{};
  std::vector<Clade> clades{};
};

/// Appends the tests of one table. They have weight 0 if the comparison cannot be made.
inline void add_table_evidence(Evidence& evidence, const TableInput& input, const Comparison& comparison) {
  const ReadTable& table = input.table;
  const std::vector<Clade>& clades = input.clades;
  const Index first_feature = std::ssize(evidence.features);
  evidence.features.resize(first_feature + table.reads.cols());
  evidence.retained_fractions.push_back(1);
  evidence.typical_changes.push_back(0);
  if (comparison.range == 0) return;
  SparseMatrix by_feature = std::ssize(comparison.samples) == table.reads.rows()
                                ? transpose_sparse(table.reads)
                                : transpose_sparse(select_rows(table.reads, comparison.samples));
  const Vector weights = compute_feature_weights(by_feature, comparison.units);
  const Indices tested =
      find_indices(weights.size(), [&](Index j) { return weights[j] > 0 && input.weights[j] > 0; });
  // One feature is its own reference.
  if (tested.size() < 2) return;
  const std::optional<Normalisation> state = normalise_table(by_feature, tested, table, comparison);
  if (!state) return;
  const Vector totals = compute_depths(table.reads)(comparison.samples);
  evidence.retained_fractions.back() = totals.dot(state->retained_fractions) / totals.sum();
  const Vector& sample_weights = state->test.sample_weights();
  const double size_change = sample_weights.dot((state->sizes.array() / totals.array()).log().matrix()) /
                             sample_weights.dot(comparison.regressor);
  evidence.typical_changes.back() =
      (size_change + state->remaining_offset) / (std::numbers::ln2 * comparison.range);

  const EffectEstimator estimator(*state, comparison);
  std::vector<FeatureEvidence> features(weights.size());
  std::vector<AbundanceProfile> profiles(weights.size());
  parallel_for("Testing features", std::ssize(tested), [&](Index k) {
    const Index j = tested[k];
    const SparseRow reads = get_row_entries(by_feature, j);
    if (reads.size() == 0) return;
    AbundanceProfile profile = make_abundance_profile(reads, state->levels, state->noise_weights);
    const Matrix residuals = state->compute_residuals(reads.columns, profile);
    const SignedEvidence test = state->test.test(residuals, profile.thinning_variances);
    features[j] = {weights[j], test, estimator.estimate_effect(reads, profile, test)};
    if (clades.empty()) return;
    standardise_profile(profile, residuals, weights[j]);
    profiles[j] = std::move(profile);
  });
  const Index first_clade = std::ssize(evidence.clades);
  evidence.clades.resize(first_clade + clades.size());
  parallel_for("Testing clades", std::ssize(clades), [&](Index c) {
    CladeEvidence& clade = evidence.clades[first_clade + c];
    clade = test_clade(clades[c], by_feature, profiles, features, *state);
    for (Index& j : clade.clade.features) j += first_feature;
  });
  std::erase_if(evidence.clades, [](const CladeEvidence& clade) { return clade.weight == 0; });
  std::ranges::move(features, evidence.features.begin() + first_feature);
}

}  // namespace lichen::detail::differential
