#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <lichen/core/types.hpp>
#include <lichen/report/svg_text.hpp>

namespace lichen::detail::report {

/// The range of a set of numbers.
struct Extent {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  bool is_integer = true;

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
    is_integer = is_integer && value == std::round(value);
  }

  /// Maps `low` to 0 and `high` to 1.
  [[nodiscard]] double normalise(double value) const {
    return low < high ? (value - low) / (high - low) : 0.5;
  }
};

/// Maps values to one side of the plot area, and labels that side.
class Axis {
 public:
  /// Round ticks that enclose the extent.
  explicit Axis(Extent extent) {
    auto [low, high, is_integer] = extent.low <= extent.high ? extent : Extent{0, 1};
    if (high - low <= 1e-6 * std::abs(high)) {
      const double margin = high == 0 ? 1 : std::abs(high) / 2;
      low -= margin;
      high += margin;
    }
    const double min_step = std::max((high - low) / 7, is_integer ? 1.0 : 0.0);
    const double decade = std::pow(10, std::floor(std::log10(min_step)));
    const std::array multiples{1.0, 2.0, 5.0, 10.0};
    const double step = decade * *std::ranges::lower_bound(multiples, min_step / decade * (1 - 1e-9));
    const long long last = std::llround(std::ceil(high / step - 1e-9));
    for (long long i = std::llround(std::floor(low / step + 1e-9)); i <= last; ++i) {
      ticks_.push_back(static_cast<double>(i) * step);
      labels_.push_back(std::format("{:.8g}", ticks_.back()));
    }
    range_ = {ticks_.front(), ticks_.back()};
  }

  /// Ticks at 0, 1, 2 and so on, in a range that also encloses the extent. `labels` is not empty.
  Axis(std::vector<std::string> labels, Extent extent) : range_(extent), labels_(std::move(labels)) {
    for (std::size_t i = 0; i < labels_.size(); ++i) ticks_.push_back(static_cast<double>(i));
    range_.include(0);
    range_.include(ticks_.back());
  }

  /// Maps the lowest value to the pixel `start`, and the highest to `end`.
  void set_pixel_range(double start, double end) {
    start_ = start;
    end_ = end;
  }

  /// The pixel of `value`.
  double operator()(double value) const { return std::lerp(start_, end_, range_.normalise(value)); }

  [[nodiscard]] double get_label_width() const {
    double width = 0;
    for (const std::string& label : labels_) width = std::max(width, svg::estimate_text_width(label));
    return width;
  }

  /// The grid, as many labels as fit, and the title, for a plot area from y = `top` to `bottom`. The title is
  /// centred below the axis as far as `width` allows.
  [[nodiscard]] svg::Drawing draw_horizontal(std::string_view title, double top, double bottom,
                                             double width) const {
    const double spacing = ticks_.size() > 1 ? (*this)(ticks_[1]) - (*this)(ticks_[0]) : width;
    const Index stride = std::lround(std::ceil((get_label_width() + 6) / spacing));
    const Index zero_index = (std::ranges::find(ticks_, 0.0) - ticks_.begin()) % std::ssize(ticks_);
    Html marks;
    for (Index i = 0; i < std::ssize(ticks_); ++i) {
      const double x = (*this)(ticks_[i]);
      marks += svg::draw_line(x, top, x, bottom, svg::grid_colour) +
               svg::draw_line(x, bottom, x, bottom + 4, svg::text_colour);
      if ((i - zero_index) % stride == 0) marks += svg::draw_text(x, bottom + 14, labels_[i], "middle");
    }
    const svg::TextBlock text(title, width);
    marks += svg::draw_line(start_, bottom, end_, bottom, svg::text_colour) +
             svg::draw_text(std::min(std::midpoint(start_, end_), width - text.width / 2),
                            bottom + 26 + text.get_height() / 2, text, "middle");
    return {svg::make_group("x-axis", marks), width, bottom + 26 + text.get_height()};
  }

  /// Likewise for a plot area from x = `left` to `right`, with the title at x = 0.
  [[nodiscard]] Html draw_vertical(const svg::TextBlock& title, double left, double right) const {
    Html marks;
    for (std::size_t i = 0; i < ticks_.size(); ++i) {
      const double y = (*this)(ticks_[i]);
      marks += svg::draw_line(left, y, right, y, svg::grid_colour) +
               svg::draw_line(left - 4, y, left, y, svg::text_colour) +
               svg::draw_text(left - 7, y, labels_[i], "end");
    }
    return svg::make_group("y-axis", marks + svg::draw_line(left, start_, left, end_, svg::text_colour) +
                                         svg::draw_text(title.get_height() / 2, std::midpoint(start_, end_),
                                                        title, "middle", true));
  }

 private:
  Extent range_;
  std::vector<double> ticks_;
  std::vector<std::string> labels_;
  double start_ = 0;
  double end_ = 1;
};

}  // namespace lichen::detail::report
