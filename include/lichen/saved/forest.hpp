#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <lichen/forest/forest.hpp>
#include <lichen/saved/file.hpp>

namespace lichen::detail {

/// A tree in breadth-first order. The children of split k are nodes 2k + 1 and 2k + 2, so no link is stored.
struct StoredTree {
  /// One per node. -1 marks a leaf.
  std::vector<std::int32_t> features{};
  /// One per split.
  std::vector<double> thresholds{};
  /// One per leaf.
  std::vector<std::int32_t> weights{};
  /// DecisionTree::output_count per leaf.
  std::vector<double> values{};
};

template <>
struct SavedForm<StoredTree> {
  using T = StoredTree;
  static auto fields() {
    return std::tuple(Field{"features", &T::features}, Field{"thresholds", &T::thresholds},
                      Field{"weights", &T::weights}, Field{"values", &T::values});
  }
};

template <>
struct SavedForm<DecisionTree> {
  /// Trees can be written in parallel because they do not refer to the writer's sample matrices.
  static constexpr bool in_parallel = true;

  static StoredTree to_stored(const DecisionTree& tree) {
    const std::size_t split_count = tree.nodes.size() / 2;
    StoredTree flat{std::vector<std::int32_t>(2 * split_count + 1), std::vector<double>(split_count)};
    flat.weights.reserve(split_count + 1);
    flat.values.reserve(tree.values.size());
    std::vector<std::int32_t> queue(2 * split_count + 1);
    for (std::size_t i = 0, split = 0; i < queue.size(); ++i) {
      const DecisionTree::Node& node = tree.nodes[queue[i]];
      flat.features[i] = std::max(node.feature, -1);
      if (node.is_leaf()) {
        flat.weights.push_back(node.weight);
        for (Index k = 0; k < tree.output_count; ++k) flat.values.push_back(tree.get_leaf_values(node)[k]);
        continue;
      }
      flat.thresholds.at(split++) = node.threshold;
      queue[2 * split - 1] = node.next;
      queue[2 * split] = node.next + 1;
    }
    return flat;
  }

  static DecisionTree make(StoredTree flat) {
    constexpr auto code = DiagnosticCode::malformed_file;
    const Index leaf_count = std::ssize(flat.weights);
    require(std::ssize(flat.thresholds) == leaf_count - 1 && std::ssize(flat.features) == 2 * leaf_count - 1,
            code, "model", "a tree with {} leaves has {} splits and {} nodes, expected {} and {}", leaf_count,
            flat.thresholds.size(), flat.features.size(), leaf_count - 1, 2 * leaf_count - 1);
    Index marked_count = 0;
    for (const std::int32_t feature : flat.features) marked_count += feature < 0 ? 1 : 0;
    require(marked_count == leaf_count, code, "model", "a tree has {} nodes marked as leaves, expected {}",
            marked_count, leaf_count);
    const Index output_count = std::ssize(flat.values) / leaf_count;
    require(output_count > 0 && output_count * leaf_count == std::ssize(flat.values), code, "model",
            "a tree has {} leaf values, expected a positive multiple of its {} leaves", flat.values.size(),
            leaf_count);

    DecisionTree tree{std::vector<DecisionTree::Node>(flat.features.size()), std::move(flat.values),
                      output_count};
    auto leaf = static_cast<std::int32_t>(leaf_count);
    std::int32_t split = leaf - 1;
    for (Index i = std::ssize(tree.nodes) - 1; i >= 0; --i) {
      if (flat.features[i] < 0) {
        --leaf;
        require(flat.weights[leaf] > 0, code, "model", "leaf {} has weight {}, expected a positive weight",
                leaf, flat.weights[leaf]);
        tree.nodes[i] = {.next = leaf, .weight = flat.weights[leaf]};
        continue;
      }
      const std::int32_t left_child = 2 * --split + 1;
      require(left_child > i, code, "model", "node {} has the left child {}, expected a higher index", i,
              left_child);
      constexpr Index max_weight = std::numeric_limits<std::int32_t>::max();
      const Index weight = Index{tree.nodes[left_child].weight} + tree.nodes[left_child + 1].weight;
      require(weight <= max_weight, code, "model", "node {} has weight {}, expected at most {}", i, weight,
              max_weight);
      tree.nodes[i] = {flat.thresholds[split], flat.features[i], left_child,
                       static_cast<std::int32_t>(weight)};
    }
    return tree;
  }
};

template <>
struct SavedForm<SplitRule> : SavedByName<split_rule_names> {};

template <>
struct SavedForm<ForestOptions> {
  using T = ForestOptions;
  static T make_default() { return {}; }
  static auto fields() {
    return std::tuple(Field{"trees", &T::trees}, Field{"mtry", &T::mtry}, Field{"split_rule", &T::split_rule},
                      Field{"node_size", &T::node_size}, Field{"max_depth", &T::max_depth},
                      Field{"sample_fraction", &T::sample_fraction}, Field{"replace", &T::replace},
                      Field{"balanced", &T::balanced}, Field{"seed", &T::seed});
  }
};

template <Double Scalar>
struct SavedForm<BasicForestFit<Scalar>> {
  using T = BasicForestFit<Scalar>;
  static std::string kind() { return "forest"; }
  static auto fields() {
    return std::tuple(Field{"trees", &T::trees}, Field{"features", &T::features},
                      Field{"options", &T::options},
                      Field{"out_of_bag_error", [](const T& forest) { return forest.out_of_bag().error; }});
  }
  static T make(const LoadOptions& load_options, std::vector<DecisionTree> trees, Index feature_count,
                const ForestOptions& options, double out_of_bag_error) {
    constexpr auto code = DiagnosticCode::malformed_file;
    require(feature_count > 0, code, "model", "the forest has {} features, expected at least 1",
            feature_count);
    require_dimension(feature_count, load_options);
    for (const DecisionTree& tree : trees) {
      require(tree.output_count == trees[0].output_count, code, "model",
              "a tree has {} outputs, expected {} as in the first tree", tree.output_count,
              trees[0].output_count);
      for (const DecisionTree::Node& node : tree.nodes) {
        require(node.feature < feature_count, code, "model",
                "a tree splits on feature {}, expected an index below {}", node.feature, feature_count);
      }
    }
    return {std::move(trees), feature_count, options, {.error = out_of_bag_error}};
  }
};

}  // namespace lichen::detail
