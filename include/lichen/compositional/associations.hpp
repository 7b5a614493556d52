#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>

#include <boost/math/special_functions/beta.hpp>

#include <lichen/compositional/factors.hpp>
#include <lichen/compositional/response_samples.hpp>
#include <lichen/data/ranks.hpp>
#include <lichen/stats/p_values.hpp>

namespace lichen {

/// A test of every taxon with every response. Each matrix has a row per taxon and a column per response, and
/// is NaN where either is constant after adjustment.
struct Associations {
  /// Spearman's partial correlation.
  Matrix correlation{};
  /// Two-sided.
  Matrix p_value{};
  /// Benjamini and Hochberg's adjustment over all pairs.
  Matrix q_value{};
};

namespace detail::compositional {

/// The score test of a partial correlation with one response. Its variance is the larger of two estimates.
/// The sandwich estimate, over subjects, allows any dependence within them and unequal variances, but is too
/// small where two sparse variables never co-occur. The estimate under equal correlation within subjects is
/// too small where they co-occur. For independent samples the latter gives the usual t-test.
template <Double Scalar>
class CorrelationTest {
  using Vector = BasicVector<Scalar>;

 public:
  struct Result {
    double correlation = std::numeric_limits<double>::quiet_NaN();
    double p_value = std::numeric_limits<double>::quiet_NaN();
  };

  explicit CorrelationTest(const ResponseSamples<Scalar>& samples)
      : samples_(&samples),
        pair_count_(samples.count_pairs()),
        subject_count_(static_cast<double>(samples.subjects().size())),
        degrees_(subject_count_) {
    Vector sums(samples.basis().cols());
    for (const Indices& members : samples.subjects()) {
      sums.setZero();
      for (const Index i : members) sums += samples.basis().row(i).transpose();
      degrees_ -= sums.squaredNorm() / static_cast<double>(members.size());
    }
    // With a fixed intercept for each subject, every subject contributes a within-subject comparison.
    if (degrees_ < 1e-6 && pair_count_ > 0) degrees_ = subject_count_;
  }

  /// Both arguments are results of ResponseSamples::adjust.
  [[nodiscard]] Result test_pair(const Eigen::Ref<const Vector>& x, const Eigen::Ref<const Vector>& y) const {
    const double squares = x.squaredNorm() * y.squaredNorm();
    if (squares == 0 || degrees_ < 1.5) return {};
    double score = 0;
    double sandwich = 0;
    for (const Indices& members : samples_->subjects()) {
      double sum = 0;
      for (const Index i : members) sum += x[i] * y[i];
      score += sum;
      sandwich += sum * sum;
    }
    double exchangeable = squares / static_cast<double>(x.size());
    if (pair_count_ > 0)
      exchangeable += samples_->sum_pair_products(x) * samples_->sum_pair_products(y) / pair_count_;
    const double independent = squares / static_cast<double>(samples_->degrees_of_freedom());
    // Under normality this ratio is Beta(1/2, (degrees_ - 1) / 2).
    const double ratio =
        score * score / std::max(subject_count_ * std::max(sandwich, exchangeable), degrees_ * independent);
    return {score / std::sqrt(squares),
            boost::math::ibetac(0.5, (degrees_ - 1) / 2, std::min(ratio, 1.0), NoPromotionPolicy{})};
  }

 private:
  const ResponseSamples<Scalar>* samples_;
  double pair_count_;
  double subject_count_;
  /// The number of subjects, less the dimensions of their means that the null model fits.
  double degrees_;
};

/// The mid-ranks of the values that are not NaN.
template <Double Scalar>
BasicVector<Scalar> rank_observed_values(BasicVector<Scalar> values) {
  const Indices rows = find_indices(values.size(), [&](Index i) { return !std::isnan(values[i]); });
  BasicVector<Scalar> ranks(std::ssize(rows));
  for (Index i = 0; i < ranks.size(); ++i) ranks[i] = values[rows[i]];
  ranks = compute_mid_ranks<Scalar>(ranks);
  for (Index i = 0; i < ranks.size(); ++i) values[rows[i]] = ranks[i];
  return values;
}

/// Tests the columns of `abundances` against the responses of `data`, given the columns
/// `get_adjustments(response)`, the log depths and the subjects.
template <Double Scalar, std::invocable<Index> GetAdjustments>
Associations test_associations(const CompositionalData& data, BasicMatrix<Scalar> abundances,
                               const GetAdjustments& get_adjustments) {
  const Index taxon_count = abundances.cols();
  const Index response_count = data.responses.cols();
  parallel_for(taxon_count,
               [&](Index j) { abundances.col(j) = rank_observed_values<Scalar>(abundances.col(j)); });
  BasicMatrix<Scalar> correlations(taxon_count, response_count);
  BasicMatrix<Scalar> p_values(taxon_count, response_count);
  parallel_for("Testing associations", response_count, [&](Index t) {
    const BasicVector<Scalar> ranks = rank_observed_values<Scalar>(data.responses.col(t));
    const ResponseSamples<Scalar> samples(data, ranks, get_adjustments(t));
    const CorrelationTest<Scalar> test(samples);
    const BasicMatrix<Scalar> x = samples.adjust(abundances);
    const BasicMatrix<Scalar> y = samples.adjust(ranks);
    for (Index j = 0; j < taxon_count; ++j) {
      const auto [correlation, p_value] = test.test_pair(x.col(j), y.col(0));
      correlations(j, t) = correlation;
      p_values(j, t) = p_value;
    }
  });
  const Indices tested = find_indices(p_values.size(), [&](Index i) { return !std::isnan(p_values(i)); });
  BasicVector<Scalar> adjusted(std::ssize(tested));
  for (Index i = 0; i < adjusted.size(); ++i) adjusted[i] = p_values(tested[i]);
  adjusted = benjamini_hochberg_adjust<Scalar>(adjusted);
  BasicMatrix<Scalar> q_values = p_values;
  for (Index i = 0; i < adjusted.size(); ++i) q_values(tested[i]) = adjusted[i];
  return {std::move(correlations), std::move(p_values), std::move(q_values)};
}

}  // namespace detail::compositional
}  // namespace lichen
