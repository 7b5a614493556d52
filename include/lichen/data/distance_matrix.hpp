#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include <lichen/data/ids.hpp>
#include <lichen/linalg/matrix.hpp>

namespace lichen {

/// Distances between samples, with their IDs. Copies share the values.
class DistanceMatrix {
 public:
  /// `values` has a row and a column for each of the unique `sample_ids`. It is non-negative, and symmetric
  /// with a zero diagonal to within 1e-6 of its maximum. The two triangles are averaged.
  DistanceMatrix(Ids sample_ids, Matrix values) : sample_ids_(std::move(sample_ids)) {
    const Index size = std::ssize(sample_ids_);
    require_size("distances", "rows", values.rows(), size);
    require_size("distances", "columns", values.cols(), size);
    require_unique(sample_ids_, "sample", "distances");
    double max_value = 0;
    for (Index entry = 0; entry < values.size(); ++entry) {
      const double value = values.data()[entry];
      require(value >= 0 && value <= max_distance,
              value < 0 ? DiagnosticCode::negative_value : DiagnosticCode::out_of_range, "distances",
              "`distances` is {:g} from sample '{}' to sample '{}', expected a value from 0 to {:g}", value,
              sample_ids_[entry % size], sample_ids_[entry / size], max_distance);
      max_value = std::max(max_value, value);
    }
    const double tolerance = 1e-6 * max_value;
    for (Index j = 0; j < size; ++j) {
      require(values(j, j) <= tolerance, DiagnosticCode::invalid_value, "distances",
              "`distances` is {:g} from sample '{}' to itself, expected 0. Give distances, not similarities",
              values(j, j), sample_ids_[j]);
      values(j, j) = 0;
      for (Index i = 0; i < j; ++i) {
        require(std::abs(values(i, j) - values(j, i)) <= tolerance, DiagnosticCode::invalid_value,
                "distances",
                "`distances` is {:g} from sample '{}' to sample '{}' and {:g} in reverse, expected a "
                "symmetric matrix",
                values(i, j), sample_ids_[i], sample_ids_[j], values(j, i));
        values(i, j) = values(j, i) = (values(i, j) + values(j, i)) / 2;
      }
    }
    values_ = std::make_shared<const Matrix>(std::move(values));
  }

  /// The ID of each row and column.
  [[nodiscard]] const Ids& sample_ids() const { return sample_ids_; }
  /// Exactly symmetric, with a zero diagonal.
  [[nodiscard]] const Matrix& values() const { return *values_; }

 private:
  /// Keeps the squares of the test statistics finite.
  static constexpr double max_distance = 1e30;

  Ids sample_ids_;
  std::shared_ptr<const Matrix> values_;
};

}  // namespace lichen
