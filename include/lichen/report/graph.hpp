#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <string>
#include <vector>

#include <lichen/report/legend.hpp>

namespace lichen::detail::report {

struct Edge {
  std::size_t from = 0;
  std::size_t to = 0;
  /// From -1 to 1. Its sign sets the colour, and its magnitude the stroke width.
  double weight = 1;
  std::string tooltip{};
};

/// Each node's index in a breadth-first traversal of one connected component after another.
inline std::vector<std::size_t> order_breadth_first(std::size_t node_count, const std::vector<Edge>& edges) {
  std::vector<std::size_t> indices(node_count, node_count);
  std::vector<std::size_t> queue;
  const auto visit = [&](std::size_t node) {
    if (indices.at(node) < node_count) return;
    indices[node] = queue.size();
    queue.push_back(node);
  };
  for (std::size_t root = 0, next = 0; root < node_count; ++root) {
    for (visit(root); next < queue.size(); ++next) {
      for (const Edge& edge : edges) {
        if (edge.from == queue[next]) visit(edge.to);
        if (edge.to == queue[next]) visit(edge.from);
      }
    }
  }
  return indices;
}

inline constexpr std::size_t max_node_name_length = 20;

/// Named nodes on a circle, with connected nodes adjacent.
inline Html draw_graph(const std::vector<std::string>& nodes, const std::vector<Edge>& edges) {
  const auto node_count = static_cast<double>(nodes.size());
  const double radius = std::max(2.5 * node_count, 100.0);
  double label_width = 0;
  for (const std::string& name : nodes)
    label_width =
        std::max(label_width, svg::estimate_text_width(truncate_middle(name, max_node_name_length)));
  const double centre = radius + label_width + 12;
  const std::vector<std::size_t> indices = order_breadth_first(nodes.size(), edges);
  const auto get_angle = [&](std::size_t node) {
    return 2 * std::numbers::pi * (static_cast<double>(indices[node]) + 0.5) / node_count;
  };
  const auto x = [&](std::size_t node, double offset = 0) {
    return centre + (radius + offset) * std::sin(get_angle(node));
  };
  const auto y = [&](std::size_t node, double offset = 0) {
    return centre - (radius + offset) * std::cos(get_angle(node));
  };

  Html marks;
  for (const auto& [from, to, weight, tooltip] : edges) {
    // Curved towards the centre, so that nodes between the two ends do not cover a short edge.
    const double control_x = std::lerp(std::midpoint(x(from), x(to)), centre, 0.35);
    const double control_y = std::lerp(std::midpoint(y(from), y(to)), centre, 0.35);
    marks += make_element(
        "path", make_element("title", tooltip),
        std::format(
            R"(fill="none" stroke-opacity="0.8" stroke="{}" stroke-width="{:g}" d="M{:g} {:g}Q{:g} {:g} {:g} {:g}")",
            svg::get_category_colour(weight > 0 ? 1 : 0), 0.8 + 7 * std::abs(weight), x(from), y(from),
            control_x, control_y, x(to), y(to)));
  }
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const bool is_right = get_angle(node) <= std::numbers::pi;
    const long degrees = std::lround(get_angle(node) * 180 / std::numbers::pi) + (is_right ? -90 : 90);
    marks += svg::draw_circle(x(node), y(node), 3.5, svg::text_colour, nodes[node]) +
             svg::draw_text(x(node, 10), y(node, 10), truncate_middle(nodes[node], max_node_name_length),
                            is_right ? "start" : "end", degrees);
  }
  return make_picture(std::format("A graph of {} nodes and {} edges", nodes.size(), edges.size()),
                      {make_colour_entry("positive", svg::get_category_colour(1)),
                       make_colour_entry("negative", svg::get_category_colour(0))},
                      {marks, 2 * centre, 2 * centre});
}

}  // namespace lichen::detail::report
