#pragma once

#include <cmath>
#include <format>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/random/exponential_distribution.hpp>

#include <lichen/core/execution.hpp>
#include <lichen/core/random.hpp>
#include <lichen/data/sequences.hpp>
#include <lichen/data/tree.hpp>

namespace lichen {

/// prefix1, prefix2, ..., padded with zeros so that lexicographic order is numerical order.
inline Ids make_numbered_ids(std::string_view prefix, Index count) {
  const std::size_t width = std::to_string(count).size();
  Ids ids;
  for (Index i = 1; i <= count; ++i) ids.push_back(std::format("{}{:0{}}", prefix, i, width));
  return ids;
}

/// The limit of features in one simulation.
inline constexpr Index max_simulated_features = 10'000'000;

/// A random binary tree shaped like one of 16S amplicons, with tips ASV1, ASV2, ... from left to right.
///
/// Backwards in time, a random pair of the m lineages coalesces at rate m^1.3. That lies between the Yule
/// process (m) and Kingman's coalescent (m^2), and gives clades at every scale. The root has height 0.3
/// substitutions per site. Each branch is then multiplied by a factor from 0.5 to 1.5, as in a relaxed
/// molecular clock.
template <Double Scalar = double>
Tree random_tree(Index tip_count, Seed seed = default_seed) {
  require_between("tip_count", tip_count, 2, max_simulated_features);
  RandomStream random(seed, "random tree");
  std::vector<Tree::Node> nodes(2 * tip_count - 1);
  std::vector<double> ages(nodes.size());
  Indices lineages = all_indices(tip_count);
  for (Index& lineage : lineages) lineage += tip_count - 1;
  for (Index parent_index = tip_count - 2; parent_index >= 0; --parent_index) {
    const double rate = std::pow(static_cast<double>(lineages.size()), 1.3);
    ages[parent_index] =
        ages[parent_index + 1] + boost::random::exponential_distribution<Scalar>(rate)(random);
    for (int side = 0; side < 2; ++side) {
      std::swap(lineages[random.uniform_index(std::ssize(lineages))], lineages.back());
      nodes[lineages.back()].parent = parent_index;
      lineages.pop_back();
    }
    lineages.push_back(parent_index);
  }
  for (Index node = 1; node < std::ssize(nodes); ++node) {
    nodes[node].length = 0.3 * (0.5 + random.uniform()) * (ages[nodes[node].parent] - ages[node]) / ages[0];
    if (node >= tip_count - 1) nodes[node].label = std::to_string(node);
  }
  // The order of the tips is known only after the tree is built.
  const Tree unnamed(std::move(nodes));
  std::vector<Tree::Node> named = unnamed.nodes();
  const Ids ids = make_numbered_ids("ASV", tip_count);
  for (Index i = 0; i < tip_count; ++i) named[unnamed.tips()[i]].label = ids[i];
  return Tree(std::move(named));
}

/// A sequence for each tip, from left to right, evolved from a random one at the root.
///
/// Under the model of Jukes and Cantor, each site of a branch of length t is resampled with probability
/// 1 - exp(-4t/3). The gaps between those sites are geometric, so the other sites need no random draw.
template <Double Scalar = double>
Sequences evolve_sequences(const Tree& tree, Index sequence_length, Seed seed = default_seed) {
  require_between("sequence_length", sequence_length, 1, 10'000'000);
  require_memory("sequence_length", static_cast<double>(sequence_length) * static_cast<double>(tree.size()),
                 "sequence simulation", "Reduce `sequence_length` or the number of tips");
  constexpr std::string_view bases = get_residues(Alphabet::dna);
  RandomStream random(seed, "evolve sequences");
  std::vector<std::string> texts(tree.size());
  for (Index site = 0; site < sequence_length; ++site) texts[0] += bases[random.uniform_index(4)];
  for (Index node = 1; node < tree.size(); ++node) {
    throw_if_cancelled();
    texts[node] = texts[tree.parent(node)];
    if (tree.length(node) == 0) continue;
    const auto draw_gap = [&] {
      return std::floor(boost::random::exponential_distribution<Scalar>()(random) /
                        (4 * tree.length(node) / 3));
    };
    double site = draw_gap();
    while (site < static_cast<double>(sequence_length)) {
      texts[node][static_cast<std::size_t>(site)] = bases[random.uniform_index(4)];
      site += 1 + draw_gap();
    }
  }
  return {tree.tip_ids(), select(texts, tree.tips())};
}

}  // namespace lichen
