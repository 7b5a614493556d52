#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <lichen/compositional/data.hpp>
#include <lichen/data/covariate_basis.hpp>
#include <lichen/linalg/basis.hpp>
#include <lichen/linalg/product.hpp>

namespace lichen::detail::compositional {

/// The samples in which one response is not missing, and their null model: an intercept, splines of the
/// adjustments and of the log depths, and a random intercept for each subject.
template <Double Scalar>
class ResponseSamples {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  /// `response` and `adjustments` replace those of `data`, and have a row for each of its samples.
  ResponseSamples(const CompositionalData& data, const Vector& response, const Matrix& adjustments)
      : rows_(find_indices(response.size(), [&](Index i) { return !std::isnan(response[i]); })) {
    const Index count = std::ssize(rows_);
    if (count == 0) return;
    if (data.subjects) subjects_ = data.subjects->select(rows_).members();
    std::erase_if(subjects_, [](const Indices& members) { return members.empty(); });
    for (Index i = 0; i < count && !data.subjects; ++i) subjects_.push_back({i});

    Matrix columns = Matrix::Ones(count, 1);
    if (adjustments.cols() > 0)
      columns = join_columns<Scalar>(columns, expand_covariates<Scalar>(select_rows(adjustments), count));
    if (data.log_depths.cols() > 0) {
      const auto knot_count = static_cast<Index>(std::cbrt(static_cast<double>(count)));
      columns = join_columns<Scalar>(columns, expand_covariates<Scalar>(select_rows(data.log_depths),
                                                                        count - columns.cols(), knot_count));
    }
    basis_ = compute_orthonormal_basis<Scalar>(columns);
    variance_ratio_ = estimate_variance_ratio(adjust(response).col(0));
    if (variance_ratio_ > 0) basis_ = compute_orthonormal_basis<Scalar>(whiten(std::move(columns)));
  }

  /// The indices in the data. All other indices are positions in this list.
  [[nodiscard]] const Indices& rows() const { return rows_; }
  /// The samples of each subject. Independent samples are subjects of one sample.
  [[nodiscard]] const std::vector<Indices>& subjects() const { return subjects_; }
  /// An orthonormal basis of the whitened fixed effects.
  [[nodiscard]] const Matrix& basis() const { return basis_; }
  [[nodiscard]] Index degrees_of_freedom() const { return basis_.rows() - basis_.cols(); }

  [[nodiscard]] Matrix select_rows(const BasicMatrixView<Scalar>& columns) const {
    return generate_matrix<Scalar>(std::ssize(rows_), columns.cols(),
                                   [&](Index i, Index j) { return columns(rows_[i], j); });
  }

  /// The whitened generalised least squares residuals of `columns`, which have a row for every sample of the
  /// data. A column that the null model determines becomes exactly zero.
  [[nodiscard]] Matrix adjust(const BasicMatrixView<Scalar>& columns) const {
    Matrix residuals = select_rows(columns);
    for (Index j = 0; j < residuals.cols(); ++j) residuals.col(j).array() -= Scalar{residuals(0, j)};
    residuals = whiten(std::move(residuals));
    const Vector squares = residuals.colwise().squaredNorm();
    add_product(residuals, basis_, compute_product(basis_.transpose(), residuals), -1);
    for (Index j = 0; j < residuals.cols(); ++j) {
      if (residuals.col(j).squaredNorm() <= 1e-18 * squares[j]) residuals.col(j).setZero();
    }
    return residuals;
  }

  /// The sum of values[i] * values[k] over the ordered pairs of distinct samples of one subject.
  [[nodiscard]] double sum_pair_products(const Eigen::Ref<const Vector>& values) const {
    double total = 0;
    for (const Indices& members : subjects_) {
      double sum = 0;
      for (const Index i : members) {
        total += 2 * sum * values[i];
        sum += values[i];
      }
    }
    return total;
  }

  [[nodiscard]] double count_pairs() const { return sum_pair_products(Vector::Ones(std::ssize(rows_))); }

 private:
  /// The variance between subjects over that within them, by the method of moments.
  [[nodiscard]] double estimate_variance_ratio(const Vector& residuals) const {
    constexpr double max_correlation = 0.99;
    const double variance = residuals.squaredNorm() / static_cast<double>(residuals.size());
    const double pair_count = count_pairs();
    if (pair_count == 0 || variance == 0) return 0;
    const double correlation =
        std::clamp(sum_pair_products(residuals) / pair_count / variance, 0.0, max_correlation);
    return correlation / (1 - correlation);
  }

  /// Subtracts the fraction of each subject's mean that leaves its samples uncorrelated.
  [[nodiscard]] Matrix whiten(Matrix columns) const {
    if (variance_ratio_ == 0) return columns;
    for (const Indices& members : subjects_) {
      const auto size = static_cast<double>(members.size());
      const double weight = (1 - 1 / std::sqrt(1 + size * variance_ratio_)) / size;
      for (Index j = 0; j < columns.cols(); ++j) {
        double sum = 0;
        for (const Index i : members) sum += columns(i, j);
        for (const Index i : members) columns(i, j) -= weight * sum;
      }
    }
    return columns;
  }

  Indices rows_;
  std::vector<Indices> subjects_;
  Matrix basis_;
  double variance_ratio_ = 0;
};

}  // namespace lichen::detail::compositional
