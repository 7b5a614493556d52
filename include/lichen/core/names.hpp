#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <lichen/core/error.hpp>

namespace lichen {
namespace detail {

template <class T>
concept Enumeration = std::is_enum_v<T>;

}  // namespace detail

/// The user-facing names of an enumeration whose values are 0 to Count - 1.
template <detail::Enumeration Value, std::size_t Count>
struct EnumNames {
  /// The parameter that a diagnostic of `parse` names.
  std::string_view parameter;
  /// In the order of the values.
  std::array<std::string_view, Count> names;

  /// The name of `value`.
  [[nodiscard]] std::string_view operator[](Value value) const {
    return names.at(static_cast<std::size_t>(value));
  }

  /// The value called `name`. Throws `unknown_name` if there is none.
  [[nodiscard]] Value parse(std::string_view name) const {
    for (std::size_t i = 0; i < Count; ++i) {
      if (names[i] == name) return static_cast<Value>(i);
    }
    throw_input_error(DiagnosticCode::unknown_name, parameter, "`{}` is '{}', expected one of {}", parameter,
                      name, format_quoted_list(std::vector<std::string>(names.begin(), names.end()), Count));
  }
};

}  // namespace lichen
