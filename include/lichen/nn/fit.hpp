#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <utility>

#include <lichen/nn/predictive.hpp>
#include <lichen/nn/training.hpp>
#include <lichen/stats/gaussian.hpp>
#include <lichen/stats/predictive_interval.hpp>

namespace lichen {

/// A trained network. It is immutable, and copies share their weights.
///
/// `posterior` and the gradients refer to the target output. By default that is output 0: the mean of a
/// numeric response, in the response's units, or the first logit. `targeting` selects another.
template <Real WeightScalar>
class NetworkFit {
  using Data = detail::nn::DataScalar<WeightScalar>;
  using Matrix = BasicMatrix<Data>;
  using Vector = BasicVector<Data>;
  using SampleMatrix = BasicSampleMatrix<Data>;

 public:
  /// The type of the weights and activations.
  using Scalar = WeightScalar;
  /// The flat parameter vector.
  using Parameters = BasicVector<Scalar>;

  /// The index of the output that determines the noise variance of a numeric response.
  static constexpr Index variance_output = 1;

  /// Called by NeuralNetwork and the model loader.
  NetworkFit(detail::nn::Architecture<Scalar> network, Parameters parameters, InputScaling scaling,
             NetworkLikelihood likelihood, TrainingHistory history = {}) {
    require_size("likelihood", "outputs", likelihood.output_count(), network.output_count());
    require_finite("parameters", parameters);
    detail::nn::Weights<Scalar> weights;
    network.update_weights(parameters, weights);
    state_ =
        std::make_shared<const State>(State{std::move(network), std::move(parameters), std::move(weights),
                                            std::move(scaling), likelihood, std::move(history)});
  }

  /// For each layer, each unit's weights and then the biases. For a Bayesian last layer these are the means,
  /// and the log standard deviations follow in the same order.
  [[nodiscard]] const Parameters& parameters() const { return state_->parameters; }
  /// The transformation of the inputs.
  [[nodiscard]] const InputScaling& scaling() const { return state_->scaling; }
  /// The distribution of the response given the outputs.
  [[nodiscard]] const NetworkLikelihood& likelihood() const { return state_->likelihood; }
  /// The losses of each epoch, and the validation split.
  [[nodiscard]] const TrainingHistory& history() const { return state_->history; }
  /// Whether early stopping ended the training.
  [[nodiscard]] bool converged() const { return history().stopped_early; }
  /// The number of input features.
  [[nodiscard]] Index features() const { return network().input_shape().size(); }
  /// The number of inputs of the last layer.
  [[nodiscard]] Index hidden_feature_count() const { return network().hidden_feature_count(); }

  /// A copy whose target is `output`.
  [[nodiscard]] NetworkFit targeting(Index output) const {
    require_between("output", output, 0, network().output_count() - 1);
    NetworkFit copy = *this;
    copy.target_ = output;
    return copy;
  }

  /// The predictive mean of a numeric response, or one column of probabilities per class.
  [[nodiscard]] Matrix predict(const SampleMatrix& x) const {
    const Index class_count = likelihood().class_count;
    Matrix predictions(x.rows(), std::max<Index>(class_count, 1));
    for_each_sample(x, [&](Index i, const Outputs& f) {
      if (class_count == 0) {
        predictions(i, 0) = likelihood().scale.mean + likelihood().scale.sd * f.means[0];
      } else if (class_count == 2) {
        predictions(i, 1) = compute_mean_logistic(f.means[0], f.sds[0] * f.sds[0]);
        predictions(i, 0) = 1 - predictions(i, 1);
      } else {
        const std::vector<Data> probabilities = detail::nn::compute_expected_softmax(f.means, f.sds);
        for (Index k = 0; k < class_count; ++k) predictions(i, k) = probabilities[k];
      }
    });
    return predictions;
  }

