#pragma once

#include <algorithm>
#include <format>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/data/depth_matching.hpp>
#include <lichen/data/feature_identity.hpp>
#include <lichen/data/recipe.hpp>
#include <lichen/data/resolved_design.hpp>
#include <lichen/data/study.hpp>

namespace lichen {

/// The treatment of sequencing depth.
struct Depth {
  /// How the depth is selected.
  enum class Rule { none, automatic, fixed };

  Rule rule = Rule::none;  ///< How the depth is selected.
  Index reads = 0;         ///< The depth, for Rule::fixed.

  /// All reads.
  static constexpr Depth none() { return {}; }
  /// Matched depths where depth depends on the trait, and otherwise all reads. prepare_tables, which has no
  /// trait, rarefies to default_depth. It does nothing under the transform `none`.
  static constexpr Depth automatic() { return {Rule::automatic, 0}; }
  /// Rarefaction of the filtered table to `read_count` reads. Samples with fewer reads are excluded.
  static constexpr Depth fixed(Index read_count) { return {Rule::fixed, read_count}; }
};

/// The preprocessing options. Each table is filtered, thinned and transformed separately.
struct Preparation {
  /// Merges the features that have the same lineage down to this rank, before all other steps.
  std::optional<Rank> rank{};
  /// The minimum fraction of samples in which a feature is non-zero.
  double min_prevalence = 0;
  /// The minimum fraction of its table's reads that a feature has.
  double min_abundance = 0;
  /// `std::nullopt` selects Depth::automatic() for an analysis of a trait, and otherwise Depth::none().
  std::optional<Depth> depth{};
  /// `std::nullopt` selects the default of the analysis.
  std::optional<Transform> transform{};
  /// Seeds rarefaction and Transform::clr_uniform.
  Seed seed = default_seed;

