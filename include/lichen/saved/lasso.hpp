#pragma once

#include <string>
#include <tuple>

#include <lichen/lasso/group_lasso.hpp>
#include <lichen/saved/file.hpp>

namespace lichen::detail {

template <Double Scalar>
struct SavedForm<BasicLassoPath<Scalar>> {
  using T = BasicLassoPath<Scalar>;
  static T make_default() { return {}; }
  static auto fields() {
    return std::tuple(Field{"is_logistic", &T::is_logistic}, Field{"penalties", &T::penalties},
                      Field{"coefficients", &T::coefficients}, Field{"intercepts", &T::intercepts},
                      Field{"scores", &T::scores}, Field{"converged", &T::converged});
  }
  static void check(const T& path) {
    for (const Index step_count : {path.coefficients.rows(), path.scores.rows()})
      require_size("model", "lasso path steps", step_count, path.size());
    const Index output_count = path.is_logistic && path.output_count() > 2 ? path.output_count() : 1;
    require_size("model", "lasso path steps", std::ssize(path.intercepts), path.size() * output_count);
    require_size("model", "lasso coefficients", path.coefficients.cols(),
                 path.feature_count() * output_count);
  }
};

template <Double Scalar>
struct SavedForm<BasicLassoFit<Scalar>> {
  using T = BasicLassoFit<Scalar>;
  static std::string kind() { return "lasso"; }
  static T make_default() { return {}; }
  static auto fields() {
    return std::tuple(Field{"path", &T::path}, Field{"errors", &T::errors},
                      Field{"standard_errors", &T::standard_errors}, Field{"folds", &T::fold_count},
                      Field{"chosen", &T::selected_step});
  }
  static void check(const T& fit) {
    require(fit.selected_step >= 0 && fit.selected_step < fit.path.size(), DiagnosticCode::out_of_range,
            "model", "the selected lasso step is {}, expected a value from 0 to {}", fit.selected_step,
            fit.path.size() - 1);
    for (const Index step_count : {fit.errors.size(), fit.standard_errors.size()})
      require_size("model", "cross-validation errors", step_count, fit.fold_count > 0 ? fit.path.size() : 0);
  }
};

}  // namespace lichen::detail
