#include <lichen/forest/tuning.hpp>
#include <lichen/hypothesis/auc_error_rates.hpp>
#include <lichen/hypothesis/classifier_study.hpp>

#include "support/catch.hpp"
#include "support/nulls.hpp"
#include "support/outcomes.hpp"

using namespace lichen;

namespace {

/// The test is calibrated for any forest, so the calibration checks use a small one.
RandomForest make_small_forest(Seed seed) { return RandomForest({.trees = 6, .seed = seed}); }

ClassifierTestOptions make_fast_options(Seed seed) { return {.folds = 2, .permutations = 19, .seed = seed}; }

/// Standard normal noise, plus `shift` times the class code in the first column.
Matrix make_shifted_noise(const Labels& labels, Index column_count, double shift, Seed seed) {
  Matrix x = make_normal_matrix(labels.size(), column_count, seed);
  for (Index i = 0; i < x.rows(); ++i) x(i, 0) += shift * static_cast<double>(labels.codes()[i]);
  return x;
}

}  // namespace

TEST_CASE("the classifier test accepts any classifier, and enumerates small designs") {
  static_assert(Learner<NearestMean> && Learner<TunedForest> && !Learner<Labels>);
  const Labels labels = make_cyclic_labels(8);
  const Matrix x = make_shifted_noise(labels, 2, 50, 1);
  const ClassifierTest test = classifier_test(NearestMean{}, x, labels, {.folds = 2});
  CHECK(test.is_exact);
  CHECK(test.observed.score == 1);
  double perfect_count = 0;
  Indices codes{0, 0, 0, 0, 1, 1, 1, 1};
  do {
    perfect_count += cross_validate(NearestMean{}, x, Labels(codes), {.folds = 2}).score == 1 ? 1 : 0;
  } while (std::ranges::next_permutation(codes).found);
  CHECK(test.p_value == perfect_count / 70);
  CHECK_INPUT_ERROR(wrong_trait_type, "trait", classifier_test(NearestMean{}, x, Vector(x.col(0))));
  const std::string message =
      CHECK_INPUT_ERROR(too_few_samples, "folds", classifier_test(NearestMean{}, x, labels));
  CHECK_THAT(message, contains("'0'") && contains("4"));
}

TEST_CASE("a tuned forest detects categorical and numeric traits, for any thread count") {
  const Labels labels = make_cyclic_labels(45, 3);
  const Matrix x = make_shifted_noise(labels, 4, 3, 2);
  for (const Outcome& outcome : {Outcome(labels), Outcome(Vector(x.col(0)))}) {
    const auto run_test = [&] {
      return classifier_test(TunedForest({.trees = 10}, {.candidate_count = 3}), x, outcome,
                             {.permutations = 19});
    };
    const ClassifierTest test = run_on_threads(1, run_test);
    CHECK(test.p_value == 0.05);
    CHECK(run_on_threads(3, run_test).scores == test.scores);
  }
}

TEST_CASE("the forest test is calibrated when one group is sequenced four times deeper", "[level]") {
  check_level([](Seed seed) {
    return classifier_test(make_small_forest(seed), simulate_null_study(60, 40, 4, 1, seed),
                           {.trait = "group"}, make_fast_options(seed))
        .p_value();
  });
  const Dataset unrarefied =
      prepare(simulate_null_study(80, 500, 4, 0.3, 1), {.trait = "group"}, {.depth = Depth::none()});
  CHECK(classifier_test(RandomForest({.trees = 50}), unrarefied, make_fast_options(1)).p_value() == 0.05);
}

TEST_CASE("the forest test is calibrated with repeated subjects", "[level]") {
  const auto check_design = [](const Indices& sizes, const auto& get_label) {
    check_level([&](Seed seed) {
      const auto [x, subjects] = simulate_repeated_samples(sizes, seed);
      return classifier_test(make_small_forest(seed), x, {make_labels(x.rows(), get_label), subjects},
                             make_fast_options(seed))
          .p_value;
    });
  };
  SECTION("between subjects") {
    check_design(Indices(20, 3), [](Index i) { return i < 30; });
  }
  SECTION("within subjects") {
    check_design(Indices(20, 3), [](Index i) { return i % 3 == 0; });
  }
}

TEST_CASE("a second table has added value only if it has independent signal") {
  const Labels labels = make_cyclic_labels(120);
  const Matrix first = make_shifted_noise(labels, 4, 1, 3);
  const auto test_added_value = [&](const Matrix& second) {
    return added_value_test(RandomForest({.trees = 30}), first, second, labels, {.permutations = 39});
  };
  const AddedValue informative = test_added_value(make_shifted_noise(labels, 4, 3, 4));
  CHECK(informative.p_value == 0.025);
  CHECK(informative.score_without == cross_validate(RandomForest({.trees = 30}), first, labels).score);
  CHECK(test_added_value(make_normal_matrix(120, 4, 5)).p_value > 0.1);
  CHECK(test_added_value(first).p_value > 0.1);
}

