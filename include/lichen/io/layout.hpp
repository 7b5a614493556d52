#pragma once

#include <algorithm>
#include <concepts>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/io/cells.hpp>
#include <lichen/io/column_names.hpp>

namespace lichen::detail {

/// One row of delimited text, split at a given separator.
struct SplitRow {
  Index line = 0;
  bool starts_with_quote = false;
  std::vector<std::string> cells{};

  [[nodiscard]] bool is_comment() const { return !starts_with_quote && cells[0].starts_with('#'); }
  [[nodiscard]] Index width() const { return std::ssize(cells); }

  /// Empty beyond the end of the row.
  [[nodiscard]] std::string_view get_cell(Index column) const {
    return column < width() ? std::string_view(cells[column]) : std::string_view();
  }

  /// The width without trailing empty cells.
  [[nodiscard]] Index trimmed_width() const {
    Index count = width();
    while (count > 0 && cells[count - 1].empty()) --count;
    return count;
  }

  /// Whether any cell after the first is a number.
  [[nodiscard]] bool has_numbers() const {
    for (Index i = 1; i < width(); ++i) {
      if (parse_number(cells[i])) return true;
    }
    return false;
  }
};

/// The dialect of a delimited file, inferred from its first rows.
struct TextLayout {
  char separator = '\t';
  Index header_line = 0;
  /// R's write.table writes no header cell for the ID column.
  bool is_header_short = false;
  /// The rows above the header.
  std::vector<SplitRow> title_rows{};
  /// The first rows below the header that are not comments.
  std::vector<SplitRow> first_rows{};
};

/// The first rows of a file, split at one candidate separator.
struct SeparatorCandidate {
  char separator = '\t';
  std::vector<SplitRow> rows{};
  bool has_error = false;

  /// Whether `predicate` holds for a majority of the non-comment rows from `first` on.
  template <std::predicate<const SplitRow&> Predicate>
  [[nodiscard]] bool has_majority(const Predicate& predicate, Index first = 0) const {
    Index margin = 0;
    for (Index i = first; i < std::ssize(rows); ++i)
      margin += rows[i].is_comment() ? 0 : predicate(rows[i]) ? 1 : -1;
    return margin > 0;
  }

  [[nodiscard]] bool splits_majority() const {
    return has_majority([](const SplitRow& row) { return row.width() > 1; });
  }

