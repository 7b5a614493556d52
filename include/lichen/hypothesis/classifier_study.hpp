#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lichen/data/dataset.hpp>
#include <lichen/hypothesis/classifier.hpp>
#include <lichen/stats/held_out.hpp>

namespace lichen {

/// The same as `prepare`, whose defaults suit a classifier.
template <Double Scalar = double>
Dataset prepare_for_classifier(const Study& study, const StudyDesign& design,
                               const Preparation& preparation = {}) {
  return prepare<Scalar>(study, design, preparation);
}

/// The features of the tables whose indices are in `tables`, followed by the covariates.
template <Double Scalar = double>
BasicSampleMatrix<Scalar> make_predictors(const Dataset& data, std::span<const Index> tables) {
  const BasicSampleMatrix<Scalar>& x = data.x;
  const BasicMatrix<Scalar>& covariates = data.covariates;
  if (tables.empty()) return covariates;
  Indices columns;
  for (const Index table : tables) {
    require_between("tables", table, 0, std::ssize(data.study.tables) - 1);
    Index first_column = 0;
    for (Index t = 0; t < table; ++t) first_column += data.study.tables[t].values().cols();
    for (Index j = 0; j < data.study.tables[table].values().cols(); ++j) columns.push_back(first_column + j);
  }
  BasicSampleMatrix<Scalar> features = x.transposed().select_rows(columns).transposed();
  if (covariates.cols() == 0) return features;
  return join_features<Scalar>(features, BasicSparseMatrix<Scalar>(covariates.sparseView()));
}

/// The features of all tables, followed by the covariates.
template <Double Scalar = double>
BasicSampleMatrix<Scalar> make_predictors(const Dataset& data) {
  return make_predictors<Scalar>(data, all_indices(std::ssize(data.study.tables)));
}

/// The name of each column of make_predictors(data).
inline Ids make_predictor_names(const Dataset& data) {
  Ids names = data.study.feature_ids();
  for (const std::string& name : make_column_names(data.recipe.covariates)) names.push_back(name);
  return names;
}

/// Binds `model` to make_predictors(data, tables). Held-out samples are predicted from get_label_free(data).
template <Learner Model>
FoldPredictor make_fold_predictor(const Model& model, const Dataset& data, std::span<const Index> tables) {
  if (!data.label_free) return make_fold_predictor(model, make_predictors(data, tables));
  return make_fold_predictor(model, make_predictors(data, tables), make_predictors(*data.label_free, tables));
}

/// The same for all tables.
template <Learner Model>
FoldPredictor make_fold_predictor(const Model& model, const Dataset& data) {
  return make_fold_predictor(model, data, all_indices(std::ssize(data.study.tables)));
}

/// The result of classifier_test on a study.
struct StudyClassifierTest {
  /// The test of all tables and the covariates. Its permutations preserve the trait's association with the
  /// covariates.
  ClassifierTest whole{};
  /// The added value of the tables over the covariates alone, if there are covariates.
  std::optional<AddedValue> beyond_covariates{};
  /// The added value of each table over the other predictors, if there are several tables.
  std::vector<AddedValue> tables{};

  /// The p-value of the null hypothesis that the tables do not predict the trait beyond the covariates.
  [[nodiscard]] double p_value() const {
    return beyond_covariates ? beyond_covariates->p_value : whole.p_value;
  }
};

/// Tests whether the tables of `data` predict its trait, and the added value of each.
template <Learner Model>
StudyClassifierTest classifier_test(const Model& model, const Dataset& data,
                                    const ClassifierTestOptions& options = {}) {
  const Outcome outcome = outcome_of(data);
  StudyClassifierTest test{classifier_test(make_fold_predictor(model, data), outcome, options)};
  const auto compare_with_reduced_model = [&](const Indices& tables) {
    return compute_added_value(classifier_test(make_fold_predictor(model, data, tables), outcome, options),
                               test.whole);
  };
  if (data.covariates.cols() > 0) test.beyond_covariates = compare_with_reduced_model({});
  const Index table_count = std::ssize(data.study.tables);
  for (Index table = 0; table < table_count && table_count > 1; ++table) {
    test.tables.push_back(
        compare_with_reduced_model(find_indices(table_count, [&](Index other) { return other != table; })));
  }
  return test;
}

/// The same test after prepare_for_classifier.
template <Learner Model>
StudyClassifierTest classifier_test(const Model& model, const Study& study, const StudyDesign& design,
                                    const ClassifierTestOptions& options = {}) {
  return classifier_test(model, prepare_for_classifier(study, design, {.seed = options.seed}), options);
}

}  // namespace lichen
