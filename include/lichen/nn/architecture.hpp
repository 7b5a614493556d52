#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include <lichen/nn/affine.hpp>
#include <lichen/nn/elementwise.hpp>
#include <lichen/nn/spatial.hpp>

namespace lichen::detail::nn {

/// The parameters in the form that passes read: log standard deviations are converted to variances.
template <Real Scalar>
struct Weights {
  BasicVector<Scalar> values;
  /// In the layout of Stage::pack_parameters.
  BasicVector<Scalar> packed;
};

/// The buffers of one thread for one pass.
template <Real Scalar>
struct Workspace {
  Index sample_count = 0;
  /// Set in training only.
  std::optional<Seed> noise_seed;
  /// The input, which the caller fills, and then each stage's output. The last holds the output means.
  std::vector<BasicVector<Scalar>> activations;
  /// If `sample_offsets` is not empty, samples are read from `external_inputs` instead of activations[0].
  const Scalar* external_inputs = nullptr;
  Indices sample_offsets;
  /// The squared hidden features, and the output variances.
  BasicVector<Scalar> squares, variances;
  /// The gradients with respect to the output means before a backward pass, and to the input after it.
  BasicVector<Scalar> gradients;
  BasicVector<Scalar> next_gradients, variance_gradients, square_gradients;
  Scratch<Scalar> scratch;
};

/// A sequence of stages that ends in a dense output layer. It contains no weights.
///
/// A Bayesian last layer has independent weights N(m, s^2), so for hidden features h an output is normal with
/// mean m' [h 1] and variance (s^2)' [h^2 1]: two applications of one affine map. The log s follow all other
/// parameters.
template <Real Scalar>
class Architecture {
 public:
  /// Throws at the first of `layers` that takes the parameter count above `max_parameter_count`.
  Architecture(ImageShape input_shape, const Layers& layers, Index output_count, bool is_bayesian,
               Index max_parameter_count = std::numeric_limits<Index>::max())
      : input_shape_(input_shape), layers_(layers), is_bayesian_(is_bayesian) {
    require_tensor_shape("image", "input", input_shape);
    for (std::size_t i = 0; i < layers.size(); ++i) {
      try {
        std::visit([this](auto specification) { this->add_layer(specification); }, layers[i]);
        require(parameter_offsets_.back() <= max_parameter_count, DiagnosticCode::limit_exceeded, "layers",
                "the network has {} parameters up to this layer, expected at most {}",
                parameter_offsets_.back(), max_parameter_count);
      } catch (const InputError& error) {
        throw_input_error(error.code(), "layers", "layer {}: {}", i + 1, error.what());
      }
    }
    add_layer(layer::Dense{output_count});
    require_memory("layers", sizeof(Scalar) * static_cast<double>(activation_count_), "a forward pass",
                   "Use narrower layers");
  }

