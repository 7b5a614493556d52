#include <lichen/data/tree_edit.hpp>
#include <lichen/io/newick.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/trees.hpp"

using namespace lichen;

TEST_CASE("a tree stores its nodes in preorder and keeps the order of siblings") {
  const Tree tree({{}, {0, 1, "x"}, {0, 2, "c"}, {1, 3, "a"}, {1, 4, "b"}});
  CHECK(tree.tip_ids() == Ids{"a", "b", "c"});
  CHECK(tree.children(0) == Indices{1, 4});
  CHECK(tree.root_distances() == std::vector<double>{0, 1, 4, 5, 2});
  CHECK_THAT(CHECK_INPUT_ERROR(unmatched_ids, "tree", tree.find_tips({"x", "a", "z"})), contains("'x', 'z'"));
}

TEST_CASE("invalid trees are rejected") {
  CHECK_INPUT_ERROR(invalid_value, "tree", Tree(std::vector<Tree::Node>{}));
  CHECK_THAT(CHECK_INPUT_ERROR(out_of_range, "tree", Tree({{}, {1, 1, "a"}})), contains("parent 1"));
  CHECK_THAT(CHECK_INPUT_ERROR(out_of_range, "tree", Tree({{}, {0, -1, "a"}})), contains("length -1"));
  CHECK_INPUT_ERROR(missing_value, "tree", Tree({{}, {0, 1, ""}}));
  CHECK_THAT(CHECK_INPUT_ERROR(duplicate_name, "tree", Tree({{}, {0, 1, "a"}, {0, 1, "a"}})),
             contains("'a'"));
}

TEST_CASE("the distance between two tips sums the branches that are ancestral to exactly one") {
  const Tree tree = make_irregular_tree(60, 1);
  const Indices& tips = tree.tips();
  Matrix expected = Matrix::Zero(std::ssize(tips), std::ssize(tips));
  for (Index i = 0; i < expected.rows(); ++i) {
    for (Index j = 0; j < expected.cols(); ++j) {
      for (Index node = 0; node < tree.size(); ++node) {
        if (is_ancestor(tree, node, tips[i]) != is_ancestor(tree, node, tips[j]))
          expected(i, j) += tree.length(node);
      }
    }
  }
  CHECK(compute_relative_error(tip_distances(tree, tree.tip_ids()), expected) < 1e-14);
}

TEST_CASE("pruning preserves path lengths between tips and to the root, and collapses unary nodes") {
  CHECK(format_newick(prune(parse_newick("(((a:1,b:2)x:3,c:4)y:5,d:6)r;").tree, {"c", "a"})) ==
        "((a:4,c:4)y:5)r;\n");
  for (Seed seed = 0; seed < 50; ++seed) {
    const Tree tree = make_irregular_tree(40, seed);
    const Ids tip_ids =
        select(tree.tip_ids(), find_indices(std::ssize(tree.tips()), [](Index i) { return i % 3 == 0; }));
    const Tree pruned = prune(tree, tip_ids);
    REQUIRE(pruned.tip_ids() == tip_ids);
    CHECK(compute_relative_error(tip_distances(pruned, tip_ids), tip_distances(tree, tip_ids)) < 1e-14);
    CHECK_THAT(pruned.root_distances().back(),
               WithinAbs(tree.root_distances()[tree.find_tips(tip_ids).back()], 1e-14));
    for (Index node = 1; node < pruned.size(); ++node) CHECK(pruned.children(node).size() != 1);
  }
}

TEST_CASE("midpoint rooting preserves distances and bisects the longest path") {
  for (Seed seed = 0; seed < 300; ++seed) {
    const Tree tree = make_irregular_tree(2 + static_cast<Index>(seed % 20), seed);
    const Tree rooted = root_at_midpoint(tree);
    const Matrix distances = tip_distances(tree, tree.tip_ids());
    REQUIRE(rooted.tips().size() == tree.tips().size());
    CHECK(compute_relative_error(tip_distances(rooted, tree.tip_ids()), distances) < 1e-14);
    if (distances.maxCoeff() == 0) continue;
    CHECK_THAT(std::ranges::max(rooted.root_distances()), WithinRel(distances.maxCoeff() / 2, 1e-14));
  }
}

TEST_CASE("midpoint rooting keeps each support value on its split") {
  const Tree tree = parse_newick("(a:1,b:1,(c:1,(d:1,e:11)80:1)90:1);").tree;
  CHECK(format_newick(root_at_midpoint(tree)) == "(e:7,(((a:1,b:1)90:1,c:1)80:1,d:1):4);\n");
}
