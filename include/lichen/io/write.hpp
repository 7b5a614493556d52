#pragma once

#include <algorithm>
#include <concepts>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <lichen/data/metadata.hpp>
#include <lichen/data/sequences.hpp>
#include <lichen/data/table.hpp>
#include <lichen/io/cells.hpp>
#include <lichen/io/decimal_marks.hpp>

namespace lichen {

namespace detail {

inline bool needs_quotes(std::string_view cell) {
  const auto contains_any = [&](std::string_view characters) {
    return cell.find_first_of(characters) != std::string_view::npos;
  };
  // A spreadsheet may also split at commas and semicolons, which would expose a formula.
  return contains_any("\t\r\n\"") || cell.starts_with('#') || trim_spaces(cell) != cell ||
         (contains_any(",;") && contains_any("=+-@"));
}

inline void append_cell(std::string& line, std::string_view cell, bool is_only_cell = false) {
  // If the line has no tab, a reader would select another separator.
  const bool is_quoted =
      needs_quotes(cell) || (is_only_cell && cell.find_first_of(",; ") != std::string_view::npos);
  if (is_quoted) line += '"';
  if (is_formula(cell)) line += '\'';
  for (const char character : cell) line.append(character == '"' ? 2 : 1, character);
  if (is_quoted) line += '"';
}

/// Writes `line`, which is already escaped, followed by `cells`.
inline void write_line(std::ostream& out, std::string line, std::span<const std::string> cells) {
  for (const std::string& cell : cells) append_cell(line += '\t', cell);
  out << line << '\n';
}

/// Writes one line per ID, with the tabs and numbers that append(row, line) adds. Formats in parallel.
template <std::invocable<Index, std::string&> Append>
void write_numeric_rows(std::ostream& out, const Ids& ids, Index column_count, const Append& append) {
  const Blocks batches{std::ssize(ids), std::max<Index>(64, 500'000 / (column_count + 1))};
  std::vector<std::string> lines(std::min(batches.total, batches.width));
  for (Index batch = 0; batch < batches.count(); ++batch) {
    const Range rows = batches[batch];
    const Blocks blocks{rows.size, 16};
    parallel_for(blocks.count(), [&](Index block) {
      for (Index i = blocks[block].begin; i < blocks[block].end(); ++i) {
        lines[i].clear();
        append_cell(lines[i], ids[rows.begin + i]);
        append(rows.begin + i, lines[i]);
      }
    });
    for (Index i = 0; i < rows.size; ++i) out << lines[i] << '\n';
    report_progress({"Writing", rows.end(), batches.total});
  }
}

/// Appends a tab and `value`, with a trailing 0 if the point could be read as a thousands separator.
inline void append_number(std::string& line, double value) {
  const std::string number = format_number(value);
  (line += '\t') += number;
  if (has_ambiguous_mark(number)) line += '0';
}

}  // namespace detail

/// Writes one line of tab-separated text. A cell that a spreadsheet would evaluate, such as =1+1, is escaped
/// with an apostrophe, which lichen's readers remove.
inline void write_row(std::ostream& out, std::span<const std::string> cells) {
  std::string first_cell;
  if (!cells.empty()) detail::append_cell(first_cell, cells[0], cells.size() == 1);
  detail::write_line(out, first_cell, cells.subspan(cells.empty() ? 0 : 1));
}

/// Writes a square matrix with `ids` as the first row and column. The numbers read back exactly.
template <Double Scalar = double>
void write_matrix(std::ostream& out, const Ids& ids,
                  const std::type_identity_t<BasicMatrix<Scalar>>& matrix) {
  require_size("matrix", "rows", matrix.rows(), std::ssize(ids));
  require_size("matrix", "columns", matrix.cols(), std::ssize(ids));
  detail::write_line(out, "id", ids);
  detail::write_numeric_rows(out, ids, matrix.cols(), [&](Index row, std::string& line) {
    for (Index column = 0; column < matrix.cols(); ++column) detail::append_number(line, matrix(row, column));
  });
}

/// Writes a table with features in rows under the header `#OTU ID`, as `biom convert` reads it.
template <Double Scalar = double>
void write_table(std::ostream& out, const FeatureTable& table) {
  const BasicSparseMatrix<Scalar>& by_sample = table.values();
  const BasicSparseMatrix<Scalar> by_feature = transpose_sparse(by_sample);
  detail::write_line(out, "#OTU ID", table.sample_ids());
  std::string zeros;
  for (Index column = 0; column < by_feature.cols(); ++column) zeros += "\t0";
  detail::write_numeric_rows(out, table.feature_ids(), by_feature.cols(), [&](Index row, std::string& line) {
    Index next_column = 0;
    for (typename BasicSparseMatrix<Scalar>::InnerIterator entry(by_feature, row); entry; ++entry) {
      line.append(zeros, 0, 2 * (entry.col() - next_column));
      detail::append_number(line, entry.value());
      next_column = entry.col() + 1;
    }
    line.append(zeros, 2 * next_column);
  });
}

/// Writes metadata in QIIME 2's format, with the rows `#q2:types` and `#q2:missing` if a column needs them.
inline void write_metadata(std::ostream& out, const Metadata& metadata) {
  std::vector<std::string> cells;
  std::vector<std::string> types;
  std::vector<std::string> schemes;
  for (const Metadata::Column& column : metadata.columns()) {
    cells.push_back(column.name);
    types.emplace_back(column.is_categorical ? "categorical" : "");
    schemes.emplace_back(column.has_literal_markers ? "blank" : "");
  }
  detail::write_line(out, "sample-id", cells);
  if (std::ranges::contains(types, "categorical")) detail::write_line(out, "#q2:types", types);
  if (std::ranges::contains(schemes, "blank")) detail::write_line(out, "#q2:missing", schemes);
  for (std::size_t row = 0; row < metadata.sample_ids().size(); ++row) {
    cells.clear();
    cells.push_back(metadata.sample_ids()[row]);
    for (const Metadata::Column& column : metadata.columns()) cells.push_back(column.cells[row]);
    write_row(out, cells);
  }
}

/// Writes FASTA with each sequence on one line.
inline void write_fasta(std::ostream& out, const Sequences& sequences) {
  for (const std::string& id : sequences.ids()) {
    require(id.find_first_of("\r\n") == std::string::npos, DiagnosticCode::invalid_value, "sequences",
            "the ID '{}' contains a line break, which FASTA cannot represent", id);
  }
  for (Index i = 0; i < sequences.size(); ++i)
    out << '>' << sequences.ids()[i] << '\n' << sequences.texts()[i] << '\n';
}

}  // namespace lichen
