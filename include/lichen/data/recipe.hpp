#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <lichen/data/metadata.hpp>
#include <lichen/data/subjects.hpp>
#include <lichen/data/taxonomy.hpp>
#include <lichen/data/thinning.hpp>
#include <lichen/data/transform.hpp>

namespace lichen {

/// The preprocessing parameters that were fitted to one training table.
struct TableRecipe {
  /// The model's columns: the features or taxa that passed the filters.
  Ids features{};
  /// After merging by rank, the lineage of each column.
  std::vector<Lineage> lineages{};
  /// After merging by rank, the features that were summed into each column.
  std::vector<Ids> members{};
  /// The minimum fraction of a training sample's reads that passed the filters.
  double min_retained_fraction = 1;
  /// The rarefaction depth, or 0 for none.
  Index depth = 0;
  /// Whether the table had integer counts.
  bool has_integer_counts = true;
  /// Without integer counts, the maximum total of a sample before filtering.
  double max_sample_total = 0;
  /// The table-wide constant of the transform: the value of one read for log-ratios, the total for `sum`, and
  /// the detection limit for `log_relative`.
  double unit = 1;
  /// Whether the model reads the table. UniFrac reads only the tables that its tree covers.
  bool is_read = true;
  /// The cap under which depth did not depend on the trait in training.
  DepthCap depth_cap{};
  /// Without merging, a digest of each column's sequence. Empty if the study had no sequences.
  Ids sequence_digests{};
  /// Without merging, the lineage of each column. Empty if the study had no taxonomy.
  std::vector<Lineage> feature_lineages{};
  /// For `log_relative` and `quantile`, a row per feature: the cumulative distribution of its positive
  /// relative abundances, on a fixed grid.
  std::optional<SparseMatrix> distributions{};
};

/// The encoding of a metadata column as design-matrix columns.
struct CovariateRecipe {
  /// The name of the metadata column.
  std::string name{};
  /// Empty for a numeric column. Otherwise each level except the first has an indicator.
  Ids levels{};

  /// The number of design-matrix columns.
  [[nodiscard]] Index width() const { return levels.empty() ? 1 : std::ssize(levels) - 1; }

  /// Whether the levels are subjects, whose names a recipe does not store.
  [[nodiscard]] bool is_anonymous() const {
    return !levels.empty() && levels[0] == format_anonymous_level(0);
  }

  /// The name that replaces that of the subject at `index`.
  static std::string format_anonymous_level(Index index) {
    return "(anonymous " + std::to_string(index + 1) + ')';
  }
};

namespace detail {

inline Index count_encoded_columns(const std::vector<CovariateRecipe>& covariates) {
  Index column_count = 0;
  for (const CovariateRecipe& covariate : covariates) column_count += covariate.width();
  return column_count;
}

}  // namespace detail

/// The name of each encoded column. An indicator is named like "diet=vegan", unless the levels are 0 and 1.
inline Ids make_column_names(const std::vector<CovariateRecipe>& covariates) {
  Ids names;
  for (const auto& [name, levels] : covariates) {
    if (levels.empty() || levels == Ids{"0", "1"}) {
      names.push_back(name);
      continue;
    }
    for (std::size_t i = 1; i < levels.size(); ++i) names.push_back(name + '=' + levels[i]);
  }
  return names;
}

/// The fitted preprocessing of a training study, which apply_recipe repeats on new samples, and the names of
/// the predicted variables. It contains no sample data and no sample IDs.
struct Recipe {
  /// One per training table.
  std::vector<TableRecipe> tables{};
  /// The rank at which features were merged.
  std::optional<Rank> rank{};
  /// The transform of every table.
  Transform transform = Transform::none;
  /// If true, values must be non-negative and every sample must have reads.
  bool are_abundances = false;
  /// Seeds rarefaction and Transform::clr_uniform.
  Seed seed = default_seed;
  /// The encoding of the covariates.
  std::vector<CovariateRecipe> covariates{};
  /// The encoding of the adjustments of a compositional regression.
  std::vector<CovariateRecipe> adjustments{};
  /// The name of the trait, or of each response.
  Ids targets{};
  /// The levels of a categorical trait, or empty.
  Ids classes{};

