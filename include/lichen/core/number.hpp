#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

namespace lichen {

/// Parses all of `text` as a finite number, independent of the locale. Returns `std::nullopt` on failure.
template <class Number = double>
  requires std::integral<Number> || std::floating_point<Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

/// The shortest text that parses to the same double. Integers below 1e15 have no exponent.
inline std::string format_number(double value) {
  std::array<char, 32> text{};
  const bool is_integer = std::abs(value) < 1e15 && value == std::floor(value);
  const auto result = is_integer ? std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed)
                                 : std::to_chars(text.begin(), text.end(), value);
  return {text.begin(), result.ptr};
}

}  // namespace lichen
