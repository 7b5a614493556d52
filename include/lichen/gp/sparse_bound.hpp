#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <lichen/core/memory.hpp>
#include <lichen/gp/latent.hpp>
#include <lichen/gp/preconditioner.hpp>
#include <lichen/gp/training.hpp>
#include <lichen/linalg/cholesky.hpp>

namespace lichen::detail {

/// Titsias's (2009) collapsed bound for the covariance signal * (K + ratio I) and m inducing points Z:
///
///     log N(y | 0, signal (V'V + ratio I)) - tr(K - V'V) / (2 ratio),   V = inverse(L) K_zx,   L L' = K_zz.
///
/// With fixed effects, the first term is the density of y's contrasts: the restricted likelihood.
///
/// The value takes one pass over blocks of samples and the gradient another, so the memory is O(m^2) plus one
/// block per thread. A block's kernel values and products use Scalar. Their sums over blocks and the m x m
/// algebra use double.
template <Real Scalar>
class SparseBound {
 public:
  using Matrix = PromotedMatrix<Scalar>;
  using Vector = PromotedVector<Scalar>;

  /// x and y must outlive this object. `effects` has orthonormal columns, to which y is orthogonal.
  SparseBound(BasicAnyKernel<Scalar> kernel, const BasicSampleMatrix<Scalar>& x, const Vector& y,
              BasicSamplePairs<Scalar> inducing, double ratio, double relative_jitter,
              const Matrix& effects = {})
      : kernel_(std::move(kernel)),
        x_(x),
        y_(y),
        effects_(effects.cols() > 0 ? Block(effects.template cast<Scalar>()) : Block(y.size(), 0)),
        inducing_(std::move(inducing)),
        ratio_(ratio),
        relative_jitter_(std::max(relative_jitter, gp_limits<Scalar>.min_inducing_jitter *
                                                       std::sqrt(static_cast<double>(point_count())))),
        blocks_{x.rows(), std::max<Index>(480, point_count())},
        cached_pairs_(point_count() * x.rows() <= max_cached_pair_count ? blocks_.count() : 0),
        prior_(factor_prior()),
        statistics_(compute_statistics()),
        posterior_(Matrix::Identity(point_count(), point_count()) + compute_projected_products() / ratio),
        whitened_mean_(posterior_.solve(statistics_.response_products) / ratio) {}

  /// The bound. An unset `signal` takes its maximum-likelihood value.
  [[nodiscard]] Variances compute_variances(std::optional<double> signal = std::nullopt) const {
    const double log_determinant =
        static_cast<double>(observation_count()) * std::log(ratio_) + posterior_.log_determinant();
    return compute_gaussian_evidence(observation_count(), compute_quadratic_form(),
                                     log_determinant + compute_residual_trace() / ratio_, ratio_, signal);
  }

  /// The bound and its gradient, at the maximum-likelihood signal variance.
  [[nodiscard]] GpEvidence<Scalar> compute_evidence() const {
    const Variances variances = compute_variances();
    const double signal = variances.signal_variance;
    const Matrix shrinkage = Matrix::Identity(point_count(), point_count()) - posterior_.inverse();
    Gradient gradient = compute_cross_gradient(shrinkage, signal);

    Matrix whitened = shrinkage - statistics_.products / ratio_;
    add_product(whitened, whitened_mean_, whitened_mean_.transpose(), -1 / signal);
    Matrix prior_derivative = prior_.unwhiten(std::move(whitened /= 2));
    prior_derivative.diagonal().array() += relative_jitter_ * prior_derivative.diagonal().mean();
    BasicKernelGradient<Scalar> prior_gradient =
        kernel_.gradient(inducing_, convert_scalar<Scalar>(std::move(prior_derivative)));
    gradient.add({2 * convert_scalar<double>(std::move(prior_gradient.points)), prior_gradient.parameters});

    const double ratio_gradient =
        ((compute_quadratic_form() - whitened_mean_.squaredNorm()) / signal -
         static_cast<double>(observation_count()) + shrinkage.trace() + compute_residual_trace() / ratio_) /
        2;
    GpEvidence<Scalar> evidence{variances, Vector(gradient.parameters.size() + 1 + gradient.points.size())};
    evidence.gradient << gradient.parameters, ratio_gradient, gradient.points.reshaped();
    return evidence;
  }

