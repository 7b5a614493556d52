#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>
#include <vector>

#include <lichen/forest/forest.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/outcomes.hpp"

using namespace lichen;

namespace {

/// The outcome as columns whose sum of squares is its impurity.
Matrix make_impurity_columns(const Outcome& outcome) {
  if (outcome.get_if_labels() == nullptr) return outcome.numbers();
  Matrix columns = Matrix::Zero(outcome.size(), outcome.output_count());
  for (Index i = 0; i < outcome.size(); ++i) columns(i, outcome.get_if_labels()->codes()[i]) = 1;
  return columns;
}

/// Checks every node of a tree against the definitions, given the rows that reach it, with duplicates.
struct TreeChecker {
  const Matrix& x;
  const Matrix y;
  const DecisionTree& tree;
  const ForestOptions options;

  [[nodiscard]] double compute_mean(const Indices& rows, Index k) const {
    double sum = 0;
    for (const Index i : rows) sum += y(i, k);
    return sum / static_cast<double>(rows.size());
  }

  [[nodiscard]] double compute_impurity(const Indices& rows) const {
    double sum = 0;
    for (Index k = 0; k < y.cols(); ++k) {
      const double centre = compute_mean(rows, k);
      for (const Index i : rows) sum += (y(i, k) - centre) * (y(i, k) - centre);
    }
    return sum;
  }

  [[nodiscard]] std::array<Indices, 2> split_rows(const Indices& rows, Index feature,
                                                  double threshold) const {
    std::array<Indices, 2> parts;
    for (const Index i : rows) parts.at(x(i, feature) > threshold ? 1 : 0).push_back(i);
    return parts;
  }

  /// Infinite if no split is possible.
  [[nodiscard]] double compute_min_impurity(const Indices& rows) const {
    double min_impurity = std::numeric_limits<double>::infinity();
    for (Index j = 0; j < x.cols(); ++j) {
      std::set<double> thresholds;
      for (const Index i : rows) thresholds.insert(x(i, j));
      thresholds.erase(std::prev(thresholds.end()));
      for (const double threshold : thresholds) {
        const auto [left, right] = split_rows(rows, j, threshold);
        min_impurity = std::min(min_impurity, compute_impurity(left) + compute_impurity(right));
      }
    }
    return min_impurity;
  }

  void check_node(Index index, const Indices& rows) const {
    const DecisionTree::Node& node = tree.nodes[index];
    REQUIRE(node.weight == std::ssize(rows));
    if (node.is_leaf()) {
      for (Index k = 0; k < y.cols(); ++k)
        REQUIRE_THAT(tree.get_leaf_values(node)[k], WithinAbs(compute_mean(rows, k), 1e-12));
      REQUIRE((node.weight <= options.node_size || compute_impurity(rows) < 1e-20 ||
               std::isinf(compute_min_impurity(rows))));
      return;
    }
    const auto [left, right] = split_rows(rows, node.feature, node.threshold);
    REQUIRE((node.weight > options.node_size && !left.empty() && !right.empty()));
    if (options.split_rule == SplitRule::best) {
      REQUIRE(compute_impurity(left) + compute_impurity(right) <=
              compute_min_impurity(rows) + 1e-6 * compute_impurity(rows));
    }
    check_node(node.next, left);
    check_node(node.next + 1, right);
  }
};

Indices draw_first_bag(const Matrix& x, const Outcome& outcome, const ForestOptions& options) {
  using namespace detail::trees;
  const RankedData<double> data = rank_samples<double>(x);
  RandomStream random(options.seed, "tree", 0);
  std::vector<std::uint16_t> counts;
  std::vector<Draw> bag;
  make_forest_context(data, outcome, all_indices(x.rows()), options).bootstrap.draw_bag(random, counts, bag);
  Indices rows;
  for (const Draw& draw : bag) rows.insert(rows.end(), draw.weight, draw.row);
  return rows;
}

}  // namespace

TEST_CASE("every split is optimal, for each search and each column format") {
  // Covers row-major bins, several feature batches, histograms, and sparse columns with and without dense
  // bins.
  const std::vector<Matrix> tables{
      make_normal_matrix(60, 5, 1),
      make_normal_matrix(50, 64, 2),
      (2 * make_normal_matrix(40, 150, 3)).array().round(),
      make_normal_matrix(250, 3, 4),
      (3 * make_normal_matrix(700, 4, 5)).array().round(),
      Matrix(make_random_counts(400, 12, 0.1, 6)),
      Matrix(make_random_counts(900, 90, 0.01, 7)) - Matrix(make_random_counts(900, 90, 0.004, 8))};
  Seed seed = 0;
  for (const Matrix& x : tables) {
    const Index sample_count = x.rows();
    const Vector numbers = make_normal_matrix(sample_count, 1, ++seed) + 0.1 * x.col(0);
    const std::vector<Outcome> outcomes{
        numbers, make_labels(sample_count, [&](Index i) { return numbers[i] > 0.5; }),
        make_labels(sample_count, [&](Index i) { return std::clamp(numbers[i] + 2, 0.0, 3.0); })};
    for (const Outcome& outcome : outcomes) {
      for (const SplitRule rule : {SplitRule::best, SplitRule::extra_trees}) {
        const ForestOptions options{
            .trees = 1, .mtry = x.cols(), .split_rule = rule, .node_size = 2, .seed = ++seed};
        const ForestFit forest = RandomForest(options).fit(x, outcome);
        CAPTURE(sample_count, outcome.output_count(), rule);
        TreeChecker{x, make_impurity_columns(outcome), forest.trees()[0], options}.check_node(
            0, draw_first_bag(x, outcome, options));
      }
    }
  }
}

