#include <cmath>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include <boost/random/normal_distribution.hpp>

#include <lichen/analysis/gp.hpp>
#include <lichen/importance/rate.hpp>
#include <lichen/io/study.hpp>
#include <lichen/report/gp_section.hpp>

#include "support/catch.hpp"
#include "support/shared.hpp"

using namespace lichen;

namespace {

Vector draw_normals(Index count, RandomStream& random) {
  Vector values(count);
  for (double& value : values) value = boost::random::normal_distribution<double>()(random);
  return values;
}

/// Log-normal proportions whose means span three orders of magnitude, as about 5,000 reads per sample.
Matrix simulate_counts(Index sample_count, Index feature_count, RandomStream& random) {
  Matrix counts(sample_count, feature_count);
  for (Index i = 0; i < sample_count; ++i) {
    const Vector abundances =
        (1.5 * draw_normals(feature_count, random) - Vector::LinSpaced(feature_count, 0, 7)).array().exp();
    counts.row(i) = (5000 / abundances.sum() * abundances).array().round();
  }
  return counts;
}

Ids make_ids(char prefix, Index count) {
  Ids ids(count);
  for (Index i = 0; i < count; ++i) ids[i] = std::format("{}{:05}", prefix, i);
  return ids;
}

Metadata::Column make_column(std::string name, const Vector& values, bool is_categorical = false) {
  Ids cells(values.size());
  for (Index i = 0; i < values.size(); ++i) cells[i] = std::format("{}", values[i]);
  return {std::move(name), std::move(cells), is_categorical};
}

/// The trait 'y' as a number, or as whether it is positive.
Metadata::Column make_trait(const Vector& values, bool is_binary) {
  return make_column("y", is_binary ? Vector((values.array() > 0).cast<double>()) : values, is_binary);
}

Study make_test_study(const Matrix& values, std::vector<Metadata::Column> columns) {
  const Ids samples = make_ids('s', values.rows());
  return {.tables = {FeatureTable(samples, make_ids('f', values.cols()), values)},
          .metadata = Metadata(samples, std::move(columns))};
}

struct PlantedTrait {
  Index driver;
  Vector values;
};

/// A random feature of at least a quarter of the samples explains half of the variance, through its logarithm
/// or its fourth root.
PlantedTrait plant_driver(const Matrix& counts, bool is_logarithmic, RandomStream& random) {
  const Indices candidates = find_indices(
      counts.cols(), [&](Index j) { return 4 * (counts.col(j).array() > 0).count() >= counts.rows(); });
  const Index driver = candidates[random.uniform_index(std::ssize(candidates))];
  Eigen::ArrayXd signal = counts.col(driver).cwiseQuotient(counts.rowwise().sum());
  signal = is_logarithmic ? (signal + 1e-5).log().eval() : signal.pow(0.25).eval();
  signal -= signal.mean();
  return {driver, signal.matrix() / std::sqrt(signal.square().mean()) + draw_normals(counts.rows(), random)};
}

Study read_reported_case(const std::string& name) {
  const std::string directory = LICHEN_SOURCE_DIR "/tests/analysis/inputs/" + name;
  return read_study({.tables = {directory + "/table.tsv"}, .metadata = directory + "/metadata.tsv"});
}

GpAnalysisOptions make_linear_options() {
  return {.kernels = Ids{"linear"}, .permutations = 199, .folds = 0};
}

}  // namespace

TEST_CASE("gp claims no link for a skewed trait that is independent of the table, with a covariate") {
  const GpAnalysisResult result = run_gp_analysis(read_reported_case("gp-skewed-trait-with-covariate"),
                                                  {.trait = "y", .covariates = {"sex"}},
                                                  {.preparation = {.transform = Transform::relative}});
  CHECK(result.get_log_evidence(result.comparison.best) > strong_log_evidence);
  CHECK(result.p_value > significance_level);
  CHECK_FALSE(result.is_significant);
  CHECK_THAT(make_summary(result)[0], contains("No Gaussian process") && contains("No single feature"));
}

