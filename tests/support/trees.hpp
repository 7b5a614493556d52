#pragma once

#include <string>
#include <vector>

#include <lichen/core/random.hpp>
#include <lichen/data/tree.hpp>

/// A random tree with unary nodes, polytomies and zero-length branches.
inline lichen::Tree make_irregular_tree(lichen::Index node_count, lichen::Seed seed) {
  lichen::RandomStream random(seed, "untidy tree");
  std::vector<lichen::Tree::Node> nodes(1);
  for (lichen::Index i = 1; i < node_count; ++i) {
    nodes.push_back({random.uniform_index(i), random.uniform_index(6) == 0 && i > 1 ? 0 : random.uniform(),
                     "n" + std::to_string(i)});
  }
  return lichen::Tree(nodes);
}

/// Whether `node` is on the path from `tip` to the root. It does not rely on the preorder numbering.
inline bool is_ancestor(const lichen::Tree& tree, lichen::Index node, lichen::Index tip) {
  while (tip != node && tip != lichen::Tree::no_parent) tip = tree.parent(tip);
  return tip == node;
}
