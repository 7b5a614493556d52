#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/report/figure.hpp>

// The marks of plots, in pixels from the top left. Styles are presentation attributes, which vector graphics
// editors keep.

namespace lichen::detail::report::svg {

inline constexpr std::string_view text_colour = "#1d2521";
inline constexpr std::string_view grid_colour = "#e4e9e5";
/// For marks whose colour encodes nothing.
inline constexpr std::string_view neutral_colour = "#62806d";
/// For marks in the background, such as features that are not significant.
inline constexpr std::string_view muted_colour = "#c3c9c5";

/// The first seven stay distinct under colour blindness (Okabe and Ito).
inline constexpr std::array<std::string_view, 12> palette{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                          "#e69f00", "#56b4e9", "#333333", "#999933",
                                                          "#882255", "#e8d81e", "#7b3fe4", "#8c510a"};

inline std::string_view get_category_colour(std::size_t category) {
  return palette[category % palette.size()];
}

using Rgb = std::array<double, 3>;

inline std::string interpolate_colour(const Rgb& from, const Rgb& to, double fraction) {
  const auto get_channel = [&](std::size_t c) { return std::lround(std::lerp(from[c], to[c], fraction)); };
  return std::format("rgb({},{},{})", get_channel(0), get_channel(1), get_channel(2));
}

/// From dark blue at 0 through green to yellow at 1.
inline std::string get_gradient_colour(double fraction) {
  constexpr std::array<Rgb, 4> stops{{{52, 30, 110}, {40, 120, 145}, {70, 185, 110}, {240, 210, 40}}};
  const double position = std::clamp(fraction, 0.0, 1.0) * 3;
  const std::size_t lower = std::min<std::size_t>(static_cast<std::size_t>(position), 2);
  return interpolate_colour(stops[lower], stops[lower + 1], position - static_cast<double>(lower));
}

inline std::string format_coordinate(double pixels) {
  return std::format("{:g}", std::round(10 * pixels) / 10);
}

inline std::string make_coordinate(std::string_view name, double pixels) {
  return make_attribute(name, format_coordinate(pixels));
}

inline Html make_tooltip(std::string_view text) {
  return text.empty() ? Html{} : make_element("title", text);
}

/// `dashes` is a stroke-dasharray, or empty for a solid line.
inline Html draw_line(double x1, double y1, double x2, double y2, std::string_view stroke, double width = 1,
                      std::string_view dashes = {}) {
  return make_element("line", Html{},
                      make_coordinate("x1", x1) + make_coordinate("y1", y1) + make_coordinate("x2", x2) +
                          make_coordinate("y2", y2) + make_attribute("stroke", stroke) +
                          (width == 1 ? "" : make_coordinate("stroke-width", width)) +
                          (dashes.empty() ? "" : make_attribute("stroke-dasharray", dashes)));
}

using Vertices = std::vector<std::pair<double, double>>;

inline std::string make_points_attribute(const Vertices& vertices) {
  std::string points;
  for (const auto& [x, y] : vertices) points += format_coordinate(x) + ',' + format_coordinate(y) + ' ';
  return make_attribute("points", points);
}

inline Html draw_polyline(const Vertices& vertices, std::string_view stroke) {
  return make_element("polyline", Html{},
                      R"(fill="none" stroke-width="2" stroke-linejoin="round" )" +
                          make_attribute("stroke", stroke) + make_points_attribute(vertices));
}

inline Html draw_polygon(const Vertices& vertices, std::string_view fill, std::string_view tooltip) {
  return make_element("polygon", make_tooltip(tooltip),
                      make_attribute("fill", fill) + make_points_attribute(vertices));
}

/// `width` and `height` may be negative.
inline Html draw_rectangle(double x, double y, double width, double height, std::string_view fill,
                           std::string_view tooltip = {}, std::string_view stroke = {}) {
  return make_element(
      "rect", make_tooltip(tooltip),
      make_coordinate("x", std::min(x, x + width)) + make_coordinate("y", std::min(y, y + height)) +
          make_coordinate("width", std::abs(width)) + make_coordinate("height", std::abs(height)) +
          make_attribute("fill", fill) + (stroke.empty() ? "" : make_attribute("stroke", stroke)));
}

inline Html draw_circle(double x, double y, double radius, std::string_view fill,
                        std::string_view tooltip = {}, double opacity = 0.75) {
  return make_element("circle", make_tooltip(tooltip),
                      make_coordinate("cx", x) + make_coordinate("cy", y) + make_coordinate("r", radius) +
                          make_attribute("fill", fill) +
                          make_attribute("fill-opacity", std::format("{:g}", opacity)));
}

/// `role` is the group's class, such as "legend" or "marks".
inline Html make_group(std::string_view role, const Html& content, double left = 0, double top = 0) {
  const std::string translation =
      std::format("translate({} {})", format_coordinate(left), format_coordinate(top));
  return make_element("g", content,
                      make_attribute("class", role) +
                          (left == 0 && top == 0 ? "" : make_attribute("transform", translation)));
}

/// Marks with the size of their bounding box.
struct Drawing {
  Html marks{};
  double width = 0;
  double height = 0;
};

}  // namespace lichen::detail::report::svg