TEST_CASE("the added-value test is conservative for a noisy copy of the first table", "[level]") {
  const Labels labels = make_cyclic_labels(80);
  Vector p_values(300);
  parallel_for(p_values.size(), [&](Index r) {
    const Seed seed = derive_seed(1, "echo", r);
    const Matrix first = make_shifted_noise(labels, 4, 1.5, seed);
    p_values[r] = added_value_test(RandomForest({.trees = 20, .seed = seed}), first,
                                   first + make_normal_matrix(80, 4, ~seed), labels, make_fast_options(seed))
                      .p_value;
  });
  CHECK(static_cast<double>((p_values.array() <= 0.05).count()) / 300 <= 0.05);
}

TEST_CASE("a study's p-value is adjusted for covariates, and each table is tested against the others") {
  Study study = simulate_null_study(60, 10, 1, 0.1, 6);
  const Labels groups = study.labels("group");
  // `prepare` rejects a covariate that determines the trait.
  Dataset data = prepare(study, {.trait = "group"}, {.depth = Depth::none()});
  data.covariates = groups.indicators();
  const RandomForest model({.trees = 30});
  const StudyClassifierTest confounded = classifier_test(model, data, make_fast_options(1));
  CHECK(confounded.whole.observed.score > 0.95);
  CHECK(confounded.p_value() > 0.1);

  const Matrix informative_counts = 100 * (make_shifted_noise(groups, 3, 4, 7) / 2).array().exp();
  study.tables.emplace_back(study.sample_ids(), Ids{"x", "y", "z"},
                            Matrix(informative_counts.array().ceil()).sparseView());
  const StudyClassifierTest two_tables =
      classifier_test(model, study, {.trait = "group"}, make_fast_options(1));
  REQUIRE(two_tables.tables.size() == 2);
  CHECK(two_tables.tables[0].p_value > 0.1);
  CHECK(two_tables.tables[1].p_value == 0.05);
}

TEST_CASE("the forest test is calibrated with a numeric confounder", "[level]") {
  check_level([](Seed seed) {
    const Matrix age = make_normal_matrix(120, 1, seed);
    const Vector liability = 2 * age + make_normal_matrix(120, 1, seed + 1);
    Indices codes;
    for (const double value : liability) codes.push_back(value > 0 ? 1 : 0);
    const Matrix features = age.replicate(1, 5) + make_normal_matrix(120, 5, seed + 2);
    return added_value_test(make_small_forest(seed), age, features, {Labels(codes), std::nullopt, age},
                            make_fast_options(seed))
        .p_value;
  });
}

TEST_CASE("features of a numeric trait are detected despite a strong covariate") {
  const Matrix age = make_normal_matrix(150, 1, 1);
  const Matrix features = make_normal_matrix(150, 4, 2);
  const Vector y = age + features.col(0);
  CHECK(added_value_test(RandomForest({.trees = 50}), age, features, {y, std::nullopt, age},
                         make_fast_options(1))
            .p_value == 0.05);
}

TEST_CASE("error rates are nominal for scores that ignore the labels, and inflated for fitted ones") {
  const Labels labels = make_cyclic_labels(300);
  const Matrix x = make_normal_matrix(300, 4, 8);
  const auto make_fixed_predictor = [&](Index column) -> FoldPredictor {
    return [&x, column](const Outcome& /*outcome*/, const Fold& fold) {
      return SampleMatrix(x.middleCols(column, 2)).select_rows(fold.held_out).dense();
    };
  };
  const NullAucs null_results =
      null_aucs(make_fixed_predictor(0), make_fixed_predictor(2), labels, {.permutations = 2000});
  for (const RejectionRates rates :
       {null_results.compute_ledell_rates(0.1), null_results.compute_delong_rates(0.1)}) {
    for (const double rate : {rates.two_sided, rates.greater, rates.less})
      CHECK_THAT(rate, WithinAbs(0.1, 0.025));
  }
  CHECK(null_aucs(make_fold_predictor(NearestMean{}, x), {}, labels, {.permutations = 500})
            .compute_ledell_rates(0.1)
            .two_sided > 0.15);
}

TEST_CASE("the interval of a cross-validated AUC has nominal coverage on noise, unlike LeDell's", "[level]") {
  const Labels labels = make_cyclic_labels(100);
  const auto excludes_chance = [](Interval interval) {
    return interval.low > 0.5 || interval.high < 0.5 ? 1 : 0;
  };
  Vector widened_rejections(1000);
  Vector ledell_rejections(1000);
  parallel_for(1000, [&](Index r) {
    const Seed seed = derive_seed(1, "interval", r);
    const CrossValidation validation =
        cross_validate(RandomForest({.trees = 50, .seed = seed}), make_normal_matrix(100, 20, seed), labels);
    widened_rejections[r] = excludes_chance(validation.auc_interval());
    ledell_rejections[r] = excludes_chance(validation.auc().interval());
  });
  CHECK(widened_rejections.mean() >= 0.03);
  CHECK(widened_rejections.mean() <= 0.075);
  CHECK(ledell_rejections.mean() > 0.1);
}
