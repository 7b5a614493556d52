#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/report/svg.hpp>

// SVG has no text layout, so labels are measured and wrapped here.

namespace lichen::detail::report::svg {

inline constexpr double font_size = 12;
inline constexpr double line_height = 15;

/// An upper bound in pixels for the common sans-serif fonts, of which DejaVu Sans and Verdana are the widest.
inline double estimate_text_width(std::string_view text) {
  double ems = 0;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (is_utf8_continuation(character)) continue;
    if (byte >= 0xe0 || std::string_view("mwMW%@").contains(character)) {
      ems += 1;
    } else if (byte >= 0x80 || std::string_view("<>=+~^#&").contains(character)) {
      ems += 0.85;
    } else if (std::string_view(" iljI.,:;'|/").contains(character)) {
      ems += 0.34;
    } else if (std::string_view("frt-()[]").contains(character)) {
      ems += 0.42;
    } else {
      ems += character >= 'A' && character <= 'Z' ? 0.78 : 0.64;
    }
  }
  return font_size * ems;
}

/// Text in lines of limited width.
struct TextBlock {
  std::vector<std::string> lines;
  double width = 0;

  /// Breaks after a space or punctuation where the second half of a line has one, and otherwise anywhere.
  TextBlock(std::string_view full_text, double max_width, std::size_t max_length = 120) {
    const std::string truncated = truncate_middle(full_text, max_length);
    for (std::string_view text = truncated; !text.empty();) {
      std::size_t length = 1;
      while (length < text.size() && (is_utf8_continuation(text[length]) ||
                                      estimate_text_width(text.substr(0, length + 1)) <= max_width))
        ++length;
      for (const std::string_view separators : {" ", "_-;|/"}) {
        const std::size_t last = text.find_last_of(separators, length - (separators == " " ? 0 : 1));
        if (length == text.size() || last >= text.size() || 2 * last < length) continue;
        length = last + 1;
        break;
      }
      lines.emplace_back(text.substr(0, text[length - 1] == ' ' ? length - 1 : length));
      width = std::max(width, estimate_text_width(lines.back()));
      text.remove_prefix(length);
    }
  }

  [[nodiscard]] double get_height() const { return line_height * static_cast<double>(lines.size()); }
};

/// One line, centred vertically on `y`, and rotated clockwise about (x, y). `anchor` is a text-anchor.
inline Html draw_text(double x, double y, std::string_view text, std::string_view anchor = "start",
                      long degrees = 0) {
  const std::string rotation =
      std::format("rotate({} {} {})", degrees, format_coordinate(x), format_coordinate(y));
  return make_element("text", text,
                      make_coordinate("x", x) + make_coordinate("y", y + font_size / 3) +
                          (anchor == "start" ? "" : make_attribute("text-anchor", anchor)) +
                          (degrees == 0 ? "" : make_attribute("transform", rotation)));
}

/// Likewise for a block. Vertical text reads upwards, and is centred horizontally on `x`.
inline Html draw_text(double x, double y, const TextBlock& block, std::string_view anchor = "start",
                      bool is_vertical = false) {
  Html lines;
  double offset = (line_height - block.get_height()) / 2;
  for (const std::string& line : block.lines) {
    lines +=
        is_vertical ? draw_text(x + offset, y, line, anchor, -90) : draw_text(x, y + offset, line, anchor);
    offset += line_height;
  }
  return lines;
}

}  // namespace lichen::detail::report::svg
