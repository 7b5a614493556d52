#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/data/table.hpp>
#include <lichen/io/id_checks.hpp>

// Features whose values include those of other features, as a genus includes its species.

namespace lichen::detail {

inline constexpr Index no_parent = IdIndex::not_found;

/// For each of `paths`, the index of the longest other path that it extends at one of `separators`, or
/// `no_parent`. Empty if none has a parent.
inline Indices find_parent_paths(Ids paths, std::string_view separators) {
  constexpr int max_level_count = 64;
  for (std::string& path : paths) path.resize(path.find_last_not_of(separators) + 1);
  const IdIndex index = make_id_index(paths);
  Indices parents(paths.size(), no_parent);
  for (std::size_t j = 0; j < paths.size(); ++j) {
    std::string_view path = paths[j];
    for (int level = 0; level < max_level_count && parents[j] == no_parent; ++level) {
      const std::size_t end = path.find_last_of(separators);
      if (end == std::string_view::npos) break;
      path = path.substr(0, end);
      parents[j] = index.find(path);
    }
  }
  if (std::ranges::count(parents, no_parent) == std::ssize(parents)) return {};
  return parents;
}

/// Whether the values have both signs of stacked ranks: a root that is largest in every sample, and clades of
/// one member, which equal that member.
inline bool has_stacked_values(const SparseMatrix& values) {
  std::vector<std::pair<double, double>> moments(values.cols());
  Indices maximum_counts(values.cols());
  Indices sample_counts(values.cols());
  for (Index row = 0; row < values.rows(); ++row) {
    const SparseRow entries = get_row_entries(values, row);
    const double max = entries.size() > 0 ? std::ranges::max(entries.values) : 0;
    for (Index k = 0; k < entries.size(); ++k) {
      const int column = entries.columns[k];
      maximum_counts[column] += entries.values[k] == max ? 1 : 0;
      ++sample_counts[column];
      moments[column].first += entries.values[k];
      moments[column].second += std::sqrt(static_cast<double>(row)) * entries.values[k];
    }
  }
  if (!std::ranges::contains(maximum_counts, values.rows())) return false;
  moments = select(moments, find_indices(values.cols(), [&](Index j) { return sample_counts[j] >= 3; }));
  std::ranges::sort(moments);
  return std::ranges::adjacent_find(moments) != moments.end();
}

/// For a table of several ranks whose lineages are unknown.
inline void require_unstacked(const FeatureTable& table, std::string_view source) {
  require(
      !has_stacked_values(table.values()), DiagnosticCode::double_counted, "tables",
      "{}: the table stacks several ranks without their lineages, so reads would count more than once. Keep "
      "the rows of one rank, or give lineages that are separated by '|' or ';'",
      source);
}

/// Compares the value of each parent with the sum of its children, allowing for rounded values.
template <Double Scalar>
class NestedCounts {
 public:
  /// `values` must outlive this object.
  NestedCounts(const BasicSparseMatrix<Scalar>& values, const Indices& parents) : values_(&values) {
    for (Index k = 0; k < values.nonZeros(); ++k) {
      const Scalar value = values.valuePtr()[k];
      while (unit_ > 1e-8 && std::abs(value / unit_ - std::round(value / unit_)) > 1e-6) unit_ /= 10;
    }
    for_each_sample(parents, [&](const BasicSparseRow<Scalar>& entries, std::vector<Node>& nodes) {
      for (const int column : entries.columns) {
        if (parents[column] == no_parent) continue;
        Node& parent = nodes[parents[column]];
        if (parent.child_count == 0) continue;
        const Scalar tolerance = parent.value == 0 ? 0 : compute_tolerance(parent);
        ++comparison_count_;
        inclusive_count_ += parent.value >= parent.child_sum - tolerance ? 1 : 0;
        equal_count_ += std::abs(parent.value - parent.child_sum) <= (unit_ < 1 ? tolerance : 0) ? 1 : 0;
        is_rounded_ = is_rounded_ || unit_ < 1 || parent.value < parent.child_sum;
        parent.child_count = 0;
      }
    });
  }

  /// Whether parents are at least the sum of their children, in 90% of the cells.
  [[nodiscard]] bool are_parents_larger() const { return 10 * inclusive_count_ >= 9 * comparison_count_; }
  /// Whether parents equal the sum of their children too often for chance.
  [[nodiscard]] bool are_parents_sums() const { return 10 * equal_count_ >= comparison_count_; }

  /// The values less those of the children under `parents`.
  [[nodiscard]] BasicSparseMatrix<Scalar> subtract_children(const Indices& parents) const {
    BasicSparseBuilder<Scalar> builder;
    for_each_sample(parents, [&](const BasicSparseRow<Scalar>& entries, const std::vector<Node>& nodes) {
      for (const int column : entries.columns) {
        const Node& node = nodes[column];
        const Scalar remainder = node.value - node.child_sum;
        if (node.child_count == 0 || remainder > (is_rounded_ ? compute_tolerance(node) : 0))
          builder.add(column, remainder);
      }
      builder.end_row();
    });
    return builder.build(values_->cols());
  }

 private:
  struct Node {
    Scalar value = 0;
    Scalar child_sum = 0;
    Index child_count = 0;
    /// The largest value of the sample.
    Scalar scale = 0;
  };

  /// Each term has an error of half a unit. The other bounds cover values that were rescaled after rounding,
  /// or written with 6 significant digits.
  [[nodiscard]] Scalar compute_tolerance(const Node& node) const {
    return static_cast<Scalar>(node.child_count + 1) * std::max(unit_ / 2, 1e-7 * node.scale) +
           1e-5 * node.value;
  }

  template <std::invocable<const BasicSparseRow<Scalar>&, std::vector<Node>&> Visit>
  void for_each_sample(const Indices& parents, const Visit& visit) const {
    std::vector<Node> nodes(parents.size());
    for (Index row = 0; row < values_->rows(); ++row) {
      const BasicSparseRow<Scalar> entries = get_row_entries(*values_, row);
      const Scalar scale = entries.size() > 0 ? std::ranges::max(entries.values) : 0;
      for (Index k = 0; k < entries.size(); ++k) {
        nodes[entries.columns[k]].value = entries.values[k];
        nodes[entries.columns[k]].scale = scale;
        if (const Index parent = parents[entries.columns[k]]; parent != no_parent) {
          nodes[parent].child_sum += entries.values[k];
          ++nodes[parent].child_count;
        }
      }
      visit(entries, nodes);
      for (const int column : entries.columns) {
        nodes[column] = {};
        if (parents[column] != no_parent) nodes[parents[column]] = {};
      }
    }
  }

  const BasicSparseMatrix<Scalar>* values_;
  /// The power of ten to which the values are rounded.
  Scalar unit_ = 1;
  bool is_rounded_ = false;
  Index comparison_count_ = 0;
  Index inclusive_count_ = 0;
  Index equal_count_ = 0;
};

}  // namespace lichen::detail