TEST_CASE("gp's p-value and q-values hold their level under skew, covariates and repeated subjects") {
  const std::string design = GENERATE("skewed", "between subjects", "within subjects");
  constexpr Index sample_count = 48;
  constexpr Index replicate_count = 100;
  Index model_rejection_count = 0;
  Index feature_rejection_count = 0;
  for (Index replicate = 0; replicate < replicate_count; ++replicate) {
    RandomStream random(1, design, replicate);
    Matrix counts = simulate_counts(sample_count, 40, random);
    Vector y = draw_normals(sample_count, random);
    Vector subjects = Vector::LinSpaced(sample_count, 0, sample_count - 1);
    Vector sites(sample_count);
    for (Index i = 0; i < sample_count; ++i) {
      sites[i] = i < sample_count / 2 ? 0 : 1;
      counts(i, 3) *= 1 + 9 * sites[i];
      if (design == "skewed" || i % 3 == 0) continue;
      subjects[i] = subjects[i - 1];
      counts.row(i) += 3 * counts.row(i - i % 3);
      y[i] = y[i - i % 3] + (design == "within subjects" ? y[i] / 2 : 0);
    }
    const Study study =
        make_test_study(counts, {make_column("y", (1.5 * y + sites).array().exp()),
                                 make_column("site", sites, true), make_column("subject", subjects, true)});
    GpAnalysisOptions options = make_linear_options();
    options.preparation.depth = Depth::none();
    const GpAnalysisResult result =
        run_gp_analysis(study, {.trait = "y", .covariates = {"site"}, .subjects = "subject"}, options);
    model_rejection_count += result.is_significant ? 1 : 0;
    feature_rejection_count += result.rankings->features.find_significant().empty() ? 0 : 1;
  }
  CAPTURE(design);
  // The 99.5th percentile of a binomial(100, 0.05).
  CHECK(model_rejection_count <= 11);
  CHECK(feature_rejection_count <= 11);
}

TEST_CASE("gp's p-value holds its level when one group's subjects have more samples, and detects a shift") {
  const auto count_rejections = [](Index replicate_count, double shift) {
    Index rejection_count = 0;
    for (Index replicate = 0; replicate < replicate_count; ++replicate) {
      RandomStream random(1, "subject sizes", replicate);
      // 8 subjects with 1 sample, and 16 with 4.
      Matrix x = draw_normals(Index{72} * 30, random).reshaped(72, 30);
      const Matrix intercepts = draw_normals(Index{24} * 30, random).reshaped(24, 30);
      Vector subjects(72);
      for (Index i = 0; i < 72; ++i) {
        const Index subject = i < 8 ? i : 6 + i / 4;
        subjects[i] = static_cast<double>(subject);
        x.row(i) += intercepts.row(subject);
      }
      x.topRows(8).array() += shift;
      const Study study = make_test_study(
          x, {make_trait(subjects.array() - 7.5, true), make_column("subject", subjects, true)});
      GpAnalysisOptions options = make_linear_options();
      options.preparation.transform = Transform::none;
      options.rank_features = false;
      rejection_count +=
          run_gp_analysis(study, {.trait = "y", .subjects = "subject"}, options).is_significant ? 1 : 0;
    }
    return rejection_count;
  };
  CHECK(count_rejections(100, 0) <= 11);
  CHECK(count_rejections(10, 1) >= 9);
}

