#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/io/lineage.hpp>

// Finds the lineages among the columns of a taxonomy file, the annotations of a table and the fields of BIOM.

namespace lichen::detail {

/// A column that describes the rows, and is not data.
struct Annotation {
  std::string name;
  std::vector<std::string> cells{};
};

/// The lineages in a set of annotations.
struct LineageSelection {
  /// One per row. Empty if no annotation contains lineages.
  std::vector<std::string> texts{};
  /// The annotations that they come from.
  Indices columns{};
};

inline bool is_taxonomy_header(std::string_view name) {
  const HeaderKind kind = classify_header(name);
  return kind == HeaderKind::lineage || kind == HeaderKind::rank;
}

inline bool is_rank_column(const Annotation& column) {
  const auto is_number = [](const std::string& cell) { return parse_number(cell).has_value(); };
  // A column that repeats its name, as in RDP's output, labels ranks and has no header.
  return classify_header(column.name) == HeaderKind::rank &&
         !std::ranges::contains(column.cells, column.name) &&
         2 * std::ranges::count_if(column.cells, is_number) < std::ssize(column.cells);
}

/// The evidence that a column contains lineages, in increasing order.
enum class LineageEvidence { none, separators, name, clades, name_and_separators, standard_name };

inline LineageEvidence find_lineage_evidence(const Annotation& column) {
  using enum LineageEvidence;
  const bool is_named = classify_header(column.name) == HeaderKind::lineage;
  const auto has_levels = [](const std::string& cell) {
    return cell.find_first_of(";|,") != std::string::npos && ParsedLineage(cell).lowest_rank > 0;
  };
  if (std::ranges::none_of(column.cells, has_levels)) return is_named ? name : none;
  if (is_named) return matches_name(column.name, {"taxonomy"}) ? standard_name : name_and_separators;
  return std::ranges::any_of(column.cells, is_clade) ? clades : separators;
}

/// Joins one column per rank into lineages. A numbered column, such as Rank6, states only a position.
inline std::vector<std::string> join_rank_columns(const std::vector<Annotation>& annotations,
                                                  Indices columns) {
  const auto get_key = [&](Index column) { return normalise_name(annotations[column].name); };
  // The alphabetical order has the numbers in sequence, and a domain comes before a kingdom.
  std::ranges::sort(columns, {},
                    [&](Index column) { return std::pair(get_key(column) == "kingdom", get_key(column)); });
  std::vector<std::string> texts(annotations[columns[0]].cells.size());
  for (const Index column : columns) {
    const std::string key = get_key(column);
    const std::string prefix = key.starts_with("rank") ? "D_" + std::to_string(key.back() - '1') : key;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      ParsedTaxon taxon = parse_taxon(annotations[column].cells[i]);
      std::ranges::replace(taxon.name, ';', ',');
      const bool keeps_prefix = taxon.rank && key.starts_with("rank");
      texts[i] += (keeps_prefix ? annotations[column].cells[i] : prefix + "__" + taxon.name) + ';';
    }
  }
  return texts;
}

/// Selects the columns named after ranks, or the one column with the best evidence, which must be at least
/// `min_evidence`. Of equal columns it selects the first, and moves its cells out.
inline LineageSelection select_lineages(std::vector<Annotation>& annotations, LineageEvidence min_evidence) {
  Index best = 0;
  LineageEvidence evidence = LineageEvidence::none;
  Indices rank_columns;
  for (Index column = 0; column < std::ssize(annotations); ++column) {
    if (is_rank_column(annotations[column])) {
      rank_columns.push_back(column);
    } else if (const LineageEvidence candidate = find_lineage_evidence(annotations[column]);
               candidate > evidence) {
      best = column;
      evidence = candidate;
    }
  }
  // A few rank columns do not replace a complete lineage.
  if (rank_columns.size() >= (evidence >= LineageEvidence::clades ? 5 : 1))
    return {join_rank_columns(annotations, rank_columns), rank_columns};
  if (evidence < min_evidence) return {};
  return {std::move(annotations[best].cells), {best}};
}

}  // namespace lichen::detail
