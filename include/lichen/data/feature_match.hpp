#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <lichen/data/feature_identity.hpp>
#include <lichen/data/recipe.hpp>
#include <lichen/data/study.hpp>

// Maps the features of a new study to the columns of a model.

namespace lichen::detail {

/// Corrects the `columns` that IDs gave: by sequence where both sides have one, and otherwise by lineage.
template <Deferred = void>
void verify_feature_matches(const Study& study, Index table_index, const TableRecipe& recipe,
                            Indices& columns) {
  const Ids digests = recipe.sequence_digests.empty() ? Ids{} : compute_sequence_digests(study, table_index);
  const std::vector<Lineage> lineages =
      recipe.feature_lineages.empty() ? std::vector<Lineage>{} : get_feature_lineages(study, table_index);
  std::unordered_map<std::string_view, Index> columns_by_digest;
  for (Index column = 0; column < std::ssize(recipe.sequence_digests); ++column)
    columns_by_digest.emplace(recipe.sequence_digests[column], column);
  for (std::size_t j = 0; j < columns.size(); ++j) {
    Index& column = columns[j];
    const bool has_id_match = column != IdIndex::not_found;
    if (!digests.empty() && !digests[j].empty()) {
      if (has_id_match && recipe.sequence_digests[column] == digests[j]) continue;
      column = columns_by_digest.contains(digests[j]) ? columns_by_digest.at(digests[j]) : IdIndex::not_found;
    } else if (has_id_match && !lineages.empty() &&
               are_contradictory(lineages[j], recipe.feature_lineages[column])) {
      column = IdIndex::not_found;
    }
  }
}

/// For each feature of one table of `study`, its column in `recipe`, or IdIndex::not_found.
///
/// With a `rank`, features are matched by lineage where the study has one, because two clustering runs assign
/// the same ID to different organisms. Otherwise see verify_feature_matches.
template <Deferred = void>
Indices find_model_columns(const Study& study, Index table_index, const TableRecipe& recipe,
                           std::optional<Rank> rank) {
  std::unordered_map<std::string_view, Index> columns_by_id;
  std::map<Lineage, Index> columns_by_lineage;
  for (Index column = 0; column < std::ssize(recipe.features); ++column) {
    if (!rank) {
      columns_by_id.emplace(recipe.features[column], column);
      continue;
    }
    for (const std::string& member : recipe.members[column]) columns_by_id.emplace(member, column);
    columns_by_lineage.emplace(make_lineage_key(recipe.lineages[column], *rank), column);
  }

  const Ids ids = study.get_unprefixed_ids(table_index);
  Indices columns;
  columns.reserve(ids.size());
  for (const std::string& id : ids)
    columns.push_back(columns_by_id.contains(id) ? columns_by_id.at(id) : IdIndex::not_found);
  if (!rank) verify_feature_matches(study, table_index, recipe, columns);
  if (!rank || !study.taxonomy) return columns;

  const IdIndex taxonomy_index(study.taxonomy->ids(), "feature");
  for (std::size_t j = 0; j < ids.size(); ++j) {
    const Index row = taxonomy_index.find(study.tables[table_index].feature_ids()[j]);
    const Lineage key =
        row == IdIndex::not_found ? Lineage{} : make_lineage_key(study.taxonomy->lineages()[row], *rank);
    if (key == Lineage{} && columns[j] != IdIndex::not_found) continue;
    columns[j] = columns_by_lineage.contains(key) ? columns_by_lineage.at(key) : IdIndex::not_found;
  }
  return columns;
}

inline Index count_matched_features(const Indices& columns) {
  return std::ssize(columns) - std::ranges::count(columns, IdIndex::not_found);
}

/// Only their order identifies the tables, because all may use the IDs OTU_1, OTU_2 and so on. Throws if
/// swapping two tables would match over 25% more features.
template <Deferred = void>
void require_table_order(const Study& study, const Recipe& recipe) {
  const Index table_count = std::ssize(recipe.tables);
  require(
      std::ssize(study.tables) == table_count, DiagnosticCode::size_mismatch, "tables",
      "the study has {}, and the model was trained on {}. Provide the same kinds of table, in the same order",
      format_count(std::ssize(study.tables), "table"), table_count);
  const auto count_matches = [&](Index study_table, Index recipe_table) {
    return count_matched_features(
        find_model_columns(study, study_table, recipe.tables[recipe_table], recipe.rank));
  };
  for (Index a = 0; a < table_count; ++a) {
    for (Index b = a + 1; b < table_count; ++b) {
      require(
          4 * (count_matches(a, b) + count_matches(b, a)) <= 5 * (count_matches(a, a) + count_matches(b, b)),
          DiagnosticCode::ambiguous_input, "tables",
          "tables {} and {} appear to be swapped. Provide `tables` in the training order", a + 1, b + 1);
    }
  }
}

/// Adds feature j of `values` to column columns[j] of the result, and drops unmatched features.
template <Double Scalar>
BasicSparseMatrix<Scalar> sum_into_columns(const BasicSparseMatrix<Scalar>& values, const Indices& columns,
                                           Index column_count) {
  BasicSparseBuilder<Scalar> builder;
  std::vector<Scalar> sums(column_count);
  Indices row_columns;
  for (Index row = 0; row < values.rows(); ++row) {
    const BasicSparseRow<Scalar> entries = get_row_entries(values, row);
    for (Index k = 0; k < entries.size(); ++k) {
      const Index column = columns[entries.columns[k]];
      if (column == IdIndex::not_found) continue;
      row_columns.push_back(column);
      sums[column] += entries.values[k];
    }
    if (!std::ranges::is_sorted(row_columns)) std::ranges::sort(row_columns);
    // A repeated column adds 0, which the builder skips.
    for (const Index column : row_columns) builder.add(column, std::exchange(sums[column], 0));
    builder.end_row();
    row_columns.clear();
  }
  return builder.build(column_count);
}

}  // namespace lichen::detail
