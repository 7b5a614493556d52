#pragma once

#include <algorithm>

#include <lichen/data/table.hpp>

inline bool are_tables_equal(const lichen::FeatureTable& a, const lichen::FeatureTable& b) {
  if (a.sample_ids() != b.sample_ids() || a.feature_ids() != b.feature_ids()) return false;
  for (lichen::Index row = 0; row < a.values().rows(); ++row) {
    const lichen::SparseRow first = lichen::get_row_entries(a.values(), row);
    const lichen::SparseRow second = lichen::get_row_entries(b.values(), row);
    if (!std::ranges::equal(first.columns, second.columns) ||
        !std::ranges::equal(first.values, second.values))
      return false;
  }
  return true;
}
