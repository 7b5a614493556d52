#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include <lichen/io/delimited.hpp>

namespace lichen::detail {

/// A delimited file of few columns, loaded completely because its first row may be a header or data.
class TextRows {
 public:
  static constexpr Index max_width = 1000;

  TextRows(const std::filesystem::path& path, const FileContent& content) {
    DelimitedFile file(TextFile(path, content));
    CellReader& reader = file.cells();
    rows_.push_back({.line = file.layout().header_line, .cells = file.header()});
    const bool has_id_header = has_header(file.header(), is_id_header);
    width_ = rows_[0].width();
    while (reader.read_row()) {
      if (reader.is_comment()) continue;
      rows_.push_back({.line = reader.line_number()});
      SplitRow& row = rows_.back();
      while (reader.has_cell() && (!has_id_header || row.width() < width_))
        row.cells.emplace_back(reader.read_cell());
      file.require_row_end(reader, row.cells[0]);
      row.cells.resize(row.trimmed_width());
      width_ = std::max(width_, row.width());
      require(width_ <= max_width, DiagnosticCode::limit_exceeded, "path",
              "line {} exceeds the limit of {} cells. Check that this is the right file", row.line,
              max_width);
    }
    require_cell_capacity(std::ssize(rows_), width_);
    for (SplitRow& row : rows_) row.cells.resize(width_);
  }

  /// Every row has width() cells.
  [[nodiscard]] const std::vector<SplitRow>& rows() const { return rows_; }
  [[nodiscard]] std::vector<SplitRow>& rows() { return rows_; }
  [[nodiscard]] const std::vector<std::string>& first_row() const { return rows_[0].cells; }
  [[nodiscard]] Index width() const { return width_; }

  /// The column with an ID header, or else the first column.
  [[nodiscard]] Index find_id_column() const { return find_header(first_row(), is_id_header) % width_; }

  void drop_header() {
    rows_.erase(rows_.begin());
    require(!rows_.empty(), DiagnosticCode::empty_input, "path",
            "the file has no rows below its header. Export it again");
  }

 private:
  std::vector<SplitRow> rows_;
  Index width_ = 0;
};

}  // namespace lichen::detail
