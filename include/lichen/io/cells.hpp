#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/core/number.hpp>
#include <lichen/io/text_file.hpp>

namespace lichen::detail {

/// Whether a spreadsheet would evaluate `cell`, ignoring leading apostrophes. Writers escape such a cell with
/// one apostrophe, and readers remove one.
inline bool is_formula(std::string_view cell) {
  cell.remove_prefix(std::min(cell.find_first_not_of("' \t\r\n"), cell.size()));
  return cell.size() > 1 && std::string_view("=+-@").contains(cell[0]) && !parse_number(cell) &&
         cell != "-inf";
}

/// The tokenizer of all delimited text: RFC 4180 with any separator, and R's backslash escape inside quotes.
/// Spaces around a cell are trimmed. If the separator is a space, consecutive spaces count as one.
class CellReader {
 public:
  /// `file` must outlive the reader.
  CellReader(TextFile& file, char separator) : file_(&file), separator_(separator) {}

  /// Advances to the next non-blank row. Returns false at the end of the file.
  bool read_row() {
    while (file_->read_line()) {
      if (is_blank(trim_spaces(file_->line()))) continue;
      unread_ = separator_ == ' ' ? trim_spaces(file_->line()) : file_->line();
      line_number_ = file_->line_number();
      has_cell_ = true;
      return true;
    }
    return false;
  }

  /// The line on which the row starts.
  [[nodiscard]] Index line_number() const { return line_number_; }
  /// The raw text that remains of the line.
  [[nodiscard]] std::string_view unread() const { return unread_; }
  [[nodiscard]] bool has_cell() const { return has_cell_; }
  /// Whether the row starts with an unquoted '#', after any spaces. Valid before its first cell is read.
  [[nodiscard]] bool is_comment() const { return trim_spaces(unread_).starts_with('#'); }

  /// The next cell, valid until the next call. Empty past the end of the row.
  std::string_view read_cell() {
    while (unread_.starts_with(' ')) unread_.remove_prefix(1);
    std::string_view cell = unread_.starts_with('"') ? read_quoted_cell() : read_unquoted_cell();
    if (cell.starts_with('\'') && is_formula(cell)) cell.remove_prefix(1);
    return cell;
  }

  std::vector<std::string> read_remaining_cells() {
    std::vector<std::string> cells;
    while (has_cell_) {
      require(cells.size() < 10'000'000, DiagnosticCode::limit_exceeded, "path",
              "line {} exceeds the limit of 10 million cells. Check that this is the right file",
              line_number_);
      cells.emplace_back(read_cell());
    }
    return cells;
  }

  /// The fast path for counts. Consumes cells from `index`, and below `end`, while they are short runs of
  /// digits, skipping zeros or calling visit(index, value). Returns the index of the first unread cell.
  template <std::invocable<Index, double> Visit>
  Index read_counts(Index index, Index end, const Visit& visit) {
    if constexpr (std::endian::native != std::endian::little) return index;
    constexpr std::uint64_t ones = 0x0101010101010101;
    const char separator = separator_;
    const std::uint64_t zeros = 0x0001000100010001 * ('0' | std::uint64_t(separator) << 8);
    const std::uint64_t decimal_zeros = 0x0000000100000001 * (0x302E30 | std::uint64_t(separator) << 24);
    std::string_view text = unread_;
    for (std::uint64_t word = 0; index + 4 <= end && text.size() >= sizeof word;) {
      std::memcpy(&word, text.data(), sizeof word);
      if (word == zeros || word == decimal_zeros) {
        index += word == zeros ? 4 : 2;
        text.remove_prefix(sizeof word);
        continue;
      }
      // Up to three more zero cells precede the cell to parse.
      const std::size_t zero_count = std::countr_zero(word ^ zeros) / 16;
      if (text.size() < 2 * zero_count + sizeof word + 1) break;
      index += static_cast<Index>(zero_count);
      text.remove_prefix(2 * zero_count);
      std::memcpy(&word, text.data(), sizeof word);
      const std::uint64_t digits = word ^ ('0' * ones);
      const int length = std::countr_zero((digits | (digits + 6 * ones)) & (0xF0 * ones)) / 8;
      if (length == 0 || text[length] != separator) break;
      visit(index++, parse_eight_digits(digits << (64 - 8 * length)));
      text.remove_prefix(length + 1);
    }
    unread_ = text;
    return index;
  }

 private:
  /// Bounds a multi-line cell, so that a stray quote does not load the whole file.
  static constexpr std::size_t max_quoted_bytes = std::size_t{1} << 20;

  /// Whether `line` contains only separators, spaces and empty quoted cells.
  [[nodiscard]] bool is_blank(std::string_view line) const {
    if (line.starts_with("\"\"\"")) return false;
    while (line.starts_with(separator_) || line.starts_with(' ') || line.starts_with('\t') ||
           line.starts_with("\"\"")) {
      line.remove_prefix(line[0] == '"' ? 2 : 1);
    }
    return line.empty();
  }

  /// The number whose digits are the bytes of `word`, most significant digit in the lowest byte (SWAR).
  static double parse_eight_digits(std::uint64_t word) {
    word = (10 * word + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (100 * word + (word >> 16)) & 0x0000FFFF0000FFFF;
    return static_cast<std::uint32_t>(10000 * word + (word >> 32));
  }

  std::string_view read_unquoted_cell() {
    std::size_t length = 0;
    while (length < unread_.size() && unread_[length] != separator_) ++length;
    const std::string_view cell = unread_.substr(0, length);
    has_cell_ = length < unread_.size();
    unread_.remove_prefix(has_cell_ ? length + 1 : length);
    return trim_spaces(cell);
  }

  std::string_view read_quoted_cell() {
    const std::string_view cell_start = unread_;
    const Index first_line = file_->line_number();
    bool uses_backslashes = false;
    unescaped_.clear();
    unread_.remove_prefix(1);
    while (read_through_quote()) {
      const bool is_doubled = unread_.starts_with('"');
      const bool ends_cell = unread_.starts_with(separator_) || trim_spaces(unread_).empty() ||
                             trim_spaces(unread_).starts_with(separator_);
      if (unescaped_.ends_with('\\') && (uses_backslashes || (!is_doubled && !ends_cell))) {
        uses_backslashes = true;
        unescaped_.back() = '"';
      } else if (is_doubled) {
        unescaped_ += '"';
        unread_.remove_prefix(1);
      } else if (ends_cell) {
        read_unquoted_cell();
        return unescaped_;
      } else if (file_->line_number() == first_line) {
        // The quotes are literal text, as in: "good" sample.
        unread_ = cell_start;
        return read_unquoted_cell();
      } else {
        break;
      }
    }
    throw_input_error(DiagnosticCode::unclosed_delimiter, "path",
                      "line {}: a cell starts with a quote (\") that is not closed. Close or remove it",
                      first_line);
  }

  /// Appends the text before the next quote to `unescaped_`, across lines, and consumes the quote.
  bool read_through_quote() {
    std::size_t quote = unread_.find('"');
    for (; quote == std::string_view::npos; quote = unread_.find('"')) {
      unescaped_.append(unread_).append(file_->line_terminator());
      if (unescaped_.size() > max_quoted_bytes || !file_->read_line()) return false;
      unread_ = file_->line();
    }
    unescaped_.append(unread_.substr(0, quote));
    unread_.remove_prefix(quote + 1);
    return true;
  }

  TextFile* file_;
  char separator_;
  std::string_view unread_;
  bool has_cell_ = false;
  Index line_number_ = 0;
  std::string unescaped_;
};

}  // namespace lichen::detail
