#pragma once

#include <algorithm>
#include <cstddef>
#include <format>
#include <span>
#include <string>
#include <string_view>

#include <lichen/core/types.hpp>

namespace lichen {

/// `text` with A to Z in lower case, independent of the locale.
inline std::string to_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& character : lower) {
    if (character >= 'A' && character <= 'Z') character = static_cast<char>(character - 'A' + 'a');
  }
  return lower;
}

/// A count with a regular noun: "1 sample", "3 samples".
inline std::string format_count(Index count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// At most `max_count` quoted names, for messages: "'a', 'b' and 3 more".
inline std::string format_quoted_list(std::span<const std::string> names, std::size_t max_count = 10) {
  std::string list;
  for (std::size_t i = 0; i < std::min(max_count, names.size()); ++i) {
    list.append(i == 0 ? "'" : ", '").append(names[i]).append("'");
  }
  return names.size() > max_count ? std::format("{} and {} more", list, names.size() - max_count) : list;
}

}  // namespace lichen
