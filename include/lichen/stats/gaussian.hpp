#pragma once

#include <concepts>
#include <string_view>
#include <type_traits>
#include <utility>

#include <boost/random/normal_distribution.hpp>

#include <lichen/core/random.hpp>
#include <lichen/linalg/low_rank.hpp>
#include <lichen/linalg/sample_matrix.hpp>

namespace lichen {

/// A multivariate normal distribution, such as a posterior. It stores either the covariance, or a factor B of
/// the covariance B B', which may have far fewer columns than rows.
template <Real Scalar>
class BasicGaussian {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  /// Reads only the lower triangle of `covariance`.
  static BasicGaussian with_covariance(Vector mean, Matrix covariance) {
    require_size("covariance", "columns", covariance.cols(), covariance.rows());
    mirror_lower(covariance);
    for (Index i = 0; i < covariance.rows(); ++i) {
      require(!(covariance(i, i) < 0), DiagnosticCode::negative_value, "covariance",
              "`covariance` has the variance {:g} at index {}, expected at least 0", covariance(i, i), i);
    }
    return {std::move(mean), std::move(covariance), false};
  }

  /// The covariance is factor * factor'.
  static BasicGaussian with_factor(Vector mean, Matrix factor) {
    return {std::move(mean), std::move(factor), true};
  }

  /// The dimension.
  [[nodiscard]] Index size() const { return mean_.size(); }
  /// The mean vector.
  [[nodiscard]] const Vector& mean() const { return mean_; }
  /// The stored factor, or null if the covariance is stored.
  [[nodiscard]] const Matrix* get_if_factored() const { return is_factored_ ? &matrix_ : nullptr; }

  /// The diagonal of the covariance.
  [[nodiscard]] Vector variances() const {
    if (is_factored_) return matrix_.rowwise().squaredNorm();
    return matrix_.diagonal();
  }
  /// The covariance matrix.
  [[nodiscard]] Matrix covariance() const {
    return is_factored_ ? compute_row_products(matrix_) : evaluate_parallel(matrix_);
  }
  /// A matrix B whose product B B' is the covariance.
  [[nodiscard]] Matrix factor() const {
    return is_factored_ ? matrix_ : factor_semidefinite<Scalar>(matrix_);
  }

  /// The same distribution in another scalar type.
  template <Real Other>
  [[nodiscard]] BasicGaussian<Other> cast() const {
    return {mean_.template cast<Other>(), matrix_.template cast<Other>(), is_factored_};
  }

  /// `count` independent draws, one per column. Both scalar types use the same standard normal variates.
  [[nodiscard]] Matrix draw(Index count, Seed seed = default_seed) const {
    require(count >= 0, DiagnosticCode::out_of_range, "count", "`count` is {}, expected at least 0", count);
    const Matrix root = factor();
    Matrix normals(root.cols(), count);
    for (Index i = 0; i < count; ++i) {
      RandomStream random(seed, "gaussian draw", i);
      using Normal = boost::random::normal_distribution<std::common_type_t<Scalar, double>>;
      for (Scalar& value : normals.col(i)) value = static_cast<Scalar>(Normal()(random));
    }
    return compute_product(root, normals).colwise() + mean_;
  }

 private:
  template <Real Other>
  friend class BasicGaussian;

  BasicGaussian(Vector mean, Matrix matrix, bool is_factored)
      : mean_(std::move(mean)), matrix_(std::move(matrix)), is_factored_(is_factored) {
    const std::string_view parameter = is_factored ? "factor" : "covariance";
    require_size(parameter, "rows", matrix_.rows(), mean_.size());
    require_finite("mean", mean_);
    require_finite(parameter, matrix_);
  }

  Vector mean_;
  /// The factor or the covariance.
  Matrix matrix_;
  bool is_factored_;
};

/// A BasicGaussian of doubles.
using Gaussian = BasicGaussian<double>;

/// A fitted model whose `posterior(x)` is the distribution of its latent function at the rows of x.
template <class M, class Scalar = double>
concept GaussianModel = requires(const M& model, const BasicSampleMatrix<Scalar>& x) {
  { model.posterior(x) } -> std::convertible_to<Gaussian>;
};

}  // namespace lichen
