#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/core/number.hpp>
#include <lichen/data/taxonomy.hpp>
#include <lichen/io/column_names.hpp>
#include <lichen/io/id_checks.hpp>
#include <lichen/io/utf8.hpp>

// The only parser of lineages. A rank comes from a prefix before it comes from a position.

namespace lichen {
namespace detail {

inline constexpr std::size_t taxonomic_rank_count = rank_names.names.size();

/// The index of the rank with this name or initial, or `taxonomic_rank_count` for any other, such as a
/// subclass.
inline std::size_t find_rank_index(std::string_view name) {
  if (name == "d" || name == "sk" || name == "domain" || name == "superkingdom") return 0;
  if (name == "division") return 1;
  std::size_t index = 0;
  while (index < taxonomic_rank_count && name != rank_names.names[index] &&
         name != rank_names.names[index].substr(0, 1))
    ++index;
  return index;
}

/// One element of a lineage.
struct ParsedTaxon {
  /// Empty for a placeholder.
  std::string name;
  /// The result of find_rank_index for its prefix, if it has one.
  std::optional<std::size_t> rank{};
  /// The n of a prefix D_n__, which is a position and not a rank.
  std::optional<std::size_t> position{};
};

inline bool is_placeholder_taxon(std::string_view name) {
  // Nearly every name fails this test, which allocates nothing.
  const bool is_candidate = name.empty() || std::string_view("NnUu# _-.:").contains(name[0]) ||
                            name.ends_with("fied") || name.ends_with("FIED");
  if (!is_candidate) return false;
  const std::string lower = to_lower_case(name);
  return lower.ends_with("_unclassified") || lower.starts_with("unclassified") ||
         matches_name(lower,
                      {"", "na", "n/a", "unassigned", "unidentified", "unknown", "uncultured", "noblasthit"});
}

/// Strips a prefix ("g__", "genus__", "g:", "D_5__") and a confidence suffix ("(98)").
inline ParsedTaxon parse_taxon(std::string_view text) {
  text = trim_spaces(text);
  ParsedTaxon taxon;
  const bool has_colon = text.find(':') == 1;
  if (const std::size_t end = has_colon ? 1 : text.find("__"); end != std::string_view::npos) {
    const std::string_view prefix = text.substr(0, end);
    if (prefix.starts_with("D_")) taxon.position = parse_number<std::size_t>(prefix.substr(2));
    const bool is_word =
        std::ranges::all_of(prefix, [](char letter) { return letter >= 'a' && letter <= 'z'; });
    if (end == 1 || (end > 1 && is_word)) taxon.rank = find_rank_index(to_lower_case(prefix));
    if (taxon.position || taxon.rank || end == 0) text.remove_prefix(end + (has_colon ? 1 : 2));
  }
  const std::size_t parenthesis = text.rfind('(');
  if (text.ends_with(')') && parenthesis != std::string_view::npos &&
      parse_number(text.substr(parenthesis + 1, text.size() - parenthesis - 2))) {
    text = trim_spaces(text.substr(0, parenthesis));
  }
  if (text.size() > 1 && text.starts_with('"') && text.ends_with('"')) text = text.substr(1, text.size() - 2);
  if (!is_placeholder_taxon(text)) taxon.name = text;
  return taxon;
}

inline bool is_root_taxon(std::string_view name) { return matches_name(name, {"root", "cellularorganisms"}); }

/// Whether `id` is a lineage that starts at the top of the hierarchy.
inline bool is_clade(std::string_view id) {
  constexpr std::array<std::string_view, 6> prefixes{"k__", "d__", "sk__", "r__", "x__", "D_0__"};
  constexpr std::array<std::string_view, 8> names{"Bacteria", "Archaea", "Eukaryota", "Fungi",
                                                  "Viruses",  "Root",    "root",      "cellular organisms"};
  const auto is_first_taxon = [&](std::string_view name) {
    return id.starts_with(name) &&
           (id.size() == name.size() || std::string_view(";|(").contains(id[name.size()]));
  };
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return id.starts_with(prefix); }) ||
         std::ranges::any_of(names, is_first_taxon);
}

