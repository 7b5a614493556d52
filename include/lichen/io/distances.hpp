#pragma once

#include <filesystem>
#include <string>
#include <utility>

#include <lichen/data/distance_matrix.hpp>
#include <lichen/io/table.hpp>

namespace lichen {

/// Reads a square table with the same sample IDs on its rows and columns, each in any order.
template <Double Scalar = double>
DistanceMatrix read_distances(const std::filesystem::path& path) {
  return detail::annotate_errors(path.string(), "distances", [&] {
    const FeatureTable table = detail::parse_table_file<Scalar>(path).build_table(Rows::samples);
    const Ids& ids = table.sample_ids();
    require(table.feature_ids().size() == ids.size(), DiagnosticCode::size_mismatch, "distances",
            "`distances` has {} rows and {} columns, expected a square matrix", ids.size(),
            table.feature_ids().size());
    const IdIndex rows(ids, "sample");
    Indices columns;
    columns.reserve(ids.size());
    for (const std::string& id : table.feature_ids()) {
      columns.push_back(rows.find(id));
      require(columns.back() != IdIndex::not_found, DiagnosticCode::unmatched_ids, "distances",
              "sample '{}' has a column of `distances` but no row, expected the same IDs on both", id);
    }
    BasicMatrix<Scalar> values = allocate_pairwise<Scalar>(std::ssize(ids), std::ssize(ids));
    values.setZero();
    for (Index i = 0; i < values.rows(); ++i) {
      const SparseRow row = get_row_entries(table.values(), i);
      for (Index k = 0; k < row.size(); ++k) values(i, columns[row.columns[k]]) = row.values[k];
    }
    return DistanceMatrix(ids, std::move(values));
  });
}

}  // namespace lichen
