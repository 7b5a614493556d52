#include <cmath>
#include <format>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <boost/random/normal_distribution.hpp>

#include <lichen/analysis/forest.hpp>
#include <lichen/analysis/gp.hpp>
#include <lichen/analysis/kernel_selector.hpp>
#include <lichen/analysis/lasso.hpp>
#include <lichen/analysis/network.hpp>
#include <lichen/analysis/prediction.hpp>
#include <lichen/report/gp_section.hpp>
#include <lichen/report/lasso.hpp>
#include <lichen/saved/predict.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace lichen;

namespace {

double draw_normal(RandomStream& random) { return boost::random::normal_distribution<double>()(random); }

Matrix draw_counts(Index sample_count, RandomStream& random) {
  Matrix counts(sample_count, 30);
  for (double& count : counts.reshaped()) count = std::round(std::exp(4 + draw_normal(random)));
  return counts;
}

template <std::invocable<Index> Cell>
Metadata::Column make_column(std::string name, Index size, const Cell& get_cell) {
  Ids cells(size);
  for (Index i = 0; i < size; ++i) cells[i] = std::format("{}", get_cell(i));
  return {std::move(name), std::move(cells)};
}

Study make_count_study(const Matrix& counts, std::vector<Metadata::Column> columns) {
  const Ids samples = make_column("", counts.rows(), [](Index i) { return std::format("s{:03}", i); }).cells;
  const Ids features = make_column("", counts.cols(), [](Index j) { return std::format("f{:02}", j); }).cells;
  return {.tables = {FeatureTable(samples, features, counts)},
          .metadata = Metadata(samples, std::move(columns))};
}

/// The default model of the command `name`, after it was saved and loaded.
SavedModel fit_saved_model(const std::string& name, const Study& study, const StudyDesign& design) {
  const auto fit = [&]() -> SavedModel {
    if (name == "gp") {
      const GpAnalysisResult result =
          run_gp_analysis(study, design, {.permutations = 1, .folds = 0, .rank_features = false});
      return {std::visit([](const auto& alternative) { return AnyFit(alternative); }, result.fit),
              result.recipe};
    }
    if (name == "forest") {
      const ForestAnalysisResult result =
          run_forest_analysis(study, design, {.folds = 0, .rank_features = false});
      return {result.fit, result.data.recipe};
    }
    if (name == "lasso") {
      const LassoAnalysisResult result = run_lasso_analysis(study, design, {.lasso = {.path_length = 20}});
      return {result.fit, result.data.recipe};
    }
    const NetworkAnalysisResult result = run_network_analysis(study, design, {.rank_features = false});
    return {result.fit, result.data.recipe};
  };
  std::ostringstream bytes;
  detail::write_model_file(bytes, fit());
  return detail::read_model_file(TemporaryFile(bytes.str()).path());
}

/// Feature k is `fold_change` times higher in class k of 3. A subject has `subject_size` samples of one
/// class.
Study draw_three_class_study(Seed seed, double fold_change = 20, Index subject_size = 1) {
  RandomStream random(seed, "three classes");
  Matrix counts = draw_counts(60, random);
  const auto get_class = [&](Index i) { return i / subject_size % 3; };
  for (Index i = 0; i < 60; ++i) {
    if (i % subject_size > 0) counts.row(i) += counts.row(i - i % subject_size);
    counts(i, get_class(i)) *= fold_change;
  }
  return make_count_study(
      counts, {make_column("y", 60, [&](Index i) { return std::format("c{}", get_class(i)); }),
               make_column("subject", 60, [&](Index i) { return std::format("p{}", i / subject_size); })});
}

/// The trait is 3 `age` + `effect` log(feature 1) + noise, and feature 0 follows `age`.
Study draw_confounded_study(Seed seed, double effect) {
  RandomStream random(seed, "confounded");
  Matrix counts = draw_counts(90, random);
  Vector ages(90);
  for (Index i = 0; i < 90; ++i) {
    ages[i] = draw_normal(random);
    counts(i, 0) = std::round(std::exp(4 + ages[i] + 0.3 * draw_normal(random)));
  }
  const auto draw_trait = [&](Index i) {
    return 3 * ages[i] + effect * std::log(counts(i, 1) + 1) + 0.5 * draw_normal(random);
  };
  return make_count_study(counts, {make_column("y", 90, draw_trait),
                                   make_column("age", 90, [&](Index i) { return 500 + 100 * ages[i]; })});
}

}  // namespace