  /// The number of columns of the tables that the model reads.
  [[nodiscard]] Index feature_count() const {
    Index count = 0;
    for (const TableRecipe& table : tables) count += table.is_read ? std::ssize(table.features) : 0;
    return count;
  }

  /// The feature IDs that the recipe matches, for StudyFiles::expected_features.
  [[nodiscard]] Ids known_ids() const {
    Ids ids;
    for (const TableRecipe& table : tables) {
      if (!rank) ids.insert(ids.end(), table.features.begin(), table.features.end());
      for (const Ids& members : table.members) ids.insert(ids.end(), members.begin(), members.end());
    }
    return ids;
  }

  /// Whether a model with `model_feature_count` inputs reads the covariates after the features. Throws
  /// `size_mismatch` if that count fits neither case.
  [[nodiscard]] bool includes_covariates(Index model_feature_count) const {
    require(model_feature_count == feature_count() ||
                model_feature_count == feature_count() + detail::count_encoded_columns(covariates),
            DiagnosticCode::size_mismatch, "recipe",
            "the model has {}, and `recipe` has {}. Use the recipe of its training data",
            format_count(model_feature_count, "feature"), feature_count());
    return model_feature_count > feature_count();
  }

  /// Throws an InputError for `recipe` if the fields are inconsistent.
  void check() const {
    require(feature_count() > 0, DiagnosticCode::empty_input, "recipe",
            "`recipe` has 0 features, expected at least 1. Use the recipe that prepare() returned");
    require(are_abundances || transform == Transform::none, DiagnosticCode::incompatible_options, "recipe",
            "`recipe` has a transform other than 'none', which requires are_abundances to be true");
    for (const TableRecipe& table : tables) {
      require(!table.features.empty(), DiagnosticCode::empty_input, "recipe",
              "a table of `recipe` has 0 features, expected at least 1");
      const Index taxon_count = rank ? std::ssize(table.features) : 0;
      require_size("recipe", "lineages", std::ssize(table.lineages), taxon_count);
      require_size("recipe", "member lists", std::ssize(table.members), taxon_count);
      require(table.depth >= 0 && table.depth <= static_cast<Index>(detail::max_rarefiable_depth),
              DiagnosticCode::out_of_range, "recipe",
              "`recipe` has depth {}, expected a value from 0 to {:g}", table.depth,
              detail::max_rarefiable_depth);
      for (const std::size_t size : {table.sequence_digests.size(), table.feature_lineages.size()}) {
        require(size == 0 || size == table.features.size(), DiagnosticCode::size_mismatch, "recipe",
                "`recipe` has {} digests or lineages, expected 0 or {}", size, table.features.size());
      }
      const DepthCap& cap = table.depth_cap;
      require(
          cap.max_depth >= 0 && cap.min_count >= 1 && (cap.max_depth == 0 || are_abundances),
          DiagnosticCode::out_of_range, "recipe",
          "`recipe` has max_depth {} and min_count {}, expected at least 0 and 1, and abundances for a cap",
          cap.max_depth, cap.min_count);
      require(table.min_retained_fraction >= 0 && table.min_retained_fraction <= 1,
              DiagnosticCode::out_of_range, "recipe",
              "`recipe` has min_retained_fraction {:g}, expected a value from 0 to 1",
              table.min_retained_fraction);
      require(std::isfinite(table.unit) && table.unit > 0, DiagnosticCode::out_of_range, "recipe",
              "`recipe` has unit {:g}, expected a positive number", table.unit);
      if (detail::uses_distributions(transform)) check_distributions(table);
    }
  }

