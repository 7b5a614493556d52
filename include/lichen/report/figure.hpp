#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/report/html.hpp>

namespace lichen {

/// A plot as a complete SVG document.
struct ResultFigure {
  /// The stem of its file, such as "ordination" or "mmd/ordination".
  std::string name;
  std::string svg;
};

namespace detail::report {

/// Text is escaped, so these characters occur only where `make_figure` wrote them.
inline constexpr std::string_view figure_start = "<figure data-file=\"";

/// `picture` is from `make_picture`. `name` is the stem of its SVG file, and never a user's text.
inline Html make_figure(const Html& picture, std::string_view caption, std::string_view name = "figure") {
  return make_element("figure", make_div("scroll", picture) + make_element("figcaption", caption),
                      make_attribute("data-file", name));
}

/// Two figures side by side, which stack if they do not fit.
inline Html make_figure_pair(const Html& first, const Html& second) {
  return make_div("pair", first + second);
}

/// Prefixes the name of each figure with `directory`.
inline Html move_figures(Html html, std::string_view directory) {
  for (std::size_t start = html.markup.find(figure_start); start != std::string::npos;
       start = html.markup.find(figure_start, start + 1))
    html.markup.insert(start + figure_start.size(), std::format("{}/", directory));
  return html;
}

}  // namespace detail::report

/// The plots of a page from `render_html_report`, in order. A repeated name gains a number, as "links-2".
inline std::vector<ResultFigure> extract_figures(std::string_view page) {
  using detail::report::figure_start;
  constexpr std::string_view svg_end = "</svg>\n";
  std::vector<ResultFigure> figures;
  std::map<std::string, int> counts;
  for (std::size_t start = page.find(figure_start); start != std::string_view::npos;
       start = page.find(figure_start)) {
    page.remove_prefix(start + figure_start.size());
    const std::string_view figure = page.substr(0, page.find("</figure>"));
    const std::size_t first = figure.find("<svg ");
    if (first == std::string_view::npos) continue;
    std::string name(figure.substr(0, figure.find('"')));
    if (const int count = ++counts[name]; count > 1) name += std::format("-{}", count);
    figures.push_back(
        {name, std::string(figure.substr(first, figure.rfind(svg_end) + svg_end.size() - first))});
  }
  return figures;
}

}  // namespace lichen
