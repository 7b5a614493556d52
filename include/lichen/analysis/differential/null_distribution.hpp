#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include <lichen/linalg/matrix.hpp>

// A score is the sum over subjects of a residual times a loading. Under the null hypothesis, each loading is
// redrawn as the design would draw it, as in a permutation test. A saddlepoint approximation replaces the
// draws, and is accurate far into the tail, also for rare features and unequal groups.

namespace lichen::detail::differential {

/// Independent discrete distributions of mean 0, one for the loading of each subject.
class NullDistribution {
 public:
  NullDistribution() = default;

  /// Each loading is its positive observed value or else the negative of `alternatives`.
  static NullDistribution make_binary(const Eigen::ArrayXd& loadings, const Eigen::ArrayXd& alternatives) {
    Eigen::ArrayXXd values(loadings.size(), 2);
    Eigen::ArrayXXd probabilities(loadings.size(), 2);
    values << loadings, -alternatives;
    probabilities << alternatives / (loadings + alternatives), loadings / (loadings + alternatives);
    return {std::move(values), std::move(probabilities)};
  }

  /// Each loading is its entry of `scales` times a draw from all the ratios of `loadings` to `scales`, which
  /// are rounded to a few values.
  static NullDistribution make_pooled(const Eigen::ArrayXd& loadings, const Eigen::ArrayXd& scales) {
    constexpr Index bin_count = 8;
    Eigen::ArrayXd ratios = loadings / scales;
    ratios -= ratios.mean();
    const double low = ratios.minCoeff();
    const double width = (ratios.maxCoeff() - low) / bin_count + 1e-300;
    Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(bin_count);
    Eigen::ArrayXd counts = sums;
    for (const double ratio : ratios) {
      const Index bin = std::min(static_cast<Index>((ratio - low) / width), bin_count - 1);
      sums[bin] += ratio;
      ++counts[bin];
    }
    Eigen::ArrayXXd values(loadings.size(), bin_count);
    Eigen::ArrayXXd probabilities(loadings.size(), bin_count);
    for (Index bin = 0; bin < bin_count; ++bin) {
      values.col(bin) = scales * sums[bin] / std::max(counts[bin], 1.0);
      probabilities.col(bin) = counts[bin] / static_cast<double>(ratios.size());
    }
    return {std::move(values), std::move(probabilities)};
  }

  /// Of each loading.
  [[nodiscard]] const Eigen::ArrayXd& variances() const { return variances_; }

  /// The normal deviate with the upper tail probability of `score`: the r* of Barndorff-Nielsen (1986).
  /// `residuals` are scaled so that the score has variance 1.
  [[nodiscard]] double compute_deviate(const Eigen::ArrayXd& residuals, double score) const {
    // The approximation is singular at 0, and no selection depends on p-values near there.
    if (score < 1.25) return score;
    double low = 0;
    double high = std::numeric_limits<double>::infinity();
    double tilt = score;
    Cumulants cumulants;
    for (int iteration = 0;; ++iteration) {
      cumulants = compute_cumulants(residuals, tilt);
      (cumulants.mean < score ? low : high) = tilt;
      const double next = tilt + (score - cumulants.mean) / cumulants.variance;
      if (iteration == 40 || std::abs(next - tilt) < 1e-3 * tilt) break;
      tilt =
          next > low && next < high ? std::min(next, 2 * tilt) : std::midpoint(low, std::min(high, 3 * tilt));
    }
    const double root =
        std::sqrt(std::max(2 * (tilt * score - cumulants.offset - cumulants.partitions.log().sum()), 1e-6));
    return root + std::log(tilt * std::sqrt(cumulants.variance) / root) / root;
  }

 private:
  /// Of the score, exponentially tilted.
  struct Cumulants {
    double offset = 0;
    Eigen::ArrayXd partitions{};
    double mean = 0;
    double variance = 0;
  };

  /// Rounding must not make the variance less than that of the observed loadings, which is 1.
  NullDistribution(Eigen::ArrayXXd values, Eigen::ArrayXXd probabilities)
      : values_(std::move(values)),
        probabilities_(std::move(probabilities)),
        variances_((probabilities_ * values_.square()).rowwise().sum()) {
    const double total = std::clamp(variances_.sum(), 1e-12, 1.0);
    values_ /= std::sqrt(total);
    variances_ /= total;
    min_values_ = values_.rowwise().minCoeff();
    max_values_ = values_.rowwise().maxCoeff();
  }

  [[nodiscard]] Cumulants compute_cumulants(const Eigen::ArrayXd& residuals, double tilt) const {
    const Eigen::ArrayXd peaks = (residuals * min_values_).max(residuals * max_values_);
    Eigen::ArrayXd partitions = Eigen::ArrayXd::Zero(residuals.size());
    Eigen::ArrayXd sums = partitions;
    Eigen::ArrayXd squares = partitions;
    for (Index k = 0; k < values_.cols(); ++k) {
      const Eigen::ArrayXd terms = residuals * values_.col(k) - peaks;
      const Eigen::ArrayXd weights = probabilities_.col(k) * (tilt * terms).max(-200.0).exp();
      partitions += weights;
      sums += weights * terms;
      squares += weights * terms.square();
    }
    sums /= partitions;
    return {tilt * peaks.sum(), partitions, (peaks + sums).sum(),
            std::max((squares / partitions - sums.square()).sum(), 1e-300)};
  }

  /// With a row per subject.
  Eigen::ArrayXXd values_;
  Eigen::ArrayXXd probabilities_;
  Eigen::ArrayXd variances_;
  Eigen::ArrayXd min_values_;
  Eigen::ArrayXd max_values_;
};

}  // namespace lichen::detail::differential
