#pragma once

#include <vector>

#include <lichen/data/tree.hpp>
#include <lichen/linalg/matrix.hpp>

namespace lichen {
namespace detail {

/// The path length from `source` to every node.
inline std::vector<double> compute_node_distances(const Tree& tree, Index source) {
  std::vector<double> distances(tree.size());
  for (Index node = source; node > 0; node = tree.parent(node)) {
    distances[tree.parent(node)] = distances[node] + tree.length(node);
  }
  for (Index node = 1; node < tree.size(); ++node) {
    const bool contains_source = node <= source && source < tree.subtree_end(node);
    if (!contains_source) distances[node] = distances[tree.parent(node)] + tree.length(node);
  }
  return distances;
}

}  // namespace detail

/// The patristic distances (path lengths) between the tips `tip_ids`.
template <Double Scalar = double>
BasicMatrix<Scalar> tip_distances(const Tree& tree, const Ids& tip_ids) {
  const Indices tips = tree.find_tips(tip_ids);
  BasicMatrix<Scalar> distances = allocate_pairwise<Scalar>(std::ssize(tips), std::ssize(tips));
  parallel_for(distances.cols(), [&](Index j) {
    const std::vector<double> node_distances = detail::compute_node_distances(tree, tips[j]);
    for (Index i = j; i < distances.rows(); ++i) distances(i, j) = node_distances[tips[i]];
  });
  mirror_lower(distances);
  return distances;
}

}  // namespace lichen