/// A lineage in which each name without a rank prefix has the rank after that of its predecessor.
class ParsedLineage {
 public:
  explicit ParsedLineage(std::string_view text) {
    const char separator = text.contains(';')                             ? ';'
                           : text.find(':') == 1 || text.contains(",p__") ? ','
                                                                          : '|';
    std::size_t next = 0;
    for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
      end = std::min(text.find(separator, begin), text.size());
      ParsedTaxon taxon = parse_taxon(text.substr(begin, end - begin));
      if (taxon.rank == taxonomic_rank_count || (next == 0 && !taxon.rank && is_root_taxon(taxon.name)))
        continue;
      const std::size_t rank = taxon.rank.value_or(taxon.position.value_or(next));
      next = rank + 1;
      if (!taxon.rank && !taxon.name.empty()) check_position(taxon.name, rank);
      if (rank >= taxonomic_rank_count) continue;
      lowest_rank = rank;
      // A domain and a kingdom share an index, and the domain comes first.
      if (names[rank].empty()) names[rank] = std::move(taxon.name);
    }
  }

  /// Whether the ending of a family's name shows that the positions are the ranks.
  [[nodiscard]] bool is_confirmed() const { return has_ending_.back() && !is_contradicted; }
  /// Whether it has more levels than there are ranks, and nothing shows which of them are the ranks.
  [[nodiscard]] bool has_extra_levels() const { return is_deep_ && !is_confirmed(); }

  Lineage names;
  std::size_t lowest_rank = 0;
  /// Whether a name has the ending of another rank than that of its position.
  bool is_contradicted = false;
  /// Whether any rank below the top one comes from a position.
  bool has_positional_names = false;

 private:
  /// Only the first name with an ending counts, because databases repeat a name to fill lower ranks.
  void check_position(std::string_view name, std::size_t rank) {
    constexpr std::array<std::pair<std::string_view, std::size_t>, 3> endings{
        {{"mycota", 1}, {"ales", 3}, {"aceae", 4}}};
    has_positional_names = has_positional_names || rank > 0;
    is_deep_ = is_deep_ || rank >= taxonomic_rank_count;
    for (std::size_t i = 0; i < endings.size(); ++i) {
      if (name.ends_with(endings[i].first) && !name.contains(' ') && !std::exchange(has_ending_[i], true))
        is_contradicted = is_contradicted || rank != endings[i].second;
    }
  }

  bool is_deep_ = false;
  std::array<bool, 3> has_ending_{};
};

[[noreturn]] inline void throw_unknown_ranks(std::string_view parameter, std::string_view text) {
  throw_input_error(
      DiagnosticCode::ambiguous_input, parameter,
      "the levels of the lineage '{}' are not the 7 ranks from kingdom to species, so its ranks "
      "cannot be determined. Add prefixes such as g__, or use one named column per rank",
      text.substr(0, 300));
}

/// Parses the lineage of each of `ids`. If one has extra levels, the shorter lineages of its domain may be
/// truncations of that scheme, so their ranks are unknown too. Throws if the ranks of over 10% are unknown,
/// and otherwise keeps only the domain of those.
template <Deferred = void>
Taxonomy parse_taxonomy(const Ids& ids, const std::vector<std::string>& texts, std::string_view source,
                        Notices& notices) {
  // Many features share a lineage, which is parsed once.
  const IdIndex first_occurrences = make_id_index(texts);
  std::vector<ParsedLineage> parsed;
  Indices parsed_indices(texts.size());
  std::set<std::string> deep_domains;
  for (Index i = 0; i < std::ssize(texts); ++i) {
    const Index first = first_occurrences.find(texts[i]);
    parsed_indices[i] = first < i ? parsed_indices[first] : std::ssize(parsed);
    if (first == i && parsed.emplace_back(texts[i]).has_extra_levels())
      deep_domains.insert(parsed.back().names[0]);
  }
  const Indices unranked = find_indices(std::ssize(texts), [&](Index i) {
    const ParsedLineage& lineage = parsed[parsed_indices[i]];
    return lineage.is_contradicted || (lineage.has_positional_names && !lineage.is_confirmed() &&
                                       deep_domains.contains(lineage.names[0]));
  });
  if (10 * unranked.size() > texts.size())
    throw_unknown_ranks("path",
                        texts[std::ranges::max(unranked, {}, [&](Index i) { return texts[i].size(); })]);
  if (!unranked.empty()) {
    add_notice(
        notices, DiagnosticCode::features_unclassified, "taxonomies",
        "Kept only the domain of {} in {}, whose levels are not the 7 ranks from kingdom to species: {}.",
        format_count(std::ssize(unranked), "lineage"), source, format_quoted_list(select(ids, unranked)));
  }
  std::vector<Lineage> lineages;
  lineages.reserve(texts.size());
  for (const Index index : parsed_indices) lineages.push_back(parsed[index].names);
  for (const Index i : unranked) lineages[i] = {lineages[i][0]};
  return {ids, std::move(lineages)};
}

/// parse_taxonomy for lineages that come with a table, which remains usable if their ranks are unknown.
template <Deferred = void>
std::optional<Taxonomy> parse_table_taxonomy(const Ids& ids, const std::vector<std::string>& texts,
                                             std::string_view source, Notices& notices) {
  try {
    return parse_taxonomy(ids, texts, source, notices);
  } catch (const InputError& error) {
    add_notice(notices, DiagnosticCode::input_unused, "tables", "Did not use the lineages in {}: {}.", source,
               std::string_view(error.what()));
    return std::nullopt;
  }
}

}  // namespace detail

/// Parses a lineage whose names are separated by semicolons, bars or commas. Names without a rank prefix are
/// assigned consecutive ranks from the kingdom; it throws `ambiguous_input` if their number or endings
/// contradict that. Placeholders such as "unidentified" become empty names.
inline Lineage parse_lineage(std::string_view text) {
  detail::ParsedLineage parsed(text);
  if (parsed.is_contradicted || parsed.has_extra_levels()) detail::throw_unknown_ranks("text", text);
  return std::move(parsed.names);
}

}  // namespace lichen
