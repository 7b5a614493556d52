#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <format>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <lichen/core/error.hpp>
#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// A value that can be a category: it is ordered, and formats to the name of its level.
template <class T>
concept LabelValue = std::totally_ordered<T> && std::formattable<T, char>;

namespace detail {

/// A distinct name for each of `values`, which are distinct and sorted. A floating-point value has 6
/// significant digits, or full precision if it is an integer or two names would be equal. A bool is 0 or 1.
template <LabelValue Value>
std::vector<std::string> format_levels(const std::vector<Value>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  if constexpr (std::floating_point<Value>) {
    for (const Value value : values)
      names.push_back(value == std::floor(value) && std::abs(value) < 1e15 ? std::format("{:.0f}", value)
                                                                           : std::format("{:g}", value));
    // Rounding is monotonic, so equal names are adjacent.
    const std::vector<std::string> rounded = names;
    for (std::size_t i = 1; i < values.size(); ++i) {
      if (rounded[i] != rounded[i - 1]) continue;
      names[i - 1] = std::format("{}", values[i - 1]);
      names[i] = std::format("{}", values[i]);
    }
  } else if constexpr (std::same_as<Value, bool>) {
    for (const bool value : values) names.emplace_back(value ? "1" : "0");
  } else {
    for (const Value& value : values) names.push_back(std::format("{}", value));
  }
  return names;
}

}  // namespace detail

/// A categorical variable. The levels are the distinct values in ascending order, and each sample's code is
/// an index into them.
class Labels {
 public:
  Labels() = default;

  /// From the value of each sample. Throws `not_finite` for NaN.
  template <std::ranges::forward_range Values>
    requires LabelValue<std::ranges::range_value_t<Values>>
  explicit Labels(const Values& values) {
    using Value = std::ranges::range_value_t<Values>;
    std::vector<Value> distinct(values.begin(), values.end());
    if constexpr (std::floating_point<Value>) {
      for (Index i = 0; i < std::ssize(distinct); ++i) {
        require(!std::isnan(distinct[i]), DiagnosticCode::not_finite, "values",
                "`values` is NaN at index {}, which is not a valid label", i);
      }
    }
    std::sort(distinct.begin(), distinct.end());
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    for (const auto& value : values) {
      codes_.push_back(std::lower_bound(distinct.begin(), distinct.end(), value) - distinct.begin());
    }
    levels_ = detail::format_levels(distinct);
  }

  /// The number of samples.
  [[nodiscard]] Index size() const { return std::ssize(codes_); }
  /// The number of levels.
  [[nodiscard]] Index level_count() const { return std::ssize(levels_); }
  /// The level index of each sample.
  [[nodiscard]] const Indices& codes() const { return codes_; }
  /// The name of each level.
  [[nodiscard]] const std::vector<std::string>& levels() const { return levels_; }

  /// The samples of each level.
  [[nodiscard]] std::vector<Indices> members() const {
    std::vector<Indices> groups(levels_.size());
    for (Index i = 0; i < size(); ++i) groups[codes_[i]].push_back(i);
    return groups;
  }

  /// Dummy coding: a column of zeros and ones for each level except the first.
  [[nodiscard]] Matrix indicators() const {
    Matrix columns(size(), std::max<Index>(level_count() - 1, 0));
    std::fill_n(columns.data(), columns.size(), 0.0);
    for (Index i = 0; i < size(); ++i) {
      if (codes_[i] > 0) columns(i, codes_[i] - 1) = 1;
    }
    return columns;
  }

  /// The labels of `samples`, without the levels that none of them has.
  [[nodiscard]] Labels select(std::span<const Index> samples) const {
    Labels subset;
    subset.codes_ = lichen::select(codes_, samples);
    constexpr Index unused = -1;
    Indices new_codes(levels_.size(), unused);
    for (const Index code : subset.codes_) new_codes[code] = 0;
    for (Index code = 0; code < level_count(); ++code) {
      if (new_codes[code] == unused) continue;
      new_codes[code] = subset.level_count();
      subset.levels_.push_back(levels_[code]);
    }
    for (Index& code : subset.codes_) code = new_codes[code];
    return subset;
  }

 private:
  Indices codes_;
  std::vector<std::string> levels_;
};

/// The variable that is tested or predicted: a class or a number for each sample.
using Trait = std::variant<Labels, Vector>;

/// The design-matrix columns of a trait: its values if it is numeric, and otherwise Labels::indicators.
inline Matrix encode_trait(const Trait& trait) {
  if (const Labels* labels = std::get_if<Labels>(&trait)) return labels->indicators();
  const auto& values = std::get<Vector>(trait);
  Matrix column(values.size(), 1);
  std::copy_n(values.data(), values.size(), column.data());
  return column;
}

namespace detail {

/// `values` as levels, if all are integers.
template <Deferred = void>
std::optional<Labels> make_integer_labels(const Vector& values) {
  const std::vector<double> numbers(values.data(), values.data() + values.size());
  if (!std::ranges::all_of(numbers, [](double value) { return value == std::floor(value); }))
    return std::nullopt;
  return Labels(numbers);
}

/// Whether there are at most `max_level_count` levels, with at least three samples each on average.
inline bool has_recurring_levels(const Labels& labels, Index max_level_count) {
  return labels.level_count() <= std::min(max_level_count, labels.size() / 3);
}

/// The groups that a numeric trait may encode: 3 to 10 recurring integers.
template <Deferred = void>
std::optional<Labels> find_coded_groups(const Trait& trait) {
  const Vector* values = std::get_if<Vector>(&trait);
  std::optional<Labels> groups = values != nullptr ? make_integer_labels(*values) : std::nullopt;
  if (groups && (groups->level_count() < 3 || !has_recurring_levels(*groups, 10))) groups.reset();
  return groups;
}

}  // namespace detail

}  // namespace lichen
