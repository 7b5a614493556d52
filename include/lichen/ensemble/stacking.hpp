#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <lichen/ensemble/targets.hpp>
#include <lichen/optim/lbfgs.hpp>

// Combines and calibrates the members, from their held-out predictions. Each likelihood counts subjects, not
// samples.

namespace lichen::detail::ensemble {

/// offset + scale * tanh(steepness * (score - centre)), or the identity if `steepness` is 0.
struct Link {
  double steepness = 0;
  double centre = 0;
  double scale = 1;
  double offset = 0;

  [[nodiscard]] Matrix apply(Matrix scores) const {
    if (steepness == 0) return scores;
    for (Index i = 0; i < scores.size(); ++i)
      scores(i) = offset + scale * std::tanh(steepness * (scores(i) - centre));
    return scores;
  }
};

/// A sigmoid link for a number that saturates, such as a bounded score, if Akaike's criterion prefers it to
/// the identity. It preserves the mean and the variance of `scores`.
template <Double Scalar>
Link fit_link(const BasicMatrix<Scalar>& scores, const Targets& targets) {
  const Scalar root_count = std::sqrt(static_cast<Scalar>(scores.rows()));
  const auto compute_sd = [&](const BasicMatrix<Scalar>& values) {
    return std::sqrt((values.array() - values.mean()).square().sum()) / root_count;
  };
  const Scalar sd = compute_sd(scores);
  const Scalar target_sd = compute_sd(targets.residuals);
  if (sd < 1e-9 || target_sd < 1e-9) return {};
  const auto compute_unexplained = [&](const BasicMatrix<Scalar>& values) {
    const Scalar correlation =
        compute_dot_product(values, targets.residuals) / (root_count * root_count * sd * target_sd);
    return 1 - std::pow(std::max<Scalar>(correlation, 0), 2);
  };
  Link best;
  Scalar min_unexplained =
      compute_unexplained(scores) * std::exp(-4 / static_cast<Scalar>(targets.subjects.size()));
  for (int steepness = 1; steepness <= 5; ++steepness) {
    for (int centre = -6; centre <= 6; ++centre) {
      Link link{steepness / (2 * sd), scores.mean() + centre * sd / 4};
      const BasicMatrix<Scalar> values = link.apply(scores);
      link.scale = sd / compute_sd(values);
      link.offset = scores.mean() - link.scale * values.mean();
      if (const Scalar unexplained = compute_unexplained(link.apply(scores)); unexplained < min_unexplained) {
        min_unexplained = unexplained;
        best = link;
      }
    }
  }
  return best;
}

template <Double Scalar>
BasicMatrix<Scalar> combine_scores(const std::vector<BasicMatrix<Scalar>>& scores,
                                   const std::vector<Scalar>& weights, Index row_count, Index column_count) {
  BasicMatrix<Scalar> sum = make_zero_matrix<Scalar>(row_count, column_count);
  for (std::size_t j = 0; j < scores.size(); ++j) sum += weights[j] * scores[j];
  return sum;
}

/// The variance of the errors of `combined`, times the number of samples per subject.
template <Double Scalar>
Scalar estimate_noise_variance(const BasicMatrix<Scalar>& combined, const Targets& targets) {
  const BasicMatrix<Scalar> errors = targets.residuals - combined;
  return 1e-12 + compute_dot_product(errors, errors) /
                     static_cast<Scalar>(errors.cols() * std::ssize(targets.subjects));
}

/// Stacking (Breiman 1996): non-negative least squares, with a normal prior around equal weights. Small
/// studies cannot distinguish the members, and stay near it. The weights sum to 1.
template <Double Scalar>
std::vector<Scalar> fit_member_weights(const std::vector<BasicMatrix<Scalar>>& scores,
                                       const Targets& targets) {
  constexpr Scalar prior_sd = 0.1;
  const Scalar prior_mean = 1 / std::max<Scalar>(static_cast<Scalar>(scores.size()), 1);
  std::vector<Scalar> weights(scores.size(), prior_mean);
  const BasicMatrix<Scalar> combined =
      combine_scores(scores, weights, targets.size(), targets.residuals.cols());
  const Scalar penalty = estimate_noise_variance(combined, targets) / (prior_sd * prior_sd);
  const BasicMatrix<Scalar> gram =
      generate_matrix<Scalar>(std::ssize(scores), std::ssize(scores) + 1, [&](Index j, Index k) {
        return compute_dot_product(scores[j], k < std::ssize(scores) ? scores[k] : targets.residuals);
      });
  for (int sweep = 0; sweep < 2000; ++sweep) {
    for (Index j = 0; j < gram.rows(); ++j) {
      Scalar gradient = penalty * (weights[j] - prior_mean) - gram(j, gram.rows());
      for (Index k = 0; k < gram.rows(); ++k) gradient += gram(j, k) * weights[k];
      weights[j] = std::max<Scalar>(weights[j] - gradient / (gram(j, j) + penalty), 0);
    }
  }
  const Scalar total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (Scalar& weight : weights) weight = total > 0 ? weight / total : prior_mean;
  return weights;
}

/// Maps the combined scores to a number, or to the logits of the classes.
struct Calibration {
  double slope = 1;
  /// One per column of the scores.
  std::vector<double> intercepts{};
  /// The standard deviation of a new number about its prediction.
  double sd = 0;

