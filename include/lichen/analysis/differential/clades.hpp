#pragma once

#include <algorithm>
#include <format>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <lichen/data/feature_identity.hpp>
#include <lichen/kernel/string/similarity.hpp>
#include <lichen/stats/clustering.hpp>

// The sets of related features that are tested, from the taxonomy, and from the tree or else the sequences.

namespace lichen::detail::differential {

struct Clade {
  /// Empty for a node of a tree.
  std::string name{};
  std::string level{};
  /// Columns of one table, ascending.
  Indices features{};
};

/// A rooted forest whose first nodes are the features of a table. Children precede their parents.
struct Hierarchy {
  static constexpr Index no_parent = -1;

  Indices parents{};
  /// Without their features.
  std::vector<Clade> nodes{};

  explicit Hierarchy(Index feature_count) : parents(feature_count, no_parent), nodes(feature_count) {}

  Index add_node(std::string name, std::string_view level) {
    parents.push_back(no_parent);
    nodes.push_back({std::move(name), std::string(level)});
    return std::ssize(parents) - 1;
  }
};

inline Hierarchy make_taxonomic_hierarchy(const std::vector<Lineage>& lineages) {
  Hierarchy hierarchy(std::ssize(lineages));
  Indices lowest_nodes = all_indices(std::ssize(lineages));
  for (Index depth = std::ssize(rank_names.names) - 1; depth >= 0; --depth) {
    const auto rank = static_cast<Rank>(depth);
    std::map<Lineage, Index> taxa;
    for (std::size_t j = 0; j < lineages.size(); ++j) {
      if (lineages[j][depth].empty()) continue;
      const auto [taxon, is_new] = taxa.emplace(make_lineage_key(lineages[j], rank), 0);
      if (is_new) taxon->second = hierarchy.add_node(format_taxon_name(lineages[j], rank), rank_names[rank]);
      lowest_nodes[j] = hierarchy.parents[lowest_nodes[j]] = taxon->second;
    }
  }
  return hierarchy;
}

inline Hierarchy make_tree_hierarchy(const Tree& tree, const Ids& feature_ids) {
  Hierarchy hierarchy(std::ssize(feature_ids));
  const IdIndex features(feature_ids, "feature");
  Indices nodes(tree.size());
  for (Index node = tree.size() - 1; node >= 0; --node)
    nodes[node] = tree.is_tip(node) ? features.find(tree.label(node)) : hierarchy.add_node({}, "tree");
  for (Index node = 1; node < tree.size(); ++node) {
    if (nodes[node] != IdIndex::not_found) hierarchy.parents[nodes[node]] = nodes[tree.parent(node)];
  }
  return hierarchy;
}

/// Complete linkage of the k-mer spectra of the features of greatest weight.
inline Hierarchy make_sequence_hierarchy(const Sequences& sequences, const Ids& feature_ids,
                                         const Vector& weights) {
  // The similarity matrix of this many takes 72 MB.
  constexpr Index max_feature_count = 3000;
  Hierarchy hierarchy(weights.size());
  const IdIndex index(sequences.ids(), "sequence");
  Indices nodes =
      find_indices(weights.size(), [&](Index j) { return weights[j] > 0 && index.contains(feature_ids[j]); });
  std::ranges::stable_sort(nodes, {}, [&](Index j) { return -weights[j]; });
  nodes.resize(std::min(std::ssize(nodes), max_feature_count));
  if (nodes.size() < 3) return hierarchy;
  Indices rows = nodes;
  for (Index& row : rows) row = index.find(feature_ids[row]);
  const Spectrum kernel{sequences.alphabet() == Alphabet::dna ? 8 : 3};
  Matrix distances = similarity_matrix(kernel, sequences.select(rows));
  distances.array() = 1 - distances.array();
  const Dendrogram dendrogram = compute_complete_linkage(PairDistances<double>(distances));
  for (const Dendrogram::Merge& merge : dendrogram.merges()) {
    // Sequences that share no k-mer are not known to be related.
    if (merge.height >= 1) break;
    const Index parent = hierarchy.add_node({}, "sequences");
    hierarchy.parents[nodes[merge.second]] = parent;
    nodes[merge.first] = hierarchy.parents[nodes[merge.first]] = parent;
  }
  return hierarchy;
}

/// Appends the nodes that add enough weight to their largest listed descendant to be distinguished from it. A
/// clade of over a third of the weight is not distinct from the typical feature.
inline void collect_clades(Hierarchy hierarchy, const Vector& weights, std::vector<Clade>& clades) {
  constexpr double min_growth = 1.15;
  const double max_weight = weights.sum() / 3;
  std::vector<double> totals(hierarchy.nodes.size());
  std::vector<double> listed_totals(totals.size());
  for (Index node = 0; node < std::ssize(totals); ++node) {
    Indices& features = hierarchy.nodes[node].features;
    if (node < weights.size() && weights[node] > 0) {
      features = {node};
      totals[node] = listed_totals[node] = weights[node];
    } else if (totals[node] > min_growth * listed_totals[node] && totals[node] <= max_weight) {
      clades.push_back(hierarchy.nodes[node]);
      std::ranges::sort(clades.back().features);
      listed_totals[node] = totals[node];
    }
    const Index parent = hierarchy.parents[node];
    if (parent == Hierarchy::no_parent) continue;
    totals[parent] += totals[node];
    listed_totals[parent] = std::max(listed_totals[parent], listed_totals[node]);
    Indices& siblings = hierarchy.nodes[parent].features;
    if (siblings.size() < features.size()) siblings.swap(features);
    siblings.append_range(std::exchange(features, {}));
  }
}

/// The distinct clades of one table. `weights` is 0 for features that are not tested.
inline std::vector<Clade> list_clades(const Study& study, Index table_index, const Vector& weights) {
  const Ids& ids = study.tables[table_index].feature_ids();
  std::vector<Clade> clades;
  if (study.taxonomy)
    collect_clades(make_taxonomic_hierarchy(get_feature_lineages(study, table_index)), weights, clades);
  if (study.tree && std::ranges::contains(study.find_tables_in_tree(), table_index)) {
    collect_clades(make_tree_hierarchy(*study.tree, ids), weights, clades);
  } else if (study.all_sequences) {
    collect_clades(make_sequence_hierarchy(*study.all_sequences, ids, weights), weights, clades);
  }
  std::set<Indices> seen;
  std::erase_if(clades, [&](const Clade& clade) { return !seen.insert(clade.features).second; });
  return clades;
}

}  // namespace lichen::detail::differential
