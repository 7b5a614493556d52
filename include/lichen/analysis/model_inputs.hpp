#pragma once

#include <memory>
#include <utility>
#include <variant>

#include <lichen/hypothesis/classifier_study.hpp>

// The default inputs of the Gaussian process, the network and the lasso. A forest's splits depend only on the
// order of each feature's values, so it reads relative abundances.

namespace lichen::detail {

/// Throws for a trait that resembles an identifier, which would take one fit for every few samples.
inline void require_replicated_classes(const Outcome& outcome) {
  const Index class_count = outcome.output_count();
  require(class_count <= 2 || 2 * class_count < outcome.size(), DiagnosticCode::wrong_class_count, "trait",
          "the trait has {} classes in {} samples, expected more than 2 samples per class on average",
          class_count, outcome.size());
}

/// Refits the transform of `data`. Both transforms must be independent of the table's scale.
template <Double Scalar = double>
void replace_transform(Dataset& data, Transform transform) {
  for (Index t = 0; t < std::ssize(data.recipe.tables); ++t)
    fit_transform<Scalar>(transform, data.study.tables[t].values(), data.recipe.tables[t]);
  data.recipe.transform = transform;
  const auto apply = [&](Dataset& target) {
    target.preparation.transform = target.transform = transform;
    for (Index t = 0; t < std::ssize(data.recipe.tables); ++t) {
      const BasicSampleMatrix<Scalar> x =
          apply_fitted_transform<Scalar>(transform, target.study.tables[t].values(), data.recipe.tables[t],
                                         derive_transform_seed(data.recipe.seed, t));
      target.x = t == 0 ? x : join_features<Scalar>(target.x, x);
    }
  };
  apply(data);
  if (!data.label_free) return;
  Dataset label_free = *data.label_free;
  label_free.recipe = data.recipe;
  apply(label_free);
  data.label_free = std::make_shared<const Dataset>(std::move(label_free));
}

/// `prepare` for a model that weights all features. An unset transform selects quantiles for classes, whose
/// separation depends on the order of the abundances, and logarithms for a number, which follows their size.
template <Double Scalar = double>
Dataset prepare_model_inputs(const Study& study, const StudyDesign& design, const Preparation& preparation) {
  Dataset data = prepare<Scalar>(study, design, preparation);
  if (!preparation.transform)
    replace_transform<Scalar>(
        data, std::holds_alternative<Labels>(data.trait) ? Transform::quantile : Transform::log_relative);
  return data;
}

}  // namespace lichen::detail
