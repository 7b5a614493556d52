#pragma once

#include <algorithm>
#include <format>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/analysis/text.hpp>
#include <lichen/data/dataset.hpp>

// Every question is one regressor on some samples: a pair of groups, one group against the others, a number,
// or the product of two of those for an interaction.

namespace lichen::detail::differential {

/// The time of an analysis grows in proportion to the number of groups.
inline constexpr Index max_group_count = 50;

struct Contrast {
  std::string name{};
  /// For each sample, or NaN for one that is not compared.
  Vector values{};
};

/// The two-sided contrast of `level` against `reference`, or against all other levels.
inline Contrast make_group_contrast(const Labels& groups, Index level, std::optional<Index> reference) {
  Contrast contrast{std::format("{} vs {}", groups.levels()[level],
                                reference ? groups.levels()[*reference] : "the other groups"),
                    Vector(groups.size())};
  for (Index i = 0; i < groups.size(); ++i) {
    const Index code = groups.codes()[i];
    const double other = !reference || code == *reference ? 0 : std::numeric_limits<double>::quiet_NaN();
    contrast.values[i] = code == level ? 1 : other;
  }
  return contrast;
}

/// The contrasts that are reported.
inline std::vector<Contrast> list_reported_contrasts(const Trait& variable, const std::string& column,
                                                     std::optional<Index> reference) {
  constexpr Index max_paired_count = 6;
  const Labels* groups = std::get_if<Labels>(&variable);
  if (groups == nullptr) return {{"per unit of " + column, std::get<Vector>(variable)}};
  const bool has_all_pairs = !reference && groups->level_count() <= max_paired_count;
  std::vector<Contrast> contrasts;
  for (const Index first :
       has_all_pairs ? all_indices(groups->level_count()) : Indices{reference.value_or(0)}) {
    for (Index second = has_all_pairs ? first + 1 : 0; second < groups->level_count(); ++second) {
      if (second != first) contrasts.push_back(make_group_contrast(*groups, second, first));
    }
  }
  return contrasts;
}

/// The contrasts of the overall test, each of which uses all samples.
inline std::vector<Contrast> list_overall_contrasts(const Trait& variable, const std::string& column) {
  const Labels* groups = std::get_if<Labels>(&variable);
  if (groups == nullptr || groups->level_count() == 2) return list_reported_contrasts(variable, column, {});
  std::vector<Contrast> contrasts(groups->level_count());
  for (Index level = 0; level < groups->level_count(); ++level)
    contrasts[level] = make_group_contrast(*groups, level, std::nullopt);
  return contrasts;
}

/// The product of each pair.
inline std::vector<Contrast> multiply_contrasts(const std::vector<Contrast>& first,
                                                const std::vector<Contrast>& second) {
  const auto shift = [](const Vector& values) -> Eigen::ArrayXd {
    return values.array() - values.minCoeff<Eigen::PropagateNumbers>();
  };
  std::vector<Contrast> products;
  products.reserve(first.size() * second.size());
  for (const Contrast& a : first) {
    for (const Contrast& b : second)
      products.push_back({std::format("{}, {}", a.name, b.name), shift(a.values) * shift(b.values)});
  }
  return products;
}

/// The index of the level `reference` of the trait.
inline std::optional<Index> find_reference(const Dataset& data, const std::optional<std::string>& reference) {
  if (!reference) return std::nullopt;
  const Labels* groups = std::get_if<Labels>(&data.trait);
  require(groups != nullptr, DiagnosticCode::wrong_trait_type, "reference",
          "`reference` is '{}', but the trait '{}' is numeric. If its values are groups, prefix each with a "
          "letter, or declare the column categorical in a '#q2:types' row",
          *reference, data.design.trait);
  const auto level = std::ranges::find(groups->levels(), *reference);
  require(level != groups->levels().end(), DiagnosticCode::unknown_name, "reference",
          "`reference` is '{}', expected a group of the trait '{}': {}", *reference, data.design.trait,
          format_quoted_list(groups->levels()));
  return level - groups->levels().begin();
}

/// The design of one contrast. All members but `samples` have a row for each of `samples`.
struct Comparison {
  Indices samples{};
  /// Scaled to range from 0 to 1.
  Vector regressor{};
  /// Its range in the units of the contrast, or 0 if it is constant.
  double range = 0;
  /// With the intercept.
  Matrix nuisance{};
  /// The samples of each subject, or each sample alone.
  std::vector<Indices> units{};
  bool has_subject_intercepts = false;
  DepthDesign depth_design{};
};

/// `contrast` within one cohort, or in all samples.
inline Comparison make_comparison(const Dataset& data, const Contrast& contrast,
                                  std::optional<Index> cohort = std::nullopt) {
  Comparison comparison{find_indices(contrast.values.size(), [&](Index i) {
    return !std::isnan(contrast.values[i]) && (!cohort || data.cohorts->codes()[i] == *cohort);
  })};
  const Indices& samples = comparison.samples;
  if (samples.empty()) return comparison;
  const Vector values = contrast.values(samples);
  comparison.range = values.maxCoeff() - values.minCoeff();
  if (comparison.range == 0) return comparison;
  comparison.regressor = (values.array() - values.minCoeff()) / comparison.range;

  DepthDesign& design = comparison.depth_design;
  if (data.subjects) design.subjects = data.subjects->select(samples);
  comparison.units = (design.subjects ? *design.subjects : Labels(all_indices(values.size()))).members();
  const Matrix covariates = data.covariates.cols() > 0
                                ? Matrix(data.covariates(samples, Eigen::indexing::all))
                                : Matrix(values.size(), 0);
  design.covariates = covariates(Eigen::indexing::all, find_indices(covariates.cols(), [&](Index j) {
                                   return covariates.col(j).maxCoeff() > covariates.col(j).minCoeff();
                                 }));
  Matrix columns;
  if (data.interaction) {
    const Labels cells =
        make_interaction_cells<double>(data.trait, *data.interaction, contrast.values.size());
    design = {{cells.select(samples)}, Matrix(values.size(), 0), design.subjects};
    comparison.has_subject_intercepts = data.interaction_terms->is_within_units;
    columns = data.interaction_terms->nuisance(samples, Eigen::indexing::all);
  } else {
    const bool is_numeric = std::holds_alternative<Vector>(data.trait);
    design.traits = {is_numeric ? Trait(values) : Trait(Labels(std::vector(values.begin(), values.end())))};
    columns = expand_covariates<double>(design.covariates, std::ssize(comparison.units));
  }
  comparison.nuisance = join_columns<double>(Matrix::Ones(values.size(), 1), columns);
  return comparison;
}

}  // namespace lichen::detail::differential
