#include <cmath>
#include <set>
#include <string>
#include <vector>

#include <boost/random/normal_distribution.hpp>

#include <lichen/core/execution.hpp>
#include <lichen/ensemble/ensemble.hpp>

#include "support/catch.hpp"

using namespace lichen;
using namespace lichen::detail::ensemble;

namespace {

Matrix draw_normals(Index row_count, Index column_count, Seed seed) {
  RandomStream random(seed, "ensemble test");
  Matrix values(row_count, column_count);
  for (double& value : values.reshaped()) value = boost::random::normal_distribution<>()(random);
  return values;
}

/// Relative abundances with zeros, which increase with `latent`.
Matrix make_abundances(const Matrix& latent) {
  Matrix values = (latent.array() > -0.5).select(latent.array().exp(), 0);
  values.col(values.cols() - 1).array() += 1;
  for (Index i = 0; i < values.rows(); ++i) values.row(i) /= values.row(i).sum();
  return values;
}

Labels make_cyclic_labels(Index sample_count, Index level_count) {
  Indices codes = all_indices(sample_count);
  for (Index& code : codes) code %= level_count;
  return Labels(codes);
}

double compute_r_squared(const Vector& predicted, const Vector& observed) {
  return 1 - (predicted - observed).squaredNorm() / (observed.array() - observed.mean()).square().sum();
}

}  // namespace

TEST_CASE("closed-form held-out predictions equal those of refitting without each subject") {
  const Matrix x = draw_normals(24, 30, 1);
  const Targets targets = make_targets<double>({Vector(draw_normals(24, 1, 2)), make_cyclic_labels(24, 9)},
                                               draw_normals(24, 1, 3));
  const SparseMatrix sparse = to_sparse<double>(x);
  const Matrix actual = predict_held_out<double>(decompose_gram(sparse, targets), 2, targets);

  const double sd = compute_prior_sds<double>(sparse, targets, 2, false)[0];
  const auto refit = [&](const Indices& held_out, double variance) -> Matrix {
    // A large variance approximates the flat prior.
    const Matrix prior = variance * x * x.transpose() + 1e7 * targets.basis * targets.basis.transpose();
    const Indices training = find_indices(24, [&](Index i) { return !std::ranges::contains(held_out, i); });
    const Matrix covariance =
        prior(training, training) + Matrix::Identity(std::ssize(training), std::ssize(training));
    return Matrix(prior(held_out, training)) *
           Cholesky(covariance).solve(select_matrix_rows(targets.values, training));
  };
  for (const Indices& subject : targets.subjects)
    CHECK((refit(subject, sd * sd) - refit(subject, 0) - select_matrix_rows(actual, subject)).norm() < 1e-5);
}

TEST_CASE("conjugate gradients and the Cholesky factorisation give the same weights") {
  const SparseMatrix x = to_sparse<double>(make_abundances(draw_normals(60, 25, 1)));
  const Targets targets = make_targets<double>(make_cyclic_labels(60, 3), draw_normals(60, 2, 2));
  const Matrix expected = solve_dual<double>(x, targets, 3);
  CHECK((solve_primal<double>(x, targets, 3) - expected).norm() < 1e-3 * expected.norm());
}

TEST_CASE("a tree's thresholds route samples as its bins did, and each leaf has three subjects") {
  const bool has_abundances = GENERATE(true, false);
  const SparseMatrix x = to_sparse<double>(make_abundances(draw_normals(90, 4, 1)));
  const Targets targets =
      make_targets<double>({Vector(draw_normals(90, 1, 2)), make_cyclic_labels(90, 30)}, Matrix(90, 0));
  const BlockViews features = fit_block(x, {{0}, {1}, {2}}, has_abundances, targets).views;
  const BlockViews covariates = fit_block(x, {{3}}, false, targets).views;
  const BinnedColumns binned = bin_columns<double>(features, covariates);
  const Matrix inputs = SampleMatrix(join_tree_inputs<double>(features, covariates)).dense();
  for (const View view : {View::quantile, View::logarithm, View::root}) {
    TreeGrower grower(binned, targets, targets.residuals, {3}, view, RandomStream(1, "tree"));
    Indices bag = all_indices(90);
    grower.grow(bag, {});
    std::vector<std::set<Index>> leaf_subjects(grower.get_tree().values.size());
    CHECK(leaf_subjects.size() > 8);
    grower.get_tree().route_rows(
        90, [&](const DecisionTree::Node& node, Index i) { return inputs(i, node.feature) > node.threshold; },
        [&](Index i, const double* value) {
          CHECK(*value == grower.get_predictions()(i, 0));
          leaf_subjects[value - grower.get_tree().values.data()].insert(i % 30);
        });
    for (const std::set<Index>& subjects : leaf_subjects) CHECK(subjects.size() >= 3);
  }
}

TEST_CASE("an ensemble ignores a feature of fewer than three subjects, however many samples have it") {
  Matrix x = make_abundances(draw_normals(40, 6, 1));
  for (Index i = 0; i < 40; ++i) x(i, 0) = i % 10 < 2 ? 0.01 : 0;
  const EnsembleFit fit = Ensemble().fit(x, {make_cyclic_labels(40, 2), make_cyclic_labels(40, 10)});
  CHECK(get_row_entries(fit.blocks[feature_block].membership, 0).size() == 0);
  const Matrix expected = fit.predict(x);
  x.col(0).setOnes();
  CHECK(fit.predict(x) == expected);
}

