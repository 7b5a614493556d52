#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include <boost/math/distributions/students_t.hpp>

#include <lichen/analysis/differential/null_distribution.hpp>
#include <lichen/data/depth_strata.hpp>
#include <lichen/linalg/basis.hpp>

// The score test of one regressor in a linear model whose errors are correlated within subjects. The score
// has one term per subject: the norm of its part of the residualised regressor, which is its loading, times
// its residual in that direction.

namespace lichen::detail::differential {

inline double compute_normal_tail(double z) { return std::erfc(z / std::numbers::sqrt2) / 2; }

/// The one-sided evidence for a response that rises, and for one that falls.
struct SignedEvidence {
  double upper_p_value = 1;
  double lower_p_value = 1;
  /// The signed normal deviate of the strongest response.
  double z = 0;

  [[nodiscard]] double get_one_sided(double sign) const { return sign > 0 ? upper_p_value : lower_p_value; }
  [[nodiscard]] double get_two_sided() const {
    return std::min(2 * std::min(upper_p_value, lower_p_value), 1.0);
  }
};

/// Subtracts from each subject's rows the part of their mean that decorrelates them.
inline Matrix whiten_columns(Matrix columns, const std::vector<Indices>& subjects, double correlation) {
  for (Index j = 0; j < columns.cols() && correlation > 0; ++j) {
    const std::span<double> column(&columns(0, j), columns.rows());
    const double norm = columns.col(j).norm();
    for (const Indices& samples : subjects) {
      const double inflation = 1 + correlation * static_cast<double>(samples.size() - 1);
      const double fraction = correlation < 1 ? 1 - std::sqrt((1 - correlation) / inflation) : 1;
      const double shift = fraction * compute_subset_mean(column, samples);
      for (const Index i : samples) column[i] -= shift;
    }
    if (columns.col(j).norm() < 1e-10 * norm) columns.col(j).setZero();
  }
  return columns;
}

/// The null distribution of the loadings of `subjects`, within each of which `regressor` is constant.
/// `direction` is its residual on `basis`, and `unit_change` is what adding 1 to it would add to `direction`.
inline NullDistribution make_assignment_distribution(const Vector& regressor, const Vector& direction,
                                                     const Vector& unit_change, const Matrix& basis,
                                                     const std::vector<Indices>& subjects) {
  const bool is_binary = (regressor.array() == 0 || regressor.array() == 1).all();
  // The dispersion of a number may depend on the covariates too.
  const Vector magnitudes = direction.cwiseAbs();
  const Vector dispersions = (basis * (basis.transpose() * magnitudes)).cwiseMax(0.3 * magnitudes.mean());
  Eigen::ArrayXd loadings(subjects.size());
  Eigen::ArrayXd others(subjects.size());
  for (Index s = 0; s < loadings.size(); ++s) {
    const Indices& samples = subjects[s];
    const bool is_positive = direction(samples).sum() > 0;
    const double step = unit_change(samples).norm();
    loadings[s] = direction(samples).norm();
    if (!is_binary) {
      others[s] = (is_positive ? 1 : -1) * dispersions(samples).norm();
    } else {
      // The linear model can put the probability of a subject's group above 1.
      const bool is_interior = is_positive == (regressor[samples[0]] == 1);
      others[s] = is_interior ? std::max(step - loadings[s], step / 100) : loadings[s];
    }
  }
  return is_binary ? NullDistribution::make_binary(loadings, others)
                   : NullDistribution::make_pooled(loadings, others);
}

/// The test of one regressor, for any number of responses.
class ScoreTest {
 public:
  /// `regressor` ranges from 0 to 1, and `nuisance` includes the intercept. `correlation` is the working
  /// correlation within `subjects`, which affects power and not validity. At 1, each has its own intercept.
  ScoreTest(const Vector& regressor, const Matrix& nuisance, std::vector<Indices> subjects,
            double correlation) {
    const Matrix basis = compute_orthonormal_basis(whiten_columns(nuisance, subjects, correlation));
    const Matrix whitened = whiten_columns(regressor, subjects, correlation);
    Matrix direction = whitened;
    orthonormalise(basis, direction);
    // Whitening is symmetric, so applying it to these avoids whitening every response.
    basis_ = whiten_columns(basis, subjects, correlation);
    sample_weights_ = whiten_columns(direction, subjects, correlation);
    const Vector unit_change = whiten_columns(Matrix::Ones(regressor.size(), 1), subjects, correlation);

    std::erase_if(subjects, [&](const Indices& samples) { return direction(samples, 0).norm() < 1e-8; });
    coefficients_ = whiten_columns(project_on_subjects(direction, basis, subjects), subjects, correlation);
    if (!is_identified()) return;
    is_between_subjects_ =
        correlation < 1 && std::ranges::all_of(
                               subjects,
                               [&](const Indices& samples) {
                                 return (regressor(samples).array() == regressor[samples[0]]).all();
                               });
    null_ = is_between_subjects_ ? make_assignment_distribution(
                                       regressor, direction,
                                       unit_change / direction.col(0).dot(whitened.col(0)), basis, subjects)
                                 : NullDistribution::make_binary(loadings_, loadings_);
    const double degrees =
        std::max((loadings_ / inflations_).square().sum() / loadings_.square().square().sum() - 1, 1.0);
    critical_value_ =
        std::sqrt(1 + 1 / degrees) * quantile(boost::math::students_t_distribution<double>(degrees), 0.975);
  }

  /// Whether the regressor varies, given the nuisance columns, in enough subjects for a test.
  [[nodiscard]] bool is_identified() const { return loadings_.size() >= 3; }
  /// The score of a response is its inner product with these.
  [[nodiscard]] const Vector& sample_weights() const { return sample_weights_; }
  /// The half width of a 95% interval, in standard errors.
  [[nodiscard]] double critical_value() const { return critical_value_; }

