#pragma once

#include <lichen/core/random.hpp>
#include <lichen/stats/tree_linkage.hpp>

// Differences that stay below a phylogenetic scale (Ish-Horowicz 2022, chapter 5, sections 7.2 and 7.3).

namespace lichen {

/// The complete-linkage clusters of a tree's tips, from left to right, at every scale.
class TipClusters {
 public:
  /// Builds the dendrogram of `tree`.
  explicit TipClusters(const Tree& tree) : dendrogram_(compute_complete_linkage(tree)) {}

  /// No two tips of a cluster are farther apart than `epsilon` times the longest path in the tree. At 0 each
  /// tip is a singleton, even with zero-length branches, and at 1 there is one cluster.
  [[nodiscard]] Labels at_scale(double epsilon) const {
    require_between("epsilon", epsilon, 0, 1);
    return epsilon == 0 ? dendrogram_.cut_into(dendrogram_.item_count())
                        : dendrogram_.cut_at(epsilon * dendrogram_.height());
  }

 private:
  Dendrogram dendrogram_;
};

/// A negative control: clusters of the same sizes with random members.
inline Labels random_clusters_like(const Labels& clusters, Seed seed = default_seed) {
  Indices codes = clusters.codes();
  RandomStream(seed, "random clusters").shuffle(codes);
  return Labels(codes);
}

/// Randomly permutes `values` within each cluster.
template <Double Scalar = double>
BasicVector<Scalar> permute_within(const Labels& clusters,
                                   const std::type_identity_t<BasicVector<Scalar>>& values,
                                   Seed seed = default_seed) {
  require_size("values", "elements", values.size(), clusters.size());
  RandomStream random(seed, "permute within clusters");
  BasicVector<Scalar> permuted(values.size());
  for (const Indices& members : clusters.members()) {
    Indices sources = members;
    random.shuffle(sources);
    for (std::size_t i = 0; i < members.size(); ++i) permuted[members[i]] = values[sources[i]];
  }
  return permuted;
}

}  // namespace lichen