  [[nodiscard]] LatentFunction<Scalar> compute_posterior(double signal) const {
    const Matrix whitener = prior_.inverse_lower();
    const double mean_variance = convert_scalar<double>(kernel_.diagonal(inducing_.x())).mean();
    return {kernel_,
            inducing_.x(),
            signal,
            convert_scalar<Scalar>(prior_.solve_upper(whitened_mean_)),
            convert_scalar<Scalar>(whitener),
            convert_scalar<Scalar>(posterior_.solve_lower(whitener)),
            signal * (relative_jitter_ * mean_variance + prior_.jitter())};
  }

 private:
  using Block = BasicMatrix<Scalar>;
  using Pairs = BasicSamplePairs<Scalar>;
  using Factor = BasicCholesky<Promoted<Scalar>>;

  static constexpr bool is_preconditioned = std::same_as<Scalar, float>;
  /// Up to this many pairs, the first pass caches its distances or kernel values for the second.
  static constexpr Index max_cached_pair_count = 10'000'000;

  /// The sufficient statistics V V', V y, V Q and tr K, where Q is `effects_`.
  struct Statistics {
    Matrix products{};
    Vector response_products{};
    Matrix effect_products{};
    double kernel_trace = 0;

    void add(Statistics other) {
      if (products.size() == 0) {
        *this = std::move(other);
        return;
      }
      products += other.products;
      response_products += other.response_products;
      effect_products += other.effect_products;
      kernel_trace += other.kernel_trace;
    }
  };

  struct Gradient {
    Matrix points{};
    Vector parameters{};

    void add(Gradient other) {
      if (points.size() + parameters.size() == 0) {
        *this = std::move(other);
        return;
      }
      points += other.points;
      parameters += other.parameters;
    }
  };

  [[nodiscard]] Index point_count() const { return inducing_.x().rows(); }
  [[nodiscard]] Index observation_count() const { return y_.size() - effects_.cols(); }

  /// y' inverse(V'V + ratio I) y.
  [[nodiscard]] double compute_quadratic_form() const {
    return (y_.squaredNorm() - statistics_.response_products.dot(whitened_mean_)) / ratio_;
  }

  /// tr(K - V'V).
  [[nodiscard]] double compute_residual_trace() const {
    return std::max(statistics_.kernel_trace - statistics_.products.trace(), 0.0);
  }

  /// V (I - Q Q') V'.
  [[nodiscard]] Matrix compute_projected_products() const {
    Matrix products = statistics_.products;
    if (effects_.cols() > 0)
      add_product(products, statistics_.effect_products, statistics_.effect_products.transpose(), -1);
    return products;
  }

  /// Projecting out the effects adds this matrix times Q' to the bound's derivative in K_zx.
  [[nodiscard]] Matrix compute_effect_coefficients(double signal) const {
    Matrix coefficients(point_count(), effects_.cols());
    for (Index j = 0; j < coefficients.cols(); ++j) {
      const Vector column = statistics_.effect_products.col(j);
      const Vector whitened = posterior_.solve(column) + column.dot(whitened_mean_) / signal * whitened_mean_;
      coefficients.col(j) = prior_.solve_upper(whitened) / ratio_;
    }
    return coefficients;
  }

  /// Whether K_zx K_xz may be summed first and whitened once. That multiplies its rounding error by the
  /// condition number of K_zz, and the result must stay below 1e-8 of the noise variance.
  [[nodiscard]] bool can_defer_whitening() const {
    if constexpr (is_preconditioned) {
      return true;
    } else {
      const double variance = kernel_.diagonal(inducing_.x()).maxCoeff();
      const double limit = 1e-8 * ratio_ / (1e-16 * static_cast<double>(point_count()) * variance * variance);
      return x_.rows() > 2 * point_count() &&
             prior_.lower().diagonal().cwiseInverse().squaredNorm() < limit &&
             prior_.inverse_lower().squaredNorm() < limit;
    }
  }

