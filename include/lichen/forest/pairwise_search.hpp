#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include <lichen/forest/node_samples.hpp>
#include <lichen/forest/ranked_data.hpp>

namespace lichen::detail::trees {

/// The split search for small nodes. Each sample's bins are candidate thresholds, and one SIMD comparison
/// assigns another sample to a side for up to 64 features. Nothing is sorted.
template <Real Scalar>
class PairwiseSearch {
 public:
  PairwiseSearch(const RankedData<Scalar>& data, SplitRule rule)
      : data_(data),
        rule_(rule),
        reader_(data.sample_count()),
        panel_indices_(data.sample_count() + 1, capacity) {}

  /// The weights must fit in a byte. Above these sizes HistogramSearch is faster.
  [[nodiscard]] bool is_applicable(const NodeSamples& node) const {
    const int max_size = rule_ == SplitRule::extra_trees ? capacity : (node.segments().size() == 2 ? 96 : 48);
    return node.weight() <= capacity && node.size() <= max_size;
  }

  /// Ties between features go to the first in `features`.
  Split find_split(const NodeSamples& node, std::span<const std::int32_t> features, RandomStream& random) {
    const std::span<const Draw> draws = node.draws();
    for (int i = 0; i < node.size(); ++i)
      weights_[i] = static_cast<std::int32_t>(draws[i].weight * 0x01010101U);
    tie_breaker_ = static_cast<Bin>(random());
    const bool has_bin_rows = !data_.bin_rows().empty();
    Split best;
    while (!features.empty()) {
      const auto batch = features.first(std::min<std::size_t>(features.size(), BinRow::slot_count));
      features = features.subspan(batch.size());
      const auto get_slot = [&](std::size_t i) { return has_bin_rows ? batch[i] : static_cast<int>(i); };
      const int slot_count = static_cast<int>(has_bin_rows ? data_.feature_count() : std::ssize(batch));
      gather_bins(draws, batch);
      if (rule_ == SplitRule::extra_trees) draw_thresholds(node.size(), batch, get_slot, random);
      for (int vector = 0; vector * byte_lane_count < slot_count; ++vector) {
        const int remaining_count = slot_count - vector * byte_lane_count;
        score_vector(node, vector, std::min(4, (remaining_count + word_lane_count - 1) / word_lane_count));
      }
      // Non-negative floats order as their bit patterns, so one integer maximum gives the first argmax.
      std::int64_t max_key = -1;
      for (std::size_t i = 0; i < batch.size(); ++i) {
        max_key = std::max(max_key, std::int64_t{std::bit_cast<std::int32_t>(scores_[get_slot(i)])} * 64 +
                                        static_cast<int>(63 - i));
      }
      if (max_key < 0) continue;
      const std::size_t best_index = 63 - max_key % 64;
      const int slot = get_slot(best_index);
      const auto score = static_cast<double>(scores_[slot]);
      if (score > best.score) best = {score, batch[best_index], static_cast<Bin>(keys_[slot] ^ tie_breaker_)};
    }
    return best;
  }

 private:
  using Lists = PackedLists<Scalar>;

  static constexpr int capacity = NodeSamples::max_small_weight;
  /// The number of thresholds scored together, to hide the latency of their additions.
  static constexpr int threshold_batch_size = 4;

  /// Each feature's best threshold so far. A key is the bin XOR a random byte, and the larger breaks a tie.
  struct BestThresholds {
    std::array<Floats, 4> scores;
    std::array<Words, 4> keys;
  };

  /// Fills the panel with one row per draw and one slot per feature.
  void gather_bins(std::span<const Draw> draws, std::span<const std::int32_t> features) {
    BinRow* const panel = panel_.data();
    if (const std::span<const BinRow> rows = data_.bin_rows(); !rows.empty()) {
      for (std::size_t i = 0; i < draws.size(); ++i) panel[i] = rows[draws[i].row];
      return;
    }
    // A branchless partition of the features by access method, which also prefetches their lists.
    const Lists& lists = data_.packed_lists();
    const int size = static_cast<int>(draws.size());
    BinRow zero_bins;
    std::array<std::uint8_t, BinRow::slot_count> list_slots;
    std::array<std::uint8_t, BinRow::slot_count> column_slots;
    unsigned list_count = 0;
    for (unsigned slot = 0; slot < features.size(); ++slot) {
      const typename Lists::List& list = lists[features[slot]];
      __builtin_prefetch(lists.entries() + list.begin);
      zero_bins[slot] = list.zero_bin;
      list_slots[list_count] = column_slots[slot - list_count] = static_cast<std::uint8_t>(slot);
      list_count += list.size <= size * (list.is_dense ? 1 : 16) + 8 ? 1 : 0;
    }
    if (list_count > 0) scatter_lists(draws, features, {list_slots.data(), list_count}, zero_bins);
    for (std::size_t k = 0; k < features.size() - list_count; ++k) {
      const unsigned slot = column_slots[k];
      reader_.read_bins(data_.column(features[slot]), size, [draws, panel, slot](const auto get_bin) -> void {
        for (std::size_t i = 0; i < draws.size(); ++i) panel[i][slot] = get_bin(draws[i].row);
      });
    }
  }

