#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <lichen/core/random.hpp>
#include <lichen/stats/cross_validation.hpp>

namespace lichen {

/// Additive feature attributions. A sample's values sum to its prediction minus the baseline.
struct ShapleyValues {
  /// One row per sample and one column per feature.
  Matrix values{};
  /// The mean prediction over the background distribution.
  double baseline = 0;
};

/// The options of sampled_shapley.
struct SampledShapleyOptions {
  /// The number of random feature orders per sample. The error decreases as its square root.
  Index permutation_count = 100;
  /// The column of the predictions to explain. std::nullopt selects the last: the positive class of two.
  std::optional<Index> output{};
  /// The seed of the feature orders and of the choice of background samples.
  Seed seed = default_seed;
};

/// Monte Carlo Shapley values of any model (Strumbelj and Kononenko 2014). The features of a background
/// sample are replaced by the explained sample's in random order, and each change in the prediction is
/// attributed to the replaced feature. All samples cycle through the same background samples, so the values
/// sum exactly to the prediction minus the baseline.
template <Double Scalar = double, Predictor Fitted>
ShapleyValues sampled_shapley(const Fitted& model, const std::type_identity_t<BasicSampleMatrix<Scalar>>& x,
                              const std::type_identity_t<BasicSampleMatrix<Scalar>>& background,
                              const SampledShapleyOptions& options = {}) {
  require_size("background", "features", background.cols(), x.cols());
  require(background.rows() > 0, DiagnosticCode::empty_input, "background",
          "`background` has 0 samples, expected at least 1");
  require_between("permutation_count", options.permutation_count, 1, 10'000'000);
  Indices reference_indices = all_indices(background.rows());
  RandomStream(options.seed, "shapley background").shuffle(reference_indices);
  reference_indices.resize(std::min(options.permutation_count, background.rows()));
  const BasicMatrix<Scalar> references = background.select_rows(reference_indices).dense();
  const BasicMatrix<Scalar> reference_predictions = model.predict(BasicSampleMatrix<Scalar>(references));
  const Index output = options.output.value_or(reference_predictions.cols() - 1);
  require_between("output", output, 0, reference_predictions.cols() - 1);

  const auto permutation_count = static_cast<double>(options.permutation_count);
  BasicMatrix<Scalar> values = BasicMatrix<Scalar>::Zero(x.rows(), x.cols());
  double baseline = 0;
  for (Index k = 0; k < options.permutation_count; ++k)
    baseline += reference_predictions(k % references.rows(), output) / permutation_count;
  parallel_for("Sampling Shapley values", x.rows(), [&](Index sample) {
    RandomStream random(options.seed, "shapley orders", sample);
    const BasicMatrix<Scalar> target = x.dense_rows({sample, 1});
    for (Index k = 0; k < options.permutation_count; ++k) {
      BasicMatrix<Scalar> current = references.row(k % references.rows());
      double previous = reference_predictions(k % references.rows(), output);
      // Skips the features on which both samples agree, which are the majority in a sparse table.
      Indices order = find_indices(x.cols(), [&](Index j) { return current(0, j) != target(0, j); });
      random.shuffle(order);
      const Blocks blocks{std::ssize(order), 128};
      for (Index block = 0; block < blocks.count(); ++block) {
        const std::span<const Index> replaced =
            std::span(order).subspan(blocks[block].begin, blocks[block].size);
        // Row `step` is the sample after the first step + 1 replacements of this block.
        BasicMatrix<Scalar> path(std::ssize(replaced), x.cols());
        for (Index j = 0; j < x.cols(); ++j) path.col(j).setConstant(current(0, j));
        for (Index step = 0; step < path.rows(); ++step) {
          const Index j = replaced[step];
          current(0, j) = target(0, j);
          path.col(j).tail(path.rows() - step).setConstant(target(0, j));
        }
        const BasicMatrix<Scalar> predictions = model.predict(BasicSampleMatrix<Scalar>(std::move(path)));
        for (Index step = 0; step < std::ssize(replaced); ++step) {
          const double prediction = predictions(step, output);
          values(sample, replaced[step]) += (prediction - previous) / permutation_count;
          previous = prediction;
        }
      }
    }
  });
  return {std::move(values), baseline};
}

}  // namespace lichen
