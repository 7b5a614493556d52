#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <lichen/data/ids.hpp>

namespace lichen {

/// A rooted tree with branch lengths and any number of children per node.
///
/// Nodes are numbered in preorder: the root is 0, and the subtree of a node is the range from it to
/// subtree_end(node). An ascending loop visits parents first and a descending loop children first, so no
/// traversal needs recursion. The tree is immutable, and copies share their storage.
class Tree {
 public:
  /// The parent of the root.
  static constexpr Index no_parent = -1;
  /// The maximum branch length: above any real one in any unit, and low enough that no sum of squares
  /// overflows.
  static constexpr double max_length = 1e100;

  /// A node and the branch to its parent.
  struct Node {
    /// The index of the parent.
    Index parent = no_parent;
    /// The length of the branch to the parent. It is set to 0 for the root.
    double length = 0;
    /// A tip's feature ID. An internal node may have a name or a support value.
    std::string label{};
  };

  /// The root must be first, and every other node must follow its parent. Siblings keep their order.
  explicit Tree(std::vector<Node> nodes) {
    const Index node_count = std::ssize(nodes);
    require(node_count > 0 && nodes[0].parent == no_parent, DiagnosticCode::invalid_value, "tree",
            "the tree has no root at node 0, expected a first node without a parent");
    nodes[0].length = 0;
    Indices subtree_sizes(node_count, 1);
    for (Index i = node_count - 1; i > 0; --i) {
      require(nodes[i].parent >= 0 && nodes[i].parent < i, DiagnosticCode::out_of_range, "tree",
              "node {} has parent {}, expected an index from 0 to {}", i, nodes[i].parent, i - 1);
      require(nodes[i].length >= 0 && nodes[i].length <= max_length, DiagnosticCode::out_of_range, "tree",
              "node {} has branch length {:g}, expected a value from 0 to {:g}", i, nodes[i].length,
              max_length);
      subtree_sizes[nodes[i].parent] += subtree_sizes[i];
    }

    Storage storage{std::vector<Node>(node_count), Indices(node_count)};
    Indices preorder_index(node_count);
    Indices next_child(node_count);
    for (Index i = 0; i < node_count; ++i) {
      if (const Index input_parent = nodes[i].parent; i > 0) {
        preorder_index[i] =
            std::exchange(next_child[input_parent], next_child[input_parent] + subtree_sizes[i]);
        nodes[i].parent = preorder_index[input_parent];
      }
      next_child[i] = preorder_index[i] + 1;
      storage.nodes[preorder_index[i]] = std::move(nodes[i]);
      storage.subtree_ends[preorder_index[i]] = preorder_index[i] + subtree_sizes[i];
    }
    storage.tips = find_indices(node_count, [&](Index i) { return storage.subtree_ends[i] == i + 1; });
    for (const Index tip : storage.tips) {
      require(!storage.nodes[tip].label.empty(), DiagnosticCode::missing_value, "tree",
              "the tip at preorder index {} has no label, expected a feature ID", tip);
      storage.tip_ids.push_back(storage.nodes[tip].label);
    }
    require_unique(storage.tip_ids, "tip", "tree");
    storage_ = std::make_shared<const Storage>(std::move(storage));
  }

  /// The number of nodes.
  [[nodiscard]] Index size() const { return std::ssize(storage_->nodes); }
  /// The nodes in preorder.
  [[nodiscard]] const std::vector<Node>& nodes() const { return storage_->nodes; }
  /// The parent of `node`, or `no_parent`.
  [[nodiscard]] Index parent(Index node) const { return storage_->nodes[node].parent; }
  /// The length of the branch from `node` to its parent.
  [[nodiscard]] double length(Index node) const { return storage_->nodes[node].length; }
  /// The label of `node`.
  [[nodiscard]] const std::string& label(Index node) const { return storage_->nodes[node].label; }
  /// One past the last descendant of `node`.
  [[nodiscard]] Index subtree_end(Index node) const { return storage_->subtree_ends[node]; }
  /// Whether `node` has no children.
  [[nodiscard]] bool is_tip(Index node) const { return subtree_end(node) == node + 1; }

  /// The tips, from left to right.
  [[nodiscard]] const Indices& tips() const { return storage_->tips; }
  /// The labels of `tips()`.
  [[nodiscard]] const Ids& tip_ids() const { return storage_->tip_ids; }

  /// The children of `node`, from left to right.
  [[nodiscard]] Indices children(Index node) const {
    Indices result;
    for (Index child = node + 1; child < subtree_end(node); child = subtree_end(child))
      result.push_back(child);
    return result;
  }

  /// The node of each ID. Throws `unmatched_ids` if an ID is not a tip.
  [[nodiscard]] Indices find_tips(const Ids& ids) const {
    const IdIndex index(tip_ids(), "tip");
    Indices result;
    Ids unmatched_ids;
    for (const std::string& id : ids) {
      const Index tip_index = index.find(id);
      if (tip_index == IdIndex::not_found) {
        unmatched_ids.push_back(id);
      } else {
        result.push_back(tips()[tip_index]);
      }
    }
    require(unmatched_ids.empty(), DiagnosticCode::unmatched_ids, "tree", "the tree has no tip for {}: {}",
            format_count(std::ssize(unmatched_ids), "feature"), format_quoted_list(unmatched_ids));
    return result;
  }

  /// The distance of each node from the root.
  [[nodiscard]] std::vector<double> root_distances() const {
    std::vector<double> distances(size());
    for (Index node = 1; node < size(); ++node) distances[node] = distances[parent(node)] + length(node);
    return distances;
  }

 private:
  struct Storage {
    std::vector<Node> nodes;
    Indices subtree_ends;
    Indices tips{};
    Ids tip_ids{};
  };

  std::shared_ptr<const Storage> storage_;
};

}  // namespace lichen
