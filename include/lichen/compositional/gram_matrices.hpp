#pragma once

#include <lichen/linalg/product.hpp>

namespace lichen::detail::compositional {

/// The sufficient statistics of the responses Y and the predictors D = [X Z], covariates before taxa. Every
/// column of X has the squared norm `degrees_of_freedom`.
template <Double Scalar>
struct GramMatrices {
  /// D'D.
  BasicMatrix<Scalar> predictors;
  /// D'Y.
  BasicMatrix<Scalar> cross;
  /// Y'Y.
  BasicMatrix<Scalar> responses;
  Index covariate_count = 0;
  /// The number of samples minus the number of columns that were projected out.
  double degrees_of_freedom = 0;

  [[nodiscard]] Index predictor_count() const { return cross.rows(); }
  [[nodiscard]] Index response_count() const { return cross.cols(); }
  [[nodiscard]] Index taxon_count() const { return cross.rows() - covariate_count; }
};

template <Double Scalar>
GramMatrices<Scalar> compute_gram_matrices(const BasicMatrixView<Scalar>& predictors,
                                           const BasicMatrixView<Scalar>& responses, Index covariate_count,
                                           double degrees_of_freedom) {
  return {compute_row_products(predictors.transpose()), compute_product(predictors.transpose(), responses),
          compute_row_products(responses.transpose()), covariate_count, degrees_of_freedom};
}

/// Coefficients B, a column per response. Maintains R = D'(Y - D B) incrementally.
template <Double Scalar>
class Coefficients {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  explicit Coefficients(const GramMatrices<Scalar>& grams)
      : grams_(&grams),
        values_(Matrix::Zero(grams.cross.rows(), grams.cross.cols())),
        residual_(grams.cross) {}

  [[nodiscard]] const Matrix& values() const { return values_; }

  void set_value(Index predictor, Index t, double value) {
    const double change = value - values_(predictor, t);
    if (change == 0) return;
    values_(predictor, t) = value;
    residual_.col(t) -= change * grams_->predictors.col(predictor);
  }

  /// Sets the response that response_precision() and the linear terms refer to, given the residual precision
  /// matrix.
  void select_response(Index t, const Matrix& precision) {
    response_ = t;
    response_precision_ = precision(t, t);
    cross_response_terms_.setZero(values_.rows());
    for (Index k = 0; k < values_.cols(); ++k) {
      if (k != t && precision(k, t) != 0) cross_response_terms_ += precision(k, t) * residual_.col(k);
    }
  }

  [[nodiscard]] double response_precision() const { return response_precision_; }

  /// The derivative of the log likelihood by the coefficient of covariate s, evaluated at zero.
  [[nodiscard]] double compute_covariate_linear_term(Index s) const {
    return cross_response_terms_[s] +
           response_precision_ *
               (residual_(s, response_) + grams_->degrees_of_freedom * values_(s, response_));
  }

  /// The gradient of the log likelihood in the coefficients of the taxa, evaluated at zero.
  [[nodiscard]] Vector compute_taxon_linear_terms() const {
    const Index taxon_count = grams_->taxon_count();
    Vector partial_residual = residual_.col(response_).tail(taxon_count);
    for (Index j = grams_->covariate_count; j < values_.rows(); ++j) {
      if (values_(j, response_) != 0)
        partial_residual += values_(j, response_) * grams_->predictors.col(j).tail(taxon_count);
    }
    return cross_response_terms_.tail(taxon_count) + response_precision_ * partial_residual;
  }

  /// (Y - D B)'(Y - D B).
  [[nodiscard]] Matrix compute_scatter() const {
    Matrix scatter = grams_->responses;
    add_lower_product(scatter, grams_->cross.transpose(), values_, -1);
    add_lower_product(scatter, values_.transpose(), residual_, -1);
    mirror_lower(scatter);
    return scatter;
  }

  /// theta' Z'Z theta for response t.
  [[nodiscard]] double compute_taxon_sum_of_squares(Index t) const {
    const Index taxon_count = grams_->taxon_count();
    double sum = 0;
    for (Index j = grams_->covariate_count; j < values_.rows(); ++j) {
      if (values_(j, t) != 0)
        sum +=
            values_(j, t) * grams_->predictors.col(j).tail(taxon_count).dot(values_.col(t).tail(taxon_count));
    }
    return sum;
  }

 private:
  const GramMatrices<Scalar>* grams_;
  Matrix values_;
  Matrix residual_;
  Index response_ = 0;
  double response_precision_ = 1;
  /// The contribution of the other responses' residuals to the linear terms.
  Vector cross_response_terms_;
};

}  // namespace lichen::detail::compositional
