#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/compositional/data.hpp>
#include <lichen/data/adjustment.hpp>
#include <lichen/data/dataset.hpp>

namespace lichen {

/// The metadata columns of a compositional regression. A name that ends in `*` and is not itself a column
/// matches all columns with that prefix.
struct CompositionalColumns {
  /// Numeric columns.
  Ids responses{};
  /// Subject to variable selection for each response. A categorical column gives an indicator for each level
  /// except the first.
  Ids covariates{};
  /// Included in the model of every response.
  Ids adjustments{};
  /// How repeated measures are identified.
  decltype(StudyDesign::subjects) subjects{};
  /// For `run_compositional_analysis`, the responses as `read_metadata` returns them, with samples in rows or
  /// in columns. `responses` then selects among its columns, by default all.
  std::optional<Metadata> response_table{};
};

namespace detail::compositional {

/// Expands `patterns` to column names as the metadata spells them.
inline Ids expand_columns(const Metadata& metadata, const Ids& patterns) {
  Ids names;
  for (const std::string& pattern : patterns) {
    const bool is_prefix = pattern.ends_with('*') &&
                           !std::ranges::contains(metadata.columns(), pattern, &Metadata::Column::name);
    const std::size_t previous_count = names.size();
    for (const Metadata::Column& column : metadata.columns()) {
      if (is_prefix && column.name.starts_with(pattern.substr(0, pattern.size() - 1)))
        names.push_back(column.name);
    }
    if (names.size() == previous_count) names.push_back(metadata.column(pattern).name);
  }
  return names;
}

/// expand_columns that throws if a column has a missing value.
inline Ids resolve_columns(std::string_view parameter, const Metadata& metadata, const Ids& patterns) {
  Ids names = expand_columns(metadata, patterns);
  for (const std::string& name : names) {
    const std::vector<std::string>& cells = metadata.column(name).cells;
    const Ids incomplete_samples =
        select(metadata.sample_ids(),
               find_indices(std::ssize(cells), [&](Index i) { return is_missing(cells[i]); }));
    require(incomplete_samples.empty(), DiagnosticCode::missing_value, parameter,
            "column '{}' has no value for {}: {}. Impute the values, remove those samples from the metadata, "
            "or remove the column from `{}`",
            name, format_count(std::ssize(incomplete_samples), "sample"),
            format_quoted_list(incomplete_samples), parameter);
  }
  return names;
}

/// Throws if a categorical column has one level, or one level per sample.
template <Double Scalar>
std::vector<CovariateRecipe> make_checked_recipes(std::string_view parameter, const Metadata& metadata,
                                                  const Ids& columns) {
  std::vector<CovariateRecipe> recipes = make_covariate_recipes(metadata, columns);
  for (const auto& [column, levels] : recipes) {
    require(levels.size() != 1, DiagnosticCode::constant_input, parameter,
            "column '{}' is constant. Remove it from `{}`", column, parameter);
    require(
        levels.size() < metadata.sample_ids().size(), DiagnosticCode::wrong_class_count, parameter,
        "column '{}' has {} levels, one per sample, so its effects are not identifiable. Remove it from `{}`",
        column, levels.size(), parameter);
  }
  return recipes;
}

/// Depth is matched given the adjustments, and given the covariates unless they are too many to regress on.
template <Double Scalar>
DepthDesign make_depth_design(const CompositionalData& data) {
  const BasicMatrix<Scalar>& responses = data.responses;
  DepthDesign design{.covariates = data.predictors.adjustments};
  if (4 * data.predictors.covariates.cols() <= responses.rows())
    design.covariates = join_columns<Scalar>(design.covariates, data.predictors.covariates);
  design.traits.reserve(responses.cols());
  for (Index t = 0; t < responses.cols(); ++t)
    design.traits.emplace_back(BasicVector<Scalar>(responses.col(t)));
  return design;
}

/// The model that a study is prepared for.
struct RegressionKind {
  /// The joint model requires independent samples, and its depths are matched across the responses.
  bool is_joint = true;
  /// Whether a response may have missing values, which become NaN.
  bool allows_missing = false;
};

/// The defaults are centred log-ratios of the taxa that have reads.
inline Preparation resolve_preparation(const Preparation& options) {
  Preparation preparation = options.with_defaults(Depth::automatic(), Transform::clr);
  const Transform transform = preparation.transform.value_or(Transform::clr);
  require(transform == Transform::clr || transform == Transform::clr_uniform || transform == Transform::none,
          DiagnosticCode::incompatible_options, "transform",
          "`transform` is '{}', but a compositional regression requires logarithms. Use 'clr' or "
          "'clr-uniform', or 'none' if the table contains logarithms",
          transform_names[transform]);
  if (preparation.min_prevalence == 0 && transform != Transform::none)
    preparation.min_prevalence = std::numeric_limits<double>::min();
  return preparation;
}

/// The subjects that `columns` names or that are detected outside `used_columns`. Failing that, an adjustment
/// that identifies many subjects, since their intercepts do not make their samples independent.
template <Deferred = void>
std::optional<Labels> find_subjects(Study& study, const CompositionalColumns& columns,
                                    const Ids& used_columns, const std::vector<CovariateRecipe>& adjustments,
                                    bool is_joint) {
  constexpr std::size_t min_adjusted_subject_count = 20;
  if (std::holds_alternative<IndependentSamples>(columns.subjects)) return std::nullopt;
  ResolvedDesign resolved{.design = {.subjects = columns.subjects}};
  resolve_subject_columns(resolved, study.metadata, used_columns, study.notices);
  if (resolved.subjects && resolved.subjects->level_count() < resolved.subjects->size()) {
    const std::string column = resolved.design.get_subject_column();
    require(!is_joint || std::ranges::contains(adjustments, column, &CovariateRecipe::name),
            DiagnosticCode::repeated_subjects, "adjustments",
            "column '{}' identifies subjects with several samples, but the joint model requires independent "
            "samples. Add it to `adjustments` to compare within subjects, or keep one sample per subject",
            column);
    return resolved.subjects;
  }
  for (const CovariateRecipe& adjustment : adjustments) {
    if (adjustment.is_anonymous() && adjustment.levels.size() >= min_adjusted_subject_count)
      return study.metadata.labels(adjustment.name);
  }
  return std::nullopt;
}

template <Double Scalar>
BasicMatrix<Scalar> parse_responses(const Metadata& metadata, const Ids& names, bool allows_missing) {
  BasicMatrix<Scalar> responses(std::ssize(metadata.sample_ids()), std::ssize(names));
  for (Index t = 0; t < responses.cols(); ++t) {
    if (!allows_missing) {
      responses.col(t) = metadata.numbers(names[t]);
      continue;
    }
    std::ranges::transform(metadata.column(names[t]).cells, &responses(0, t), [](const std::string& cell) {
      return parse_number(cell).value_or(std::numeric_limits<double>::quiet_NaN());
    });
  }
  return responses;
}

/// A column for each table of `original` whose depths are known and differ among the samples of `study`.
template <Double Scalar>
BasicMatrix<Scalar> estimate_log_depths(const Study& study, const Study& original) {
  BasicMatrix<Scalar> columns(std::ssize(study.sample_ids()), 0);
  for (Index t = 0; t < std::ssize(study.tables); ++t) {
    const TableDepths depths = estimate_depths(select_original_values<Scalar>(original, study, t));
    if (depths.samples.empty()) continue;
    const BasicMatrix<Scalar> column = generate_matrix<Scalar>(
        columns.rows(), 1, [&](Index i, Index /*j*/) { return std::log(depths.samples[i].depth); });
    if (column.maxCoeff() - column.minCoeff() > 1e-3) columns = join_columns<Scalar>(columns, column);
  }
  return columns;
}

/// The training data, and the relative abundances before depths are matched.
template <Double Scalar>
std::pair<CompositionalData, BasicMatrix<Scalar>> prepare_regression(const Study& study,
                                                                     const CompositionalColumns& columns,
                                                                     const Preparation& options,
                                                                     RegressionKind kind) {
  Preparation preparation = resolve_preparation(options);
  const Transform transform = preparation.transform.value_or(Transform::clr);
  const Ids responses = kind.allows_missing ? columns.responses
                                            : resolve_columns("responses", study.metadata, columns.responses);
  const Ids covariates = resolve_columns("covariates", study.metadata, columns.covariates);
  const Ids adjustments = resolve_columns("adjustments", study.metadata, columns.adjustments);
  require(!responses.empty(), DiagnosticCode::missing_input, "responses",
          "`responses` is empty, expected the name of at least 1 metadata column, or a `response_table`");
  Ids predictor_columns = covariates;
  predictor_columns.append_range(adjustments);
  Ids all_columns = responses;
  all_columns.append_range(predictor_columns);
  const IdIndex unique_columns(all_columns, [&](Index first, Index /*second*/) {
    throw_input_error(
        DiagnosticCode::duplicate_name, "columns",
        "column '{}' occurs twice among `responses`, `covariates` and `adjustments`. Remove one occurrence",
        all_columns[first]);
  });

  Recipe recipe;
  Study prepared = filter_tables<Scalar>(study, preparation, "", recipe);
  const Metadata metadata = mark_batches_categorical(prepared.metadata, predictor_columns, prepared.notices);
  recipe.covariates = make_checked_recipes<Scalar>("covariates", metadata, covariates);
  recipe.adjustments = make_checked_recipes<Scalar>("adjustments", metadata, adjustments);
  recipe.targets = responses;
  CompositionalData data{
      .responses = parse_responses<Scalar>(metadata, responses, kind.allows_missing),
      .predictors = {{},
                     encode_covariates<Scalar>(metadata, covariates),
                     encode_covariates<Scalar>(metadata, adjustments)},
      .names = {prepared.sample_ids(), responses, prepared.feature_ids(),
                make_column_names(recipe.covariates), make_column_names(recipe.adjustments)},
      .subjects = find_subjects(prepared, columns, all_columns, recipe.adjustments, kind.is_joint)};

  const auto compute_abundances = [&] {
    return transform_tables<Scalar>(prepared, transform == Transform::none ? transform : Transform::relative)
        .dense();
  };
  const bool adjusts_for_depth =
      treats_depth(preparation) && preparation.depth.value_or(Depth::none()).rule == Depth::Rule::automatic;
  BasicMatrix<Scalar> abundances;
  if (adjusts_for_depth) {
    abundances = compute_abundances();
    data.log_depths = estimate_log_depths<Scalar>(prepared, study);
    // Matched depths would depend on all responses.
    if (!kind.is_joint) preparation.depth = Depth::none();
  }
  treat_depths<Scalar>(prepared, study, preparation, make_depth_design<Scalar>(data), recipe);
  if (!adjusts_for_depth) abundances = compute_abundances();
  data.predictors.log_abundances = transform_tables<Scalar>(prepared, transform, preparation.seed);
  data.notices = std::move(prepared.notices);
  data.recipe = std::move(recipe);
  if (study.tables.size() > 1) {
    add_notice(data.notices, DiagnosticCode::effects_span_tables, "tables",
               "Log-ratios are computed within each of the {} tables. A response's effects sum to zero over "
               "all tables, not within each.",
               study.tables.size());
  }
  return {std::move(data), std::move(abundances)};
}

}  // namespace detail::compositional

/// Prepares a study for CompositionalRegression: drops taxa and samples without reads, matches depths across
/// the responses, and computes centred log-ratios. With Transform::none the table must already contain
/// logarithms.
template <Double Scalar = double>
CompositionalData prepare_compositional(const Study& study, const CompositionalColumns& columns,
                                        const Preparation& options = {}) {
  require(!columns.response_table, DiagnosticCode::incompatible_options, "response_table",
          "`response_table` is set, which only run_compositional_analysis reads");
  return detail::compositional::prepare_regression<Scalar>(study, columns, options, {}).first;
}

}  // namespace lichen
