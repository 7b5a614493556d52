#pragma once

#include <cmath>
#include <concepts>
#include <numbers>
#include <utility>
#include <vector>

#include <lichen/compositional/estimates.hpp>
#include <lichen/compositional/factors.hpp>
#include <lichen/core/random.hpp>

namespace lichen::detail::compositional {

/// The variational factors of the residual covariance: q(sigma_t^2) q(rho_tk, eta_tk | sigma_t^2) for each
/// response t and each k before it in the order, q(tau) and q(lambda). Updates take the expected scatter
/// matrix of the residuals.
template <Double Scalar>
class VariationalCovariance {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  VariationalCovariance(Indices order, double degrees_of_freedom)
      : order_(std::move(order)),
        degrees_of_freedom_(degrees_of_freedom),
        edges_(order_.size()),
        edge_weights_(Matrix::Zero(size(), size())),
        noise_(order_.size(), Gamma<Scalar>{noise_shape(), noise_shape()}) {
    for (Index i = 0; i < size(); ++i) edges_[order_[i]].resize(i);
  }

  [[nodiscard]] const Indices& order() const { return order_; }

  /// The expected precision matrix of the residuals.
  [[nodiscard]] Matrix compute_precision() const {
    Matrix expected = compute_residual_precision(edge_weights_, compute_noise_precisions());
    for_each_edge([&](Index k, Index t, const SpikeAndSlab<Scalar>& edge) {
      expected(k, k) +=
          compute_scaled_square(edge, t) - noise_[t].mean() * edge_weights_(k, t) * edge_weights_(k, t);
    });
    return expected;
  }

  /// One pass over the edges into response t.
  void update_edges(Index t, const Matrix& scatter) {
    const double log_tau = tau_.mean_log();
    // The slab's variance is in units of sigma_t^2, so the update is made in those units.
    const double inverse_sd = std::sqrt(noise_[t].mean());
    for (Index i = 0; i < std::ssize(edges_[t]); ++i) {
      const Index k = order_[i];
      SpikeAndSlab<Scalar>& edge = edges_[t][i];
      edge = SlabUpdate<Scalar>(scatter(k, k), tau_.mean(), log_tau)(
          inverse_sd * compute_edge_linear_term(scatter, edge_weights_, k, t), edge_rate_.mean_logit());
      edge.mean /= inverse_sd;
      edge_weights_(k, t) = edge.first_moment();
    }
  }

  void update_noise(Index t, const Matrix& scatter) {
    double sum = tau_.mean() + compute_residual_sum_of_squares(scatter, edge_weights_, t);
    for (Index i = 0; i < std::ssize(edges_[t]); ++i) {
      const Index k = order_[i];
      const double square = edge_weights_(k, t) * edges_[t][i].mean;
      sum += (square - edge_weights_(k, t) * edge_weights_(k, t)) * scatter(k, k) + tau_.mean() * square;
    }
    noise_[t] = {noise_shape(), sum / 2};
  }

  void update_tau() {
    tau_ = {Priors<Scalar>::tau.shape + Priors<Scalar>::noise_shape * static_cast<double>(size()) +
                compute_expected_edge_count() / 2,
            Priors<Scalar>::tau.rate + compute_noise_precisions().sum() / 2};
    for_each_edge([&](Index /*k*/, Index t, const SpikeAndSlab<Scalar>& edge) {
      tau_.rate += compute_scaled_square(edge, t) / 2;
    });
  }

  void update_edge_rate() {
    edge_rate_ =
        InclusionRate<Scalar>(Priors<Scalar>::edge_odds, compute_expected_edge_count(), pair_count());
  }

  /// The expected log likelihood, and these factors' terms of the ELBO.
  [[nodiscard]] double compute_elbo(const Matrix& scatter) const {
    const double log_tau = tau_.mean_log();
    double sum = -compute_precision().cwiseProduct(scatter).sum() / 2 -
                 tau_.compute_divergence(Priors<Scalar>::tau) +
                 edge_rate_.compute_elbo(compute_expected_edge_count(), pair_count());
    for (const Gamma<Scalar>& noise : noise_) {
      sum +=
          degrees_of_freedom_ * (noise.mean_log() - std::log(2 * std::numbers::pi)) / 2 -
          noise.compute_divergence(Priors<Scalar>::noise_shape, tau_.mean() / 2, log_tau - std::numbers::ln2);
    }
    for_each_edge([&](Index /*k*/, Index t, const SpikeAndSlab<Scalar>& edge) {
      sum += edge.compute_indicator_entropy() + (edge.probability * (1 + std::log(edge.variance) + log_tau) -
                                                 tau_.mean() * compute_scaled_square(edge, t)) /
                                                    2;
    });
    return sum;
  }

  void write_estimates(Estimates<Scalar>& estimates) const {
    for_each_edge([&](Index k, Index t, const SpikeAndSlab<Scalar>& edge) {
      estimates.set_edge(k, t, edge.probability);
    });
    estimates.set_precision(compute_precision());
  }

  /// Draws the edge indicators, and sets the other covariance parameters to their means.
  void draw_parameters(Parameters<Scalar>& parameters, RandomStream& random) const {
    parameters.edge_weights.setZero(size(), size());
    for_each_edge([&](Index k, Index t, const SpikeAndSlab<Scalar>& edge) {
      if (random.uniform() < edge.probability) parameters.edge_weights(k, t) = edge.mean;
    });
    parameters.noise_precisions = compute_noise_precisions();
    parameters.tau = tau_.mean();
  }

 private:
  template <std::invocable<Index, Index, const SpikeAndSlab<Scalar>&> Visit>
  void for_each_edge(const Visit& visit) const {
    for (const Index t : order_) {
      for (Index i = 0; i < std::ssize(edges_[t]); ++i) visit(order_[i], t, edges_[t][i]);
    }
  }

  [[nodiscard]] Index size() const { return std::ssize(order_); }
  [[nodiscard]] double pair_count() const { return static_cast<double>(size() * (size() - 1)) / 2; }

  /// There is no term for the edges, because their prior and their factor both scale with sigma^2.
  [[nodiscard]] double noise_shape() const { return Priors<Scalar>::noise_shape + degrees_of_freedom_ / 2; }

  [[nodiscard]] Vector compute_noise_precisions() const {
    Vector means(size());
    for (Index t = 0; t < size(); ++t) means[t] = noise_[t].mean();
    return means;
  }

  [[nodiscard]] double compute_expected_edge_count() const {
    double sum = 0;
    for_each_edge(
        [&](Index /*k*/, Index /*t*/, const SpikeAndSlab<Scalar>& edge) { sum += edge.probability; });
    return sum;
  }

  /// The mean of rho^2 / sigma_t^2.
  [[nodiscard]] double compute_scaled_square(const SpikeAndSlab<Scalar>& edge, Index t) const {
    return edge.probability * (noise_[t].mean() * edge.mean * edge.mean + edge.variance);
  }

  Indices order_;
  double degrees_of_freedom_;
  /// For each response, an edge from each response that precedes it in order_.
  std::vector<std::vector<SpikeAndSlab<Scalar>>> edges_;
  Matrix edge_weights_;
  std::vector<Gamma<Scalar>> noise_;
  Gamma<Scalar> tau_ = Priors<Scalar>::tau;
  InclusionRate<Scalar> edge_rate_{Priors<Scalar>::edge_odds};
};

}  // namespace lichen::detail::compositional