  [[nodiscard]] const ImageShape& input_shape() const { return input_shape_; }
  [[nodiscard]] const Layers& layers() const { return layers_; }
  [[nodiscard]] Index hidden_feature_count() const { return last_stage().input.size(); }
  [[nodiscard]] Index output_count() const { return last_stage().output.size(); }
  [[nodiscard]] bool is_bayesian() const { return is_bayesian_; }
  /// The indices of the last layer's means in the parameter vector.
  [[nodiscard]] Range mean_range() const {
    return {parameter_offsets_[stages_.size() - 1], last_stage().parameter_count()};
  }
  /// The indices of its log standard deviations. Empty unless it is Bayesian.
  [[nodiscard]] Range log_sd_range() const {
    return {mean_range().end(), is_bayesian_ ? mean_range().size : 0};
  }
  [[nodiscard]] Index parameter_count() const { return log_sd_range().end(); }
  [[nodiscard]] Index multiplication_count() const { return multiplication_count_; }
  /// Whether the first layer is dense and so narrow that copying its input would cost more than its product.
  [[nodiscard]] bool prefers_external_inputs() const {
    return !layers_.empty() && std::holds_alternative<layer::Dense>(layers_[0]) &&
           stages_[0]->output.size() <= 32;
  }
  /// The number of samples whose activations fit the L2 cache.
  [[nodiscard]] Index pass_size() const {
    return std::clamp<Index>(131'072 / (input_shape_.size() + activation_count_), 1, max_pass_size);
  }

  [[nodiscard]] BasicVector<Scalar> make_initial_parameters(Seed seed) const {
    BasicVector<Scalar> parameters(parameter_count());
    for (Index s = 0; s < std::ssize(stages_); ++s) {
      RandomStream random(seed, "initial weights", s);
      stages_[s]->initialise_parameters(parameters.data() + parameter_offsets_[s], random);
    }
    std::fill_n(parameters.data() + log_sd_range().begin, log_sd_range().size, Scalar{-3});
    return parameters;
  }

  void update_weights(const BasicVector<Scalar>& parameters, Weights<Scalar>& weights) const {
    require_size("parameters", "values", parameters.size(), parameter_count());
    weights.values.resize(parameters.size());
    const Blocks chunks = partition_parameters(parameters.size());
    parallel_for(chunks.count(), [&](Index chunk) {
      std::copy_n(&parameters[chunks[chunk].begin], chunks[chunk].size, &weights.values[chunks[chunk].begin]);
    });
    weights.packed.resize(parameters.size());
    for (Index i = log_sd_range().begin; i < log_sd_range().end(); ++i)
      weights.values[i] = std::exp(2 * parameters[i]);
    const auto pack_stage = [&](const Stage<Scalar>& stage, Index offset) {
      stage.pack_parameters(weights.values.data() + offset, weights.packed.data() + offset);
    };
    for (std::size_t s = 0; s < stages_.size(); ++s) pack_stage(*stages_[s], parameter_offsets_[s]);
    if (is_bayesian_) pack_stage(last_stage(), log_sd_range().begin);
  }

  /// Initialises `workspace` for at most pass_size() samples, and returns its input buffer.
  Scalar* begin_pass(Workspace<Scalar>& workspace, Index sample_count,
                     std::optional<Seed> noise_seed = {}) const {
    workspace.sample_count = sample_count;
    workspace.noise_seed = noise_seed;
    workspace.sample_offsets.clear();
    if (!workspace.activations.empty()) return workspace.activations[0].data();
    Index max_width = input_shape_.size();
    workspace.activations.emplace_back(pass_size() * input_shape_.size());
    for (const auto& stage : stages_) {
      workspace.activations.emplace_back(pass_size() * stage->output.size());
      max_width = std::max(max_width, stage->output.size());
    }
    for (auto* buffer : {&workspace.gradients, &workspace.next_gradients})
      buffer->resize(pass_size() * max_width);
    for (auto* buffer : {&workspace.squares, &workspace.square_gradients})
      buffer->resize(pass_size() * hidden_feature_count());
    for (auto* buffer : {&workspace.variances, &workspace.variance_gradients})
      buffer->setZero(pass_size() * output_count());
    return workspace.activations[0].data();
  }

  [[nodiscard]] const Scalar* get_hidden_features(const Workspace<Scalar>& workspace) const {
    return workspace.activations[stages_.size() - 1].data();
  }

  void forward(const Weights<Scalar>& weights, Workspace<Scalar>& workspace) const {
    for (Index s = 0; s < std::ssize(stages_); ++s) stages_[s]->forward(make_pass(s, weights, workspace));
  }

  /// Call after `forward`. The variances of an ordinary last layer remain zero.
  void compute_variances(const Weights<Scalar>& weights, Workspace<Scalar>& workspace) const {
    if (!is_bayesian_) return;
    const Scalar* const h = get_hidden_features(workspace);
    std::transform(h, h + workspace.sample_count * hidden_feature_count(), workspace.squares.data(),
                   [](Scalar value) { return value * value; });
    last_stage().forward(make_variance_pass(weights, workspace));
  }

  /// Adds the gradient with respect to weights.values to `gradient`.
  void backpropagate_to_weights(const Weights<Scalar>& weights, Workspace<Scalar>& workspace,
                                Scalar* gradient) const {
    const Index last = std::ssize(stages_) - 1;
    for (Index s = last; s >= 0 && parameter_offsets_[s + 1] > 0; --s) {
      const bool needs_input_gradient = parameter_offsets_[s] > 0;
      stages_[s]->backward(make_pass(s, weights, workspace),
                           {.output = workspace.gradients.data(),
                            .input = needs_input_gradient ? workspace.next_gradients.data() : nullptr,
                            .parameters = gradient + parameter_offsets_[s],
                            .scratch = &workspace.scratch});
      workspace.gradients.swap(workspace.next_gradients);
      if (s < last || !is_bayesian_) continue;
      last_stage().backward(make_variance_pass(weights, workspace),
                            {.output = workspace.variance_gradients.data(),
                             .input = needs_input_gradient ? workspace.square_gradients.data() : nullptr,
                             .parameters = gradient + log_sd_range().begin,
                             .scratch = &workspace.scratch});
      const Scalar* const h = get_hidden_features(workspace);
      const Index value_count = needs_input_gradient ? workspace.sample_count * hidden_feature_count() : 0;
      for (Index i = 0; i < value_count; ++i)
        workspace.gradients[i] += 2 * h[i] * workspace.square_gradients[i];
    }
  }

  void backpropagate_to_input(const Weights<Scalar>& weights, Workspace<Scalar>& workspace,
                              bool is_guided) const {
    for (Index s = std::ssize(stages_) - 1; s >= 0; --s) {
      stages_[s]->backward(make_pass(s, weights, workspace), {.output = workspace.gradients.data(),
                                                              .input = workspace.next_gradients.data(),
                                                              .is_guided = is_guided,
                                                              .scratch = &workspace.scratch});
      workspace.gradients.swap(workspace.next_gradients);
    }
  }

 private:
  void add_layer(layer::Dense dense) { add_stage<AffineStage<Scalar>>(dense); }
  void add_layer(layer::Pooling pooling) { add_stage<PoolingStage<Scalar>>(pooling); }
  void add_layer(layer::Activation activation) { add_stage<ActivationStage<Scalar>>(activation); }
  void add_layer(layer::Dropout dropout) { add_stage<DropoutStage<Scalar>>(dropout); }
  void add_layer(layer::Convolution convolution) {
    if (convolution.padded) add_stage<PaddingStage<Scalar>>(convolution);
    add_stage<AffineStage<Scalar>>(convolution);
  }

  template <std::derived_from<Stage<Scalar>> StageType, std::convertible_to<Layer> Specification>
  void add_stage(Specification specification) {
    stages_.push_back(std::make_shared<const StageType>(stages_.empty() ? input_shape_ : last_stage().output,
                                                        specification));
    parameter_offsets_.push_back(parameter_offsets_.back() + last_stage().parameter_count());
    activation_count_ += last_stage().output.size();
    multiplication_count_ += last_stage().multiplication_count();
  }

  [[nodiscard]] const Stage<Scalar>& last_stage() const { return *stages_.back(); }

  Pass<Scalar> make_pass(Index s, const Weights<Scalar>& weights, Workspace<Scalar>& workspace) const {
    const bool is_external = s == 0 && !workspace.sample_offsets.empty();
    return {.sample_count = workspace.sample_count,
            .parameters = weights.values.data() + parameter_offsets_[s],
            .packed_parameters = weights.packed.data() + parameter_offsets_[s],
            .input = is_external ? workspace.external_inputs : workspace.activations[s].data(),
            .output = workspace.activations[s + 1].data(),
            .noise_seed =
                workspace.noise_seed.transform([s](Seed seed) { return derive_seed(seed, "stage", s); }),
            .sample_offsets = is_external ? workspace.sample_offsets : std::span<const Index>()};
  }

  Pass<Scalar> make_variance_pass(const Weights<Scalar>& weights, Workspace<Scalar>& workspace) const {
    return {.sample_count = workspace.sample_count,
            .parameters = weights.values.data() + log_sd_range().begin,
            .packed_parameters = weights.packed.data() + log_sd_range().begin,
            .input = workspace.squares.data(),
            .output = workspace.variances.data()};
  }

  ImageShape input_shape_;
  Layers layers_;
  bool is_bayesian_;
  std::vector<std::shared_ptr<const Stage<Scalar>>> stages_;
  /// The offset of each stage's parameters, followed by the end offset of the last stage's.
  Indices parameter_offsets_{0};
  /// Totals over the stages, per sample.
  Index activation_count_ = 0;
  Index multiplication_count_ = 0;
};

}  // namespace lichen::detail::nn
