#include <lichen/importance/direction.hpp>
#include <lichen/importance/forest_significance.hpp>
#include <lichen/importance/permutation.hpp>
#include <lichen/importance/stability.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/outcomes.hpp"

using namespace lichen;

namespace {

/// Only features 2 and 5 are informative.
Labels make_planted_labels(const Matrix& x) {
  return make_labels(x.rows(), [&](Index i) { return x(i, 2) - x(i, 5) > 0; });
}

/// The t statistic of the trend of noise features' scores with `covariate`, over independent data sets.
double compute_noise_trend(ForestScore score, const Vector& level_counts, const Vector& covariate) {
  Vector slopes(150);
  for (Index replicate = 0; replicate < slopes.size(); ++replicate) {
    RandomStream random(replicate, "noise");
    Matrix x(60, level_counts.size());
    for (Index i = 0; i < x.size(); ++i) x(i) = std::floor(random.uniform() * level_counts[i / 60]);
    const Vector scores =
        compute_forest_importance(x, make_cyclic_labels(60), {score, {.trees = 60, .seed = random()}});
    slopes[replicate] = (covariate.array() - covariate.mean()).matrix().dot(scores);
  }
  return slopes.mean() / std::sqrt((slopes.array() - slopes.mean()).square().mean() / 149);
}

}  // namespace

TEST_CASE("every forest score ranks planted features and groups first, for any thread count") {
  const Matrix x = make_normal_matrix(200, 10, 1);
  const Labels labels = make_planted_labels(x);
  const Groups groups{{"noise", "both", "one"}, {{0, 1}, {2, 5}, {5, 6}}};
  for (const std::string_view name : forest_score_names.names) {
    const ForestImportanceOptions options{forest_score_names.parse(name), {.trees = 100}};
    const Vector scores = run_on_threads(1, [&] { return compute_forest_importance(x, labels, options); });
    CAPTURE(name);
    CHECK(compute_importance_ranks(scores)[2] + compute_importance_ranks(scores)[5] == 3);
    CHECK(run_on_threads(3, [&] { return compute_forest_importance(0x1p-40 * x, labels, options); }) ==
          scores);
    CHECK(compute_importance_ranks(compute_forest_importance(
              x, labels, {options.score, options.forest, groups})) == Vector{{3.0, 1.0, 2.0}});
  }
}

TEST_CASE("impurity scores of fully grown trees sum to the impurity of the root") {
  const Matrix x = make_normal_matrix(90, 4, 2);
  const ForestImportanceOptions options{ForestScore::impurity,
                                        {.trees = 7, .node_size = 1, .replace = false}};
  CHECK_THAT(compute_forest_importance(x, make_cyclic_labels(90, 3), options).sum(), WithinRel(60.0, 1e-12));
  const Vector y = make_normal_matrix(90, 1, 3);
  CHECK_THAT(compute_forest_importance(x, y, options).sum(),
             WithinRel((y.array() - y.mean()).square().sum(), 1e-12));
}

TEST_CASE("the Shapley score is the mean absolute TreeSHAP value") {
  const Matrix x = make_normal_matrix(70, 6, 4);
  const Labels labels = make_cyclic_labels(70, 3);
  const ForestFit forest = RandomForest({.trees = 9}).fit(x, labels);
  Vector expected = Vector::Zero(6);
  for (const Index output : {0, 1, 2})
    expected += tree_shap(forest, x, output).values.cwiseAbs().colwise().mean().transpose() / 3;
  CHECK(compute_relative_error(compute_forest_importance(x, labels, {ForestScore::shapley, {.trees = 9}}),
                               expected) < 1e-13);
}

TEST_CASE("out-of-bag permutation scores estimate each tree's permutation importance on test samples") {
  const auto compute_response = [](const Matrix& x) {
    return Vector(2 * x.col(0) + x.col(1).cwiseProduct(x.col(2)));
  };
  const Matrix x = make_normal_matrix(3000, 4, 5);
  const Matrix test_x = make_normal_matrix(3000, 4, 6);
  const Groups groups{{"first", "pair", "noise"}, {{0}, {1, 2}, {3}}};
  const ForestOptions options{.trees = 20, .mtry = 3};
  const ForestFit forest = RandomForest(options).fit(x, compute_response(x));
  Vector expected = Vector::Zero(3);
  for (const DecisionTree& tree : forest.trees()) {
    expected += permutation_importance(ForestFit({tree}, 4, options, {}), test_x, compute_response(test_x),
                                       {.repeat_count = 2, .groups = groups}) /
                20;
  }
  CHECK(compute_relative_error(
            compute_forest_importance(x, compute_response(x), {ForestScore::permutation, options, groups}),
            expected) < 0.06);
}

