#include <bit>

#include <lichen/importance/permutation.hpp>
#include <lichen/importance/tree_shap.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/outcomes.hpp"

using namespace lichen;

namespace {

/// The tree's prediction given the features in `known_mask`. The others are marginalised by training weight.
double compute_expected_prediction(const DecisionTree& tree, Index index, const Vector& x,
                                   unsigned known_mask, Index output) {
  const DecisionTree::Node& node = tree.nodes[index];
  if (node.is_leaf()) return tree.get_leaf_values(node)[output];
  const auto evaluate_child = [&](Index side) {
    return compute_expected_prediction(tree, node.next + side, x, known_mask, output);
  };
  if (((known_mask >> node.feature) & 1U) != 0)
    return evaluate_child(x[node.feature] > node.threshold ? 1 : 0);
  return (tree.nodes[node.next].weight * evaluate_child(0) +
          tree.nodes[node.next + 1].weight * evaluate_child(1)) /
         node.weight;
}

/// Shapley's formula over every subset of the features.
Vector compute_exact_shapley(int feature_count, const auto& evaluate_subset) {
  Vector values = Vector::Zero(feature_count);
  for (unsigned set = 0; set < (1U << feature_count); ++set) {
    const int size = std::popcount(set);
    for (int j = 0; j < feature_count; ++j) {
      if (((set >> j) & 1U) != 0) continue;
      values[j] += std::tgamma(size + 1) * std::tgamma(feature_count - size) /
                   std::tgamma(feature_count + 1) * (evaluate_subset(set | (1U << j)) - evaluate_subset(set));
    }
  }
  return values;
}

Index compute_depth(const DecisionTree& tree, Index index = 0) {
  const DecisionTree::Node& node = tree.nodes[index];
  return node.is_leaf() ? 0
                        : 1 + std::max(compute_depth(tree, node.next), compute_depth(tree, node.next + 1));
}

/// 3 x0 - x1 + x1 x2. It ignores any further features.
struct PolynomialModel {
  [[nodiscard]] static Vector predict(const SampleMatrix& samples) {
    const Matrix x = samples.dense();
    return 3 * x.col(0) - x.col(1) + x.col(1).cwiseProduct(x.col(2));
  }
};

}  // namespace

TEST_CASE("TreeSHAP equals Shapley's formula on small trees") {
  const Matrix x = make_normal_matrix(70, 6, 1);
  const Matrix rows = make_normal_matrix(35, 6, 2);
  for (const Outcome& outcome :
       {Outcome(Vector(PolynomialModel::predict(x))), Outcome(make_cyclic_labels(70, 3))}) {
    for (const Index depth : {1, 3, 0}) {
      const ForestFit forest = RandomForest({.trees = 3, .node_size = 1, .max_depth = depth}).fit(x, outcome);
      const Index output = forest.output_count() / 2;
      const Matrix actual = tree_shap(forest, rows, output).values;
      for (Index i = 0; i < rows.rows(); ++i) {
        const Vector row = rows.row(i);
        const Vector expected = compute_exact_shapley(6, [&](unsigned known_mask) {
          double sum = 0;
          for (const DecisionTree& tree : forest.trees())
            sum += compute_expected_prediction(tree, 0, row, known_mask, output);
          return sum / 3;
        });
        REQUIRE(compute_relative_error(actual.row(i).transpose(), expected) < 1e-12);
      }
    }
  }
}

TEST_CASE("TreeSHAP sums to the prediction on deep trees from sparse tables") {
  for (const auto& [density, min_depth] : {std::pair(0.05, 50), std::pair(0.001, 400)}) {
    const SampleMatrix x = make_random_counts(2000, 1500, density, 3);
    const ForestFit forest = RandomForest({.trees = 4, .mtry = 100}).fit(x, make_cyclic_labels(2000));
    CHECK(compute_depth(forest.trees()[0]) > min_depth);
    // Dense rows diverge from the trees' longest paths at nearly every split, which is the worst case.
    for (const SampleMatrix& rows :
         {x.select_rows(all_indices(40)), SampleMatrix(make_random_counts(8, 1500, 0.9, 4))}) {
      const ShapleyValues shapley = run_on_threads(3, [&] { return tree_shap(forest, rows); });
      const Vector differences = shapley.values.rowwise().sum() - forest.predict(rows).col(1);
      CHECK((differences.array() + shapley.baseline).abs().maxCoeff() < 1e-12);
      CHECK(run_on_threads(1, [&] { return tree_shap(forest, rows); }).values == shapley.values);
    }
  }
}

TEST_CASE("sampled Shapley values converge to the exact ones, and sum exactly to the prediction") {
  const Matrix x = make_normal_matrix(3, 4, 5);
  const Matrix background = make_normal_matrix(7, 4, 6);
  const ShapleyValues sampled =
      sampled_shapley(PolynomialModel{}, x, background, {.permutation_count = 2100});
  CHECK_THAT(sampled.baseline, WithinAbs(PolynomialModel::predict(background).mean(), 1e-12));
  for (Index i = 0; i < 3; ++i) {
    const Vector exact = compute_exact_shapley(4, [&](unsigned known_mask) {
      Matrix mixed = background;
      for (int j = 0; j < 4; ++j) {
        if (((known_mask >> j) & 1U) != 0) mixed.col(j).setConstant(x(i, j));
      }
      return PolynomialModel::predict(mixed).mean();
    });
    CHECK((sampled.values.row(i).transpose() - exact).cwiseAbs().maxCoeff() < 0.06);
    CHECK(sampled.values(i, 3) == 0);
    CHECK_THAT(sampled.values.row(i).sum() + sampled.baseline,
               WithinAbs(PolynomialModel::predict(x)[i], 1e-11));
  }
}

TEST_CASE("permutation importance of a known function is twice the variance of the permuted terms") {
  const Matrix x = make_normal_matrix(5000, 4, 7);
  const Vector y = PolynomialModel::predict(x);
  const Vector scores = permutation_importance(PolynomialModel{}, x, y);
  CHECK(compute_relative_error(scores, Vector{{18.0, 4.0, 2.0, 0.0}}) < 0.04);
  CHECK(scores[3] == 0);
  const Groups groups{{"pair", "rest"}, {{1, 2}, {3}}};
  CHECK(compute_relative_error(permutation_importance(PolynomialModel{}, x, y, {.groups = groups}),
                               Vector{{4.0, 0.0}}) < 0.1);
}

TEST_CASE("permutation importance uses a custom loss") {
  const Matrix x = make_normal_matrix(50, 4, 8);
  const Vector y = PolynomialModel::predict(x);
  const auto compute_doubled_loss = [](const Matrix& predictions, const Outcome& outcome) {
    return 2 * compute_squared_loss(predictions, outcome);
  };
  CHECK(permutation_importance(PolynomialModel{}, x, y, {.loss = compute_doubled_loss}) ==
        2 * permutation_importance(PolynomialModel{}, x, y));
}
