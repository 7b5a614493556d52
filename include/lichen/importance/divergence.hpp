#pragma once

#include <cmath>
#include <span>
#include <utility>

#include <lichen/importance/rate_options.hpp>
#include <lichen/linalg/cholesky.hpp>
#include <lichen/linalg/low_rank.hpp>
#include <lichen/stats/gaussian.hpp>

namespace lichen::detail {

/// KL(p(b_-g) || p(b_-g | b_g = 0)) for any group g of the effects b ~ N(mu, Omega + e I). With Lambda the
/// inverse of that covariance, and M = Lambda_gg (Omega + e I)_gg,
///
///     quadratic term   = mu_g' (Lambda_gg - inverse((Omega + e I)_gg)) mu_g / 2,
///     whole divergence = quadratic term + (tr M - size of g - log det M) / 2.
///
/// So one factorisation serves every group, whereas Crawford et al. (2019) solve one system per group. If
/// Omega = B B' and B has r columns and more rows, the Woodbury identity reduces the factorisation to r x r.
/// The default e is 1e-8 of the mean variance, which requires double precision.
template <Double Scalar>
class GroupDivergences {
 public:
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

  /// `effects` must outlive this object, and `nugget` is e.
  GroupDivergences(const Gaussian& effects, double nugget) : mean_(effects.mean()), nugget_(nugget) {
    const Matrix* factor = effects.get_if_factored();
    if (factor != nullptr && factor->cols() < factor->rows()) {
      require(nugget > 0, DiagnosticCode::out_of_range, "regularisation",
              "`regularisation` is 0, expected a positive value because the covariance of the {} effects has "
              "rank at most {}",
              factor->rows(), factor->cols());
      low_rank_factor_ = factor;
      whitener_ = BasicCholesky<Scalar>(add_nugget(compute_row_products(factor->transpose())))
                      .inverse_lower()
                      .transpose();
      basis_ = compute_product(*factor, whitener_);
    } else {
      covariance_ = add_nugget(effects.covariance());
      const BasicCholesky<Scalar> cholesky(evaluate_parallel(covariance_));
      covariance_.diagonal().array() += cholesky.jitter();
      whitener_ = cholesky.inverse_lower();
    }
  }

  [[nodiscard]] double compute_divergence(std::span<const Index> group, Divergence kind) const {
    if (group.size() == 1) return compute_feature_divergence(group[0], kind);
    if (std::ssize(group) == mean_.size()) return 0;
    const auto [mean, covariance, precision] =
        is_low_rank() ? make_low_rank_block(group) : make_dense_block(group);
    const BasicCholesky<Scalar> cholesky(covariance);
    double sum = subtract_with_tolerance(mean.dot(compute_product(precision, mean).col(0)),
                                         cholesky.solve_lower(mean).squaredNorm());
    if (kind == Divergence::whole) {
      const double log_determinant =
          cholesky.log_determinant() + BasicCholesky<Scalar>(precision).log_determinant();
      sum += subtract_with_tolerance(precision.cwiseProduct(covariance).sum(),
                                     static_cast<double>(mean.size()) + log_determinant);
    }
    return sum / 2;
  }

 private:
  /// mu_g, (Omega + e I)_gg and Lambda_gg.
  struct Block {
    Vector mean;
    Matrix covariance;
    Matrix precision;
  };

  /// Returns 0 for a difference within rounding error, so that independent effects tie at zero.
  static double subtract_with_tolerance(double larger, double smaller) {
    return larger - smaller > 1e-13 * larger ? larger - smaller : 0;
  }

  [[nodiscard]] bool is_low_rank() const { return low_rank_factor_ != nullptr; }

  [[nodiscard]] Matrix add_nugget(Matrix square) const {
    square.diagonal().array() += nugget_;
    return square;
  }

  [[nodiscard]] double compute_feature_divergence(Index j, Divergence kind) const {
    const double variance =
        is_low_rank() ? low_rank_factor_->row(j).squaredNorm() + nugget_ : covariance_(j, j);
    const double precision =
        is_low_rank() ? (1 - basis_.row(j).squaredNorm()) / nugget_ : whitener_.col(j).squaredNorm();
    const double excess = subtract_with_tolerance(precision * variance, 1);
    const double quadratic = mean_[j] * mean_[j] * excess / variance;
    return (kind == Divergence::whole ? quadratic + excess - std::log1p(excess) : quadratic) / 2;
  }

  [[nodiscard]] Block make_dense_block(std::span<const Index> group) const {
    const Matrix columns = whitener_(Eigen::indexing::all, group);
    return {mean_(group), covariance_(group, group), compute_row_products(columns.transpose())};
  }

  [[nodiscard]] Block make_low_rank_block(std::span<const Index> group) const {
    const Index rank = low_rank_factor_->cols();
    Matrix rows(std::ssize(group), rank + 1);
    rows.leftCols(rank) = (*low_rank_factor_)(group, Eigen::indexing::all);
    rows.col(rank) = mean_(group);
    if (rows.rows() > rows.cols() && !rows.isZero(0)) {
      // The divergence depends only on the inner products of the columns, which rank + 1 rows can reproduce.
      const Vector norms = rows.colwise().norm().transpose().cwiseMax(1e-150);
      rows = rows * norms.cwiseInverse().asDiagonal();
      const Matrix compressed =
          factor_semidefinite<Scalar>(compute_row_products(rows.transpose())).transpose();
      rows = compressed * norms.asDiagonal();
    } else if (rows.rows() > rows.cols()) {
      rows.setZero(1, rank + 1);
    }
    Matrix precision = compute_row_products(compute_product(rows.leftCols(rank), whitener_)) / -nugget_;
    precision.diagonal().array() += 1 / nugget_;
    return {rows.col(rank), add_nugget(compute_row_products(rows.leftCols(rank))), std::move(precision)};
  }

  const Vector& mean_;
  double nugget_;
  /// B, if it has fewer columns than rows. Then Lambda = (I - basis basis') / e, where basis = B whitener.
  const Matrix* low_rank_factor_ = nullptr;
  Matrix basis_;
  /// In the dense case, Lambda = whitener' whitener.
  Matrix whitener_;
  Matrix covariance_;
};

}  // namespace lichen::detail
