#pragma once

#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/io/clades.hpp>
#include <lichen/io/join_samples.hpp>
#include <lichen/io/join_sequences.hpp>
#include <lichen/io/join_tables.hpp>
#include <lichen/io/join_taxonomy.hpp>
#include <lichen/io/join_tree.hpp>
#include <lichen/io/stack_tables.hpp>
#include <lichen/io/study_data.hpp>

namespace lichen {
namespace detail {

/// Fills an empty `names` with "noun 1", "noun 2" and so on, and requires `count` of them.
template <Deferred = void>
void complete_source_names(std::vector<std::string>& names, std::string_view noun, Index count) {
  if (names.empty()) {
    for (Index i = 1; i <= count; ++i) names.push_back(std::format("{} {}", noun, i));
  }
  require_size("source_names", std::string(noun) + " names", std::ssize(names), count);
}

/// Checks the sizes of the optional lists in `data`, and fills in those that are empty.
template <Deferred = void>
void complete_study_data(StudyData& data) {
  const Index table_count = std::ssize(data.tables);
  require(table_count > 0, DiagnosticCode::missing_input, "tables",
          "`tables` is empty, expected at least 1 table of samples and features");
  if (!data.table_names.empty())
    require_size("table_names", "names", std::ssize(data.table_names), table_count);
  if (data.table_taxonomies.empty()) data.table_taxonomies.resize(table_count);
  require_size("table_taxonomies", "elements", std::ssize(data.table_taxonomies), table_count);
  if (data.source_names.tables.empty()) data.source_names.tables = data.table_names;
  complete_source_names(data.source_names.tables, "table", table_count);
  complete_source_names(data.source_names.taxonomies, "taxonomy", std::ssize(data.taxonomies));
}

/// Counts each read once, removes the unassigned reads, and sorts the features. Feature IDs that are lineages
/// become the `taxonomy`, unless it has one that still applies.
template <Deferred = void>
void normalise_features(FeatureTable& table, std::optional<Taxonomy>& taxonomy, const StudyData& data,
                        const std::string& source, Notices& notices) {
  sort_features(table);
  const Ids no_tips;
  std::optional<Taxonomy> clades =
      resolve_nested_features(table, data.tree ? data.tree->tip_ids() : no_tips, source, notices);
  if (clades && (!taxonomy || !subtract_ids(table.feature_ids(), taxonomy->ids()).empty()))
    taxonomy = std::move(clades);
  exclude_unassigned(table, data.expected_features, source, notices);
  sort_features(table);
}

/// If tables share a feature ID, prefixes all feature IDs and tips: bacterial OTU_1 is not fungal OTU_1.
template <Deferred = void>
void disambiguate_features(Study& study, const Ids& table_names, const Indices& tree_tables) {
  if (study.tables.size() == 1) return;
  const Ids features = study.feature_ids();
  const Index duplicate = find_duplicate_id(features);
  if (duplicate == std::ssize(features)) return;
  study.feature_prefixes = prefix_feature_ids(study.tables, table_names);
  if (study.tree) study.tree = prefix_tip_ids(study, tree_tables);
  add_notice(study.notices, DiagnosticCode::shared_feature_ids, "tables",
             "The tables share feature IDs such as '{}', so each ID is prefixed with its table: '{}'.",
             features[duplicate], study.tables[0].feature_ids()[0]);
}

}  // namespace detail

/// Joins tables, metadata, sequences, a tree and taxonomies by ID, as read_study does for files. Samples and
/// features are sorted by ID, so no result depends on the input order. Study::notices reports everything that
/// was excluded or changed.
template <Double Scalar = double>
Study make_study(StudyData data) {
  detail::complete_study_data(data);
  Study study{.tables = std::move(data.tables), .notices = std::move(data.notices)};
  for (std::size_t t = 0; t < study.tables.size(); ++t) {
    detail::require_valid_table<Scalar>(study.tables[t], data.source_names.tables[t]);
    detail::normalise_features(study.tables[t], data.table_taxonomies[t], data, data.source_names.tables[t],
                               study.notices);
  }
  detail::stack_tables<Scalar>(study, data);
  detail::join_samples(study, data);
  detail::join_sequences(study, data);
  const Indices tree_tables = detail::join_tree(study, data);
  std::vector<Lineage> lineages = detail::join_lineages(study, data);
  detail::disambiguate_features(study, data.table_names, tree_tables);
  if (!lineages.empty()) study.taxonomy.emplace(study.feature_ids(), std::move(lineages));
  return study;
}

}  // namespace lichen