  /// Fills `slots` from their packed lists. Rows outside the node are written to the unused last panel row.
  void scatter_lists(std::span<const Draw> draws, std::span<const std::int32_t> features,
                     std::span<const std::uint8_t> slots, const BinRow& zero_bins) {
    BinRow* const panel = panel_.data();
    std::uint8_t* const panel_indices = panel_indices_.data();
    const typename Lists::Entry* const entries = data_.packed_lists().entries();
    for (std::size_t i = 0; i < draws.size(); ++i) {
      panel[i] = zero_bins;
      panel_indices[draws[i].row] = static_cast<std::uint8_t>(i);
    }
    for (const unsigned slot : slots) {
      const typename Lists::List list = data_.packed_lists()[features[slot]];
      for (Index first = list.begin; first < list.begin + list.size; first += Lists::unroll_factor) {
#pragma GCC unroll 4
        for (int k = 0; k < Lists::unroll_factor; ++k) {
          const typename Lists::Entry entry = entries[first + k];
          panel[panel_indices[entry.row]][slot] = entry.bin;
        }
      }
    }
    for (const Draw& draw : draws) panel_indices[draw.row] = capacity;
  }

  /// Draws each feature's extra-trees threshold.
  template <std::invocable<std::size_t> GetSlot>
  void draw_thresholds(int row_count, std::span<const std::int32_t> features, const GetSlot& get_slot,
                       RandomStream& random) {
    BinRow low = panel_[0];
    BinRow high = low;
    for (int i = 1; i < row_count; ++i) {
      for (std::size_t v = 0; v < low.vectors.size(); ++v) {
        const Bytes bins = panel_[i].vectors[v];
        low.vectors[v] = bins < low.vectors[v] ? bins : low.vectors[v];
        high.vectors[v] = bins > high.vectors[v] ? bins : high.vectors[v];
      }
    }
    std::array<BinSearch<Scalar>, BinRow::slot_count> searches;
    int max_length = 0;
    for (std::size_t i = 0; i < features.size(); ++i) {
      searches[i] =
          data_.column(features[i]).make_search(low[get_slot(i)], high[get_slot(i)], random.uniform());
      max_length = std::max(max_length, searches[i].length);
    }
    for (; max_length > 1; max_length -= max_length / 2) {
      for (std::size_t i = 0; i < features.size(); ++i) searches[i].halve_range();
    }
    for (std::size_t i = 0; i < features.size(); ++i)
      random_thresholds_[get_slot(i)] = static_cast<Bin>(searches[i].bin);
  }

  /// Stores the candidate thresholds, padded to whole batches, and returns their count.
  int collect_thresholds(const NodeSamples& node, int vector) {
    int count = 0;
    if (node.segments().size() == 2) {
      // The best split of two classes is adjacent to a sample of each, so the smaller class suffices.
      const int boundary = node.segments()[0].end;
      const bool is_first_smaller = 2 * boundary < node.size();
      for (int i = is_first_smaller ? 0 : boundary; i < (is_first_smaller ? boundary : node.size()); ++i) {
        const Bytes bins = thresholds_[count++] = panel_[i].vectors[vector];
        thresholds_[count++] = bins > 0 ? bins - 1 : bins;
      }
    } else {
      for (; count < node.size(); ++count) thresholds_[count] = panel_[count].vectors[vector];
    }
    for (int i = 0; i < threshold_batch_size - 1; ++i) thresholds_[count + i] = thresholds_[0];
    return count;
  }

  /// Finds the best threshold of each feature in the first `quarter_count` quarters of one panel vector.
  void score_vector(const NodeSamples& node, int vector, int quarter_count) {
    BestThresholds best{};
    best.scores.fill(Floats{} - 1);
    if (rule_ == SplitRule::extra_trees) {
      score_thresholds<1>(node, vector, quarter_count, &random_thresholds_.vectors[vector], best);
    } else {
      const int count = collect_thresholds(node, vector);
      for (int first = 0; first < count; first += threshold_batch_size)
        score_thresholds<threshold_batch_size>(node, vector, quarter_count, &thresholds_[first], best);
    }
    const int first_slot = vector * byte_lane_count;
    std::memcpy(&scores_[first_slot], &best.scores, sizeof best.scores);
    std::memcpy(&keys_[first_slot], &best.keys, sizeof best.keys);
  }

