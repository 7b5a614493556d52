#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <boost/math/tools/toms748_solve.hpp>

#include <lichen/data/table.hpp>

namespace lichen {

/// The result of fit_dirichlet_multinomial.
struct DirichletFit {
  /// One for each feature, and 0 for a feature that is never observed.
  Vector concentrations;
  /// False if the likelihood has no maximum, as when samples differ no more than multinomial draws do, or
  /// each contains one feature. The total concentration is then the bound at which the search ended.
  bool converged = false;
};

namespace detail {

/// g(a) = sum over counts x of digamma(x + a) - digamma(a). Each distinct count is evaluated once.
template <Double Scalar>
class DigammaSum {
 public:
  explicit DigammaSum(std::span<const double> counts) {
    std::vector<double> sorted(counts.begin(), counts.end());
    std::ranges::sort(sorted);
    for (const double count : sorted) {
      if (count == 0) continue;
      if (multiplicities_.empty() || multiplicities_.back().first != count)
        multiplicities_.emplace_back(count, 0);
      ++multiplicities_.back().second;
      total_count_ += count;
    }
  }

  [[nodiscard]] double evaluate(double a) const {
    return sum_differences(a, [](Scalar x) { return boost::math::digamma(x, Policy{}); });
  }

  /// The a with g(a) = target. In u = 1 / a, g is increasing, concave and below total_count_ * u, so Newton's
  /// method converges monotonically from any point left of the root, and reaches such a point in one step.
  [[nodiscard]] double solve(double target, double initial_value) const {
    if (multiplicities_.empty()) return 0;
    double u = 1 / initial_value;
    for (int step = 0; step < 100; ++step) {
      const double a = 1 / u;
      const double derivative =
          -a * a * sum_differences(a, [](Scalar x) { return boost::math::trigamma(x, Policy{}); });
      const double previous =
          std::exchange(u, std::max(u + (target - evaluate(a)) / derivative, target / total_count_));
      if (std::abs(u - previous) < 1e-8 * u) break;  // Convergence is quadratic.
    }
    return 1 / u;
  }

 private:
  using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

  template <std::invocable<double> Function>
  [[nodiscard]] double sum_differences(double a, const Function& function) const {
    const double base = function(a);
    double sum = 0;
    for (const auto& [count, multiplicity] : multiplicities_)
      sum += multiplicity * (function(count + a) - base);
    return sum;
  }

  std::vector<std::pair<double, double>> multiplicities_;
  double total_count_ = 0;
};

}  // namespace detail

/// The Dirichlet-multinomial's maximum likelihood concentrations.
///
/// The score of concentration j is g_j(alpha_j) - g(A), where g_j sums over the feature's counts, g over the
/// samples' depths, and A is the total concentration. Given A, each feature is one monotone equation. So the
/// whole fit is a bracketed search for the A that equals the sum of their solutions.
template <Double Scalar = double>
DirichletFit fit_dirichlet_multinomial(const std::type_identity_t<BasicSparseMatrix<Scalar>>& counts) {
  require_abundances(counts);
  require(is_integer_valued(counts), DiagnosticCode::invalid_value, "counts",
          "`counts` contains fractional values, but the Dirichlet-multinomial requires integers");
  const BasicVector<Scalar> reads = compute_depths(counts);
  const Index sample_count = (reads.array() > 0).count();
  require(sample_count > 1, DiagnosticCode::too_few_samples, "counts",
          "the number of samples with reads is {}, expected at least 2 to fit the Dirichlet-multinomial",
          sample_count);
  const detail::DigammaSum<Scalar> depth_sum({reads.data(), static_cast<std::size_t>(reads.size())});
  const BasicSparseMatrix<Scalar> by_feature = transpose_sparse(counts);
  std::vector<detail::DigammaSum<Scalar>> feature_sums;
  feature_sums.reserve(by_feature.rows());
  for (Index j = 0; j < by_feature.rows(); ++j)
    feature_sums.emplace_back(get_row_entries(by_feature, j).values);

  BasicVector<Scalar> concentrations = BasicVector<Scalar>::Ones(counts.cols());
  bool converged = false;
  const auto compute_residual = [&](double log_total) {
    const double target = depth_sum.evaluate(std::exp(log_total));
    const Blocks blocks{counts.cols(), 256};
    parallel_for(blocks.count(), [&](Index block) {
      for (Index j = blocks[block].begin; j < blocks[block].end(); ++j) {
        concentrations[j] = feature_sums[j].solve(target, concentrations[j]);
      }
    });
    return std::log(concentrations.sum()) - log_total;
  };

  // Beyond these bounds the model is indistinguishable from its limiting cases.
  const double min_log_total = std::log(1e-4);
  const double max_log_total = std::log(1e3 * reads.maxCoeff());
  double current = std::log(10.0);
  const bool is_increasing = compute_residual(current) > 0;
  while (current > min_log_total && current < max_log_total) {
    const double next = std::clamp(current + (is_increasing ? 2 : -2), min_log_total, max_log_total);
    if ((compute_residual(next) > 0) != is_increasing) {
      std::uintmax_t max_steps = 100;
      const auto is_within_tolerance = [](double low, double high) { return high - low < 1e-11; };
      compute_residual(boost::math::tools::toms748_solve(compute_residual, std::min(current, next),
                                                         std::max(current, next), is_within_tolerance,
                                                         max_steps)
                           .first);
      converged = true;
      break;
    }
    current = next;
  }
  return {std::move(concentrations), converged};
}

}  // namespace lichen
