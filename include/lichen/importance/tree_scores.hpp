#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <lichen/forest/grower.hpp>

// One tree's contribution to a forest's importance scores.

namespace lichen::detail::trees {

/// Adds each split's decrease in weighted Gini impurity, or in the sum of squares, to `sums[feature]`. With
/// child weights l and r, both equal l r / (l + r) times the squared distance between the children's means.
inline void add_impurity_decreases(const DecisionTree& tree, double* sums) {
  const Index output_count = tree.output_count;
  std::vector<double> means(tree.nodes.size() * output_count);
  for (Index i = std::ssize(tree.nodes) - 1; i >= 0; --i) {
    const DecisionTree::Node& node = tree.nodes[i];
    if (node.is_leaf()) {
      std::copy_n(tree.get_leaf_values(node), output_count, &means[i * output_count]);
      continue;
    }
    const double left_weight = tree.nodes[node.next].weight;
    const double right_fraction = 1 - left_weight / node.weight;
    for (Index k = 0; k < output_count; ++k) {
      const double left_mean = means[node.next * output_count + k];
      const double difference = means[(node.next + 1) * output_count + k] - left_mean;
      means[i * output_count + k] = left_mean + right_fraction * difference;
      sums[node.feature] += left_weight * right_fraction * difference * difference;
    }
  }
}

/// An inverted index from each feature to the feature sets that contain it.
class FeatureSetIndex {
 public:
  FeatureSetIndex(const std::vector<Indices>& sets, Index feature_count)
      : sets_by_feature_(feature_count), set_count_(std::ssize(sets)) {
    for (Index set = 0; set < set_count_; ++set) {
      for (const Index feature : sets[set]) sets_by_feature_[feature].push_back(set);
    }
  }

  [[nodiscard]] Index set_count() const { return set_count_; }
  /// In ascending order.
  [[nodiscard]] const Indices& get_sets(Index feature) const { return sets_by_feature_[feature]; }

 private:
  std::vector<Indices> sets_by_feature_;
  Index set_count_;
};

/// The probability of misclassifying `row`, or its squared error.
inline double compute_leaf_loss(const double* leaf_values, const Response& response, Index row) {
  return response.class_count > 0 ? 1 - leaf_values[response.classes[row]]
                                  : std::pow(leaf_values[0] - response.numbers[row], 2);
}

/// Adds to `sums[set]` the increase in the tree's mean loss on `rows` when the set is permuted across them. A
/// row is rerouted only for the sets that change its path, starting from the node where the paths diverge.
template <Real Scalar>
void add_permutation_losses(const DecisionTree& tree, const ForestContext<Scalar>& context, Indices rows,
                            const FeatureSetIndex& set_index, RandomStream& random, double* sums) {
  using Node = DecisionTree::Node;
  const Index row_count = std::ssize(rows);
  if (row_count < 2) return;
  // Each set's permutation is a random rotation of one shared shuffle.
  random.shuffle(rows);
  Indices rotations(set_index.set_count(), -1);
  Indices last_rerouted(set_index.set_count(), -1);
  const auto get_child = [&](const Node* node, Index row) {
    return &tree.nodes[node->next +
                       (context.data.column(node->feature)[static_cast<Row>(row)] > node->bin ? 1 : 0)];
  };
  for (Index i = 0; i < row_count; ++i) {
    const Index row = rows[i];
    // Routes `row` from `node`, with the features of `set` read from `source_row`.
    const auto compute_loss = [&](const Node* node, Index set, Index source_row) {
      while (!node->is_leaf()) {
        const bool is_permuted = std::ranges::binary_search(set_index.get_sets(node->feature), set);
        node = get_child(node, is_permuted ? source_row : row);
      }
      return compute_leaf_loss(tree.get_leaf_values(*node), context.response, row);
    };
    const double baseline_loss = compute_loss(tree.nodes.data(), -1, row);
    for (const Node* node = tree.nodes.data(); !node->is_leaf();) {
      const Node* const child = get_child(node, row);
      for (const Index set : set_index.get_sets(node->feature)) {
        if (last_rerouted[set] == i) continue;
        if (rotations[set] < 0) rotations[set] = random.uniform_index(row_count);
        const Index rotated = i + rotations[set];
        const Index source_row = rows[rotated - row_count * static_cast<Index>(rotated >= row_count)];
        const Node* const permuted_child = get_child(node, source_row);
        if (permuted_child == child) continue;
        last_rerouted[set] = i;
        sums[set] +=
            (compute_loss(permuted_child, set, source_row) - baseline_loss) / static_cast<double>(row_count);
      }
      node = child;
    }
  }
}

}  // namespace lichen::detail::trees
