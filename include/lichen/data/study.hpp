#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <format>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/data/metadata.hpp>
#include <lichen/data/sequences.hpp>
#include <lichen/data/table.hpp>
#include <lichen/data/taxonomy.hpp>
#include <lichen/data/tree_edit.hpp>

namespace lichen {

/// The inputs of a study, joined by ID.
struct Study {
  /// One or more, such as bacteria and fungi, all with the same samples in the same order.
  std::vector<FeatureTable> tables{};
  /// The same samples in the same order. It has no columns if the study has no metadata.
  Metadata metadata{};
  /// Matched by feature ID, so they may be in any order and include other features.
  std::optional<Sequences> all_sequences{};
  /// Its tips are matched by feature ID. It may cover only some of the tables.
  std::optional<Tree> tree{};
  /// Matched by feature ID.
  std::optional<Taxonomy> taxonomy{};
  /// What reading and preprocessing excluded or changed.
  Notices notices{};
  /// If tables had feature IDs in common, the prefix that was added to those of each table, such as "fungi:".
  Ids feature_prefixes{};
  /// The conditions by which the samples were selected, such as "age<30".
  std::vector<std::string> selection{};
  /// If set, a study of more samples with the same features, on which preprocessing fits its filters. Subsets
  /// of one study then have the same features and depth threshold.
  std::shared_ptr<const Study> pooled{};

  /// The ID of each sample.
  [[nodiscard]] const Ids& sample_ids() const { return tables.at(0).sample_ids(); }

  /// The feature IDs of all tables, concatenated.
  [[nodiscard]] Ids feature_ids() const {
    Ids ids;
    for (const FeatureTable& table : tables)
      ids.insert(ids.end(), table.feature_ids().begin(), table.feature_ids().end());
    return ids;
  }

  /// The feature IDs of one table, without its entry of `feature_prefixes`.
  [[nodiscard]] Ids get_unprefixed_ids(Index table_index) const {
    Ids ids = tables.at(table_index).feature_ids();
    if (feature_prefixes.empty()) return ids;
    for (std::string& id : ids) id.erase(0, feature_prefixes.at(table_index).size());
    return ids;
  }

  /// The values of all tables, with their columns concatenated.
  template <Double Scalar = double>
  [[nodiscard]] BasicSparseMatrix<Scalar> counts() const {
    BasicSparseMatrix<Scalar> joined = tables.at(0).values();
    for (std::size_t i = 1; i < tables.size(); ++i) joined = join_columns<Scalar>(joined, tables[i].values());
    return joined;
  }

  /// The sequence of each column of counts().
  [[nodiscard]] Sequences sequences() const {
    require(all_sequences.has_value(), DiagnosticCode::missing_input, "sequences",
            "string kernels require the features' sequences, and the study has none. Provide `sequences`, "
            "and do not "
            "merge features by `rank`");
    const IdIndex index(all_sequences->ids(), "sequence");
    Indices indices;
    for (const std::string& id : feature_ids()) {
      indices.push_back(index.find(id));
      require(indices.back() != IdIndex::not_found, DiagnosticCode::unmatched_ids, "sequences",
              "feature '{}' has no sequence", id);
    }
    return all_sequences->select(indices);
  }

  /// The indices of the tables that have tips in the tree.
  [[nodiscard]] Indices find_tables_in_tree() const {
    require(tree.has_value(), DiagnosticCode::missing_input, "tree",
            "this analysis requires a tree of the features, and the study has none. Provide `tree`");
    const IdIndex tips(tree->tip_ids(), "tip");
    const auto is_tip = [&](const std::string& id) { return tips.contains(id); };
    return find_indices(std::ssize(tables),
                        [&](Index t) { return std::ranges::any_of(tables[t].feature_ids(), is_tip); });
  }

  /// The tables that have tips in the tree, with their columns concatenated.
  template <Double Scalar = double>
  [[nodiscard]] FeatureTable tree_table() const {
    const Study covered{select(tables, find_tables_in_tree())};
    require(!covered.tables.empty(), DiagnosticCode::unmatched_ids, "tree",
            "no feature ID matches a tip of the tree");
    if (covered.tables.size() == 1) return covered.tables[0];
    return {sample_ids(), covered.feature_ids(), covered.counts<Scalar>()};
  }

  /// The columns of counts(), grouped by their lineage down to `rank`.
  template <detail::Deferred = void>
  [[nodiscard]] Groups groups(Rank rank) const {
    require(taxonomy.has_value(), DiagnosticCode::missing_input, "taxonomies",
            "grouping by {} requires a taxonomy, and the study has none. Provide `taxonomies`",
            rank_names[rank]);
    return taxonomy->taxa(feature_ids(), rank).groups;
  }

  /// Metadata::labels.
  template <detail::Deferred = void>
  [[nodiscard]] Labels labels(std::string_view column) const {
    return metadata.labels(column);
  }
  /// Metadata::numbers.
  [[nodiscard]] Vector numbers(std::string_view column) const { return metadata.numbers(column); }