TEST_CASE("gp's test detects a function of short lengthscale, in exact and sparse fits") {
  const auto [sample_count, inducing] = GENERATE(table<Index, Index>({{80, 0}, {2100, 20}}));
  RandomStream random(1, "short lengthscale");
  const Vector x = Vector::LinSpaced(sample_count, -1, 1);
  const Vector y = (25 * x).array().cos() + 0.3 * draw_normals(sample_count, random).array();
  const GpAnalysisResult result = run_gp_analysis(make_test_study(x, {make_column("y", y)}), {.trait = "y"},
                                                  {.preparation = {.transform = Transform::none},
                                                   .kernels = Ids{"rbf"},
                                                   .gp = {.max_iterations = 3, .inducing = inducing},
                                                   .permutations = 499,
                                                   .folds = 0});
  CHECK(result.p_value <= 0.02);
  CHECK(result.is_significant);
}

TEST_CASE("a fold's predictions do not depend on its held-out traits, through the choice of kernel") {
  const Ids kernels = GENERATE(Ids{"linear", "rbf"}, Ids{"linear", "linear*linear", "matern12", "rbf"});
  const Vector x = Vector::LinSpaced(40, -2, 2);
  const auto run = [&](const Vector& y) {
    return run_gp_analysis(make_test_study(x, {make_column("y", y)}), {.trait = "y"},
                           {.preparation = {.transform = Transform::none},
                            .kernels = kernels,
                            .permutations = 1,
                            .folds = 2,
                            .rank_features = false});
  };
  Index changed_choice_count = 0;
  for (Index replicate = 0; replicate < 20; ++replicate) {
    RandomStream random(1, "nested selection", replicate);
    Vector y = 0.3 * x + draw_normals(40, random);
    const GpAnalysisResult before = run(y);
    // The folds depend on the trait's ranks, which raising its maximum preserves.
    Index sample = 0;
    y.maxCoeff(&sample);
    y[sample] += 3;
    const GpAnalysisResult after = run(y);
    REQUIRE(after.validation->folds[0].held_out == before.validation->folds[0].held_out);
    CHECK(after.validation->predictions(sample, 0) == before.validation->predictions(sample, 0));
    changed_choice_count += after.comparison.best != before.comparison.best ? 1 : 0;
  }
  CHECK(changed_choice_count > 0);
}

TEST_CASE("gp ranks a planted driver first, and it stands out, whether it is rare or abundant") {
  const bool is_binary = GENERATE(false, true);
  Index first_count = 0;
  Index significant_count = 0;
  for (Index replicate = 0; replicate < 20; ++replicate) {
    RandomStream random(1, "planted driver", replicate);
    const Matrix counts = simulate_counts(100, 150, random);
    const auto [driver, y] = plant_driver(counts, replicate % 2 == 0, random);
    const RateRanking ranking = run_gp_analysis(make_test_study(counts, {make_trait(y, is_binary)}),
                                                {.trait = "y"}, make_linear_options())
                                    .rankings->features;
    first_count += ranking.order[0] == driver ? 1 : 0;
    significant_count +=
        ranking.q_values[driver] <= significance_level && ranking.effects[driver] > 0 ? 1 : 0;
  }
  CHECK(first_count >= 18);
  CHECK(significant_count >= 18);
}

TEST_CASE("pooled permutations resolve one driver among thousands of features, and its large group") {
  RandomStream random(1, "many features");
  const Matrix counts = simulate_counts(120, 3000, random);
  const auto [driver, y] = plant_driver(counts, false, random);
  const Study study = make_test_study(counts, {make_trait(y, false)});
  const Ids features = study.feature_ids();
  GpAnalysisOptions options = make_linear_options();
  options.grouping.groups.emplace();
  for (Index j = 0; j < 3000; ++j)
    options.grouping.groups->push_back({features[j], j / 8 == driver / 8 ? "large" : features[j - j % 2]});
  const GpAnalysisResult result = run_gp_analysis(study, {.trait = "y"}, options);
  CHECK(result.rankings->features.q_values[driver] <= 0.01);
  const RateRanking& groups = *result.rankings->groups;
  CHECK(groups.names[groups.order[0]] == "large");
  CHECK(groups.q_values[groups.order[0]] <= significance_level);
  CHECK_THAT(make_summary(result)[0], contains("large, rises with 'y'"));
  CHECK_THAT(detail::report::make_section(result, {}).methods, contains("fourth roots"));
}

