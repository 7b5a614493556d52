#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/core/names.hpp>
#include <lichen/data/groups.hpp>
#include <lichen/data/table.hpp>

namespace lichen {

/// A taxonomic rank.
enum class Rank { kingdom, phylum, class_, order, family, genus, species };

/// The names of the ranks.
inline constexpr EnumNames<Rank, 7> rank_names{
    "rank", {"kingdom", "phylum", "class", "order", "family", "genus", "species"}};

/// Parses a rank case-insensitively. "domain" is a synonym of "kingdom".
inline Rank parse_rank(std::string_view name) {
  const std::string lower = to_lower_case(name);
  return lower == "domain" ? Rank::kingdom : rank_names.parse(lower);
}

/// A taxon name for each rank, or an empty string where it is unknown.
using Lineage = std::array<std::string, rank_names.names.size()>;

/// Features grouped by their lineage down to a rank. The full lineage is the key, because one name can occur
/// in two families, and the unclassified features of two families are distinct taxa.
struct Taxa {
  /// Sorted by name.
  Groups groups;
  /// The lineage of each group, empty below the rank.
  std::vector<Lineage> lineages;
};

namespace detail {

/// "Prevotella", "Lactobacillus iners" or "unclassified Lachnospiraceae".
inline std::string format_taxon_name(const Lineage& lineage, Rank rank) {
  const auto depth = static_cast<Index>(rank);
  Index known_depth = depth;
  while (known_depth >= 0 && lineage[known_depth].empty()) --known_depth;
  if (known_depth < depth) return known_depth < 0 ? "unclassified" : "unclassified " + lineage[known_depth];
  const std::string& name = lineage[depth];
  const bool is_epithet = rank == Rank::species && name[0] >= 'a' && name[0] <= 'z';
  return is_epithet && !lineage[depth - 1].empty() ? lineage[depth - 1] + ' ' + name : name;
}

/// The names down to `rank`, separated by semicolons.
inline std::string join_lineage(const Lineage& lineage, Rank rank) {
  std::string name = lineage[0];
  for (Index depth = 1; depth <= static_cast<Index>(rank); ++depth) name += ';' + lineage[depth];
  return name;
}

/// The lineage down to `rank` in lower case, which identifies a taxon.
inline Lineage make_lineage_key(const Lineage& lineage, Rank rank) {
  Lineage key;
  for (Index depth = 0; depth <= static_cast<Index>(rank); ++depth)
    key[depth] = to_lower_case(lineage[depth]);
  return key;
}

}  // namespace detail

/// The lineages of features, by feature ID.
class Taxonomy {
 public:
  /// The IDs must be unique, with one for each lineage.
  Taxonomy(Ids ids, std::vector<Lineage> lineages) : ids_(std::move(ids)), lineages_(std::move(lineages)) {
    require_size("lineages", "entries", std::ssize(lineages_), std::ssize(ids_));
    require_unique(ids_, "feature");
  }

  /// The feature IDs.
  [[nodiscard]] const Ids& ids() const { return ids_; }
  /// The lineage of each ID.
  [[nodiscard]] const std::vector<Lineage>& lineages() const { return lineages_; }

  /// Whether any of `features` is classified at `rank`.
  [[nodiscard]] bool has_rank(const Ids& features, Rank rank) const {
    const IdIndex index(ids_, "feature");
    return std::ranges::any_of(features, [&](const std::string& id) {
      return index.contains(id) && !lineages_[index.find(id)][static_cast<Index>(rank)].empty();
    });
  }

  /// The name of the lowest classified taxon of each of `features`, or an empty string.
  [[nodiscard]] Ids get_lowest_taxon_names(const Ids& features) const {
    const IdIndex index(ids_, "feature");
    Ids names(features.size());
    for (std::size_t j = 0; j < features.size(); ++j) {
      if (!index.contains(features[j])) continue;
      const Lineage& lineage = lineages_[index.find(features[j])];
      for (std::size_t depth = 0; depth < lineage.size(); ++depth) {
        if (!lineage[depth].empty()) names[j] = detail::format_taxon_name(lineage, static_cast<Rank>(depth));
      }
    }
    return names;
  }

  /// The taxa of `features` at `rank`. An unknown ID is unclassified. A taxon is named by its full lineage if
  /// its own name is ambiguous.
  template <detail::Deferred = void>
  [[nodiscard]] Taxa taxa(const Ids& features, Rank rank) const {
    const IdIndex index(ids_, "feature");
    // Lineages are compared case-insensitively, and keep their first spelling.
    std::map<Lineage, Lineage> spellings;
    std::map<Lineage, Indices> members;
    for (Index j = 0; j < std::ssize(features); ++j) {
      Lineage truncated;
      if (const Index row = index.find(features[j]); row != IdIndex::not_found) {
        std::copy_n(lineages_[row].begin(), static_cast<Index>(rank) + 1, truncated.begin());
      }
      Lineage key = detail::make_lineage_key(truncated, rank);
      members[spellings.emplace(std::move(key), std::move(truncated)).first->second].push_back(j);
    }
    require(has_rank(features, rank), DiagnosticCode::missing_value, "rank",
            "the taxonomy has no {} for any of the features {}. Choose a higher `rank`, or provide their "
            "taxonomy",
            rank_names[rank], format_quoted_list(features, 3));

    std::map<std::string, Index> name_counts;
    for (const auto& taxon : members) ++name_counts[detail::format_taxon_name(taxon.first, rank)];
    Taxa unsorted;
    for (auto& [lineage, columns] : members) {
      const std::string name = detail::format_taxon_name(lineage, rank);
      unsorted.groups.names.push_back(name_counts[name] == 1 ? name : detail::join_lineage(lineage, rank));
      unsorted.groups.members.push_back(std::move(columns));
      unsorted.lineages.push_back(lineage);
    }
    const Indices order = argsort_ids(unsorted.groups.names);
    return {{select(unsorted.groups.names, order), select(unsorted.groups.members, order)},
            select(unsorted.lineages, order)};
  }

 private:
  Ids ids_;
  std::vector<Lineage> lineages_;
};

/// A table with one feature per group: the sum of its members.
template <Double Scalar = double>
FeatureTable merge_features(const FeatureTable& table, const Groups& groups) {
  groups.check(table.values().cols());
  const BasicSparseMatrix<Scalar> by_feature = transpose_sparse<Scalar>(table.values());
  BasicSparseBuilder<Scalar> merged;
  std::vector<Scalar> sums(by_feature.cols());
  for (const Indices& members : groups.members) {
    for (const Index feature : members) {
      const BasicSparseRow<Scalar> entries = get_row_entries(by_feature, feature);
      for (Index k = 0; k < entries.size(); ++k) sums[entries.columns[k]] += entries.values[k];
    }
    for (Index sample = 0; sample < std::ssize(sums); ++sample)
      merged.add(sample, std::exchange(sums[sample], 0));
    merged.end_row();
  }
  return {table.sample_ids(), groups.names, transpose_sparse<Scalar>(merged.build(std::ssize(sums)))};
}

}  // namespace lichen
