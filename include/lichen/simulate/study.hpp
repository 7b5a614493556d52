#pragma once

#include <array>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/core/number.hpp>
#include <lichen/data/study.hpp>
#include <lichen/data/transform.hpp>
#include <lichen/simulate/clusters.hpp>
#include <lichen/simulate/community.hpp>
#include <lichen/simulate/phenotype.hpp>

namespace lichen {

/// The options of simulate_study.
struct SimulationOptions {
  /// The number of samples. They alternate between the groups `control` and `case`.
  Index samples = 120;
  /// The number of features. Ignored if a community is given.
  Index features = 300;
  /// The number of bases. Ignored if a community is given.
  Index sequence_length = 250;
  /// The phylogenetic scale epsilon of the clusters whose features have a common effect.
  double scale = 0.3;
  /// If false, the clusters keep their sizes and have random members.
  bool follow_tree = true;
  /// The number of clusters that differ between the groups, and the number that affect the trait.
  Index causal_cluster_count = 10;
  /// In `case`, the concentrations of each such cluster are multiplied or divided by this.
  double fold_change = 2;
  /// In `case`, concentrations are also permuted within the clusters at this scale.
  double swap_scale = 0;
  /// The standard deviation of the trait's noise. That of its signal is 1.
  double noise = 0.5;
  Seed seed = default_seed;
};

/// The true parameters of a simulated study. Each member has an entry for each feature.
struct SimulationTruth {
  Labels clusters;
  Vector control_concentrations;
  Vector case_concentrations;
  /// The trait is the relative abundances times these, plus noise.
  Vector trait_effects;
};

/// The result of simulate_study.
struct SimulatedStudy {
  /// One table, the sequences, the tree, and the metadata columns `group` and `trait`.
  Study study;
  /// For each feature, synthetic names from kingdom to genus, joined by "; ". Each rank is a cut of the tree.
  std::vector<std::string> lineages;
  SimulationTruth truth;
};

namespace detail {

inline std::vector<std::string> make_lineages(const TipClusters& clusters) {
  constexpr std::array<std::pair<std::string_view, double>, 5> ranks{
      {{"p__Phylum", 0.7}, {"c__Class", 0.55}, {"o__Order", 0.4}, {"f__Family", 0.3}, {"g__Genus", 0.1}}};
  std::vector<std::string> lineages;
  for (const auto& [prefix, scale] : ranks) {
    const Labels taxa = clusters.at_scale(scale);
    const Ids names = make_numbered_ids(prefix, taxa.level_count());
    lineages.resize(taxa.size(), "k__Bacteria");
    for (Index j = 0; j < taxa.size(); ++j) lineages[j] += "; " + names[taxa.codes()[j]];
  }
  return lineages;
}

/// Even rows are controls and odd rows are cases.
template <Double Scalar>
BasicSparseMatrix<Scalar> draw_alternating_counts(const BasicVector<Scalar>& control_concentrations,
                                                  const BasicVector<Scalar>& case_concentrations,
                                                  const DepthModel& depth, Index sample_count, Seed seed) {
  Indices control_reads = draw_depths<Scalar>(depth, sample_count, seed);
  Indices case_reads(sample_count);
  for (Index i = 1; i < sample_count; i += 2) std::swap(control_reads[i], case_reads[i]);
  return draw_counts<Scalar>(control_concentrations, control_reads, seed) +
         draw_counts<Scalar>(case_concentrations, case_reads, seed);
}

}  // namespace detail

/// A study of `community` with a known difference between two groups and a numeric trait with known effects.
template <Double Scalar = double>
SimulatedStudy simulate_study(const Community& community, const SimulationOptions& options) {
  require_between("samples", options.samples, 2, max_simulated_samples);
  require_between("fold_change", options.fold_change, 1, 1e6);
  require_between("scale", options.scale, 0, 1);
  require_between("swap_scale", options.swap_scale, 0, 1);
  const auto get_seed = [&](std::string_view purpose) { return derive_seed(options.seed, purpose); };
  const TipClusters tip_clusters(community.tree);
  const auto make_clusters = [&](double scale) {
    const Labels clusters = tip_clusters.at_scale(scale);
    return options.follow_tree ? clusters : random_clusters_like(clusters, get_seed("clusters"));
  };

  SimulationTruth truth{
      make_clusters(options.scale),
      community.concentrations,
      permute_within<Scalar>(make_clusters(options.swap_scale), community.concentrations, get_seed("swap")),
      {}};
  const BasicVector<Scalar> directions =
      draw_cluster_effects<Scalar>(truth.clusters, options.causal_cluster_count, get_seed("group"));
  for (Index j = 0; j < directions.size(); ++j) {
    if (directions[j] > 0) truth.case_concentrations[j] *= options.fold_change;
    if (directions[j] < 0) truth.case_concentrations[j] /= options.fold_change;
  }
  const BasicSparseMatrix<Scalar> counts =
      detail::draw_alternating_counts<Scalar>(truth.control_concentrations, truth.case_concentrations,
                                              community.depth, options.samples, get_seed("counts"));
  const Phenotype phenotype = draw_phenotype<Scalar>(
      relative_abundance(counts),
      draw_cluster_effects<Scalar>(truth.clusters, options.causal_cluster_count, get_seed("trait")),
      options.noise, get_seed("noise"));
  truth.trait_effects = phenotype.effects;

  std::vector<Metadata::Column> columns{{"group", {}}, {"trait", {}}};
  for (Index i = 0; i < options.samples; ++i) {
    columns[0].cells.emplace_back(i % 2 == 0 ? "control" : "case");
    columns[1].cells.push_back(format_number(phenotype.values[i]));
  }
  const Ids sample_ids = make_numbered_ids("S", options.samples);
  return {{.tables = {{sample_ids, community.tree.tip_ids(), counts}},
           .metadata = {sample_ids, std::move(columns)},
           .all_sequences = community.sequences,
           .tree = community.tree,
           .notices = community.notices},
          detail::make_lineages(tip_clusters),
          std::move(truth)};
}

/// A study of a random_community.
template <Double Scalar = double>
SimulatedStudy simulate_study(const SimulationOptions& options = {}) {
  return simulate_study<Scalar>(
      random_community<Scalar>({options.features, options.sequence_length, options.seed}), options);
}

}  // namespace lichen