TEST_CASE("the sign of an effect allows for the covariates") {
  const Study study = read_reported_case("direction-under-covariate");
  const Index feature =
      std::ranges::find(study.tables[0].feature_ids(), "ASV1") - study.tables[0].feature_ids().begin();
  const GpAnalysisResult result =
      run_gp_analysis(study, {.trait = "group", .covariates = {"site"}}, make_linear_options());
  // The second class is 'control'.
  CHECK(result.rankings->features.effects[feature] < 0);
  CHECK_THAT(make_summary(result)[0], contains("ASV1, higher in 'case'"));
}

TEST_CASE("a projection or a divergence selects the published RATE, and leaves the tests unchanged") {
  RandomStream random(1, "published");
  const Matrix counts = simulate_counts(40, 30, random);
  const Study study = make_test_study(counts, {make_trait(plant_driver(counts, true, random).values, false)});
  GpAnalysisOptions options = make_linear_options();
  const RateRanking by_z_score = run_gp_analysis(study, {.trait = "y"}, options).rankings->features;
  options.rate = GENERATE(RateRankingOptions{.projection = Projection::ridge},
                          RateRankingOptions{.divergence = Divergence::quadratic});
  const GpAnalysisResult result = run_gp_analysis(study, {.trait = "y"}, options);
  CHECK(result.rankings->features.scores.isApprox(rate(std::get<GpFit>(result.fit), result.data.x).scores));
  CHECK_FALSE(result.rankings->features.scores.isApprox(by_z_score.scores, 0.1));
  CHECK(result.rankings->features.q_values == by_z_score.q_values);
}

TEST_CASE("a constant or given feature has score 0 and p-value 1, on any number of threads") {
  RandomStream random(1, "constant feature");
  Matrix values = simulate_counts(30, 6, random);
  values.col(5).setConstant(0.1);
  const Study study = make_test_study(values, {make_column("y", values.col(0))});
  GpAnalysisOptions options = make_linear_options();
  options.preparation.transform = Transform::none;
  options.rate.given = {"f00000"};
  const auto run = [&](int thread_count) {
    const ExecutionScope scope{{.threads = thread_count}};
    return run_gp_analysis(study, {.trait = "y"}, options).rankings->features;
  };
  const RateRanking ranking = run(1);
  for (const Index j : {0, 5}) {
    CHECK(ranking.scores[j] == 0);
    CHECK(ranking.p_values[j] == 1);
  }
  CHECK(run(3).p_values == ranking.p_values);
  options.permutations = 0;
  CHECK_INPUT_ERROR(out_of_range, "permutations", run(1));
}

TEST_CASE("gp ranks a driver planted in a real table first in 90% of runs", "[shared]") {
  Index first_count = 0;
  for (const std::string& name :
       std::vector<std::string>{"claesson-elderly", "gevers-control-cd-ileum", "kostic-healthy-tumor",
                                "ravel-white-black", "sokol-healthy-cd"}) {
    const Matrix counts = read_study({.tables = {get_shared_path("data/studies/" + name + "/table.tsv.gz")}})
                              .tables[0]
                              .values();
    for (Index replicate = 0; replicate < 12; ++replicate) {
      RandomStream random(1, name, replicate);
      const auto [driver, y] = plant_driver(counts, replicate % 2 == 0, random);
      const RateRanking ranking = run_gp_analysis(make_test_study(counts, {make_trait(y, replicate >= 6)}),
                                                  {.trait = "y"}, make_linear_options())
                                      .rankings->features;
      first_count += ranking.names[ranking.order[0]] == make_ids('f', counts.cols())[driver] ? 1 : 0;
    }
  }
  CHECK(first_count >= 54);
}
