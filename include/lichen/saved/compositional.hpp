#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <lichen/compositional/fit.hpp>
#include <lichen/saved/file.hpp>

namespace lichen::detail {

template <Double Scalar>
struct SavedForm<compositional::Design<Scalar>> {
  using T = compositional::Design<Scalar>;
  static T make_default() { return {}; }
  static auto fields() {
    return std::tuple(Field{"covariates", &T::covariate_count_}, Field{"taxa", &T::taxon_count_},
                      Field{"adjustments", &T::adjustment_count_}, Field{"responses", &T::response_count_},
                      Field{"adjustment_means", &T::adjustment_means_},
                      Field{"to_basis", &T::basis_transform_}, Field{"loadings", &T::loadings_},
                      Field{"scales", &T::scales_});
  }
  static void check(const T& design) {
    const Index column_count = design.scales_.size();
    require_between("covariates", design.covariate_count_, 0, column_count);
    require_between("taxa", design.taxon_count_, 2, column_count);
    require_between("responses", design.response_count_, 1, column_count);
    require_size("scales", "values", column_count, design.predictor_count() + design.response_count_);
    require_size("adjustment_means", "values", design.adjustment_means_.size(), design.adjustment_count_);
    require_shape("to_basis", design.basis_transform_, 1 + design.adjustment_count_,
                  1 + design.adjustment_count_);
    require_shape("loadings", design.loadings_, 1 + design.adjustment_count_, column_count);
  }
};

template <Double Scalar>
struct SavedForm<compositional::SparseDraw<Scalar>> {
  using T = compositional::SparseDraw<Scalar>;
  using Entry = T::Entry;
  static auto fields() {
    return std::tuple(
        Field{"predictors", [](const T& draw) { return extract_members(draw.entries_, &Entry::predictor); }},
        Field{"responses", [](const T& draw) { return extract_members(draw.entries_, &Entry::response); }},
        Field{"values", [](const T& draw) { return extract_members(draw.entries_, &Entry::value); }});
  }
  static T make(const std::vector<int>& predictors, const std::vector<int>& responses,
                const std::vector<double>& values) {
    require_size("predictors", "values", std::ssize(predictors), std::ssize(values));
    require_size("responses", "values", std::ssize(responses), std::ssize(values));
    T draw{BasicMatrix<Scalar>()};
    for (std::size_t i = 0; i < values.size(); ++i)
      draw.entries_.push_back({predictors[i], responses[i], values[i]});
    return draw;
  }
  static void check_indices(const T& draw, const Matrix& coefficients) {
    for (const Entry& entry : draw.entries_) {
      require_between<Index>("predictors", entry.predictor, 0, coefficients.rows() - 1);
      require_between<Index>("responses", entry.response, 0, coefficients.cols() - 1);
    }
  }
};

/// A partial specialisation, so that it is instantiated only where it is used.
template <std::same_as<Links> T>
struct SavedForm<T> {
  static T make_default() { return {}; }
  static auto fields() {
    return std::tuple(Field{"probability", &T::probability}, Field{"effect", &T::effect}, Field{"sd", &T::sd},
                      Field{"standardised_effect", &T::standardised_effect}, Field{"range", &T::range},
                      Field{"effective_size", &T::effective_size}, Field{"r_hat", &T::r_hat},
                      Field{"is_symmetric", &T::is_symmetric});
  }
  static void check_dimensions(std::string_view parameter, const T& links, Index feature_count,
                               Index response_count) {
    require_finite(parameter, links.probability);
    for (const Matrix* matrix : {&links.probability, &links.effect, &links.range})
      require_shape(parameter, *matrix, feature_count, response_count);
    for (const Matrix* matrix :
         {&links.sd, &links.standardised_effect, &links.effective_size, &links.r_hat}) {
      if (matrix->size() > 0) require_shape(parameter, *matrix, feature_count, response_count);
    }
  }
};

template <std::same_as<SamplerSummary> T>
struct SavedForm<T> {
  static auto fields() {
    return std::tuple(Field{"scans", &T::scan_count}, Field{"least_effective_size", &T::min_effective_size},
                      Field{"largest_r_hat", &T::max_r_hat});
  }
};

template <Double Scalar>
struct SavedForm<BasicCompositionalFit<Scalar>> {
  using T = BasicCompositionalFit<Scalar>;
  static std::string kind() { return "compositional"; }
  static T make_default() { return T(SavedForm<compositional::Design<Scalar>>::make_default()); }
  static auto fields() {
    return std::tuple(Field{"design", &T::design_}, Field{"orders", &T::orders_}, Field{"draws", &T::draws_},
                      Field{"coefficients", &T::coefficients_}, Field{"taxa", &T::taxa_},
                      Field{"any_taxon", &T::any_taxon_probability_}, Field{"covariates", &T::covariates_},
                      Field{"residual", &T::residual_}, Field{"covariance", &T::covariance_},
                      Field{"elbo", &T::elbo_}, Field{"ascent_converged", &T::ascent_converged_},
                      Field{"sampler", &T::sampler_});
  }
  static void check(const T& fit) {
    const compositional::Design<Scalar>& design = fit.design_;
    const Index response_count = design.response_count();
    require_shape("coefficients", fit.coefficients_, design.predictor_count(), response_count);
    require_shape("covariance", fit.covariance_, response_count, response_count);
    require_size("any_taxon", "values", fit.any_taxon_probability_.size(), response_count);
    SavedForm<Links>::check_dimensions("taxa", fit.taxa_, design.taxon_count(), response_count);
    SavedForm<Links>::check_dimensions("covariates", fit.covariates_, design.covariate_count(),
                                       response_count);
    SavedForm<Links>::check_dimensions("residual", fit.residual_, response_count, response_count);
    require(!fit.draws_.empty(), DiagnosticCode::empty_input, "draws",
            "`draws` is empty, expected at least 1 posterior draw");
    for (const compositional::SparseDraw<Scalar>& draw : fit.draws_)
      SavedForm<compositional::SparseDraw<Scalar>>::check_indices(draw, fit.coefficients_);
  }
};

}  // namespace lichen::detail
