#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <lichen/kernel/string/hamming_transform.hpp>
#include <lichen/kernel/string/windows.hpp>
#include <lichen/linalg/panel.hpp>

namespace lichen::detail {

/// K-mers as bit planes: bit i of plane b is bit b of residue i. So two k-mers differ where any plane does.
struct KmerPlanes {
  KmerPlanes(const SequenceText& text, const WindowIds& kmers, int k)
      : planes(text.bits_per_residue, std::vector<std::uint64_t>(kmers.count)) {
    int next_id = 0;
    for (Index position = text.size() - 1; position >= 0; --position) {
      if (kmers.by_position[position] != next_id) continue;
      for (int bit = 0; bit < text.bits_per_residue; ++bit) {
        for (int i = 0; i < k; ++i)
          planes[bit][next_id] |= std::uint64_t{(text.codes[position + i] >> bit) & 1U} << i;
      }
      ++next_id;
    }
  }

  [[nodiscard]] Index size() const { return std::ssize(planes[0]); }

  /// For each k-mer of `range`, a mask of the positions at which it differs from k-mer `query`.
  void compute_differences(Index query, Range range, std::vector<std::uint64_t>& masks) const {
    masks.assign(range.size, 0);
    for (const std::vector<std::uint64_t>& plane : planes) {
      const std::uint64_t query_bits = plane[query];
      for (Index i = 0; i < range.size; ++i) masks[i] |= plane[range.begin + i] ^ query_bits;
    }
  }

  /// The number of ordered pairs within `max_distance` substitutions, estimated from 64 evenly spaced k-mers.
  [[nodiscard]] double estimate_pair_count(int max_distance) const {
    const Blocks strata{size(), size() / 64 + 1};
    std::vector<std::uint64_t> masks;
    Index neighbour_count = 0;
    for (Index i = 0; i < strata.count(); ++i) {
      compute_differences(strata[i].begin, {0, size()}, masks);
      for (const std::uint64_t mask : masks) neighbour_count += std::popcount(mask) <= max_distance ? 1 : 0;
    }
    return static_cast<double>(neighbour_count) * static_cast<double>(strata.width);
  }

  std::vector<std::vector<std::uint64_t>> planes;
};

/// The number of k-mers within M substitutions of both of two k-mers that are `distance` apart.
inline double count_common_neighbours(Mismatch kernel, int alphabet_size, int distance) {
  double count = 0;
  // Such a k-mer substitutes some positions where the two agree. Where they differ, it equals the first, the
  // second or neither.
  for (int substituted = 0; substituted <= kernel.mismatches; ++substituted) {
    for (int neither = 0; neither <= distance; ++neither) {
      for (int first = 0; first + neither <= distance; ++first) {
        if (substituted + neither + std::max(first, distance - neither - first) > kernel.mismatches) continue;
        count += get_binomial_coefficient(kernel.k - distance, substituted) *
                 std::pow(alphabet_size - 1, substituted) * get_binomial_coefficient(distance, neither) *
                 std::pow(alphabet_size - 2, neither) * get_binomial_coefficient(distance - neither, first);
      }
    }
  }
  return count;
}

/// Multiplies by the mismatch weights W over only the k-mers that occur, for k too large to enumerate them
/// all.
///
/// Pairs more than 2M apart have weight 0. The others agree on at least one of 2M + 1 segments, so sorting by
/// each segment in turn finds them.
template <Real Scalar>
class HammingNeighbours {
 public:
  HammingNeighbours(const KmerPlanes& kmers, Mismatch kernel, int alphabet_size) : rows_(kmers.size()) {
    // The margin is for the sum over two sequences' pairs of windows.
    constexpr double max_weight = std::numeric_limits<Scalar>::max() / 1e12;
    const int max_distance = std::min(2 * kernel.mismatches, kernel.k);
    for (int distance = 0; distance <= max_distance; ++distance) {
      const double weight = count_common_neighbours(kernel, alphabet_size, distance);
      require(weight <= max_weight, DiagnosticCode::limit_exceeded, "kernel",
              "kernel 'mismatch:{}:{}' has a weight of {:g}, and the limit in float is {:g}. Use double, or "
              "a smaller K or M",
              kernel.k, kernel.mismatches, weight, max_weight);
      weight_by_distance_.push_back(static_cast<Scalar>(weight));
    }
    std::vector<std::uint64_t> segments(max_distance < kernel.k ? max_distance + 1 : 1);
    for (int i = 0; i < kernel.k && max_distance < kernel.k; ++i)
      segments[i % segments.size()] |= std::uint64_t{1} << i;
    for (std::size_t s = 0; s < segments.size(); ++s)
      add_pairs(kmers, segments[s], std::span(segments).first(s));
  }

