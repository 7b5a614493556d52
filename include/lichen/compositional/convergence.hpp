#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <vector>

#include <lichen/compositional/estimates.hpp>

namespace lichen::detail::compositional {

inline constexpr Index chain_batch_count = 20;

/// The means of a chain's two halves and the second moment of its batch means. Memory is independent of the
/// chain's length.
template <Double Scalar>
struct ChainSummary {
  ChainSummary() = default;

  /// Summarises `chain_batch_count * batch_size` calls of `run_scan`, which returns Estimates.
  template <std::invocable RunScan>
  ChainSummary(const GramMatrices<Scalar>& grams, Index batch_size, const RunScan& run_scan)
      : halves{Estimates<Scalar>(grams), Estimates<Scalar>(grams)}, batch_second_moments(halves[0].stacked) {
    BasicMatrix<Scalar> batch = batch_second_moments;
    for (Index b = 0; b < chain_batch_count; ++b) {
      batch.setZero();
      for (Index i = 0; i < batch_size; ++i) batch += run_scan().stacked;
      batch /= static_cast<double>(batch_size);
      halves[2 * b / chain_batch_count].stacked += batch;
      batch_second_moments += batch.cwiseAbs2() / chain_batch_count;
    }
    for (Estimates<Scalar>& half : halves) half.stacked /= chain_batch_count / 2.0;
  }

  std::array<Estimates<Scalar>, 2> halves;
  BasicMatrix<Scalar> batch_second_moments;
};

/// An entry for each probability and coefficient, in the row layout of Estimates.
template <Double Scalar>
struct ConvergenceStatistics {
  /// The posterior variance over the squared Monte Carlo error of the mean, capped at `scan_count`. The error
  /// is the larger of the estimates from batch means and from half chains.
  BasicMatrix<Scalar> effective_size;
  /// Split R-hat (Gelman et al. 2013), in the limit of long chains.
  BasicMatrix<Scalar> r_hat;
  /// The total over all chains.
  Index scan_count = 0;

  [[nodiscard]] bool is_converged() const {
    return r_hat.maxCoeff() <= 1.05 && effective_size.minCoeff() >= 200;
  }
};

/// Each group contains the chains of one response order. Orders have different posteriors, so chains are
/// compared only within a group, and variances are pooled over groups. `scan_count` is the total of all
/// chains.
template <Double Scalar>
ConvergenceStatistics<Scalar> compute_convergence_statistics(
    const std::vector<std::vector<ChainSummary<Scalar>>>& groups, Index scan_count) {
  const Estimates<Scalar>& layout = groups.at(0).at(0).halves[0];
  const Index row_count = layout.second_moment_offset();
  const Index response_count = layout.stacked.cols();
  const auto chain_count = static_cast<double>(groups[0].size());
  const auto order_count = static_cast<double>(groups.size());
  ConvergenceStatistics<Scalar> result{BasicMatrix<Scalar>(row_count, response_count),
                                       BasicMatrix<Scalar>(row_count, response_count), scan_count};
  const auto max_size = static_cast<double>(scan_count);
  for (Index t = 0; t < response_count; ++t) {
    for (Index row = 0; row < row_count; ++row) {
      // The second moment of an indicator equals its mean.
      const Index square_row = row < layout.mean_offset() ? row : row + layout.predictor_count();
      double within = 0, between = 0, batch_error = 0;
      for (const std::vector<ChainSummary<Scalar>>& group : groups) {
        double mean = 0, half_square = 0, square = 0, batch_square = 0;
        for (const ChainSummary<Scalar>& chain : group) {
          batch_square += chain.batch_second_moments(row, t) / chain_count;
          for (const Estimates<Scalar>& half : chain.halves) {
            mean += half.stacked(row, t) / (2 * chain_count);
            half_square += half.stacked(row, t) * half.stacked(row, t) / (2 * chain_count);
            square += half.stacked(square_row, t) / (2 * chain_count);
          }
        }
        within += square - half_square;
        between += (half_square - mean * mean) * 2 * chain_count / (2 * chain_count - 1);
        batch_error += (batch_square - mean * mean) / (chain_count * chain_batch_count - 1);
      }
      // The floor keeps rounding error from inflating the R-hat of a constant.
      within = std::max(within, 1e-12 * order_count);
      between = std::max(between, 0.0);
      result.r_hat(row, t) = std::sqrt(1 + between / within);
      const double error = std::max(batch_error, between / (2 * chain_count));
      const double size = order_count * (within + between) / error;
      result.effective_size(row, t) = error > 0 ? std::min(size, max_size) : max_size;
    }
  }
  return result;
}

}  // namespace lichen::detail::compositional
