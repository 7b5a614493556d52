#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <lichen/data/folds.hpp>
#include <lichen/nn/batch_loss.hpp>
#include <lichen/nn/options.hpp>

namespace lichen {

/// The record of a training run. A loss is the negative evidence lower bound per sample.
struct TrainingHistory {
  /// One per epoch.
  std::vector<double> training_losses{};
  /// One per epoch. Empty if there are no validation samples.
  std::vector<double> validation_losses{};
  /// The zero-based epoch whose weights the fit has.
  Index best_epoch = 0;
  /// Whether early stopping ended the training.
  bool stopped_early = false;
  /// The training and validation samples.
  Fold samples{};
};

namespace detail::nn {

/// Assigns a `fraction` of the subjects to validation, stratified by class or by the value of the response.
template <Double Scalar = double>
Fold make_validation_split(const Outcome& outcome, double fraction, Seed seed) {
  if (fraction == 0) return {all_indices(outcome.size()), {}};
  std::vector<Indices> units = outcome.group_by_subject(all_indices(outcome.size()));
  const Index unit_count = std::ssize(units);
  require(unit_count >= 2, DiagnosticCode::too_few_samples, "validation_share",
          "the number of samples or subjects is {}, expected at least 2 when `validation_share` is above 0",
          unit_count);
  RandomStream random(seed, "validation samples");
  random.shuffle(units);
  const BasicVector<Scalar> targets = encode_targets<Scalar>(make_likelihood<Scalar>(outcome), outcome);
  Indices order = all_indices(unit_count);
  std::ranges::sort(order, {}, [&](Index unit) { return std::pair(targets[units[unit][0]], unit); });
  const Index validation_count =
      std::clamp<Index>(std::llround(fraction * static_cast<double>(unit_count)), 1, unit_count - 1);
  std::vector<bool> is_validation(outcome.size());
  for (Index k = 0; k < validation_count; ++k) {
    for (const Index i : units[order[(2 * k + 1) * unit_count / (2 * validation_count)]])
      is_validation[i] = true;
  }
  return {find_indices(outcome.size(), [&](Index i) { return !is_validation[i]; }),
          find_indices(outcome.size(), [&](Index i) { return is_validation[i]; })};
}

inline void require_finite_loss(bool is_finite, Index epoch) {
  require(is_finite, DiagnosticCode::numerical_failure, "learning_rate",
          "the loss is not finite in epoch {}. Lower `learning_rate`, or standardise the inputs", epoch + 1);
}

/// Minibatch Adam with early stopping. Reads `history.samples`, fills the other fields, and returns the
/// parameters of the best epoch.
template <Real Scalar>
BasicVector<Scalar> train_parameters(const Architecture<Scalar>& network, BatchLoss<Scalar>& batch_loss,
                                     const NetworkOptions& options, TrainingHistory& history) {
  BasicVector<Scalar> parameters = network.make_initial_parameters(options.seed);
  BasicVector<Scalar> best_parameters = parameters;
  BasicVector<Scalar> gradient;
  Adam<Scalar> adam(parameters.size(), network.is_bayesian() ? network.mean_range().begin : parameters.size(),
                    options.adam);
  Indices order = history.samples.training;
  const Index sample_count = std::ssize(order);
  const Blocks batches{sample_count, options.batch > 0 ? std::min(options.batch, sample_count)
                                                       : std::clamp<Index>(sample_count / 64, 16, 256)};
  std::vector<double>& validation_losses = history.validation_losses;
  for (Index epoch = 0; epoch < options.epochs && !history.stopped_early; ++epoch) {
    RandomStream random(options.seed, "epoch", epoch);
    random.shuffle(order);
    double total_loss = 0;
    for (Index b = 0; b < batches.count(); ++b) {
      const Range batch = batches[b];
      total_loss +=
          static_cast<double>(batch.size) *
          batch_loss(parameters, std::span(order).subspan(batch.begin, batch.size), random(), &gradient);
      require_finite_loss(std::isfinite(total_loss), epoch);
      adam.step(std::span(parameters.data(), parameters.size()), std::span(gradient.data(), gradient.size()));
    }
    require_finite_loss(parameters.allFinite(), epoch);
    history.training_losses.push_back(total_loss / static_cast<double>(sample_count));
    if (!history.samples.held_out.empty()) {
      // Common random numbers, so that sampling noise does not select the best epoch.
      validation_losses.push_back(
          batch_loss(parameters, history.samples.held_out, derive_seed(options.seed, "validation"), nullptr));
      require_finite_loss(std::isfinite(validation_losses.back()), epoch);
    }
    if (validation_losses.empty() || validation_losses.back() <= validation_losses[history.best_epoch]) {
      history.best_epoch = epoch;
      best_parameters = parameters;
    }
    history.stopped_early = options.patience > 0 && epoch - history.best_epoch >= options.patience;
    report_progress(
        {"Training the network", history.stopped_early ? options.epochs : epoch + 1, options.epochs});
  }
  return best_parameters;
}

}  // namespace detail::nn
}  // namespace lichen
