#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <lichen/report/plot.hpp>

// Plots of named rows that share an x axis, with the first row on top.

namespace lichen::detail::report {

/// The positions of the rows. A row grows to fit its wrapped name.
class RowLayout {
 public:
  RowLayout(const std::vector<std::string>& names, Axis axis, double min_row_height, double area_width = 320)
      : x(std::move(axis)) {
    double name_width = 0;
    for (const std::string& name : names) {
      names_.emplace_back(name, 290);
      name_width = std::max(name_width, names_.back().width);
      edges_.push_back(edges_.back() + std::max(min_row_height, names_.back().get_height() + 5));
    }
    const double overhang = x.get_label_width() / 2;
    left_ = std::max(name_width + 12, overhang);
    // With short names, it is as wide as a scatter plot.
    right_ =
        name_width < 130 ? std::max(left_ + area_width - 80, Plot{}.width - overhang) : left_ + area_width;
    x.set_pixel_range(left_, right_);
  }

  /// The y at `fraction` of a row's height, from its top.
  [[nodiscard]] double get_y(std::size_t row, double fraction = 0.5) const {
    return std::lerp(edges_.at(row), edges_.at(row + 1), fraction);
  }

  [[nodiscard]] Html draw_separators() const {
    Html lines;
    for (std::size_t row = 0; row < names_.size(); ++row)
      lines += svg::draw_line(left_, edges_[row], right_, edges_[row], svg::muted_colour);
    return lines;
  }

  [[nodiscard]] Html draw(const Html& marks, std::string_view x_label, const Legend& legend) const {
    svg::Drawing drawing = x.draw_horizontal(x_label, 0, edges_.back(), right_ + x.get_label_width() / 2);
    for (std::size_t row = 0; row < names_.size(); ++row)
      drawing.marks += svg::make_group("name", svg::draw_text(left_ - 10, get_y(row), names_[row], "end"));
    drawing.marks += svg::make_group("marks", marks);
    return make_picture(x_label, legend, drawing);
  }

  Axis x;

