#pragma once

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include <lichen/data/trait.hpp>

namespace lichen::detail {

struct Neighbour {
  int item = 0;
  float distance = 0;
};

/// Symmetric adjacency lists, each sorted by item.
using NeighbourLists = std::vector<std::vector<Neighbour>>;

/// Merges cluster `source` into `target`. Only common neighbours remain, at the larger distance.
inline void merge_neighbours(NeighbourLists& neighbours, int target, int source) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto set_distance = [&](int from, int to, float distance) {
    const auto edge = std::ranges::lower_bound(neighbours[from], to, {}, &Neighbour::item);
    if (edge != neighbours[from].end() && edge->item == to) edge->distance = distance;
  };
  const std::vector<Neighbour> source_edges = std::exchange(neighbours[source], {});
  for (const Neighbour& edge : source_edges) set_distance(edge.item, source, infinity);
  auto match = source_edges.begin();
  for (Neighbour& edge : neighbours[target]) {
    while (match != source_edges.end() && match->item < edge.item) ++match;
    const bool is_common = match != source_edges.end() && match->item == edge.item;
    edge.distance = is_common ? std::max(edge.distance, match->distance) : infinity;
    set_distance(edge.item, target, edge.distance);
  }
  std::erase_if(neighbours[target], [](const Neighbour& edge) { return edge.distance == infinity; });
}

/// Complete linkage cut at one height, from only the pairs within that distance, so that memory is linear in
/// their number. Clusters are numbered in the order of their first items.
///
/// This is the nearest-neighbour chain algorithm (Murtagh 1983).
inline Labels cluster_neighbours(NeighbourLists neighbours) {
  Indices representatives = all_indices(std::ssize(neighbours));
  std::vector<int> chain;
  for (int start = 0; start < std::ssize(neighbours);) {
    throw_if_cancelled();
    if (chain.empty()) chain.push_back(start);
    const int last = chain.back();
    const int previous = chain.size() > 1 ? chain[chain.size() - 2] : -1;
    Neighbour nearest{-1, std::numeric_limits<float>::max()};
    for (const Neighbour& edge : neighbours[last]) {
      if (edge.distance < nearest.distance || (edge.distance == nearest.distance && edge.item == previous))
        nearest = edge;
    }
    if (nearest.item < 0) {
      chain.pop_back();
      start += last == start ? 1 : 0;
    } else if (nearest.item == previous) {
      const auto [target, source] = std::minmax(last, previous);
      merge_neighbours(neighbours, target, source);
      representatives[source] = target;
      chain.resize(chain.size() - 2);
    } else {
      chain.push_back(nearest.item);
    }
  }
  for (Index& representative : representatives) representative = representatives[representative];
  return Labels(representatives);
}

}  // namespace lichen::detail
