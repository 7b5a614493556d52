#pragma once

#include <concepts>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/forest/grower.hpp>

namespace lichen::detail::trees {

/// Calls `visit(grower, tree_index, sums)` for every tree, and returns the `size` sums divided by the tree
/// count. Fixed blocks of trees are reduced in order, so the result is independent of the thread count.
template <Real Scalar, std::invocable<Grower<Scalar>&, Index, double*> Visit>
std::vector<double> average_over_trees(std::string_view task, const ForestContext<Scalar>& context,
                                       Index size, const Visit& visit) {
  using GrowerPointer = std::unique_ptr<Grower<Scalar>>;
  const Index tree_count = context.options.trees;
  const Blocks blocks{tree_count, (tree_count + 127) / 128};
  std::vector<double> totals(size);
  std::vector<std::optional<std::vector<double>>> pending_sums(blocks.count());
  Index reduced_count = 0;
  std::mutex mutex;
  parallel_for_with<GrowerPointer>(task, blocks.count(), [&](Index block, GrowerPointer& grower) {
    if (!grower) grower = std::make_unique<Grower<Scalar>>(context);
    std::vector<double> sums(size);
    for (Index tree_index = blocks[block].begin; tree_index < blocks[block].end(); ++tree_index) {
      throw_if_cancelled();
      visit(*grower, tree_index, sums.data());
    }
    const std::scoped_lock lock(mutex);
    pending_sums[block] = std::move(sums);
    for (; reduced_count < blocks.count() && pending_sums[reduced_count]; ++reduced_count) {
      for (Index i = 0; i < size; ++i) totals[i] += (*pending_sums[reduced_count])[i];
      pending_sums[reduced_count].reset();
    }
  });
  for (double& total : totals) total /= static_cast<double>(tree_count);
  return totals;
}

/// The forest's predictions for `rows`, in column-major order. The trees are not stored.
template <Real Scalar>
std::vector<double> predict_rows(const ForestContext<Scalar>& context, std::span<const Index> rows) {
  const Index output_count = context.response.output_count();
  const Index row_count = std::ssize(rows);
  const auto add_predictions = [&](Grower<Scalar>& grower, Index tree_index, double* sums) {
    grower.grow_tree(tree_index);
    grower.predict(rows, [&](Index i, const double* values) {
      for (Index k = 0; k < output_count; ++k) sums[k * row_count + i] += values[k];
    });
  };
  return average_over_trees({}, context, row_count * output_count, add_predictions);
}

}  // namespace lichen::detail::trees
