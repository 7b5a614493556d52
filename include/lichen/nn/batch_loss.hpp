#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <boost/random/normal_distribution.hpp>

#include <lichen/nn/architecture.hpp>
#include <lichen/nn/inputs.hpp>
#include <lichen/nn/likelihood.hpp>

namespace lichen::detail::nn {

/// The negative evidence lower bound per sample (Ish-Horowicz 2022, 2.46), estimated on a batch:
///
///     mean over the batch of -E_q log p(y | f)  +  kl_scale * KL(q || N(0, I)).
///
/// It uses the local reparameterisation trick (Kingma, Salimans and Welling 2015): drawing the outputs f per
/// sample gives a lower variance than one draw of the weights per batch.
template <Real Scalar>
class BatchLoss {
  using Data = DataScalar<Scalar>;

 public:
  /// `kl_scale` is the KL weight divided by the number of training samples.
  BatchLoss(Architecture<Scalar> network, TrainingInputs<Scalar> inputs, const Outcome& outcome,
            double kl_scale)
      : network_(std::move(network)),
        inputs_(std::move(inputs)),
        likelihood_(make_likelihood<Data>(outcome)),
        targets_(encode_targets<Data>(likelihood_, outcome)),
        kl_scale_(kl_scale) {}

  /// A non-null `gradient` is set, and enables dropout. Equal values of `noise_seed` give equal draws.
  double operator()(const BasicVector<Scalar>& parameters, std::span<const Index> batch, Seed noise_seed,
                    BasicVector<Scalar>* gradient) {
    network_.update_weights(parameters, weights_);
    const Blocks shards = partition_batch(std::ssize(batch));
    shard_states_.resize(std::max<std::size_t>(shard_states_.size(), shards.count()));
    const double sample_weight = 1 / static_cast<double>(batch.size());
    parallel_for(shards.count(), [&](Index shard) {
      ShardState& state = shard_states_[shard];
      state.loss = 0;
      state.gradient.setZero(gradient != nullptr ? parameters.size() : 0);
      const Blocks passes{shards[shard].size, network_.pass_size()};
      for (Index p = 0; p < passes.count(); ++p) {
        const Index first = shards[shard].begin + passes[p].begin;
        accumulate_pass(batch.subspan(first, passes[p].size), derive_seed(noise_seed, "pass", first),
                        sample_weight, state);
      }
    });
    double loss = 0;
    for (Index shard = 0; shard < shards.count(); ++shard) loss += sample_weight * shard_states_[shard].loss;
    if (gradient != nullptr) {
      gradient->swap(shard_states_[0].gradient);
      const Blocks chunks = partition_parameters(shards.count() > 1 ? gradient->size() : 0);
      parallel_for(chunks.count(), [&](Index chunk) {
        const auto [first, size] = chunks[chunk];
        for (Index shard = 1; shard < shards.count(); ++shard)
          gradient->segment(first, size) += shard_states_[shard].gradient.segment(first, size);
      });
    }
    return loss + accumulate_kl_divergence(parameters, gradient);
  }

 private:
  struct alignas(64) ShardState {
    Workspace<Scalar> workspace;
    BasicVector<Scalar> gradient;
    double loss = 0;
  };

  /// 1, 2, 4 or 8 shards, each large enough to amortise a task and the reduction of its gradient. The
  /// partition does not depend on the thread count.
  [[nodiscard]] Blocks partition_batch(Index sample_count) const {
    const Index min_shard_cost = std::max<Index>(1'000'000, 64 * network_.parameter_count());
    const std::size_t shard_count =
        std::clamp<Index>(sample_count * network_.multiplication_count() / min_shard_cost, 1, 8);
    return {sample_count, Blocks{sample_count, static_cast<Index>(std::bit_floor(shard_count))}.count()};
  }

  void accumulate_pass(std::span<const Index> samples, Seed noise_seed, double sample_weight,
                       ShardState& state) const {
    const bool is_training = state.gradient.size() > 0;
    Workspace<Scalar>& workspace = state.workspace;
    Scalar* const input_buffer = network_.begin_pass(workspace, std::ssize(samples),
                                                     is_training ? std::optional(noise_seed) : std::nullopt);
    workspace.external_inputs = inputs_.get_cache();
    if (workspace.external_inputs != nullptr && network_.prefers_external_inputs()) {
      for (const Index sample : samples)
        workspace.sample_offsets.push_back(sample * network_.input_shape().size());
    } else {
      inputs_.gather_samples(samples, input_buffer);
    }
    network_.forward(weights_, workspace);
    network_.compute_variances(weights_, workspace);
    RandomStream random(noise_seed, "outputs");
    const Index output_count = network_.output_count();
    std::vector<double> f(output_count);
    // The derivatives of f with respect to its variance.
    std::vector<double> variance_derivatives(output_count);
    for (Index i = 0; i < workspace.sample_count; ++i) {
      for (Index k = 0; k < output_count; ++k) {
        const double sd = std::sqrt(workspace.variances[i * output_count + k]);
        const double normal = sd > 0 ? boost::random::normal_distribution<Data>()(random) : 0;
        f[k] = workspace.activations.back()[i * output_count + k] + sd * normal;
        variance_derivatives[k] = sd > 0 ? normal / (2 * sd) : 0;
      }
      state.loss += compute_loss_and_gradient(likelihood_, targets_[samples[i]], f);
      for (Index k = 0; k < output_count; ++k) {
        // Flushes tiny gradients, which would become subnormal, and so slow, in the backward pass.
        const double gradient = std::abs(f[k]) < 1e-15 ? 0 : sample_weight * f[k];
        workspace.gradients[i * output_count + k] = static_cast<Scalar>(gradient);
        workspace.variance_gradients[i * output_count + k] =
            static_cast<Scalar>(gradient * variance_derivatives[k]);
      }
    }
    if (is_training) network_.backpropagate_to_weights(weights_, workspace, state.gradient.data());
  }

  /// Returns kl_scale * KL, where KL = sum of (m^2 + s^2 - 1) / 2 - log s, and adds its gradient. Also
  /// converts the gradients with respect to s^2 to those with respect to log s.
  double accumulate_kl_divergence(const BasicVector<Scalar>& parameters,
                                  BasicVector<Scalar>* gradient) const {
    double divergence = 0;
    for (Index k = 0; k < network_.log_sd_range().size; ++k) {
      const Index m = network_.mean_range().begin + k;
      const Index s = network_.log_sd_range().begin + k;
      const double mean = parameters[m];
      const double variance = weights_.values[s];
      divergence += (mean * mean + variance - 1) / 2 - parameters[s];
      if (gradient == nullptr) continue;
      (*gradient)[m] += static_cast<Scalar>(kl_scale_ * mean);
      (*gradient)[s] = static_cast<Scalar>(2 * variance * (*gradient)[s] + kl_scale_ * (variance - 1));
    }
    return kl_scale_ * divergence;
  }

  Architecture<Scalar> network_;
  TrainingInputs<Scalar> inputs_;
  NetworkLikelihood likelihood_;
  BasicVector<Data> targets_;
  double kl_scale_;
  Weights<Scalar> weights_;
  std::vector<ShardState> shard_states_;
};

}  // namespace lichen::detail::nn