  /// The factor that `apply` multiplies by in addition to W.
  [[nodiscard]] Scalar scale() const { return 1; }

  /// kmers = W * kmers.
  void apply(BasicPanel<Scalar>& kmers, BasicPanel<Scalar>& scratch) const {
    scratch.setZero(kmers.rows(), panel_width_v<Scalar>);
    for (Index kmer = 0; kmer < kmers.rows(); ++kmer) {
      if (kmers.row(kmer).isZero(0)) continue;
      scatter({rows_[kmer].neighbours, rows_[kmer].weights}, kmers.row(kmer), scratch);
    }
    kmers.swap(scratch);
  }

  /// f' W f for one sequence's counts f. `dense` is all zeros, before and after.
  [[nodiscard]] double compute_self_similarity(const BasicSparseRow<Scalar>& counts,
                                               std::vector<Scalar>& dense) const {
    dense.resize(rows_.size());
    for (Index i = 0; i < counts.size(); ++i) dense[counts.columns[i]] = counts.values[i];
    double sum = 0;
    for (Index i = 0; i < counts.size(); ++i) {
      const Row& row = rows_[counts.columns[i]];
      for (std::size_t j = 0; j < row.weights.size(); ++j)
        sum += counts.values[i] * row.weights[j] * dense[row.neighbours[j]];
    }
    for (const int kmer : counts.columns) dense[kmer] = 0;
    return sum;
  }

 private:
  struct Row {
    std::vector<int> neighbours;
    std::vector<Scalar> weights;
  };

  /// Adds the pairs that agree on `segment` and on none of the `earlier_segments`.
  void add_pairs(const KmerPlanes& kmers, std::uint64_t segment,
                 std::span<const std::uint64_t> earlier_segments) {
    // Sorting by a hash of the segment suffices, because each pair is checked in full.
    using HashedKmer = std::pair<std::uint64_t, int>;
    std::vector<HashedKmer> order(kmers.size());
    for (int kmer = 0; kmer < kmers.size(); ++kmer) {
      order[kmer].second = kmer;
      for (const auto& plane : kmers.planes)
        order[kmer].first = (order[kmer].first * 0x9e3779b97f4a7c15) + (plane[kmer] & segment);
    }
    std::ranges::sort(order);
    KmerPlanes sorted = kmers;
    for (std::size_t bit = 0; bit < kmers.planes.size(); ++bit) {
      for (Index i = 0; i < kmers.size(); ++i) sorted.planes[bit][i] = kmers.planes[bit][order[i].second];
    }
    using Masks = std::vector<std::uint64_t>;
    const int max_distance = static_cast<int>(weight_by_distance_.size()) - 1;
    parallel_for_with<Masks>("Finding similar k-mers", kmers.size(), [&](Index i, Masks& masks) {
      const auto bucket = std::ranges::equal_range(order, order[i].first, {}, &HashedKmer::first);
      sorted.compute_differences(i, {bucket.begin() - order.begin(), std::ssize(bucket)}, masks);
      Row& row = rows_[order[i].second];
      for (Index j = 0; j < std::ssize(masks); ++j) {
        const std::uint64_t mask = masks[j];
        const auto agrees_on = [mask](std::uint64_t positions) { return (mask & positions) == 0; };
        if (std::popcount(mask) > max_distance || !agrees_on(segment) ||
            std::ranges::any_of(earlier_segments, agrees_on))
          continue;
        row.neighbours.push_back(bucket[j].second);
        row.weights.push_back(weight_by_distance_[std::popcount(mask)]);
      }
    });
  }

  std::vector<Scalar> weight_by_distance_;
  std::vector<Row> rows_;
};

}  // namespace lichen::detail
