#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <lichen/forest/node_samples.hpp>
#include <lichen/forest/ranked_data.hpp>

namespace lichen::detail::trees {

/// The split search for large nodes. One pass over the draws fills a feature's histogram, and one pass over
/// its bins scores every threshold. The zero bin of a sparse column is computed by subtraction.
template <Real Scalar>
class HistogramSearch {
 public:
  HistogramSearch(const RankedData<Scalar>& data, const Response& response, SplitRule rule)
      : data_(data),
        rule_(rule),
        reader_(data.sample_count()),
        row_sums_(data.sample_count()),
        row_channels_(data.sample_count()),
        histogram_(max_bins * response.output_count()),
        prefix_sums_(histogram_.size()) {}

  /// Ties between features go to the first in `features`.
  Split find_split(const NodeSamples& node, std::span<const std::int32_t> features, RandomStream& random) {
    load_node(node);
    Split best;
    for (const std::int32_t feature : features) {
      const RankedColumn<Scalar>& column = data_.column(feature);
      if (totals_.size() == 1) {
        fill_histogram<false>(node, column);
      } else {
        fill_histogram<true>(node, column);
      }
      const int occupied_count = compute_prefix_sums(column.bin_count());
      if (occupied_count < 2) continue;
      Range candidates{0, occupied_count - 1};
      if (rule_ == SplitRule::extra_trees) {
        const Bin bin = column.make_search(bins_[0], bins_[occupied_count - 1], random.uniform()).find_bin();
        candidates = {
            std::upper_bound(bins_.begin(), bins_.begin() + occupied_count, bin) - bins_.begin() - 1, 1};
        bins_[candidates.begin] = bin;
      }
      const double max_score = score_candidates(node, candidates);
      if (max_score > best.score)
        best = {max_score, feature, static_cast<Bin>(bins_[break_tie(candidates, max_score, random)])};
    }
    for (const Draw& draw : node.draws()) row_sums_[draw.row] = 0;
    return best;
  }

 private:
  /// A channel's sum in the upper 32 bits and the weight in the lower 32, so one addition updates both.
  using PackedSum = std::int64_t;

  static std::int32_t unpack_weight(PackedSum packed) { return static_cast<std::int32_t>(packed); }
  static std::int32_t unpack_sum(PackedSum packed) { return static_cast<std::int32_t>(packed >> 32); }

  void load_node(const NodeSamples& node) {
    const std::span<const Segment> segments = node.segments();
    const bool is_multiclass = segments.size() > 2;
    totals_.assign(is_multiclass ? segments.size() : 1, 0);
    draw_sums_.resize(node.size());
    for (int c = 0, i = 0; c < std::ssize(segments); ++c) {
      PackedSum total = 0;
      for (; i < segments[c].end; ++i) {
        const Draw draw = node.draws()[i];
        const PackedSum sum =
            node.is_numeric() ? node.residuals()[i] : (is_multiclass || c == 1 ? draw.weight : 0);
        total += draw_sums_[i] = row_sums_[draw.row] = (sum << 32) + draw.weight;
        if (is_multiclass) row_channels_[draw.row] = static_cast<std::uint16_t>(c);
      }
      totals_[is_multiclass ? c : 0] += total;
    }
  }

  template <bool IsMulticlass>
  void fill_histogram(const NodeSamples& node, const RankedColumn<Scalar>& column) {
    PackedSum* const histogram = histogram_.data();
    const std::span<const Row> rows = column.sparse_rows();
    if (column.is_sparse() && std::ssize(rows) < Index{2} * node.size()) {
      const Bin* const bins = column.sparse_bins().data();
      for (std::size_t i = 0; i < rows.size(); ++i) {
        // A row outside the node adds 0, so its stale channel has no effect.
        histogram[(IsMulticlass ? max_bins * row_channels_[rows[i]] : 0) + bins[i]] += row_sums_[rows[i]];
      }
      for (Index c = 0; c < std::ssize(totals_); ++c) {
        PackedSum* const channel = histogram + c * max_bins;
        channel[column.zero_bin()] =
            totals_[c] - std::accumulate(channel, channel + column.bin_count(), PackedSum{0});
      }
      return;
    }
    const Draw* const draws = node.draws().data();
    const PackedSum* const draw_sums = draw_sums_.data();
    reader_.read_bins(column, node.size(), [&](const auto get_bin) -> void {
      PackedSum* channel = histogram;
      int i = 0;
      for (const Segment& segment : node.segments()) {
        for (const int end = IsMulticlass ? segment.end : node.size(); i < end; ++i)
          channel[get_bin(draws[i].row)] += draw_sums[i];
        if (!IsMulticlass) break;
        channel += max_bins;
      }
    });
  }

