#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <lichen/data/outcome.hpp>
#include <lichen/data/preparation.hpp>
#include <lichen/data/resolved_design.hpp>
#include <lichen/data/selection.hpp>

namespace lichen {

/// A study preprocessed for one analysis. Every member has a row for each retained sample.
struct Dataset {
  /// The retained samples and features, thinned but not transformed, with a notice for each change.
  Study study;
  /// The transform that produced `x`.
  Transform transform = Transform::none;
  /// The transformed tables, with their columns concatenated.
  SampleMatrix x{};
  /// The column `design.trait`.
  Trait trait{};
  /// The subject of each sample, or `std::nullopt` for independent samples.
  std::optional<Labels> subjects{};
  /// The design matrix of the covariates: numeric columns unchanged, and indicators for categorical ones. It
  /// has no intercept.
  Matrix covariates{};
  /// The resolved design: `design.subjects` is the named or detected column, or IndependentSamples, and
  /// `design.covariates` includes the cohort and the interaction column.
  StudyDesign design{};
  /// Preprocesses new samples in the same way. A model that is saved with it can predict a new study.
  Recipe recipe{};
  /// Whether sequencing depth cannot confound the trait, so that presence and absence are comparable.
  bool is_depth_controlled = false;
  /// The fraction of each table's reads that the treatment of depth kept.
  std::vector<double> retained_read_fractions{};
  /// See get_label_free. Null if the preprocessing did not depend on the trait.
  std::shared_ptr<const Dataset> label_free{};
  /// The column `design.cohort`, which is also among `covariates`.
  std::optional<Labels> cohorts{};
  /// The column `design.interaction`, whose main effect is also among `covariates`.
  std::optional<Trait> interaction{};
  /// The model in which the interaction is tested. Set if `interaction` is.
  std::optional<detail::InteractionTerms> interaction_terms{};
  /// The options that were applied, with their defaults resolved.
  Preparation preparation{};
};

/// The samples and features of `data` as its recipe preprocesses them, without the trait. Matched depths
/// depend on the trait, so held-out samples are predicted from these rows.
inline const Dataset& get_label_free(const Dataset& data) {
  return data.label_free ? *data.label_free : data;
}
/// The reference would dangle.
const Dataset& get_label_free(Dataset&& data) = delete;

/// The trait, subjects and covariates of `data`, as models and tests take them. An Outcome cannot describe an
/// interaction, so this throws `incompatible_options` if `data` has one.
inline Outcome outcome_of(const Dataset& data) {
  require(!data.interaction, DiagnosticCode::incompatible_options, "interaction",
          "`interaction` is '{}', and this analysis has no test of an interaction", data.design.interaction);
  return {data.trait, data.subjects, data.covariates};
}

namespace detail {

/// `data` with the tables of `filtered`, to which the recipe's caps apply in place of the matched depths.
template <Double Scalar>
Dataset make_label_free(Dataset data, const Study& filtered, const Study& original) {
  const Recipe& recipe = data.recipe;
  for (Index t = 0; t < std::ssize(recipe.tables); ++t) {
    FeatureTable& table = data.study.tables[t];
    if (const DepthCap& cap = recipe.tables[t].depth_cap; cap.max_depth > 0) {
      replace_values(table, apply_depth_cap(filtered.tables[t].values(),
                                            select_original_values<Scalar>(original, filtered, t), cap,
                                            derive_rarefaction_seed(recipe.seed, t)));
    }
    const BasicSampleMatrix<Scalar> x = apply_fitted_transform<Scalar>(
        recipe.transform, table.values(), recipe.tables[t], derive_transform_seed(recipe.seed, t));
    data.x = t == 0 ? x : join_features<Scalar>(data.x, x);
  }
  return data;
}

}  // namespace detail

/// Selects samples, excludes those that have a missing design variable or too few reads, then filters, treats
/// depth and transforms. The defaults are Depth::automatic() and relative abundances.
template <Double Scalar = double>
Dataset prepare(const Study& study, const StudyDesign& design, const Preparation& options = {}) {
  const Preparation preparation = options.with_defaults(Depth::automatic(), Transform::relative);
  Dataset data{.study = {}, .transform = *preparation.transform, .preparation = preparation};
  const Study filtered =
      detail::filter_tables<Scalar>(detail::select_complete_cases(select_where(study, design.where), design),
                                    preparation, design.trait, data.recipe);
  data.study = filtered;

  detail::ResolvedDesign resolved = detail::resolve_design<Scalar>(filtered, design, data.study.notices);
  resolved.write_recipe(data.recipe);
  data.trait = std::move(resolved.trait);
  data.subjects = std::move(resolved.subjects);
  data.covariates = std::move(resolved.covariates);
  data.design = std::move(resolved.design);
  data.cohorts = std::move(resolved.cohorts);
  data.interaction = std::move(resolved.interaction);
  data.interaction_terms = std::move(resolved.interaction_terms);

  data.is_depth_controlled = detail::treats_depth(preparation);
  data.retained_read_fractions =
      detail::treat_depths<Scalar>(data.study, study, preparation, resolved.depth_design, data.recipe);
  data.x = transform_tables<Scalar>(data.study, data.transform, preparation.seed);
  if (std::ranges::any_of(data.recipe.tables,
                          [](const TableRecipe& table) { return table.depth_cap.max_depth > 0; }))
    data.label_free = std::make_shared<const Dataset>(detail::make_label_free<Scalar>(data, filtered, study));
  return data;
}

}  // namespace lichen
