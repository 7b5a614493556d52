#include <lichen/data/transform.hpp>
#include <lichen/forest/tuning.hpp>
#include <lichen/importance/tree_scores.hpp>
#include <lichen/importance/tree_shap.hpp>

#include "support/catch.hpp"
#include "support/fixtures.hpp"
#include "support/matrices.hpp"
#include "support/outcomes.hpp"

using namespace lichen;

TEST_CASE("out-of-bag loss and impurity importance agree with ranger's") {
  for (const std::string& name : std::vector<std::string>{"crossing", "friedman", "counts", "flowers"}) {
    const Matrix data = read_fixture_matrix("forest/fixtures/" + name + ".tsv");
    const Matrix ranger = read_fixture_matrix("forest/fixtures/" + name + "_ranger.tsv");
    const Matrix x = data.rightCols(data.cols() - 1);
    const Vector y = data.col(0);
    const Outcome outcome = name == "friedman" ? Outcome(y) : Outcome(Labels(y));
    for (const Index rule : {0, 1}) {
      const ForestFit forest =
          RandomForest({.trees = 3000, .split_rule = static_cast<SplitRule>(rule), .node_size = 5})
              .fit(x, outcome);
      Matrix errors = forest.out_of_bag().predictions;
      for (Index i = 0; i < y.size(); ++i) {
        errors(i, name == "friedman" ? 0 : outcome.get_if_labels()->codes()[i]) -=
            name == "friedman" ? y[i] : 1;
      }
      Vector decreases = Vector::Zero(x.cols());
      for (const DecisionTree& tree : forest.trees())
        detail::trees::add_impurity_decreases(tree, decreases.data());
      CAPTURE(name, rule);
      // The sampling error of each loss, over data sets of this size, is 7% or more.
      CHECK_THAT(errors.squaredNorm() / static_cast<double>(y.size()), WithinRel(ranger(rule, 0), 0.04));
      CHECK(compute_relative_error(decreases / 3000, ranger.row(rule).tail(x.cols()).transpose()) < 0.08);
    }
  }
}

TEST_CASE("a forest is invariant to thread count, storage format and scale") {
  const SparseMatrix counts = make_random_counts(700, 80, 0.02, 1);
  const Matrix dense = counts;
  const Vector numbers = dense.leftCols(9).rowwise().sum() + make_normal_matrix(700, 1, 2);
  for (const Outcome& outcome :
       {Outcome(numbers), Outcome(make_labels(700, [&](Index i) { return numbers[i] > 1; }))}) {
    for (const SplitRule rule : {SplitRule::best, SplitRule::extra_trees}) {
      const auto fit_and_predict = [&](const SampleMatrix& x) {
        const ForestFit forest = RandomForest({.trees = 30, .split_rule = rule}).fit(x, outcome);
        return Matrix(forest.predict(x) + forest.out_of_bag().predictions);
      };
      const Matrix expected = run_on_threads(1, [&] { return fit_and_predict(dense); });
      CHECK(run_on_threads(3, [&] { return fit_and_predict(dense); }) == expected);
      CHECK(fit_and_predict(counts) == expected);
      CHECK(fit_and_predict(0x1p-40 * dense) == expected);
      CHECK(fit_and_predict(centred_log_ratio(counts)) == fit_and_predict(centred_log_ratio(counts).dense()));
    }
  }
  const RandomForest model({.trees = 10});
  CHECK(model.fit(dense, Vector(0x1p-40 * numbers)).predict(dense) ==
        0x1p-40 * model.fit(dense, numbers).predict(dense));
}

TEST_CASE("out-of-bag predictions use only the trees whose bag excludes the sample and its subject") {
  // The label is constant within a subject, and independent of the subject's features.
  const Matrix subject_means = make_normal_matrix(60, 4, 3);
  const Matrix x = subject_means.replicate(3, 1) + 0.01 * make_normal_matrix(180, 4, 4);
  const Labels labels = make_cyclic_labels(180);
  CHECK(RandomForest().fit(x, labels).out_of_bag().error < 0.05);
  CHECK(RandomForest().fit(x, {labels, make_cyclic_labels(180, 60)}).out_of_bag().error > 0.35);

  const ForestFit single_tree =
      RandomForest({.trees = 1, .sample_fraction = 0.5, .replace = false}).fit(x, labels);
  const Matrix predictions = single_tree.predict(x);
  const Indices out_of_bag_rows =
      find_indices(180, [&](Index i) { return !std::isnan(single_tree.out_of_bag().predictions(i, 0)); });
  CHECK(out_of_bag_rows.size() == 90);
  double error_count = 0;
  for (const Index i : out_of_bag_rows) {
    CHECK(single_tree.out_of_bag().predictions.row(i) == predictions.row(i));
    error_count += 1 - predictions(i, labels.codes()[i]);
  }
  CHECK(single_tree.out_of_bag().error == error_count / 90);
  CHECK(std::isnan(RandomForest({.trees = 2, .replace = false}).fit(x, labels).out_of_bag().error));
}

