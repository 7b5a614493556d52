#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/data/metadata.hpp>
#include <lichen/io/decimal_marks.hpp>
#include <lichen/io/delimited.hpp>

namespace lichen {

namespace detail {

/// Whether `cells` could be sample IDs: they are distinct, and are not the row numbers.
inline bool is_id_candidate(const std::vector<std::string>& cells) {
  const Index first_number = cells[0] == "0" ? 0 : 1;
  bool are_row_numbers = true;
  for (Index i = 0; are_row_numbers && i < std::ssize(cells); ++i)
    are_row_numbers = cells[i] == std::to_string(first_number + i);
  return !are_row_numbers && !has_duplicate_id(cells);
}

/// The first column, unless it cannot be the IDs and another column has a sample header.
inline Index find_sample_id_column(const std::vector<std::string>& header,
                                   const std::vector<std::string>& first_column) {
  const Index column = find_header(header, is_sample_header);
  if (column == std::ssize(header) || is_id_header(header[0])) return 0;
  return classify_header(header[0]) != HeaderKind::sample_property && is_id_candidate(first_column) ? 0
                                                                                                    : column;
}

/// Replaces decimal commas with points. Commas that may be thousands separators are kept, and cause an error
/// only if the column is used as numbers.
template <Deferred = void>
void normalise_decimal_marks(std::vector<std::string>& cells, const Indices& lines, char separator) {
  DecimalMarks marks(separator);
  Indices numeric_rows;
  for (Index i = 0; i < std::ssize(cells); ++i) {
    if (marks.parse_cell(cells[i], lines[i])) numeric_rows.push_back(i);
  }
  if (separator == ';') require_unambiguous(marks.find_ambiguous_point());
  if (marks.find_ambiguous_comma() != nullptr) return;
  for (const Index i : numeric_rows) std::replace(cells[i].begin(), cells[i].end(), ',', '.');
}

/// Empties the cells that are a numeric code for a missing value, such as PLINK's -9, and returns the code.
/// The other values must show that it is no measurement: they are 0, 1 and 2, or many and all positive. In a
/// PLINK file -9 is always missing, as is 0 beside the cases and controls 2 and 1.
template <Deferred = void>
Ids clear_missing_codes(std::vector<std::string>& cells, bool is_plink) {
  constexpr std::array<std::string_view, 4> known_codes{"-9", "-99", "-999", "-9999"};
  const auto first_code = std::ranges::find_if(cells, [&](const std::string& cell) {
    return cell.starts_with("-9") && std::ranges::contains(known_codes, cell);
  });
  if (first_code == cells.end() && !is_plink) return {};
  Ids codes{is_plink ? "-9" : *first_code};
  std::set<double> values;
  for (const std::string& cell : cells) {
    if (cell == codes[0] || is_missing(cell)) continue;
    const std::optional<double> value = parse_number(cell);
    if (!value) return {};
    values.insert(*value);
  }
  const std::set<double> classes{0, 1, 2};
  if (is_plink && values == classes) codes.emplace_back("0");
  if (!is_plink && !std::ranges::includes(classes, values) && (values.size() < 10 || *values.begin() <= 0))
    return {};
  std::erase_if(codes, [&](const std::string& code) { return !std::ranges::contains(cells, code); });
  for (std::string& cell : cells) {
    if (std::ranges::contains(codes, cell)) cell.clear();
  }
  return codes;
}

/// The cells of a metadata file, under QIIME 2's rules for comments and directives. The column of IDs may
/// still change, to the one that joins a table.
template <Deferred = void>
class MetadataFile {
 public:
  explicit MetadataFile(const std::filesystem::path& path) : source_(path.string()) {
    annotate_errors(source_, "metadata", [&] {
      DelimitedFile file(TextFile(path, metadata_content));
      separator_ = file.layout().separator;
      for (const std::string& name : file.header()) columns_.push_back({std::string(trim_spaces(name)), {}});
      while (file.cells().read_row()) parse_row(file);
      require(!lines_.empty(), DiagnosticCode::empty_input, "path",
              "the metadata has no rows below its header. Export it again");
      for (Metadata::Column& column : columns_) column.cells.resize(lines_.size());
      id_column_ = find_sample_id_column(file.header(), columns_[0].cells);
    });
  }

  [[nodiscard]] const Ids& ids() const { return columns_[id_column_].cells; }

  [[nodiscard]] Ids get_column_names() const {
    Ids names;
    names.reserve(columns_.size());
    for (const Metadata::Column& column : columns_) names.push_back(column.name);
    return names;
  }