  /// Each subject's residual in the direction of the regressor. `responses` has a row for each of `samples`,
  /// and is zero elsewhere. The map is linear.
  [[nodiscard]] Matrix compute_residuals(std::span<const int> samples,
                                         const Eigen::MatrixXf& responses) const {
    Matrix residuals = Matrix::Zero(loadings_.size(), responses.cols());
    const Matrix values = responses.cast<double>();
    Vector gathered(values.rows());
    for (Index b = 0; b < basis_.cols(); ++b) {
      gathered = basis_(samples, b);
      for (Index j = 0; j < values.cols(); ++j)
        residuals.col(j) -= gathered.dot(values.col(j)) * subject_basis_.col(b);
    }
    for (Index k = 0; k < values.rows(); ++k) {
      const Index subject = subject_indices_[samples[k]];
      for (Index j = 0; j < values.cols(); ++j)
        residuals(subject, j) += coefficients_[samples[k]] * values(k, j);
    }
    return residuals;
  }

  [[nodiscard]] double compute_score(const Vector& residuals) const {
    return (loadings_ * residuals.array()).sum();
  }

  /// The larger of the sandwich and the pooled variance. The first is too small if a small group happens to
  /// be constant, and the second if it varies more.
  [[nodiscard]] double compute_variance(const Vector& residuals) const {
    const Eigen::ArrayXd squares = (residuals.array() * inflations_).square();
    return std::max((loadings_.square() * squares).sum(), squares.mean());
  }

  /// Tests the largest score of the columns of `residuals`. Adjacent columns are correlated, and Hunter's
  /// (1976) bound allows for the maximum. `added_variances` is variance of the scores that the residuals
  /// lack.
  [[nodiscard]] SignedEvidence test(const Matrix& residuals,
                                    const Eigen::RowVectorXd& added_variances) const {
    // Responses are of order 1, and computed in float.
    constexpr double rounding_variance = 1e-10;
    std::vector<Eigen::ArrayXd> scaled(residuals.cols());
    Vector scores(residuals.cols());
    Index count = 0;
    for (Index j = 0; j < residuals.cols(); ++j) {
      scaled[count] = residuals.col(j).array() * inflations_;
      const double null_variance = (null_.variances() * scaled[count].square()).sum();
      if (null_variance < rounding_variance) continue;
      scaled[count] /= std::sqrt(null_variance);
      // Added variance is a sign that the errors are not exchangeable, which only the sandwich allows for.
      const double robustness = is_between_subjects_ ? std::min(added_variances[j] / null_variance, 1.0) : 1;
      const double variance =
          std::lerp(null_variance, std::max(compute_variance(residuals.col(j)), null_variance), robustness);
      scores[count++] = compute_score(residuals.col(j)) / std::sqrt(variance + added_variances[j]);
    }
    if (count == 0) return {};
    const auto test_side = [&](double sign) {
      Index best = 0;
      const double score = (sign * scores.head(count)).maxCoeff(&best);
      const double z = null_.compute_deviate(sign * scaled[best], score);
      double p_value = compute_normal_tail(z);
      const double height = std::max(std::abs(z), 1e-6);
      for (Index j = 1; j < count; ++j) {
        const double correlation = (null_.variances() * scaled[j - 1] * scaled[j]).sum();
        const double angle = std::acos(std::clamp(correlation, -1.0, 1.0));
        p_value += std::exp(-z * z / 2) * (1 - 2 * compute_normal_tail(height * angle / 2)) /
                   (height * std::sqrt(2 * std::numbers::pi));
      }
      return std::pair(std::clamp(p_value, std::numeric_limits<double>::min(), 1.0), z);
    };
    const auto [upper_p_value, upper_z] = test_side(1);
    const auto [lower_p_value, lower_z] = test_side(-1);
    return {upper_p_value, lower_p_value, upper_z >= lower_z ? upper_z : -lower_z};
  }

 private:
  /// Sets the members by subject. Returns `direction` with norm 1 in each subject.
  Matrix project_on_subjects(const Vector& direction, const Matrix& basis,
                             const std::vector<Indices>& subjects) {
    const Index count = std::ssize(subjects);
    subject_indices_.assign(direction.size(), 0);
    loadings_.resize(count);
    subject_basis_.setZero(count, basis.cols());
    Matrix unit_directions = Matrix::Zero(direction.size(), 1);
    for (Index s = 0; s < count; ++s) {
      loadings_[s] = direction(subjects[s]).norm();
      for (const Index i : subjects[s]) {
        subject_indices_[i] = s;
        unit_directions(i, 0) = direction[i] / loadings_[s];
        subject_basis_.row(s) += unit_directions(i, 0) * basis.row(i);
      }
    }
    // Residuals are smaller than errors by the leverage. The upper bound keeps a score inside its support.
    const Eigen::ArrayXd leverages = subject_basis_.rowwise().squaredNorm();
    inflations_ = (1 - leverages.min(0.99).max(0.5 / static_cast<double>(std::max<Index>(count, 1)))).rsqrt();
    return unit_directions;
  }

  /// Of each sample, among the subjects that inform the test.
  Indices subject_indices_;
  /// Their squares sum to 1.
  Eigen::ArrayXd loadings_;
  Eigen::ArrayXd inflations_;
  /// The orthonormal nuisance basis.
  Matrix basis_;
  /// Its projection on each subject's direction.
  Matrix subject_basis_;
  Vector coefficients_;
  Vector sample_weights_;
  /// If not, the null distribution flips the sign of each subject's term.
  bool is_between_subjects_ = false;
  NullDistribution null_;
  double critical_value_ = 0;
};

}  // namespace lichen::detail::differential
