#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/report/svg_text.hpp>

namespace lichen::detail::report {

struct LegendEntry {
  std::string name;
  /// Drawn from x = 0, and centred on y = 0.
  Html key;
  double key_width = 0;
};

using Legend = std::vector<LegendEntry>;

inline LegendEntry make_colour_entry(std::string_view name, std::string_view colour) {
  return {std::string(name), svg::draw_rectangle(0, -5, 10, 10, colour), 10};
}

inline LegendEntry make_line_entry(std::string_view name, std::string_view dashes) {
  return {std::string(name), svg::draw_line(0, 0, 26, 0, svg::text_colour, 1.4, dashes), 26};
}

/// `get_colour` takes 0 for `low` and 1 for `high`.
template <std::invocable<double> GetColour>
LegendEntry make_gradient_entry(std::string_view name, double low, double high, const GetColour& get_colour) {
  constexpr int step_count = 20;
  constexpr double step_width = 4;
  const double left = svg::estimate_text_width(format_rounded(low)) + 4;
  const double right = left + step_count * step_width + 5;
  Html key = svg::draw_text(left - 4, 0, format_rounded(low), "end") +
             svg::draw_text(right, 0, format_rounded(high));
  for (int step = 0; step < step_count; ++step)
    key += svg::draw_rectangle(left + step * step_width, -5, step_width + 1, 10,
                               get_colour(step / (step_count - 1.0)));
  return {std::string(name), key, right + svg::estimate_text_width(format_rounded(high)) + 6};
}

/// Entries from left to right, in as many lines as `width` requires.
inline svg::Drawing draw_legend(const Legend& legend, double width) {
  svg::Drawing drawing{.width = width};
  double left = 0;
  double top = 0;
  for (const auto& [name, key, key_width] : legend) {
    const double indent = key_width + 5;
    const svg::TextBlock text(name, std::max(width - indent, 60.0));
    if (left > 0 && left + indent + text.width > width) {
      left = 0;
      top = drawing.height;
    }
    drawing.marks += svg::make_group(
        "entry", key + svg::draw_text(indent, (text.get_height() - svg::line_height) / 2, text), left,
        top + svg::line_height / 2);
    drawing.height = std::max(drawing.height, top + std::max(text.get_height(), svg::line_height) + 2);
    left += indent + text.width + 14;
  }
  return drawing;
}

/// A complete SVG document with the legend above the drawing, in a box that a page can scale down and then
/// scroll. `description` is for screen readers.
inline Html make_picture(std::string_view description, const Legend& legend, const svg::Drawing& drawing) {
  constexpr double margin = 6;
  // Keeps text at 9 pixels or more.
  constexpr double min_scale = 0.76;
  const svg::Drawing key = draw_legend(legend, drawing.width);
  const double top = margin + key.height + (legend.empty() ? 0 : 4);
  const double width = std::ceil(drawing.width + 2 * margin);
  const double height = std::ceil(top + drawing.height + margin);
  const Html document = make_element(
      "svg",
      make_element("desc", description) + svg::draw_rectangle(0, 0, width, height, "#fff") +
          svg::make_group("legend", key.marks, margin, margin) +
          svg::make_group("body", drawing.marks, margin, top),
      std::format(
          R"(xmlns="http://www.w3.org/2000/svg" width="{0:g}" height="{1:g}" viewBox="0 0 {0:g} {1:g}" )"
          R"(font-family="Helvetica, Arial, sans-serif" font-size="{2:g}" fill="{3}" role="img" {4})",
          width, height, svg::font_size, svg::text_colour, make_attribute("aria-label", description)));
  return make_div("picture", document,
                  std::format("min-width:{:g}px;max-width:{:g}px", std::ceil(min_scale * width), width));
}

}  // namespace lichen::detail::report
