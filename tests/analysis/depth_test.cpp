#include <cmath>
#include <filesystem>
#include <format>
#include <functional>
#include <string>
#include <vector>

#include <lichen/analysis/compositional.hpp>
#include <lichen/analysis/gp.hpp>
#include <lichen/analysis/kernel_test.hpp>
#include <lichen/data/new_samples.hpp>
#include <lichen/forest/forest.hpp>
#include <lichen/hypothesis/classifier_study.hpp>
#include <lichen/io/study.hpp>

#include "support/catch.hpp"
#include "support/nulls.hpp"

using namespace lichen;

namespace {

constexpr Index sample_count = 60;

Study read_case(const std::string& name) {
  const std::filesystem::path directory = LICHEN_SOURCE_DIR "/tests/analysis/inputs/" + name;
  return read_study({.tables = {directory / "table.tsv"}, .metadata = directory / "metadata.tsv"});
}

/// The metadata of one sample, and the exponent of the factor 1/10 on its depth.
struct SampleDesign {
  std::string trait;
  double thinning = 0;
  std::string other{};
};

using MakeSample = std::function<SampleDesign(Index, RandomStream&)>;

SampleDesign make_two_group_sample(Index i, RandomStream& /*random*/) {
  return {i % 2 == 0 ? "a" : "b", static_cast<double>(i % 2)};
}

/// Samples of one community, whose trait `y` affects only their depth.
Study simulate_thinned_study(const MakeSample& make_sample, Seed seed) {
  const Study source = simulate_null_study(sample_count, 150, 1, 0.3, seed);
  SparseMatrix counts = source.counts();
  counts.makeCompressed();
  RandomStream random(seed, "thinning");
  Metadata::Column trait{"y", {}};
  Metadata::Column other{"other", {}};
  for (Index i = 0; i < sample_count; ++i) {
    const SampleDesign sample = make_sample(i, random);
    trait.cells.push_back(sample.trait);
    other.cells.push_back(sample.other);
    detail::thin_counts(detail::get_mutable_row_values(counts, i), 1.0, std::pow(0.1, sample.thinning), 1,
                        seed, i);
  }
  return {.tables = {FeatureTable(source.sample_ids(), source.feature_ids(), counts)},
          .metadata = Metadata(source.sample_ids(), {trait, other})};
}

/// Replaces each value of the first table by map(value, total of its sample).
Study map_values(Study study, const std::function<double(double, double)>& map) {
  const Vector totals = compute_depths(study.counts());
  detail::replace_values(study.tables[0], detail::map_abundances(study.counts(), [&](Index i, double value) {
                           return map(value, totals[i]);
                         }));
  return study;
}

/// The p-value of a kernel test on presence and absence, the statistic that is most sensitive to depth.
double test_presence(const Dataset& data, Seed seed) {
  const SparseMatrix presence =
      detail::map_abundances(data.study.counts(), [](Index, double) { return 1.0; });
  return mmd_test(std::vector<BoundKernel>{{LinearKernel(), presence}}, outcome_of(data),
                  {.permutations = 39, .seed = seed})
      .p_value;
}

void check_depth_is_no_link(const std::function<Study(Seed)>& simulate, const StudyDesign& design) {
  const auto count_rejections = [&](Index replicate_count, Depth depth) {
    return find_indices(replicate_count,
                        [&](Seed seed) {
                          return test_presence(
                                     prepare(simulate(seed), design, {.depth = depth, .seed = seed}), seed) <=
                                 0.05;
                        })
        .size();
  };
  CHECK(count_rejections(200, Depth::automatic()) <= 15);
  CHECK(count_rejections(20, Depth::none()) >= 8);
}

}  // namespace

TEST_CASE("depth is no link in any design", "[level]") {
  const auto check_design = [](const char* name, const StudyDesign& design, const MakeSample& make_sample) {
    INFO(name);
    check_depth_is_no_link([&](Seed seed) { return simulate_thinned_study(make_sample, seed); }, design);
  };
  check_design("two groups", {"y"}, make_two_group_sample);
  check_design("three groups", {"y"}, [](Index i, RandomStream&) {
    return SampleDesign{std::format("g{}", i % 3), 0.5 * static_cast<double>(i % 3)};
  });
  check_design("a small group", {"y"},
               [](Index i, RandomStream&) { return i < 6 ? SampleDesign{"a", 0.8} : SampleDesign{"b", 0}; });
  check_design("a skewed number", {"y"}, [](Index, RandomStream& random) {
    const double quantile = random.uniform();
    return SampleDesign{std::format("{}", std::exp(3 * quantile)), quantile};
  });
  check_design("effects that differ between cohorts", {"y", {"other"}}, [](Index i, RandomStream&) {
    const Index cohort = i / 20;
    return SampleDesign{i % 2 == 0 ? "a" : "b", static_cast<double>((i + cohort) % 2),
                        std::format("c{}", cohort)};
  });
  check_design("pairs", {"y", {}, "other"}, [](Index i, RandomStream&) {
    const Index pair = i / 2;
    return SampleDesign{i % 2 == 0 ? "a" : "b",
                        0.5 * static_cast<double>(i % 2) + static_cast<double>(pair) / 50,
                        std::format("p{}", pair)};
  });
}

