#pragma once

#include <optional>

#include <lichen/core/names.hpp>

namespace lichen {

/// The linear map L from function values to effects, for centred X (Ish-Horowicz 2022, equations 4.11 to
/// 4.13).
enum class Projection {
  ridge,          ///< inverse(X'X + penalty I) X'
  pseudoinverse,  ///< The limit of the ridge projection as the penalty tends to zero.
  covariance      ///< X' / (n - 1)
};

/// The names of the Projection values.
inline constexpr EnumNames<Projection, 3> projection_names{"projection",
                                                           {"ridge", "pseudoinverse", "covariance"}};

/// The options of compute_effect_sizes.
struct ProjectionOptions {
  /// The map from function values to effects.
  Projection kind = Projection::ridge;
  /// Whether features are scaled to unit variance, so that effects are per standard deviation.
  bool standardise = true;
  /// The ridge penalty. If unset, it minimises the generalised cross-validation error of the mean of f.
  std::optional<double> penalty{};
};

/// The terms of the Kullback-Leibler divergence that a score includes.
enum class Divergence {
  quadratic,  ///< Only the quadratic term, as in the published RATE.
  whole       ///< Also the trace and log-determinant terms.
};

/// The names of the Divergence values.
inline constexpr EnumNames<Divergence, 2> divergence_names{"divergence", {"quadratic", "whole"}};

/// The options of RATE and GroupRATE.
struct RateOptions {
  /// Used only if the scores are computed from a model.
  ProjectionOptions projection{};
  /// The terms of the divergence to include.
  Divergence divergence = Divergence::quadratic;
  /// Whether a group's divergence is divided by its size, which removes the bias towards large groups
  /// (Ish-Horowicz 2022, equation 4.44).
  bool correct_for_size = true;
  /// The indices of features whose effects are conditioned to be zero. Only the other features are scored.
  Indices given{};
  /// Added to every variance, as a fraction of the mean variance, because the covariance is usually singular.
  double regularisation = 1e-8;
};

}  // namespace lichen