  /// Stores the occupied bins and each channel's prefix sums over them, and clears the histogram. Returns
  /// the number of occupied bins.
  int compute_prefix_sums(int bin_count) {
    int occupied_count = 0;
    if (totals_.size() == 1) {
      PackedSum* const histogram = histogram_.data();
      PackedSum* const prefix_sums = prefix_sums_.data();
      PackedSum total = 0;
      for (int bin = 0; bin < bin_count; ++bin) {
        const PackedSum sum = std::exchange(histogram[bin], 0);
        prefix_sums[occupied_count] = total += sum;
        bins_[occupied_count] = static_cast<Bin>(bin);
        occupied_count += sum != 0 ? 1 : 0;
      }
      return occupied_count;
    }
    std::array<PackedSum, max_bins> occupancy{};
    for (Index c = 0; c < std::ssize(totals_); ++c) {
      for (int bin = 0; bin < bin_count; ++bin) occupancy[bin] |= histogram_[c * max_bins + bin];
    }
    for (int bin = 0; bin < bin_count; ++bin) {
      bins_[occupied_count] = static_cast<Bin>(bin);
      occupied_count += occupancy[bin] != 0 ? 1 : 0;
    }
    for (Index c = 0; c < std::ssize(totals_); ++c) {
      PackedSum total = 0;
      for (int i = 0; i < occupied_count; ++i)
        prefix_sums_[c * max_bins + i] = total += std::exchange(histogram_[c * max_bins + bins_[i]], 0);
    }
    return occupied_count;
  }

  /// Scores the split after each occupied bin in `candidates`, and returns the maximum score.
  double score_candidates(const NodeSamples& node, Range candidates) {
    const double node_weight = node.weight();
    const Index channel_count = std::ssize(totals_);
    const PackedSum* const prefix_sums = prefix_sums_.data();
    for (Index i = candidates.begin; i < candidates.end(); ++i) {
      left_weights_[i] = unpack_weight(prefix_sums[i]);
      scores_[i] = 0;
    }
    for (Index c = 1; c < channel_count; ++c) {
      for (Index i = candidates.begin; i < candidates.end(); ++i)
        left_weights_[i] += unpack_weight(prefix_sums[c * max_bins + i]);
    }
    for (Index c = 0; c < channel_count; ++c) {
      const double channel_sum = unpack_sum(totals_[c]);
      for (Index i = candidates.begin; i < candidates.end(); ++i) {
        const double deviation =
            unpack_sum(prefix_sums[c * max_bins + i]) * node_weight - left_weights_[i] * channel_sum;
        scores_[i] += deviation * deviation;
      }
    }
    // Compares bit patterns, because compilers do not vectorise a maximum of doubles.
    std::int64_t max_bits = 0;
    for (Index i = candidates.begin; i < candidates.end(); ++i) {
      scores_[i] /= left_weights_[i] * (node_weight - left_weights_[i]);
      max_bits = std::max(max_bits, std::bit_cast<std::int64_t>(scores_[i]));
    }
    return std::bit_cast<double>(max_bits);
  }

  /// The index of a uniformly random candidate among those that score `max_score`.
  Index break_tie(Range candidates, double max_score, RandomStream& random) const {
    const double* const begin = &scores_[candidates.begin];
    const double* const end = begin + candidates.size;
    const double* match = std::find(begin, end, max_score);
    for (Index skip_count = random.uniform_index(std::count(match, end, max_score)); skip_count > 0;
         --skip_count) {
      match = std::find(match + 1, end, max_score);
    }
    return match - scores_.data();
  }

  const RankedData<Scalar>& data_;
  SplitRule rule_;
  ColumnReader<Scalar> reader_;
  /// The contribution of each of the node's draws.
  std::vector<PackedSum> draw_sums_;
  /// The same values by row, and 0 for rows outside the node.
  std::vector<PackedSum> row_sums_;
  std::vector<std::uint16_t> row_channels_;
  /// The node's total in each channel.
  std::vector<PackedSum> totals_;
  std::vector<PackedSum> histogram_;
  std::vector<PackedSum> prefix_sums_;
  /// The occupied bins.
  std::array<std::uint16_t, max_bins> bins_{};
  std::array<double, max_bins> left_weights_{};
  std::array<double, max_bins> scores_{};
};

}  // namespace lichen::detail::trees
