#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <lichen/forest/tree.hpp>
#include <lichen/stats/quadrature.hpp>

namespace lichen::detail::trees {

/// Path-dependent Shapley values of one tree for a batch of rows.
///
/// On the path to a leaf of value v, let z_j be the fraction of the training weight that satisfies feature
/// j's splits, and o_j the indicator that the row does. The leaf's contribution to feature i is
///
///     v (o_i - z_i) * the integral from 0 to 1 of the product over j != i of (z_j (1 - t) + o_j t) dt.
///
/// Gauss-Legendre quadrature turns it into a sum of products of numbers in [0, 1], so there is no
/// cancellation at any depth. One depth-first traversal propagates the product down and the sum over leaves
/// up, as in Linear TreeSHAP (Yu et al. 2022).
template <Double Scalar>
class TreeExplainer {
 public:
  static constexpr int batch_size = 32;

  /// One value per row of the batch.
  struct alignas(64) Lanes : std::array<Scalar, batch_size> {};

  /// A product of d factors is integrated exactly by d / 2 points. With q points the error is of order
  /// exp(-4 q^2 / d), which is below rounding for q^2 = 13 d.
  static Index count_quadrature_points(const DecisionTree& tree) {
    std::vector<std::int32_t> depths(tree.nodes.size());
    for (std::size_t i = 0; i < depths.size(); ++i) {
      if (!tree.nodes[i].is_leaf())
        depths[tree.nodes[i].next] = depths[tree.nodes[i].next + 1] = depths[i] + 1;
    }
    const double max_depth = std::ranges::max(depths);
    return static_cast<Index>(std::ceil(std::min(max_depth / 2, std::sqrt(13 * max_depth))));
  }

  /// `x` and `values` have one element per feature.
  void add_shapley_values(const DecisionTree& tree, Index output, std::span<const QuadraturePoint> rule,
                          std::span<const Lanes> x, std::span<Lanes> values) {
    if (tree.nodes[0].is_leaf()) return;
    rule_ = rule;
    feature_states_.resize(x.size());
    stack_.assign(1, {});
    reserve_depth(0);
    for (std::size_t q = 0; q < rule.size(); ++q) {
      get_products(0)[q].fill(1);
      get_sums(0)[q].fill(0);
    }
    while (stack_.size() > 1 || stack_[0].visited_child_count < 2) {
      Frame& frame = stack_.back();
      const DecisionTree::Node& node = tree.nodes[frame.node];
      if (node.is_leaf() || frame.visited_child_count == 2) {
        leave_node(values[frame.feature]);
        continue;
      }
      const int side = frame.visited_child_count++;
      const DecisionTree::Node& child = tree.nodes[node.next + side];
      Mask right_rows = 0;
      for (int r = 0; r < batch_size; ++r)
        right_rows |= static_cast<Mask>(x[node.feature][r] > node.threshold) << r;
      stack_.push_back({node.next + side, node.feature, feature_states_[node.feature]});
      enter_node(static_cast<double>(child.weight) / node.weight, side == 1 ? right_rows : ~right_rows,
                 child.is_leaf() ? tree.get_leaf_values(child)[output] : 0);
    }
  }

 private:
  using Mask = std::uint32_t;

  /// A feature's z, and its o for each row.
  struct FeatureState {
    double fraction = 1;
    Mask rows = ~Mask{0};
  };

  /// A node on the current path, its parent's split feature, and that feature's state before the split.
  struct Frame {
    std::int32_t node = 0;
    std::int32_t feature = 0;
    FeatureState previous{};
    int visited_child_count = 0;
  };

  static Lanes expand_mask(Mask rows) {
    Lanes lanes;
    for (int r = 0; r < batch_size; ++r) lanes[r] = static_cast<int>((rows >> r) & 1);
    return lanes;
  }

  void reserve_depth(std::size_t depth) {
    buffer_.resize(std::max(buffer_.size(), 2 * (depth + 1) * rule_.size()));
  }
  Lanes* get_products(std::size_t depth) { return &buffer_[2 * depth * rule_.size()]; }
  Lanes* get_sums(std::size_t depth) { return get_products(depth) + rule_.size(); }

  /// Replaces the feature's factor in the product, and initialises the sum over the subtree's leaves.
  void enter_node(double fraction, Mask rows, double leaf_value) {
    const std::size_t depth = stack_.size() - 1;
    const FeatureState previous = stack_.back().previous;
    const FeatureState current{previous.fraction * fraction, previous.rows & rows};
    feature_states_[stack_.back().feature] = current;
    const Lanes was_on_path = expand_mask(previous.rows);
    const Lanes is_on_path = expand_mask(current.rows);
    reserve_depth(depth);
    for (std::size_t q = 0; q < rule_.size(); ++q) {
      const double t = rule_[q].position;
      const double inverse = 1 / (previous.fraction * (1 - t) + t);
      const double absent_term = current.fraction * (1 - t) * inverse;
      const double present_term = t * inverse;
      Lanes products = get_products(depth - 1)[q];
      for (int r = 0; r < batch_size; ++r) {
        products[r] *=
            absent_term * was_on_path[r] + present_term * is_on_path[r] + fraction * (1 - was_on_path[r]);
      }
      get_products(depth)[q] = products;
      Lanes& sums = get_sums(depth)[q];
      for (int r = 0; r < batch_size; ++r) sums[r] = leaf_value * products[r];
    }
  }

  /// Adds the subtree's contribution to the feature's `values`, minus the term that the feature's previous
  /// split on the path will add for the same leaves.
  void leave_node(Lanes& values) {
    const std::size_t depth = stack_.size() - 1;
    const FeatureState previous = stack_.back().previous;
    const FeatureState current = std::exchange(feature_states_[stack_.back().feature], previous);
    Lanes on_path_values{};
    Lanes off_path_values{};
    for (std::size_t q = 0; q < rule_.size(); ++q) {
      const auto [t, weight] = rule_[q];
      const double ancestor_term = (1 - previous.fraction) / (previous.fraction * (1 - t) + t);
      const double on_path_factor =
          weight * ((1 - current.fraction) / (current.fraction * (1 - t) + t) - ancestor_term);
      const double off_path_factor = weight * (-1 / (1 - t) - ancestor_term);
      const Lanes subtree_sums = get_sums(depth)[q];
      Lanes& parent_sums = get_sums(depth - 1)[q];
      for (int r = 0; r < batch_size; ++r) {
        on_path_values[r] += on_path_factor * subtree_sums[r];
        off_path_values[r] += off_path_factor * subtree_sums[r];
        parent_sums[r] += subtree_sums[r];
      }
    }
    const Lanes is_on_path = expand_mask(current.rows);
    const Lanes diverges = expand_mask(previous.rows & ~current.rows);
    for (int r = 0; r < batch_size; ++r)
      values[r] += is_on_path[r] * on_path_values[r] + diverges[r] * off_path_values[r];
    stack_.pop_back();
  }

  std::span<const QuadraturePoint> rule_;
  std::vector<FeatureState> feature_states_;
  std::vector<Frame> stack_;
  /// For each depth, the products and then the sums at every quadrature point.
  std::vector<Lanes> buffer_;
};

}  // namespace lichen::detail::trees