  /// 1 for each row that is split, and 1 more if it has the width of the previous row.
  [[nodiscard]] Index compute_score() const {
    Index score = 0;
    for (Index i = 0; i < std::ssize(rows); ++i) {
      if (rows[i].width() > 1) score += i > 0 && rows[i].width() == rows[i - 1].width() ? 2 : 1;
    }
    return score;
  }
};

inline SeparatorCandidate try_separator(TextFile& file, char separator) {
  SeparatorCandidate candidate{separator};
  file.look_ahead([&] {
    CellReader reader(file, separator);
    Index row_count = 0;
    Index byte_count = 0;
    try {
      while (row_count < 50 && (row_count < 8 || byte_count < 100'000) &&
             std::ssize(candidate.rows) < 10'000 && reader.read_row()) {
        byte_count += std::ssize(reader.unread());
        candidate.rows.push_back({reader.line_number(), trim_spaces(reader.unread()).starts_with('"'),
                                  reader.read_remaining_cells()});
        if (!candidate.rows.back().is_comment()) ++row_count;
      }
    } catch (const InputError&) {
      // A wrong separator can leave a quote open. A real error is thrown again when the file is parsed.
      candidate.has_error = true;
    }
  });
  return candidate;
}

/// Tab has priority and space comes last: commas and semicolons also occur in lineages and numbers, and
/// spaces occur anywhere.
inline SeparatorCandidate select_separator(TextFile& file) {
  SeparatorCandidate best = try_separator(file, '\t');
  for (const char separator : {';', ',', ' '}) {
    if (separator != ',' && best.splits_majority()) break;
    SeparatorCandidate candidate = try_separator(file, separator);
    // A stray quote in the first row must be reported, not make the file parse as a single column.
    const bool explains_no_split = best.compute_score() == 0 && candidate.has_error && separator != ' ';
    if (candidate.compute_score() > best.compute_score() || explains_no_split) best = std::move(candidate);
  }
  return best;
}

/// The index of the last row with an ID header above the data, or `rows.size()` if there is none. A comment
/// that merely starts like a header, as in "# sample", loses to the header below it.
inline Index find_id_header_row(const std::vector<SplitRow>& rows, Index max_width) {
  Index header = std::ssize(rows);
  for (Index i = 0; i < std::ssize(rows); ++i) {
    const SplitRow& row = rows[i];
    const bool is_commented = row.cells[0].starts_with('#');
    const bool has_header = header < i && !rows[header].cells[0].starts_with("# ");
    if (has_header && !row.is_comment() && row.has_numbers()) break;
    if (row.trimmed_width() > 1 && is_id_header(row.cells[0])) {
      if (!is_commented) return i;
      if (!has_header || !row.cells[0].starts_with("# ")) header = i;
    } else if (!is_commented && (has_header || (2 * row.trimmed_width() > max_width && row.has_numbers()))) {
      break;
    }
  }
  return header;
}

/// The index of the first row that is neither a title nor a comment, or `rows.size()` if there is none.
inline Index find_header_row(const std::vector<SplitRow>& rows) {
  const Index row_count = std::ssize(rows);
  Index max_width = 0;
  for (const SplitRow& row : rows)
    max_width = std::max(max_width, row.is_comment() ? 0 : row.trimmed_width());
  if (const Index header = find_id_header_row(rows, max_width); header < row_count) return header;
  for (Index i = 0; i < row_count; ++i) {
    const SplitRow& row = rows[i];
    const bool precedes_numbers = i + 1 < row_count && rows[i + 1].has_numbers();
    if (row.is_comment()) {
      // After "# " prose is more likely than a header, unless it has the shape of the numbers below it.
      const bool is_prose =
          row.cells[0].starts_with("# ") &&
          (!precedes_numbers || rows[i + 1].is_comment() || row.trimmed_width() != max_width);
      if (row.trimmed_width() >= std::max<Index>(max_width, 2) && !is_prose) return i;
      continue;
    }
    const bool is_single_column_header = max_width == 2 && row.width() == 1 && i + 1 < row_count &&
                                         (row.starts_with_quote || precedes_numbers);
    if (is_single_column_header || 2 * row.trimmed_width() > max_width) return i;
  }
  return row_count;
}

/// Whether the rows below the header have one more cell, for R's row names.
inline bool detect_short_header(const SeparatorCandidate& candidate, Index header_index) {
  const SplitRow& header = candidate.rows[header_index];
  const std::span<const SplitRow> rows = std::span(candidate.rows).subspan(header_index + 1);
  const auto is_wider = [&](const SplitRow& row) {
    return !row.is_comment() && row.trimmed_width() > header.trimmed_width();
  };
  if (header.cells[0].empty() || std::ranges::none_of(rows, is_wider)) return false;
  // If the header already names the ID column, wider rows are an error, unless R prepended its row names.
  const SplitRow& first = *std::ranges::find(rows, false, &SplitRow::is_comment);
  const bool has_row_names = first.cells[0] == "1" || first.cells[0] == first.get_cell(1) ||
                             (first.starts_with_quote && parse_number<Index>(first.cells[0]));
  const auto has_one_more_cell = [&](const SplitRow& row) { return row.width() == header.width() + 1; };
  return (!is_id_header(header.cells[0]) || has_row_names) &&
         candidate.has_majority(has_one_more_cell, header_index + 1);
}

inline TextLayout detect_layout(TextFile& file) {
  SeparatorCandidate candidate = select_separator(file);
  const Index header_index = find_header_row(candidate.rows);
  TextLayout layout{.separator = candidate.separator};
  if (header_index == std::ssize(candidate.rows)) return layout;
  layout.header_line = candidate.rows[header_index].line;
  layout.is_header_short = detect_short_header(candidate, header_index);
  for (Index i = 0; i < std::ssize(candidate.rows); ++i) {
    SplitRow& row = candidate.rows[i];
    if (i < header_index) {
      layout.title_rows.push_back(std::move(row));
    } else if (i > header_index && !row.is_comment()) {
      layout.first_rows.push_back(std::move(row));
    }
  }
  return layout;
}

}  // namespace lichen::detail
