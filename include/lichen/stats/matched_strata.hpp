#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <lichen/linalg/matrix.hpp>

namespace lichen::detail {

/// The covariate by which to split `rows`: the first binary one, or else the one whose range over `rows` is
/// the largest fraction of its overall range. -1 if the rows are not split.
template <Double Scalar>
Index select_split_covariate(const BasicMatrix<Scalar>& covariates, const BasicVector<Scalar>& ranges,
                             const Indices& rows, Index min_size) {
  Index selected = -1;
  Scalar max_fraction = 0;
  for (Index j = 0; j < covariates.cols() && std::ssize(rows) >= min_size; ++j) {
    const auto get_value = [&](Index row) { return covariates(row, j); };
    const Scalar low = get_value(std::ranges::min(rows, {}, get_value));
    const Scalar high = get_value(std::ranges::max(rows, {}, get_value));
    if (low == high) continue;
    if (std::ranges::all_of(rows, [&](Index row) { return get_value(row) == low || get_value(row) == high; }))
      return j;
    if (std::ssize(rows) >= 2 * min_size && (high - low) / ranges[j] > max_fraction) {
      max_fraction = (high - low) / ranges[j];
      selected = j;
    }
  }
  return selected;
}

/// Strata of rows with equal or similar covariates: split by binary covariates, then at medians, down to
/// between `min_size` and twice as many rows. Permuting within them preserves any smooth effect of a few
/// covariates, linear or not.
template <Double Scalar>
std::vector<Indices> find_matched_strata(const BasicMatrix<Scalar>& covariates, Index min_size = 4) {
  const BasicVector<Scalar> ranges = covariates.colwise().maxCoeff() - covariates.colwise().minCoeff();
  std::vector<Indices> strata;
  std::vector<Indices> pending{all_indices(covariates.rows())};
  while (!pending.empty()) {
    Indices rows = std::move(pending.back());
    pending.pop_back();
    const Index j = select_split_covariate(covariates, ranges, rows, min_size);
    if (j < 0) {
      strata.push_back(std::move(rows));
      continue;
    }
    const auto get_value = [&](Index row) { return covariates(row, j); };
    std::ranges::sort(rows, {}, [&](Index row) { return std::pair(get_value(row), row); });
    const auto ties = std::ranges::equal_range(rows, get_value(rows[rows.size() / 2]), {}, get_value);
    const auto split = ties.begin() != rows.begin() ? ties.begin() : ties.end();
    pending.emplace_back(rows.begin(), split);
    pending.emplace_back(split, rows.end());
  }
  return strata;
}

}  // namespace lichen::detail
