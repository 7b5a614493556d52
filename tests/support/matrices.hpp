#pragma once

#include <concepts>
#include <limits>

#include <boost/random/normal_distribution.hpp>

#include <lichen/core/execution.hpp>
#include <lichen/core/random.hpp>
#include <lichen/linalg/sparse.hpp>

/// Independent standard normal entries.
inline lichen::Matrix make_normal_matrix(lichen::Index row_count, lichen::Index column_count,
                                         lichen::Seed seed) {
  lichen::RandomStream random(seed, "normal matrix");
  lichen::Matrix values(row_count, column_count);
  for (double& value : values.reshaped()) value = boost::random::normal_distribution<>()(random);
  return values;
}

/// Counts from 1 to 100 in about `density` of the cells, and in at least one of each row.
inline lichen::SparseMatrix make_random_counts(lichen::Index row_count, lichen::Index column_count,
                                               double density, lichen::Seed seed) {
  lichen::RandomStream random(seed, "random counts");
  lichen::SparseBuilder builder;
  for (lichen::Index row = 0; row < row_count; ++row) {
    for (lichen::Index column = 0; column < column_count; ++column) {
      if (random.uniform() < density || column == row % column_count) {
        builder.add(column, static_cast<double>(1 + random.uniform_index(100)));
      }
    }
    builder.end_row();
  }
  return builder.build(column_count);
}

/// The largest difference between entries, relative to the largest expected entry. Infinite if the shapes
/// differ or a value is NaN.
inline double compute_relative_error(const lichen::Matrix& actual, const lichen::Matrix& expected) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols() || actual.hasNaN() ||
      expected.hasNaN()) {
    return std::numeric_limits<double>::infinity();
  }
  if (actual == expected) return 0;
  return (actual - expected).cwiseAbs().maxCoeff() / expected.cwiseAbs().maxCoeff();
}

/// The result of `action` under an ExecutionScope with `thread_count` threads.
template <std::invocable Action>
auto run_on_threads(int thread_count, const Action& action) {
  const lichen::ExecutionScope scope{{.threads = thread_count}};
  return action();
}
