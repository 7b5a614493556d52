#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include <lichen/report/plot.hpp>

namespace lichen::detail::report {

struct HeatMap {
  /// Rows of equal length, the first on top. Cells that are not finite are grey.
  std::vector<std::vector<double>> values{};
  /// Without names the cells are square, as in an image.
  std::vector<std::string> row_names{};
  std::vector<std::string> column_names{};
  std::string legend_label{};
  /// From blue through white at 0 to red. Otherwise from white at 0 to green.
  bool is_signed = false;
  /// The magnitude that has the saturated colour, unless a value exceeds it.
  double limit = 0;
  /// Whether each named cell has its value as text.
  bool shows_values = false;
  /// Axis titles, for named cells.
  std::string row_label{};
  std::string column_label{};
  /// Empty, or whether each named cell has a dot, which the legend calls `mark_label`.
  std::vector<std::vector<bool>> is_marked{};
  std::string mark_label{};
};

/// `fraction` is from -1 to 1.
inline std::string get_heat_colour(double fraction, bool is_signed) {
  if (!std::isfinite(fraction)) return "#bbb";
  const svg::Rgb signed_colour = fraction < 0 ? svg::Rgb{0, 90, 160} : svg::Rgb{190, 60, 0};
  return svg::interpolate_colour({248, 248, 248}, is_signed ? signed_colour : svg::Rgb{20, 90, 55},
                                 std::clamp(is_signed ? std::abs(fraction) : fraction, 0.0, 1.0));
}

inline double compute_colour_limit(const HeatMap& map) {
  double limit = map.limit;
  for (const std::vector<double>& row : map.values) {
    for (const double value : row) limit = std::isfinite(value) ? std::max(limit, std::abs(value)) : limit;
  }
  return limit > 0 ? limit : 1;
}

inline Html draw_cell(const HeatMap& map, std::size_t row, std::size_t column, double limit, const Box& box) {
  const double value = map.values[row].at(column);
  Html cell = svg::draw_rectangle(
      box.left, box.top, box.right - box.left - 1, box.bottom - box.top - 1,
      get_heat_colour(value / limit, map.is_signed),
      std::format("{}, {}: {}", map.row_names[row], map.column_names[column], format_rounded(value)));
  if (!map.is_marked.empty() && map.is_marked[row][column]) {
    return cell + svg::draw_circle(std::midpoint(box.left, box.right - 1),
                                   std::midpoint(box.top, box.bottom - 1), 2, svg::text_colour);
  }
  if (!map.shows_values || !std::isfinite(value)) return cell;
  return cell +
         make_element("g",
                      svg::draw_text(std::midpoint(box.left, box.right), std::midpoint(box.top, box.bottom),
                                     format_rounded(value), "middle"),
                      make_attribute("fill", std::abs(value) > 0.6 * limit ? "#fff" : svg::text_colour));
}

inline svg::Drawing draw_named_cells(const HeatMap& map, double limit) {
  const auto column_count = static_cast<double>(map.column_names.size());
  const double cell_width = map.shows_values ? 46 : std::clamp(480 / column_count, 16.0, 34.0);
  const double min_row_height = map.shows_values ? 34 : 18;
  std::vector<svg::TextBlock> names;
  double left = 0;
  double body_height = 0;
  for (const std::string& name : map.row_names) {
    left = std::max(left, names.emplace_back(name, 250).width + 6);
    body_height += std::max(min_row_height, names.back().get_height() + 2);
  }
  const svg::TextBlock row_title(map.row_label, std::max(body_height, 60.0), 60);
  const svg::TextBlock column_title(map.column_label, std::max(cell_width * column_count, 60.0), 60);
  left += row_title.get_height() + 4;
  double header_height = 0;
  for (const std::string& name : map.column_names)
    header_height = std::max(header_height, svg::estimate_text_width(truncate_middle(name, 44)));
  const bool is_vertical = header_height > cell_width - 4;
  double top = column_title.get_height() + (is_vertical ? header_height : svg::line_height) + 8;

  Html marks = svg::draw_text(left + cell_width * column_count / 2, column_title.get_height() / 2,
                              column_title, "middle") +
               svg::draw_text(row_title.get_height() / 2, top + body_height / 2, row_title, "middle", true);
  const auto get_left = [&](std::size_t column) { return left + cell_width * static_cast<double>(column); };
  for (std::size_t j = 0; j < map.column_names.size(); ++j) {
    const std::string name = truncate_middle(map.column_names[j], 44);
    marks += is_vertical ? svg::draw_text(get_left(j) + cell_width / 2, top - 4, name, "start", -90)
                         : svg::draw_text(get_left(j) + cell_width / 2, top - 10, name, "middle");
  }
  for (std::size_t i = 0; i < map.values.size(); ++i) {
    const double height = std::max(min_row_height, names.at(i).get_height() + 2);
    marks += svg::make_group("name", svg::draw_text(left - 6, top + height / 2, names[i], "end"));
    for (std::size_t j = 0; j < map.column_names.size(); ++j)
      marks += draw_cell(map, i, j, limit, {get_left(j), top, get_left(j + 1), top + height});
    top += height;
  }
  return {marks, std::max(get_left(map.column_names.size()) + 8, 300.0), top};
}

inline svg::Drawing draw_image_cells(const HeatMap& map, double limit) {
  constexpr double width = 280;
  const std::size_t column_count = map.values.empty() ? 0 : map.values[0].size();
  const double size = width / static_cast<double>(std::max<std::size_t>(column_count, 1));
  Html cells;
  for (std::size_t i = 0; i < map.values.size(); ++i) {
    for (std::size_t j = 0; j < column_count; ++j) {
      // An overlap hides antialiasing gaps.
      cells += svg::draw_rectangle(size * static_cast<double>(j), size * static_cast<double>(i), size + 0.6,
                                   size + 0.6, get_heat_colour(map.values[i].at(j) / limit, map.is_signed));
    }
  }
  return {cells, width, size * static_cast<double>(map.values.size())};
}

inline Html draw_heat_map(const HeatMap& map) {
  const double limit = compute_colour_limit(map);
  const double min_fraction = map.is_signed ? -1 : 0;
  Legend legend{make_gradient_entry(map.legend_label, min_fraction * limit, limit, [&](double fraction) {
    return get_heat_colour(std::lerp(min_fraction, 1.0, fraction), map.is_signed);
  })};
  if (!map.is_marked.empty())
    legend.push_back({map.mark_label, svg::draw_circle(3, 0, 2, svg::text_colour), 6});
  return make_picture("A heat map: " + map.legend_label, legend,
                      map.row_names.empty() ? draw_image_cells(map, limit) : draw_named_cells(map, limit));
}

}  // namespace lichen::detail::report
