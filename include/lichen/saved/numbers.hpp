#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <lichen/core/error.hpp>

// An array of numbers is one MessagePack extension value, in the narrowest type that represents it exactly.

namespace lichen::detail::saved {

using Json = nlohmann::json;

static_assert(std::endian::native == std::endian::little, "model files store little-endian arrays");

template <class T>
concept Number = std::signed_integral<T> || Real<T>;

/// Calls visit(code, Element{}) for each element type, narrowest first, until a call returns true.
template <std::predicate<std::uint8_t, double> Visit>
bool find_element_type(const Visit& visit) {
  return visit(1, std::int8_t{}) || visit(2, std::int16_t{}) || visit(3, std::int32_t{}) ||
         visit(4, float{}) || visit(5, std::int64_t{}) || visit(6, double{});
}

/// Whether an array of T may be stored as an array of Element.
template <class Element, class T>
concept StorageFor = std::same_as<Element, T> || (sizeof(Element) < sizeof(T) && (Real<T> || !Real<Element>));

template <Number Element, Number T>
bool is_representable(T value) {
  if constexpr (std::same_as<Element, T>) {
    return true;
  } else if constexpr (std::integral<T>) {
    return std::in_range<Element>(value);
  } else {
    if (!(std::abs(value) < static_cast<T>(std::numeric_limits<Element>::max()))) return false;
    const auto round_trip = static_cast<T>(static_cast<Element>(value));
    return round_trip == value && std::signbit(round_trip) == std::signbit(value);
  }
}

template <Number T>
Json pack_array(std::span<const T> values) {
  Json packed;
  find_element_type([&]<Number Element>(std::uint8_t code, Element /*type*/) {
    if constexpr (StorageFor<Element, T>) {
      if (!std::ranges::all_of(values, [](T value) { return is_representable<Element>(value); }))
        return false;
      require(
          std::in_range<std::uint32_t>(values.size() * sizeof(Element)), DiagnosticCode::limit_exceeded,
          "model",
          "an array of {} bytes exceeds the limit of 4 GiB in a model file. Use fewer samples or features",
          values.size() * sizeof(Element));
      std::vector<std::uint8_t> bytes(values.size() * sizeof(Element));
      std::uint8_t* output = bytes.data();
      for (const T value : values) {
        const auto element = static_cast<Element>(value);
        std::memcpy(output, &element, sizeof element);
        output += sizeof element;
      }
      packed = Json::binary(std::move(bytes), code);
    }
    return StorageFor<Element, T>;
  });
  return packed;
}

template <Number T>
std::vector<T> unpack_array(const Json& packed) {
  const Json::binary_t& bytes = packed.get_binary();
  std::vector<T> values;
  const bool is_valid = find_element_type([&]<Number Element>(std::uint8_t code, Element element) {
    if constexpr (StorageFor<Element, T>) {
      if (bytes.subtype() != code || bytes.size() % sizeof element != 0) return false;
      values.resize(bytes.size() / sizeof element);
      for (std::size_t i = 0; i < values.size(); ++i) {
        std::memcpy(&element, &bytes[i * sizeof element], sizeof element);
        values[i] = static_cast<T>(element);  // NOLINT(bugprone-signed-char-misuse): int8_t is a number.
      }
    }
    return StorageFor<Element, T>;
  });
  require(is_valid, DiagnosticCode::malformed_file, "model",
          "an array of {} bytes has the wrong element type, {}", bytes.size(), bytes.subtype());
  return values;
}

}  // namespace lichen::detail::saved