TEST_CASE("an ensemble without usable features predicts the class frequencies") {
  const Matrix x = Matrix::Identity(8, 8);
  const EnsembleFit fit = Ensemble().fit(x, Labels(Indices{0, 0, 0, 0, 0, 0, 1, 1}));
  CHECK(fit.weights.empty());
  CHECK_THAT(fit.predict(x)(0, 1), WithinAbs(0.25, 1e-4));
}

TEST_CASE("an ensemble's probabilities of three classes are calibrated, on any number of threads") {
  const Index training_count = 150;
  Matrix latent = draw_normals(1650, 12, 1);
  const Labels labels = make_cyclic_labels(1650, 3);
  for (Index i = 0; i < 1650; ++i) latent(i, i % 3) += 1.3;
  const Matrix x = make_abundances(latent);
  const auto predict = [&](int thread_count) {
    const ExecutionScope scope{{.threads = thread_count}};
    return Ensemble()
        .fit(x.topRows(training_count), labels.select(all_indices(training_count)))
        .predict(x.bottomRows(1500));
  };
  const Matrix probabilities = predict(1);
  CHECK(probabilities == predict(3));
  CHECK((probabilities.rowwise().sum().array() - 1).abs().maxCoeff() < 1e-12);
  double accuracy = 0;
  double confidence = 0;
  for (Index i = 0; i < 1500; ++i) {
    Index predicted = 0;
    confidence += probabilities.row(i).maxCoeff(&predicted) / 1500;
    accuracy += predicted == i % 3 ? 1.0 / 1500 : 0;
  }
  CHECK(accuracy > 0.6);
  CHECK_THAT(confidence, WithinAbs(accuracy, 0.07));
}

TEST_CASE("an ensemble predicts from measurements in any units, with intervals that hold their level") {
  // The second size is above max_factorised_samples.
  const Index training_count = GENERATE(200, 1100);
  const Index total = training_count + 1000;
  Matrix x = draw_normals(total, 5, 1);
  const Vector y = 50 + 10 * (x.col(0) - x.col(1) + 0.7 * draw_normals(total, 1, 2)).array();
  x.col(0) = 1e6 + 1e-3 * x.col(0).array();
  x.col(1) *= -1e9;
  const EnsembleFit fit =
      Ensemble({.are_abundances = false}).fit(x.topRows(training_count), Vector(y.head(training_count)));
  const PredictiveInterval interval = fit.predict_interval(x.bottomRows(1000));
  // The true model has an R^2 of 2 / 2.49.
  CHECK(compute_r_squared(interval.mean, y.tail(1000)) > 0.76);
  const auto covered_count =
      (interval.low.array() < y.tail(1000).array() && y.tail(1000).array() < interval.high.array()).count();
  CHECK_THAT(static_cast<double>(covered_count) / 1000, WithinAbs(0.95, 0.03));
}

TEST_CASE("an ensemble gives its weight to the trees when the signal is an interaction") {
  const Matrix x = draw_normals(700, 3, 1);
  const Vector y = x.col(0).cwiseProduct(x.col(1)).cwiseSign();
  const EnsembleFit fit = Ensemble({.are_abundances = false}).fit(x.topRows(400), Vector(y.head(400)));
  CHECK(compute_r_squared(fit.predict(x.bottomRows(300)), y.tail(300)) > 0.7);
}

TEST_CASE("clade sets give the shared branch length of each pair of features") {
  const Tree tree({{.parent = Tree::no_parent},
                   {.parent = 0, .length = 2},
                   {.parent = 1, .length = 1, .label = "a"},
                   {.parent = 1, .length = 3, .label = "b"},
                   {.parent = 0, .length = 4},
                   {.parent = 4, .length = 5, .label = "c"},
                   {.parent = 4, .length = 6, .label = "absent"}});
  const WeightedFeatureSets sets = make_clade_sets(tree, {"c", "other", "b", "a"});
  CHECK(sets.members == std::vector<Indices>{{0}, {2}, {2, 3}, {3}});
  CHECK(sets.weights == std::vector<double>{9, 3, 2, 1});
}

TEST_CASE("k-mer sets count the k-mers that features share, and skip ambiguous ones") {
  const std::string common = "ACGGTCATTGCAAGCTTA";
  const Sequences sequences({"a", "b", "c"}, {common + "C", common + "GG", "ACGGTCATTNCAAGCTTA"});
  const WeightedFeatureSets sets = make_kmer_sets(sequences, {"a", "b", "c", "other"});
  CHECK(sets.members == std::vector<Indices>{{0}, {0, 1}, {1}});
  CHECK(sets.weights == std::vector<double>{1, 3, 2});
}

TEST_CASE("an ensemble rejects invalid input") {
  const Matrix x = make_abundances(draw_normals(12, 4, 1));
  const Labels labels = make_cyclic_labels(12, 2);
  CHECK_INPUT_ERROR(out_of_range, "x", Ensemble().fit(100 * x, labels));
  CHECK_INPUT_ERROR(size_mismatch, "trait", Ensemble().fit(x.topRows(5), labels));
  CHECK_INPUT_ERROR(out_of_range, "covariate_count", Ensemble({.covariate_count = 4}).fit(x, labels));
  CHECK_INPUT_ERROR(out_of_range, "nuisance_covariates",
                    Ensemble({.covariate_count = 1, .nuisance_covariates = {1}}).fit(x, labels));
  CHECK_INPUT_ERROR(out_of_range, "feature_sets",
                    Ensemble({.feature_sets = {{"sets", {{4}}, {1}}}}).fit(x, labels));
  const EnsembleFit fit = Ensemble().fit(x, labels);
  CHECK_INPUT_ERROR(size_mismatch, "x", fit.predict(x.leftCols(3)));
  CHECK_INPUT_ERROR(wrong_trait_type, "trait", fit.predict_interval(x));
}