TEST_CASE(
    "on noise, corrected impurity has no trend with the feature index or with the number of distinct "
    "values") {
  const Vector feature_indices = Vector::LinSpaced(12, 0, 11);
  const Vector increasing_counts = (feature_indices.array() / 2 + 0.7).exp().round();
  CHECK(compute_noise_trend(ForestScore::impurity, increasing_counts, feature_indices) > 10);
  CHECK(std::abs(compute_noise_trend(ForestScore::corrected, increasing_counts, feature_indices)) < 3);
  for (const ForestScore score : {ForestScore::impurity, ForestScore::corrected}) {
    CHECK(std::abs(compute_noise_trend(score, Vector::Constant(12, 2), feature_indices)) < 3);
  }
}

TEST_CASE("Altmann's p-values are fractions of the permutations") {
  // Of the 20 permutations, only the observed one maximises score 0. Score 1 is constant.
  const Scorer scorer = [](const Outcome& outcome) {
    return Vector{{outcome.get_if_labels()->indicators().col(0).dot(Vector::LinSpaced(6, 0, 5)), 11.0}};
  };
  const ScorePValues result = altmann_p_values(scorer, Labels(Indices{0, 0, 0, 1, 1, 1}));
  CHECK(result.p_values == Vector{{0.05, 1.0}});
  CHECK(result.adjusted == Vector{{0.05, 1.0}});
  CHECK(*result.familywise == Vector{{0.05, 1.0}});
}

TEST_CASE("Altmann's and Janitza's p-values detect planted features and are calibrated on the others") {
  const Matrix x = make_normal_matrix(100, 600, 7);
  const Labels labels = make_planted_labels(x);
  const ForestScorer scorer(x, {.forest = {.trees = 300}});
  const ScorePValues altmann = altmann_p_values(scorer, labels, {.permutations = 99});
  CHECK((*altmann.familywise)[2] <= 0.05);
  for (const ScorePValues& result : {altmann, compute_janitza_p_values(scorer(labels))}) {
    CHECK(std::max(result.p_values[2], result.p_values[5]) <= 0.01);
    CHECK_THAT(static_cast<double>((result.p_values.array() <= 0.1).count()) / 600, WithinAbs(0.1, 0.05));
  }
}

TEST_CASE("a strong confounder is not significant and does not mask an informative feature") {
  Matrix x = make_normal_matrix(200, 6, 3);
  x.col(1) += 2 * x.col(0);
  const Vector y = 2 * x.col(0) + x.col(2);
  const ScorePValues result =
      forest_p_values(x, {y, std::nullopt, x.leftCols(1)}, {.forest = {.trees = 200}}, {.permutations = 39});
  for (const Vector& adjusted : {result.adjusted, *result.familywise}) {
    CHECK(adjusted[2] <= 0.05);
    CHECK(adjusted.head(2).minCoeff() > 0.05);
  }
}

TEST_CASE("a perfect marker is significant by default, among thousands of features") {
  const Labels labels = make_cyclic_labels(60);
  Matrix x = make_normal_matrix(60, 4000, 9);
  x.col(7) += 10 * labels.indicators();
  CHECK(forest_p_values(x, labels, {.forest = {.trees = 2000}}, {.permutations = 19}).adjusted[7] == 0.05);
  CHECK_INPUT_ERROR(incompatible_options, "test",
                    forest_p_values(x, {labels, make_cyclic_labels(60, 30)}, {}, {}, ScoreTest::janitza));
}

