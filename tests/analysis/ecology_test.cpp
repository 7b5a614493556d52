#include <lichen/analysis/diversity.hpp>
#include <lichen/analysis/kernel_test.hpp>
#include <lichen/io/distances.hpp>
#include <lichen/io/study.hpp>
#include <lichen/kernel/spec.hpp>
#include <lichen/report/diversity.hpp>
#include <lichen/stats/diversity.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/fixtures.hpp"
#include "support/nulls.hpp"

using namespace lichen;

namespace {

std::filesystem::path get_vegan_path(const std::string& name) {
  return LICHEN_SOURCE_DIR "/tests/analysis/fixtures/vegan/" + name;
}

Study read_vegan_study() {
  return read_study({.tables = {get_vegan_path("table.tsv")}, .metadata = get_vegan_path("metadata.tsv")});
}

/// The options for a row of the fixture tests.tsv.
KernelTestOptions make_distance_options(Index row) {
  KernelTestOptions options{.preparation = {.depth = Depth::none()}, .permutations = 99};
  if (row < 3) {
    options.kernels = Ids{Ids{"bray-curtis", "jaccard", "aitchison"}[row]};
  } else {
    options.distances = read_distances(get_vegan_path("canberra.tsv"));
  }
  return options;
}

Ids get_column_names(const std::vector<ResultTable>& tables, const std::string& name) {
  Ids names;
  for (const ResultTable& table : tables) {
    for (const ResultColumn& column : table.columns) {
      if (table.name == name) names.push_back(column.name);
    }
  }
  return names;
}

/// Log-normal abundances of 20 samples of 'a' and 40 of 'b'. Group 'a' has its mean shifted by `shift`, and
/// `scale` times the standard deviation.
Study simulate_two_groups(double shift, double scale, Seed seed) {
  Matrix logs = 0.3 * make_normal_matrix(60, 30, seed);
  logs.topRows(20) *= scale;
  logs.topLeftCorner(20, 15).array() += shift;
  Ids groups(60, "b");
  std::fill_n(groups.begin(), 20, "a");
  const Ids ids = Labels(all_indices(60)).levels();
  return {.tables = {FeatureTable(ids, Labels(all_indices(30)).levels(), Matrix(logs.array().exp()))},
          .metadata = Metadata(ids, {{"group", groups}})};
}

}  // namespace

TEST_CASE("distance kernels give the R squared, terms and dispersion of vegan") {
  const Index row = GENERATE(0, 1, 2, 3);
  const Vector expected = read_fixture_matrix("analysis/fixtures/vegan/tests.tsv").row(row);
  const Study study = read_vegan_study();
  const KernelTestOptions options = make_distance_options(row);
  const KernelTestResult groups = run_kernel_test(study, {"group"}, options);
  CHECK_THAT(groups.test.kernels.at(0).explained, WithinRel(expected[0], 1e-10));
  CHECK_THAT(groups.test.dispersions.at(0).statistic, WithinRel(expected[2], 1e-9));
  const KernelTestResult number = run_kernel_test(study, {"age"}, options);
  CHECK_THAT(number.test.kernels.at(0).explained, WithinRel(expected[1], 1e-10));
  CHECK_FALSE(number.difference);

  const KernelTestResult adjusted = run_kernel_test(study, {"group", {"site", "age"}}, options);
  CHECK_THAT(adjusted.test.kernels.at(0).explained, WithinRel(expected[3], 1e-10));
  CHECK_THAT(adjusted.test.dispersions.at(0).statistic, WithinRel(expected[2], 1e-9));
  REQUIRE(adjusted.terms.size() == 3);
  for (Index t = 0; t < 3; ++t) {
    const TermTest& term = adjusted.terms[t];
    CHECK(term.term == Ids{"group", "site", "age"}[t]);
    CHECK(term.degrees_of_freedom == (t < 2 ? 2 : 1));
    CHECK_THAT(term.explained, WithinRel(expected[3 + t], 1e-10));
    CHECK_THAT(term.pseudo_f, WithinRel(expected[6 + t], 1e-10));
    CHECK_THAT(term.sum_of_squares, WithinRel(expected[9 + t], 1e-10));
  }
  CHECK(adjusted.terms[0].p_value == adjusted.p_value);
  CHECK(adjusted.terms[1].p_value == run_kernel_test(study, {"site", {"group", "age"}}, options).p_value);
}

