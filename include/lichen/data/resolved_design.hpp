#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/data/adjustment.hpp>
#include <lichen/data/interaction.hpp>
#include <lichen/data/outcome.hpp>
#include <lichen/data/recipe.hpp>
#include <lichen/data/study.hpp>
#include <lichen/data/study_design.hpp>
#include <lichen/data/subjects.hpp>

namespace lichen::detail {

/// The design variables of the samples of a study.
struct ResolvedDesign {
  Trait trait{};
  std::optional<Labels> subjects{};
  Matrix covariates{};
  StudyDesign design{};
  std::vector<CovariateRecipe> covariate_recipes{};
  std::optional<Labels> cohorts{};
  std::optional<Trait> interaction{};
  std::optional<InteractionTerms> interaction_terms{};
  /// The variables of which depth must be independent.
  DepthDesign depth_design{};

  [[nodiscard]] Outcome make_outcome() const { return {trait, subjects, covariates}; }

  void write_recipe(Recipe& recipe) const {
    const Labels* classes = std::get_if<Labels>(&trait);
    recipe.targets = {design.trait};
    recipe.classes = classes != nullptr ? classes->levels() : Ids{};
    recipe.covariates = covariate_recipes;
  }
};

/// Sets `resolved.subjects` from the metadata, and replaces DetectSubjects by the detected column, if any.
template <Deferred = void>
void resolve_subject_columns(ResolvedDesign& resolved, const Metadata& metadata, const Ids& used_columns,
                             Notices& notices) {
  if (const std::string* column = std::get_if<std::string>(&resolved.design.subjects)) {
    resolved.subjects = metadata.labels(*column);
    require_distinct_ids(resolved.subjects->levels(), *column);
    return;
  }
  std::optional<DetectedSubjects> detected = detect_subjects(metadata, used_columns);
  if (!detected) return;
  add_notice(notices, DiagnosticCode::subjects_detected, "subjects",
             "Used the {} {} as subject IDs: {} samples from {}. If that is wrong, set `subjects` to another "
             "column or to `IndependentSamples`.",
             detected->columns.size() > 1 ? "columns" : "column", format_quoted_list(detected->columns),
             detected->subjects.size(), format_count(detected->subjects.level_count(), "subject"));
  if (!detected->crossed_columns.empty()) {
    add_notice(notices, DiagnosticCode::subjects_detected, "covariates",
               "Did not use {} as subject IDs, because it is crossed with '{}'. To adjust for it, add it to "
               "`covariates`.",
               format_quoted_list(detected->crossed_columns), detected->column);
  }
  resolved.subjects = std::move(detected->subjects);
  resolved.design.subjects = std::move(detected->column);
}

/// Merges the subjects that have identical samples.
template <Deferred = void>
void merge_identical_samples(std::optional<Labels>& subjects, const Labels& originals, const Ids& sample_ids,
                             Notices& notices) {
  if (originals.level_count() == originals.size()) return;
  Ids duplicate_ids;
  for (const Indices& samples : originals.members()) {
    if (samples.size() > 1) duplicate_ids.append_range(select(sample_ids, samples));
  }
  add_notice(notices, DiagnosticCode::identical_samples, "tables",
             "Counted each set of identical samples as one subject, which concerns {} samples: {}.",
             duplicate_ids.size(), format_quoted_list(duplicate_ids));
  subjects = subjects ? join_partitions(*subjects, originals) : originals;
}

/// Sets `resolved.subjects`. DetectSubjects remains in the design if only identical samples form subjects.
template <Deferred = void>
void resolve_subjects(ResolvedDesign& resolved, const Study& study, const Ids& used_columns,
                      Notices& notices) {
  const Labels originals = find_identical_samples(study.tables);
  require(originals.level_count() > 1, DiagnosticCode::constant_input, "tables",
          "all {} samples are identical, expected at least 2 distinct samples", originals.size());
  if (std::holds_alternative<IndependentSamples>(resolved.design.subjects)) return;
  resolve_subject_columns(resolved, study.metadata, used_columns, notices);
  merge_identical_samples(resolved.subjects, originals, study.sample_ids(), notices);
  if (!resolved.subjects) resolved.design.subjects = IndependentSamples{};
}

/// A class of one sample among larger classes is often a typing error.
inline void report_singleton_classes(const Labels& classes, const std::string& column, Notices& notices) {
  const std::vector<Indices> members = classes.members();
  const Indices singletons =
      find_indices(classes.level_count(), [&](Index i) { return members[i].size() == 1; });
  if (singletons.empty() || 2 * std::ssize(singletons) >= classes.size()) return;
  add_notice(notices, DiagnosticCode::singleton_class, "trait",
             "In the column '{}', only one sample has {}{}. Check the spelling.", column,
             singletons.size() > 1 ? "each of " : "",
             format_quoted_list(select(classes.levels(), singletons)));
}

/// `design.covariates`, and then the cohort and the interaction column unless they are among those.
inline Ids list_adjusted_columns(const StudyDesign& design) {
  Ids columns = design.covariates;
  for (const std::string& name : {design.cohort, design.interaction}) {
    const auto is_same = [&](const std::string& other) {
      return to_lower_case(other) == to_lower_case(name);
    };
    if (!name.empty() && std::ranges::none_of(columns, is_same)) columns.push_back(name);
  }
  return columns;
}

/// The field of `design` that names `column`, other than the trait.
inline std::string_view get_design_parameter(const StudyDesign& design, const std::string& column) {
  if (column == design.interaction) return "interaction";
  if (column == design.cohort) return "cohort";
  return column == design.get_subject_column() ? "subjects" : "covariates";
}

/// The columns that `design` names. Throws if it has no trait or names a column twice.
inline Ids list_design_columns(const StudyDesign& design) {
  require(!design.trait.empty(), DiagnosticCode::missing_input, "trait",
          "`trait` is empty, expected the name of a metadata column");
  Ids columns{design.trait};
  columns.append_range(list_adjusted_columns(design));
  if (const std::string* subject_column = std::get_if<std::string>(&design.subjects))
    columns.push_back(*subject_column);
  const IdIndex unique_columns(columns, [&](Index first, Index /*second*/) {
    throw_input_error(
        DiagnosticCode::duplicate_name, "design",
        "column '{}' occurs more than once among `trait`, `{}` and `subjects`. Remove the duplicate",
        columns[first],
        columns[first] == design.cohort || columns[first] == design.interaction
            ? get_design_parameter(design, columns[first])
            : "covariates");
  });

  return columns;
}

/// Throws if an exclusion that turned `before` into `after` leaves `trait` one of several classes, and
/// otherwise reports any lost class in `notices`. `reason` completes "samples ...", and `parameter` is that
/// of the diagnostic.
template <Deferred = void>
void require_classes_retained(const Metadata& before, const Metadata& after, const std::string& trait,
                              std::string_view parameter, std::string_view reason,
                              Notices* notices = nullptr) {
  if (after.sample_ids().size() == before.sample_ids().size()) return;
  const Trait values = before.trait(trait);
  if (!std::holds_alternative<Labels>(values)) return;
  const Labels& classes = std::get<Labels>(values);
  const IdIndex retained(after.sample_ids(), "sample");
  const auto is_retained = [&](Index sample) { return retained.contains(before.sample_ids()[sample]); };
  const std::vector<Indices> members = classes.members();
  const Indices lost_classes = find_indices(
      classes.level_count(), [&](Index c) { return std::ranges::none_of(members[c], is_retained); });
  if (lost_classes.empty()) return;
  Index lost_sample_count = 0;
  for (const Index c : lost_classes) lost_sample_count += std::ssize(members[c]);
  const std::string text = std::format("samples {} removes all {} of {} from the trait '{}'", reason,
                                       format_count(lost_sample_count, "sample"),
                                       format_quoted_list(select(classes.levels(), lost_classes)), trait);
  require(classes.level_count() - std::ssize(lost_classes) >= 2, DiagnosticCode::wrong_class_count, parameter,
          "excluding {}, which leaves fewer than 2 classes", text);
  if (notices != nullptr)
    add_notice(*notices, DiagnosticCode::wrong_class_count, parameter, "Excluding {}.", text);
}

/// `study` without the samples that have a missing design variable.
template <Deferred = void>
Study select_complete_cases(const Study& study, const StudyDesign& design) {
  const Ids columns = list_design_columns(design);
  Study complete = complete_cases(study, {design.trait});
  for (const std::string& column : std::span(columns).subspan(1)) {
    const Metadata before = complete.metadata;
    complete = complete_cases(std::move(complete), {column});
    require_classes_retained(before, complete.metadata, design.trait, get_design_parameter(design, column),
                             std::format("with no value for '{}'", column), &complete.notices);
  }
  return complete;
}

/// `metadata` with the cohort as a categorical column, whatever its values.
template <Deferred = void>
Metadata mark_cohort_categorical(const Metadata& metadata, const std::string& cohort) {
  if (cohort.empty()) return metadata;
  std::vector<Metadata::Column> columns = metadata.columns();
  columns[&metadata.column(cohort) - metadata.columns().data()].is_categorical = true;
  return {metadata.sample_ids(), std::move(columns)};
}

/// Throws if the cohort or the interaction column is constant or determines the trait.
template <Double Scalar>
void require_crossed_columns(const Metadata& metadata, const StudyDesign& design) {
  for (const std::string& name : {design.cohort, design.interaction}) {
    if (name.empty()) continue;
    const std::string_view parameter = get_design_parameter(design, name);
    require(encode_trait(metadata.trait(name)).cols() > 0, DiagnosticCode::constant_input, parameter,
            "`{}` is '{}', which is '{}' for every sample, expected at least 2 values", parameter, name,
            metadata.column(name).cells[0]);
    require(!is_trait_determined<Scalar>(metadata, design.trait, {name}), DiagnosticCode::confounded,
            parameter, "`{}` is '{}', which determines the trait '{}', so their effects cannot be separated",
            parameter, name, design.trait);
  }
}

/// Throws if no class occurs in two cohorts, as when each cohort has its own names for cases and controls.
inline void require_shared_classes(const Labels& classes, const Labels& cohorts, const StudyDesign& design) {
  const auto is_shared = [&](const Indices& samples) { return cohorts.select(samples).level_count() > 1; };
  require(
      std::ranges::any_of(classes.members(), is_shared), DiagnosticCode::confounded, "cohort",
      "each class of '{}' ({}) occurs in only one level of '{}'. Use the same class names in every cohort",
      design.trait, format_quoted_list(classes.levels()), design.cohort);
}

/// Sets the interaction of `resolved`, and throws unless the design identifies it. Depths are then matched
/// across the combinations of the trait and `variable`.
template <Double Scalar>
void resolve_interaction(ResolvedDesign& resolved, const Trait& variable, const Metadata& metadata,
                         Notices& notices) {
  const StudyDesign& design = resolved.design;
  Ids others = design.covariates;
  std::erase_if(others, [&](const std::string& name) {
    return &metadata.column(name) == &metadata.column(design.interaction);
  });
  const BasicMatrix<Scalar> covariates = encode_covariates<Scalar>(metadata, others);
  const InteractionTerms& terms = resolved.interaction_terms.emplace(
      make_interaction_terms<Scalar>(resolved.trait, variable, resolved.subjects, covariates));
  const std::string name = std::format("the interaction of '{}' and '{}'", design.trait, design.interaction);
  require(terms.directions.cols() > 0, DiagnosticCode::confounded, "interaction",
          "the design cannot identify {}{}. It requires replicated samples of 2 values of the first at the "
          "same 2 "
          "values of the second",
          name, others.empty() ? "" : " given " + format_quoted_list(others));
  require(terms.count_residual_degrees() > 0 && terms.units.size() > 1, DiagnosticCode::too_few_samples,
          "interaction",
          "the design cannot identify {}, because no combination of their values has independent replicates",
          name);
  if (terms.directions.cols() < terms.contrast_count) {
    add_notice(notices, DiagnosticCode::degrees_of_freedom_reduced, "interaction",
               "The design identifies {} of the {} contrasts of {}, and only those are tested.",
               terms.directions.cols(), terms.contrast_count, name);
  }
  resolved.interaction = variable;
  resolved.depth_design = {
      {make_interaction_cells<Scalar>(resolved.trait, variable, covariates.rows())},
      covariates,
      resolved.subjects,
      std::format("the combinations of '{}' and '{}'", design.trait, design.interaction)};
}

/// Encodes the trait, subjects and covariates of `study`, which has no missing design variable.
template <Double Scalar = double>
ResolvedDesign resolve_design(const Study& study, const StudyDesign& design, Notices& notices) {
  const Ids covariates = list_adjusted_columns(design);
  const Metadata declared = mark_cohort_categorical(study.metadata, design.cohort);
  Ids batch_candidates = covariates;
  std::erase(batch_candidates, design.interaction);
  Metadata metadata = mark_batches_categorical(declared, batch_candidates, notices);
  // The main effect of the interaction column is not linear under either encoding, so it needs no notice.
  if (Notices unused; !design.interaction.empty())
    metadata = mark_batches_categorical(metadata, {design.interaction}, unused);
  ResolvedDesign resolved{.trait = metadata.trait(design.trait), .design = design};
  resolved.design.covariates = covariates;
  if (const Labels* classes = std::get_if<Labels>(&resolved.trait)) {
    if (classes->level_count() < 2) {
      throw_input_error(DiagnosticCode::wrong_class_count, "trait",
                        "trait '{}' has 1 class ('{}'), expected at least 2. Choose a column that varies",
                        design.trait, classes->levels()[0]);
    }
    report_singleton_classes(*classes, design.trait, notices);
  }
  if (const std::optional<Labels> groups = find_coded_groups(resolved.trait)) {
    add_notice(
        notices, DiagnosticCode::trait_encoded, "trait",
        "Read the trait '{}' as numeric, although it has only {} distinct integers. If they are groups, "
        "prefix each with a letter, or declare the column categorical in a '#q2:types' row.",
        design.trait, groups->level_count());
  }
  require_crossed_columns<Scalar>(metadata, design);
  require_unconfounded<Scalar>(metadata, design.trait, covariates);
  resolve_subjects(resolved, study, list_design_columns(design), notices);
  resolved.covariate_recipes = make_covariate_recipes(metadata, covariates);
  resolved.covariates = encode_covariates<Scalar>(metadata, covariates);
  resolved.depth_design = {{resolved.trait}, resolved.covariates, resolved.subjects};
  if (!design.cohort.empty()) resolved.cohorts = metadata.labels(design.cohort);
  if (const Labels* classes = std::get_if<Labels>(&resolved.trait); classes != nullptr && resolved.cohorts)
    require_shared_classes(*classes, *resolved.cohorts, design);
  for (CovariateRecipe& covariate : resolved.covariate_recipes) {
    // A model must predict new cohorts, whose samples take the mean effect, as those of new subjects do.
    if (resolved.cohorts && &metadata.column(covariate.name) == &metadata.column(design.cohort))
      covariate.levels[0] = CovariateRecipe::format_anonymous_level(0);
  }
  if (!design.interaction.empty())
    resolve_interaction<Scalar>(resolved, declared.trait(design.interaction), metadata, notices);
  return resolved;
}

}  // namespace lichen::detail
