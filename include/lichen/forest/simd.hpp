#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace lichen::detail::trees {

// GNU vector types of the target's register width: the compiler would scalarise wider ones. No result
// depends on the width.
#if defined(__AVX512BW__)
inline constexpr int byte_lane_count = 64;
#elif defined(__AVX2__)
inline constexpr int byte_lane_count = 32;
#else
inline constexpr int byte_lane_count = 16;
#endif
inline constexpr int word_lane_count = byte_lane_count / 4;

using Bytes [[gnu::vector_size(byte_lane_count)]] = std::uint8_t;
using Words [[gnu::vector_size(byte_lane_count)]] = std::int32_t;
using Floats [[gnu::vector_size(byte_lane_count)]] = float;

/// Zero-extends byte `quarter` of every 32-bit word. Shifts are cheaper than shuffles for this.
inline Words extract_quarter(Bytes bytes, int quarter) {
  const int shift = 8 * (std::endian::native == std::endian::little ? quarter : 3 - quarter);
  return (reinterpret_cast<Words>(bytes) >> shift) & 0xff;
}

inline Floats to_floats(Words words) { return __builtin_convertvector(words, Floats); }

/// One bin for each of up to 64 features, interleaved so that extract_quarter returns consecutive slots.
struct alignas(64) BinRow {
  static constexpr int slot_count = 64;

  std::array<Bytes, slot_count / byte_lane_count> vectors{};

  std::uint8_t& operator[](unsigned slot) {
    const unsigned lane = slot % byte_lane_count;
    return reinterpret_cast<std::uint8_t*>(
        this)[slot - lane + lane % word_lane_count * 4 + lane / word_lane_count];
  }
};

}  // namespace lichen::detail::trees
