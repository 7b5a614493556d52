#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include <lichen/linalg/matrix.hpp>
#include <lichen/linalg/sparse.hpp>

// A feature with c reads is detected with probability 1 - (1 - f)^c after its sample is thinned to the
// fraction f. The expectation of that depends on the depth after thinning and not on the depth before, so
// these probabilities have the validity of rarefaction without its noise. They are computed for a sequence of
// depths, each a quarter of the last: the first gives presence, and their sum is a logarithm of abundance.

namespace lichen::detail::differential {

/// The sequence of depths, as the fraction of its reads that each sample keeps.
class DepthLevels {
 public:
  /// `matched_depths` are on the scale of `sizes`, and no larger.
  DepthLevels(const Vector& sizes, const Vector& matched_depths)
      : top_fractions_((matched_depths.maxCoeff() / sizes.array()).cast<float>()),
        max_fractions_((matched_depths.array() / sizes.array()).min(1 - 1e-6).cast<float>()) {}

  /// How many levels it takes until every sample is thinned below its matched depth and probably lacks the
  /// feature.
  [[nodiscard]] Index count_levels(const SparseRow& reads) const {
    double max_ratio = 1;
    for (Index k = 0; k < reads.size(); ++k) {
      const int i = reads.columns[k];
      max_ratio =
          std::max(max_ratio, top_fractions_[i] * std::max<double>(reads.values[k], 1 / max_fractions_[i]));
    }
    return 2 + static_cast<Index>(std::log2(max_ratio) / 2);
  }

  /// With a row for each of `samples` and a column per level.
  [[nodiscard]] Eigen::ArrayXXf compute_fractions(std::span<const int> samples, Index level_count) const {
    Eigen::ArrayXXf fractions(std::ssize(samples), level_count);
    Eigen::ArrayXf level = top_fractions_(samples);
    const Eigen::ArrayXf limits = max_fractions_(samples);
    for (Index k = 0; k < level_count; ++k, level /= 4) fractions.col(k) = level.min(limits);
    return fractions;
  }

 private:
  Eigen::ArrayXf top_fractions_;
  Eigen::ArrayXf max_fractions_;
};

/// The detection probabilities of a feature, with a row per sample that has it and a column per level.
struct Detection {
  Eigen::ArrayXf counts;
  Eigen::MatrixXf probabilities;
  /// Their derivatives with respect to the logarithm of the feature's abundance.
  Eigen::MatrixXf slopes;

  Detection(const SparseRow& reads, const Eigen::ArrayXXf& fractions)
      : counts(Eigen::Map<const Eigen::ArrayXd>(reads.values.data(), reads.size()).cast<float>()),
        probabilities(fractions.rows(), fractions.cols()),
        slopes(fractions.rows(), fractions.cols()) {
    Eigen::ArrayXf missed(counts.size());
    for (Index k = 0; k < fractions.cols(); ++k) {
      missed = (counts * (-fractions.col(k)).log1p()).max(-40.0F).exp();
      probabilities.col(k) = 1 - missed;
      slopes.col(k) = missed * counts * fractions.col(k) / (1 - fractions.col(k));
    }
  }

  /// The weight of each level in the abundance response: the fraction of detections that are lost at it.
  /// Levels at which the feature is always detected would add only the noise of its presence.
  [[nodiscard]] Eigen::VectorXf compute_level_weights() const {
    const Eigen::ArrayXf totals = probabilities.colwise().sum().transpose();
    return 1 - totals / std::max(totals[0], 1e-30F);
  }
};

/// The responses by which a feature is tested, in the samples that have it. They are zero in the others.
struct AbundanceProfile {
  /// The columns of `responses`: presence, log abundance, and high abundance given presence.
  static constexpr Index response_count = 3;

  Eigen::MatrixXf responses{};
  /// The derivative of each response's mean with respect to the logarithm of the feature's abundance.
  Eigen::RowVectorXd sensitivities{};
  /// The variance of each response's score that taking expectations hides. See compute_noise_weights.
  Eigen::RowVectorXd thinning_variances{};
};

/// The weight of each sample's binomial thinning variance in the variance of a score. A shallow group that
/// happens to lack a feature shows none of its sampling noise. Half that of the thinned samples gives the
/// event its Poisson probability, and the rest corrects a pooled variance where the shallow group is the
/// smaller.
inline Eigen::ArrayXf compute_noise_weights(const Vector& sample_weights) {
  const Eigen::ArrayXd squares = sample_weights.array().square();
  return (squares.mean() / 2 + (squares.mean() - squares).max(0.0)).cast<float>();
}

inline AbundanceProfile make_abundance_profile(const SparseRow& reads, const DepthLevels& levels,
                                               const Eigen::ArrayXf& noise_weights) {
  const Eigen::ArrayXXf fractions = levels.compute_fractions(reads.columns, levels.count_levels(reads));
  const Detection detection(reads, fractions);
  const Eigen::VectorXf totals = detection.probabilities.colwise().sum();
  Eigen::MatrixXf weights = Eigen::MatrixXf::Zero(totals.size(), AbundanceProfile::response_count);
  weights(0, 0) = 1;
  weights.col(1).setOnes();
  weights.col(2) = detection.compute_level_weights();
  // Absent samples are placed half-way to the mean of the others, since absence need not mean low abundance.
  weights(0, 2) = -0.5F * weights.col(2).dot(totals) / totals[0];
  const Eigen::ArrayXXf slopes = detection.slopes.lazyProduct(weights);
  // By the delta method, from the binomial variance of the logarithm of the matched reads.
  const Eigen::ArrayXf variances =
      noise_weights(reads.columns) * (1 - fractions.col(0)) / (fractions.col(0) * detection.counts);
  return {detection.probabilities.lazyProduct(weights),
          slopes.colwise().sum().cast<double>() / static_cast<double>(noise_weights.size()),
          (slopes.square().colwise() * variances).colwise().sum().cast<double>()};
}

}  // namespace lichen::detail::differential