 private:
  std::vector<svg::TextBlock> names_;
  std::vector<double> edges_{0};
  double left_ = 0;
  double right_ = 0;
};

inline std::string_view get_legend_colour(std::size_t category, const std::vector<std::string>& legend) {
  return category < legend.size() ? svg::get_category_colour(category) : svg::neutral_colour;
}

/// The entries of `legend` that are the `category` of some row.
template <class Row>
  requires requires(const Row& row) { row.category; }
Legend make_category_legend(const std::vector<Row>& rows, const std::vector<std::string>& legend) {
  Legend entries;
  for (std::size_t category = 0; category < legend.size(); ++category) {
    if (std::ranges::contains(rows, category, &Row::category))
      entries.push_back(make_colour_entry(legend[category], svg::get_category_colour(category)));
  }
  return entries;
}

struct Bar {
  std::string name;
  double value = 0;
  /// An index into the legend. Past its end, the bar has the neutral colour.
  std::size_t category = 0;
};

inline Html draw_bars(const std::vector<Bar>& bars, std::string_view value_label,
                      const std::vector<std::string>& legend = {}) {
  Extent extent{0, 0};
  std::vector<std::string> names;
  names.reserve(bars.size());
  for (const Bar& bar : bars) {
    extent.include(std::isfinite(bar.value) ? bar.value : 0);
    names.push_back(bar.name);
  }
  const RowLayout rows(names, Axis(extent), 22);
  Html marks;
  for (std::size_t i = 0; i < bars.size(); ++i) {
    if (!std::isfinite(bars[i].value)) continue;
    marks += svg::draw_rectangle(rows.x(0), rows.get_y(i) - 7, rows.x(bars[i].value) - rows.x(0), 14,
                                 get_legend_colour(bars[i].category, legend), format_rounded(bars[i].value));
  }
  return rows.draw(marks, value_label, make_category_legend(bars, legend));
}

/// An estimate with its interval.
struct IntervalRow {
  std::string name;
  double value = 0;
  double low = 0;
  double high = 0;
  /// An index into the legend. Past its end, the marks have the neutral colour.
  std::size_t category = 0;
};

/// Consecutive intervals of one name share a row. A dashed line marks `reference`. What is not finite is
/// omitted.
inline Html draw_intervals(const std::vector<IntervalRow>& intervals, std::string_view value_label,
                           const std::vector<std::string>& legend = {}, double reference = 0) {
  Extent extent{reference, reference, false};
  std::vector<std::string> names;
  std::vector<std::vector<IntervalRow>> members;
  std::size_t max_member_count = 1;
  for (const IntervalRow& interval : intervals) {
    if (names.empty() || names.back() != interval.name) {
      names.push_back(interval.name);
      members.emplace_back();
    }
    if (!std::isfinite(interval.value)) continue;
    members.back().push_back(interval);
    max_member_count = std::max(max_member_count, members.back().size());
    for (const double value : {interval.value, interval.low, interval.high})
      extent.include(std::isfinite(value) ? value : reference);
  }
  const RowLayout rows(names, Axis(extent), 13 + 9 * static_cast<double>(max_member_count));
  Html marks = max_member_count > 1 ? rows.draw_separators() : Html{};
  for (std::size_t row = 0; row < names.size(); ++row) {
    marks += svg::draw_line(rows.x(reference), rows.get_y(row, 0), rows.x(reference), rows.get_y(row, 1),
                            svg::text_colour, 1, "3 3");
    double y = rows.get_y(row) - 4.5 * (static_cast<double>(members[row].size()) - 1);
    for (const auto& [name, value, low, high, category] : members[row]) {
      const std::string_view colour = get_legend_colour(category, legend);
      if (std::isfinite(low + high)) marks += svg::draw_line(rows.x(low), y, rows.x(high), y, colour, 2);
      marks += svg::draw_circle(
          rows.x(value), y, 3.8, colour,
          std::format("{} ({} to {})", format_rounded(value), format_rounded(low), format_rounded(high)), 1);
      y += 9;
    }
  }
  return rows.draw(marks, value_label, make_category_legend(intervals, legend));
}

/// Tukey's box plot of `values`, which are finite: quartiles, and whiskers to the last value within 1.5
/// interquartile ranges.
inline Html draw_box(std::vector<double> values, const Axis& x, double y) {
  if (values.empty()) return {};
  std::ranges::sort(values);
  const auto get_quantile = [&](double probability) {
    const double position = probability * static_cast<double>(values.size() - 1);
    const auto lower = static_cast<std::size_t>(position);
    return std::lerp(values[lower], values[std::min(lower + 1, values.size() - 1)],
                     position - std::floor(position));
  };
  const double first = get_quantile(0.25);
  const double median = get_quantile(0.5);
  const double third = get_quantile(0.75);
  const double low = std::min(*std::ranges::lower_bound(values, first - 1.5 * (third - first)), first);
  const double high = std::max(*(std::ranges::upper_bound(values, third + 1.5 * (third - first)) - 1), third);
  return svg::draw_line(x(low), y, x(first), y, svg::text_colour) +
         svg::draw_line(x(third), y, x(high), y, svg::text_colour) +
         svg::draw_rectangle(x(first), y - 14, x(third) - x(first), 28, "none", {}, svg::text_colour) +
         svg::draw_line(x(median), y - 14, x(median), y + 14, svg::text_colour, 2.4);
}

/// A point's y is its row's index in `names` plus its height within the row, in [0, 1). `box_values`, unless
/// empty, holds the values of a box plot for each row.
inline Html draw_strips(Plot plot, const std::vector<std::string>& names,
                        const std::vector<std::vector<double>>& box_values = {}) {
  for (const std::vector<double>& values : box_values) plot.x_limits.append_range(values);
  const PlotLayout layout(std::move(plot));
  const RowLayout rows(names, layout.make_x_axis(), 56, layout.plot.x_tick_labels.empty() ? 320 : 420);
  Html marks = rows.draw_separators();
  for (std::size_t i = 0; i < layout.plot.series.size(); ++i) {
    for (const Point& point : layout.plot.series[i].points) {
      const double row = std::floor(point.y);
      marks += layout.draw_point(i, point, rows.x(point.x),
                                 rows.get_y(std::lround(row), 0.88 - 0.76 * (point.y - row)));
    }
  }
  for (std::size_t row = 0; row < box_values.size(); ++row)
    marks += draw_box(box_values[row], rows.x, rows.get_y(row));
  return rows.draw(marks, layout.plot.x_label, layout.make_legend());
}

}  // namespace lichen::detail::report
