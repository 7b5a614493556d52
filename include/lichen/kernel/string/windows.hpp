#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include <lichen/data/sequences.hpp>
#include <lichen/linalg/sparse.hpp>

// Assigns equal IDs to equal windows of a set of sequences, without collisions, for any length and alphabet.

namespace lichen::detail {

/// The concatenation of all sequences, as residue codes.
struct SequenceText {
  static constexpr Index max_residue_count = 1'000'000'000;

  explicit SequenceText(const Sequences& sequences)
      : alphabet_size(static_cast<int>(get_residues(sequences.alphabet()).size())),
        bits_per_residue(static_cast<int>(std::bit_width(static_cast<unsigned>(alphabet_size - 1)))) {
    for (const std::string& text : sequences.texts()) offsets.push_back(offsets.back() + std::ssize(text));
    require(size() <= max_residue_count, DiagnosticCode::limit_exceeded, "sequences",
            "`sequences` has {} residues in total, and string kernels accept at most {}", size(),
            max_residue_count);
    codes.resize(size());
    valid_lengths.resize(size());
    const detail::ResidueCodes encode(sequences.alphabet());
    for (Index s = 0; s < sequences.size(); ++s) {
      const char* const residues = sequences.texts()[s].data();
      std::uint8_t* const sequence_codes = codes.data() + offsets[s];
      std::uint16_t* const lengths = valid_lengths.data() + offsets[s];
      int length = 0;
      for (Index i = offsets[s + 1] - offsets[s] - 1; i >= 0; --i) {
        const bool is_valid = encode(residues[i]) != detail::ResidueCodes::ambiguous;
        length = is_valid ? std::min(length + 1, 0xffff) : 0;
        sequence_codes[i] = is_valid ? encode(residues[i]) : 0;
        lengths[i] = static_cast<std::uint16_t>(length);
      }
    }
  }

  [[nodiscard]] Index size() const { return offsets.back(); }
  [[nodiscard]] Index sequence_count() const { return std::ssize(offsets) - 1; }

  int alphabet_size;
  int bits_per_residue;
  /// The position at which each sequence starts, and then the total length.
  Indices offsets{0};
  std::vector<std::uint8_t> codes;
  /// The length of the longest valid window at each position: within one sequence, with no ambiguous residue.
  std::vector<std::uint16_t> valid_lengths;
};

/// For each position of a SequenceText, the ID of the window that starts there.
struct WindowIds {
  static constexpr int none = -1;

  std::vector<int> by_position;
  int count = 0;
};

/// Assigns IDs to the valid windows of `length` by their keys, in order of first occurrence from the text's
/// end, so that a substring common to several sequences gets consecutive IDs. `compute_key` is called for
/// every position, in descending order.
template <std::invocable<Index> ComputeKey>
WindowIds index_windows(const SequenceText& text, int length, double possible_key_count,
                        ComputeKey compute_key) {
  const auto max_key_count =
      static_cast<std::uint64_t>(std::min(possible_key_count, static_cast<double>(text.size())));
  std::vector<int> slots = make_large_vector(
      static_cast<Index>(std::bit_ceil(max_key_count + max_key_count / 2 + 2)), WindowIds::none);
  const int shift = std::countl_zero(slots.size() - 1);
  std::vector<std::uint64_t> keys;
  keys.reserve(max_key_count);
  prefer_huge_pages(keys.data(), static_cast<Index>(max_key_count));
  WindowIds ids{make_large_vector(text.size(), WindowIds::none)};
  int id = WindowIds::none;
  for (Index position = text.size() - 1; position >= 0; --position) {
    const std::uint64_t key = compute_key(position);
    if (text.valid_lengths[position] < length) continue;
    // In related sequences the next ID nearly always matches, which avoids the hash table's cache miss.
    ++id;
    if (id >= std::ssize(keys) || keys[id] != key) {
      std::size_t slot = ((key ^ (key >> 31)) * 0x9e3779b97f4a7c15) >> shift;
      while (slots[slot] != WindowIds::none && keys[slots[slot]] != key)
        slot = (slot + 1) & (slots.size() - 1);
      if (slots[slot] == WindowIds::none) {
        slots[slot] = static_cast<int>(keys.size());
        keys.push_back(key);
      }
      id = slots[slot];
    }
    ids.by_position[position] = id;
  }
  ids.count = static_cast<int>(keys.size());
  return ids;
}

/// Assigns IDs to the valid windows of `length` by two of their `parts`: those at offsets 0 and `offset`.
inline WindowIds index_window_pairs(const SequenceText& text, const WindowIds& parts, int offset,
                                    int length) {
  const auto count = static_cast<std::uint64_t>(parts.count);
  return index_windows(text, length, static_cast<double>(count * count),
                       [&](Index position) -> std::uint64_t {
                         if (text.valid_lengths[position] < length) return 0;
                         return parts.by_position[position] * count + parts.by_position[position + offset];
                       });
}

inline WindowIds index_kmers(const SequenceText& text, int k) {
  const int bit_count = k * text.bits_per_residue;
  if (bit_count > 64) {
    // The k-mer does not fit in a key, so the IDs of its two halves identify it.
    const int half = (k + 1) / 2;
    return index_window_pairs(text, index_kmers(text, half), k - half, k);
  }
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - bit_count);
  return index_windows(text, k, std::pow(text.alphabet_size, k),
                       [&text, mask, packed = std::uint64_t{0}](Index position) mutable {
                         return packed = (packed << text.bits_per_residue | text.codes[position]) & mask;
                       });
}

/// The number of occurrences of each window (row) in each sequence (column).
template <Real Scalar>
BasicSparseMatrix<Scalar> count_occurrences(const SequenceText& text, const WindowIds& ids) {
  const auto for_each_window = [&](const auto& visit) {
    for (int sequence = 0; sequence < text.sequence_count(); ++sequence) {
      for (Index position = text.offsets[sequence]; position < text.offsets[sequence + 1]; ++position) {
        if (ids.by_position[position] != WindowIds::none) visit(ids.by_position[position], sequence);
      }
    }
  };
  BasicSparseMatrix<Scalar> counts(ids.count, text.sequence_count());
  int* const row_starts = counts.outerIndexPtr();
  std::vector<int> last_sequences(ids.count, -1);
  for_each_window([&](int window, int sequence) {
    row_starts[window + 1] += last_sequences[window] != sequence ? 1 : 0;
    last_sequences[window] = sequence;
  });
  std::partial_sum(row_starts, row_starts + ids.count + 1, row_starts);
  allocate_entries(counts, row_starts[ids.count]);
  std::fill_n(counts.valuePtr(), counts.nonZeros(), Scalar{1});

  // Only a repeat writes to the values, which halves the scattered writes for long windows.
  std::ranges::fill(last_sequences, -1);
  std::vector<int> row_ends(row_starts, row_starts + ids.count);
  Scalar discarded = 0;
  for_each_window([&](int window, int sequence) {
    const bool is_repeat = std::exchange(last_sequences[window], sequence) == sequence;
    const int entry = (row_ends[window] += is_repeat ? 0 : 1) - 1;
    counts.innerIndexPtr()[entry] = sequence;
    *(is_repeat ? counts.valuePtr() + entry : &discarded) += 1;
  });
  return counts;
}

}  // namespace lichen::detail