TEST_CASE("the headline R squared and the ordination are under Bray-Curtis, whichever kernel is best") {
  const Study study = read_vegan_study();
  const double expected = read_fixture_matrix("analysis/fixtures/vegan/tests.tsv")(0, 0);
  KernelTestOptions options{.preparation = {.depth = Depth::none()}, .permutations = 99};
  options.kernels = GENERATE(std::optional<Ids>(), std::optional(Ids{"jaccard", "rbf"}));
  const KernelTestResult result = run_kernel_test(study, {"group"}, options);
  CHECK_THAT(result.explained, WithinRel(expected, 1e-10));
  CHECK_THAT(make_summary(result)[0], contains("Bray-Curtis") && contains(detail::format_percent(expected)));
  const Matrix axes = read_fixture_matrix("analysis/fixtures/vegan/samples.tsv").rightCols(2);
  CHECK(compute_relative_error(result.ordination.value().coordinates.cwiseAbs(), axes.cwiseAbs()) < 1e-7);
  const std::vector<ResultTable> tables = make_tables(result);
  CHECK(get_column_names(tables, "dispersion") == Ids{"kernel", "statistic", "p_value"});
  CHECK(get_column_names(tables, "ordination") == Ids{"sample", "axis_1", "axis_2"});
  CHECK_THAT(render_html_report(result), contains("Anderson MJ (2006)"));
}

TEST_CASE("the ordination of a thin factor equals that of its Gram matrix") {
  Study study = simulate_two_groups(1, 1, 1);
  study.tables[0] = study.tables[0].select_features(Indices{0, 1, 20, 21});
  const auto ordinate_under = [&](const std::string& kernel) {
    return run_kernel_test(study, {"group"}, {.kernels = Ids{kernel}, .permutations = 9}).ordination.value();
  };
  const SampleOrdination factored = ordinate_under("linear");
  const SampleOrdination dense = ordinate_under("linear+linear");
  CHECK(compute_relative_error(factored.explained, dense.explained) < 1e-8);
  CHECK(compute_relative_error(factored.coordinates.normalized(), dense.coordinates.normalized()) < 1e-6);
}

TEST_CASE("the verdict separates location from dispersion") {
  const auto count_verdicts = [](double shift, double scale, std::string_view expected) {
    return find_indices(20,
                        [&](Index seed) {
                          const KernelTestResult result = run_kernel_test(
                              simulate_two_groups(shift, scale, seed), {"group"},
                              {.kernels = Ids{"aitchison"}, .permutations = 99, .ordinate = false});
                          return detail::report::get_difference_name(result.difference.value()) == expected;
                        })
        .size();
  };
  CHECK(count_verdicts(0, 1, "neither") >= 16);
  CHECK(count_verdicts(0.5, 1, "location") >= 16);
  // The smaller group is the more dispersed, so the permutation test of location rejects most of these.
  CHECK(count_verdicts(0, 3, "dispersion") >= 16);
  CHECK(count_verdicts(1, 3, "both") >= 16);
  CHECK_THAT(
      make_summary(run_kernel_test(simulate_two_groups(1, 3, 1), {"group"}, {.permutations = 99})).at(1),
      contains("differ in both location") && contains("'a' lie furthest"));
}

TEST_CASE("the rank kernel is linear in each feature's ranks, centred within samples") {
  const Dataset data =
      prepare(read_vegan_study(), {"group"}, {.depth = Depth::none(), .transform = Transform::relative});
  // One feature has no reads, and must not count in the mean of a sample.
  Matrix ranks = data.x.dense()(Eigen::indexing::all, find_common_features(data.study.counts(), 0.01, 0));
  for (Index j = 0; j < ranks.cols(); ++j) ranks.col(j) = compute_mid_ranks(Vector(ranks.col(j))) / 20;
  const Vector means = ranks.rowwise().mean();
  ranks.colwise() -= means;
  const BoundKernel bound = bind_kernels({"rank"}, data, KernelUse::test).at(0);
  CHECK(compute_relative_error(double_centre(bound.kernel.gram(bound.x)),
                               double_centre(compute_row_products(ranks))) < 1e-12);
}

TEST_CASE("distance kernels are rejected for models, in sums and on transformed tables") {
  Study study = read_vegan_study();
  const Dataset data = prepare(study, {"group"});
  CHECK_THAT(CHECK_INPUT_ERROR(incompatible_options, "kernel", bind_kernels({"jaccard"}, data)),
             contains("'jaccard'"));
  CHECK_INPUT_ERROR(incompatible_options, "kernel", bind_kernels({"rbf+bray-curtis"}, data, KernelUse::test));
  study.tables[0] = {study.sample_ids(), study.feature_ids(), make_normal_matrix(20, 16, 1)};
  KernelTestOptions options{.preparation = {.transform = Transform::none}, .permutations = 9};
  CHECK(run_kernel_test(study, {"group"}, options).reference_kernel == "linear");
  options.kernels = Ids{"bray-curtis"};
  CHECK_INPUT_ERROR(invalid_value, "kernel", run_kernel_test(study, {"group"}, options));
  CHECK_INPUT_ERROR(negative_value, "tables", run_diversity_analysis(study, {"group"}));
}