  [[nodiscard]] Matrix apply(Matrix scores) const {
    for (Index k = 0; k < scores.cols(); ++k) {
      for (Index i = 0; i < scores.rows(); ++i) scores(i, k) = intercepts[k] + slope * scores(i, k);
    }
    return scores;
  }
};

/// The softmax of each row. A single column is the log odds of the second of two classes.
inline Matrix compute_probabilities(const Matrix& logits) {
  const Index first = logits.cols() == 1 ? 1 : 0;
  Matrix probabilities(logits.rows(), logits.cols() + first);
  std::vector<double> row(probabilities.cols());
  for (Index i = 0; i < logits.rows(); ++i) {
    for (Index k = 0; k < std::ssize(row); ++k) row[k] = k < first ? 0 : logits(i, k - first);
    const double maximum = std::ranges::max(row);
    double total = 0;
    for (double& value : row) total += value = std::exp(value - maximum);
    for (Index k = 0; k < std::ssize(row); ++k) probabilities(i, k) = row[k] / total;
  }
  return probabilities;
}

/// Logistic scaling (Platt 1999). The slope has a log-normal prior, so it is positive and finite. The median
/// is the slope at which a weak score changes a probability by its own value.
template <Double Scalar>
Calibration calibrate_classes(const BasicMatrix<Scalar>& scores, const Targets& targets) {
  const Index output_count = scores.cols();
  const auto sample_count = static_cast<Scalar>(scores.rows());
  const Scalar sample_weight = static_cast<Scalar>(targets.subjects.size()) / sample_count;
  BasicVector<Scalar> start(output_count + 1);
  Scalar variance = 0;
  for (Index k = 0; k < output_count; ++k) {
    const Scalar fraction = targets.values.col(k).sum() / sample_count;
    variance += fraction * (1 - fraction);
    start[k + 1] = std::log(output_count == 1 ? fraction / (1 - fraction) : fraction);
  }
  start[0] = std::log(static_cast<Scalar>(std::max<Index>(output_count - 1, 1)) / variance);
  const auto unpack = [](const BasicVector<Scalar>& point) {
    return Calibration{std::exp(point[0]), {point.data() + 1, point.data() + point.size()}};
  };
  const auto evaluate = [&](const BasicVector<Scalar>& point) {
    const Calibration calibration = unpack(point);
    const BasicMatrix<Scalar> probabilities = compute_probabilities(calibration.apply(scores));
    const Index first = probabilities.cols() - output_count;
    ValueAndGradient result{std::pow(point[0] - start[0], 2) / 2, BasicVector<Scalar>::Zero(point.size())};
    result.gradient[0] = point[0] - start[0];
    for (Index i = 0; i < scores.rows(); ++i) {
      Index label = 0;
      for (Index k = 0; k < output_count; ++k) {
        const Scalar error = sample_weight * (probabilities(i, k + first) - targets.values(i, k));
        result.gradient[0] += error * calibration.slope * scores(i, k);
        result.gradient[k + 1] += error;
        if (targets.values(i, k) == 1) label = k + first;
      }
      result.value -= sample_weight * std::log(probabilities(i, label) + 1e-300);
    }
    return result;
  };
  return unpack(minimise<Scalar>(evaluate, start, {.max_step = 1}).point);
}

/// Least squares, with a normal prior of mean 1 and standard deviation 1/2 on the slope.
template <Double Scalar>
Calibration calibrate_number(const BasicMatrix<Scalar>& scores, const Targets& targets) {
  const Scalar penalty = 4 * estimate_noise_variance(scores, targets);
  const Scalar slope = std::max<Scalar>((compute_dot_product(scores, targets.residuals) + penalty) /
                                            (compute_dot_product(scores, scores) + penalty),
                                        0.1);
  const BasicMatrix<Scalar> errors = targets.values - slope * scores;
  // The mean, the slope and the links were fitted to these errors, and their variance is estimated.
  const auto subject_count = static_cast<Scalar>(targets.subjects.size());
  const Scalar variance =
      compute_dot_product(errors, errors) / static_cast<Scalar>(errors.rows()) * (1 + 6 / subject_count);
  return {slope * targets.sd, {targets.mean}, std::sqrt(variance) * targets.sd};
}

}  // namespace lichen::detail::ensemble
