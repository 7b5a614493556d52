#pragma once

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/io/table_columns.hpp>

namespace lichen::detail {

/// The parsed contents of consecutive lines of a delimited table.
template <Double Scalar>
struct ParsedRows {
  DecimalMarks marks;
  Ids ids{};
  Indices lines{};
  std::vector<StoredRow<Scalar>> rows{};
  /// The cells of the `annotation` and `text` columns, row by row.
  std::vector<std::string> annotation_cells{};
  Ids annotation_row_ids{};
  Index nonzero_count = 0;
  /// The first cell of the `constant` column.
  std::optional<std::string> constant{};

  /// Appends the following rows, whose line numbers are relative to `line_offset`.
  void append(ParsedRows&& next, Index line_offset) {
    marks.append(next.marks, line_offset);
    std::move(next.ids.begin(), next.ids.end(), std::back_inserter(ids));
    for (const Index line : next.lines) lines.push_back(line_offset + line);
    std::move(next.rows.begin(), next.rows.end(), std::back_inserter(rows));
    std::ranges::move(next.annotation_cells, std::back_inserter(annotation_cells));
    std::ranges::move(next.annotation_row_ids, std::back_inserter(annotation_row_ids));
    nonzero_count += next.nonzero_count;
  }
};

/// Parses rows from `cells` into `output`. It owns none of its members.
template <Double Scalar>
struct RowParser {
  const DelimitedFile& file;
  const TableColumns& columns;
  CellReader& cells;
  RowBuilder<Scalar>& builder;
  ParsedRows<Scalar>& output;

  /// Parses one row or skips one comment. Returns false at the end of the text.
  bool parse_next_row() {
    if (!cells.read_row()) return false;
    if (cells.is_comment()) {
      skip_comment();
    } else {
      parse_data_row();
    }
    return true;
  }

 private:
  using Role = TableColumns::Role;

  void skip_comment() {
    const SplitRow comment{cells.line_number(), false, cells.read_remaining_cells()};
    const bool is_annotation = comment.cells[0].starts_with("#CLASS") ||
                               columns.is_annotation_row(std::string_view(comment.cells[0]).substr(1));
    require(is_annotation || comment.trimmed_width() <= std::ssize(columns.ids()) || !comment.has_numbers(),
            DiagnosticCode::ambiguous_input, "path",
            "line {}: '{}' starts with # like a comment, but has a full row of numbers. Delete the row, or "
            "quote its ID",
            comment.line, comment.cells[0]);
  }

  void parse_data_row() {
    std::string& id = output.ids.emplace_back();
    output.lines.push_back(cells.line_number());
    builder.clear();
    builder.reserve(std::ssize(columns.ids()));
    Index value_count = 0;
    const std::size_t annotation_count = output.annotation_cells.size();
    for (const auto& [role, range] : columns.runs()) {
      if (role == Role::number) {
        parse_numbers(range, std::exchange(value_count, value_count + range.size));
      } else if (role == Role::indexed_count) {
        parse_indexed_counts();
      } else if (role != Role::id) {
        parse_other_cell(role, range.begin);
      } else if (id = cells.read_cell(); columns.is_annotation_row(id)) {
        return skip_annotation_row(annotation_count);
      }
    }
    file.require_row_end(cells, id);
    output.nonzero_count += output.rows.emplace_back(builder.build()).size();
  }

  /// Undoes the start of a row, before which there were `annotation_count` annotation cells.
  void skip_annotation_row(std::size_t annotation_count) {
    cells.read_remaining_cells();
    output.annotation_row_ids.push_back(std::move(output.ids.back()));
    output.ids.pop_back();
    output.lines.pop_back();
    output.annotation_cells.resize(annotation_count);
  }

  void parse_other_cell(Role role, Index column) {
    const std::string_view cell = cells.read_cell();
    if (role == Role::annotation || role == Role::text) output.annotation_cells.emplace_back(cell);
    if (role == Role::constant) require_constant(cell);
    require(
        role != Role::text || !parse_number(cell), DiagnosticCode::invalid_number, "path",
        "line {}: column '{}' has the number {} below text such as '{}', expected only numbers or only text. "
        "Write 0 where nothing was counted, or delete the column if it is not data",
        cells.line_number(), file.header()[column], cell, file.layout().first_rows[0].get_cell(column));
    require(role != Role::unnamed || cell.empty(), DiagnosticCode::missing_id, "path",
            "line {}: column {} contains '{}' but has no name in the header on line {}. Name or delete "
            "the column",
            cells.line_number(), column + 1, cell, file.layout().header_line);
  }

  /// Parses the file columns in `range` into the table columns that start at `first`.
  void parse_numbers(Range range, Index first) {
    const auto add_value = [this, first](Index i, double value) { builder.add(first + i, value); };
    for (Index i = 0; i < range.size; ++i) {
      const std::size_t previous_size = builder.size();
      i = cells.read_counts(i, range.size - 1, add_value);
      if (builder.size() > previous_size) output.marks.record_integer();
      if (!cells.has_cell()) file.throw_short_row(cells, output.ids.back(), range.begin + i);
      const std::string_view cell = cells.read_cell();
      const std::optional<double> value = output.marks.parse_cell(cell, cells.line_number());
      if (!value) throw_invalid_cell(cell, range.begin + i);
      add_value(i, *value);
    }
  }

  void parse_indexed_counts() {
    for (Index previous = -1; cells.has_cell();) {
      const std::string_view cell = cells.read_cell();
      if (cell.empty()) continue;
      const std::size_t comma = cell.find(',');
      const Index sample =
          columns.find_numbered_sample(parse_number<Index>(cell.substr(0, comma)).value_or(0));
      const std::optional<double> count = parse_number(cell.substr(comma + 1));
      require(comma != std::string_view::npos && count && sample > previous, DiagnosticCode::malformed_file,
              "path",
              "line {}: row '{}' contains '{}', expected 'sample number,count' with the {} samples in order. "
              "Write the table in full, with mothur's count.seqs(compress=f)",
              cells.line_number(), output.ids.back(), cell, columns.ids().size());
      previous = sample;
      builder.add(sample, *count);
    }
  }

  [[noreturn]] void throw_invalid_cell(std::string_view cell, Index column) const {
    require(!cell.empty(), DiagnosticCode::missing_value, "path",
            "line {}: the cell in row '{}', column '{}' is empty. Write 0 where nothing was counted",
            cells.line_number(), output.ids.back(), file.header()[column]);
    throw_input_error(DiagnosticCode::invalid_number, "path",
                      "line {}: the cell in row '{}', column '{}' is '{}', expected a number. Write 0 where "
                      "nothing was counted, or delete a row or column that is not data",
                      cells.line_number(), output.ids.back(), file.header()[column], cell);
  }

  void require_constant(std::string_view label) {
    if (!output.constant) output.constant = label;
    require(
        label == *output.constant, DiagnosticCode::ambiguous_input, "path",
        "line {}: the file has OTUs at the labels '{}' and '{}', expected one label. Keep the rows of one",
        cells.line_number(), *output.constant, label);
  }
};

}  // namespace lichen::detail
