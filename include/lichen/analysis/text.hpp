#pragma once

#include <cmath>
#include <format>
#include <string>
#include <string_view>
#include <vector>

// Numbers and lists in sentences. Tables keep full precision.

namespace lichen::detail {

/// Three significant digits, or all digits before the decimal point.
inline std::string format_rounded(double value) {
  const bool is_long = std::abs(value) >= 999.5 && std::abs(value) < 1e9;
  // Adding 0.0 turns -0 into 0.
  return is_long ? std::to_string(std::llround(value)) : std::format("{:.3g}", value + 0.0);
}

/// "12.3%", or "0.042%".
inline std::string format_percent(double fraction) {
  return fraction > 1e-6 && fraction < 0.01 ? std::format("{:.2g}%", 100 * fraction)
                                            : std::format("{:.1f}%", 100 * fraction);
}

/// "a, b and c", with `quote` around each item.
inline std::string format_list(const std::vector<std::string>& items, std::string_view quote = "") {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i)
    text +=
        std::format("{0}{1}{2}{1}", i == 0 ? "" : (i + 1 == items.size() ? " and " : ", "), quote, items[i]);
  return text;
}

inline std::string capitalise(std::string text) {
  if (!text.empty() && text[0] >= 'a' && text[0] <= 'z') text[0] = static_cast<char>(text[0] - 'a' + 'A');
  return text;
}

inline bool is_utf8_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

/// Replaces the middle by an ellipsis if `text` has more code points than `max_length`, which is at least 3.
inline std::string truncate_middle(std::string_view text, std::size_t max_length) {
  std::vector<std::size_t> offsets;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_utf8_continuation(text[i])) offsets.push_back(i);
  }
  if (offsets.size() <= max_length) return std::string(text);
  const std::size_t suffix_length = max_length / 3;
  return std::format("{}…{}", text.substr(0, offsets[max_length - suffix_length - 1]),
                     text.substr(offsets[offsets.size() - suffix_length]));
}

}  // namespace lichen::detail
