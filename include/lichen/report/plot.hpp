#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <lichen/report/axis.hpp>
#include <lichen/report/legend.hpp>

// Scatter plots, line plots and histograms.

namespace lichen::detail::report {

struct Point {
  double x = 0;
  double y = 0;
  std::string tooltip{};
  /// Mapped to a colour in a plot that has a `colour_label`.
  double colour_value = 0;
  /// An interval for `y`, drawn if `low` < `high`.
  double low = 0;
  double high = 0;
  /// Drawn beside the point, unless it would cover an earlier label or another labelled point.
  std::string label{};
};

enum class Mark { points, line, line_and_points, bars };

struct Series {
  /// Shown in the legend, unless empty.
  std::string name{};
  Mark mark = Mark::points;
  /// Bars must be evenly spaced.
  std::vector<Point> points{};
  /// Empty selects the palette's colour for the series' index, or the neutral colour if it has no name.
  std::string_view colour{};

  [[nodiscard]] double get_half_bar_width() const {
    return mark == Mark::bars && points.size() > 1 ? (points[1].x - points[0].x) / 2 : 0;
  }
};

/// A dashed line, whose label goes in the legend.
struct ReferenceLine {
  enum class Orientation { horizontal, vertical, diagonal };

  Orientation orientation = Orientation::horizontal;
  double value = 0;
  std::string label{};
};

struct Plot {
  std::string x_label{};
  std::string y_label{};
  std::vector<Series> series{};
  std::vector<ReferenceLine> reference_lines{};
  /// If set, points are coloured by `colour_value` and not by series.
  std::string colour_label{};
  /// If set, these label x = 0, 1, 2 and so on.
  std::vector<std::string> x_tick_labels{};
  /// Values that the axes must include.
  std::vector<double> x_limits{};
  std::vector<double> y_limits{};
  /// If set, these label y = 0, 1, 2 and so on.
  std::vector<std::string> y_tick_labels{};
  /// In pixels. Two plots of the default width fit side by side.
  double width = 388;
  double area_height = 250;
};

inline std::string_view get_dash_pattern(std::size_t index) {
  constexpr std::array<std::string_view, 3> patterns{"6 4", "2 3", "10 3 2 3"};
  return patterns[index % patterns.size()];
}

/// A plot without its non-finite points, with the ranges of the rest.
struct PlotLayout {
  Plot plot;
  Extent x{};
  Extent y{};
  Extent colour_range{};
  std::size_t point_count = 0;

  explicit PlotLayout(Plot source) : plot(std::move(source)) {
    for (Series& series : plot.series) {
      std::erase_if(series.points, [](const Point& point) {
        return !std::isfinite(point.x + point.y + point.colour_value + point.low + point.high);
      });
      point_count += series.points.size();
      if (series.mark == Mark::bars) y.include(0);
      for (const Point& point : series.points) {
        x.include(point.x - series.get_half_bar_width());
        x.include(point.x + series.get_half_bar_width());
        y.include(point.y);
        if (point.low < point.high) y = {std::min(y.low, point.low), std::max(y.high, point.high), false};
        colour_range.include(point.colour_value);
      }
    }
    for (const double value : plot.x_limits) x.include(value);
    for (const double value : plot.y_limits) y.include(value);
    for (const auto& [orientation, value, label] : plot.reference_lines) {
      if (orientation == ReferenceLine::Orientation::horizontal) y.include(value);
      if (orientation == ReferenceLine::Orientation::vertical) x.include(value);
      if (orientation == ReferenceLine::Orientation::diagonal)
        x = y = {std::min(x.low, y.low), std::max(x.high, y.high), false};
    }
  }

  [[nodiscard]] Axis make_x_axis() const {
    return plot.x_tick_labels.empty() ? Axis(x) : Axis(plot.x_tick_labels, x);
  }

  [[nodiscard]] std::string_view get_colour(std::size_t series) const {
    if (!plot.series[series].colour.empty()) return plot.series[series].colour;
    return plot.series[series].name.empty() ? svg::neutral_colour : svg::get_category_colour(series);
  }

  [[nodiscard]] Html draw_point(std::size_t series, const Point& point, double left, double top) const {
    const double radius = point_count > 1000 ? 2 : (point_count > 250 ? 2.6 : 3.4);
    const std::string colour = plot.colour_label.empty()
                                   ? std::string(get_colour(series))
                                   : svg::get_gradient_colour(colour_range.normalise(point.colour_value));
    return svg::draw_circle(left, top, radius, colour, point.tooltip);
  }

  [[nodiscard]] Html draw_series(std::size_t index, const Axis& x_axis, const Axis& y_axis) const {
    const Series& series = plot.series[index];
    const double half_width = series.get_half_bar_width();
    Html marks;
    svg::Vertices vertices;
    for (const Point& point : series.points) {
      const double top = y_axis(point.y);
      if (point.low < point.high)
        marks += svg::draw_line(x_axis(point.x), y_axis(point.low), x_axis(point.x), y_axis(point.high),
                                get_colour(index), 1.4);
      vertices.emplace_back(x_axis(point.x), top);
      if (series.mark == Mark::bars) {
        const double left = x_axis(point.x - half_width);
        marks += svg::draw_rectangle(left, top, std::max(x_axis(point.x + half_width) - left, 1.5),
                                     y_axis(0) - top, get_colour(index), point.tooltip);
      } else if (series.mark != Mark::line) {
        marks += draw_point(index, point, x_axis(point.x), top);
      }
    }
    if (series.mark != Mark::line && series.mark != Mark::line_and_points) return marks;
    return svg::draw_polyline(vertices, get_colour(index)) + marks;
  }

