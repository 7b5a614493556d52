#pragma once

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <limits>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include <lichen/data/trait.hpp>

namespace lichen {

/// A condensed distance matrix, which stores each pair once. In floats, 40,000 items take 3.2 GB.
template <Real Scalar>
class PairDistances {
 public:
  /// The distances are uninitialised: fill every row.
  explicit PairDistances(Index item_count) : item_count_(item_count) {
    require(item_count > 0, DiagnosticCode::empty_input, "item_count",
            "`item_count` is {}, expected at least 1", item_count);
    require_memory("item_count",
                   0.5 * static_cast<double>(item_count) * static_cast<double>(item_count) * sizeof(Scalar),
                   std::format("clustering {} items", item_count), "Use fewer items");
    values_.resize(get_row_offset(item_count));
  }

  /// From the lower triangle of a square matrix.
  explicit PairDistances(const BasicMatrix<Scalar>& square) : PairDistances(square.rows()) {
    require_size("square", "columns", square.cols(), item_count_);
    for (Index i = 0; i < item_count_; ++i) {
      for (Index j = 0; j < i; ++j) row(i)[j] = square(i, j);
    }
  }

  /// The number of items.
  [[nodiscard]] Index item_count() const { return item_count_; }

  /// The distances from item i to the items 0, ..., i - 1. Threads may fill different rows concurrently.
  std::span<Scalar> row(Index i) { return {values_.data() + get_row_offset(i), static_cast<std::size_t>(i)}; }

  /// The distance between two different items.
  Scalar& operator()(Index i, Index j) { return row(std::max(i, j))[std::min(i, j)]; }

 private:
  static Index get_row_offset(Index i) { return i * (i - 1) / 2; }

  Index item_count_;
  BasicVector<Scalar> values_;
};

/// The merges of a hierarchical clustering. A cut numbers its clusters in the order of their first items.
class Dendrogram {
 public:
  /// The merge of two clusters, each identified by its first item.
  struct Merge {
    Index first = 0;    ///< The lower identifier, which the merged cluster keeps.
    Index second = 0;   ///< The higher identifier.
    double height = 0;  ///< The distance between the clusters.
  };

  /// `merges` is sorted by height.
  explicit Dendrogram(std::vector<Merge> merges) : merges_(std::move(merges)) {}

  /// The number of items.
  [[nodiscard]] Index item_count() const { return std::ssize(merges_) + 1; }
  /// The merges by increasing height.
  [[nodiscard]] const std::vector<Merge>& merges() const { return merges_; }
  /// The height of the last merge: under complete linkage, the largest distance between two items.
  [[nodiscard]] double height() const { return merges_.empty() ? 0 : merges_.back().height; }

  /// The partition into `cluster_count` clusters.
  [[nodiscard]] Labels cut_into(Index cluster_count) const {
    require_between("cluster_count", cluster_count, 1, item_count());
    // Each item holds its parent item first, and its cluster number afterwards.
    Indices codes = all_indices(item_count());
    for (Index step = 0; step < item_count() - cluster_count; ++step)
      codes[merges_[step].second] = merges_[step].first;
    Index next_code = 0;
    for (Index i = 0; i < item_count(); ++i) codes[i] = codes[i] == i ? next_code++ : codes[codes[i]];
    return Labels(codes);
  }

  /// The partition after every merge at or below `max_height`.
  [[nodiscard]] Labels cut_at(double max_height) const {
    require(!std::isnan(max_height), DiagnosticCode::not_finite, "max_height",
            "`max_height` is NaN, expected a number");
    return cut_into(item_count() -
                    (std::ranges::upper_bound(merges_, max_height, {}, &Merge::height) - merges_.begin()));
  }

 private:
  std::vector<Merge> merges_;
};

/// Complete-linkage clustering, under which no two members of a cluster are farther apart than the height of
/// the cut. It overwrites `distances`, so move them in to avoid a copy.
///
/// This is the generic algorithm of Müllner (2011). A merge only increases distances, so a stale row minimum
/// remains a lower bound, and the row is scanned again only when that bound is at the top of the queue.
template <Real Scalar>
Dendrogram compute_complete_linkage(PairDistances<Scalar> distances) {
  const Index item_count = distances.item_count();
  Indices nearest(item_count);
  const auto scan_row = [&](Index i) {
    const std::span<const Scalar> row = distances.row(i);
    const Scalar min_distance = Eigen::Map<const BasicVector<Scalar>>(row.data(), i).minCoeff();
    nearest[i] = std::ranges::find(row, min_distance) - row.begin();
    return std::pair{min_distance, i};
  };

  using Bound = std::pair<Scalar, Index>;
  std::vector<Bound> bounds(item_count - 1);
  parallel_for(item_count - 1, [&](Index i) {
    require(std::ranges::all_of(distances.row(i + 1), [](Scalar value) { return std::isfinite(value); }),
            DiagnosticCode::not_finite, "distances",
            "`distances` has NaN or infinity for item {}, expected finite values", i + 1);
    bounds[i] = scan_row(i + 1);
  });
  std::priority_queue<Bound, std::vector<Bound>, std::greater<>> queue(std::greater<>{}, std::move(bounds));

  std::vector<Dendrogram::Merge> merges;
  Indices active = all_indices(item_count);
  while (!queue.empty()) {
    const auto [bound, second] = queue.top();
    const Index first = nearest[second];
    queue.pop();
    if (distances(second, first) > bound) {
      queue.push(scan_row(second));
      continue;
    }
    merges.push_back({first, second, bound});
    active.erase(std::ranges::lower_bound(active, second));
    const Index active_count = std::ssize(active);
    for (Index k = 0; k < active_count; ++k) {
      // A column has an irregular stride, which defeats the hardware prefetcher.
      if (const Index upcoming = active[std::min(k + 16, active_count - 1)]; upcoming > first) {
        __builtin_prefetch(&distances(upcoming, first));
        __builtin_prefetch(&distances(upcoming, second));
      }
      const Index other = active[k];
      if (other == first) continue;
      const Scalar distance =
          std::exchange(distances(other, second), std::numeric_limits<Scalar>::infinity());
      distances(other, first) = std::max(distances(other, first), distance);
    }
    throw_if_cancelled();
  }
  return Dendrogram(std::move(merges));
}

}  // namespace lichen
