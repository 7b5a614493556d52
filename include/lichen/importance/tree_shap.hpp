#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include <lichen/forest/forest.hpp>
#include <lichen/importance/shapley.hpp>
#include <lichen/importance/tree_explainer.hpp>

namespace lichen {

namespace detail::trees {

/// Calls `on_batch(batch index, rows, values)` from any thread. `values[feature]` is summed over trees.
template <Real Scalar, Double Value = double,
          std::invocable<Index, Range, std::span<const typename TreeExplainer<Value>::Lanes>> OnBatch>
void explain_batches(const BasicForestFit<Scalar>& forest, const BasicSampleMatrix<Scalar>& x, Index output,
                     const OnBatch& on_batch) {
  using Explainer = TreeExplainer<Value>;
  require_size("x", "features", x.cols(), forest.features());
  require_between("output", output, 0, forest.output_count() - 1);
  Indices point_counts;
  for (const DecisionTree& tree : forest.trees())
    point_counts.push_back(Explainer::count_quadrature_points(tree));
  // Indexed by point count. Only the rules that some tree needs are computed.
  std::vector<std::vector<QuadraturePoint>> rules(std::ranges::max(point_counts) + 1);
  for (const Index point_count : point_counts) {
    if (std::ssize(rules[point_count]) < point_count)
      rules[point_count] = compute_gauss_legendre_rule(point_count);
  }
  const Blocks batches{x.rows(), Explainer::batch_size};
  parallel_for_with<Explainer>(
      "Computing Shapley values", batches.count(), [&](Index batch, Explainer& explainer) {
        const BasicMatrix<Scalar> rows = x.dense_rows(batches[batch]);
        std::vector<typename Explainer::Lanes> inputs(x.cols());
        std::vector<typename Explainer::Lanes> values(x.cols());
        for (Index j = 0; j < x.cols(); ++j) std::copy_n(&rows(0, j), rows.rows(), inputs[j].begin());
        for (std::size_t t = 0; t < point_counts.size(); ++t) {
          throw_if_cancelled();
          explainer.add_shapley_values(forest.trees()[t], output, rules[point_counts[t]], inputs, values);
        }
        on_batch(batch, batches[batch], values);
      });
}

}  // namespace detail::trees

/// Exact path-dependent TreeSHAP values (Lundberg et al. 2020) for column `output` of the forest's
/// predictions. std::nullopt selects the last column: the positive class of two. The baseline is the mean
/// prediction over the trees' bootstrap samples. The values are double for either `Scalar`.
template <Real Scalar>
ShapleyValues tree_shap(const BasicForestFit<Scalar>& forest,
                        const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                        std::optional<Index> output = {}) {
  const Index column = output.value_or(forest.output_count() - 1);
  const auto tree_count = static_cast<double>(forest.trees().size());
  ShapleyValues shapley{allocate_pairwise(x.rows(), x.cols())};
  const auto store_batch = [&](Index /*batch*/, Range rows, const auto& values) -> void {
    for (Index j = 0; j < x.cols(); ++j) {
      for (Index r = 0; r < rows.size; ++r) shapley.values(rows.begin + r, j) = values[j][r] / tree_count;
    }
  };
  detail::trees::explain_batches(forest, x, column, store_batch);
  for (const DecisionTree& tree : forest.trees()) {
    double sum = 0;
    for (const DecisionTree::Node& node : tree.nodes) {
      if (node.is_leaf()) sum += node.weight * tree.get_leaf_values(node)[column];
    }
    shapley.baseline += sum / tree.nodes[0].weight / tree_count;
  }
  return shapley;
}

}  // namespace lichen