TEST_CASE("depth is no link in scaled or denoised tables", "[level]") {
  const auto check_values = [](const char* name, const std::function<double(double, double)>& map) {
    INFO(name);
    check_depth_is_no_link(
        [&](Seed seed) { return map_values(simulate_thinned_study(make_two_group_sample, seed), map); },
        {"y"});
  };
  check_values("proportions", [](double count, double total) { return count / total; });
  check_values("counts per million",
               [](double count, double total) { return std::round(1e6 * count / total); });
  check_values("no singletons", [](double count, double) { return count > 1 ? count : 0; });
}

TEST_CASE("the depths of scaled counts are recovered from their smallest values") {
  const Study study = simulate_null_study(sample_count, 150, 4, 0.3, 1);
  const auto check_depths = [](const Study& counts, double scale, bool is_rounded) {
    const Study scaled = map_values(counts, [&](double count, double total) {
      return is_rounded ? std::round(scale * count / total) : scale * count / total;
    });
    const detail::TableDepths depths = detail::estimate_depths(scaled.counts());
    CHECK(depths.scale == ValueScale::scaled_counts);
    const Vector expected = compute_depths(counts.counts());
    REQUIRE(std::ssize(depths.samples) == sample_count);
    for (Index i = 0; i < sample_count; ++i)
      CHECK_THAT(depths.samples[i].depth, WithinRel(expected[i], 0.01));
  };
  const Study denoised = map_values(study, [](double count, double) { return count > 2 ? count : 0; });
  check_depths(study, 1e6, true);
  check_depths(study, 100, false);
  check_depths(denoised, 1, false);
  CHECK(detail::classify_values(denoised.counts()) == ValueScale::counts);
  CHECK(detail::classify_values(subsample(study.counts(), 500)) == ValueScale::counts);
  const Study continuous =
      map_values(study, [](double count, double total) { return std::log1p(count) / total; });
  CHECK(detail::classify_values(continuous.counts()) == ValueScale::continuous);
}

TEST_CASE("all reads are kept where a covariate explains the difference in depth") {
  // Depths are equal within a batch, so matching the groups overall would confound them within batches.
  const Study study = simulate_thinned_study(
      [](Index i, RandomStream&) {
        return SampleDesign{(i % 5 == 0) == (i < 30) ? "a" : "b", i < 30 ? 1.0 : 0.0, i < 30 ? "p" : "q"};
      },
      1);
  CHECK(prepare(study, {"y", {"other"}}).retained_read_fractions[0] > 0.8);
  CHECK(prepare(study, {"y"}).retained_read_fractions[0] < 0.6);
}

TEST_CASE("matching keeps the reads of the shallower group, and filters do not lower the depth") {
  Study study = simulate_thinned_study(make_two_group_sample, 1);
  const SparseMatrix even_counts = subsample(simulate_null_study(sample_count, 20, 1, 0.1, 2).counts(), 1000);
  study.tables.emplace_back(study.sample_ids(), Labels(all_indices(20)).levels(), even_counts);
  const Dataset data = prepare(study, {"y"});
  const Vector before = compute_depths(study.tables[0].values());
  const Vector after = compute_depths(data.study.tables[0].values());
  for (Index i = 1; i < sample_count; i += 2) CHECK(after[i] == before[i]);
  CHECK_THAT(data.retained_read_fractions[0], WithinRel(after.sum() / before.sum(), 1e-3));
  CHECK_THAT(find_notice(data.study.notices, DiagnosticCode::depths_matched),
             contains(std::format("{:.3g}% of the reads", 100 * data.retained_read_fractions[0])));
  CHECK(Matrix(data.study.tables[1].values()) == Matrix(even_counts));
  CHECK(prepare(study, {"y"}, {.min_abundance = 0.02}).retained_read_fractions ==
        data.retained_read_fractions);
}

TEST_CASE("one shallow sample does not set the depth") {
  const Study study = simulate_thinned_study(
      [](Index i, RandomStream&) { return SampleDesign{i < 6 ? "a" : "b", i == 0 ? 1.0 : 0.0}; }, 1);
  const Dataset data = prepare(study, {"y"});
  REQUIRE(data.label_free);
  CHECK(data.retained_read_fractions[0] > 0.7);
}