 private:
  static void check_distributions(const TableRecipe& table) {
    require(table.distributions.has_value(), DiagnosticCode::missing_input, "recipe",
            "`recipe` has a fitted transform and no distributions. Use the recipe that prepare() returned");
    require_size("recipe", "distributions", table.distributions->rows(), std::ssize(table.features));
    require_size("recipe", "abundance bins", table.distributions->cols(), detail::abundance_bin_count);
    for (Index j = 0; j < table.distributions->rows(); ++j) {
      double previous = 0;
      for (const double value : get_row_entries(*table.distributions, j).values) {
        require(value > previous && value <= 1, DiagnosticCode::out_of_range, "recipe",
                "`recipe` has the cumulative fraction {:g} after {:g}, expected increasing values up to 1",
                value, previous);
        previous = value;
      }
    }
  }
};

namespace detail {

template <Deferred = void>
std::vector<CovariateRecipe> make_covariate_recipes(const Metadata& metadata, const Ids& names) {
  std::vector<CovariateRecipe> recipes;
  for (const std::string& name : names) {
    const Trait values = metadata.trait(name);
    const Labels* labels = std::get_if<Labels>(&values);
    recipes.push_back({name, labels != nullptr ? labels->levels() : Ids{}});
    Ids& levels = recipes.back().levels;
    const std::optional<ColumnKind> kind = classify_column_name(name);
    if (!kind || kind == ColumnKind::batch || are_attribute_values(levels)) continue;
    for (Index k = 0; k < std::ssize(levels); ++k) levels[k] = CovariateRecipe::format_anonymous_level(k);
  }
  return recipes;
}

inline Seed derive_rarefaction_seed(Seed seed, Index table_index) {
  return derive_seed(seed, "table depth", table_index);
}
inline Seed derive_transform_seed(Seed seed, Index table_index) {
  return derive_seed(seed, "table transform", table_index);
}

/// The L1 norm of each row: its depth, unless it has negative values.
inline Vector compute_absolute_sums(const SparseMatrix& values) {
  Vector sums(values.rows());
  for (Index row = 0; row < values.rows(); ++row) {
    double sum = 0;
    for (const double value : get_row_entries(values, row).values) sum += std::abs(value);
    sums[row] = sum;
  }
  return sums;
}

/// Whether the result differs between counts and proportions of the same sample.
inline bool is_scale_dependent(Transform transform) {
  return transform != Transform::none && transform != Transform::relative && !uses_distributions(transform);
}

/// Sets TableRecipe::unit and TableRecipe::distributions.
template <Double Scalar>
void fit_transform(Transform transform, const BasicSparseMatrix<Scalar>& counts, TableRecipe& recipe) {
  if (transform == Transform::sum) recipe.unit = compute_depths(counts).sum();
  if (transform == Transform::clr || transform == Transform::clr_uniform)
    recipe.unit = estimate_read_unit(counts);
  if (!uses_distributions(transform)) return;
  const BasicSparseMatrix<Scalar> relative = relative_abundance<Scalar>(counts);
  recipe.distributions = compute_abundance_distributions(relative);
  if (transform == Transform::log_relative) recipe.unit = estimate_detection_limit(relative);
}

/// apply_transform with the parameters of fit_transform, so that each output row depends only on its input
/// row.
template <Double Scalar>
BasicSampleMatrix<Scalar> apply_fitted_transform(Transform transform, const BasicSparseMatrix<Scalar>& counts,
                                                 const TableRecipe& recipe, Seed seed) {
  const Scalar unit = recipe.unit;
  if (transform == Transform::sum) return divide_abundances(counts, unit);
  if (transform == Transform::clr) return centred_log_ratio<Scalar>(counts, unit);
  if (transform == Transform::clr_uniform)
    return compute_clr_uniform(counts, unit, seed, hash_samples(counts));
  if (transform == Transform::log_relative)
    return compute_log_relative(relative_abundance<Scalar>(counts), *recipe.distributions, unit);
  if (transform == Transform::quantile)
    return map_by_distribution<Scalar>(relative_abundance<Scalar>(counts), *recipe.distributions,
                                       compute_abundance_quantile);
  return apply_transform<Scalar>(transform, counts);
}

}  // namespace detail
}  // namespace lichen
