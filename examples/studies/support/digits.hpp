#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>

#include <boost/random/normal_distribution.hpp>

#include <lichen/core/random.hpp>
#include <lichen/data/images.hpp>

namespace lichen::studies {

/// Aligned 18 by 18 images of the digits of a seven-segment display, each with a random offset, width, slant
/// and stroke width, and with noise. The labels are the digits.
inline LabelledImages draw_digits(Index image_count, Seed seed = default_seed) {
  require(image_count > 0, DiagnosticCode::out_of_range, "image_count",
          "`image_count` is {}, expected at least 1", image_count);
  struct Segment {
    /// The end points, in coordinates where the digit spans -1 to 1 on both axes.
    double left, top, right, bottom;
    std::string_view digits;
  };
  static constexpr std::array<Segment, 7> segments{{{-1, -1, 1, -1, "02356789"},
                                                    {-1, 0, 1, 0, "2345689"},
                                                    {-1, 1, 1, 1, "0235689"},
                                                    {-1, -1, -1, 0, "045689"},
                                                    {1, -1, 1, 0, "01234789"},
                                                    {-1, 0, -1, 1, "0268"},
                                                    {1, 0, 1, 1, "013456789"}}};
  constexpr Index side = 18;
  Matrix pixels = allocate_pairwise(image_count, side * side);
  Indices digits(image_count);
  for (Index i = 0; i < image_count; ++i) {
    RandomStream random(seed, "digit", i);
    const auto draw_uniform = [&](double centre, double radius) {
      return centre + radius * (2 * random.uniform() - 1);
    };
    digits[i] = random.uniform_index(10);
    const double centre_x = draw_uniform(8.5, 1), centre_y = draw_uniform(8.5, 1),
                 slant = draw_uniform(0, 0.15);
    const double half_width = draw_uniform(3.5, 0.7), half_height = draw_uniform(6, 0.7),
                 stroke = draw_uniform(1.3, 0.3);
    for (Index row = 0; row < side; ++row) {
      for (Index column = 0; column < side; ++column) {
        const double y = static_cast<double>(row) - centre_y;
        const double x = static_cast<double>(column) - centre_x + slant * y;
        double min_squared_distance = side * side;
        for (const Segment& segment : segments) {
          if (!segment.digits.contains(static_cast<char>('0' + digits[i]))) continue;
          const double dx = x - std::clamp(x, segment.left * half_width, segment.right * half_width);
          const double dy = y - std::clamp(y, segment.top * half_height, segment.bottom * half_height);
          min_squared_distance = std::min(min_squared_distance, dx * dx + dy * dy);
        }
        const double intensity = std::clamp(stroke - std::sqrt(min_squared_distance), 0.0, 1.0);
        pixels(i, row * side + column) =
            std::clamp(intensity + 0.15 * boost::random::normal_distribution<>()(random), 0.0, 1.0);
      }
    }
  }
  return {{side, side, 1}, std::move(pixels), Labels(digits)};
}

}  // namespace lichen::studies
