#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include <lichen/core/error.hpp>
#include <lichen/core/number.hpp>

namespace lichen::detail {

/// Whether the point or comma in `number` could be a thousands separator, as in 1.250 but not 0.250 or 1.25.
inline bool has_ambiguous_mark(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  return number.size() >= 5 && number.size() <= 7 && number[0] != '0' &&
         number.find_first_of(".,") == number.size() - 4 &&
         number.find_first_of("eE") == std::string_view::npos;
}

/// Parses numbers with a decimal point or comma, and tracks whether other cells disambiguate those that could
/// have a thousands separator, such as 1,250.
class DecimalMarks {
 public:
  struct Cell {
    std::string text{};
    Index line = 0;
  };

  /// The cell separator is evidence: ';' implies decimal commas, and ',' implies decimal points.
  explicit DecimalMarks(char separator) : separator_(separator) {}

  std::optional<double> parse_cell(std::string_view cell, Index line) {
    std::optional<double> value = parse_number(cell);
    Mark& mark = value ? point_ : comma_;
    if (!value) {
      std::string with_point(cell);
      std::replace(with_point.begin(), with_point.end(), ',', '.');
      value = parse_number(with_point);
    }
    if (!value || mark.is_decimal) return value;
    if (cell.find_first_of(".,") == std::string_view::npos) {
      if (*value != 0) record_integer();
    } else if (!has_ambiguous_mark(cell)) {
      mark.is_decimal = true;
    } else if (!mark.has_ambiguous_cell()) {
      mark.ambiguous_cell = {std::string(cell), line};
    }
    return value;
  }

  /// Records a non-zero integer that was parsed elsewhere.
  void record_integer() { has_integers_ = true; }

  /// Merges the state from later cells, whose line numbers are relative to `line_offset`.
  void append(const DecimalMarks& later, Index line_offset) {
    point_.append(later.point_, line_offset);
    comma_.append(later.comma_, line_offset);
    has_integers_ = has_integers_ || later.has_integers_;
  }

  /// The first cell whose comma may be a thousands separator, or null.
  [[nodiscard]] const Cell* find_ambiguous_comma() const {
    const bool is_decimal = comma_.is_decimal || (separator_ == ';' && !point_.is_decimal);
    return comma_.has_ambiguous_cell() && !is_decimal ? &comma_.ambiguous_cell : nullptr;
  }

  /// The same for points, which count as decimal unless the other cells have decimal commas or are integers.
  [[nodiscard]] const Cell* find_ambiguous_point() const {
    const bool has_conflict = comma_.is_decimal || (has_integers_ && separator_ != ',');
    return point_.has_ambiguous_cell() && !point_.is_decimal && has_conflict ? &point_.ambiguous_cell
                                                                             : nullptr;
  }

 private:
  struct Mark {
    bool is_decimal = false;
    Cell ambiguous_cell{};

    [[nodiscard]] bool has_ambiguous_cell() const { return !ambiguous_cell.text.empty(); }

    void append(const Mark& later, Index line_offset) {
      is_decimal = is_decimal || later.is_decimal;
      if (!has_ambiguous_cell())
        ambiguous_cell = {later.ambiguous_cell.text, line_offset + later.ambiguous_cell.line};
    }
  };

  char separator_;
  Mark point_;
  Mark comma_;
  bool has_integers_ = false;
};

/// Throws `ambiguous_input` unless `cell` is null.
inline void require_unambiguous(const DecimalMarks::Cell* cell) {
  if (cell == nullptr) return;
  std::string integer = cell->text;
  integer.erase(integer.size() - 4, 1);
  throw_input_error(
      DiagnosticCode::ambiguous_input, "path",
      "line {0}: '{1}' could have a decimal mark or a thousands separator. Write it as {1}0 or as {2}",
      cell->line, cell->text, integer);
}

}  // namespace lichen::detail
