#include <lichen/data/tree_distance.hpp>
#include <lichen/stats/tree_linkage.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/trees.hpp"

using namespace lichen;

namespace {

/// The largest difference of a merge's height from its clusters' distance, or from the minimum distance.
double compute_linkage_error(const Dendrogram& dendrogram, const Matrix& distances) {
  const Index item_count = distances.rows();
  double error = 0;
  for (Index step = 0; step < item_count - 1; ++step) {
    const Indices codes = dendrogram.cut_into(item_count - step).codes();
    Matrix max_distances = Matrix::Zero(item_count - step, item_count - step);
    for (Index i = 0; i < item_count; ++i) {
      for (Index j = 0; j < item_count; ++j)
        max_distances(codes[i], codes[j]) = std::max(max_distances(codes[i], codes[j]), distances(i, j));
    }
    max_distances.diagonal().setConstant(1e9);
    const auto [first, second, height] = dendrogram.merges().at(step);
    error = std::max({error, std::abs(height - max_distances.minCoeff()),
                      std::abs(height - max_distances(codes[first], codes[second]))});
  }
  return error;
}

}  // namespace

TEST_CASE("each complete-linkage merge joins the closest clusters, with and without ties") {
  for (Seed seed = 0; seed < 20; ++seed) {
    Matrix distances = make_normal_matrix(30, 30, seed).cwiseAbs();
    if (seed % 2 == 1) distances = (2 * distances).array().round();
    mirror_lower(distances);
    CHECK(compute_linkage_error(compute_complete_linkage(PairDistances<double>(distances)), distances) == 0);
  }
}

TEST_CASE("complete linkage on a tree equals that of its patristic distances") {
  for (Seed seed = 0; seed < 300; ++seed) {
    std::vector<Tree::Node> nodes = make_irregular_tree(2 + static_cast<Index>(seed % 100), seed).nodes();
    for (Tree::Node& node : nodes)
      node.length = seed % 3 == 0 ? std::round(2 * node.length) : std::pow(node.length, seed % 5 + 1);
    const Tree tree(nodes);
    CHECK(compute_linkage_error(compute_complete_linkage(tree), tip_distances(tree, tree.tip_ids())) < 1e-13);
  }
}

TEST_CASE("a dendrogram is cut by height or by count") {
  const std::vector<float> points{0, 10, 1, 12, 4};
  PairDistances<float> distances(5);
  for (Index i = 0; i < 5; ++i) {
    for (Index j = 0; j < i; ++j) distances(i, j) = std::abs(points[i] - points[j]);
  }
  const Dendrogram dendrogram = compute_complete_linkage(distances);
  CHECK(dendrogram.height() == 12);
  CHECK(dendrogram.cut_at(0.5).codes() == Indices{0, 1, 2, 3, 4});
  CHECK(dendrogram.cut_at(2).codes() == Indices{0, 1, 0, 1, 2});
  CHECK(dendrogram.cut_into(2).codes() == Indices{0, 1, 0, 1, 0});
  CHECK(compute_complete_linkage(PairDistances<float>(1)).cut_at(1).codes() == Indices{0});
  CHECK_INPUT_ERROR(out_of_range, "cluster_count", dendrogram.cut_into(6));
  distances(3, 1) = std::nanf("");
  CHECK_INPUT_ERROR(not_finite, "distances", compute_complete_linkage(distances));
}
