#include <cmath>
#include <format>
#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include <boost/random/normal_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>

#include <lichen/analysis/training.hpp>
#include <lichen/report/training.hpp>
#include <lichen/saved/predict.hpp>

#include "support/catch.hpp"
#include "support/ravel.hpp"

using namespace lichen;

namespace {

/// Poisson counts of 30 features with log-normal means, which `get_factor(sample, feature)` multiplies.
Study make_count_study(
    Index sample_count, const std::function<double(Index, Index)>& get_factor,
    const std::vector<std::pair<std::string, std::function<std::string(Index)>>>& columns) {
  RandomStream random(1, "training test");
  Matrix counts(sample_count, 30);
  Ids ids(sample_count);
  for (Index i = 0; i < sample_count; ++i) {
    ids[i] = std::format("sample{:03}", i);
    for (Index j = 0; j < counts.cols(); ++j) {
      const double mean = get_factor(i, j) * std::exp(6 - static_cast<double>(j) / 4 +
                                                      boost::random::normal_distribution<>()(random));
      counts(i, j) = boost::random::poisson_distribution<>(mean)(random);
    }
  }
  std::vector<Metadata::Column> metadata;
  for (const auto& [name, get_cell] : columns) {
    Ids& cells = metadata.emplace_back(name, Ids(sample_count)).cells;
    std::ranges::transform(all_indices(sample_count), cells.begin(), get_cell);
  }
  return {.tables = {FeatureTable(ids, Labels(all_indices(30)).levels(), counts)},
          .metadata = Metadata(ids, metadata)};
}

std::string get_alternating_class(Index i) { return i % 2 == 0 ? "control" : "case"; }

double get_planted_factor(Index i, Index j) { return i % 2 == 1 && j % 5 == 2 ? 4 : 1; }

}  // namespace

TEST_CASE("train_model finds a planted effect, with the test that suits the study's size") {
  const Index sample_count = GENERATE(16, 80);
  const Study study = make_count_study(sample_count, get_planted_factor, {{"group", get_alternating_class}});
  const TrainingResult result = train_model(study, {"group"}, {.permutations = 999});
  CHECK(result.is_score_test == (sample_count == 16));
  CHECK(result.is_predictive());
  CHECK(result.validation->score > 0.8);
  CHECK(result.interval.low < result.validation->score);
  CHECK_THAT(make_summary(result)[0], contains("There is evidence"));

  const TrainingResult fitted = train_model(study, {"group"}, {.folds = 0});
  CHECK((!fitted.validation && !fitted.p_value && make_tables(fitted).size() == 1));
  CHECK(fitted.fit.predict(fitted.data.x) == result.fit.predict(result.data.x));
}

TEST_CASE("train_model does not predict a trait from sequencing depth") {
  const Study study = make_count_study(120, [](Index i, Index /*j*/) { return i % 2 == 0 ? 1 : 0.1; },
                                       {{"group", get_alternating_class}});
  const TrainingResult result = train_model(study, {"group"}, {.permutations = 199});
  CHECK(!result.is_predictive());
  CHECK(result.interval.low < 0.5);
  CHECK(
      train_model(study, {"group"}, {.preparation = {.depth = Depth::none()}, .folds = 2, .permutations = 0})
          .validation->score > 0.9);
}

TEST_CASE("train_model predicts from a covariate, and tests the features beyond it") {
  const Study study =
      make_count_study(70, [](Index /*i*/, Index /*j*/) { return 1; },
                       {{"age", [](Index i) { return std::format("{}", 20 + i); }},
                        {"score", [](Index i) { return std::format("{}", i + 3 * (i * i % 7)); }}});
  const TrainingResult result = train_model(study, {"score", {"age"}}, {.folds = 3, .permutations = 199});
  CHECK(result.validation->score > 0.85);
  CHECK(*result.interval_coverage > 0.85);
  CHECK(!result.is_predictive());

  std::ostringstream file;
  write_model(file, result.fit, result.data.recipe);
  CHECK(!file.view().contains("sample0"));
  using namespace detail::saved;
  const EnsembleFit loaded =
      decode_model(file.view(), {}, [](const Reader<double>& reader, const Json& document) {
        CHECK(document.at("samples").empty());
        return reader.read<EnsembleFit>(document.at("model").front());
      });
  const StudyPredictions predictions = predict_study(loaded, result.data.recipe, study);
  CHECK(predictions.values == predict_study(result.fit, result.data.recipe, study).values);
  CHECK(predictions.sd(0, 0) == result.fit.calibration.sd);
}

TEST_CASE("leave-one-cohort-out accuracy shows an effect that does not transfer") {
  const bool is_shared = GENERATE(true, false);
  const Study study = make_count_study(
      100, [&](Index i, Index j) { return get_planted_factor(i, is_shared || i < 50 ? j : j + 1); },
      {{"group", get_alternating_class}, {"site", [](Index i) { return i < 50 ? "north" : "south"; }}});
  const TrainingResult result =
      train_model(study, {.trait = "group", .cohort = "site"}, {.folds = 2, .permutations = 0});
  REQUIRE(result.cohort_scores.size() == 2);
  CHECK(result.cohort_scores[1].name == "south");
  CHECK(result.cohort_scores[1].sample_count == 50);
  CHECK(result.validation->score > 0.75);
  CHECK((is_shared ? result.compute_mean_cohort_score() > 0.9 : result.compute_mean_cohort_score() < 0.6));
  CHECK(make_tables(result).back().name == "cohorts");
}

TEST_CASE("train_model does not learn a batch effect, and skips a cohort of one class") {
  // Cases are 20% of north, 80% of south and all of west. Only the cohort changes the features.
  const Study study = make_count_study(
      130, [](Index i, Index j) { return i >= 60 && j % 5 == 2 ? 6 : 1; },
      {{"group", [](Index i) { return i >= 120 || (i % 5 == 0) == (i < 60) ? "case" : "control"; }},
       {"site", [](Index i) { return Ids{"north", "south", "west"}[i / 60]; }}});
  const TrainingResult result =
      train_model(study, {.trait = "group", .cohort = "site"}, {.permutations = 199});
  CHECK(!result.is_predictive());
  CHECK(result.interval.low < 0.5);
  CHECK(result.cohort_scores.size() == 2);
  CHECK_THAT(find_notice(result.notices, DiagnosticCode::analysis_skipped, "cohort"), contains("'west'"));
}

TEST_CASE("train_model rejects invalid options") {
  const Study study = make_count_study(10, get_planted_factor, {{"group", get_alternating_class}});
  CHECK_INPUT_ERROR(out_of_range, "folds", train_model(study, {"group"}, {.folds = 1}));
  CHECK_INPUT_ERROR(out_of_range, "permutations", train_model(study, {"group"}, {.permutations = -1}));
  const Study rare = make_count_study(20, get_planted_factor,
                                      {{"group", [](Index i) { return i < 2 ? "rare" : "common"; }}});
  CHECK_THAT(CHECK_INPUT_ERROR(too_few_samples, "trait", train_model(rare, {"group"})), contains("'rare'"));
}

TEST_CASE("train_model uses Ravel's sequences, and predicts pH", "[shared]") {
  const Study study = read_ravel_study();
  const TrainingResult result = train_model(study, {"ph"}, {.folds = 3});
  CHECK(std::ranges::contains(result.fit.member_names, "gp:k-mers"));
  CHECK(result.validation->score > 0.38);
  CHECK_THAT(*result.interval_coverage, WithinAbs(0.95, 0.03));
}
