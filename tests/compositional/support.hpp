#pragma once

#include <lichen/compositional/design.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

namespace compositional_test {

using namespace lichen;
using namespace lichen::detail::compositional;

/// Weak effects under equally correlated noise, so that few probabilities are near 0 or 1. Requires at least
/// three taxa and two responses. There are as many covariates as responses.
inline CompositionalData make_small_data(Index sample_count, Index taxon_count, Index response_count,
                                         Seed seed, double effect = 0.35) {
  const Matrix log_abundances = make_normal_matrix(sample_count, taxon_count, seed);
  const Matrix covariates = make_normal_matrix(sample_count, response_count, seed + 100);
  Matrix responses = std::sqrt(0.4) * make_normal_matrix(sample_count, response_count, seed + 200);
  const Matrix common_noise = std::sqrt(0.6) * make_normal_matrix(sample_count, 1, seed + 300);
  for (Index i = 0; i < sample_count; ++i) {
    for (Index t = 0; t < response_count; ++t) responses(i, t) += common_noise(i, 0);
    responses(i, 0) += effect * (0.7 * (log_abundances(i, 0) - log_abundances(i, 1)) + covariates(i, 0));
    responses(i, 1) += effect * (log_abundances(i, 0) - (log_abundances(i, 1) + log_abundances(i, 2)) / 2);
    responses(i, response_count - 1) += effect * covariates(i, 1);
  }
  return {responses, {log_abundances, covariates}};
}

inline GramMatrices<double> make_gram_matrices(const CompositionalData& data) {
  return Design<double>::fit(data).second;
}

inline double compute_max_difference(const Matrix& first, const Matrix& second) {
  REQUIRE(first.rows() == second.rows());
  REQUIRE(first.cols() == second.cols());
  return first.hasNaN() || second.hasNaN() ? HUGE_VAL : (first - second).cwiseAbs().maxCoeff();
}

/// Accumulates independent values for a z-test of a zero mean.
class ZScore {
 public:
  void add(double value) {
    ++count_;
    sum_ += value;
    sum_of_squares_ += value * value;
  }
  [[nodiscard]] double mean() const { return sum_ / count_; }
  [[nodiscard]] double compute_absolute_z() const {
    return std::abs(mean()) / std::sqrt((sum_of_squares_ / count_ - mean() * mean()) / count_);
  }

 private:
  double count_ = 0;
  double sum_ = 0;
  double sum_of_squares_ = 0;
};

}  // namespace compositional_test
