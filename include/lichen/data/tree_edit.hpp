#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <lichen/data/tree_distance.hpp>

namespace lichen {

/// The tree restricted to `tip_ids`. A node with one remaining child is collapsed, except the root, so path
/// lengths between the tips and to the root are preserved.
inline Tree prune(const Tree& tree, const Ids& tip_ids) {
  require(!tip_ids.empty(), DiagnosticCode::empty_input, "tip_ids",
          "`tip_ids` has 0 IDs, expected at least 1");
  // A retained tip has the count 2, so that it is never collapsed.
  Indices child_counts(tree.size());
  for (const Index tip : tree.find_tips(tip_ids)) child_counts[tip] = 2;
  for (Index node = tree.size() - 1; node > 0; --node)
    child_counts[tree.parent(node)] += child_counts[node] > 0 ? 1 : 0;

  std::vector<Tree::Node> nodes{tree.nodes()[0]};
  // For each node, its nearest retained ancestor (or itself) as an index into `nodes`, and the distance to
  // it.
  Indices ancestors(tree.size());
  std::vector<double> ancestor_distances(tree.size());
  for (Index node = 1; node < tree.size(); ++node) {
    ancestors[node] = ancestors[tree.parent(node)];
    ancestor_distances[node] = ancestor_distances[tree.parent(node)] + tree.length(node);
    if (child_counts[node] < 2) continue;
    nodes.push_back({ancestors[node], std::exchange(ancestor_distances[node], 0), tree.label(node)});
    ancestors[node] = std::ssize(nodes) - 1;
  }
  return Tree(std::move(nodes));
}

namespace detail {

/// Reroots the tree on the branch from `child` to its parent, at the distance `height` from `child`.
/// `common_ancestor` is the first node with several children. Its ancestors are dropped, because after
/// reversal they lead to no tip.
inline Tree reroot_on_branch(const Tree& tree, Index common_ancestor, Index child, double height) {
  std::vector<Tree::Node> nodes{{}, {0, height, tree.label(child)}};
  Indices new_index(tree.size(), Tree::no_parent);
  new_index[child] = 1;
  // The branches between the new and the old root are reversed, and a support value moves with its branch.
  for (Index node = child; node > common_ancestor; node = tree.parent(node)) {
    new_index[tree.parent(node)] = std::ssize(nodes);
    nodes.push_back(node == child
                        ? Tree::Node{0, tree.length(node) - height, tree.is_tip(node) ? "" : tree.label(node)}
                        : Tree::Node{new_index[node], tree.length(node), tree.label(node)});
  }
  for (Index node = common_ancestor + 1; node < tree.size(); ++node) {
    if (new_index[node] != Tree::no_parent) continue;
    new_index[node] = std::ssize(nodes);
    nodes.push_back({new_index[tree.parent(node)], tree.length(node), tree.label(node)});
  }
  return prune(Tree(std::move(nodes)), tree.tip_ids());
}

}  // namespace detail

/// The tree rooted at the midpoint of the longest path between two tips.
inline Tree root_at_midpoint(const Tree& tree) {
  const auto find_farthest_tip = [&](const std::vector<double>& distances) {
    return *std::ranges::max_element(tree.tips(), {}, [&](Index tip) { return distances[tip]; });
  };
  // The tip farthest from the root is an endpoint of a longest path, and the midpoint is on its path to the
  // root.
  Index node = find_farthest_tip(tree.root_distances());
  const std::vector<double> distances = detail::compute_node_distances(tree, node);
  const double radius = distances[find_farthest_tip(distances)] / 2;
  if (radius == 0) return tree;
  Index common_ancestor = 0;
  while (tree.subtree_end(common_ancestor + 1) == tree.size()) ++common_ancestor;
  while (tree.parent(node) > common_ancestor && distances[tree.parent(node)] < radius)
    node = tree.parent(node);
  return detail::reroot_on_branch(tree, common_ancestor, node,
                                  std::min(radius - distances[node], tree.length(node)));
}

}  // namespace lichen
