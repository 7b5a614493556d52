#pragma once

#include <optional>

#include <lichen/core/random.hpp>
#include <lichen/nn/layers.hpp>
#include <lichen/optim/adam.hpp>

namespace lichen {

/// How the weights of the output layer are estimated.
enum class LastLayer {
  bayesian,  ///< Independent normal weights, with a standard normal prior.
  ordinary   ///< Point estimates, as in the hidden layers.
};

/// The options of NeuralNetwork. The defaults are those of Ish-Horowicz (2022, chapter 4, section 5.6).
struct NetworkOptions {
  /// The hidden layers. If empty, the last layer is fitted to the input features.
  Layers layers = dense_layers({8, 8, 8});
  /// The image shape of each sample's features, for convolution and pooling.
  std::optional<ImageShape> image{};
  /// The type of the output layer.
  LastLayer last_layer = LastLayer::bayesian;
  /// Whether each feature, or each channel of an image, is scaled to mean 0 and variance 1.
  bool standardise = true;
  /// Added to each feature's standard deviation before standardising, as a multiple of their root mean
  /// square. It limits the weight of rare features. Unset selects 0, except in `run_network_analysis`.
  std::optional<double> scale_floor{};
  /// The number of trailing columns that are covariates, which `scale_floor` ignores.
  Index covariate_count = 0;
  /// The weight of the KL divergence in the loss. 1 gives the evidence lower bound.
  double kl_weight = 0.3;
  /// The optimiser. Weight decay does not apply to a Bayesian last layer, which has a prior.
  AdamOptions adam{};
  /// The maximum number of epochs.
  Index epochs = 300;
  /// The batch size. 0 selects 1/64 of the training samples, clamped to [16, 256].
  Index batch = 0;
  /// The fraction of samples used to select the best epoch. With 0, the last epoch is selected.
  double validation_share = 0.1;
  /// Early stopping: the number of epochs without a lower validation loss. 0 disables it.
  Index patience = 30;
  /// Seeds the initial weights, the validation split, the batches and the noise.
  Seed seed = default_seed;

  /// Throws InputError if a field is out of range.
  void check() const {
    adam.check();
    require_between("scale_floor", scale_floor.value_or(0), 0, 1e6);
    require_between("kl_weight", kl_weight, 0, 1e6);
    require_between("epochs", epochs, 1, 1'000'000);
    require(batch >= 0, DiagnosticCode::out_of_range, "batch", "`batch` is {}, expected at least 0", batch);
    require_between("validation_share", validation_share, 0, 0.9);
    require(patience >= 0, DiagnosticCode::out_of_range, "patience", "`patience` is {}, expected at least 0",
            patience);
  }
};

}  // namespace lichen