TEST_CASE("held-out rows are those that the recipe computes without the trait") {
  const Transform transform = GENERATE(Transform::relative, Transform::clr, Transform::clr_uniform);
  Study study = simulate_thinned_study(make_two_group_sample, 1);
  if (GENERATE(false, true))
    study = map_values(study, [](double count, double total) { return count / total; });
  const Dataset data = prepare(study, {"y"}, {.min_prevalence = 0.2, .transform = transform});
  study.metadata = Metadata(study.sample_ids(), {});
  CHECK(get_label_free(data).x.dense() == apply_recipe(data.recipe, study).x.dense());
  CHECK(get_label_free(data).x.dense() != data.x.dense());
}

TEST_CASE("cross-validation predicts from the label-free rows") {
  Dataset data = prepare(simulate_thinned_study(make_two_group_sample, 1), {"y"});
  const RandomForest forest({.trees = 20});
  const Outcome outcome = outcome_of(data);
  const Fold fold = make_folds(outcome)[0];
  const Matrix expected = forest.fit(data.x.select_rows(fold.training), outcome.select(fold.training))
                              .predict(get_label_free(data).x.select_rows(fold.held_out));
  CHECK(compute_relative_error(make_fold_predictor(forest, data)(outcome, fold), expected) < 1e-12);
}

TEST_CASE("the out-of-fold AUC is a half if the groups differ only in depth") {
  const auto compute_mean_auc = [](Depth depth) {
    double sum = 0;
    for (Seed seed = 0; seed < 40; ++seed) {
      const Dataset data =
          prepare(simulate_thinned_study(make_two_group_sample, seed), {"y"}, {.depth = depth});
      sum += cross_validate(make_fold_predictor(RandomForest({.trees = 20}), data), outcome_of(data)).score;
    }
    return sum / 40;
  };
  // Three standard errors.
  CHECK_THAT(compute_mean_auc(Depth::automatic()), WithinAbs(0.5, 0.045));
  CHECK(compute_mean_auc(Depth::none()) > 0.8);
}

TEST_CASE("the Gaussian process and the kernel test do not report depth as a link") {
  CHECK_FALSE(run_gp_analysis(read_case("gp-depth-as-link"), {"y"}).is_significant);
  const Study scaled = read_case("counts-per-million");
  CHECK(run_kernel_test(scaled, {"y"}).p_value > 0.05);
  CHECK(run_kernel_test(scaled, {"y"}, {.preparation = {.depth = Depth::none()}}).p_value <= 0.05);
}

TEST_CASE("an exclusion for depth names the class that it removes") {
  CHECK_THAT(CHECK_INPUT_ERROR(wrong_class_count, "depth", prepare(read_case("group-lost-to-depth"), {"y"})),
             contains("all 6 samples of 'case'") && contains("at most 10 reads"));
}

TEST_CASE("the compositional regression does not link taxa to responses through depth") {
  const auto count_linked_studies = [](Depth depth) {
    return find_indices(
               8,
               [&](Seed seed) {
                 const Study study = simulate_thinned_study(
                     [](Index i, RandomStream& random) {
                       const auto group = static_cast<double>(i % 2);
                       return SampleDesign{std::format("{}", random.uniform()), group,
                                           std::format("{}", group + random.uniform())};
                     },
                     seed);
                 const CompositionalAnalysisResult result = run_compositional_analysis(
                     study, {{"y", "other"}},
                     {.preparation = {.depth = depth}, .regression = {.order_count = 1, .scan_count = 200}});
                 return !result.taxa.selected.empty() || !result.unresolved_responses.empty();
               })
        .size();
  };
  CHECK(count_linked_studies(Depth::automatic()) <= 1);
  CHECK(count_linked_studies(Depth::none()) >= 6);
}

TEST_CASE("one extreme response is winsorized and named, and selects no taxon") {
  const Study study = read_case("response-with-outlier");
  const CompositionalAnalysisResult result = run_compositional_analysis(study, {{"y"}});
  CHECK(result.taxa.selected.empty());
  CHECK(result.unresolved_responses.empty());
  CHECK_THAT(find_notice(result.notices, DiagnosticCode::responses_winsorized), contains("1 sample: 'S01'"));
  const CompositionalAnalysisResult unchanged =
      run_compositional_analysis(study, {{"y"}}, {.regression = {.scan_count = 200}, .winsorize = false});
  CHECK(unchanged.data.responses != result.data.responses);
  CHECK(unchanged.taxa.selected.empty());
}