TEST_CASE("ties between features, and between thresholds, are broken at random") {
  for (const Index sample_count : {12, 600}) {
    // The middle third is one class, so the splits at its two ends tie. Column 1 is reversed.
    Matrix x(sample_count, 3);
    for (Index i = 0; i < sample_count; ++i)
      x.row(i).setConstant(std::floor(3.0 * static_cast<double>(i) / static_cast<double>(sample_count)));
    x.col(1) = 2 - x.col(1).array();
    const Labels labels = make_labels(sample_count, [&](Index i) { return x(i, 0) == 1; });
    for (const Outcome& outcome : {Outcome(labels), Outcome(Vector(0.1 * labels.indicators()))}) {
      const ForestFit forest =
          RandomForest({.trees = 1200, .mtry = 3, .max_depth = 1, .replace = false}).fit(x, outcome);
      Matrix split_counts = Matrix::Zero(3, 2);
      for (const DecisionTree& tree : forest.trees())
        ++split_counts(tree.nodes[0].feature, tree.nodes[0].threshold > 1 ? 1 : 0);
      CAPTURE(sample_count, split_counts);
      CHECK((split_counts.array() - 200).square().sum() / 200 <
            20.5);  // The 99.9% quantile of chi-squared(5).
    }
  }
}

TEST_CASE("an extremely randomised threshold is uniform in the values, not the ranks") {
  for (const Index sample_count : {9, 900}) {
    Matrix x(sample_count, 1);
    for (Index i = 0; i < sample_count; ++i) x(i, 0) = std::array{0.0, 1.0, 10.0}.at(i % 3);
    const ForestFit forest =
        RandomForest({.trees = 3000, .split_rule = SplitRule::extra_trees, .max_depth = 1, .replace = false})
            .fit(x, make_cyclic_labels(sample_count));
    const auto low_count = std::ranges::count_if(
        forest.trees(), [](const DecisionTree& tree) { return tree.nodes[0].threshold < 1; });
    CHECK_THAT(static_cast<double>(low_count), WithinAbs(300, 55));
  }
}

TEST_CASE("many distinct values map to 256 quantile bins, and a frequent value uses only one") {
  Matrix x = make_normal_matrix(20400, 1, 9);
  x.topRows(10200).setConstant(0.25);
  const auto data = detail::trees::rank_samples<double>(x);
  const detail::trees::RankedColumn<double>& column = data.column(0);
  REQUIRE(column.bin_count() == 256);
  Indices bin_sizes(256);
  for (int i = 0; i < x.rows(); ++i) {
    const int bin = column[i];
    ++bin_sizes[bin];
    REQUIRE((bin == 255 || x(i, 0) <= column.find_cut(bin, bin + 1).threshold));
    REQUIRE((bin == 0 || x(i, 0) > column.find_cut(bin - 1, bin).threshold));
  }
  std::ranges::sort(bin_sizes);
  CHECK(bin_sizes[255] == 10200);
  CHECK(bin_sizes[254] <= 1.5 * 20400 / 256);
}

TEST_CASE("adjacent and extreme floating-point values can be split") {
  const double max_value = std::numeric_limits<double>::max();
  const Vector x{
      {-max_value, 0.0, 5e-324, 1.0, std::nextafter(1.0, 2.0), std::nextafter(max_value, 0.0), max_value}};
  const Labels labels = make_cyclic_labels(7);
  for (const SplitRule rule : {SplitRule::best, SplitRule::extra_trees}) {
    CHECK(RandomForest({.trees = 5, .split_rule = rule, .replace = false}).fit(x, labels).predict(x).col(1) ==
          labels.indicators());
  }
}

TEST_CASE("a bag follows the sampling options") {
  const Matrix x = make_normal_matrix(100, 2, 10);
  const Labels labels = make_labels(100, [](Index i) { return i % 5 == 0; });
  const Indices balanced = draw_first_bag(x, labels, {.balanced = true});
  CHECK(balanced.size() == 40);
  CHECK(std::ranges::count(select(labels.codes(), balanced), 1) == 20);

  const Indices subset = draw_first_bag(x, labels, {.sample_fraction = 0.3, .replace = false});
  CHECK(subset.size() == 30);
  CHECK(std::set(subset.begin(), subset.end()).size() == 30);

  const Indices paired = draw_first_bag(x, {labels, make_cyclic_labels(100, 50)}, {});
  CHECK(paired.size() == 100);
  for (Index i = 0; i < 50; ++i) CHECK(std::ranges::count(paired, i) == std::ranges::count(paired, i + 50));
}
