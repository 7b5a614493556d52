#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <ranges>
#include <string_view>
#include <type_traits>

#include <lichen/core/bytes.hpp>

namespace lichen {

/// A 64-bit hash of numbers, strings and ranges of them, which identifies a job. It is not cryptographic, and
/// is stable only within one build.
class Fingerprint {
 public:
  /// The hash.
  [[nodiscard]] std::uint64_t value() const { return value_; }
  /// Compares the hashes.
  bool operator==(const Fingerprint&) const = default;

  /// Appends a string.
  void add(std::string_view text) { mix(std::hash<std::string_view>{}(text)); }
  /// Appends another fingerprint.
  void add(Fingerprint other) { mix(other.value_); }

  /// Appends a number or an enumerator.
  template <class Number>
    requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
  void add(Number number) {
    add(detail::view_bytes(std::array{number}));
  }

  /// Appends a vector, a matrix, or a range of anything that `add` accepts.
  template <class List>
    requires(!std::convertible_to<List, std::string_view> && (PlainArray<List> || std::ranges::range<List>))
  void add(const List& list) {
    if constexpr (requires {
                    requires PlainArray<List> && std::is_arithmetic_v<detail::ArrayElement<List>>;
                  }) {
      add(detail::view_bytes(list));
    } else {
      add(std::size(list));
      for (const auto& element : list) add(element);
    }
  }

 private:
  void mix(std::uint64_t word) {
    value_ = std::hash<std::string_view>{}(detail::view_bytes(std::array{value_, word}));
  }

  std::uint64_t value_ = 0;
};

/// A type that Fingerprint::add accepts.
template <class T>
concept Fingerprintable = requires(Fingerprint fingerprint, const T& value) { fingerprint.add(value); };

/// The fingerprint of `values`, in that order.
template <Fingerprintable... Values>
[[nodiscard]] Fingerprint make_fingerprint(const Values&... values) {
  Fingerprint fingerprint;
  (fingerprint.add(values), ...);
  return fingerprint;
}

}  // namespace lichen
