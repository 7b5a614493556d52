#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <lichen/io/join_samples.hpp>

// Tables of the same samples, such as bacteria and fungi, stand side by side in a study. Tables of different
// samples, such as two cohorts, are stacked into one, by feature ID.

namespace lichen::detail {

/// A table of a study, which may be several stacked ones.
struct TableStack {
  FeatureTable table;
  std::optional<Taxonomy> taxonomy;
  /// Names it in messages.
  std::string source;
  /// The indices of its parts in StudyData::tables.
  Indices parts;
};

/// The elements of `first`, and then those of `second` that it lacks.
template <Deferred = void>
Ids unite_ids(Ids first, const Ids& second) {
  first.append_range(subtract_ids(second, first));
  return first;
}

/// The samples `sample_ids` of `table`, with a column for each of `feature_ids`. Those are sorted, as the
/// table's own are, and include them.
template <Double Scalar>
BasicSparseMatrix<Scalar> expand_features(const FeatureTable& table, const Ids& sample_ids,
                                          const Ids& feature_ids) {
  const Indices columns = find_id_indices(feature_ids, table.feature_ids());
  BasicSparseMatrix<Scalar> values =
      select_rows<Scalar>(table.values(), find_id_indices(table.sample_ids(), sample_ids));
  values.conservativeResize(values.rows(), std::ssize(feature_ids));
  values.makeCompressed();
  using Column = BasicSparseMatrix<Scalar>::StorageIndex;
  for (Column& column : std::span(values.innerIndexPtr(), values.nonZeros()))
    column = static_cast<Column>(columns[column]);
  return values;
}

template <Deferred = void>
Ids unite_feature_ids(const FeatureTable& first, const FeatureTable& second) {
  const Ids ids = unite_ids(first.feature_ids(), second.feature_ids());
  return select(ids, argsort_ids(ids));
}

/// Whether both tables have the same values for each of `sample_ids`.
template <Double Scalar>
bool have_equal_samples(const FeatureTable& first, const FeatureTable& second, const Ids& sample_ids) {
  const Indices first_rows = find_id_indices(first.sample_ids(), sample_ids);
  const Indices second_rows = find_id_indices(second.sample_ids(), sample_ids);
  return std::ranges::equal(first_rows, second_rows, [&](Index i, Index k) {
    const SparseRow a = get_row_entries(first.values(), i);
    const SparseRow b = get_row_entries(second.values(), k);
    return std::ranges::equal(a.values, b.values) &&
           std::ranges::equal(a.columns, b.columns, [&](Index j, Index l) {
             return first.feature_ids()[j] == second.feature_ids()[l];
           });
  });
}

/// Whether two tables have different samples of the same features. A sample may be in both with equal values.
/// Throws if they have a few other samples in common, which fits neither layout.
template <Double Scalar>
bool can_stack(const TableStack& first, const TableStack& second, bool drop_unmatched) {
  const Ids& samples = second.table.sample_ids();
  const Ids shared = subtract_ids(samples, subtract_ids(samples, first.table.sample_ids()));
  const std::size_t min_size = std::min(samples.size(), first.table.sample_ids().size());
  if (shared.size() == std::max(samples.size(), first.table.sample_ids().size()) ||
      compute_jaccard_index(first.table.feature_ids(), second.table.feature_ids()) == 0)
    return false;
  if (have_equal_samples<Scalar>(first.table, second.table, shared)) return true;
  require(2 * shared.size() >= min_size || drop_unmatched, DiagnosticCode::duplicate_name, "tables",
          "{} and {} have mostly different samples, but both have {}, with different values. To stack the "
          "tables, "
          "rename or remove those. To analyse only those, with the tables side by side, set `drop_unmatched`",
          first.source, second.source, format_quoted_list(shared));
  return false;
}

/// Throws if one table has counts and the other proportions or percentages.
inline void require_stackable_units(const TableStack& first, const TableStack& second) {
  const bool is_first_integer = is_integer_valued(first.table.values());
  if (is_first_integer == is_integer_valued(second.table.values())) return;
  const TableStack& fractional = is_first_integer ? second : first;
  const Vector totals = compute_depths(fractional.table.values());
  require(*std::max_element(totals.data(), totals.data() + totals.size()) > 101,
          DiagnosticCode::invalid_value, "tables",
          "{} has counts and {} has proportions, so they cannot be stacked. Provide both in the same units",
          (is_first_integer ? first : second).source, fractional.source);
}

/// Adds the lineages of `second` for the features that `first` lacks. IDs such as OTU_1 denote different taxa
/// in two studies, so this throws if most shared ones are in different families.
template <Deferred = void>
void stack_taxonomies(TableStack& first, const TableStack& second) {
  if (!first.taxonomy) first.taxonomy = second.taxonomy;
  if (!first.taxonomy || !second.taxonomy) return;
  Ids ids = first.taxonomy->ids();
  std::vector<Lineage> lineages = first.taxonomy->lineages();
  const IdIndex rows = make_id_index(first.taxonomy->ids());
  constexpr auto family = static_cast<std::size_t>(Rank::family);
  Ids conflicts;
  std::size_t compared_count = 0;
  for (std::size_t k = 0; k < second.taxonomy->ids().size(); ++k) {
    const std::string& id = second.taxonomy->ids()[k];
    const Lineage& lineage = second.taxonomy->lineages()[k];
    if (const Index row = rows.find(id); row == IdIndex::not_found) {
      ids.push_back(id);
      lineages.push_back(lineage);
    } else if (!lineage[family].empty() && !lineages[row][family].empty()) {
      ++compared_count;
      if (lineage[family] != lineages[row][family]) conflicts.push_back(id);
    }
  }
  require(2 * conflicts.size() <= compared_count, DiagnosticCode::conflicting_lineages, "tables",
          "{} and {} have different samples, but cannot be stacked, because the same IDs are in different "
          "families: {}. Name the features by sequence, lineage or reference ID",
          first.source, second.source, format_quoted_list(conflicts, 3));
  first.taxonomy.emplace(std::move(ids), std::move(lineages));
}

/// Appends the samples of `second` that `first` lacks. A feature is zero in a table that lacks it.
template <Double Scalar>
void append_samples(TableStack& first, const TableStack& second, Notices& notices) {
  require_stackable_units(first, second);
  stack_taxonomies(first, second);
  const Ids features = unite_feature_ids(first.table, second.table);
  const Ids added = subtract_ids(second.table.sample_ids(), first.table.sample_ids());
  const std::size_t duplicate_count = second.table.sample_ids().size() - added.size();
  add_notice(
      notices, DiagnosticCode::tables_stacked, "tables",
      "Stacked {} and {} by feature ID, as they have different samples. They share {} of their {}, and each "
      "other one is zero where it is absent.{}",
      first.source, second.source,
      first.table.feature_ids().size() + second.table.feature_ids().size() - features.size(),
      format_count(std::ssize(features), "feature"),
      duplicate_count == 0 ? ""
                           : std::format(" Kept one copy of {} with equal values in both.",
                                         format_count(static_cast<Index>(duplicate_count), "sample")));
  const BasicSparseMatrix<Scalar> upper =
      expand_features<Scalar>(first.table, first.table.sample_ids(), features);
  BasicSparseMatrix<Scalar> values(upper.rows() + std::ssize(added), upper.cols());
  const BasicSparseMatrix<Scalar> lower = expand_features<Scalar>(second.table, added, features);
  values.reserve(upper.nonZeros() + lower.nonZeros());
  for (Index i = 0; i < values.rows(); ++i) {
    const SparseRow row =
        i < upper.rows() ? get_row_entries(upper, i) : get_row_entries(lower, i - upper.rows());
    values.startVec(i);
    for (Index k = 0; k < row.size(); ++k) values.insertBack(i, row.columns[k]) = row.values[k];
  }
  values.finalize();
  first.table = FeatureTable(unite_ids(first.table.sample_ids(), added), features, values);
  first.source += " + " + second.source;
  first.parts.append_range(second.parts);
}

/// Gives the metadata a column "cohort" that names each sample's table among `parts`, unless it has one.
template <Deferred = void>
void add_cohort_column(StudyData& data, const std::vector<FeatureTable>& tables, const Indices& parts,
                       Notices& notices) {
  if (!data.metadata) return;
  const Ids& samples = data.metadata->sample_ids();
  const IdIndex rows = make_id_index(samples);
  const bool use_names = !data.table_names.empty() && !has_duplicate_id(select(data.table_names, parts));
  Metadata::Column cohorts{"cohort", Ids(samples.size()), true};
  for (const Index t : parts) {
    // A table whose IDs are all mistyped would otherwise be stacked and then excluded.
    require_matching_samples({data.source_names.tables[t], "tables", tables[t].sample_ids()},
                             {data.source_names.metadata, "metadata", samples}, true);
    for (const std::string& id : tables[t].sample_ids()) {
      const Index row = rows.find(id);
      if (row != IdIndex::not_found && cohorts.cells[row].empty())
        cohorts.cells[row] = use_names ? data.table_names[t] : std::format("table{}", t + 1);
    }
  }
  std::vector<Metadata::Column> columns = data.metadata->columns();
  if (std::ranges::any_of(
          columns, [](const Metadata::Column& column) { return to_lower_case(column.name) == "cohort"; }))
    return;
  columns.push_back(std::move(cohorts));
  data.metadata = Metadata(samples, std::move(columns));
  add_notice(
      notices, DiagnosticCode::tables_stacked, "cohort",
      "Added the column 'cohort', which names each sample's table. To adjust for it, set `cohort` to it.");
}

/// Stacks each table of `study`, whose features are sorted, under the first earlier one that has other
/// samples of the same features. Updates the lists of `data` that have an element for each table.
template <Double Scalar = double>
void stack_tables(Study& study, StudyData& data) {
  if (study.tables.size() == 1) return;
  std::vector<TableStack> stacks;
  for (Index t = 0; t < std::ssize(study.tables); ++t) {
    TableStack next{study.tables[t], data.table_taxonomies[t], data.source_names.tables[t], {t}};
    const auto target = std::ranges::find_if(
        stacks, [&](const TableStack& stack) { return can_stack<Scalar>(stack, next, data.drop_unmatched); });
    if (target == stacks.end()) {
      stacks.push_back(std::move(next));
    } else {
      append_samples<Scalar>(*target, next, study.notices);
    }
  }
  for (const TableStack& stack : stacks) {
    require(
        compute_jaccard_index(stack.table.sample_ids(), stacks[0].table.sample_ids()) > 0,
        DiagnosticCode::disjoint_ids, "tables",
        "{} and {} have no sample and no feature in common: the samples include {} and {}, and the features "
        "{} "
        "and {}. Use the same sample IDs to analyse them side by side, or the same feature IDs to stack them",
        stacks[0].source, stack.source, format_quoted_list(stacks[0].table.sample_ids(), 2),
        format_quoted_list(stack.table.sample_ids(), 2), format_quoted_list(stacks[0].table.feature_ids(), 2),
        format_quoted_list(stack.table.feature_ids(), 2));
    if (stack.parts.size() > 1) add_cohort_column(data, study.tables, stack.parts, study.notices);
  }
  study.tables.clear();
  for (std::size_t k = 0; k < stacks.size(); ++k) {
    study.tables.push_back(std::move(stacks[k].table));
    data.table_taxonomies[k] = std::move(stacks[k].taxonomy);
    data.source_names.tables[k] = std::move(stacks[k].source);
    if (!data.table_names.empty()) data.table_names[k] = std::string(data.table_names[stacks[k].parts[0]]);
  }
  data.table_taxonomies.resize(stacks.size());
  data.source_names.tables.resize(stacks.size());
  if (!data.table_names.empty()) data.table_names.resize(stacks.size());
}

}  // namespace lichen::detail
