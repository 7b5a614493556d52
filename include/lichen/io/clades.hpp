#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <format>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/io/lineage.hpp>
#include <lichen/io/nested_counts.hpp>

// Feature IDs that carry data. DADA2 uses the sequence as the ID. Read profilers use the full lineage, as in
// k__Bacteria|p__Firmicutes, and stack the rows of all ranks in one table.

namespace lichen::detail {

inline bool are_sequences(const Ids& ids) {
  return std::all_of(ids.begin(), ids.end(), [](const std::string& id) {
    return id.size() >= 20 && id.find_first_not_of("ACGTN") == std::string::npos;
  });
}

/// Whether a majority of `ids` are lineages, which tolerates rows such as UNCLASSIFIED.
inline bool are_clades(const Ids& ids) { return 2 * std::ranges::count_if(ids, is_clade) > std::ssize(ids); }

/// Whether `id` names the reads that a tool could not assign to any feature.
inline bool is_unassigned(std::string_view id) {
  if (id.starts_with("k__") || id.starts_with("d__")) id.remove_prefix(3);
  if (id.starts_with("__") || id.starts_with("READS_"))
    return matches_name(
        id, {"readsunmapped", "nofeature", "ambiguous", "toolowaqual", "notaligned", "alignmentnotunique"});
  if (!id.starts_with('u') && !id.starts_with('U')) return id == "-1";
  return matches_name(id.substr(0, id.find_first_of(";|")),
                      {"unclassified", "unassigned", "unknown", "unmapped", "unintegrated", "ungrouped"});
}

inline std::string_view get_last_taxon(std::string_view clade) {
  clade = clade.substr(0, clade.find_last_not_of(";|") + 1);
  return trim_spaces(clade.substr(clade.find_last_of(";|") + 1));
}

inline std::string_view get_clade_name(std::string_view clade) {
  const std::string_view taxon = get_last_taxon(clade);
  return taxon.contains("__") ? taxon.substr(taxon.find("__") + 2) : taxon;
}

/// The tip that stands for `clade`, or an empty string. The tip of t__SGB4000 may be its number.
inline std::string_view find_clade_tip(std::string_view clade, const IdIndex& tips) {
  const std::string_view name = get_clade_name(clade);
  const std::string_view number = name.starts_with("SGB") ? name.substr(3, name.find('_') - 3) : name;
  for (const std::string_view candidate : {clade, get_last_taxon(clade), name, number}) {
    if (tips.contains(candidate)) return candidate;
  }
  return {};
}

/// Replaces each of `names` that is empty or not unique with its entry of `fallbacks`, which are distinct.
inline Ids replace_ambiguous_names(Ids names, const Ids& fallbacks) {
  std::vector<bool> is_ambiguous(names.size());
  const IdIndex index(names,
                      [&](Index first, Index second) { is_ambiguous[first] = is_ambiguous[second] = true; });
  const IdIndex fallback_index = make_id_index(fallbacks);
  for (std::size_t j = 0; j < names.size(); ++j) {
    if (is_ambiguous[j] || names[j].empty() || fallback_index.contains(names[j])) names[j] = fallbacks[j];
  }
  return names;
}

/// The rows below a species, unless they match more of `tips` than the other rows do.
inline std::vector<bool> find_merged_strains(const Ids& clades, const Indices& parents, const IdIndex& tips) {
  std::vector<bool> is_strain(clades.size());
  Index strain_tip_margin = 0;
  for (std::size_t j = 0; j < clades.size(); ++j) {
    for (Index above = parents[j]; above != no_parent && !is_strain[j]; above = parents[above])
      is_strain[j] = get_last_taxon(clades[above]).starts_with("s__");
    if (!find_clade_tip(clades[j], tips).empty()) strain_tip_margin += is_strain[j] ? 1 : -1;
  }
  if (strain_tip_margin > 0) is_strain.assign(clades.size(), false);
  return is_strain;
}

/// The features that remain of a table of stacked ranks.
struct UnstackedClades {
  Indices columns{};
  /// For each column, whether it has lower clades and so holds only the reads that reach none of them.
  std::vector<bool> is_remainder{};
};

/// "8 features at the rank of species, and 2 higher clades with the reads that stop there".
inline std::string describe_clades(const Ids& clades) {
  std::vector<std::size_t> ranks;
  ranks.reserve(clades.size());
  for (const std::string& clade : clades) {
    if (is_clade(clade))
      ranks.push_back(get_last_taxon(clade).starts_with("t__") ? taxonomic_rank_count
                                                               : ParsedLineage(clade).lowest_rank);
  }
  const std::size_t lowest = ranks.empty() ? 0 : std::ranges::max(ranks);
  const Index higher_count = std::ssize(ranks) - std::ranges::count(ranks, lowest);
  return std::format("{} at the rank of {}", format_count(std::ssize(ranks) - higher_count, "feature"),
                     lowest < taxonomic_rank_count ? rank_names.names[lowest] : "strain") +
         (higher_count > 0
              ? ", and " + format_count(higher_count, "higher clade") + " with the reads that stop there"
              : "");
}

/// If the values of `clades`, the lineages of the features, include those of their lower clades, subtracts
/// these so that each read counts once, and removes the clades that have none left.
template <Double Scalar = double>
std::optional<UnstackedClades> unstack_clades(FeatureTable& table, const Ids& clades, const IdIndex& tips,
                                              std::string_view source, Notices& notices) {
  Indices parents = find_parent_paths(clades, ";|");
  if (parents.empty()) return std::nullopt;
  const NestedCounts<Scalar> counts(table.values(), parents);
  // Collapsed amplicon tables have a genus beside its species too, and the genus is often the larger.
  const auto is_stack_format = [&](Index parent) {
    return parent != no_parent &&
           (clades[parent].contains('|') || clades[parent].find(';') >= clades[parent].size() - 1);
  };
  if (!counts.are_parents_larger() ||
      !(counts.are_parents_sums() || std::ranges::any_of(parents, is_stack_format))) {
    add_notice(notices, DiagnosticCode::rank_selected, "tables",
               "{} has clades of several ranks, and the higher ones are not totals of the lower. Kept all.",
               source);
    return std::nullopt;
  }
  const std::vector<bool> is_merged = find_merged_strains(clades, parents, tips);
  std::vector<bool> has_children(clades.size());
  for (std::size_t j = 0; j < clades.size(); ++j) {
    if (is_merged[j]) parents[j] = no_parent;
    if (parents[j] != no_parent) has_children[parents[j]] = true;
  }
  const BasicSparseMatrix<Scalar> values = counts.subtract_children(parents);
  std::vector<bool> has_reads(clades.size());
  for (Index k = 0; k < values.nonZeros(); ++k) has_reads[values.innerIndexPtr()[k]] = true;
  UnstackedClades kept;
  kept.columns = find_indices(std::ssize(clades),
                              [&](Index j) { return !is_merged[j] && (has_reads[j] || !has_children[j]); });
  for (const Index j : kept.columns) kept.is_remainder.push_back(has_children[j]);
  add_notice(notices, DiagnosticCode::rank_selected, "tables",
             "{} stacks several ranks. Counted each read once, in {}.", source,
             describe_clades(select(clades, kept.columns)));
  table = FeatureTable(table.sample_ids(), select(table.feature_ids(), kept.columns),
                       select_columns<Scalar>(values, kept.columns));
  return kept;
}

/// Removes the features that satisfy `is_excluded`, unless all do, with a notice that gives `reason`.
template <std::predicate<Index> Predicate>
void exclude_features(FeatureTable& table, const Predicate& is_excluded, std::string_view reason,
                      std::string_view source, Notices& notices) {
  const SparseMatrix& values = table.values();
  const Indices excluded = find_indices(values.cols(), is_excluded);
  if (excluded.empty() || std::ssize(excluded) == values.cols()) return;
  std::vector<double> totals(values.cols());
  for (Index k = 0; k < values.nonZeros(); ++k)
    totals[values.innerIndexPtr()[k]] += std::abs(values.valuePtr()[k]);
  const double excluded_total = std::ranges::fold_left(select(totals, excluded), 0.0, std::plus());
  add_notice(
      notices, DiagnosticCode::features_dropped, "tables", "Excluded {}, {:.3g}% of {}: {}.", reason,
      excluded_total > 0 ? 100 * excluded_total / std::ranges::fold_left(totals, 0.0, std::plus()) : 0.0,
      source, format_quoted_list(select(table.feature_ids(), excluded)));
  table = table.select_features(find_indices(values.cols(), [&](Index j) { return !is_excluded(j); }));
}

/// Resolves a table whose IDs are lineages, and returns its taxonomy. Features take the names of their
/// `tip_ids` or, if the ranks were stacked, of their last taxa.
template <Double Scalar = double>
std::optional<Taxonomy> resolve_clades(FeatureTable& table, const Ids& tip_ids, std::string_view source,
                                       Notices& notices) {
  const IdIndex tips = make_id_index(tip_ids);
  const std::optional<UnstackedClades> unstacked =
      unstack_clades<Scalar>(table, Ids(table.feature_ids()), tips, source, notices);
  const Ids clades = table.feature_ids();
  Ids names = clades;
  // A tree has tips at one rank, which the reads of higher clades do not reach.
  std::vector<bool> has_tip(clades.size());
  std::vector<std::size_t> ranks(clades.size());
  std::size_t tip_rank = 0;
  for (std::size_t j = 0; j < clades.size(); ++j) {
    if (!is_clade(clades[j])) continue;
    const std::string_view tip = find_clade_tip(clades[j], tips);
    has_tip[j] = !tip.empty();
    if (has_tip[j]) names[j] = tip;
    if (!unstacked) continue;
    ranks[j] = unstacked->is_remainder[j] ? 0 : ParsedLineage(clades[j]).lowest_rank;
    if (has_tip[j]) tip_rank = std::max(tip_rank, ranks[j]);
    if (!has_tip[j])
      names[j] = (unstacked->is_remainder[j] ? "unclassified " : "") + std::string(get_clade_name(clades[j]));
  }
  names = replace_ambiguous_names(std::move(names), clades);
  const BasicSparseMatrix<Scalar>& values = table.values();
  if (names != clades) table = FeatureTable(table.sample_ids(), names, values);
  if (unstacked) {
    const auto is_excluded = [&](Index j) {
      return is_clade(clades[j]) ? !has_tip[j] && ranks[j] < tip_rank : !is_unassigned(clades[j]);
    };
    exclude_features(table, is_excluded,
                     tip_rank > 0 ? "what is not a clade at the rank of the tree" : "what is not a clade",
                     source, notices);
  }
  return parse_table_taxonomy(names, clades, source, notices);
}

/// Removes the rows that divide a total by taxon, such as "PWY-1|g__Blautia". Throws for other nested IDs.
template <Deferred = void>
void exclude_strata(FeatureTable& table, std::string_view source, Notices& notices) {
  const Ids& ids = table.feature_ids();
  if (std::ranges::none_of(ids, [](const std::string& id) { return id.contains('|'); })) return;
  const Indices parents = find_parent_paths(ids, "|");
  if (parents.empty()) return;
  const Indices totals = find_indices(std::ssize(ids), [&](Index j) {
    const std::string_view stratum = std::string_view(ids[j]).substr(ids[j].rfind('|') + 1);
    if (parents[j] == no_parent) return true;
    require(stratum.starts_with("g__") || stratum.starts_with("s__") || is_unassigned(stratum),
            DiagnosticCode::double_counted, "tables",
            "{}: the table stacks several levels: '{}' includes '{}'. Keep the rows of one level", source,
            ids[parents[j]], ids[j]);
    return false;
  });
  add_notice(notices, DiagnosticCode::rank_selected, "tables",
             "{} divides its features by taxon. Kept the {}.", source,
             format_count(std::ssize(totals), "total"));
  table = table.select_features(totals);
}

/// Ensures that no read counts twice. Returns the taxonomy, if the feature IDs are lineages. `source` names
/// the table in messages.
template <Deferred = void>
std::optional<Taxonomy> resolve_nested_features(FeatureTable& table, const Ids& tip_ids,
                                                std::string_view source, Notices& notices) {
  const Ids& ids = table.feature_ids();
  const auto is_unseparated_taxon = [](const std::string& id) {
    return id.find("__") == 1 && id.find_first_of(";|") == std::string::npos;
  };
  const auto is_lower_rank = [](const std::string& id) { return id.contains("g__") || id.contains("f__"); };
  if (std::ranges::count_if(ids, is_unseparated_taxon) + 1 >= std::ssize(ids) &&
      std::ranges::any_of(ids, is_lower_rank) && !std::ranges::all_of(ids, is_lower_rank))
    require_unstacked(table, source);
  if (are_clades(ids)) return resolve_clades(table, tip_ids, source, notices);
  exclude_strata(table, source, notices);
  return std::nullopt;
}

/// Removes the features for unassigned reads, except those in `expected_ids`.
template <Deferred = void>
void exclude_unassigned(FeatureTable& table, const Ids& expected_ids, std::string_view source,
                        Notices& notices) {
  const auto is_excluded = [&](Index j) {
    return is_unassigned(table.feature_ids()[j]) &&
           !std::ranges::contains(expected_ids, table.feature_ids()[j]);
  };
  exclude_features(table, is_excluded, "the unassigned reads", source, notices);
}

}  // namespace lichen::detail
