#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <lichen/compositional/gram_matrices.hpp>

namespace lichen::detail::compositional {

/// Posterior means in standardised units, a column per response. They are stacked in one matrix, so that one
/// operation averages them over sweeps, chains or orders.
template <Double Scalar>
class Estimates {
  using Matrix = BasicMatrix<Scalar>;

 public:
  Estimates() = default;
  Estimates(Index predictor_total, Index response_total)
      : stacked(Matrix::Zero(3 * predictor_total + 2 * response_total + 1, response_total)) {}
  explicit Estimates(const GramMatrices<Scalar>& grams)
      : Estimates(grams.predictor_count(), grams.response_count()) {}

  [[nodiscard]] Index predictor_count() const { return (stacked.rows() - 1 - 2 * stacked.cols()) / 3; }

  /// The row blocks are: the inclusion probabilities of predictors and of edges, the first and second moments
  /// of the coefficients, the residual precision matrix, and the probability that any taxon is included.
  [[nodiscard]] Index mean_offset() const { return predictor_count() + stacked.cols(); }
  [[nodiscard]] Index second_moment_offset() const { return mean_offset() + predictor_count(); }
  [[nodiscard]] Index precision_offset() const { return second_moment_offset() + predictor_count(); }

  /// The rows of the predictors, then those of the edges.
  [[nodiscard]] Matrix probabilities() const { return stacked.topRows(mean_offset()); }
  [[nodiscard]] Matrix means() const { return stacked.middleRows(mean_offset(), predictor_count()); }
  [[nodiscard]] Matrix second_moments() const {
    return stacked.middleRows(second_moment_offset(), predictor_count());
  }
  [[nodiscard]] Matrix precision() const { return stacked.middleRows(precision_offset(), stacked.cols()); }
  [[nodiscard]] BasicVector<Scalar> any_taxon_probability() const { return stacked.row(stacked.rows() - 1); }

  void set_any_taxon_probability(Index t, double probability) {
    stacked(stacked.rows() - 1, t) = probability;
  }
  void set_predictor(Index j, Index t, double probability, double mean, double second_moment) {
    stacked(j, t) = probability;
    stacked(mean_offset() + j, t) = mean;
    stacked(second_moment_offset() + j, t) = second_moment;
  }
  void set_edge(Index k, Index t, double probability) {
    stacked(predictor_count() + k, t) = stacked(predictor_count() + t, k) = probability;
  }
  void set_precision(const Matrix& precision) {
    stacked.middleRows(precision_offset(), stacked.cols()) = precision;
  }

  Matrix stacked;
};

template <Double Scalar>
Estimates<Scalar> average_estimates(const std::vector<Estimates<Scalar>>& estimates) {
  Estimates<Scalar> mean = estimates.at(0);
  for (std::size_t i = 1; i < estimates.size(); ++i) mean.stacked += estimates[i].stacked;
  mean.stacked /= static_cast<double>(estimates.size());
  return mean;
}

/// The non-zero coefficients of one posterior draw.
template <Double Scalar>
class SparseDraw {
 public:
  explicit SparseDraw(const BasicMatrix<Scalar>& coefficients) {
    for (int t = 0; t < coefficients.cols(); ++t) {
      for (int j = 0; j < coefficients.rows(); ++j) {
        if (coefficients(j, t) != 0) entries_.push_back({j, t, coefficients(j, t)});
      }
    }
  }

  /// Appends a draw for one response as that of `response`, with each coefficient multiplied by its scale.
  void append_response(int response, const SparseDraw& draw, const BasicVector<Scalar>& scales) {
    for (const Entry& entry : draw.entries_)
      entries_.push_back({entry.predictor, response, entry.value * scales[entry.predictor]});
  }

  /// responses += predictors * coefficients.
  void add_predictions(const BasicMatrix<Scalar>& predictors, BasicMatrix<Scalar>& responses) const {
    for (const Entry& entry : entries_)
      responses.col(entry.response) += entry.value * predictors.col(entry.predictor);
  }

 private:
  friend struct detail::SavedForm<SparseDraw>;

  struct Entry {
    int predictor;
    int response;
    double value;
  };
  std::vector<Entry> entries_;
};

/// A value of every parameter except the inclusion rates. A coefficient is included if it is non-zero.
template <Double Scalar>
struct Parameters {
  /// beta above theta, a column per response.
  BasicMatrix<Scalar> coefficients;
  /// Column t is rho_t: the regression of residual t on the residuals of earlier responses.
  BasicMatrix<Scalar> edge_weights;
  /// 1 / sigma^2 and 1 / w.
  BasicVector<Scalar> noise_precisions;
  BasicVector<Scalar> slab_precisions;
  double tau = 1;
  double slab_rate = 1;
};

/// (I - edge_weights) diag(noise_precisions) (I - edge_weights)'.
template <Double Scalar>
BasicMatrix<Scalar> compute_residual_precision(const BasicMatrix<Scalar>& edge_weights,
                                               const BasicVector<Scalar>& noise_precisions) {
  BasicMatrix<Scalar> factor = -edge_weights;
  for (Index t = 0; t < factor.cols(); ++t) {
    factor(t, t) = 1;
    factor.col(t) *= std::sqrt(noise_precisions[t]);
  }
  return compute_row_products(factor);
}

/// The residual sum of squares of response t given its `edge_weights`, from the residuals' scatter matrix.
template <Double Scalar>
double compute_residual_sum_of_squares(const BasicMatrix<Scalar>& scatter,
                                       const BasicMatrix<Scalar>& edge_weights, Index t) {
  double sum = scatter(t, t);
  for (Index k = 0; k < edge_weights.rows(); ++k) {
    if (edge_weights(k, t) != 0)
      sum += edge_weights(k, t) * (scatter.col(k).dot(edge_weights.col(t)) - 2 * scatter(k, t));
  }
  return std::max(sum, 0.0);
}

/// The inner product of residual k with the partial residual of response t that excludes edge (k, t).
template <Double Scalar>
double compute_edge_linear_term(const BasicMatrix<Scalar>& scatter, const BasicMatrix<Scalar>& edge_weights,
                                Index k, Index t) {
  return scatter(k, t) - scatter.col(k).dot(edge_weights.col(t)) + scatter(k, k) * edge_weights(k, t);
}

}  // namespace lichen::detail::compositional
