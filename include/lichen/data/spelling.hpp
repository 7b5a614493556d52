#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <lichen/core/error.hpp>

// Detects levels of a categorical column that are probably two spellings of one value.

namespace lichen::detail {

/// Splits UTF-8 text into graphemes: a code point and the combining accents (U+0300 to U+036F) or Japanese
/// voicing marks (U+3099, U+309A) that follow it.
inline std::vector<std::string_view> split_graphemes(std::string_view text) {
  const auto is_continuation = [](std::string_view suffix) {
    return (suffix[0] & 0xC0) == 0x80 || (suffix >= "\u0300" && suffix < "\u0370") ||
           (suffix >= "\u3099" && suffix < "\u309B");
  };
  std::vector<std::string_view> graphemes;
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    for (length = 1; length < text.size() && is_continuation(text.substr(length));) ++length;
    graphemes.push_back(text.substr(0, length));
  }
  return graphemes;
}

/// The first code point of `grapheme`, without its combining marks.
inline std::string_view get_base_character(std::string_view grapheme) {
  std::size_t length = 1;
  while (length < grapheme.size() && (grapheme[length] & 0xC0) == 0x80) ++length;
  return grapheme.substr(0, length);
}

/// Maps full-width characters to ASCII, collapses and trims spaces, folds case, and removes zero-width
/// characters and a final full stop.
inline std::string normalise_spelling(std::string_view name) {
  std::string normalised;
  for (const std::string_view grapheme : split_graphemes(name)) {
    if (grapheme.size() == 3 && grapheme >= "\uFF01" && grapheme <= "\uFF5E") {
      normalised += static_cast<char>(' ' + 64 * (grapheme[1] & 3) + (grapheme[2] & 0x3F));
    } else if (grapheme == " " || grapheme == "\u00A0" || grapheme == "\u3000") {
      if (!normalised.empty() && !normalised.ends_with(' ')) normalised += ' ';
    } else if (grapheme != "\uFEFF" && (grapheme < "\u200B" || grapheme >= "\u2010")) {
      normalised += grapheme;
    }
  }
  if (normalised.ends_with(' ')) normalised.pop_back();
  if (normalised.size() > 2) normalised = to_lower_case(normalised);  // AA, Aa and aa are distinct genotypes.
  if (normalised.ends_with('.')) normalised.pop_back();
  return normalised;
}

/// Whether two names differ only where one has a decomposed grapheme and the other a precomposed character.
inline bool differ_only_in_composition(std::string_view a, std::string_view b) {
  return std::ranges::equal(split_graphemes(a), split_graphemes(b),
                            [](std::string_view x, std::string_view y) {
                              if (get_base_character(x) == x) std::swap(x, y);
                              return x == y || (get_base_character(x) != x && get_base_character(y) == y &&
                                                y.size() > 1 && y != get_base_character(x));
                            });
}

[[noreturn]] inline void throw_ambiguous_spelling(std::string_view column, std::string_view a,
                                                  std::string_view b) {
  const auto is_ascii = [](std::string_view text) {
    return std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; });
  };
  throw_input_error(
      DiagnosticCode::ambiguous_input, "metadata",
      "column '{}' contains both '{}' and '{}'{}. Use one spelling if they are the same level, and "
      "otherwise rename one",
      column, a, b,
      is_ascii(a) && is_ascii(b) ? ""
                                 : ", which may differ only in the encoding of a character, accent or space");
}

/// Throws `ambiguous_input` if two `levels` of `column` differ only in spelling.
template <Deferred = void>
void require_distinct_spellings(const std::vector<std::string>& levels, std::string_view column) {
  std::unordered_map<std::string, std::string_view> levels_by_spelling;
  // Keyed by skeleton: the ASCII characters, with a null in place of every other grapheme.
  std::unordered_map<std::string, std::vector<std::string_view>> precomposed;
  std::unordered_multimap<std::string, std::string_view> decomposed;
  for (const std::string& level : levels) {
    const auto [entry, is_new] = levels_by_spelling.emplace(normalise_spelling(level), level);
    if (!is_new) throw_ambiguous_spelling(column, entry->second, level);
    std::string skeleton;
    bool has_combining_marks = false;
    for (const std::string_view grapheme : split_graphemes(level)) {
      skeleton += grapheme.size() == 1 ? grapheme[0] : '\0';
      has_combining_marks = has_combining_marks || get_base_character(grapheme) != grapheme;
    }
    if (has_combining_marks) decomposed.emplace(skeleton, level);
    if (!has_combining_marks && skeleton != level) precomposed[skeleton].push_back(level);
  }
  for (const auto& [skeleton, level] : decomposed) {
    for (const std::string_view other : precomposed[skeleton]) {
      if (differ_only_in_composition(level, other)) throw_ambiguous_spelling(column, level, other);
    }
  }
}

}  // namespace lichen::detail
