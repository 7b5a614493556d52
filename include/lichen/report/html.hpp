#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <format>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/analysis/text.hpp>
#include <lichen/report/style.hpp>

namespace lichen::detail::report {

/// Rows of cells, of which the first is the header.
using TextTable = std::vector<std::vector<std::string>>;

/// Markup. A plain string is always text, and is escaped when it is converted.
struct Html {
  std::string markup{};

  Html& operator+=(const Html& other) {
    markup += other.markup;
    return *this;
  }
  friend Html operator+(Html left, const Html& right) { return left += right; }
};

/// The length in bytes of the first character of `text`, or 0 if it is not UTF-8 or XML forbids it.
inline std::size_t measure_xml_character(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return first >= ' ' || first == '\t' || first == '\n' ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  if (length < 2 || length > std::min<std::size_t>(text.size(), 4)) return 0;
  std::uint32_t code = first & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_utf8_continuation(byte)) return 0;
    code = code << 6U | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  constexpr std::array<std::uint32_t, 3> min_codes{0x80, 0x800, 0x10000};
  const bool is_excluded = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff;
  return code >= min_codes[length - 2] && code <= 0x10ffff && !is_excluded ? length : 0;
}

/// Bytes that would make an SVG file malformed become U+FFFD.
inline Html escape_text(std::string_view text) {
  Html escaped;
  while (!text.empty()) {
    const std::size_t length = measure_xml_character(text);
    if (std::string_view("&<>\"'").contains(text[0])) {
      escaped.markup += std::format("&#{};", int{text[0]});
    } else {
      escaped.markup += length == 0 ? "\uFFFD" : text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return escaped;
}

inline std::string make_attribute(std::string_view name, std::string_view value) {
  return std::format("{}=\"{}\" ", name, escape_text(value).markup);
}

/// `attributes` is markup, from make_attribute.
inline Html make_element(std::string_view name, const Html& content, std::string_view attributes = {}) {
  return {
      std::format("<{0}{1}{2}>{3}</{0}>\n", name, attributes.empty() ? "" : " ", attributes, content.markup)};
}

inline Html make_element(std::string_view name, std::string_view text, std::string_view attributes = {}) {
  return make_element(name, escape_text(text), attributes);
}

/// `classes` are those of style.hpp.
inline Html make_div(std::string_view classes, const Html& content, std::string_view style = {}) {
  return make_element(
      "div", content,
      make_attribute("class", classes) + (style.empty() ? "" : make_attribute("style", style)));
}

inline Html make_paragraph(std::string_view text) { return make_element("p", text); }

inline Html make_footnote(std::string_view text) {
  return make_element("p", text, make_attribute("class", "aside"));
}

inline Html make_html_table(const TextTable& rows) {
  Html body;
  for (const std::vector<std::string>& row : rows) {
    Html cells;
    // Only long cells may break inside a word, or a narrow screen would break numbers too.
    for (const std::string& cell : row) {
      cells += make_element(body.markup.empty() ? "th" : "td", cell,
                            cell.size() > 20 ? make_attribute("class", "long") : "");
    }
    body += make_element("tr", cells);
  }
  return make_div("scroll", make_element("table", body, make_attribute("class", "list")));
}

/// Content that is collapsed until its summary is clicked.
inline Html make_details(std::string_view summary, const Html& content) {
  return make_element("details", make_element("summary", summary) + content);
}

/// A complete document that loads no other file and runs no script.
inline std::string make_page(std::string_view title, const Html& body) {
  return std::format(R"(<!doctype html><html lang="en"><head><meta charset="utf-8">)"
                     R"(<meta name="viewport" content="width=device-width, initial-scale=1">)"
                     R"(<meta http-equiv="Content-Security-Policy" )"
                     R"(content="default-src 'none'; style-src 'unsafe-inline'">)"
                     "{}<style>{}</style></head>\n{}</html>\n",
                     make_element("title", title).markup, page_style,
                     make_element("body", make_element("h1", title) + body).markup);
}

}  // namespace lichen::detail::report
