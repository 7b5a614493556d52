#pragma once

#include <string>
#include <utility>

#include <lichen/analysis/ranking.hpp>
#include <lichen/analysis/validation.hpp>
#include <lichen/report/display_names.hpp>
#include <lichen/report/table.hpp>
#include <lichen/stats/cross_validation.hpp>

// The tables and sentences that several models share.

namespace lichen::detail::report {

inline std::string get_ranked_unit(const FeatureRanking& ranking) {
  return ranking.is_grouped ? "group" : "feature";
}

/// Appends `values`, which are in the order of the data, in the order of the ranking.
inline void add_ranked_column(ResultTable& table, const FeatureRanking& ranking, std::string name,
                              const Vector& values) {
  table.add_column(std::move(name), ranking.order, [&](Index i) { return values[i]; });
}

/// The names and scores, best first.
inline ResultTable make_ranking_table(std::string name, const FeatureRanking& ranking) {
  ResultTable table{std::move(name)};
  table.add_column(get_ranked_unit(ranking), select(ranking.names, ranking.order));
  add_ranked_column(table, ranking, "score", ranking.scores);
  return table;
}

inline void add_matrix_column(ResultTable& table, std::string name, const Matrix& values, Index column) {
  table.add_column(std::move(name), all_indices(values.rows()), [&](Index i) { return values(i, column); });
}

/// A column for the number, or for each class from `first_class`.
inline void add_prediction_columns(ResultTable& table, const Trait& trait, const Matrix& predictions,
                                   Index first_class = 0) {
  const Labels* labels = std::get_if<Labels>(&trait);
  for (Index k = labels != nullptr ? first_class : 0; k < predictions.cols(); ++k)
    add_matrix_column(table, labels != nullptr ? "probability_" + labels->levels()[k] : "prediction",
                      predictions, k);
}

inline ResultTable make_out_of_fold_table(const Dataset& data, const CrossValidation& validation,
                                          Index first_class = 0) {
  Indices fold_numbers(data.x.rows());
  for (Index k = 0; k < std::ssize(validation.folds); ++k) {
    for (const Index i : validation.folds[k].held_out) fold_numbers[i] = k + 1;
  }
  ResultTable table{"held_out"};
  table.add_column("sample", data.study.sample_ids()).add_column("fold", fold_numbers);
  add_prediction_columns(table, data.trait, validation.predictions, first_class);
  return table;
}

/// Labels for display, in the order of the data.
inline Ids make_ranking_labels(const FeatureRanking& ranking, const Dataset& data) {
  return ranking.is_grouped ? abbreviate_ids(ranking.names) : make_feature_labels(data.study);
}

inline std::string describe_nested_validation(const NestedValidation& validation, const Dataset& data) {
  const bool has_classes = std::holds_alternative<Labels>(data.trait);
  const bool has_covariates = !data.design.covariates.empty();
  return std::format(
      "In nested cross-validation on {}, its {} is {}{}{}p = {}.{}",
      format_count(std::ssize(validation.samples), "held-out sample"), has_classes ? "AUC" : "R²",
      format_rounded(validation.score), has_classes ? " (chance is 0.5)" : "",
      has_covariates ? std::format(", with {} among its inputs. For the features beyond that, ",
                                   format_list(data.design.covariates, "'"))
                     : ", ",
      format_rounded(validation.p_value),
      validation.is_significant() ? ""
                                  : " That could be chance, so its scores may say little about the trait.");
}

inline std::string describe_top_scores(const FeatureRanking& ranking) {
  const Indices top = ranking.get_top(3);
  if (top.empty()) return std::format("No {} has a score above zero.", get_ranked_unit(ranking));
  return std::format("The highest scores are those of {}.",
                     format_list(select(abbreviate_ids(ranking.names), top), "'"));
}

}  // namespace lichen::detail::report
