#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <ranges>
#include <string_view>
#include <utility>

#include <lichen/core/types.hpp>

namespace lichen {

/// The seed of a randomised method.
using Seed = std::uint64_t;

/// The default of every `seed` option.
inline constexpr Seed default_seed = 1;

/// The random bits of one work item, keyed by (seed, purpose, index), so that a result does not depend on
/// which thread ran the item or on other draws. The generator is xoshiro256++ (Blackman and
/// Vigna), started from a SplitMix64 hash of the key. Use it with Boost.Random's distributions, which unlike
/// the standard ones agree across standard libraries.
class RandomStream {
 public:
  /// As std::uniform_random_bit_generator requires.
  using result_type = std::uint64_t;

  /// Streams that differ in any argument are independent.
  RandomStream(Seed seed, std::string_view purpose, Index index = 0) {
    std::uint64_t key = mix(seed + golden_ratio);
    for (const char character : purpose)
      key = mix(key + golden_ratio + static_cast<unsigned char>(character));
    key = mix(key + golden_ratio * static_cast<std::uint64_t>(index));
    for (std::uint64_t& word : state_) word = mix(key += golden_ratio);
  }

  /// The minimum of `operator()`.
  static constexpr result_type min() { return 0; }
  /// The maximum of `operator()`.
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }

  /// The next 64 random bits.
  result_type operator()() {
    auto& [a, b, c, d] = state_;
    const std::uint64_t result = std::rotl(a + d, 23) + a;
    const std::uint64_t shifted = b << 17;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  /// Uniform on 0, ..., bound - 1, without bias (Lemire's multiplication with rejection).
  Index uniform_index(Index bound) {
    const auto range = static_cast<std::uint64_t>(bound);
    __uint128_t scaled = __uint128_t{(*this)()} * range;
    if (static_cast<std::uint64_t>(scaled) < range) [[unlikely]] {
      const std::uint64_t threshold = (0 - range) % range;
      while (static_cast<std::uint64_t>(scaled) < threshold) scaled = __uint128_t{(*this)()} * range;
    }
    return static_cast<Index>(scaled >> 64);
  }

  /// Uniform on [0, 1).
  double uniform() { return static_cast<double>((*this)() >> 11) * 0x1p-53; }

  /// Fisher-Yates. std::shuffle would differ between standard libraries.
  template <std::ranges::random_access_range Items>
  void shuffle(Items&& items) {
    const auto first = std::ranges::begin(items);
    for (Index size = std::ranges::ssize(items); size > 1; --size) {
      std::ranges::iter_swap(first + (size - 1), first + uniform_index(size));
    }
  }

 private:
  static constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

  static constexpr std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::array<std::uint64_t, 4> state_{};
};

/// The seed of a subtask, such as one replicate, that creates its own streams.
inline Seed derive_seed(Seed seed, std::string_view purpose, Index index = 0) {
  return RandomStream(seed, purpose, index)();
}

}  // namespace lichen