  /// Central intervals that include the noise and the posterior uncertainty of its variance and of the mean.
  [[nodiscard]] PredictiveInterval predict_interval(const SampleMatrix& x, double level = 0.95) const {
    require(likelihood().class_count == 0, DiagnosticCode::wrong_trait_type, "model",
            "the network predicts {} classes, expected a numeric trait for a predictive interval",
            likelihood().class_count);
    require_interval_level(level);
    Matrix mean(x.rows(), 1);
    Matrix sd(x.rows(), 1);
    Matrix low(x.rows(), 1);
    Matrix high(x.rows(), 1);
    const Standardisation scale = likelihood().scale;
    for_each_sample(x, [&](Index i, const Outputs& f) {
      const double noise_variance = detail::nn::compute_expected_noise_variance(f.means[1], f.sds[1]);
      const double radius =
          scale.sd * detail::nn::compute_interval_radius(f.sds[0], f.means[1], f.sds[1], level);
      mean(i) = scale.mean + scale.sd * f.means[0];
      sd(i) = scale.sd * std::sqrt(f.sds[0] * f.sds[0] + noise_variance);
      low(i) = mean(i) - radius;
      high(i) = mean(i) + radius;
    });
    return {std::move(mean), std::move(sd), std::move(low), std::move(high)};
  }

  /// Posterior predictive draws of the response or the class code. Each of the `count` columns uses one draw
  /// of the last layer.
  [[nodiscard]] Matrix draw(const SampleMatrix& x, Index count, Seed seed = default_seed) const {
    require(count >= 0, DiagnosticCode::out_of_range, "count", "`count` is {}, expected at least 0", count);
    const Matrix h = hidden_features(x);
    std::vector<Matrix> outputs;
    outputs.reserve(network().output_count());
    for (Index k = 0; k < network().output_count(); ++k)
      outputs.push_back(compute_output_posterior(h, k, {}).draw(count, derive_seed(seed, "last layer", k)));
    Matrix draws(x.rows(), count);
    parallel_for(count, [&](Index d) {
      RandomStream random(seed, "network draw", d);
      std::vector<Data> f(outputs.size());
      for (Index i = 0; i < x.rows(); ++i) {
        for (std::size_t k = 0; k < f.size(); ++k) f[k] = outputs[k](i, d);
        draws(i, d) = detail::nn::draw_response(likelihood(), f, random);
      }
    });
    return draws;
  }

  /// H: the inputs of the last layer, with one row per sample.
  [[nodiscard]] Matrix hidden_features(const SampleMatrix& x) const {
    Matrix h(x.rows(), hidden_feature_count());
    for_each_pass(x, [&](Range rows, const Workspace& workspace) {
      const Scalar* values = network().get_hidden_features(workspace);
      for (Index i = rows.begin; i < rows.end(); ++i) {
        for (Index j = 0; j < h.cols(); ++j) h(i, j) = *values++;
      }
    });
    return h;
  }

  /// The target output's posterior, N([H 1] m, B B') with B = [H 1] diag(s) (Ish-Horowicz 2022, 4.23 and
  /// 4.24).
  [[nodiscard]] Gaussian posterior(const SampleMatrix& x) const {
    return compute_output_posterior(hidden_features(x), target_, get_target_scale());
  }

  /// The scaled `rows` of `x`, one sample per column. Implements DifferentiableModel.
  [[nodiscard]] BasicMatrix<Scalar> inputs(const SampleMatrix& x, Range rows) const {
    require(rows.begin >= 0 && rows.size >= 0 && rows.end() <= x.rows(), DiagnosticCode::out_of_range, "rows",
            "`rows` is [{}, {}), expected a range within [0, {})", rows.begin, rows.end(), x.rows());
    BasicMatrix<Scalar> points(x.cols(), rows.size);
    detail::nn::load_scaled_rows(x, scaling(), rows, points.data());
    return points;
  }

  /// A function that replaces each column of scaled inputs by the gradient of the target output's posterior
  /// mean. It owns a workspace, so each thread needs its own. Implements DifferentiableModel.
  [[nodiscard]] std::function<void(BasicMatrix<Scalar>&)> differentiator(bool is_guided) const {
    return [fit = *this, workspace = Workspace(), is_guided](BasicMatrix<Scalar>& points) mutable {
      fit.compute_input_gradients(points, workspace, is_guided);
    };
  }

 private:
  friend struct detail::SavedForm<NetworkFit>;

  using Workspace = detail::nn::Workspace<Scalar>;