TEST_CASE("a bloom of a feature that was rare in training keeps predictions within the trait's range") {
  const std::string model = GENERATE("gp", "forest", "lasso", "bnn");
  RandomStream random(1, "rare feature");
  Matrix counts = 100 * draw_counts(80, random);
  Vector y = counts.col(0).array().log1p();
  counts.rightCols(2).setZero();
  counts.col(28).head(6).setOnes();
  y.head(6).array() += 2;
  const Study study = make_count_study(counts, {make_column("y", 80, [&](Index i) { return y[i]; })});
  counts.rightCols(2).setConstant(50'000);
  const Matrix values =
      run_prediction(fit_saved_model(model, study, {.trait = "y"}), make_count_study(counts, {}))
          .predictions.values;
  CAPTURE(model);
  const double margin = (y.maxCoeff() - y.minCoeff()) / 4;
  CHECK(values.maxCoeff() < y.maxCoeff() + margin);
  CHECK(values.minCoeff() > y.minCoeff() - margin);
}

TEST_CASE("default inputs depend on the trait's type, and a named transform is kept") {
  const GpAnalysisOptions options{.permutations = 1, .folds = 0, .rank_features = false};
  const Study study = draw_three_class_study(1);
  const GpAnalysisResult result = run_gp_analysis(study, {.trait = "y"}, options);
  const Dataset expected = prepare(study, {.trait = "y"}, {.transform = Transform::quantile});
  CHECK(result.data.x.dense() == expected.x.dense());
  CHECK(apply_recipe(result.recipe, study).x.dense() == get_label_free(result.data).x.dense());
  CHECK(run_gp_analysis(draw_confounded_study(1, 1), {.trait = "y"}, options).recipe.transform ==
        Transform::log_relative);
  GpAnalysisOptions thesis = options;
  thesis.preparation = {.depth = Depth::none(), .transform = Transform::relative};
  const GpAnalysisResult relative = run_gp_analysis(study, {.trait = "y"}, thesis);
  CHECK(relative.recipe.transform == Transform::relative);
}

TEST_CASE("held-out rows under a depth cap equal those of the fitted recipe") {
  RandomStream random(1, "unequal depths");
  Matrix counts = draw_counts(40, random);
  for (double& count : counts.topRows(20).reshaped()) count = std::round(10 * count + 9 * random.uniform());
  const Study study =
      make_count_study(counts, {make_column("y", 40, [](Index i) { return i < 20 ? "a" : "b"; })});
  const Dataset data = detail::prepare_model_inputs(study, {.trait = "y"}, {});
  REQUIRE(data.label_free);
  CHECK(apply_recipe(data.recipe, study).x.dense() == data.label_free->x.dense());
}

TEST_CASE("saved models of three classes predict new samples") {
  const std::string model = GENERATE("gp", "lasso", "bnn");
  const Matrix values = run_prediction(fit_saved_model(model, draw_three_class_study(1), {.trait = "y"}),
                                       draw_three_class_study(2))
                            .predictions.values;
  REQUIRE(values.cols() == 3);
  CHECK(values.rowwise().sum().isOnes(1e-6));
  Index correct_count = 0;
  for (Index i = 0; i < values.rows(); ++i)
    correct_count += values(i, i % 3) == values.row(i).maxCoeff() ? 1 : 0;
  CAPTURE(model);
  // Twice the chance level.
  CHECK(correct_count >= 40);
}

TEST_CASE("gp ranks the marker of each of three classes, and names its class") {
  const Index subject_size = GENERATE(1, 2);
  GpAnalysisOptions options{.kernels = Ids{"linear", "rbf", "matern12", "matern32"}, .permutations = 199};
  options.rate = GENERATE(RateRankingOptions{}, RateRankingOptions{.projection = Projection::ridge});
  const GpAnalysisResult result =
      run_gp_analysis(draw_three_class_study(1, 20, subject_size), {.trait = "y"}, options);
  CHECK(result.is_significant);
  CHECK(result.validation->score > 0.9);
  const RateRanking& ranking = result.rankings->features;
  CHECK_THAT(ranking.scores.sum(), WithinAbs(1, 1e-12));
  for (Index k = 0; k < 3; ++k) {
    CHECK(ranking.order[k] < 3);
    CHECK(ranking.classes[k] == k);
    CHECK(ranking.q_values[k] <= significance_level);
  }
  CHECK_THAT(make_summary(result)[0], contains("f02, higher in 'c2'"));
  CHECK_THAT(detail::report::make_section(result, {}).methods, contains("each class against the rest"));
}

TEST_CASE("gp's p-value and q-values hold their level with three classes", "[level]") {
  const Index subject_size = GENERATE(1, 3);
  Index model_rejection_count = 0;
  Index feature_rejection_count = 0;
  for (Seed seed = 0; seed < 100; ++seed) {
    const GpAnalysisResult result = run_gp_analysis(
        draw_three_class_study(seed, 1, subject_size), {.trait = "y"},
        {.kernels = Ids{"linear"}, .gp = {.optimise = false}, .permutations = 99, .folds = 0, .seed = seed});
    model_rejection_count += result.is_significant ? 1 : 0;
    feature_rejection_count += result.rankings->features.find_significant().empty() ? 0 : 1;
  }
  // The 99.5th percentile of a binomial(100, 0.05).
  CHECK(model_rejection_count <= 11);
  CHECK(feature_rejection_count <= 11);
}

TEST_CASE("the lasso's tables name the class of each coefficient") {
  const LassoAnalysisResult result =
      run_lasso_analysis(draw_three_class_study(1), {.trait = "y"}, {.lasso = {.path_length = 20}});
  CHECK(result.validation->is_significant());
  for (Index k = 0; k < 3; ++k) CHECK(result.ranking.order[k] < 3);
  std::ostringstream text;
  for (const ResultTable& table : make_tables(result)) write_result_table(text, table);
  CHECK_THAT(text.str(), contains("intercept_c2") && contains("step\tfeature\tcoefficient\tclass\n"));
}

TEST_CASE("the lasso and the network rank a feature above one that only follows a covariate") {
  const Study study = draw_confounded_study(1, 1);
  const StudyDesign adjusted{.trait = "y", .covariates = {"age"}};
  CHECK(run_lasso_analysis(study, {.trait = "y"}).ranking.order[0] == 0);
  const LassoAnalysisResult lasso = run_lasso_analysis(study, adjusted);
  CHECK(lasso.ranking.order[0] == 1);
  CHECK(lasso.ranking.scores.size() == 30);
  CHECK_THAT(lasso.fit.coefficients()[30], WithinRel(0.03, 0.1));
  CHECK(lasso.validation->is_significant());
  CHECK_THAT(make_summary(lasso)[0], contains("with 'age' among its inputs"));
  const NetworkAnalysisResult network =
      run_network_analysis(study, adjusted, {.importance = NetworkScore::gradient});
  CHECK(network.ranking->order[0] == 1);
  CHECK(network.ranking->scores.size() == 30);

  const Study new_study = draw_confounded_study(2, 1);
  const Vector y = new_study.metadata.numbers("y");
  for (const char* const model : {"lasso", "bnn"}) {
    const SavedModel saved = fit_saved_model(model, study, adjusted);
    CHECK((run_prediction(saved, new_study).predictions.values - y).squaredNorm() <
          0.15 * (y.array() - y.mean()).square().sum());
    CHECK_INPUT_ERROR(missing_input, "metadata", run_prediction(saved, {.tables = new_study.tables}));
  }
}

TEST_CASE("subjects are dropped from a regression only if the trait has no subject effect") {
  RandomStream random(1, "subject effects");
  Indices subjects(60);
  Vector times(60);
  Vector intercepts(60);
  for (Index i = 0; i < 60; ++i) {
    subjects[i] = i / 4;
    times[i] = static_cast<double>(i % 4) + 0.01 * draw_normal(random);
    intercepts[i] = i % 4 == 0 ? draw_normal(random) : intercepts[i - 1];
  }
  const auto keeps_subjects = [&](const Vector& y, const Matrix& covariates) {
    return detail::drop_uninformative_subjects({y, Labels(subjects), covariates}).subjects().has_value();
  };
  CHECK_FALSE(keeps_subjects(times, {}));
  CHECK(keeps_subjects(intercepts, {}));
  CHECK(keeps_subjects(times + 3 * intercepts, {}));
  CHECK_FALSE(keeps_subjects(times + 3 * intercepts + 0.01 * times.reverse().cwiseAbs2(), intercepts));
  CHECK(keeps_subjects(100 * times + intercepts, times));
}
