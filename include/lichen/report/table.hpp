#pragma once

#include <cmath>
#include <concepts>
#include <functional>
#include <ostream>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/io/write.hpp>

namespace lichen {

/// A column of text or of numbers. NaN marks a missing number.
struct ResultColumn {
  std::string name;
  std::variant<Ids, std::vector<double>> values;
};

/// Named columns of equal length, like a data frame.
struct ResultTable {
  /// The stem of its file, such as "kernels" or "mmd/kernels".
  std::string name;
  std::vector<ResultColumn> columns{};

  /// Appends a column with `project(item)` for each of `items`.
  template <std::ranges::sized_range Items,
            std::invocable<std::ranges::range_reference_t<const Items>> Project = std::identity>
  ResultTable& add_column(std::string column_name, const Items& items, const Project& project = {}) {
    using Value = std::invoke_result_t<const Project&, std::ranges::range_reference_t<const Items>>;
    using Cell = std::conditional_t<std::is_arithmetic_v<std::remove_cvref_t<Value>>, double, std::string>;
    std::vector<Cell> cells;
    cells.reserve(std::ranges::size(items));
    for (const auto& item : items) cells.push_back(static_cast<Cell>(std::invoke(project, item)));
    columns.push_back({std::move(column_name), std::move(cells)});
    return *this;
  }

  [[nodiscard]] std::size_t count_rows() const {
    return columns.empty() ? 0
                           : std::visit([](const auto& values) { return values.size(); }, columns[0].values);
  }
};

/// Writes tab-separated text with a header. Numbers read back exactly, and NaN is written as NA.
inline void write_result_table(std::ostream& out, const ResultTable& table) {
  Ids cells;
  for (const ResultColumn& column : table.columns) cells.push_back(column.name);
  write_row(out, cells);
  for (std::size_t row = 0; row < table.count_rows(); ++row) {
    for (std::size_t j = 0; j < cells.size(); ++j) {
      if (const Ids* texts = std::get_if<Ids>(&table.columns[j].values)) {
        cells[j] = texts->at(row);
      } else {
        const double value = std::get<std::vector<double>>(table.columns[j].values).at(row);
        cells[j] = std::isnan(value) ? "NA" : format_number(value);
      }
    }
    write_row(out, cells);
  }
}

}  // namespace lichen
