#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <lichen/core/random.hpp>
#include <lichen/data/sequences.hpp>
#include <lichen/data/tree.hpp>
#include <lichen/linalg/sparse.hpp>

namespace lichen {

/// Overlapping sets of features whose summed abundances are the inputs of a Gaussian process. The weighted
/// inner product of those sums is a tree or string kernel, and a model on them needs no training sample to
/// predict.
struct WeightedFeatureSets {
  std::string name{};              ///< Such as "clades".
  std::vector<Indices> members{};  ///< The features of each set, in ascending order.
  std::vector<double> weights{};   ///< The relative prior variance of each set's effect.
};

namespace detail::ensemble {

/// Bounds the mean number of sets that contain a feature, and so the time and the size of the model.
inline constexpr Index max_sets_per_feature = 64;

inline WeightedFeatureSets flatten_sets(std::string name, const std::map<Indices, double>& weights) {
  WeightedFeatureSets sets{std::move(name)};
  sets.members.reserve(weights.size());
  sets.weights.reserve(weights.size());
  for (const auto& [members, weight] : weights) {
    sets.members.push_back(members);
    sets.weights.push_back(weight);
  }
  return sets;
}

}  // namespace detail::ensemble

/// The features below each branch of `tree`, weighted by its length, as in UniFrac. Features that are not
/// tips are in no set. A deep tree loses its largest clades, to keep 64 sets per feature.
template <detail::Deferred = void>
WeightedFeatureSets make_clade_sets(const Tree& tree, const Ids& feature_ids) {
  const IdIndex columns(feature_ids, "feature");
  // In preorder, a clade's features are the range of `features` from the offset of its node.
  Indices features;
  Indices offsets(tree.size() + 1);
  for (Index node = 0; node < tree.size(); ++node) {
    if (tree.is_tip(node) && columns.contains(tree.label(node)))
      features.push_back(columns.find(tree.label(node)));
    offsets[node + 1] = std::ssize(features);
  }
  const auto count_features = [&](Index node) { return offsets[tree.subtree_end(node)] - offsets[node]; };
  Indices nodes = find_indices(tree.size(), [&](Index node) {
    return tree.length(node) > 0 && count_features(node) > 0 && count_features(node) < std::ssize(features);
  });
  std::ranges::stable_sort(nodes, {}, count_features);
  std::map<Indices, double> weights;
  Index capacity = detail::ensemble::max_sets_per_feature * std::ssize(features);
  for (const Index node : nodes) {
    capacity -= count_features(node);
    if (capacity < 0) break;
    Indices members(features.begin() + offsets[node], features.begin() + offsets[tree.subtree_end(node)]);
    std::ranges::sort(members);
    weights[members] += tree.length(node);
  }
  return detail::ensemble::flatten_sets("clades", weights);
}

/// The features that share each k-mer, of 16 bases or 6 amino acids, as in the spectrum kernel. About 64
/// k-mers per sequence are sampled by their hash. Features without a sequence are in no set.
template <detail::Deferred = void>
WeightedFeatureSets make_kmer_sets(const Sequences& sequences, const Ids& feature_ids) {
  const Index kmer_length = sequences.alphabet() == Alphabet::dna ? 16 : 6;
  const unsigned residue_bits = sequences.alphabet() == Alphabet::dna ? 2 : 5;
  const std::uint64_t mask = (std::uint64_t{1} << (residue_bits * static_cast<unsigned>(kmer_length))) - 1;
  const detail::ResidueCodes codes(sequences.alphabet());
  const IdIndex rows(sequences.ids(), "sequence");
  const Indices features =
      find_indices(std::ssize(feature_ids), [&](Index j) { return rows.contains(feature_ids[j]); });
  double residue_count = 0;
  for (const Index j : features)
    residue_count += static_cast<double>(sequences.texts()[rows.find(feature_ids[j])].size());
  const double fraction = static_cast<double>(detail::ensemble::max_sets_per_feature * std::ssize(features)) /
                          std::max(residue_count, 1.0);

  std::map<std::uint64_t, Indices> postings;
  for (const Index j : features) {
    std::uint64_t kmer = 0;
    Index run_length = 0;
    for (const char residue : sequences.texts()[rows.find(feature_ids[j])]) {
      kmer = ((kmer << residue_bits) | (codes(residue) & ((1U << residue_bits) - 1))) & mask;
      run_length = codes(residue) == detail::ResidueCodes::ambiguous ? 0 : run_length + 1;
      if (run_length < kmer_length || RandomStream(kmer, "k-mer").uniform() >= fraction) continue;
      Indices& members = postings[kmer];
      if (members.empty() || members.back() != j) members.push_back(j);
    }
  }
  std::map<Indices, double> weights;
  for (const auto& [kmer, members] : postings) ++weights[members];
  return detail::ensemble::flatten_sets("k-mers", weights);
}

}  // namespace lichen