  /// A copy in which an unset `depth` or `transform` has the given value.
  [[nodiscard]] Preparation with_defaults(Depth fallback_depth, Transform fallback_transform) const {
    Preparation resolved = *this;
    resolved.depth = depth.value_or(fallback_depth);
    resolved.transform = transform.value_or(fallback_transform);
    return resolved;
  }
};

namespace detail {

/// Whether Study::pooled is set and still has the features of `study`.
inline bool is_pooled(const Study& study) {
  return study.pooled && std::ranges::equal(study.tables, study.pooled->tables, {},
                                            &FeatureTable::feature_ids, &FeatureTable::feature_ids);
}

/// The recipe of a table, from its state before merging and filtering.
template <Double Scalar>
TableRecipe make_table_recipe(const Study& study, Index table_index, const Preparation& preparation) {
  TableRecipe recipe{study.get_unprefixed_ids(table_index)};
  const FeatureTable& table = study.tables[table_index];
  const BasicSparseMatrix<Scalar>& values = table.values();
  if (is_scale_dependent(*preparation.transform) && !is_integer_valued(values)) {
    recipe.has_integer_counts = false;
    recipe.max_sample_total = compute_depths(values).maxCoeff();
  }
  if (!preparation.rank || !study.taxonomy) return recipe;
  Taxa taxa = study.taxonomy->taxa(table.feature_ids(), *preparation.rank);
  for (const Indices& members : taxa.groups.members)
    recipe.members.push_back(select(recipe.features, members));
  recipe.features = std::move(taxa.groups.names);
  recipe.lineages = std::move(taxa.lineages);
  return recipe;
}

/// Restricts both `table` and `recipe` to `columns`.
template <Double Scalar>
void retain_features(FeatureTable& table, const Indices& columns, TableRecipe& recipe) {
  const BasicVector<Scalar> totals = compute_absolute_sums(table.values());
  table = table.select_features<Scalar>(columns);
  const BasicVector<Scalar> retained = compute_absolute_sums(table.values());
  for (Index i = 0; i < retained.size(); ++i) {
    if (retained[i] > 0)
      recipe.min_retained_fraction = std::min(recipe.min_retained_fraction, retained[i] / totals[i]);
  }
  recipe.features = select(recipe.features, columns);
  if (recipe.members.empty()) return;
  recipe.members = select(recipe.members, columns);
  recipe.lineages = select(recipe.lineages, columns);
}

template <Double Scalar>
void drop_rare_features(Study& study, const Study& reference, Index table_index,
                        const Preparation& preparation, TableRecipe& recipe) {
  FeatureTable& table = study.tables[table_index];
  const Indices columns = find_common_features<Scalar>(reference.tables[table_index].values(),
                                                       preparation.min_prevalence, preparation.min_abundance);
  if (!columns.empty() && std::ssize(columns) == table.values().cols()) return;
  const char* const parameter = preparation.min_prevalence > 0 ? "min_prevalence" : "min_abundance";
  const std::string table_name = format_table_name(study, table_index);
  require(!columns.empty(), DiagnosticCode::empty_input, parameter,
          "no feature of {} passes `min_prevalence` {:g} and `min_abundance` {:g}", table_name,
          preparation.min_prevalence, preparation.min_abundance);
  add_notice(study.notices, DiagnosticCode::features_dropped, parameter,
             "Kept the {} of {} features of {} that pass the prevalence and abundance thresholds.",
             columns.size(), table.values().cols(), table_name);
  retain_features<Scalar>(table, columns, recipe);
}

/// filter_samples, which also names any class of `trait` that it removes. An empty name stands for
/// numeric responses.
template <std::predicate<Index> Predicate>
void exclude_samples(Study& study, const std::optional<std::string>& trait, const Predicate& is_retained,
                     std::string_view parameter, std::string_view reason) {
  Study retained = filter_samples(study, is_retained, parameter, reason);
  if (trait && !trait->empty())
    require_classes_retained(study.metadata, retained.metadata, *trait, parameter, reason, &retained.notices);
  study = std::move(retained);
}

/// The samples of `study` in a table of `original`, whose features were neither merged nor filtered.
template <Double Scalar>
BasicSparseMatrix<Scalar> select_original_values(const Study& original, const Study& study,
                                                 Index table_index) {
  const IdIndex original_rows(original.sample_ids(), "sample");
  Indices rows(study.sample_ids().size());
  std::ranges::transform(study.sample_ids(), rows.begin(),
                         [&](const std::string& id) { return original_rows.find(id); });
  return select_rows<Scalar>(original.tables[table_index].values(), rows);
}

/// Excludes samples that failed, or that are below a common depth. If those were retained, they would be
/// concentrated in the group of lower depth and confound the comparison.
template <Double Scalar>
void exclude_shallow_samples(Study& study, const Study& original, Index table_index, Depth depth,
                             const std::optional<std::string>& trait) {
  const bool is_fixed = depth.rule == Depth::Rule::fixed;
  const BasicSparseMatrix<Scalar> values =
      select_original_values<Scalar>(is_fixed ? study : original, study, table_index);
  if (is_fixed ? !is_integer_valued(values) : classify_values(values) != ValueScale::counts) return;
  const BasicVector<Scalar> totals = compute_depths(values);
  Index min_depth = depth.reads;
  if (!is_fixed) {
    const BasicSparseMatrix<Scalar>& reference =
        is_pooled(original) ? original.pooled->tables[table_index].values() : values;
    min_depth = trait ? compute_failure_depth(compute_depths(reference)) : default_depth<Scalar>(reference);
  }
  const auto is_retained = [&](Index i) { return totals[i] >= static_cast<Scalar>(min_depth); };
  Scalar max_excluded = 0;
  for (Index i = 0; i < totals.size(); ++i)
    max_excluded = std::max(max_excluded, is_retained(i) ? 0 : totals[i]);
  exclude_samples(
      study, trait, is_retained, "depth",
      std::format("with fewer than {} in {} (they have at most {})", format_count(min_depth, "read"),
                  format_table_name(study, table_index), format_count(std::llround(max_excluded), "read")));
}

/// Whether `preparation`, whose defaults are resolved, may remove reads.
inline bool treats_depth(const Preparation& preparation) {
  const Depth::Rule rule = preparation.depth.value_or(Depth::none()).rule;
  return rule == Depth::Rule::fixed ||
         (rule == Depth::Rule::automatic && preparation.transform != Transform::none);
}

/// Merges and filters features, and excludes samples with too few reads. Initialises `recipe`.
template <Double Scalar>
Study filter_tables(const Study& original, const Preparation& preparation,
                    const std::optional<std::string>& trait, Recipe& recipe) {
  const bool are_abundances = preparation.transform != Transform::none;
  const Index table_count = std::ssize(original.tables);
  for (const FeatureTable& table : original.tables) {
    if (are_abundances) require_abundances(table.values(), original.sample_ids(), table.feature_ids());
  }
  recipe = {{}, preparation.rank, *preparation.transform, are_abundances, preparation.seed};
  for (Index t = 0; t < table_count; ++t)
    recipe.tables.push_back(make_table_recipe<Scalar>(original, t, preparation));
  Study study = preparation.rank ? merge_at_rank<Scalar>(original, *preparation.rank) : original;
  std::optional<Study> pooled;
  if (is_pooled(original)) {
    pooled = preparation.rank ? merge_at_rank<Scalar>(*original.pooled, *preparation.rank) : *original.pooled;
    study.tree = pooled->tree;
  }
  for (Index t = 0; t < table_count; ++t) {
    drop_rare_features<Scalar>(study, pooled ? *pooled : study, t, preparation, recipe.tables[t]);
    if (!preparation.rank) {
      recipe.tables[t].sequence_digests = compute_sequence_digests(study, t);
      recipe.tables[t].feature_lineages = get_feature_lineages(study, t);
    }
    if (!are_abundances) continue;
    const BasicVector<Scalar> totals = compute_depths(study.tables[t].values());
    exclude_samples(
        study, trait, [&](Index i) { return totals[i] > 0; }, "tables",
        "with no reads in " + format_table_name(study, t));
  }
  for (Index t = 0; t < table_count && treats_depth(preparation); ++t)
    exclude_shallow_samples<Scalar>(study, original, t, *preparation.depth, trait);
  return study;
}

template <Double Scalar>
void replace_values(FeatureTable& table, const BasicSparseMatrix<Scalar>& values) {
  table = {table.sample_ids(), table.feature_ids(), values};
}

inline void report_rarefaction(Study& study, Index table_index, Index depth, double retained_fraction) {
  add_notice(study.notices, DiagnosticCode::rarefied, "depth",
             "Rarefied {} to {} per sample, which keeps {:.3g}% of the reads.",
             format_table_name(study, table_index), format_count(depth, "read"), 100 * retained_fraction);
}

/// Returns the fraction of reads that remains.
template <Double Scalar>
double rarefy_table(Study& study, Index table_index, Index depth, Recipe& recipe) {
  FeatureTable& table = study.tables[table_index];
  const Scalar total = compute_depths(table.values()).sum();
  replace_values(table,
                 subsample<Scalar>(table.values(), depth, derive_rarefaction_seed(recipe.seed, table_index)));
  recipe.tables[table_index].depth = depth;
  const double retained_fraction = compute_depths(table.values()).sum() / total;
  report_rarefaction(study, table_index, depth, retained_fraction);
  return retained_fraction;
}

/// Thins a table to matched depths, or to its minimum depth if `design` has no trait. Returns the fraction of
/// reads that remains.
template <Double Scalar>
double thin_table(Study& study, const Study& original, Index table_index, const DepthDesign& design,
                  Recipe& recipe) {
  const TableDepths depths = estimate_depths(select_original_values<Scalar>(original, study, table_index));
  if (depths.samples.empty()) return 1;
  const double min_depth = std::ranges::min(depths.samples, {}, &SampleDepth::depth).depth;
  const std::optional<DepthMatching> matching =
      design.traits.empty()
          ? DepthMatching{std::vector(depths.samples.size(), min_depth), std::llround(min_depth)}
          : match_depths<Scalar>(depths.samples, design);
  if (!matching) return 1;
  FeatureTable& table = study.tables[table_index];
  replace_values(table, thin_samples(table.values(), depths, matching->targets,
                                     derive_rarefaction_seed(recipe.seed, table_index)));
  recipe.tables[table_index].depth_cap = {matching->max_depth, depths.min_count, depths.scale};
  double total = 0;
  for (const SampleDepth& sample : depths.samples) total += sample.depth;
  const double retained = std::accumulate(matching->targets.begin(), matching->targets.end(), 0.0);
  if (design.traits.empty()) {
    report_rarefaction(study, table_index, matching->max_depth, retained / total);
  } else {
    add_notice(study.notices, DiagnosticCode::depths_matched, "depth",
               "Matched the depths of {}{} across {}, so that they cannot confound the analysis. This keeps "
               "{:.3g}% of the reads, {:.0f} per sample on average.",
               format_table_name(study, table_index),
               depths.scale == ValueScale::counts ? "" : ", estimated from each sample's smallest values,",
               design.traits.size() > 1 ? "the responses" : design.trait_name, 100 * retained / total,
               retained / static_cast<double>(depths.samples.size()));
  }
  return retained / total;
}

/// Applies `preparation.depth` to the result of filter_tables, and completes the tables of `recipe`. Returns
/// the fraction of reads that remains in each table.
template <Double Scalar>
std::vector<double> treat_depths(Study& study, const Study& original, const Preparation& preparation,
                                 const DepthDesign& design, Recipe& recipe) {
  std::vector<double> retained_fractions(study.tables.size(), 1);
  for (Index t = 0; t < std::ssize(study.tables); ++t) {
    if (treats_depth(preparation)) {
      retained_fractions[t] = preparation.depth->rule == Depth::Rule::fixed
                                  ? rarefy_table<Scalar>(study, t, preparation.depth->reads, recipe)
                                  : thin_table<Scalar>(study, original, t, design, recipe);
    }
    fit_transform<Scalar>(recipe.transform, study.tables[t].values(), recipe.tables[t]);
  }
  return retained_fractions;
}

/// transform_tables for Transform::clr, with compute_normalised_clr for each table of counts.
template <Double Scalar>
BasicSampleMatrix<Scalar> compute_normalised_clr(const Study& study) {
  BasicSampleMatrix<Scalar> joined;
  for (Index t = 0; t < std::ssize(study.tables); ++t) {
    const BasicSparseMatrix<Scalar>& values = study.tables[t].values();
    const BasicSampleMatrix<Scalar> x =
        is_integer_valued(values) ? compute_normalised_clr(values) : centred_log_ratio<Scalar>(values);
    joined = t == 0 ? x : join_features<Scalar>(joined, x);
  }
  return joined;
}

}  // namespace detail

/// Transforms each table separately, and concatenates their columns.
template <Double Scalar = double>
BasicSampleMatrix<Scalar> transform_tables(const Study& study, Transform transform,
                                           Seed seed = default_seed) {
  BasicSampleMatrix<Scalar> joined;
  for (Index t = 0; t < std::ssize(study.tables); ++t) {
    const BasicSampleMatrix<Scalar> x =
        apply_transform<Scalar>(transform, study.tables[t].values(), detail::derive_transform_seed(seed, t));
    joined = t == 0 ? x : join_features<Scalar>(joined, x);
  }
  return joined;
}

/// The steps of `prepare` that need no trait and precede the transform: merges and filters features, excludes
/// samples with no reads, and rarefies. Writes the fitted parameters to `recipe`.
template <Double Scalar = double>
Study prepare_tables(const Study& study, const Preparation& options, Recipe& recipe) {
  const Preparation preparation = options.with_defaults(Depth::none(), Transform::relative);
  Study prepared = detail::filter_tables<Scalar>(study, preparation, std::nullopt, recipe);
  detail::treat_depths<Scalar>(prepared, study, preparation, {}, recipe);
  return prepared;
}

/// prepare_tables without a recipe.
template <Double Scalar = double>
Study prepare_tables(const Study& study, const Preparation& options = {}) {
  Recipe unused;
  return prepare_tables<Scalar>(study, options, unused);
}

}  // namespace lichen