TEST_CASE("a distance matrix is joined by ID, and a malformed one is an input error") {
  const auto read_text_distances = [](const std::string& text) {
    return read_distances(TemporaryFile(text).path());
  };
  CHECK(read_text_distances(",y,x\nx,2,0\ny,0,2\n").values() == Matrix{{0, 2}, {2, 0}});
  CHECK_INPUT_ERROR(size_mismatch, "distances", read_text_distances("\tx\ty\nx\t0\t1\n"));
  CHECK_THAT(CHECK_INPUT_ERROR(unmatched_ids, "distances", read_text_distances("\tx\tz\nx\t0\t1\ny\t1\t0\n")),
             contains("'z'"));
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_value, "distances", read_text_distances("\tx\ty\nx\t0\t1\ny\t2\t0\n")),
             contains("symmetric"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(invalid_value, "distances", read_text_distances("\tx\ty\nx\t1\t0.5\ny\t0.5\t1\n")),
      contains("itself"));
  CHECK_INPUT_ERROR(negative_value, "distances", read_text_distances("\tx\ty\nx\t0\t-1\ny\t-1\t0\n"));

  const Study study = read_vegan_study();
  KernelTestOptions options = make_distance_options(3);
  const DistanceMatrix all = options.distances.value();
  const double expected =
      run_kernel_test(study.select_samples(all_indices(19)), {"group"}, options).explained;
  options.distances.emplace(Ids(all.sample_ids().begin() + 1, all.sample_ids().end()),
                            all.values().bottomRightCorner(19, 19));
  CHECK_THAT(CHECK_INPUT_ERROR(unmatched_ids, "distances", run_kernel_test(study, {"group"}, options)),
             contains("'S20'"));
  options.drop_unmatched = true;
  const KernelTestResult result = run_kernel_test(study, {"group"}, options);
  CHECK(result.explained == expected);
  CHECK_THAT(find_notice(result.notices, DiagnosticCode::samples_dropped), contains("'S20'"));
}

TEST_CASE("diversity indices equal those of vegan") {
  const Matrix expected = read_fixture_matrix("analysis/fixtures/vegan/samples.tsv");
  const DiversityResult result = run_diversity_analysis(
      read_vegan_study(), {"age"}, {.preparation = {.depth = Depth::none()}, .permutations = 99});
  CHECK(get_column_names(make_tables(result), "diversity") ==
        Ids{"sample", "observed", "shannon", "simpson"});
  const Vector ages =
      std::get<Vector>(result.data.trait).array() - std::get<Vector>(result.data.trait).mean();
  for (Index k = 0; k < 3; ++k) {
    const DiversityIndex& index = result.indices.at(k);
    CHECK(compute_relative_error(index.values, expected.col(k)) < 1e-12);
    CHECK_THAT(index.effect, WithinRel(ages.dot(index.values) / ages.squaredNorm(), 1e-10));
    CHECK_THAT(index.explained, WithinRel(std::pow(compute_correlation(ages, index.values), 2), 1e-10));
  }
}

TEST_CASE("phylogenetic diversity sums the branches to the root") {
  const Tree tree = parse_newick("(((a:1,b:2):4,c:8):16,absent:32);").tree;
  const FeatureTable table({"1", "2", "3"}, {"c", "a", "b"}, Matrix{{0, 5, 0}, {0, 1, 1}, {3, 0, 1}});
  CHECK(compute_faith_pd(table, tree) == Vector{{21, 23, 30}});
}

TEST_CASE("diversity finds a less even group, and an index that is constant has no effect") {
  const DiversityResult result =
      run_diversity_analysis(simulate_two_groups(0, 3, 1), {"group"},
                             {.preparation = {.depth = Depth::none()}, .permutations = 999});
  CHECK(result.p_value == 0.001);
  CHECK(result.indices[0].p_value == 1);
  CHECK(result.indices[0].effect == 0);
  const Vector& shannon = result.indices[1].values;
  CHECK_THAT(result.indices[1].effect, WithinRel(shannon.tail(40).mean() - shannon.head(20).mean(), 1e-10));
  CHECK_THAT(make_summary(result)[0], contains("Diversity differs") && contains("higher in 'b' than in 'a'"));
  CHECK(extract_figures(render_html_report(result)).at(1).name == "diversity-shannon");
}

TEST_CASE("diversity holds its level when one group is sequenced four times deeper", "[level]") {
  const auto compute_p_value = [](Depth depth, Seed seed) {
    return run_diversity_analysis(simulate_null_study(30, 200, 4, 0.2, seed), {"group"},
                                  {.preparation = {.depth = depth}, .permutations = 99, .seed = seed})
        .p_value;
  };
  check_level([&](Seed seed) { return compute_p_value(Depth::automatic(), seed); }, min_matched_rate);
  CHECK(compute_p_value(Depth::none(), 1) <= 0.05);
}
