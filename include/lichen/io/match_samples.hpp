#pragma once

#include <algorithm>
#include <format>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/io/id_checks.hpp>
#include <lichen/io/stored_table.hpp>
#include <lichen/io/utf8.hpp>

// Matches the samples of a table to IDs that differ in letter case, or by a suffix or directory that all
// share.

namespace lichen::detail {

/// The axes of `table` that may be its samples.
template <Double Scalar>
std::vector<Ids*> get_sample_axes(StoredTable<Scalar>& table) {
  if (!table.orientation) return {&table.column_ids, &table.row_ids};
  return {*table.orientation == Rows::samples ? &table.row_ids : &table.column_ids};
}

/// Text at both ends of all IDs of a file.
struct Affixes {
  std::string_view directory{};
  std::string_view suffix{};
};

/// The shared directory of `ids` with each shared suffix that starts at punctuation, from the shortest.
inline std::vector<Affixes> find_shared_affixes(const Ids& ids) {
  constexpr std::size_t max_count = 16;
  std::string_view directory = std::string_view(ids[0]).substr(0, ids[0].rfind('/') + 1);
  if (!std::ranges::all_of(ids, [&](const std::string& id) { return id.starts_with(directory); }))
    directory = {};
  std::string_view suffix = ids[0];
  for (const std::string& id : ids) {
    const std::string_view name = std::string_view(id).substr(directory.size());
    suffix = {std::mismatch(suffix.rbegin(), suffix.rend(), name.rbegin(), name.rend()).first.base(),
              suffix.end()};
  }
  std::vector<Affixes> affixes{{directory}};
  for (std::size_t start = suffix.size(); start-- > 0 && affixes.size() < max_count;) {
    if (std::string_view("_.- :/").contains(suffix[start]))
      affixes.push_back({directory, suffix.substr(start)});
  }
  return affixes;
}

/// For each of `ids`, the index of the target that equals it without the affixes and in lower case.
/// IdIndex::not_found if there is none, or if the match is not one to one.
inline Indices match_loosely(const Ids& ids, Affixes id_affixes, const Ids& targets, Affixes target_affixes) {
  const auto make_unique_keys = [](const Ids& texts, Affixes affixes) {
    Ids keys;
    keys.reserve(texts.size());
    for (std::string_view text : texts) {
      text.remove_prefix(affixes.directory.size());
      text.remove_suffix(affixes.suffix.size());
      keys.push_back(to_lower_case(trim_spaces(text)));
    }
    Indices repeated;
    const IdIndex index(keys,
                        [&](Index first, Index second) { repeated.insert(repeated.end(), {first, second}); });
    for (const Index i : repeated) keys[i].clear();
    return keys;
  };
  const Ids target_keys = make_unique_keys(targets, target_affixes);
  const IdIndex index = make_id_index(target_keys);
  Indices matches;
  matches.reserve(ids.size());
  for (const std::string& key : make_unique_keys(ids, id_affixes))
    matches.push_back(key.empty() ? IdIndex::not_found : index.find(key));
  return matches;
}

/// A way to rename one axis of a table.
struct Renaming {
  Ids* axis = nullptr;
  Indices matches{};
  /// The number of IDs that match only after it.
  Index gain = 0;
  std::string difference{};
};

/// The renaming of `axis` that matches the most `samples`. Only one side may lose affixes, since S1_gut is
/// not S1_oral, and only if no ID matches exactly.
inline Renaming find_renaming(Ids& axis, const Ids& samples, const IdIndex& sample_index,
                              bool tries_affixes) {
  Renaming best;
  const auto try_affixes = [&](Affixes own, Affixes other) {
    Renaming candidate{&axis, match_loosely(axis, own, samples, other)};
    for (std::size_t i = 0; i < axis.size(); ++i)
      candidate.gain += candidate.matches[i] != IdIndex::not_found && !sample_index.contains(axis[i]) ? 1 : 0;
    const bool is_sufficient =
        !tries_affixes || 2 * candidate.gain > std::min(std::ssize(axis), std::ssize(samples));
    if (candidate.gain <= best.gain || !is_sufficient) return;
    const auto describe = [](std::string_view noun, std::string_view first, std::string_view second) {
      return first.empty() && second.empty() ? ""
                                             : std::format("the shared {} '{}{}' and ", noun, first, second);
    };
    candidate.difference = describe("directory", own.directory, other.directory) +
                           describe("suffix", own.suffix, other.suffix) + "letter case";
    best = std::move(candidate);
  };
  try_affixes({}, {});
  if (!tries_affixes) return best;
  for (const Affixes affixes : find_shared_affixes(axis)) try_affixes(affixes, {});
  for (const Affixes affixes : find_shared_affixes(samples)) try_affixes({}, affixes);
  return best;
}

/// Renames the samples of `table` to those of `samples` that they match loosely. `source` names the table.
template <Double Scalar>
void rename_samples(StoredTable<Scalar>& table, const Ids& samples, std::string_view source,
                    Notices& notices) {
  if (samples.empty()) return;
  const IdIndex index = make_id_index(samples);
  std::vector<Ids*> axes;
  for (Ids* axis : {&table.column_ids, &table.row_ids}) {
    const Index count = count_matching_ids(*axis, index);
    if (count == std::min(std::ssize(*axis), std::ssize(samples))) return;
    if (count > 0) axes.push_back(axis);
  }
  const bool is_disjoint = axes.empty();
  Renaming best;
  for (Ids* axis : is_disjoint ? get_sample_axes(table) : axes) {
    Renaming candidate = find_renaming(*axis, samples, index, is_disjoint);
    if (candidate.gain > best.gain) best = std::move(candidate);
  }
  std::string example;
  for (std::size_t i = 0; i < best.matches.size(); ++i) {
    std::string& id = (*best.axis)[i];
    if (best.matches[i] == IdIndex::not_found || index.contains(id)) continue;
    if (example.empty()) example = std::format("'{}' is '{}'", id, samples[best.matches[i]]);
    id = samples[best.matches[i]];
  }
  if (best.gain == 0) return;
  add_notice(notices, DiagnosticCode::ids_matched, "tables", "Matched {} of {} by ignoring {}: {}.",
             format_count(best.gain, "sample"), source, best.difference, example);
}

}  // namespace lichen::detail