TEST_CASE("max_depth limits the trees, and a constant table predicts the class frequencies") {
  const Labels labels = make_cyclic_labels(200, 4);
  const ForestFit shallow =
      RandomForest({.trees = 20, .max_depth = 2}).fit(make_normal_matrix(200, 3, 5), labels);
  CHECK(std::ranges::max(shallow.trees(), {}, [](const DecisionTree& tree) {
          return tree.nodes.size();
        }).nodes.size() == 7);
  const Matrix zeros = Matrix::Zero(200, 3);
  CHECK(RandomForest({.trees = 3, .replace = false}).fit(zeros, labels).predict(zeros) ==
        Matrix::Constant(200, 4, 0.25));
}

TEST_CASE("a fold's predictions equal those of a forest fitted to its training samples") {
  // Every value occurs among the training samples, so both forests have the same bins and tie-breaks.
  const Matrix x = make_normal_matrix(150, 6, 6).cwiseMax(-1).cwiseMin(1).array().round();
  const Labels labels = make_labels(150, [&](Index i) { return x(i, 0) + x(i, 1) > 0; });
  const RandomForest model({.trees = 50});
  const Fold fold = make_folds(labels)[0];
  const SampleMatrix samples = x;
  const ForestFit fitted = model.fit(samples.select_rows(fold.training), labels.select(fold.training));
  CHECK(compute_relative_error(make_fold_predictor(model, x)(labels, fold),
                               fitted.predict(samples.select_rows(fold.held_out))) < 1e-14);
}

TEST_CASE("tuning ignores held-out labels, and selects a large mtry for one informative feature") {
  const Matrix x = make_normal_matrix(120, 60, 7);
  const Labels labels = make_labels(120, [&](Index i) { return x(i, 0) > 0; });
  const FoldPredictor predictor = make_fold_predictor(TunedForest({.trees = 10}, {.candidate_count = 4}), x);
  const Fold fold = make_folds(labels)[0];
  Indices flipped = labels.codes();
  for (const Index i : fold.held_out) flipped[i] = 1 - flipped[i];
  CHECK(run_on_threads(1, [&] { return predictor(labels, fold); }) ==
        run_on_threads(3, [&] { return predictor(Labels(flipped), fold); }));

  std::vector<FoldPredictor> candidates;
  for (const Index mtry : {1, 60, 2})
    candidates.push_back(make_fold_predictor(RandomForest({.trees = 10, .mtry = mtry}), x));
  CHECK(select_best_candidate(candidates, labels, all_indices(120)) == 1);
  CHECK(cross_validate(tuned(candidates), labels).score > 0.97);
  CHECK(TunedForest({.trees = 10}).fit(x, labels).options().mtry > 10);
  CHECK(TunedForest({.trees = 10}, {.candidate_count = 0}).fit(x, labels).predict(x) ==
        RandomForest({.trees = 10}).fit(x, labels).predict(x));
}

TEST_CASE("a numeric trait is scored by the variance explained") {
  const Matrix x = make_normal_matrix(100, 3, 8);
  const Vector y = x.col(0).array() + 1e6;
  const CrossValidation result = cross_validate(RandomForest({.trees = 30}), x, y);
  CHECK_THAT(
      result.score,
      WithinAbs(1 - (result.predictions - y).squaredNorm() / (y.array() - y.mean()).square().sum(), 1e-9));
  CHECK(result.score > 0.7);
}

