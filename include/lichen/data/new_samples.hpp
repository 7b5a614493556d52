#pragma once

#include <algorithm>
#include <format>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lichen/data/feature_match.hpp>

namespace lichen {

/// New samples in the feature space of a model. Each row depends only on its own sample.
struct NewSamples {
  /// The samples that can be predicted. The notices list the others.
  Ids ids{};
  /// The transformed features.
  SampleMatrix x{};
  /// Encoded by Recipe::covariates.
  Matrix covariates{};
  /// Encoded by Recipe::adjustments.
  Matrix adjustments{};
  /// For each sample, the fraction of its reads that are in the model's features.
  Vector matched{};
  /// The fraction of all reads of the study that are in the model's features.
  double matched_share = 0;
  /// What was excluded or changed.
  Notices notices{};
};

namespace detail {

/// A sample with a lower fraction of its reads in the model's features is not predicted, unless filtering
/// retained a similarly low fraction of a training sample.
inline constexpr double min_matched_fraction = 0.01;

/// One table in the model's columns.
template <Double Scalar>
struct MatchedTable {
  BasicSparseMatrix<Scalar> counts;
  /// The reads of each sample, in all features and in the matched ones.
  BasicVector<Scalar> totals;
  BasicVector<Scalar> matched_totals;
};

/// Logarithms of counts and of proportions differ by a large offset, which a model cannot detect.
inline void require_same_units(const FeatureTable& table, const Vector& totals, const TableRecipe& recipe) {
  const bool was_trained_on_proportions = !recipe.has_integer_counts && recipe.max_sample_total <= 101;
  for (Index i = 0; i < totals.size(); ++i) {
    const std::string& id = table.sample_ids()[i];
    require(!recipe.has_integer_counts || are_integers(get_row_entries(table.values(), i).values),
            DiagnosticCode::invalid_value, "tables",
            "sample '{}' has non-integer values, and the model was trained on counts. Provide its counts",
            id);
    const bool has_similar_total = totals[i] == 0 || (totals[i] < 20 * recipe.max_sample_total &&
                                                      recipe.max_sample_total < 20 * totals[i]);
    require(
        !was_trained_on_proportions || has_similar_total, DiagnosticCode::invalid_value, "tables",
        "sample '{}' sums to {:g}, and the training samples sum to about {:g}. Provide it in the same units",
        id, totals[i], recipe.max_sample_total);
  }
}

template <Double Scalar>
MatchedTable<Scalar> match_table(const Study& study, Index table_index, const Recipe& recipe) {
  const TableRecipe& table_recipe = recipe.tables[table_index];
  const FeatureTable& table = study.tables[table_index];
  if (recipe.are_abundances || table_recipe.depth > 0)
    require_abundances(table.values(), table.sample_ids(), table.feature_ids());
  const Indices columns = find_model_columns(study, table_index, table_recipe, recipe.rank);
  if (count_matched_features(columns) == 0) {
    throw_input_error(
        DiagnosticCode::unmatched_ids, "tables",
        "no feature of {} matches the model: it has {}, and the model has {}. {}",
        format_table_name(study, table_index), format_quoted_list(study.get_unprefixed_ids(table_index), 3),
        format_quoted_list(table_recipe.features, 3),
        recipe.rank ? "Provide the features' taxonomy, from the database that was used in training"
                    : "Use the features of the training table. An ID does not match if its sequence or "
                      "lineage differs");
  }
  MatchedTable<Scalar> result{
      sum_into_columns<Scalar>(table.values(), columns, std::ssize(table_recipe.features)),
      compute_absolute_sums(table.values()),
      {}};
  result.matched_totals = compute_absolute_sums(result.counts);
  if (table_recipe.depth == 0 && is_scale_dependent(recipe.transform))
    require_same_units(table, result.totals, table_recipe);
  return result;
}

/// Rarefies each sample as in training. A sample that has too few or too many reads, or non-integer values,
/// is scaled to `depth` instead. Returns the scaled samples.
template <Double Scalar>
Indices rarefy_or_scale(BasicSparseMatrix<Scalar>& counts, Index depth, Seed seed) {
  const BasicVector<Scalar> totals = compute_depths(counts);
  const auto target_total = static_cast<Scalar>(depth);
  Indices scaled_rows;
  for (Index i = 0; i < counts.rows(); ++i) {
    const std::span<Scalar> values = get_mutable_row_values(counts, i);
    if (totals[i] < target_total || totals[i] > max_rarefiable_depth || !are_integers(values)) {
      for (Scalar& value : values) value *= target_total / totals[i];
      scaled_rows.push_back(i);
    } else if (totals[i] > target_total) {
      rarefy_sample(values, static_cast<Index>(totals[i]), depth, seed,
                    hash_sample(get_row_entries(counts, i)));
    }
  }
  counts.prune(0.0, 0.0);
  return scaled_rows;
}

/// The index of `cell` in `levels`. Numeric levels are named by value, as in format_levels, so "1.0" matches
/// "1".
template <Deferred = void>
std::optional<Index> find_level(const Ids& levels, const std::string& cell) {
  auto level = std::ranges::find(levels, cell);
  if (const std::optional<double> value = parse_number(cell)) {
    if (level == levels.end()) level = std::ranges::find(levels, std::format("{}", *value));
    if (level == levels.end()) level = std::ranges::find(levels, std::format("{:g}", *value));
  }
  return level == levels.end() ? std::nullopt : std::optional<Index>(level - levels.begin());
}

/// The design matrix of `covariates`, with the training levels.
template <Double Scalar>
BasicMatrix<Scalar> encode_fitted_covariates(const Metadata& metadata,
                                             const std::vector<CovariateRecipe>& covariates) {
  BasicMatrix<Scalar> columns =
      BasicMatrix<Scalar>::Zero(std::ssize(metadata.sample_ids()), count_encoded_columns(covariates));
  Index first_column = 0;
  for (const CovariateRecipe& covariate : covariates) {
    if (covariate.levels.empty()) {
      columns.col(first_column++) = metadata.numbers(covariate.name);
      continue;
    }
    if (covariate.is_anonymous()) {
      // A new sample's subject is unknown, so it takes the mean effect.
      columns.middleCols(first_column, covariate.width())
          .setConstant(1 / static_cast<Scalar>(covariate.levels.size()));
      first_column += covariate.width();
      continue;
    }
    const std::vector<std::string>& cells = metadata.column(covariate.name).cells;
    for (Index i = 0; i < columns.rows(); ++i) {
      const std::optional<Index> level = find_level(covariate.levels, cells[i]);
      if (!level) {
        throw_input_error(
            DiagnosticCode::unknown_name, "metadata",
            "column '{}' is '{}' for sample '{}', expected one of the training levels {}. Correct the cell, "
            "or leave it empty",
            covariate.name, cells[i], metadata.sample_ids()[i], format_quoted_list(covariate.levels));
      }
      if (*level > 0) columns(i, first_column + *level - 1) = 1;
    }
    first_column += covariate.width();
  }
  return columns;
}

/// The study of the samples that have all covariates and adjustments of `recipe`.
template <Deferred = void>
Study select_complete_samples(const Study& study, const Recipe& recipe) {
  Ids names;
  for (const std::vector<CovariateRecipe>* columns : {&recipe.covariates, &recipe.adjustments}) {
    for (const CovariateRecipe& column : *columns) {
      if (!column.is_anonymous()) names.push_back(column.name);
    }
  }
  require(names.empty() || !study.metadata.columns().empty(), DiagnosticCode::missing_input, "metadata",
          "the model requires `metadata` with {} for each sample", format_quoted_list(names));
  return complete_cases(study, names);
}

/// The rows that have enough reads in the model's features, in every table.
template <Double Scalar>
Indices find_predictable_rows(const Ids& ids, const Recipe& recipe,
                              const std::vector<MatchedTable<Scalar>>& tables, Notices& notices) {
  const auto has_matched_fraction = [&](Index i, double min_fraction) {
    for (Index t = 0; t < std::ssize(tables); ++t) {
      if (!recipe.tables[t].is_read) continue;
      const Scalar matched = tables[t].matched_totals[i];
      const bool is_sufficient =
          (matched > 0 || !recipe.are_abundances) &&
          matched >= std::min(min_fraction, recipe.tables[t].min_retained_fraction / 2) * tables[t].totals[i];
      if (!is_sufficient) return false;
    }
    return true;
  };
  Indices rows;
  Ids dropped_ids;
  Ids low_coverage_ids;
  for (Index i = 0; i < std::ssize(ids); ++i) {
    if (!has_matched_fraction(i, min_matched_fraction)) {
      dropped_ids.push_back(ids[i]);
      continue;
    }
    rows.push_back(i);
    if (!has_matched_fraction(i, 0.5)) low_coverage_ids.push_back(ids[i]);
  }
  require(!rows.empty(), DiagnosticCode::unmatched_ids, "tables",
          "every sample ({}) has under {:g}% of its reads in the model's features. Use the feature IDs of "
          "the training table",
          format_quoted_list(ids, 3), 100 * min_matched_fraction);
  if (!dropped_ids.empty()) {
    add_notice(notices, DiagnosticCode::samples_dropped, "tables",
               "Excluded {} with under {:g}% of reads in the model's features: {}.",
               format_count(std::ssize(dropped_ids), "sample"), 100 * min_matched_fraction,
               format_quoted_list(dropped_ids));
  }
  if (!low_coverage_ids.empty()) {
    add_notice(notices, DiagnosticCode::low_feature_coverage, "tables",
               "Most reads of {} match no feature of the model, so these predictions are less reliable: {}.",
               format_count(std::ssize(low_coverage_ids), "sample"), format_quoted_list(low_coverage_ids));
  }
  return rows;
}

}  // namespace detail

/// Preprocesses the samples of `new_study` as the training samples were. Features are matched by sequence or
/// ID, and absent ones are zero. Unknown ones are dropped before the transform, as filtered ones were in
/// training.
template <Double Scalar = double>
NewSamples apply_recipe(const Recipe& recipe, const Study& new_study) {
  recipe.check();
  detail::require_table_order(new_study, recipe);
  const Study study = detail::select_complete_samples(new_study, recipe);
  const Indices table_indices =
      find_indices(std::ssize(recipe.tables), [&](Index t) { return recipe.tables[t].is_read; });
  std::vector<detail::MatchedTable<Scalar>> tables(recipe.tables.size());
  BasicVector<Scalar> totals = BasicVector<Scalar>::Zero(std::ssize(study.sample_ids()));
  BasicVector<Scalar> matched_totals = totals;
  for (const Index t : table_indices) {
    tables[t] = detail::match_table<Scalar>(study, t, recipe);
    totals += tables[t].totals;
    matched_totals += tables[t].matched_totals;
  }

  NewSamples samples{.matched_share = totals.sum() > 0 ? matched_totals.sum() / totals.sum() : 1,
                     .notices = study.notices};
  const Indices rows = detail::find_predictable_rows(study.sample_ids(), recipe, tables, samples.notices);
  samples.ids = select(study.sample_ids(), rows);
  samples.matched.resize(std::ssize(rows));
  std::ranges::transform(rows, samples.matched.data(),
                         [&](Index i) { return totals[i] > 0 ? matched_totals[i] / totals[i] : 1; });

  for (const Index t : table_indices) {
    const TableRecipe& table = recipe.tables[t];
    BasicSparseMatrix<Scalar> counts = select_rows<Scalar>(tables[t].counts, rows);
    if (table.depth_cap.max_depth > 0) {
      counts = detail::apply_depth_cap(counts, select_rows<Scalar>(study.tables[t].values(), rows),
                                       table.depth_cap, detail::derive_rarefaction_seed(recipe.seed, t));
    }
    const Indices scaled_rows =
        table.depth > 0
            ? detail::rarefy_or_scale(counts, table.depth, detail::derive_rarefaction_seed(recipe.seed, t))
            : Indices{};
    if (!scaled_rows.empty()) {
      add_notice(samples.notices, DiagnosticCode::samples_rescaled, "depth",
                 "The model was trained on {} per sample of {}. Scaled {} with fewer reads or non-integer "
                 "values to that depth: {}.",
                 format_count(table.depth, "read"), detail::format_table_name(study, t),
                 format_count(std::ssize(scaled_rows), "sample"),
                 format_quoted_list(select(samples.ids, scaled_rows)));
    }
    const BasicSampleMatrix<Scalar> x = detail::apply_fitted_transform(
        recipe.transform, counts, table, detail::derive_transform_seed(recipe.seed, t));
    samples.x = t == table_indices[0] ? x : join_features<Scalar>(samples.x, x);
  }
  if (recipe.covariates.empty() && recipe.adjustments.empty()) return samples;
  const Metadata metadata =
      study.metadata.columns().empty() ? Metadata(samples.ids, {}) : study.metadata.select_samples(rows);
  samples.covariates = detail::encode_fitted_covariates<Scalar>(metadata, recipe.covariates);
  samples.adjustments = detail::encode_fitted_covariates<Scalar>(metadata, recipe.adjustments);
  return samples;
}

}  // namespace lichen
