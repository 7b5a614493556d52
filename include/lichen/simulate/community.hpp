#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include <boost/random/normal_distribution.hpp>

#include <lichen/data/study.hpp>
#include <lichen/data/tree_edit.hpp>
#include <lichen/simulate/counts.hpp>
#include <lichen/simulate/dirichlet_fit.hpp>
#include <lichen/simulate/evolution.hpp>

namespace lichen {

/// The population from which samples are simulated. Its features are the tips of the tree, from left to
/// right.
struct Community {
  Tree tree;
  Sequences sequences;
  /// The Dirichlet parameter of each feature.
  Vector concentrations;
  DepthModel depth{};
  /// What fit_community assumed.
  Notices notices{};
};

/// The options of random_community and fit_community.
struct CommunityOptions {
  /// The number of features of a random community.
  Index features = 300;
  /// The number of bases of sequences that are evolved along the tree.
  Index sequence_length = 250;
  Seed seed = default_seed;
};

/// The sequencing depth of a `random_community`.
inline constexpr DepthModel default_depth_model{.mean = 2e4};

/// A synthetic community: a random_tree, sequences evolved along it, and log-normal concentrations that sum
/// to 40.
template <Double Scalar = double>
Community random_community(const CommunityOptions& options = {}) {
  require_between("features", options.features, 2, max_simulated_features);
  const Tree tree = random_tree<Scalar>(options.features, options.seed);
  RandomStream random(options.seed, "concentrations");
  BasicVector<Scalar> concentrations(options.features);
  for (double& value : concentrations) value = std::exp(boost::random::normal_distribution<Scalar>()(random));
  concentrations *= 40 / concentrations.sum();
  return {tree, evolve_sequences<Scalar>(tree, options.sequence_length, options.seed),
          std::move(concentrations), default_depth_model};
}

/// The negative binomial with the mean and variance of the non-zero `reads`.
template <Double Scalar = double>
DepthModel fit_depths(const std::type_identity_t<BasicVector<Scalar>>& reads) {
  const auto sample_count = static_cast<double>((reads.array() > 0).count());
  require(sample_count > 1, DiagnosticCode::too_few_samples, "reads",
          "the number of non-zero `reads` is {}, expected at least 2", sample_count);
  const double mean = reads.sum() / sample_count;
  const double excess_variance =
      (reads.squaredNorm() - sample_count * mean * mean) / (sample_count - 1) - mean;
  return {mean, excess_variance > 0 ? std::clamp(mean * mean / excess_variance, 0.01, 1e9) : 1e9};
}

/// The community fitted to a real table: its observed features, their tree, and the concentrations and
/// depths that fit its counts. Without `sequences`, they are evolved along the tree.
template <Double Scalar = double>
Community fit_community(const FeatureTable& table, const Tree& full_tree,
                        const std::optional<Sequences>& sequences = {},
                        const CommunityOptions& options = {}) {
  require_abundances(table.values(), table.sample_ids(), table.feature_ids());
  const DirichletFit fit = fit_dirichlet_multinomial<Scalar>(table.values());
  const BasicVector<Scalar>& concentrations = fit.concentrations;
  const Indices observed =
      find_indices(table.values().cols(), [&](Index j) { return concentrations[j] > 0; });
  require(observed.size() > 1, DiagnosticCode::constant_input, "table",
          "the number of features with reads in `table` is {}, expected at least 2", observed.size());
  const Tree tree = prune(full_tree, select(table.feature_ids(), observed));
  const IdIndex index(table.feature_ids(), "feature");
  Indices columns;
  for (const std::string& id : tree.tip_ids()) columns.push_back(index.find(id));
  const FeatureTable ordered = table.select_features(columns);

  Community community{tree,
                      sequences ? Study{.tables = {ordered}, .all_sequences = sequences}.sequences()
                                : evolve_sequences<Scalar>(tree, options.sequence_length, options.seed),
                      concentrations(columns), fit_depths<Scalar>(compute_depths(table.values()))};
  if (!sequences) {
    add_notice(community.notices, DiagnosticCode::sequences_simulated, "sequences",
               "The study has no sequences, so {} bases were evolved along its tree.",
               options.sequence_length);
  }
  if (!fit.converged) {
    add_notice(community.notices, DiagnosticCode::not_converged, "table",
               "The Dirichlet-multinomial likelihood of this table has no maximum, so the total "
               "concentration was set to {:g}.",
               concentrations.sum());
  }
  return community;
}

}  // namespace lichen