TEST_CASE("a float forest equals the double forest on float-representable samples") {
  // Dense with quantile bins, dense with exact bins, and sparse.
  const BasicMatrix<float> continuous = make_normal_matrix(600, 7, 10).cast<float>();
  const std::vector<BasicSampleMatrix<float>> tables{continuous, continuous.topRows(120),
                                                     make_random_counts(700, 80, 0.02, 11)};
  for (const BasicSampleMatrix<float>& x : tables) {
    const SampleMatrix double_x = x.cast<double>();
    const Vector numbers = double_x.dense().leftCols(5).rowwise().sum() + make_normal_matrix(x.rows(), 1, 12);
    const Labels labels =
        make_labels(x.rows(), [&](Index i) { return std::clamp(numbers[i] + 1, 0.0, 2.0); });
    for (const Outcome& outcome : {Outcome(numbers), Outcome(labels)}) {
      for (const SplitRule rule : {SplitRule::best, SplitRule::extra_trees}) {
        CAPTURE(x.rows(), outcome.output_count(), rule);
        const ForestOptions options{.trees = 40, .split_rule = rule};
        const BasicForestFit<float> actual = BasicRandomForest<float>(options).fit(x, outcome);
        const ForestFit expected = RandomForest(options).fit(double_x, outcome);
        CHECK(actual.predict(x) == expected.predict(double_x).cast<float>());
        CHECK(actual.out_of_bag().predictions == expected.out_of_bag().predictions.cast<float>());
        CHECK(actual.out_of_bag().error == expected.out_of_bag().error);
        const Indices rows = all_indices(5);
        CHECK(tree_shap(actual, x.select_rows(rows)).values ==
              tree_shap(expected, double_x.select_rows(rows)).values);
      }
    }
  }
}

TEST_CASE("a tuned float forest equals the tuned double forest, in fitting and in cross-validation") {
  const BasicSampleMatrix<float> x = make_normal_matrix(80, 6, 13);
  const Matrix double_x = x.dense().cast<double>();
  const Labels labels = make_labels(80, [&](Index i) { return double_x(i, 0) > 0; });
  const BasicTunedForest<float> float_model({.trees = 10}, {.candidate_count = 3});
  const TunedForest double_model({.trees = 10}, {.candidate_count = 3});
  CHECK(float_model.fit(x, labels).predict(x) ==
        double_model.fit(double_x, labels).predict(double_x).cast<float>());
  CHECK(cross_validate(float_model.make_fold_predictor(x), labels).predictions ==
        cross_validate(double_model, double_x, labels).predictions);
  CHECK(cross_validate(BasicRandomForest<float>({.trees = 10}).make_fold_predictor(x), labels).predictions ==
        cross_validate(RandomForest({.trees = 10}), double_x, labels).predictions);
}

TEST_CASE("invalid forest options and data throw InputError") {
  const Matrix x = make_normal_matrix(10, 3, 9);
  const Labels labels = make_cyclic_labels(10);
  CHECK_INPUT_ERROR(out_of_range, "mtry", RandomForest({.mtry = -1}).fit(x, labels));
  CHECK(RandomForest({.mtry = 4}).fit(x, labels).options().mtry == 3);
  CHECK_INPUT_ERROR(out_of_range, "trees", RandomForest({.trees = 0}).fit(x, labels));
  CHECK_INPUT_ERROR(out_of_range, "sample_fraction", RandomForest({.sample_fraction = 0}).fit(x, labels));
  CHECK_INPUT_ERROR(wrong_trait_type, "balanced", RandomForest({.balanced = true}).fit(x, Vector(x.col(0))));
  CHECK_INPUT_ERROR(size_mismatch, "outcome", RandomForest().fit(x, make_cyclic_labels(9)));
  CHECK_INPUT_ERROR(size_mismatch, "x", RandomForest().fit(x, labels).predict(x.leftCols(2)));
  CHECK_INPUT_ERROR(empty_input, "x", RandomForest().fit(Matrix(10, 0), labels));
  CHECK_INPUT_ERROR(empty_input, "x", TunedForest().fit(Matrix(10, 0), labels));
  CHECK_INPUT_ERROR(out_of_range, "trait", RandomForest().fit(x, Vector(1e200 * x.col(0))));
  const std::string message =
      CHECK_INPUT_ERROR(not_finite, "x", RandomForest().fit(Matrix::Constant(10, 1, std::nan("")), labels));
  CHECK_THAT(message, contains("row 0, column 0"));
}