TEST_CASE("Janitza's null distribution is the negative scores and their absolute values") {
  Vector scores = Vector::LinSpaced(103, -100, 2);
  scores[102] = 98.5;
  CHECK(compute_janitza_p_values(scores).p_values[102] == 3.0 / 202);
  const std::string message =
      CHECK_INPUT_ERROR(too_few_negative_scores, "scores", compute_janitza_p_values(scores.tail(102)));
  CHECK_THAT(message, contains("99"));
}

TEST_CASE("rank stability drops whole subjects and never a whole class") {
  const Labels labels = make_labels(60, [](Index i) { return i % 20 == 0; });
  const auto score_by_size = [](const SampleMatrix& x, const Outcome& outcome) {
    return x.rows() == 60
               ? Vector{{3.0, 2.0, 1.0}}
               : Vector{{x.rows() == 54 && outcome.subjects()->level_count() == 18 ? 3.0 : 0.0, 1.0, 2.0}};
  };
  const RankStability stability =
      rank_stability(score_by_size, make_normal_matrix(60, 3, 8), {labels, make_cyclic_labels(60, 20)});
  CHECK(stability.ranks == Vector{{1.0, 2.0, 3.0}});
  CHECK(stability.compute_top_fractions(2) == Vector{{1.0, 0.0, 1.0}});
  CHECK_THAT(stability.mean_correlation, WithinAbs(0.5, 1e-12));
  CHECK(compute_relative_error(ranking_agreement({stability.ranks, -stability.ranks}),
                               Matrix{{1.0, -1.0}, {-1.0, 1.0}}) < 1e-15);
}

TEST_CASE("a direction names the class where a feature is highest, or the sign of its trend") {
  const Matrix x{{1, 9, 4}, {2, 8, 4}, {7, 3, 4}, {8, 4, 4}, {4, 1, 4}, {5, 2, 4}};
  const std::vector<Direction> by_class = compute_directions(x, Labels(Indices{0, 0, 1, 1, 2, 2}));
  CHECK((by_class[0].level == 1 && by_class[1].level == 0 && by_class[2].correlation == 0));
  const std::vector<Direction> by_number = compute_directions(x, Vector(-x.col(1)));
  CHECK(by_number[0].correlation > 0);
  CHECK_THAT(by_number[1].correlation, WithinAbs(-1, 1e-15));
}

TEST_CASE("a direction allows for a covariate that reverses the marginal association") {
  // The feature is higher in class 1 at each site, but class 1 is mostly at the site where it is low.
  const Labels labels(Indices{0, 1, 1, 1, 1, 0, 0, 0, 0, 1});
  const Vector x{{1, 2, 3, 4, 5, 11, 12, 13, 14, 15}};
  const Labels sites = make_labels(10, [](Index i) { return i / 5; });
  CHECK(compute_directions(Matrix(x), labels)[0].level == 0);
  for (const Outcome& outcome : {Outcome(labels, std::nullopt, sites.indicators()), Outcome(labels, sites)}) {
    const Direction direction = compute_directions(Matrix(x), outcome)[0];
    CHECK(direction.level == 1);
    CHECK_THAT(direction.correlation, WithinAbs(std::sqrt(0.5), 1e-12));
  }
}

TEST_CASE("q-values equal their definition from the pooled null scores") {
  const Labels labels = make_cyclic_labels(30);
  Matrix x = make_normal_matrix(30, 150, 11).array().round();
  x.leftCols(10).colwise() += labels.indicators().col(0);
  const Scorer scorer = [&](const Outcome& outcome) -> Vector {
    return x.transpose() * outcome.labels().indicators();
  };
  const Permutations permutations = make_permutations(labels, 49, default_seed);
  Matrix scores(150, 50);
  for (Index k = 0; k < 50; ++k) scores.col(k) = scorer(Outcome(labels).permute(permutations.get_sources(k)));
  const ScorePValues result = altmann_p_values(scorer, labels, {.permutations = 49});
  Vector expected = Vector::Ones(150);
  for (const double threshold : scores.col(0)) {
    const double rate = static_cast<double>((scores.array() >= threshold).count()) /
                        static_cast<double>(50 * (scores.col(0).array() >= threshold).count());
    expected = (scores.col(0).array() >= threshold).select(expected.cwiseMin(rate), expected);
  }
  CHECK(compute_relative_error(result.adjusted, expected.cwiseMax(result.p_values)) < 1e-14);
}
