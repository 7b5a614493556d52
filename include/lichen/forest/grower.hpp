#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <lichen/forest/histogram_search.hpp>
#include <lichen/forest/pairwise_search.hpp>
#include <lichen/forest/tree.hpp>

namespace lichen::detail::trees {

/// The read-only inputs that all trees of a forest share. It owns neither the data nor the response.
template <Real Scalar>
struct ForestContext {
  ForestContext(const RankedData<Scalar>& ranked_data, const Response& response_view,
                std::span<const Index> training_rows, const ForestOptions& requested_options)
      : data(ranked_data),
        response(response_view),
        options(resolve_options(requested_options, data.feature_count(), response.class_count > 0)),
        bootstrap(data, response, training_rows, options) {}

  const RankedData<Scalar>& data;
  Response response;
  ForestOptions options;
  Bootstrap<Scalar> bootstrap;
};

/// Grows trees one at a time, reusing its buffers. A tree depends only on the context and its index.
template <Real Scalar>
class Grower {
 public:
  explicit Grower(const ForestContext<Scalar>& context)
      : pairwise_search_(context.data, context.options.split_rule),
        histogram_search_(context.data, context.response, context.options.split_rule),
        context_(context),
        node_(context.response),
        reader_(context.data.sample_count()),
        features_(context.data.feature_count()),
        tree_{.output_count = context.response.output_count()} {}

  /// The reference is valid until the next call.
  const DecisionTree& grow_tree(Index tree_index) {
    RandomStream random(context_.options.seed, "tree", tree_index);
    context_.bootstrap.draw_bag(random, draw_counts_, bag_);
    partition_buffer_.resize(std::max(partition_buffer_.size(), bag_.size()));
    std::iota(features_.begin(), features_.end(), 0);
    tree_.nodes.assign(1, {});
    tree_.values.clear();
    leaf_count_ = 0;
    stack_.assign(1, {0, 0, static_cast<std::int32_t>(bag_.size()), 0});
    while (!stack_.empty()) {
      const PendingNode pending = stack_.back();
      stack_.pop_back();
      grow_node(pending, random);
    }
    return tree_;
  }

  /// The training rows outside the last tree's bag.
  [[nodiscard]] Indices find_out_of_bag_rows() const {
    return context_.bootstrap.find_out_of_bag_rows(draw_counts_);
  }

  /// Calls `on_leaf(i, the last tree's prediction for rows[i])` for each i.
  template <std::invocable<Index, const double*> OnLeaf>
  void predict(std::span<const Index> rows, const OnLeaf& on_leaf) const {
    const auto goes_right = [&data = context_.data, rows](const DecisionTree::Node& node, Index i) {
      return data.column(node.feature)[static_cast<Row>(rows[i])] > node.bin;
    };
    tree_.route_rows(std::ssize(rows), goes_right, on_leaf);
  }

 private:
  /// A node whose draws are `bag_[begin, end)`.
  struct PendingNode {
    std::int32_t index;
    std::int32_t begin;
    std::int32_t end;
    std::int32_t depth;
  };

  struct Partition {
    int left_count;
    Cut cut;
  };

  void grow_node(const PendingNode& pending, RandomStream& random) {
    const std::span<Draw> draws(bag_.data() + pending.begin, bag_.data() + pending.end);
    const ForestOptions& options = context_.options;
    node_.assign(draws);
    const bool is_terminal = node_.is_pure() || node_.weight() <= options.node_size ||
                             (options.max_depth > 0 && pending.depth == options.max_depth);
    const Split split = is_terminal ? Split{} : find_split(random);
    if (split.feature < 0) {
      tree_.nodes[pending.index] = {.next = leaf_count_++, .weight = node_.weight()};
      for (Index k = 0; k < tree_.output_count; ++k) tree_.values.push_back(0);
      node_.write_prediction(&tree_.values[tree_.values.size() - tree_.output_count]);
      return;
    }
    const auto [left_count, cut] = partition_draws(draws, split);
    const std::int32_t middle = pending.begin + left_count;
    const auto left_child = static_cast<std::int32_t>(tree_.nodes.size());
    tree_.nodes[pending.index] = {cut.threshold, split.feature, left_child, node_.weight(), cut.bin};
    tree_.nodes.emplace_back();
    tree_.nodes.emplace_back();
    stack_.push_back({left_child + 1, middle, pending.end, pending.depth + 1});
    stack_.push_back({left_child, pending.begin, middle, pending.depth + 1});
  }

  /// A partial Fisher-Yates shuffle. The random order also breaks ties between features.
  [[gnu::flatten]] std::span<const std::int32_t> draw_features(RandomStream& random) {
    const std::span<std::int32_t> features = features_;
    const Index mtry = context_.options.mtry;
    RandomStream local_random = random;  // A local copy stays in registers.
    for (Index i = 0; i < mtry; ++i)
      std::swap(features[i], features[i + local_random.uniform_index(std::ssize(features) - i)]);
    random = local_random;
    return features.first(mtry);
  }

  Split find_split(RandomStream& random) {
    const std::span<const std::int32_t> features = draw_features(random);
    if (node_.is_numeric()) node_.quantise_residuals();
    return pairwise_search_.is_applicable(node_) ? pairwise_search_.find_split(node_, features, random)
                                                 : histogram_search_.find_split(node_, features, random);
  }

  /// A stable partition of `draws`. With SplitRule::best, the cut is midway between the two sides.
  Partition partition_draws(std::span<Draw> draws, const Split& split) {
    const RankedColumn<Scalar>& column = context_.data.column(split.feature);
    Draw* const right_draws = partition_buffer_.data();
    const int threshold = split.bin;
    int left_count = 0;
    // The distance from the threshold to each side's nearest bin. The other side's distances wrap around.
    unsigned left_gap = max_bins;
    unsigned right_gap = max_bins;
    reader_.read_bins(column, std::ssize(draws), [&](const auto get_bin) -> void {
      for (int i = 0; i < std::ssize(draws); ++i) {
        const Draw draw = draws[i];
        const int bin = get_bin(draw.row);
        draws[left_count] = right_draws[i - left_count] = draw;
        left_count += bin <= threshold ? 1 : 0;
        left_gap = std::min(left_gap, static_cast<unsigned>(threshold - bin));
        right_gap = std::min(right_gap, static_cast<unsigned>(bin - threshold - 1));
      }
    });
    std::copy(right_draws, right_draws + (std::ssize(draws) - left_count), draws.begin() + left_count);
    if (context_.options.split_rule == SplitRule::extra_trees) left_gap = right_gap = 0;
    return {left_count, column.find_cut(threshold - static_cast<int>(left_gap),
                                        threshold + 1 + static_cast<int>(right_gap))};
  }

  PairwiseSearch<Scalar> pairwise_search_;
  HistogramSearch<Scalar> histogram_search_;
  const ForestContext<Scalar>& context_;
  NodeSamples node_;
  ColumnReader<Scalar> reader_;
  std::vector<std::uint16_t> draw_counts_;
  std::vector<Draw> bag_;
  std::vector<Draw> partition_buffer_;
  std::vector<std::int32_t> features_;
  std::vector<PendingNode> stack_;
  DecisionTree tree_;
  std::int32_t leaf_count_ = 0;
};

}  // namespace lichen::detail::trees
