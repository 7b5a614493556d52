#pragma once

#include <algorithm>
#include <cmath>

#include <lichen/nn/stage.hpp>
#include <lichen/stats/logistic.hpp>

namespace lichen::detail::nn {

template <Real Scalar>
class ActivationStage final : public Stage<Scalar> {
 public:
  ActivationStage(ImageShape shape, layer::Activation kind) : Stage<Scalar>(shape, shape), kind_(kind) {}

  void forward(const Pass<Scalar>& pass) const override {
    const auto apply = [&](const auto& function) {
      std::transform(pass.input, pass.input + pass.sample_count * this->input.size(), pass.output, function);
    };
    switch (kind_) {
      // This comparison propagates NaN to the loss, where it is detected.
      case layer::Activation::relu:
        return apply([](Scalar x) { return x < 0 ? 0 : x; });
      case layer::Activation::tanh:
        return apply([](Scalar x) { return std::tanh(x); });
      case layer::Activation::sigmoid:
        return apply([](Scalar x) { return logistic(x); });
      case layer::Activation::softplus:
        return apply([](Scalar x) { return softplus(x); });
    }
  }

  /// Each derivative is computed from the output y.
  void backward(const Pass<Scalar>& pass, const Gradients<Scalar>& gradients) const override {
    const auto apply = [&](const auto& function) {
      std::transform(pass.output, pass.output + pass.sample_count * this->input.size(), gradients.output,
                     gradients.input, function);
    };
    switch (kind_) {
      case layer::Activation::relu:
        if (gradients.is_guided)
          return apply([](Scalar y, Scalar gradient) { return y > 0 && gradient > 0 ? gradient : 0; });
        return apply([](Scalar y, Scalar gradient) { return y > 0 ? gradient : 0; });
      case layer::Activation::tanh:
        return apply([](Scalar y, Scalar gradient) { return gradient * (1 - y * y); });
      case layer::Activation::sigmoid:
        return apply([](Scalar y, Scalar gradient) { return gradient * y * (1 - y); });
      case layer::Activation::softplus:
        return apply([](Scalar y, Scalar gradient) { return -gradient * std::expm1(-y); });
    }
  }

 private:
  layer::Activation kind_;
};

/// Inverted dropout (Srivastava et al. 2014). The backward pass regenerates the mask from the seed.
template <Real Scalar>
class DropoutStage final : public Stage<Scalar> {
 public:
  DropoutStage(ImageShape shape, layer::Dropout dropout) : Stage<Scalar>(shape, shape), rate_(dropout.rate) {
    require(rate_ >= 0 && rate_ < 1, DiagnosticCode::out_of_range, "layers",
            "the dropout rate is {:g}, expected at least 0 and below 1", rate_);
  }

  void forward(const Pass<Scalar>& pass) const override { apply_mask(pass, pass.input, pass.output); }
  void backward(const Pass<Scalar>& pass, const Gradients<Scalar>& gradients) const override {
    apply_mask(pass, gradients.output, gradients.input);
  }

 private:
  void apply_mask(const Pass<Scalar>& pass, const Scalar* source, Scalar* destination) const {
    const Index value_count = pass.sample_count * this->input.size();
    if (!pass.noise_seed) {
      std::copy_n(source, value_count, destination);
      return;
    }
    RandomStream random(*pass.noise_seed, "dropout");
    const auto scale = static_cast<Scalar>(1 / (1 - rate_));
    for (Index i = 0; i < value_count; ++i)
      destination[i] = source[i] * scale * static_cast<Scalar>(random.uniform() >= rate_);
  }

  double rate_;
};

}  // namespace lichen::detail::nn
