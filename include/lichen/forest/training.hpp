#pragma once

#include <cmath>
#include <span>
#include <vector>

#include <lichen/data/outcome.hpp>
#include <lichen/forest/ensemble.hpp>
#include <lichen/linalg/sample_matrix.hpp>

// Conversions between the library's matrices and outcomes and the grower's types.

namespace lichen::detail::trees {

/// Bins every feature of `x`. Dense samples are read in place, and sparse ones are transposed once.
template <Real Scalar>
RankedData<Scalar> rank_samples(const BasicSampleMatrix<Scalar>& x) {
  const BasicSampleMatrix<Scalar> by_feature =
      x.get_if_sparse() != nullptr ? x.transposed() : BasicSampleMatrix<Scalar>();
  const auto append_cells = [&](Index feature, std::vector<Cell<Scalar>>& cells) {
    const auto append_cell = [&cells](Index row, Scalar value) {
      if (value != 0) cells.push_back({value, static_cast<Row>(row)});
    };
    if (const BasicMatrix<Scalar>* dense = x.get_if_dense()) {
      for (Index row = 0; row < x.rows(); ++row) append_cell(row, (*dense)(row, feature));
    } else if (x.get_if_sparse()->left.cols() == 0) {
      const BasicSparseRow<Scalar> entries = get_row_entries(by_feature.get_if_sparse()->entries, feature);
      for (Index i = 0; i < entries.size(); ++i) append_cell(entries.columns[i], entries.values[i]);
    } else {
      const BasicMatrix<Scalar> values = by_feature.dense_rows({feature, 1});
      for (Index row = 0; row < x.rows(); ++row) append_cell(row, values(0, row));
    }
  };
  return {x.rows(), x.cols(), append_cells};
}

inline void require_fold_rows(std::span<const Index> rows, Index sample_count) {
  for (const Index row : rows) {
    require(row >= 0 && row < sample_count, DiagnosticCode::out_of_range, "fold",
            "`fold` has the sample index {}, expected an index from 0 to {}", row, sample_count - 1);
  }
}

/// The result refers to `data` and `outcome`, which must outlive it.
template <Real Scalar>
ForestContext<Scalar> make_forest_context(const RankedData<Scalar>& data, const Outcome& outcome,
                                          const Indices& training_rows, const ForestOptions& options) {
  require_size("outcome", "samples", outcome.size(), data.sample_count());
  require_fold_rows(training_rows, data.sample_count());
  Response response;
  if (const Labels* labels = outcome.get_if_labels()) {
    response = {.class_count = labels->level_count(), .classes = labels->codes()};
  } else {
    response.numbers = std::span(outcome.numbers().data(), outcome.size());
    for (const double value : response.numbers) {
      require(std::abs(value) < 1e150, DiagnosticCode::out_of_range, "trait",
              "the trait has the value {:g}, expected a magnitude below 1e150 so that its square is finite. "
              "Rescale the trait",
              value);
    }
  }
  if (outcome.subjects()) response.subjects = outcome.subjects()->codes();
  return {data, response, training_rows, options};
}

/// Copies column-major `values` into a matrix.
template <Real Scalar>
BasicMatrix<Scalar> to_matrix(std::span<const double> values, Index column_count) {
  BasicMatrix<Scalar> matrix(std::ssize(values) / column_count, column_count);
  for (Index i = 0; i < matrix.size(); ++i) matrix(i) = static_cast<Scalar>(values[i]);
  return matrix;
}

}  // namespace lichen::detail::trees
