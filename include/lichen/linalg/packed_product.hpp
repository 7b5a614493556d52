#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include <lichen/linalg/strided.hpp>

namespace lichen::detail {

/// The single-threaded matrix product of Goto and van de Geijn (2008): both operands are packed into
/// cache-resident micro-panels, and a micro-tile of the result stays in vector registers. Eigen 3.4's own
/// product uses half of the 32 registers of AVX-512 and Arm.
///
/// An entry's rounding depends only on its own row and column, so it is independent of the tiling.
template <Real Scalar>
class PackedProduct {
 public:
  using Input = Strided<const Scalar>;

  /// out += scale * left * right, for a column-major `out`. Only entries with
  /// column - row <= `max_offset` are updated.
  static void add(Strided<Scalar> out, Input left, Input right, Scalar scale, Index max_offset) {
    const Blocks depths{left.columns, max_depth};
    const Blocks bands{out.rows, band_rows};
    const Index depth = std::min(depths.total, max_depth);
    const Index left_panel_count = Blocks{std::min(out.rows, band_rows), tile_rows}.count();
    const Index right_panel_count = Blocks{out.columns, tile_columns}.count();
    const Index left_size = left_panel_count * tile_rows * depth;
    Scalar* const buffer = get_buffer(left_size + right_panel_count * tile_columns * depth);
    const Packed packed_left{buffer, tile_rows * depth, left_panel_count, 1, tile_rows * depth};
    const Packed packed_right{buffer + left_size, tile_columns * depth, right_panel_count, 1,
                              tile_columns * depth};
    for (Index d = 0; d < depths.count(); ++d) {
      pack<tile_columns>(right.row_block(depths[d]).transposed(), packed_right);
      for (Index b = 0; b < bands.count(); ++b) {
        pack<tile_rows>(left.block(bands[b], depths[d]), packed_left);
        add_band(out.row_block(bands[b]), packed_left, packed_right, depths[d].size, scale,
                 max_offset + bands[b].begin);
      }
    }
  }

 private:
  using Packed = Strided<Scalar>;

  static constexpr Index vector_bytes = std::max(16, EIGEN_MAX_STATIC_ALIGN_BYTES);
  static constexpr Index lane_count = vector_bytes / sizeof(Scalar);
  using Packet [[gnu::vector_size(vector_bytes)]] = Scalar;

#if defined(__AVX512F__) || defined(__aarch64__)
  static constexpr Index tile_columns = 8;
#else
  static constexpr Index tile_columns = 4;
#endif
  static constexpr Index tile_vectors = 3;
  static constexpr Index tile_rows = tile_vectors * lane_count;
  static constexpr Index band_rows = 192;
  static constexpr Index max_depth = 256;

  /// A thread-local buffer, reused because faulting in new pages costs as much as a product of size 400.
  static Scalar* get_buffer(Index size) {
    thread_local Eigen::Matrix<Scalar, Eigen::Dynamic, 1> buffer;
    if (buffer.size() < size) buffer.resize(size);
    return buffer.data();
  }

  /// Each column of `packed` gets `Width` rows of `source`, column after column, padded with zeros.
  template <Index Width>
  static void pack(Input source, Packed packed) {
    const Index contiguous_count = source.row_stride == 1 ? source.rows / Width : 0;
    for (Index k = 0; k < source.columns && contiguous_count > 0; ++k) {
      for (Index s = 0; s < contiguous_count; ++s)
        std::memcpy(&packed(k * Width, s), &source(s * Width, k), Width * sizeof(Scalar));
    }
    const Blocks micro_panels{source.rows, Width};
    for (Index s = contiguous_count; s < micro_panels.count(); ++s) {
      const Input micro_panel = source.row_block(micro_panels[s]);
      Scalar* target = &packed(0, s);
      if (micro_panel.rows == Width && Width % 4 == 0) {
        for (Index i = 0; i < Width; i += 4)
          transpose_four_rows<Width>(micro_panel.row_block({i, 4}), target + i);
        continue;
      }
      std::fill_n(target, Width * source.columns, Scalar{0});
      for (Index k = 0; k < source.columns; ++k, target += Width) {
        for (Index i = 0; i < micro_panel.rows; ++i) target[i] = micro_panel(i, k);
      }
    }
  }

