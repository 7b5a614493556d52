#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/core/number.hpp>
#include <lichen/core/text.hpp>
#include <lichen/io/decimal_marks.hpp>
#include <lichen/io/formats/archive.hpp>
#include <lichen/io/formats/xml.hpp>

// An .xlsx workbook (ECMA-376) is a zip archive of XML parts. Its one sheet of data becomes tab-separated
// text, so that every reader of delimited text reads it.

namespace lichen::detail {

/// Reads xl/workbook.xml, its relationships and the shared strings.
class WorkbookIndex final : public XmlHandler {
 public:
  static bool is_index_part(std::string_view name) {
    return name == "xl/workbook.xml" || name == "xl/_rels/workbook.xml.rels" ||
           to_lower_case(name) == "xl/sharedstrings.xml";
  }

  /// The name of each visible sheet, by the path of its part.
  [[nodiscard]] std::map<std::string, std::string> get_sheet_names() const {
    std::map<std::string, std::string> names;
    for (const auto& [id, name] : sheets_) {
      if (targets_.contains(id)) names[targets_.at(id)] = name;
    }
    return names;
  }

  [[nodiscard]] std::string_view get_shared_string(std::string_view number) const {
    const std::size_t index = parse_number<std::size_t>(number).value_or(offsets_.size());
    if (index >= offsets_.size() - 1) throw_corrupt_file("workbook");
    return std::string_view(strings_).substr(offsets_[index], offsets_[index + 1] - offsets_[index]);
  }

  void start_element(std::string_view name, XmlAttributes attributes) override {
    // The text under rPh is a guide to pronunciation.
    is_phonetic_ = is_phonetic_ || name == "rPh";
    is_text_ = name == "t" && !is_phonetic_;
    const std::string_view state = attributes.get_value("state");
    if (name == "sheet" && (state.empty() || state == "visible"))
      sheets_[std::string(attributes.get_value("id"))] = attributes.get_value("name");
    if (name == "Relationship") {
      const std::string target(attributes.get_value("Target"));
      targets_[std::string(attributes.get_value("Id"))] =
          target.starts_with('/') ? target.substr(1) : "xl/" + target;
    }
    require(std::max(sheets_.size(), targets_.size()) <= max_part_count, DiagnosticCode::limit_exceeded,
            "path",
            "the workbook exceeds the limit of {} sheets and other parts. Save the sheet of data alone",
            max_part_count);
  }

  void end_element(std::string_view name) override {
    is_text_ = false;
    is_phonetic_ = is_phonetic_ && name != "rPh";
    if (name != "si") return;
    offsets_.push_back(strings_.size());
    if (offsets_.size() == offsets_.capacity()) require_workbook_memory(16 * offsets_.size());
  }

  void add_text(std::string_view text) override {
    if (!is_text_) return;
    if (strings_.size() + text.size() > strings_.capacity()) require_workbook_memory(2 * strings_.size());
    strings_ += text;
  }

  static void require_workbook_memory(std::size_t bytes) {
    require_memory("path", 2 * static_cast<double>(bytes), "the workbook", "Save the sheet as 'CSV UTF-8'");
  }

 private:
  static constexpr std::size_t max_part_count = 10'000;

  /// By relationship ID.
  std::map<std::string, std::string> sheets_;
  std::map<std::string, std::string> targets_;
  /// String i is strings_[offsets_[i], offsets_[i + 1]).
  std::string strings_;
  std::vector<std::size_t> offsets_{0};
  bool is_text_ = false;
  bool is_phonetic_ = false;
};

/// Converts a worksheet to tab-separated text with a line per row, and is then the stream of that text.
class SheetText final : public XmlHandler, public ByteStream {
 public:
  /// `index` must outlive the parsing.
  SheetText(const WorkbookIndex& index, double archive_bytes)
      : index_(&index), archive_bytes_(archive_bytes) {}

  [[nodiscard]] bool has_cells() const { return !row_starts_.empty(); }

  void start_element(std::string_view name, XmlAttributes attributes) override {
    is_phonetic_ = is_phonetic_ || name == "rPh";
    is_value_ = is_in_cell_ && !is_phonetic_ && (name == "v" || name == "t");
    if (name == "row") {
      const Index row = parse_number<Index>(attributes.get_value("r")).value_or(row_ + 1);
      if (row <= row_ || row > max_row_count) throw_corrupt_file("workbook");
      row_ = row;
      column_ = -1;
    } else if (name == "c") {
      const Index column = parse_column(attributes.get_value("r")).value_or(column_ + 1);
      if (row_ == 0 || column <= column_ || column >= max_column_count) throw_corrupt_file("workbook");
      column_ = column;
      type_ = attributes.get_value("t");
      value_.clear();
      is_in_cell_ = true;
    }
  }

  void end_element(std::string_view name) override {
    is_value_ = false;
    is_phonetic_ = is_phonetic_ && name != "rPh";
    if (name == "c" && std::exchange(is_in_cell_, false) && !value_.empty()) append_value();
  }

