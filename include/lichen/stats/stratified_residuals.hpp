#pragma once

#include <vector>

#include <lichen/data/outcome.hpp>
#include <lichen/stats/permutations.hpp>

namespace lichen::detail {

/// Removes from per-sample values what the design explains: the mean of each block of the outcome's
/// permutations, and then the linear effect of the covariates within blocks.
template <Double Scalar>
class StratifiedResiduals {
 public:
  explicit StratifiedResiduals(const Outcome& outcome) {
    const Exchangeability exchangeability = Exchangeability(encode_trait(outcome.trait()), outcome.subjects())
                                                .template match_on_covariates<Scalar>(outcome.covariates());
    strata_.reserve(exchangeability.blocks().size());
    for (const std::vector<Indices>& units : exchangeability.blocks()) {
      Indices& stratum = strata_.emplace_back();
      for (const Indices& unit : units) stratum.append_range(unit);
    }
    const BasicMatrix<Scalar>& covariates = outcome.covariates();
    BasicMatrix<Scalar> centred(outcome.size(), covariates.cols());
    for (Index j = 0; j < centred.cols(); ++j) centred.col(j) = centre(covariates.col(j));
    basis_ = compute_orthonormal_basis<Scalar>(centred);
  }

  /// Exactly zero if the design explains `values` up to rounding.
  [[nodiscard]] BasicVector<Scalar> compute(const BasicVector<Scalar>& values) const {
    BasicVector<Scalar> residuals = centre(values);
    project_out<Scalar>(basis_, residuals);
    if (residuals.norm() <= 1e-10 * values.norm()) residuals.setZero();
    return residuals;
  }

 private:
  [[nodiscard]] BasicVector<Scalar> centre(BasicVector<Scalar> values) const {
    for (const Indices& stratum : strata_) {
      Scalar sum = 0;
      for (const Index i : stratum) sum += values[i];
      for (const Index i : stratum) values[i] -= sum / static_cast<Scalar>(stratum.size());
    }
    return values;
  }

  std::vector<Indices> strata_;
  BasicMatrix<Scalar> basis_;
};

}  // namespace lichen::detail
