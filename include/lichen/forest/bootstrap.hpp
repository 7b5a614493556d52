#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <lichen/core/parallel.hpp>
#include <lichen/forest/options.hpp>
#include <lichen/forest/ranked_data.hpp>

namespace lichen::detail::trees {

inline constexpr Index max_classes = 1000;

/// A non-owning view of the trait, with one element per row of the ranked data.
struct Response {
  /// 0 for a numeric response.
  Index class_count = 0;
  std::span<const Index> classes{};
  std::span<const double> numbers{};
  /// Empty if the samples are independent.
  std::span<const Index> subjects{};

  [[nodiscard]] Index output_count() const { return std::max<Index>(class_count, 1); }
  [[nodiscard]] Index get_class(Index row) const { return class_count > 0 ? classes[row] : 0; }
};

/// A row in a tree's bootstrap sample (its bag).
struct Draw {
  Row row;
  /// The number of times that the row was drawn.
  std::uint16_t weight;
  std::uint16_t label;
};

/// Draws each tree's bag. The sampling unit is a subject if there are subjects, so that no subject has both
/// in-bag and out-of-bag samples. Otherwise it is a sample.
template <Real Scalar>
class Bootstrap {
 public:
  Bootstrap(const RankedData<Scalar>& data, const Response& response, std::span<const Index> training_rows,
            const ForestOptions& options)
      : replace_(options.replace) {
    require(!training_rows.empty(), DiagnosticCode::empty_input, "fold",
            "`fold` has 0 training samples, expected at least 1");
    require(response.class_count <= max_classes, DiagnosticCode::wrong_class_count, "trait",
            "the trait has {} classes, expected at most {}", response.class_count, max_classes);
    for (const Index row : training_rows) {
      members_.push_back({static_cast<Row>(row), 0, static_cast<std::uint16_t>(response.get_class(row))});
    }
    std::ranges::sort(members_, {}, [](const Draw& draw) { return std::pair(draw.label, draw.row); });

    // Units are indexed in class order. A subject with several classes belongs to the first.
    Indices subject_units(response.subjects.empty() ? 0 : data.sample_count(), -1);
    int stratum_label = -1;
    for (const Draw& member : members_) {
      Index sample_unit = -1;
      Index& unit = response.subjects.empty() ? sample_unit : subject_units[response.subjects[member.row]];
      if (unit < 0) {
        if (strata_.empty() || (options.balanced && member.label != stratum_label))
          strata_.push_back({unit_count_, 0});
        stratum_label = member.label;
        ++strata_.back().size;
        unit = unit_count_++;
      }
      member_units_.push_back(static_cast<Row>(unit));
    }
    const auto min_stratum_size = static_cast<double>(std::ranges::min(strata_, {}, &Range::size).size);
    draws_per_stratum_ = std::max<Index>(1, std::llround(options.sample_fraction * min_stratum_size));
  }

  /// Fills `bag` in class order, and `draw_counts` with the number of draws of each unit.
  [[gnu::flatten]] void draw_bag(RandomStream& random, std::vector<std::uint16_t>& draw_counts,
                                 std::vector<Draw>& bag) const {
    draw_counts.assign(unit_count_, 0);
    for (const Range stratum : strata_) {
      std::uint16_t* const counts = &draw_counts[stratum.begin];
      if (replace_) {
        for (Index i = 0; i < draws_per_stratum_; ++i) ++counts[random.uniform_index(stratum.size)];
        continue;
      }
      // Selection sampling (Knuth's algorithm S).
      for (Index unit = 0, remaining = draws_per_stratum_; remaining > 0; remaining -= counts[unit++]) {
        counts[unit] = random.uniform_index(stratum.size - unit) < remaining ? 1 : 0;
      }
    }
    bag.resize(members_.size());
    std::size_t size = 0;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      const std::uint16_t weight = draw_counts[member_units_[i]];
      bag[size] = {members_[i].row, weight, members_[i].label};
      size += weight > 0 ? 1 : 0;
    }
    bag.resize(size);
  }

  /// The training rows whose unit has a draw count of 0.
  [[nodiscard]] Indices find_out_of_bag_rows(const std::vector<std::uint16_t>& draw_counts) const {
    Indices rows;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      if (draw_counts[member_units_[i]] == 0) rows.push_back(members_[i].row);
    }
    return rows;
  }

 private:
  /// The training rows, sorted by class.
  std::vector<Draw> members_;
  std::vector<Row> member_units_;
  std::vector<Range> strata_;
  Index unit_count_ = 0;
  Index draws_per_stratum_ = 0;
  bool replace_;
};

}  // namespace lichen::detail::trees