  void add_text(std::string_view text) override {
    if (is_value_) value_ += text;
    require(value_.size() <= max_cell_bytes, DiagnosticCode::limit_exceeded, "path",
            "a cell in row {} exceeds the limit of 1 MiB. Check that this is the right file", row_);
  }

  /// Omits the columns to the left of all cells.
  std::size_t read(std::span<char> buffer) override {
    for (; next_row_ < row_starts_.size() && row_starts_[next_row_] == offset_; ++next_row_)
      offset_ += min_column_;
    const std::size_t end = next_row_ < row_starts_.size() ? row_starts_[next_row_] : text_.size();
    const std::size_t count = text_.copy(buffer.data(), std::min(buffer.size(), end - offset_), offset_);
    offset_ += count;
    return count;
  }

 private:
  // The limits of Excel.
  static constexpr Index max_row_count = 1 << 20;
  static constexpr Index max_column_count = 1 << 14;
  static constexpr std::size_t max_cell_bytes = std::size_t{1} << 20;

  /// The index of the column of a reference such as AB12.
  static std::optional<Index> parse_column(std::string_view reference) {
    if (reference.empty()) return std::nullopt;
    Index number = 0;
    for (const char letter : reference.substr(0, 4)) {
      if (letter >= 'A' && letter <= 'Z') number = 26 * number + (letter - 'A' + 1);
    }
    return number - 1;
  }

  void append_value() {
    if (type_ == "s") return append_cell(index_->get_shared_string(value_));
    if (type_ == "b") return append_cell(value_ == "0" ? "FALSE" : "TRUE");
    const std::optional<double> number = type_.empty() || type_ == "n" ? parse_number(value_) : std::nullopt;
    if (!number) return append_cell(value_);
    // Excel stores 0.1 with 17 digits.
    const std::string text = format_number(*number);
    append_cell(has_ambiguous_mark(text) ? text + '0' : text);
  }

  /// Each cell ends with a tab, so that a single column has no other separator.
  void append_cell(std::string_view cell) {
    if (cell.empty()) return;
    const std::size_t capacity = text_.capacity();
    if (row_ > written_row_) {
      text_.append(row_ - std::max<Index>(std::exchange(written_row_, row_), 1), '\n');
      row_starts_.push_back(text_.size());
      written_column_count_ = 0;
      min_column_ = std::min<std::size_t>(min_column_, column_);
    }
    text_.append(column_ - std::exchange(written_column_count_, column_ + 1), '\t');
    if (cell.find_first_of("\t\r\n\"") == std::string_view::npos) {
      text_ += cell;
    } else {
      text_ += '"';
      for (const char character : cell) text_.append(character == '"' ? 2 : 1, character);
      text_ += '"';
    }
    text_ += '\t';
    require_decompressed_size(static_cast<double>(text_.size()), archive_bytes_);
    if (text_.capacity() > capacity) WorkbookIndex::require_workbook_memory(text_.capacity());
  }

  const WorkbookIndex* index_;
  double archive_bytes_;
  /// The position of the parser. Rows are numbered from 1.
  Index row_ = 0;
  Index column_ = -1;
  std::string type_;
  std::string value_;
  bool is_in_cell_ = false;
  bool is_value_ = false;
  bool is_phonetic_ = false;

  std::string text_;
  Index written_row_ = 0;
  Index written_column_count_ = 0;
  /// The offset in `text_` of each row that has a cell.
  std::vector<std::size_t> row_starts_;
  std::size_t min_column_ = max_column_count;
  /// The position of `read`.
  std::size_t offset_ = 0;
  std::size_t next_row_ = 0;
};

/// The text of the only visible sheet that has cells.
inline std::unique_ptr<ByteStream> open_workbook_sheet(const std::filesystem::path& path) {
  const auto archive_bytes = static_cast<double>(std::filesystem::file_size(path));
  XmlParser parser(archive_bytes);
  WorkbookIndex index;
  for (ArchiveReader zip(path); const std::optional<ArchiveReader::Entry> entry = zip.open_next_file();) {
    if (WorkbookIndex::is_index_part(entry->name)) parser.parse_document(zip, index);
  }
  const std::map<std::string, std::string> sheet_names = index.get_sheet_names();
  std::unique_ptr<SheetText> data;
  std::string data_name;
  for (ArchiveReader zip(path); const std::optional<ArchiveReader::Entry> entry = zip.open_next_file();) {
    if (!sheet_names.contains(entry->name)) continue;
    auto sheet = std::make_unique<SheetText>(index, archive_bytes);
    parser.parse_document(zip, *sheet);
    if (!sheet->has_cells()) continue;
    require(
        !data, DiagnosticCode::ambiguous_input, "path",
        "the workbook has data in the sheets '{}' and '{}', expected 1 such sheet. Hide the others, or save "
        "the sheet as 'CSV UTF-8'",
        data_name, sheet_names.at(entry->name));
    data = std::move(sheet);
    data_name = sheet_names.at(entry->name);
  }
  require(data != nullptr, DiagnosticCode::empty_input, "path",
          "the workbook has no visible sheet with data. Export it again");
  return data;
}

}  // namespace lichen::detail
