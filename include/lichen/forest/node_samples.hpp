#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include <lichen/forest/bootstrap.hpp>

namespace lichen::detail::trees {

/// A candidate split: bins up to `bin` go to the left child.
///
/// With n draws in the node and l on the left, the decrease in Gini impurity, or in the sum of squares, is
/// proportional to the score
///
///     sum over channels of (n * the channel's sum on the left - l * its sum in the node)^2 / (l (n - l)).
///
/// A channel is a class indicator or the numeric response. Two classes need only one channel.
struct Split {
  double score = -1;
  std::int32_t feature = -1;
  Bin bin = 0;
};

/// The draws of one class: from the previous segment's `end` up to this one's.
struct Segment {
  std::int32_t label;
  std::int32_t end;
  std::int32_t weight;
};

/// The draws of the node being split, with the totals that both split searches need.
class NodeSamples {
 public:
  /// The maximum weight of a small node, whose counts fit in a byte.
  static constexpr int max_small_weight = 255;

  explicit NodeSamples(const Response& response) : response_(response), segments_(response.output_count()) {}

  /// `draws` is sorted by class.
  void assign(std::span<const Draw> draws) {
    draws_ = draws;
    if (response_.class_count > 2) {
      find_segments();
    } else {
      find_binary_segments();
    }
    if (is_numeric()) summarise_response();
  }

  [[nodiscard]] std::span<const Draw> draws() const { return draws_; }
  [[nodiscard]] int size() const { return static_cast<int>(draws_.size()); }
  [[nodiscard]] std::int32_t weight() const { return weight_; }
  [[nodiscard]] bool is_numeric() const { return response_.class_count == 0; }
  [[nodiscard]] bool is_pure() const { return is_numeric() ? min_value_ == max_value_ : segment_count_ == 1; }
  /// One segment per class in the node. A numeric response has one segment.
  [[nodiscard]] std::span<const Segment> segments() const { return {segments_.data(), segment_count_}; }

  /// Writes the mean response, or the fractions of the classes in the node.
  void write_prediction(double* values) const {
    if (is_numeric()) {
      values[0] = mean_;
      return;
    }
    for (const Segment& segment : segments())
      values[segment.label] = static_cast<double>(segment.weight) / weight_;
  }

  /// Computes residuals() in fixed point, scaled per node, so that sums are exact and equivalent splits tie
  /// exactly. The residuals of a small node also sum to zero.
  void quantise_residuals() {
    const std::int32_t factor = weight_ <= max_small_weight ? weight_ : 1;
    double total_deviation = 0;
    for (const Draw& draw : draws_)
      total_deviation += draw.weight * std::abs(response_.numbers[draw.row] - mean_);
    const double scale = std::ldexp(1.0, std::min(1000, 30 - std::ilogb(total_deviation * factor)));
    const double centre = std::rint(scale * (mean_ - min_value_));
    residuals_.resize(draws_.size());
    std::int32_t sum = 0;
    for (int i = 0; i < size(); ++i) {
      const double residual = std::rint(scale * (response_.numbers[draws_[i].row] - min_value_)) - centre;
      sum += residuals_[i] = draws_[i].weight * static_cast<std::int32_t>(residual);
    }
    if (factor == 1) return;
    for (int i = 0; i < size(); ++i) residuals_[i] = factor * residuals_[i] - draws_[i].weight * sum;
  }

  /// For each draw, weight * (response - node mean).
  [[nodiscard]] const std::int32_t* residuals() const { return residuals_.data(); }

 private:
  void find_segments() {
    segment_count_ = 0;
    weight_ = 0;
    for (int i = 0; i < size();) {
      Segment segment{draws_[i].label, i, 0};
      for (; i < size() && draws_[i].label == segment.label; ++i) segment.weight += draws_[i].weight;
      segment.end = i;
      weight_ += segment.weight;
      segments_[segment_count_++] = segment;
    }
  }

  /// A branchless find_segments for labels 0 and 1.
  void find_binary_segments() {
    std::int32_t weight = 0;
    std::int32_t positive_count = 0;
    std::int32_t positive_weight = 0;
    for (const Draw& draw : draws_) {
      weight += draw.weight;
      positive_count += draw.label;
      positive_weight += draw.weight * draw.label;
    }
    weight_ = weight;
    segment_count_ = 0;
    if (positive_count < size())
      segments_[segment_count_++] = {0, size() - positive_count, weight - positive_weight};
    if (positive_count > 0) segments_[segment_count_++] = {1, size(), positive_weight};
  }

  void summarise_response() {
    const double origin = min_value_ = max_value_ = response_.numbers[draws_[0].row];
    double sum = 0;
    for (const Draw& draw : draws_) {
      const double value = response_.numbers[draw.row];
      sum += draw.weight * (value - origin);
      min_value_ = std::min(min_value_, value);
      max_value_ = std::max(max_value_, value);
    }
    mean_ = origin + sum / weight_;
  }

  Response response_;
  std::span<const Draw> draws_;
  std::vector<Segment> segments_;
  std::size_t segment_count_ = 0;
  std::vector<std::int32_t> residuals_;
  std::int32_t weight_ = 0;
  double mean_ = 0;
  double min_value_ = 0;
  double max_value_ = 0;
};

}  // namespace lichen::detail::trees