  /// Factors K_zz with jitter, and for float initialises `preconditioner_`.
  [[nodiscard]] Factor factor_prior() {
    Matrix gram = convert_scalar<double>(kernel_.values(inducing_));
    const double variance = gram.diagonal().mean();
    require(variance > 0, DiagnosticCode::constant_input, "kernel",
            "the kernel is 0 at all {} inducing points, expected a positive variance. Increase `inducing` or "
            "use another kernel",
            point_count());
    gram.diagonal().array() += relative_jitter_ * variance;
    if constexpr (is_preconditioned) {
      Factor factor(gram);
      preconditioner_.emplace(std::move(gram), factor);
      return factor;
    } else {
      return Factor(std::move(gram));
    }
  }

  /// The block U of both passes: K_zx, preconditioned for float.
  [[nodiscard]] Block compute_cross(const Pairs& pairs) const {
    if constexpr (is_preconditioned) {
      return preconditioner_->apply(kernel_.values(pairs));
    } else {
      return kernel_.values(pairs);
    }
  }

  /// The factor F with V = inverse(F) U.
  [[nodiscard]] const Factor& get_cross_factor() const {
    return preconditioner_ ? preconditioner_->remainder() : prior_;
  }

  /// Sums over the blocks in an order that is independent of the thread count. The blocks form up to 64 fixed
  /// chunks, which run in batches of one chunk per thread.
  template <std::movable Sums>
  [[nodiscard]] Sums sum_blocks(const std::function<void(Range, const Pairs&, Sums&)>& add_block) const {
    const Blocks chunks{blocks_.count(), Blocks{blocks_.count(), 64}.count()};
    const Blocks batches{chunks.count(), get_thread_count()};
    const PointMode mode = inducing_.has_trainable_points() ? PointMode::trainable : PointMode::fixed;
    Sums total;
    for (Index batch = 0; batch < batches.count(); ++batch) {
      std::vector<Sums> partial_sums(batches[batch].size);
      parallel_for(batches[batch].size, [&](Index offset) {
        const Range chunk = chunks[batches[batch].begin + offset];
        for (Index block = chunk.begin; block < chunk.end(); ++block) {
          std::optional<Pairs> uncached;
          std::optional<Pairs>& pairs = cached_pairs_.empty() ? uncached : cached_pairs_[block];
          if (!pairs) pairs.emplace(inducing_.x(), slice_rows<Scalar>(x_, blocks_[block]), mode);
          add_block(blocks_[block], *pairs, partial_sums[offset]);
        }
      });
      for (Sums& partial_sum : partial_sums) total.add(std::move(partial_sum));
    }
    return total;
  }

  /// Adds one block's terms to the statistics. Only the lower triangle of `products` is updated.
  void add_statistics(const Block& cross, Range rows, Statistics& sums) const {
    const auto response = y_.middleRows(rows.begin, rows.size);
    if constexpr (std::same_as<Scalar, double>) {
      add_lower_product(sums.products, cross, cross.transpose());
      add_product(sums.response_products, cross, response);
      if (effects_.cols() > 0)
        add_product(sums.effect_products, cross, effects_.middleRows(rows.begin, rows.size));
    } else {
      Block products = Block::Zero(point_count(), point_count());
      add_lower_product(products, cross, cross.transpose());
      for (Index j = 0; j < point_count(); ++j) {
        const Index size = point_count() - j;
        sums.products.col(j).tail(size) += products.col(j).tail(size).template cast<double>();
      }
      sums.response_products +=
          convert_scalar<double>(compute_product(cross, Block(response.template cast<Scalar>())));
      if (effects_.cols() > 0) {
        sums.effect_products +=
            convert_scalar<double>(compute_product(cross, effects_.middleRows(rows.begin, rows.size)));
      }
    }
  }

