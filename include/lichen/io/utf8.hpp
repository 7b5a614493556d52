#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace lichen::detail {

/// Whether `text` is well formed according to RFC 3629.
inline bool is_utf8(std::string_view text) {
  constexpr std::array<char32_t, 4> min_code{0, 0x80, 0x800, 0x10000};
  for (std::size_t i = 0; i < text.size();) {
    char32_t code = static_cast<unsigned char>(text[i++]);
    if (code < 0x80) continue;
    const std::size_t continuation_count = code >= 0xF0 ? 3 : code >= 0xE0 ? 2 : 1;
    if (code < 0xC0 || code > 0xF4 || i + continuation_count > text.size()) return false;
    code &= 0x3FU >> continuation_count;
    for (const std::size_t end = i + continuation_count; i < end; ++i) {
      if ((text[i] & 0xC0) != 0x80) return false;
      code = code << 6 | (text[i] & 0x3F);
    }
    if (code < min_code[continuation_count] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000))
      return false;
  }
  return true;
}

/// Whether `text` is UTF-8 without NUL bytes.
inline bool is_text(std::string_view text) { return is_utf8(text) && !text.contains('\0'); }

/// `text` without leading and trailing spaces and no-break spaces.
inline std::string_view trim_spaces(std::string_view text) {
  constexpr std::string_view no_break = "\xC2\xA0";
  while (text.starts_with(' ') || text.starts_with(no_break)) text.remove_prefix(text[0] == ' ' ? 1 : 2);
  while (text.ends_with(' ') || text.ends_with(no_break)) text.remove_suffix(text.back() == ' ' ? 1 : 2);
  return text;
}

}  // namespace lichen::detail
