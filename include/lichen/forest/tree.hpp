#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <vector>

#include <lichen/core/types.hpp>

namespace lichen {

/// A decision tree. The root is node 0, and children have higher indices than their parent.
struct DecisionTree {
  /// A split or a leaf.
  struct Node {
    /// Values above the threshold go to the right child.
    double threshold = 0;
    /// The index of the split feature. Negative at a leaf.
    std::int32_t feature = -1;
    /// The index of the left child; the right child is at `next + 1`. At a leaf, the leaf index.
    std::int32_t next = 0;
    /// The number of bootstrap draws that reach the node.
    std::int32_t weight = 0;
    /// The threshold as a bin index of the training data.
    std::uint8_t bin = 0;

    /// Whether the node has no children.
    [[nodiscard]] bool is_leaf() const { return feature < 0; }
  };

  /// The splits and leaves.
  std::vector<Node> nodes{};
  /// `output_count` values per leaf: the class fractions, or the mean response.
  std::vector<double> values{};
  /// The class count, or 1 for a numeric trait.
  Index output_count = 1;

  /// Points to the `output_count` values of `leaf`.
  [[nodiscard]] const double* get_leaf_values(const Node& leaf) const {
    return &values[leaf.next * output_count];
  }

  /// Routes rows 0, ..., `row_count` - 1 to their leaves, and calls `on_leaf(row, leaf values)` for each.
  /// A batch descends one level at a time, so that loads overlap and comparisons are branchless.
  template <std::predicate<const Node&, Index> GoesRight, std::invocable<Index, const double*> OnLeaf>
  void route_rows(Index row_count, const GoesRight& goes_right, const OnLeaf& on_leaf) const {
    constexpr int batch_size = 64;
    std::array<std::int32_t, batch_size> node_indices;
    std::array<std::int32_t, batch_size> active_rows;
    for (Index first = 0; first < row_count; first += batch_size) {
      const int size = static_cast<int>(std::min<Index>(batch_size, row_count - first));
      node_indices.fill(0);
      for (int i = 0; i < batch_size; ++i) active_rows[i] = i;
      for (int active_count = nodes[0].is_leaf() ? 0 : size; active_count > 0;) {
        int remaining_count = 0;
        for (int k = 0; k < active_count; ++k) {
          const int i = active_rows[k];
          const Node& node = nodes[node_indices[i]];
          node_indices[i] = node.next + static_cast<int>(goes_right(node, first + i));
          active_rows[remaining_count] = i;
          remaining_count += static_cast<int>(!nodes[node_indices[i]].is_leaf());
        }
        active_count = remaining_count;
      }
      for (int i = 0; i < size; ++i) on_leaf(first + i, get_leaf_values(nodes[node_indices[i]]));
    }
  }
};

}  // namespace lichen
