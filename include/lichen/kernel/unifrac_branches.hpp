#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include <lichen/data/tree_edit.hpp>
#include <lichen/linalg/sparse.hpp>

namespace lichen::detail {

/// The branches on the paths from the root to a table's features.
///
/// A sample's mass on a branch is the branch's length times the fraction of the sample below it, or the
/// length alone if unweighted. Masses are rounded to integer multiples of `unit`, about 1e-15 of the largest
/// possible total, so that their sums are exact in any order, and equal samples have a distance of exactly 0.
struct Branches {
  struct Branch {
    int parent = 0;
    int subtree_end = 0;
    /// The length in multiples of `unit`.
    double scaled_length = 0;
  };

  Branches(const Tree& full_tree, const Ids& feature_ids, bool unweighted) : is_unweighted(unweighted) {
    require_unique(feature_ids, "feature");
    const Tree tree = prune(full_tree, feature_ids);
    require(tree.size() <= std::numeric_limits<int>::max(), DiagnosticCode::limit_exceeded, "tree",
            "`tree` has {} nodes, and UniFrac accepts at most {}", tree.size(),
            std::numeric_limits<int>::max());
    feature_tips = tree.find_tips(feature_ids);
    double max_total = 0;
    for (const Tree::Node& node : tree.nodes()) max_total += node.length;
    if (!is_unweighted) max_total = std::ranges::max(tree.root_distances());
    require(
        max_total > 1e-200, DiagnosticCode::missing_value, "tree",
        "UniFrac needs branch lengths, but all branches of `tree` above the table's features have length 0");
    unit = std::ldexp(1.0, std::ilogb(max_total) - 50);
    for (Index node = 0; node < tree.size(); ++node) {
      nodes.push_back({static_cast<int>(tree.parent(node)), static_cast<int>(tree.subtree_end(node)),
                       tree.length(node) / unit});
    }
  }

  bool is_unweighted;
  double unit = 1;
  /// The node of each feature.
  Indices feature_tips;
  std::vector<Branch> nodes;
};

/// A resumable traversal of the branches that one sample has, in descending order of node. It visits no other
/// branch, and stores little more than the order of the sample's tips.
class BranchTraversal {
 public:
  BranchTraversal() = default;

  BranchTraversal(const Branches& branches, const SparseRow& sample) : branches_(&branches), sample_(sample) {
    std::vector<std::uint64_t> keys;
    keys.reserve(sample.size());
    for (Index i = 0; i < sample.size(); ++i) {
      if (sample.values[i] > 0) keys.push_back(static_cast<std::uint64_t>(get_tip(i)) << 32 | i);
    }
    std::ranges::sort(keys);
    order_.reserve(keys.size());
    for (const std::uint64_t key : keys) order_.push_back(static_cast<std::uint32_t>(key));
    depth_ = std::accumulate(sample.values.begin(), sample.values.end(), 0.0);
    reset();
  }

  void reset() {
    remaining_tip_count_ = std::ssize(order_);
    node_ = next_tip_ = remaining_tip_count_ > 0 ? get_tip(order_.back()) : 0;
    stage_tip_count_ = 0;
    completed_.clear();
  }

  /// Calls visit(node, mass) for the unvisited branches down to `last_node`, which is at least 1.
  template <std::invocable<int, double> Visit>
  void advance_to(Index last_node, const Visit& visit) {
    const Branches::Branch* const nodes = branches_->nodes.data();
    // The sample has left the cache since the previous stage. Prefetching overlaps the misses.
    for (Index i = std::max<Index>(remaining_tip_count_ - stage_tip_count_, 0); i < remaining_tip_count_;
         ++i) {
      __builtin_prefetch(&sample_.columns[order_[i]]);
      __builtin_prefetch(&sample_.values[order_[i]]);
    }
    stage_tip_count_ = 0;
    while (node_ >= last_node) {
      if (node_ == next_tip_) {
        --remaining_tip_count_;
        ++stage_tip_count_;
        fraction_ = sample_.values[order_[remaining_tip_count_]] / depth_;
        next_tip_ = remaining_tip_count_ > 0 ? get_tip(order_[remaining_tip_count_ - 1]) : 0;
      }
      const Branches::Branch branch = nodes[node_];
      for (; !completed_.empty() && completed_.back().node < branch.subtree_end; completed_.pop_back()) {
        fraction_ += completed_.back().fraction;
      }
      visit(node_,
            std::rint(branches_->is_unweighted ? branch.scaled_length : branch.scaled_length * fraction_));
      // A parent that is also an ancestor of the next tip is visited after that tip.
      if (branch.parent <= next_tip_) completed_.push_back({node_, fraction_});
      node_ = std::max(branch.parent, next_tip_);
    }
  }

 private:
  struct Subtree {
    int node;
    double fraction;
  };

  [[nodiscard]] int get_tip(Index entry) const {
    return static_cast<int>(branches_->feature_tips[sample_.columns[entry]]);
  }

  const Branches* branches_ = nullptr;
  SparseRow sample_;
  /// The sample's positive entries, in ascending order of tip.
  std::vector<std::uint32_t> order_;
  double depth_ = 0;
  Index remaining_tip_count_ = 0;
  Index stage_tip_count_ = 0;
  int node_ = 0;
  int next_tip_ = 0;
  double fraction_ = 0;
  std::vector<Subtree> completed_;
};

}  // namespace lichen::detail
