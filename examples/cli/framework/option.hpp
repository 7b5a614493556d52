#pragma once

#include <algorithm>
#include <concepts>
#include <filesystem>
#include <format>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <lichen/analysis/text.hpp>
#include <lichen/core/names.hpp>
#include <lichen/core/number.hpp>

// An option is bound to a field, whose initial value is the default that --help shows.

namespace lichen::cli {

using Values = std::vector<std::string>;

struct Option {
  /// `repeated` may be given several times. So may `list`, whose values are also split at commas.
  enum class Form { single, flag, repeated, list };

  /// Without its dashes.
  std::string name;
  /// Stands for the value in --help. FILE marks an input, which no output may overwrite.
  std::string placeholder;
  std::string help;
  /// Called with the values, if the option is given.
  std::function<void(const Values&)> assign;
  std::string default_value{};
  Form form = Form::single;
  /// Its name in the library's diagnostics, if that is not `name` with underscores.
  std::string parameter{};
  /// As given on the command line.
  Values values{};

  [[nodiscard]] Option with_parameter(this Option self, std::string library_name) {
    self.parameter = std::move(library_name);
    return self;
  }
};

using Options = std::vector<Option>;

inline Options operator+(Options first, const Options& second) {
  first.append_range(second);
  return first;
}

template <class Value>
concept Number = std::integral<Value> || std::floating_point<Value>;

template <class Value>
concept Parsable = Number<Value> || std::constructible_from<Value, std::string>;

template <Parsable Value>
Value parse_value(std::string_view name, const std::string& text) {
  if constexpr (Number<Value>) {
    const std::optional<Value> value = parse_number<Value>(text);
    require(value.has_value(), DiagnosticCode::invalid_value, name, "--{} takes a {}number{}, not '{}'", name,
            std::integral<Value> ? "whole " : "", std::unsigned_integral<Value> ? " from 0 up" : "", text);
    return *value;
  } else {
    return text;
  }
}

template <Parsable Value>
Option bind_option(const std::string& name, std::string placeholder, std::string help, Value& field) {
  Option option{name, std::move(placeholder), std::move(help),
                [name, &field](const Values& values) { field = parse_value<Value>(name, values[0]); }};
  if constexpr (std::formattable<Value, char> && !std::same_as<Value, std::filesystem::path>)
    option.default_value = std::format("{}", field);
  return option;
}

template <Parsable Value>
Option bind_option(const std::string& name, std::string placeholder, std::string help,
                   std::optional<Value>& field) {
  return {name, std::move(placeholder), std::move(help),
          [name, &field](const Values& values) { field = parse_value<Value>(name, values[0]); }};
}

/// The given values replace the defaults. Paths may contain commas, and so are not split.
template <Parsable Value>
Option bind_option(const std::string& name, std::string placeholder, std::string help,
                   std::vector<Value>& field) {
  const auto assign = [name, &field](const Values& values) {
    field.clear();
    for (const std::string& text : values) field.push_back(parse_value<Value>(name, text));
  };
  constexpr bool is_path = std::same_as<Value, std::filesystem::path>;
  Option option{name,
                std::move(placeholder),
                std::move(help),
                assign,
                "",
                is_path ? Option::Form::repeated : Option::Form::list};
  if constexpr (!is_path) {
    for (const Value& value : field)
      option.default_value += std::format("{}{}", option.default_value.empty() ? "" : ",", value);
  }
  return option;
}

/// Giving the flag inverts the field's default.
inline Option bind_flag(std::string name, std::string help, bool& field) {
  return {std::move(name),   "", std::move(help), [&field](const Values& /*values*/) { field = !field; }, "",
          Option::Form::flag};
}

/// The help ends with the choices. If `is_enabled` is given, "none" is a choice too, and clears it.
template <detail::Enumeration Value, std::size_t Count, std::constructible_from<Value> Field>
Option bind_choice(std::string name, std::string help, Field& field, const EnumNames<Value, Count>& names,
                   bool* is_enabled = nullptr) {
  for (const std::string_view choice : names.names)
    help += std::format("{} {}", choice == names.names[0] ? ":" : ",", choice);
  const auto assign = [&field, name, names, is_enabled](const Values& values) {
    if (is_enabled != nullptr && values[0] == "none") {
      *is_enabled = false;
    } else {
      field = EnumNames<Value, Count>{name, names.names}.parse(values[0]);
    }
  };
  Option option{std::move(name), "NAME", help + (is_enabled != nullptr ? ", none" : ""), assign};
  if constexpr (std::same_as<Field, Value>) option.default_value = names[field];
  return option;
}

}  // namespace lichen::cli