  [[nodiscard]] Legend make_legend() const {
    Legend entries;
    if (!plot.colour_label.empty())
      entries.push_back(make_gradient_entry(plot.colour_label, colour_range.low, colour_range.high,
                                            svg::get_gradient_colour));
    for (std::size_t i = 0; i < plot.series.size(); ++i) {
      if (!plot.series[i].name.empty())
        entries.push_back(make_colour_entry(plot.series[i].name, get_colour(i)));
    }
    for (std::size_t i = 0; i < plot.reference_lines.size(); ++i) {
      if (!plot.reference_lines[i].label.empty())
        entries.push_back(make_line_entry(plot.reference_lines[i].label, get_dash_pattern(i)));
    }
    return entries;
  }
};

/// A rectangle in pixels.
struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  [[nodiscard]] bool overlaps(const Box& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

inline Html draw_reference_line(const ReferenceLine& line, const Axis& x, const Axis& y, const Box& area,
                                std::string_view dashes) {
  Box ends = area;
  if (line.orientation == ReferenceLine::Orientation::vertical) ends.left = ends.right = x(line.value);
  if (line.orientation == ReferenceLine::Orientation::horizontal) ends.top = ends.bottom = y(line.value);
  return svg::draw_line(ends.left, ends.bottom, ends.right, ends.top, svg::text_colour, 1.4, dashes);
}

/// Puts each label right of its point, or else left of it, or else omits it.
inline Html draw_point_labels(const Plot& plot, const Axis& x, const Axis& y, const Box& area) {
  std::vector<Point> points;
  std::vector<Box> occupied;
  for (const Series& series : plot.series) {
    for (const Point& point : series.points) {
      if (point.label.empty()) continue;
      points.push_back(point);
      occupied.push_back({x(point.x) - 3, y(point.y) - 3, x(point.x) + 3, y(point.y) + 3});
    }
  }
  Html labels;
  for (const Point& point : points) {
    const double width = svg::estimate_text_width(point.label);
    const double centre = std::min(y(point.y), area.bottom - 8);
    for (const bool is_right : {true, false}) {
      const double left = is_right ? x(point.x) + 6 : x(point.x) - 6 - width;
      const Box box{left, centre - 7, left + width, centre + 7};
      if (box.left < area.left || box.right > plot.width ||
          std::ranges::any_of(occupied, [&](const Box& other) { return box.overlaps(other); }))
        continue;
      occupied.push_back(box);
      labels +=
          svg::draw_text(is_right ? box.left : box.right, centre, point.label, is_right ? "start" : "end");
      break;
    }
  }
  return labels;
}

/// The axes and marks, without the legend.
inline svg::Drawing draw_plot_body(const PlotLayout& layout) {
  const Plot& plot = layout.plot;
  Axis x = layout.make_x_axis();
  Axis y = plot.y_tick_labels.empty() ? Axis(layout.y) : Axis(plot.y_tick_labels, layout.y);
  const svg::TextBlock y_title(plot.y_label, plot.area_height, 80);
  const double overhang = x.get_label_width() / 2;
  const Box area{std::max(y_title.get_height() + y.get_label_width() + 12, overhang), 8,
                 plot.width - overhang, 8 + plot.area_height};
  x.set_pixel_range(area.left, area.right);
  y.set_pixel_range(area.bottom, area.top);
  Html marks;
  for (std::size_t i = 0; i < plot.series.size(); ++i) marks += layout.draw_series(i, x, y);
  for (std::size_t i = 0; i < plot.reference_lines.size(); ++i)
    marks += draw_reference_line(plot.reference_lines[i], x, y, area, get_dash_pattern(i));
  svg::Drawing drawing = x.draw_horizontal(plot.x_label, area.top, area.bottom, plot.width);
  drawing.marks += y.draw_vertical(y_title, area.left, area.right) +
                   svg::draw_line(area.left, area.bottom, area.right, area.bottom, svg::text_colour) +
                   svg::make_group("marks", marks) + draw_point_labels(plot, x, y, area);
  return drawing;
}

/// Omits points that are not finite.
inline Html draw_plot(Plot source) {
  const PlotLayout layout(std::move(source));
  return make_picture(std::format("{} against {}", layout.plot.y_label, layout.plot.x_label),
                      layout.make_legend(), draw_plot_body(layout));
}

/// Counts of `values` in bins of equal width.
inline Series make_histogram(std::span<const double> values) {
  Series bins{.mark = Mark::bars};
  if (values.empty()) return bins;
  const auto [low, high] = std::ranges::minmax(values);
  const std::size_t bin_count =
      high > low ? std::clamp<std::size_t>(std::lround(1.5 * std::sqrt(values.size())), 5, 40) : 1;
  const double width = (high - low) / static_cast<double>(bin_count);
  for (std::size_t i = 0; i < bin_count; ++i)
    bins.points.push_back({low + (static_cast<double>(i) + 0.5) * width, 0});
  for (const double value : values)
    bins.points[bin_count == 1 ? 0 : std::min(static_cast<std::size_t>((value - low) / width), bin_count - 1)]
        .y += 1;
  return bins;
}

/// The histogram of a statistic under permutation. `statistics[0]` is the observed value.
inline Html draw_null_distribution(std::span<const double> statistics, std::string label) {
  return draw_plot({.x_label = std::move(label),
                    .y_label = "Number of permutations",
                    .series = {make_histogram(statistics.subspan(statistics.size() > 1 ? 1 : 0))},
                    .reference_lines = {{ReferenceLine::Orientation::vertical, statistics[0], "observed"}}});
}

}  // namespace lichen::detail::report
