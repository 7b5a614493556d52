#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <lichen/data/outcome.hpp>
#include <lichen/gp/training.hpp>
#include <lichen/saved/kernels.hpp>
#include <lichen/saved/matrices.hpp>
#include <lichen/saved/standardisation.hpp>

namespace lichen::detail {

template <>
struct SavedForm<Variances> {
  using T = Variances;
  static auto fields() {
    return std::tuple(Field{"signal", &T::signal_variance}, Field{"noise", &T::noise_variance},
                      Field{"log_marginal_likelihood", &T::log_marginal_likelihood});
  }
  static void check(const T& variances) {
    for (const double variance : {variances.signal_variance, variances.noise_variance}) {
      require(variance >= 0 && std::isfinite(variance), DiagnosticCode::out_of_range, "model",
              "a signal or noise variance is {:g}, expected a finite value of at least 0", variance);
    }
  }
};

template <>
struct SavedForm<Convergence::Status> : SavedByName<convergence_names> {};

template <>
struct SavedForm<Convergence> {
  using T = Convergence;
  static auto fields() {
    return std::tuple(Field{"status", &T::status}, Field{"iterations", &T::iteration_count},
                      Field{"evaluations", &T::evaluation_count});
  }
};

/// Omits the inducing points, which are saved as the model's points.
template <Double Scalar>
struct SavedForm<BasicGpTraining<Scalar>> {
  using T = BasicGpTraining<Scalar>;
  static auto fields() {
    return std::tuple(Field{"kernel", &T::kernel}, Field{"variances", &T::variances},
                      Field{"convergence", &T::convergence});
  }
};

/// Stores only the codes, so that the file contains no subject IDs.
template <>
struct SavedForm<Labels> {
  static std::string kind() { return "classes"; }
  static Indices to_stored(const Labels& labels) { return labels.codes(); }
};

template <>
struct SavedForm<Outcome> {
  using T = Outcome;
  static std::string kind() { return "outcome"; }
  static auto fields() {
    return std::tuple(Field{"trait", &T::trait}, Field{"subjects", &T::subjects},
                      Field{"covariates", &T::covariates});
  }
};

/// A sparse model's LatentFunction, with both factors as packed lower triangles, and the response's scale.
template <Double Scalar>
struct SparsePosterior {
  Standardisation scale;
  BasicVector<Scalar> weights;
  std::vector<double> explained_factor;
  std::vector<double> inducing_factor;
  double jitter;
};

template <Double Scalar>
struct SavedForm<SparsePosterior<Scalar>> {
  using T = SparsePosterior<Scalar>;
  static std::string kind() { return "posterior"; }
  static auto fields() {
    return std::tuple(Field{"scale", &T::scale}, Field{"weights", &T::weights},
                      Field{"explained", &T::explained_factor}, Field{"restored", &T::inducing_factor},
                      Field{"jitter", &T::jitter});
  }
};

}  // namespace lichen::detail
