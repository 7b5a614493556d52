#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <lichen/io/annotations.hpp>
#include <lichen/io/table_columns.hpp>

// Tables with one row per feature and sample, as psmelt, melt and pivot_longer write them.

namespace lichen::detail {

struct LongColumns {
  Index sample;
  Index feature;
  Index value;
};

/// The columns of a long table, or std::nullopt if `file` is not one.
inline std::optional<LongColumns> find_long_columns(const DelimitedFile& file, const KnownIds& known) {
  using enum HeaderKind;
  constexpr Index max_width = 2000;
  const std::vector<std::string>& names = file.header();
  const std::vector<SplitRow>& rows = file.layout().first_rows;
  const Index width = std::ssize(names);
  if (width < 3 || width > max_width) return std::nullopt;
  std::vector<HeaderKind> kinds(width);
  std::ranges::transform(names, kinds.begin(), classify_header);
  // The first column of the first of `candidates` that occurs, or else `width`.
  const auto find_kind = [&](std::initializer_list<HeaderKind> candidates) -> Index {
    const auto* const kind = std::ranges::find_first_of(candidates, kinds);
    return kind == candidates.end() ? width : std::ranges::find(kinds, *kind) - kinds.begin();
  };
  LongColumns columns{find_kind({sample_id}), find_kind({feature_id, taxon_id, lineage}),
                      find_kind({value, profile_value})};
  const bool has_three_columns = width == (names[0].empty() ? 4 : 3);
  if (has_three_columns && std::max(columns.sample, columns.feature) == width - 2 &&
      is_text_column(rows, columns.sample))
    columns.value = width - 1;
  if (columns.value == width) return std::nullopt;

  const IdIndex samples = make_id_index(known.samples);
  Indices text_columns = find_indices(width, [&](Index column) { return is_text_column(rows, column); });
  for (const Index column : text_columns) {
    if (columns.sample == width && 2 * count_known_cells(rows, column, samples) > std::ssize(rows))
      columns.sample = column;
  }
  if (columns.sample == width) return std::nullopt;
  if (columns.feature < width) return columns;

  // Without a named column of features, a wide table may have a column such as 'reads' too.
  std::erase_if(text_columns, [&](Index column) {
    return column == columns.sample || std::ranges::contains(known.metadata_columns, names[column]);
  });
  if (text_columns.empty() || (has_distinct_cells(rows, columns.sample) && !has_three_columns))
    return std::nullopt;
  // Of several ranks, the lowest. Numbered ones are in order.
  columns.feature = std::ranges::max(text_columns, {}, [&](Index column) {
    return kinds[column] == rank ? std::pair(1 + find_rank_index(normalise_name(names[column])), column)
                                 : std::pair(std::size_t{0}, Index{0});
  });
  return columns;
}

/// Reads the rows of `file`. A feature is 0 in the samples for which it has no row.
template <Double Scalar>
StoredTable<Scalar> parse_long_table(DelimitedFile& file, const LongColumns& columns) {
  struct Entry {
    Index sample;
    Index line;
    Scalar value;
  };
  StoredTable<Scalar> table{.orientation = Rows::features};
  const Indices taxonomy_columns = find_indices(
      std::ssize(file.header()), [&](Index column) { return is_taxonomy_header(file.header()[column]); });
  std::vector<Annotation> annotations;
  for (const Index column : taxonomy_columns) annotations.push_back({file.header()[column]});
  std::unordered_map<std::string, Index> feature_indices;
  std::unordered_map<std::string, Index> sample_indices;
  std::vector<std::vector<Entry>> entries;
  DecimalMarks marks(file.layout().separator);
  std::vector<std::string> cells(file.header().size());
  CellReader& reader = file.cells();
  for (Index entry_count = 0; reader.read_row();) {
    const bool is_comment = reader.is_comment();
    for (std::string& cell : cells) cell = reader.read_cell();
    if (is_comment) {
      require(
          !is_number_cell(cells[columns.value]), DiagnosticCode::ambiguous_input, "path",
          "line {}: '{}' starts with # like a comment, but has a value. Delete the row, or quote the cell",
          reader.line_number(), cells[0]);
      continue;
    }
    const std::string& feature = cells[columns.feature];
    const std::string& sample = cells[columns.sample];
    file.require_row_end(reader, feature);
    require(!feature.empty() && !sample.empty(), DiagnosticCode::missing_id, "path",
            "line {} lacks its '{}' or '{}'. Add it, or delete the line if it is not data",
            reader.line_number(), file.header()[columns.feature], file.header()[columns.sample]);
    const std::optional<double> value = marks.parse_cell(cells[columns.value], reader.line_number());
    require(value.has_value(), DiagnosticCode::invalid_number, "path",
            "line {}: the cell in column '{}' is '{}', expected a number. Write 0 where nothing was counted",
            reader.line_number(), file.header()[columns.value], cells[columns.value]);
    const auto [row, is_new_feature] = feature_indices.try_emplace(feature, std::ssize(table.row_ids));
    if (is_new_feature) {
      table.row_ids.push_back(feature);
      entries.emplace_back();
      for (std::size_t i = 0; i < annotations.size(); ++i)
        annotations[i].cells.push_back(cells[taxonomy_columns[i]]);
    }
    const auto [column, is_new_sample] = sample_indices.try_emplace(sample, std::ssize(table.column_ids));
    if (is_new_sample) table.column_ids.push_back(sample);
    entries[row->second].push_back({column->second, reader.line_number(), *value});
    // An entry takes the memory of two non-zeros.
    require_table_capacity(2 * ++entry_count, std::ssize(table.row_ids) + std::ssize(table.column_ids));
  }
  require(!entries.empty(), DiagnosticCode::empty_input, "path",
          "the table has no rows below its header. Export it again");
  require_unambiguous(marks.find_ambiguous_comma());
  require_unambiguous(marks.find_ambiguous_point());

  RowBuilder<Scalar> builder;
  for (std::size_t j = 0; j < entries.size(); ++j) {
    std::vector<Entry> row = std::move(entries[j]);
    std::ranges::stable_sort(row, {}, &Entry::sample);
    if (const auto repeat = std::ranges::adjacent_find(row, {}, &Entry::sample); repeat != row.end()) {
      throw_input_error(DiagnosticCode::duplicate_name, "path",
                        "lines {} and {} both give feature '{}' in sample '{}'. Sum them, or remove one",
                        repeat[0].line, repeat[1].line, table.row_ids[j], table.column_ids[repeat->sample]);
    }
    builder.reserve(std::ssize(row));
    for (const Entry& entry : row) builder.add(entry.sample, entry.value);
    table.rows.push_back(builder.build());
  }
  rename_unassigned_taxon(table.row_ids, classify_header(file.header()[columns.feature]));
  table.lineages = select_lineages(annotations, LineageEvidence::clades).texts;
  return table;
}

}  // namespace lichen::detail