  /// The first pass.
  [[nodiscard]] Statistics compute_statistics() const {
    raise_mmap_threshold();
    const bool defers_whitening = can_defer_whitening();
    auto total = sum_blocks<Statistics>([&](Range rows, const Pairs& pairs, Statistics& sums) {
      if (sums.products.size() == 0) {
        sums = {Matrix::Zero(point_count(), point_count()), Vector::Zero(point_count()),
                Matrix::Zero(point_count(), effects_.cols())};
      }
      Block cross = compute_cross(pairs);
      if constexpr (!is_preconditioned) {
        if (!defers_whitening) cross = prior_.solve_lower(std::move(cross));
      }
      add_statistics(cross, rows, sums);
      sums.kernel_trace += convert_scalar<double>(kernel_.diagonal(pairs.y())).sum();
    });
    mirror_lower(total.products);
    if (!defers_whitening) return total;
    const Factor& factor = get_cross_factor();
    return {factor.whiten(std::move(total.products)), factor.solve_lower(total.response_products),
            effects_.cols() > 0 ? factor.solve_lower(total.effect_products) : Matrix(), total.kernel_trace};
  }

  /// The second pass: the gradient through K_zx and the diagonal of K. The bound's derivative in K_zx is
  ///
  ///     inverse(L') shrinkage V / ratio + weights residuals' / (signal ratio) + effect_coefficients Q'.
  [[nodiscard]] Gradient compute_cross_gradient(const Matrix& shrinkage, double signal) const {
    const Factor& factor = get_cross_factor();
    Matrix unwhitened = factor.unwhiten(shrinkage / ratio_);
    if constexpr (is_preconditioned) unwhitened = preconditioner_->apply_transposed(std::move(unwhitened));
    const Block coefficients = convert_scalar<Scalar>(std::move(unwhitened));
    const Block effect_coefficients = convert_scalar<Scalar>(compute_effect_coefficients(signal));
    const BasicVector<Scalar> weights = convert_scalar<Scalar>(prior_.solve_upper(whitened_mean_));
    const BasicVector<Scalar> cross_weights =
        is_preconditioned ? BasicVector<Scalar>(convert_scalar<Scalar>(factor.solve_upper(whitened_mean_)))
                          : weights;
    return sum_blocks<Gradient>([&](Range rows, const Pairs& pairs, Gradient& sums) {
      const Block cross = compute_cross(pairs);
      const Vector residuals = y_.segment(rows.begin, rows.size) -
                               convert_scalar<double>(compute_product(cross.transpose(), cross_weights));
      Block derivative(point_count(), rows.size);
      for (Index i = 0; i < rows.size; ++i)
        derivative.col(i) = static_cast<Scalar>(residuals[i] / (signal * ratio_)) * weights;
      add_product(derivative, coefficients, cross);
      if (effects_.cols() > 0)
        add_product(derivative, effect_coefficients, effects_.middleRows(rows.begin, rows.size).transpose());
      BasicKernelGradient<Scalar> gradient = kernel_.gradient(pairs, std::move(derivative));
      gradient.parameters += kernel_.diagonal_gradient(
          pairs.y(), BasicVector<Scalar>::Constant(rows.size, static_cast<Scalar>(-0.5 / ratio_)));
      sums.add({convert_scalar<double>(std::move(gradient.points)), std::move(gradient.parameters)});
    });
  }

  BasicAnyKernel<Scalar> kernel_;
  const BasicSampleMatrix<Scalar>& x_;
  const Vector& y_;
  Block effects_;
  Pairs inducing_;
  double ratio_;
  double relative_jitter_;
  Blocks blocks_;
  mutable std::vector<std::optional<Pairs>> cached_pairs_;
  std::optional<CrossPreconditioner<Scalar>> preconditioner_;
  /// The factor L of K_zz.
  Factor prior_;
  Statistics statistics_;
  /// The factor of B = I + V (I - Q Q') V' / ratio.
  Factor posterior_;
  /// inverse(B) V y / ratio.
  Vector whitened_mean_;
};

}  // namespace lichen::detail