  struct State {
    detail::nn::Architecture<Scalar> network;
    Parameters parameters;
    detail::nn::Weights<Scalar> weights;
    InputScaling scaling;
    NetworkLikelihood likelihood;
    TrainingHistory history;
  };

  /// The marginal posteriors of one sample's outputs.
  struct Outputs {
    std::vector<Data> means, sds;
  };

  [[nodiscard]] const detail::nn::Architecture<Scalar>& network() const { return state_->network; }
  [[nodiscard]] Standardisation get_target_scale() const {
    return target_ == 0 ? likelihood().scale : Standardisation{};
  }

  template <std::invocable<Range, const Workspace&> Visitor>
  void for_each_pass(const SampleMatrix& x, const Visitor& visit) const {
    require_size("x", "features", x.cols(), network().input_shape().size());
    const Blocks passes{x.rows(), network().pass_size()};
    parallel_for_with<Workspace>({}, passes.count(), [&](Index pass, Workspace& workspace) {
      detail::nn::load_scaled_rows(x, scaling(), passes[pass],
                                   network().begin_pass(workspace, passes[pass].size));
      network().forward(state_->weights, workspace);
      network().compute_variances(state_->weights, workspace);
      visit(passes[pass], workspace);
    });
  }

  void for_each_sample(const SampleMatrix& x, const std::function<void(Index, const Outputs&)>& visit) const {
    const Index output_count = network().output_count();
    for_each_pass(x, [&](Range rows, const Workspace& workspace) {
      Outputs f{std::vector<Data>(output_count), std::vector<Data>(output_count)};
      for (Index i = 0; i < rows.size; ++i) {
        for (Index k = 0; k < output_count; ++k) {
          f.means[k] = workspace.activations.back()[i * output_count + k];
          f.sds[k] = std::sqrt(workspace.variances[i * output_count + k]);
          require(
              std::isfinite(f.means[k] + f.sds[k]), DiagnosticCode::numerical_failure, "x",
              "the prediction for row {} overflows: the sample is far outside the range of the training data",
              rows.begin + i);
        }
        visit(rows.begin + i, f);
      }
    });
  }

  [[nodiscard]] Gaussian compute_output_posterior(const Matrix& h, Index output,
                                                  const Standardisation& scale) const {
    const Index width = hidden_feature_count();
    Matrix factor = join_columns(h, Matrix::Ones(h.rows(), 1));
    Vector mean = Vector::Constant(h.rows(), scale.mean);
    for (Index j = 0; j <= width; ++j) {
      const Index weight_index = j < width ? output * width + j : network().output_count() * width + output;
      mean += scale.sd * parameters()[network().mean_range().begin + weight_index] * factor.col(j);
      factor.col(j) *= network().is_bayesian()
                           ? scale.sd * std::exp(parameters()[network().log_sd_range().begin + weight_index])
                           : 0;
    }
    return Gaussian::with_factor(std::move(mean), std::move(factor));
  }

  void compute_input_gradients(BasicMatrix<Scalar>& points, Workspace& workspace, bool is_guided) const {
    require_size("points", "rows", points.rows(), network().input_shape().size());
    const Blocks passes{points.cols(), network().pass_size()};
    const Index output_count = network().output_count();
    for (Index p = 0; p < passes.count(); ++p) {
      Scalar* const first = &points(0, passes[p].begin);
      const Index sample_count = passes[p].size;
      std::copy_n(first, sample_count * points.rows(), network().begin_pass(workspace, sample_count));
      network().forward(state_->weights, workspace);
      for (Index i = 0; i < sample_count * output_count; ++i)
        workspace.gradients[i] = i % output_count == target_ ? static_cast<Scalar>(get_target_scale().sd) : 0;
      network().backpropagate_to_input(state_->weights, workspace, is_guided);
      std::copy_n(workspace.gradients.data(), sample_count * points.rows(), first);
    }
    // The weights of a constant feature are untrained, so its gradient is meaningless.
    for (Index j = 0; j < points.rows(); ++j) {
      if (scaling().factors[j] == 0) points.row(j).setZero();
    }
  }

  std::shared_ptr<const State> state_;
  Index target_ = 0;
};

}  // namespace lichen