  /// Takes the IDs from the column of distinct cells that matches most of one of the `axes` of a table, if
  /// the present one matches fewer than half as many. Numbers must match closely, since they can match by
  /// chance.
  void select_id_column(const std::vector<Ids*>& axes, std::string_view table_source, Notices& notices) {
    const IdIndex present = make_id_index(ids());
    const Index original = id_column_;
    Index min_count = 0;
    for (const Ids* axis : axes) min_count = std::max(min_count, 2 * count_matching_ids(*axis, present));
    if (has_duplicate_id(ids())) min_count = 0;
    for (const Ids* axis : axes) {
      const auto [smaller, larger] = std::minmax({std::ssize(lines_), std::ssize(*axis)});
      if (min_count >= smaller) continue;
      const IdIndex index = make_id_index(*axis);
      for (Index column = 0; column < std::ssize(columns_); ++column) {
        const Ids& cells = columns_[column].cells;
        const Index count = count_matching_ids(cells, index);
        if (count <= min_count || 2 * count <= (parse_number(cells[0]) ? larger : smaller) ||
            has_duplicate_id(cells))
          continue;
        id_column_ = column;
        min_count = count;
      }
    }
    if (id_column_ == original) return;
    add_notice(notices, DiagnosticCode::ids_matched, "metadata",
               "Took the sample IDs of {} from its column '{}', which matches {}.", source_,
               columns_[id_column_].name, table_source);
  }

  [[nodiscard]] Metadata build_metadata(Notices& notices) && {
    return annotate_errors(source_, "metadata", [&] {
      require_valid_ids(ids(), lines_, "line");
      const bool is_plink = matches_name(columns_[id_column_].name, {"iid"});
      std::vector<Metadata::Column> data_columns;
      for (Index i = 0; i < std::ssize(columns_); ++i) {
        Metadata::Column& column = columns_[i];
        if (i == id_column_ || column.name.empty()) continue;
        if (!column.is_categorical) normalise_decimal_marks(column.cells, lines_, separator_);
        const bool is_declared = column.is_categorical || column.has_literal_markers;
        if (const Ids codes = is_declared ? Ids{} : clear_missing_codes(column.cells, is_plink);
            !codes.empty()) {
          add_notice(notices, DiagnosticCode::values_recoded, "metadata",
                     "Read {} in column '{}' of {} as missing. If it is a value, write it as {}.0.",
                     format_quoted_list(codes), column.name, source_, codes[0]);
        }
        data_columns.push_back(std::move(column));
      }
      return Metadata(std::move(columns_[id_column_].cells), std::move(data_columns));
    });
  }

 private:
  void parse_row(DelimitedFile& file) {
    CellReader& reader = file.cells();
    const bool is_unquoted_comment = reader.is_comment();
    SplitRow row{.line = reader.line_number()};
    row.cells.reserve(columns_.size());
    // Cells beyond the header only need to be empty.
    bool is_too_long = false;
    while (reader.has_cell()) {
      const std::string_view cell = trim_spaces(reader.read_cell());
      if (row.width() < std::ssize(columns_)) {
        row.cells.emplace_back(cell);
      } else {
        is_too_long = is_too_long || !cell.empty();
      }
    }
    const std::string& first = row.cells[0];
    if (first.starts_with("#q2:")) return parse_directive(row);
    // A spreadsheet quotes a comment that contains a comma. Any other quoted # starts an ID if a table has
    // it.
    if (is_unquoted_comment || (first.starts_with('#') && row.trimmed_width() == 1)) return;
    if (is_too_long) file.throw_long_row(reader, first);
    // Editors strip trailing tabs, and QIIME 2 accepts the resulting short rows.
    if (row.width() < std::ssize(columns_) && separator_ != '\t')
      file.throw_short_row(reader, first, row.width());
    for (Index i = 0; i < row.width(); ++i) {
      columns_[i].cells.resize(lines_.size());
      const bool is_term = insdc_columns_.contains(i) && is_insdc_term(row.cells[i]);
      columns_[i].cells.push_back(is_term ? std::string() : std::move(row.cells[i]));
    }
    lines_.push_back(row.line);
    require_cell_capacity(std::ssize(lines_), std::ssize(columns_));
  }

  static bool is_insdc_term(std::string_view cell) { return cell.size() > 4 && is_missing(cell); }

  /// A remark may follow the name of a directive.
  void parse_directive(const SplitRow& row) {
    const std::string_view name = std::string_view(row.cells[0]).substr(0, row.cells[0].find(' '));
    for (Index i = 1; i < row.width(); ++i) {
      if (name == "#q2:types") columns_[i].is_categorical = matches_name(row.cells[i], {"categorical"});
      if (name != "#q2:missing") continue;
      columns_[i].has_literal_markers = !row.cells[i].empty();
      if (row.cells[i].starts_with("INSDC")) insdc_columns_.insert(i);
    }
  }

  std::string source_;
  char separator_ = '\t';
  /// Including the IDs.
  std::vector<Metadata::Column> columns_;
  /// The columns in which only INSDC's terms, such as "not collected", and empty cells are missing.
  std::set<Index> insdc_columns_;
  Indices lines_;
  Index id_column_ = 0;
};

}  // namespace detail

/// Reads delimited text with one row per sample, in file order. Codes that were read as missing values are
/// reported in `notices`.
template <detail::Deferred = void>
Metadata read_metadata(const std::filesystem::path& path, Notices* notices = nullptr) {
  Notices discarded;
  return detail::MetadataFile<>(path).build_metadata(notices != nullptr ? *notices : discarded);
}

}  // namespace lichen
