#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/io/cells.hpp>
#include <lichen/io/id_checks.hpp>
#include <lichen/io/layout.hpp>

namespace lichen::detail {

/// A file of delimited text in any dialect, positioned after its header.
class DelimitedFile {
 public:
  explicit DelimitedFile(TextFile text)
      : text_(std::move(text)), layout_(detect_layout(text_)), cells_(text_, layout_.separator) {
    while (text_.line_number() + 1 < layout_.header_line) text_.read_line();
    require(cells_.read_row(), DiagnosticCode::empty_input, "path", "the file is empty. Export it again");
    require(!cells_.unread().starts_with('>'), DiagnosticCode::wrong_file_type, "path",
            "the file is FASTA, expected delimited text. Pass it as `sequences`");
    header_ = cells_.read_remaining_cells();
    if (layout_.is_header_short) header_.insert(header_.begin(), std::string());
    while (header_.size() > 1 && header_.back().empty()) header_.pop_back();
  }
  DelimitedFile(const DelimitedFile&) = delete;
  DelimitedFile& operator=(const DelimitedFile&) = delete;

  [[nodiscard]] const TextLayout& layout() const { return layout_; }
  /// The name of each column, including the ID column. Names may be empty.
  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }
  [[nodiscard]] CellReader& cells() { return cells_; }
  [[nodiscard]] TextFile& text() { return text_; }

  /// Throws `ragged_row` if the row `id` has a non-empty cell after the last column of the header.
  void require_row_end(CellReader& cells, std::string_view id) const {
    while (cells.has_cell()) {
      if (!cells.read_cell().empty()) throw_long_row(cells, id);
    }
  }

  [[noreturn]] void throw_long_row(const CellReader& cells, std::string_view id) const {
    throw_input_error(DiagnosticCode::ragged_row, "path",
                      "line {}: row '{}' has more cells than the header on line {}, which has {}. Name every "
                      "column, and quote text that contains the separator",
                      cells.line_number(), id, layout_.header_line, std::ssize(header_));
  }

  [[noreturn]] void throw_short_row(const CellReader& cells, std::string_view id, Index cell_count) const {
    throw_input_error(DiagnosticCode::ragged_row, "path",
                      "line {}: row '{}' has {}, but the header on line {} has {}. Complete the row, or "
                      "delete it if it is not data",
                      cells.line_number(), id, format_count(cell_count, "cell"), layout_.header_line,
                      std::ssize(header_));
  }

 private:
  TextFile text_;
  TextLayout layout_;
  CellReader cells_;
  std::vector<std::string> header_;
};

/// Limits files whose cells are all stored as strings, with short rows padded.
inline void require_cell_capacity(Index row_count, Index column_count) {
  const double cell_count = static_cast<double>(row_count) * static_cast<double>(column_count);
  require(cell_count <= 2e8, DiagnosticCode::limit_exceeded, "path",
          "{} rows of {} columns exceed the limit of 200 million cells. Delete the unused columns", row_count,
          column_count);
  require_memory("path", cell_count * sizeof(std::string), "reading the file", "Delete the unused columns");
}

}  // namespace lichen::detail
