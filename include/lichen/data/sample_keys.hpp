#pragma once

#include <bit>
#include <cstdint>
#include <unordered_map>

#include <lichen/linalg/sparse.hpp>

// A sample's random stream is keyed by a hash of its counts, not by its row. A saved model therefore repeats
// the same draws for that sample, whatever its ID and the other samples of the table.

namespace lichen::detail {

inline Index hash_sample(const SparseRow& sample) {
  constexpr std::uint64_t multiplier = 0x9e3779b97f4a7c15;
  std::uint64_t key = 0;
  for (Index k = 0; k < sample.size(); ++k) {
    if (sample.values[k] == 0) continue;
    key = (std::rotl(key, 29) ^ static_cast<std::uint64_t>(sample.columns[k])) * multiplier;
    key = (std::rotl(key, 29) ^ std::bit_cast<std::uint64_t>(sample.values[k])) * multiplier;
  }
  return static_cast<Index>(key >> 2);
}

inline Indices hash_samples(const SparseMatrix& counts) {
  Indices keys(counts.rows());
  for (Index row = 0; row < counts.rows(); ++row) keys[row] = hash_sample(get_row_entries(counts, row));
  return keys;
}

/// hash_samples with an offset for each duplicate, so that identical samples of one table draw independently.
template <Deferred = void>
Indices make_unique_sample_keys(const SparseMatrix& counts) {
  Indices keys = hash_samples(counts);
  std::unordered_map<Index, Index> occurrence_counts;
  for (Index& key : keys) {
    const Index offset = occurrence_counts[key]++;
    key += offset;
  }
  return keys;
}

}  // namespace lichen::detail
