#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <lichen/data/table.hpp>
#include <lichen/io/stored_row.hpp>

namespace lichen {

/// What the rows of a table file represent.
enum class Rows { features, samples };

namespace detail {

/// A table in the orientation and order of its file. Rows are stored separately, so that growing the table
/// copies no values, and one pass builds the sparse matrix in either orientation and any order.
template <Double Scalar>
struct StoredTable {
  Ids row_ids{};
  Ids column_ids{};
  std::vector<StoredRow<Scalar>> rows{};
  /// Set if the header or the IDs determine it.
  std::optional<Rows> orientation{};
  /// The unparsed lineage of each row. Empty if the file has none.
  std::vector<std::string> lineages{};
  /// Whether an annotation shows that the rows are taxa of several ranks.
  bool has_mixed_ranks = false;
  /// The rows and columns that are neither data nor lineages.
  Ids annotation_names{};
  /// Whether the file declares that the values are not reads, and only their ratios have a meaning.
  bool is_composition = false;

  /// The table with samples and features in file order.
  [[nodiscard]] FeatureTable build_table(Rows row_kind) const {
    return build_permuted(row_kind, all_indices(std::ssize(row_ids)), all_indices(std::ssize(column_ids)));
  }

  /// The table with samples and features sorted by ID.
  [[nodiscard]] FeatureTable build_sorted_table(Rows row_kind) const {
    return build_permuted(row_kind, argsort_ids(row_ids), argsort_ids(column_ids));
  }

 private:
  using Sparse = BasicSparseMatrix<Scalar>;

  [[nodiscard]] FeatureTable build_permuted(Rows row_kind, const Indices& row_order,
                                            const Indices& column_order) const {
    if (row_kind == Rows::samples) {
      return {select(row_ids, row_order), select(column_ids, column_order),
              build_matrix(row_order, column_order)};
    }
    return {select(column_ids, column_order), select(row_ids, row_order),
            build_transposed_matrix(row_order, column_order)};
  }

  [[nodiscard]] Sparse allocate_matrix(Index row_count, Index column_count) const {
    Index nonzero_count = 0;
    for (const StoredRow<Scalar>& row : rows) nonzero_count += row.size();
    require_table_capacity(nonzero_count, row_count + column_count);
    Sparse matrix(row_count, column_count);
    matrix.resizeNonZeros(nonzero_count);
    return matrix;
  }

  [[nodiscard]] Sparse build_matrix(const Indices& row_order, const Indices& column_order) const {
    std::vector<int> inverse_order(column_order.size());
    for (int j = 0; j < std::ssize(inverse_order); ++j) inverse_order[column_order[j]] = j;
    Sparse matrix = allocate_matrix(std::ssize(row_order), std::ssize(column_order));
    int* const starts = matrix.outerIndexPtr();
    for (Index i = 0; i < matrix.rows(); ++i)
      starts[i + 1] = starts[i] + static_cast<int>(rows[row_order[i]].size());
    parallel_for_with<std::vector<Scalar>>({}, matrix.rows(), [&](Index i, std::vector<Scalar>& dense_row) {
      int* const columns = matrix.innerIndexPtr() + starts[i];
      int* end = columns;
      dense_row.resize(inverse_order.size());
      rows[row_order[i]].for_each_entry({0, matrix.cols()}, [&](int column, Scalar value) {
        *end++ = inverse_order[column];
        dense_row[inverse_order[column]] = value;
      });
      if (!std::is_sorted(columns, end)) std::sort(columns, end);
      std::transform(columns, end, matrix.valuePtr() + starts[i], [&](int j) { return dense_row[j]; });
    });
    return matrix;
  }

  [[nodiscard]] Sparse build_transposed_matrix(const Indices& row_order, const Indices& column_order) const {
    Sparse matrix = allocate_matrix(std::ssize(column_order), std::ssize(row_order));
    int* const starts = matrix.outerIndexPtr();
    // The file is tiled. Each thread takes a block of rows and, if the rows are dense enough, one narrow band
    // of columns at a time, so that its write targets stay in the cache.
    const auto nonzero_count = static_cast<Index>(matrix.data().size());
    const Index block_count =
        std::clamp<Index>(nonzero_count / (8 * matrix.rows() + 1), 1, get_thread_count());
    const Blocks blocks{matrix.cols(), matrix.cols() / block_count + 1};
    const Blocks bands{matrix.rows(), matrix.rows() / (nonzero_count / (64 * matrix.cols() + 1) + 1) + 1};
    std::vector<std::vector<int>> offsets(blocks.count(), std::vector<int>(matrix.rows()));
    const auto for_each_cell = [&](const auto& visit) {
      parallel_for(blocks.count() * bands.count(), [&](Index tile) {
        const Range block = blocks[tile % blocks.count()];
        const Range band = bands[tile / blocks.count()];
        // A local copy avoids false sharing at the tile boundaries.
        int* const band_offsets = offsets[tile % blocks.count()].data() + band.begin;
        std::vector<int> local_offsets(band_offsets, band_offsets + band.size);
        for (Index i = block.begin; i < block.end(); ++i) {
          rows[row_order[i]].for_each_entry(
              band, [&](int column, Scalar value) { visit(local_offsets[column - band.begin]++, i, value); });
        }
        std::copy(local_offsets.begin(), local_offsets.end(), band_offsets);
      });
    };
    // The first pass counts the entries per block and column. A prefix sum converts the counts to offsets.
    for_each_cell([](int /*offset*/, Index /*row*/, Scalar /*value*/) {});
    for (Index i = 0; i < matrix.rows(); ++i) {
      starts[i + 1] = starts[i];
      for (std::vector<int>& block : offsets)
        starts[i + 1] += std::exchange(block[column_order[i]], starts[i + 1]);
    }
    for_each_cell([&](int offset, Index row, Scalar value) {
      // The hardware prefetcher cannot track thousands of write streams.
      const Index prefetch_offset = std::min<Index>(Index{offset} + 16, nonzero_count - 1);
      __builtin_prefetch(matrix.innerIndexPtr() + prefetch_offset, 1);
      __builtin_prefetch(matrix.valuePtr() + prefetch_offset, 1);
      matrix.innerIndexPtr()[offset] = static_cast<int>(row);
      matrix.valuePtr()[offset] = value;
    });
    return matrix;
  }
};

}  // namespace detail

}  // namespace lichen