  /// Packs four contiguous rows, one 4 x 4 block at a time.
  template <Index Width>
  static void transpose_four_rows(Input rows, Scalar* target) {
    using Packet4 [[gnu::vector_size(4 * sizeof(Scalar))]] = Scalar;
    Index k = 0;
    for (; k + 4 <= rows.columns; k += 4) {
      Packet4 in[4];
#pragma GCC unroll 4
      for (Index i = 0; i < 4; ++i) std::memcpy(&in[i], rows.data + i * rows.row_stride + k, sizeof(Packet4));
      const Packet4 pairs[4]{__builtin_shufflevector(in[0], in[1], 0, 4, 2, 6),
                             __builtin_shufflevector(in[0], in[1], 1, 5, 3, 7),
                             __builtin_shufflevector(in[2], in[3], 0, 4, 2, 6),
                             __builtin_shufflevector(in[2], in[3], 1, 5, 3, 7)};
#pragma GCC unroll 2
      for (Index j = 0; j < 2; ++j) {
        const Packet4 low = __builtin_shufflevector(pairs[j], pairs[j + 2], 0, 1, 4, 5);
        const Packet4 high = __builtin_shufflevector(pairs[j], pairs[j + 2], 2, 3, 6, 7);
        std::memcpy(target + (k + j) * Width, &low, sizeof low);
        std::memcpy(target + (k + j + 2) * Width, &high, sizeof high);
      }
    }
    for (; k < rows.columns; ++k) {
      for (Index i = 0; i < 4; ++i) target[k * Width + i] = rows(i, k);
    }
  }

  static void add_band(Strided<Scalar> out, Packed left, Packed right, Index depth, Scalar scale,
                       Index max_offset) {
    const Blocks rows{out.rows, tile_rows};
    const Blocks columns{out.columns, tile_columns};
    for (Index c = 0; c < columns.count(); ++c) {
      for (Index r = 0; r < rows.count(); ++r) {
        const Strided<Scalar> micro_tile = out.block(rows[r], columns[c]);
        const Index tile_max_offset = max_offset + rows[r].begin - columns[c].begin;
        if (micro_tile.rows == tile_rows && micro_tile.columns == tile_columns &&
            tile_max_offset >= tile_columns - 1) {
          add_micro_tile(micro_tile.data, micro_tile.column_stride, &left(0, r), &right(0, c), depth, scale);
        } else if (tile_max_offset + micro_tile.rows > 0) {
          add_partial_micro_tile(micro_tile, &left(0, r), &right(0, c), depth, scale, tile_max_offset);
        }
      }
    }
  }

  static void add_partial_micro_tile(Strided<Scalar> out, const Scalar* left, const Scalar* right,
                                     Index depth, Scalar scale, Index max_offset) {
    std::array<Scalar, tile_rows * tile_columns> padded{};
    for (Index j = 0; j < out.columns; ++j) {
      for (Index i = std::max<Index>(j - max_offset, 0); i < out.rows; ++i)
        padded[j * tile_rows + i] = out(i, j);
    }
    add_micro_tile(padded.data(), tile_rows, left, right, depth, scale);
    for (Index j = 0; j < out.columns; ++j) {
      for (Index i = std::max<Index>(j - max_offset, 0); i < out.rows; ++i)
        out(i, j) = padded[j * tile_rows + i];
    }
  }

  static Packet load_packet(const Scalar* source) {
    Packet values;
    std::memcpy(&values, source, sizeof values);
    return values;
  }

  [[gnu::noinline]] static void add_micro_tile(Scalar* out, Index out_stride, const Scalar* left,
                                               const Scalar* right, Index depth, Scalar scale) {
    Packet sums[tile_columns][tile_vectors];
#pragma GCC unroll 24
    for (Index i = 0; i < tile_columns * tile_vectors; ++i) {
      sums[i / tile_vectors][i % tile_vectors] = Packet{};
      __builtin_prefetch(out + i / tile_vectors * out_stride + i % tile_vectors * lane_count, 1);
    }
    for (Index k = 0; k < depth; ++k, left += tile_rows, right += tile_columns) {
#pragma GCC unroll 8
      for (Index j = 0; j < tile_columns; ++j) {
#pragma GCC unroll 3
        for (Index v = 0; v < tile_vectors; ++v) sums[j][v] += load_packet(left + v * lane_count) * right[j];
      }
    }
#pragma GCC unroll 24
    for (Index i = 0; i < tile_columns * tile_vectors; ++i) {
      Scalar* const target = out + i / tile_vectors * out_stride + i % tile_vectors * lane_count;
      const Packet updated = load_packet(target) + scale * sums[i / tile_vectors][i % tile_vectors];
      std::memcpy(target, &updated, sizeof updated);
    }
  }
};

}  // namespace lichen::detail
