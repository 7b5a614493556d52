#pragma once

#include <utility>
#include <variant>

#include <lichen/analysis/prediction.hpp>
#include <lichen/data/resolved_design.hpp>
#include <lichen/data/selection.hpp>

namespace lichen {
namespace detail {

LICHEN_INLINE SavedModel read_model_file(const std::filesystem::path& path) { return load_model(path); }

LICHEN_INLINE void write_model_file(std::ostream& out, const SavedModel& model) {
  std::visit([&](const auto& fit) { write_model(out, fit, model.recipe); }, model.fit);
}

/// The column `trait` as classes of the model.
inline Labels match_observed_classes(const Metadata& metadata, const std::string& trait, const Ids& classes) {
  Ids names = metadata.column(trait).cells;
  Ids unknown;
  for (std::string& name : names) {
    const std::optional<Index> level = find_level(classes, name);
    if (!level) unknown.push_back(name);
    if (level) name = classes[*level];
  }
  require(unknown.empty(), DiagnosticCode::unknown_name, "trait",
          "column '{}' contains {}, and the model predicts {}. Use the model's class names, or exclude other "
          "classes "
          "with `where`",
          trait, format_quoted_list(Labels(unknown).levels()), format_quoted_list(classes));
  Labels labels(names);
  require(labels.level_count() > 1, DiagnosticCode::wrong_class_count, "trait",
          "column '{}' has 1 class ('{}'), expected at least 2 for an AUC", trait, names[0]);
  return labels;
}

/// The column of the predictions of a numeric `trait`. A model of one response may have another name for it.
inline Index find_target_column(const Recipe& recipe, const std::string& trait) {
  if (recipe.targets.size() == 1) return 0;
  const Index column = std::ranges::find(recipe.targets, trait) - recipe.targets.begin();
  require(column < std::ssize(recipe.targets), DiagnosticCode::unknown_name, "trait",
          "`trait` is '{}', expected one of the model's responses {}", trait,
          format_quoted_list(recipe.targets));
  return column;
}

inline PredictionValidation validate_predictions(const StudyPredictions& predictions, const Recipe& recipe,
                                                 const Study& study, const StudyDesign& design,
                                                 Notices& notices) {
  require(!study.metadata.columns().empty(), DiagnosticCode::missing_input, "metadata",
          "`trait` is '{}', which requires `metadata`", design.trait);
  const auto find_rows = [](const Ids& all_ids, const Ids& ids) {
    const IdIndex index(all_ids, "sample");
    Indices rows(ids.size());
    std::ranges::transform(ids, rows.begin(), [&](const std::string& id) { return index.find(id); });
    return rows;
  };
  const Ids& predicted_ids = predictions.samples.ids;
  const Study scored = complete_cases(study.select_samples(find_rows(study.sample_ids(), predicted_ids)),
                                      list_design_columns(design));
  if (const Ids& ids = scored.sample_ids(); ids.size() < predicted_ids.size()) {
    add_notice(notices, DiagnosticCode::samples_dropped, "trait",
               "Predicted but did not score {} with no value for {}.",
               format_count(std::ssize(predicted_ids) - std::ssize(ids), "sample"),
               format_quoted_list(list_design_columns(design)));
  }
  ResolvedDesign resolved{
      .trait = recipe.classes.empty()
                   ? Trait(scored.numbers(design.trait))
                   : Trait(match_observed_classes(scored.metadata, design.trait, recipe.classes)),
      .design = design};
  resolve_subjects(resolved, scored, list_design_columns(design), notices);
  PredictionValidation validation{resolved.design, find_rows(predicted_ids, scored.sample_ids()),
                                  resolved.make_outcome(), find_target_column(recipe, design.trait)};
  Matrix values(std::ssize(validation.rows),
                validation.outcome.get_if_labels() != nullptr ? predictions.values.cols() : 1);
  for (Index i = 0; i < values.rows(); ++i)
    values.row(i) = predictions.values.row(validation.rows[i]).segment(validation.column, values.cols());
  validation.scores = score_predictions(values, validation.outcome, recipe.classes);
  return validation;
}

}  // namespace detail

LICHEN_INLINE PredictionResult run_prediction(SavedModel model, const Study& study,
                                              const PredictionOptions& options) {
  LassoFit* const lasso = std::get_if<LassoFit>(&model.fit);
  if (options.step) {
    require(lasso != nullptr, DiagnosticCode::incompatible_options, "step",
            "`step` is for a lasso, and the model is of kind '{}'", model.kind());
    require_between("step", *options.step, 1, lasso->path.size());
    lasso->selected_step = *options.step - 1;
  } else {
    require(lasso == nullptr || lasso->fold_count > 0, DiagnosticCode::missing_input, "step",
            "the lasso was fitted without cross-validation, so no penalty was selected. Name a step of its "
            "path with `step`");
  }
  const StudyDesign& design = options.design;
  require(
      design.covariates.empty() && design.cohort.empty() && design.interaction.empty(),
      DiagnosticCode::incompatible_options, "design",
      "`design` has `covariates`, `cohort` or `interaction`, and a saved model takes none besides its own");
  const Study selected = select_where(study, design.where);
  PredictionResult result{model.kind(), model.study_recipe(), predict_study(model, selected)};
  result.notices = result.predictions.samples.notices;
  if (!design.trait.empty())
    result.validation =
        detail::validate_predictions(result.predictions, result.recipe, selected, design, result.notices);
  return result;
}

}  // namespace lichen
