#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <utility>
#include <vector>

#include <lichen/data/tree.hpp>
#include <lichen/stats/clustering.hpp>

namespace lichen {
namespace detail {

/// In a tree metric, the largest distance from a point to a cluster is the distance to the cluster's centre
/// plus its radius. A cluster is therefore equivalent to one tip attached at its centre, and a merge replaces
/// the closest two tips by one attached at the midpoint of their path. Each node of this binary tree caches
/// the closest pair in its subtree, so a merge updates only its ancestors.
class LinkageTree {
 public:
  explicit LinkageTree(const Tree& tree) {
    const std::vector<double> depths = tree.root_distances();
    Indices node_indices(tree.size());
    for (Index i = 0; i < std::ssize(tree.tips()); ++i)
      node_indices[tree.tips()[i]] = add_tip(i, depths[tree.tips()[i]]);
    for (Index node = tree.size() - 1; node >= 0; --node) {
      if (tree.is_tip(node)) continue;
      // Resolves a polytomy as a balanced binary tree.
      Indices queue = select(node_indices, tree.children(node));
      for (std::size_t i = 0; i + 1 < queue.size(); i += 2)
        queue.push_back(add_parent(queue[i], queue[i + 1], depths[node]));
      node_indices[node] = queue.back();
    }
    root_ = node_indices[0];
  }

  Dendrogram::Merge merge_closest_tips() {
    const TipPair pair = nodes_[root_].closest;
    auto [deeper, other] = pair.tips;
    if (nodes_[deeper].depth < nodes_[other].depth) std::swap(deeper, other);
    const Index first = std::min(nodes_[deeper].cluster, nodes_[other].cluster);
    const Index second = std::max(nodes_[deeper].cluster, nodes_[other].cluster);
    const double depth = nodes_[deeper].depth;
    const double centre = std::max(depth - pair.distance / 2, nodes_[pair.ancestor].depth);

    Index child = deeper;
    while (nodes_[nodes_[child].parent].depth > centre) child = nodes_[child].parent;
    if (child == deeper) {
      nodes_[deeper].cluster = first;
    } else {
      const Index parent = nodes_[child].parent;
      const Index ancestor = add_parent(child, add_tip(first, depth), centre);
      nodes_[ancestor].parent = parent;
      *std::ranges::find(nodes_[parent].children, child) = ancestor;
      remove_tip(deeper);
    }
    remove_tip(other);
    height_ = std::max(height_, pair.distance);  // Keeps heights monotonic despite rounding.
    return {first, second, height_};
  }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  struct TipPair {
    double distance = infinity;
    std::array<Index, 2> tips{};
    Index ancestor = 0;
  };

  struct Node {
    double depth = 0;
    Index cluster = 0;
    Index parent = Tree::no_parent;
    std::array<Index, 2> children{};
    /// The depth and index of the shallowest tip in the subtree.
    std::pair<double, Index> shallowest{infinity, 0};
    TipPair closest{};
  };

  Index add_tip(Index cluster, double depth) {
    nodes_.push_back({.depth = depth, .cluster = cluster, .shallowest = {depth, std::ssize(nodes_)}});
    return std::ssize(nodes_) - 1;
  }

  Index add_parent(Index left, Index right, double depth) {
    const Index ancestor = nodes_[left].parent = nodes_[right].parent = std::ssize(nodes_);
    nodes_.push_back({.depth = depth, .children = {left, right}});
    update_node(ancestor);
    return ancestor;
  }

  void remove_tip(Index tip) {
    nodes_[tip].shallowest.first = infinity;
    for (Index ancestor = nodes_[tip].parent; ancestor != Tree::no_parent; ancestor = nodes_[ancestor].parent)
      update_node(ancestor);
  }

  void update_node(Index ancestor) {
    Node& node = nodes_[ancestor];
    const Node& left = nodes_[node.children[0]];
    const Node& right = nodes_[node.children[1]];
    node.shallowest = std::min(left.shallowest, right.shallowest);
    const TipPair crossing_pair{(left.shallowest.first - node.depth) + (right.shallowest.first - node.depth),
                                {left.shallowest.second, right.shallowest.second},
                                ancestor};
    node.closest = std::ranges::min({left.closest, right.closest, crossing_pair}, {}, &TipPair::distance);
  }

  std::vector<Node> nodes_;
  Index root_ = 0;
  double height_ = 0;
};

}  // namespace detail

/// Complete linkage of a tree's tips, numbered from left to right, by patristic distance. It forms no
/// distance matrix, and takes O(tips * depth in nodes) time.
inline Dendrogram compute_complete_linkage(const Tree& tree) {
  detail::LinkageTree linkage_tree(tree);
  std::vector<Dendrogram::Merge> merges(tree.tips().size() - 1);
  for (Dendrogram::Merge& merge : merges) {
    throw_if_cancelled();
    merge = linkage_tree.merge_closest_tips();
  }
  return Dendrogram(std::move(merges));
}

}  // namespace lichen