  static void update_best(Floats& best_score, Words& best_key, const Floats& score, const Words& key) {
    const Words max_key = key > best_key ? key : best_key;
    best_key = score == best_score ? max_key : best_key;
    best_key = score > best_score ? key : best_key;
    best_score = score > best_score ? score : best_score;
  }

  template <int Count>
  void score_thresholds(const NodeSamples& node, int vector, int quarter_count, const Bytes* thresholds,
                        BestThresholds& best) {
    const std::span<const Segment> segments = node.segments();
    std::array<Bytes, Count> left_counts{};
    int sample = 0;
    for (std::size_t c = 0; c < segments.size(); ++c) {
      std::array<Bytes, Count> sums{};
      for (; sample < segments[c].end; ++sample) {
        const Bytes bins = panel_[sample].vectors[vector];
        const auto weight = reinterpret_cast<Bytes>(Words{} + weights_[sample]);
#pragma GCC unroll 4
        for (int t = 0; t < Count; ++t) sums[t] = bins <= thresholds[t] ? sums[t] + weight : sums[t];
      }
#pragma GCC unroll 4
      for (int t = 0; t < Count; ++t) {
        class_left_counts_[c][t] = sums[t];
        left_counts[t] += sums[t];
      }
    }

    const auto node_weight = static_cast<float>(node.weight());
    for (int quarter = 0; quarter < quarter_count; ++quarter) {
      std::array<Floats, Count> left_weights;
#pragma GCC unroll 4
      for (int t = 0; t < Count; ++t) left_weights[t] = to_floats(extract_quarter(left_counts[t], quarter));
      const std::array<Floats, Count> numerators =
          node.is_numeric() ? compute_residual_numerators<Count>(node, vector, quarter, thresholds)
                            : compute_class_numerators<Count>(node, quarter, left_weights);
#pragma GCC unroll 4
      for (int t = 0; t < Count; ++t) {
        const Floats denominator = left_weights[t] * (node_weight - left_weights[t]);
        const Floats score = denominator > 0 ? numerators[t] / denominator : Floats{} - 1;
        const Words key = extract_quarter(thresholds[t] ^ tie_breaker_, quarter);
        update_best(best.scores[quarter], best.keys[quarter], score, key);
      }
    }
  }

  /// The numerators of Split::score for classes.
  template <int Count>
  [[nodiscard]] std::array<Floats, Count> compute_class_numerators(
      const NodeSamples& node, int quarter, const std::array<Floats, Count>& left_weights) const {
    const std::span<const Segment> segments = node.segments();
    const auto node_weight = static_cast<float>(node.weight());
    std::array<Floats, Count> numerators{};
    for (std::size_t c = segments.size() == 2 ? 1 : 0; c < segments.size(); ++c) {
      const auto class_weight = static_cast<float>(segments[c].weight);
#pragma GCC unroll 4
      for (int t = 0; t < Count; ++t) {
        const Floats deviation = to_floats(extract_quarter(class_left_counts_[c][t], quarter)) * node_weight -
                                 left_weights[t] * class_weight;
        numerators[t] += deviation * deviation;
      }
    }
    return numerators;
  }

  /// The numerators of Split::score for a numeric response, whose residuals sum to zero.
  template <int Count>
  [[nodiscard]] std::array<Floats, Count> compute_residual_numerators(const NodeSamples& node, int vector,
                                                                      int quarter,
                                                                      const Bytes* thresholds) const {
    std::array<Words, Count> sums{};
    for (int sample = 0; sample < node.size(); ++sample) {
      const Words bins = extract_quarter(panel_[sample].vectors[vector], quarter);
      const Words residual = Words{} + node.residuals()[sample];
#pragma GCC unroll 4
      for (int t = 0; t < Count; ++t)
        sums[t] = bins <= extract_quarter(thresholds[t], quarter) ? sums[t] + residual : sums[t];
    }
    std::array<Floats, Count> numerators;
#pragma GCC unroll 4
    for (int t = 0; t < Count; ++t) numerators[t] = to_floats(sums[t]) * to_floats(sums[t]);
    return numerators;
  }

  std::array<BinRow, capacity + 1> panel_;
  BinRow random_thresholds_;
  std::array<Bytes, capacity + threshold_batch_size> thresholds_;
  std::array<std::array<Bytes, threshold_batch_size>, capacity> class_left_counts_;
  std::array<float, BinRow::slot_count> scores_;
  std::array<std::int32_t, BinRow::slot_count> keys_;
  /// Each draw's weight, replicated in all four bytes: broadcasting a word needs only a load.
  std::array<std::int32_t, capacity> weights_;
  const RankedData<Scalar>& data_;
  SplitRule rule_;
  Bin tie_breaker_ = 0;
  ColumnReader<Scalar> reader_;
  /// Each row's index in the panel, or `capacity` for a row outside the node.
  std::vector<std::uint8_t> panel_indices_;
};

}  // namespace lichen::detail::trees
