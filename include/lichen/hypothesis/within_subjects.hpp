#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include <lichen/hypothesis/centred_gram.hpp>
#include <lichen/linalg/basis.hpp>

namespace lichen::detail {

/// The part of q' K q that comes from pairs of samples of one subject, which estimates its null mean.
///
/// That mean depends on how large and small subjects are distributed among the groups. Dividing by it, as a
/// cluster-robust score test does, controls the type I error when one group's subjects were sampled more
/// often than the other's. The nuisance effects are fitted with equal weight for every subject, or they would
/// absorb the effects of the large subjects. Dividing also allows for a dispersion that depends on a
/// covariate. Residuals are corrected for their leverage, as in the HC2 variance estimator.
template <Real Scalar>
class WithinSubjects {
  using Block = BasicMatrix<Promoted<Scalar>>;
  using Sums = PromotedVector<Scalar>;

 public:
  WithinSubjects(std::vector<Indices> subjects, const Block& nuisance) : subjects_(std::move(subjects)) {
    std::vector<double> roots(nuisance.rows());
    std::vector<double> inverse_roots(nuisance.rows());
    for (const Indices& samples : subjects_) {
      for (const Index i : samples) {
        roots[i] = std::sqrt(static_cast<double>(samples.size()));
        inverse_roots[i] = 1 / roots[i];
      }
    }
    const Block scaled = compute_orthonormal_basis<Promoted<Scalar>>(scale_rows(nuisance, inverse_roots));
    basis_ = scale_rows(scaled, roots);
    dual_ = scale_rows(scaled, inverse_roots);
    leverage_factors_.reserve(roots.size());
    for (Index i = 0; i < scaled.rows(); ++i)
      leverage_factors_.push_back(1 / std::sqrt(std::max(1 - scaled.row(i).squaredNorm(), 1e-6)));
  }

  /// One positive value for each column q.
  [[nodiscard]] Sums compute_forms(const CentredGram<Scalar>& gram,
                                   const BasicMatrix<Scalar>& columns) const {
    // With P = I - basis dual', P K P' = K - basis fitted' - fitted basis'.
    Block fitted = gram.multiply_columns(dual_.template cast<Scalar>()).template cast<double>();
    add_product(fitted, basis_, compute_product(dual_.transpose(), fitted), -0.5);
    const Block by_sample = scale_rows(columns.template cast<double>(), leverage_factors_).transpose();
    Sums sums = Sums::Zero(columns.cols());
    for (const Indices& samples : subjects_) {
      for (const Index i : samples) {
        for (const Index j : samples) {
          if (j > i) continue;
          const double entry =
              gram.compute_entry(i, j) - basis_.row(i).dot(fitted.row(j)) - fitted.row(i).dot(basis_.row(j));
          sums += (i == j ? entry : 2 * entry) * by_sample.col(i).cwiseProduct(by_sample.col(j));
        }
      }
    }
    const double min_sum = std::max(gram.tolerance(), std::numeric_limits<double>::min());
    for (Index q = 0; q < sums.size(); ++q) sums[q] = std::max(sums[q], min_sum);
    return sums;
  }

 private:
  static Block scale_rows(Block values, const std::vector<double>& factors) {
    for (Index j = 0; j < values.cols(); ++j) {
      for (Index i = 0; i < values.rows(); ++i) values(i, j) *= factors[i];
    }
    return values;
  }

  std::vector<Indices> subjects_;
  Block basis_;
  Block dual_;
  std::vector<double> leverage_factors_;
};

}  // namespace lichen::detail
