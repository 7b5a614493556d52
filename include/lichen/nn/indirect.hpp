#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include <lichen/linalg/matrix.hpp>

#ifdef __AVX512F__
#include <immintrin.h>
#endif

// Matrix products that address their operands through offset tables. A convolution then needs no im2col
// buffer, and a layer of 8 units needs no packing, which would cost more than its arithmetic.

namespace lichen::detail::nn {

/// The number of scalars in the widest SIMD register.
template <Real Scalar>
inline constexpr Index simd_width = std::max(16, EIGEN_MAX_STATIC_ALIGN_BYTES) / sizeof(Scalar);

template <Real Scalar, Index Width>
struct Register {
  using Type [[gnu::vector_size(Width * sizeof(Scalar))]] = Scalar;
};

template <Real Scalar>
struct Register<Scalar, 1> {
  using Type = Scalar;
};

/// Unaligned loads and stores of a register of `Width` scalars.
template <Real Scalar, Index Width>
struct Lanes {
  using Type = Register<Scalar, Width>::Type;
  static_assert(sizeof(Type) == Width * sizeof(Scalar));

  static Type load(const Scalar* source) {
    Type values;
    std::memcpy(&values, source, sizeof values);
    return values;
  }
  static void store(Scalar* destination, Type values) { std::memcpy(destination, &values, sizeof values); }
};

/// output(i, c) = bias[c] + sum over k of left[row_offsets[i] + depth_offsets[k]] * right(k, c).
/// `output` and `right` are row-major, with `column_count` columns.
template <Real Scalar>
struct IndirectProduct {
  const Scalar* left;
  std::span<const Index> row_offsets;
  std::span<const Index> depth_offsets;
  const Scalar* right;
  Index column_count;
  /// Null means zeros.
  const Scalar* bias;
  Scalar* output;

  /// Computes the columns from `column` onwards, in tiles of `VectorCount` registers and then narrower ones.
  template <Index Width = simd_width<Scalar>, Index VectorCount = 2>
  void compute_columns(Index column = 0) const {
    for (; column + Width * VectorCount <= column_count; column += Width * VectorCount) {
      for (Index row = 0; row < std::ssize(row_offsets); row += tile_height)
        compute_tile<Width, VectorCount>(row, column);
    }
    if constexpr (Width * VectorCount > 1) compute_columns<Width * VectorCount / 2, 1>(column);
  }

 private:
  static constexpr Index tile_height = simd_width<float> == 16 ? 8 : 6;

  template <Index Width, Index VectorCount>
  void compute_tile(Index row, Index column) const {
    using Pack = Lanes<Scalar, Width>;
    // A partial tile repeats its last row.
    const Index last_row = std::ssize(row_offsets) - 1;
    const Scalar* sources[tile_height];
    typename Pack::Type sums[tile_height * VectorCount];
#pragma GCC unroll 16
    for (Index i = 0; i < tile_height * VectorCount; ++i) {
      sources[i / VectorCount] = left + row_offsets[std::min(row + i / VectorCount, last_row)];
      sums[i] = bias != nullptr ? Pack::load(bias + column + i % VectorCount * Width) : typename Pack::Type{};
    }
    const Scalar* factors = right + column;
    for (const Index depth_offset : depth_offsets) {
#pragma GCC unroll 16
      for (Index i = 0; i < tile_height * VectorCount; ++i)
        sums[i] += Pack::load(factors + i % VectorCount * Width) * sources[i / VectorCount][depth_offset];
      factors += column_count;
    }
    Scalar* const destination = output + column;
    const Index stride = column_count;
#pragma GCC unroll 16
    for (Index i = 0; i < tile_height * VectorCount; ++i)
      Pack::store(destination + std::min(row + i / VectorCount, last_row) * stride + i % VectorCount * Width,
                  sums[i]);
  }
};

/// One term of a linear combination of vectors: the vector's offset and its coefficient.
template <Real Scalar>
struct Term {
  Index offset;
  Scalar factor;
};

/// output[c] += sum over terms of factor * values[offset + c], for each c below `length`.
template <Real Scalar, Index Width = simd_width<Scalar>, Index VectorCount = 8>
[[gnu::always_inline]] inline void add_terms(std::span<const Term<Scalar>> terms, const Scalar* values,
                                             Index length, Scalar* output) {
  using Pack = Lanes<Scalar, Width>;
  constexpr Index step = Width * VectorCount;
  for (; length >= step; length -= step, values += step, output += step) {
    typename Pack::Type sums[VectorCount] = {};
    for (const auto& [offset, factor] : terms) {
#pragma GCC unroll 8
      for (Index v = 0; v < VectorCount; ++v) sums[v] += Pack::load(values + offset + v * Width) * factor;
    }
#pragma GCC unroll 8
    for (Index v = 0; v < VectorCount; ++v)
      Pack::store(output + v * Width, Pack::load(output + v * Width) + sums[v]);
  }
  if (length == 0) return;
  if constexpr (VectorCount > 1) {
    add_terms<Scalar, Width, std::max<Index>(VectorCount - 2, 1)>(terms, values, length, output);
  } else if constexpr (Width > 1) {
    add_terms<Scalar, Width / 2, 1>(terms, values, length, output);
  }
}

/// Writes the indices of the non-zero `values` to `indices`, and returns their number.
template <Real Scalar>
Index find_nonzeros(const Scalar* values, Index count, int* indices) {
  Index nonzero_count = 0;
  int i = 0;
#ifdef __AVX512F__
  if constexpr (std::same_as<Scalar, float>) {
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (; i + 16 <= count; i += 16) {
      const __mmask16 mask = _mm512_cmpneq_ps_mask(_mm512_loadu_ps(values + i), _mm512_setzero_ps());
      const __m512i candidates = _mm512_add_epi32(lanes, _mm512_set1_epi32(i));
      _mm512_storeu_si512(indices + nonzero_count, _mm512_mask_compress_epi32(candidates, mask, candidates));
      nonzero_count += std::popcount(mask);
    }
  }
#endif
  for (; i < count; ++i) {
    indices[nonzero_count] = i;
    nonzero_count += values[i] != 0 ? 1 : 0;
  }
  return nonzero_count;
}

}  // namespace lichen::detail::nn
