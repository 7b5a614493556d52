#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <variant>

#include <lichen/gp/classification.hpp>
#include <lichen/gp/regression.hpp>
#include <lichen/saved/file.hpp>
#include <lichen/saved/gp_parts.hpp>

// An exact posterior takes O(n^2) space, and prediction needs the samples in any case. So a file stores the
// data and the hyperparameters, and loading recomputes the posterior.

namespace lichen::detail {

/// The values of `mean` at the first 16 points. They identify the function when it is supplied for loading.
template <Double Scalar>
std::optional<BasicVector<Scalar>> compute_mean_signature(const BasicMeanFunction<Scalar>& mean,
                                                          const BasicSampleMatrix<Scalar>& points) {
  if (!mean) return std::nullopt;
  return compute_prior_mean<Scalar>(mean,
                                    slice_rows<Scalar>(points, {0, std::min<Index>(points.rows(), 16)}));
}

/// Throws unless `mean` reproduces the saved signature at the model's points.
template <Double Scalar>
void require_same_mean(const BasicMeanFunction<Scalar>& mean, const BasicSampleMatrix<Scalar>& points,
                       const std::optional<BasicVector<Scalar>>& signature) {
  require(points.rows() > 0 && points.cols() > 0, DiagnosticCode::malformed_file, "model",
          "the Gaussian process has {} points and {} features, expected at least 1 of each", points.rows(),
          points.cols());
  require(!signature || mean, DiagnosticCode::missing_input, "mean",
          "the model was fitted with a mean function, which a file cannot store. Pass the same function as "
          "LoadOptions::mean");
  require(signature || !mean, DiagnosticCode::incompatible_options, "mean",
          "`mean` is set, but the model was fitted without a mean function. Leave it unset");
  if (!signature) return;
  const BasicVector<Scalar> values = *compute_mean_signature<Scalar>(mean, points);
  require(values.size() == signature->size() && values.isApprox(*signature, 1e-9),
          DiagnosticCode::invalid_value, "mean",
          "`mean` differs from the mean function with which the model was fitted");
}

template <Double Scalar>
struct SavedForm<BasicGpFit<Scalar>> {
  using T = BasicGpFit<Scalar>;
  /// The outcome of an exact model, or the posterior of a sparse one.
  using Conditioning = std::variant<Outcome, SparsePosterior<Scalar>>;

  static std::string kind() { return "gp"; }
  static auto fields() {
    return std::tuple(
        Field{"training", &T::training}, Field{"points", [](const T& fit) { return fit.latent_.points; }},
        Field{"mean",
              [](const T& fit) { return compute_mean_signature<Scalar>(fit.mean_, fit.latent_.points); }},
        Field{"given", get_conditioning});
  }

  static T make(const LoadOptions& options, BasicGpTraining<Scalar> training,
                const BasicSampleMatrix<Scalar>& points,
                const std::optional<BasicVector<Scalar>>& mean_signature, const Conditioning& conditioning) {
    require_same_mean<Scalar>(options.mean, points, mean_signature);
    if (const Outcome* outcome = std::get_if<Outcome>(&conditioning)) {
      require_exact_memory(points.rows());
      return {std::move(training), points, *outcome, {.mean = options.mean}};
    }
    const auto& sparse = std::get<SparsePosterior<Scalar>>(conditioning);
    require(sparse.weights.size() == points.rows(), DiagnosticCode::size_mismatch, "model",
            "the sparse posterior has {} weights, expected {}", sparse.weights.size(), points.rows());
    training.inducing_points = points;
    LatentFunction<Scalar> latent{training.kernel,
                                  points,
                                  training.variances.signal_variance,
                                  sparse.weights,
                                  unpack_lower_triangle(sparse.explained_factor, points.rows()),
                                  unpack_lower_triangle(sparse.inducing_factor, points.rows()),
                                  sparse.jitter};
    return {std::move(training), options.mean, sparse.scale, std::move(latent)};
  }

 private:
  static Conditioning get_conditioning(const T& fit) {
    if (fit.outcome_) return Conditioning(std::in_place_type<Outcome>, *fit.outcome_);
    const LatentFunction<Scalar>& latent = fit.latent_;
    return SparsePosterior<Scalar>{fit.response_.scale, latent.weights,
                                   pack_lower_triangle(latent.explained_factor),
                                   pack_lower_triangle(latent.inducing_factor), latent.jitter};
  }
};

template <Double Scalar>
struct SavedForm<BasicGpClassifierFit<Scalar>> {
  using T = BasicGpClassifierFit<Scalar>;

  static std::string kind() { return "gp-classifier"; }
  static auto fields() {
    return std::tuple(
        Field{"training", &T::training}, Field{"points", [](const T& fit) { return fit.points_; }},
        Field{"mean", [](const T& fit) { return compute_mean_signature<Scalar>(fit.mean_, fit.points_); }},
        Field{"outcome", &T::outcome_});
  }

  static T make(const LoadOptions& options, BasicGpTraining<Scalar> training,
                const BasicSampleMatrix<Scalar>& points,
                const std::optional<BasicVector<Scalar>>& mean_signature, const Outcome& outcome) {
    require_same_mean<Scalar>(options.mean, points, mean_signature);
    return {std::move(training), points, outcome, {.mean = options.mean}};
  }
};

}  // namespace lichen::detail
