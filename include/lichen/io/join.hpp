#pragma once

#include <algorithm>
#include <format>
#include <optional>
#include <string>
#include <string_view>

#include <lichen/core/text.hpp>
#include <lichen/io/id_checks.hpp>

// Set operations on IDs, and the suggestions that messages give for unmatched IDs.

namespace lichen::detail {

/// The IDs of one input of a study. It owns none of its members.
struct IdSource {
  /// Names the input in messages.
  std::string_view name;
  /// The field of StudyData that contains the input.
  std::string_view parameter;
  const Ids& ids;
};

/// The elements of `ids` that are not in `excluded`, sorted.
template <Deferred = void>
Ids subtract_ids(const Ids& ids, const Ids& excluded) {
  const IdIndex index = make_id_index(excluded);
  Ids difference;
  for (const std::string& id : ids) {
    if (!index.contains(id)) difference.push_back(id);
  }
  return select(difference, argsort_ids(difference));
}

/// The index in `ids` of each of `queries`, all of which must be present.
inline Indices find_id_indices(const Ids& ids, const Ids& queries) {
  const IdIndex index = make_id_index(ids);
  Indices indices;
  for (const std::string& id : queries) indices.push_back(index.find(id));
  return indices;
}

/// The Jaccard index of `ids`, which must be distinct, and `others`, which may repeat.
inline double compute_jaccard_index(const Ids& ids, const Ids& others) {
  const IdIndex index = make_id_index(others);
  Index intersection_size = 0;
  for (const std::string& id : ids) intersection_size += index.contains(id) ? 1 : 0;
  Index union_size = std::ssize(ids) - intersection_size;
  for (Index i = 0; i < std::ssize(others); ++i) union_size += index.find(others[i]) == i ? 1 : 0;
  return static_cast<double>(intersection_size) / static_cast<double>(union_size);
}

/// Removes what R, spreadsheets and manual entry alter: case, punctuation, leading zeros, and the X that R
/// prepends to a leading digit.
inline std::string normalise_id(std::string_view id) {
  const auto is_digit = [](char character) { return character >= '0' && character <= '9'; };
  if (id.size() > 1 && id[0] == 'X' && is_digit(id[1])) id.remove_prefix(1);
  std::string normalised;
  bool is_in_number = false;
  for (const char character : to_lower_case(id)) {
    if (character == '0' && !is_in_number) continue;
    is_in_number = is_digit(character);
    if (!std::string_view(" _-.").contains(character)) normalised += character;
  }
  return normalised;
}

/// The length of the longer string after the common prefix and suffix are removed.
inline std::size_t compute_mismatch_length(std::string_view a, std::string_view b) {
  for (; !a.empty() && b.starts_with(a.front()); a.remove_prefix(1)) b.remove_prefix(1);
  for (; !a.empty() && b.ends_with(a.back()); a.remove_suffix(1)) b.remove_suffix(1);
  return std::max(a.size(), b.size());
}

/// The candidate of which `id` is most likely a misspelling, if any is close enough.
inline std::optional<std::string> find_near_match(std::string_view id, const Ids& candidates) {
  const std::string normalised = normalise_id(id);
  std::optional<std::string> nearest;
  std::size_t min_length = normalised.size() > 3 ? 3 : 2;
  for (const std::string& candidate : candidates) {
    const std::size_t length = compute_mismatch_length(normalised, normalise_id(candidate));
    if (length >= min_length) continue;
    min_length = length;
    nearest = candidate;
  }
  return nearest;
}

/// Formats "'S07' (is it 'S7'?), 'S11' and 3 more".
template <Deferred = void>
std::string format_with_near_matches(const Ids& ids, const Ids& candidates) {
  constexpr std::size_t max_count = 10;
  std::string list;
  for (std::size_t i = 0; i < std::min(max_count, ids.size()); ++i) {
    list += (i == 0 ? "'" : ", '") + ids[i] + '\'';
    if (const std::optional<std::string> match = find_near_match(ids[i], candidates))
      list += " (is it '" + *match + "'?)";
  }
  return ids.size() > max_count ? std::format("{} and {} more", list, ids.size() - max_count) : list;
}

}  // namespace lichen::detail