  /// The study of `rows`, in that order.
  template <Double Scalar = double>
  [[nodiscard]] Study select_samples(std::span<const Index> rows) const {
    Study subset = *this;
    for (FeatureTable& table : subset.tables) table = table.select_samples<Scalar>(rows);
    subset.metadata = metadata.select_samples(rows);
    return subset;
  }
};

namespace detail {

/// "the table" or "table 2", for messages.
inline std::string format_table_name(const Study& study, Index table_index) {
  return study.tables.size() == 1 ? "the table" : std::format("table {}", table_index + 1);
}

/// The study of the samples that satisfy `predicate`, with a notice that lists the others. `reason` completes
/// "samples ...", and `parameter` is that of the diagnostic.
template <std::predicate<Index> Predicate>
Study filter_samples(const Study& study, const Predicate& predicate, std::string_view parameter,
                     std::string_view reason) {
  const Index sample_count = std::ssize(study.sample_ids());
  const Ids dropped =
      select(study.sample_ids(), find_indices(sample_count, [&](Index i) { return !predicate(i); }));
  if (dropped.empty()) return study;
  require(std::ssize(dropped) < sample_count, DiagnosticCode::empty_input, parameter,
          "no samples remain after excluding {} {}", format_count(sample_count, "sample"), reason);
  Study filtered = study.select_samples(find_indices(sample_count, predicate));
  add_notice(filtered.notices, DiagnosticCode::samples_dropped, parameter, "Excluded {} {}: {}.",
             format_count(std::ssize(dropped), "sample"), reason, format_quoted_list(dropped));
  return filtered;
}

/// Appends to `tips` the most abundant member of each of `taxa` that `tree_tips` contains, as the feature,
/// with the taxon as its group.
inline void add_representative_tips(const FeatureTable& table, const Groups& taxa, const IdIndex& tree_tips,
                                    std::vector<Membership>& tips) {
  std::vector<double> totals(table.feature_ids().size());
  for (Index i = 0; i < table.values().rows(); ++i) {
    const SparseRow row = get_row_entries(table.values(), i);
    for (Index k = 0; k < row.size(); ++k) totals[row.columns[k]] += row.values[k];
  }
  for (Index g = 0; g < taxa.size(); ++g) {
    Indices members = taxa.members[g];
    std::erase_if(members, [&](Index j) { return !tree_tips.contains(table.feature_ids()[j]); });
    if (members.empty()) continue;
    const Index representative = std::ranges::max(members, {}, [&](Index j) { return totals[j]; });
    tips.push_back({table.feature_ids()[representative], taxa.names[g]});
  }
}

/// `tree` restricted to the features of `tips`, each renamed to its group.
inline Tree make_taxon_tree(const Tree& tree, const std::vector<Membership>& tips) {
  Ids features;
  features.reserve(tips.size());
  for (const Membership& tip : tips) features.push_back(tip.feature);
  const Tree pruned = prune(tree, features);
  std::vector<Tree::Node> nodes = pruned.nodes();
  const Indices tip_nodes = pruned.find_tips(features);
  for (std::size_t i = 0; i < tips.size(); ++i) nodes[tip_nodes[i]].label = tips[i].group;
  return Tree(std::move(nodes));
}

}  // namespace detail

/// The study with each table's features summed into taxa. In the tree, a taxon takes the tip of its most
/// abundant feature. The result has no sequences.
template <Double Scalar = double>
Study merge_at_rank(const Study& study, Rank rank) {
  require(study.taxonomy.has_value(), DiagnosticCode::missing_input, "taxonomies",
          "merging by {} requires a taxonomy, and the study has none. Provide `taxonomies`",
          rank_names[rank]);
  Study merged{.metadata = study.metadata, .notices = study.notices, .selection = study.selection};
  Ids names;
  std::vector<Lineage> lineages;
  const Ids tip_ids = study.tree ? study.tree->tip_ids() : Ids{};
  const IdIndex tree_tips(tip_ids, "tip");
  std::vector<Membership> taxon_tips;
  for (const FeatureTable& table : study.tables) {
    Taxa taxa = study.taxonomy->taxa(table.feature_ids(), rank);
    const IdIndex earlier_names(names, "taxon", "taxonomies");
    for (std::string& name : taxa.groups.names) {
      if (earlier_names.contains(name)) name += std::format(" (table {})", merged.tables.size() + 1);
    }
    merged.tables.push_back(merge_features<Scalar>(table, taxa.groups));
    detail::add_representative_tips(table, taxa.groups, tree_tips, taxon_tips);
    names.append_range(taxa.groups.names);
    lineages.append_range(taxa.lineages);
  }
  if (!taxon_tips.empty()) merged.tree = detail::make_taxon_tree(*study.tree, taxon_tips);
  add_notice(merged.notices, DiagnosticCode::features_merged, "rank", "Merged {} by {} into {}.{}",
             format_count(std::ssize(study.feature_ids()), "feature"), rank_names[rank], names.size(),
             merged.tree ? " In the tree, each takes the tip of its most abundant feature." : "");
  if (study.all_sequences) {
    add_notice(merged.notices, DiagnosticCode::input_unused, "sequences",
               "Did not use `sequences`, because taxa that are merged by `rank` have none.");
  }
  merged.taxonomy.emplace(std::move(names), std::move(lineages));
  return merged;
}

/// The study without the samples that have a missing value in one of these metadata columns.
template <detail::Deferred = void>
Study complete_cases(Study study, const std::vector<std::string>& columns) {
  for (const std::string& name : columns) {
    const Metadata::Column& column = study.metadata.column(name);
    study = detail::filter_samples(
        study, [&](Index i) { return !column.is_missing_at(i); }, "metadata",
        std::format("with no value for '{}'", name));
  }
  return study;
}

}  // namespace lichen
