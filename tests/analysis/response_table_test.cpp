#include <cmath>
#include <format>
#include <string>
#include <vector>

#include <lichen/analysis/compositional.hpp>
#include <lichen/io/study.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/shared.hpp"

using namespace lichen;

namespace {

constexpr CompositionalAnalysisOptions short_chains{.regression = {.order_count = 2, .scan_count = 100}};

Metadata::Column make_column(std::string name, const Vector& values) {
  Metadata::Column column{std::move(name), Ids(values.size())};
  for (Index i = 0; i < values.size(); ++i) column.cells[i] = format_number(values[i]);
  return column;
}

Study make_count_study(const Matrix& counts, std::vector<Metadata::Column> columns = {}) {
  const Ids samples = Labels(all_indices(counts.rows())).levels();
  return {.tables = {{samples, Labels(all_indices(counts.cols())).levels(), counts.sparseView()}},
          .metadata = {samples, std::move(columns)}};
}

/// The response '1,2-diol' is the ratio of taxa 0 and 1, times log-normal noise.
struct PublishedTable {
  Matrix counts = (5 + make_normal_matrix(60, 8, 1).array()).exp().ceil();
  Study study = make_count_study(counts);
  std::vector<Metadata::Column> columns{
      make_column("1,2-diol", counts.col(0).array() / counts.col(1).array() *
                                  (0.2 * make_normal_matrix(60, 1, 2).array()).exp()),
      make_column("centred", make_normal_matrix(60, 1, 3)),
      make_column("absent", Vector::Zero(60)),
      {"unit", Ids(60, "mM")}};

  [[nodiscard]] CompositionalAnalysisResult run(
      const CompositionalAnalysisOptions& options = short_chains) const {
    return run_compositional_analysis(study, {.response_table = Metadata(study.sample_ids(), columns)},
                                      options);
  }
};

TEST_CASE("a response table may have skewed, missing, censored, constant and text values") {
  PublishedTable table;
  table.columns[0].cells[3] = "NA";
  table.columns[0].cells[4] = "";
  table.columns[1].cells[5] = "<LOD";
  const CompositionalAnalysisResult result = table.run();
  CHECK(result.data.names.responses == Ids{"1,2-diol", "centred"});
  CHECK(result.data.recipe.targets == Ids{"log(1,2-diol)", "centred"});
  CHECK(result.responses[0].transform == ResponseTransform::log);
  CHECK(result.responses[0].sample_count == 58);
  CHECK(result.responses[0].r_squared > 0.9);
  CHECK(result.responses[1].transform == ResponseTransform::none);
  CHECK(result.data.responses(5, 1) == result.data.responses.col(1).minCoeff());
  CHECK(result.taxa.selected.size() == 2);
  CHECK_THAT(result.taxa.links.effect(1, 0), WithinAbs(-1, 0.1));
  CHECK(result.associations.q_value(0, 0) < 0.001);
  CHECK(result.associations.correlation(1, 0) < -0.5);
  CHECK(std::ranges::count(result.notices, DiagnosticCode::responses_dropped, &Diagnostic::code) == 2);
  CHECK_THAT(CHECK_INPUT_ERROR(missing_value, "responses", table.run({.is_joint = true})),
             contains("'1,2-diol'"));
}

TEST_CASE("a response table may be transposed, and may lack samples") {
  const PublishedTable table;
  std::vector<Metadata::Column> samples{{"m/z", {"76.1", "90.2"}}};
  samples.reserve(60);
  for (Index i = 59; i > 0; --i)
    samples.push_back({table.study.sample_ids()[i], {table.columns[0].cells[i], table.columns[1].cells[i]}});
  const CompositionalAnalysisResult result = run_compositional_analysis(
      table.study, {.responses = {"cen*"}, .response_table = Metadata({"1,2-diol", "centred"}, samples)},
      short_chains);
  CHECK(result.data.responses == table.run().data.responses.bottomRightCorner(59, 1));
  CHECK_THAT(find_notice(result.notices, DiagnosticCode::samples_dropped), contains("'0'"));
}

TEST_CASE("an invalid response table is an error that names the value") {
  PublishedTable table;
  CHECK_THAT(CHECK_INPUT_ERROR(negative_value, "response_transform",
                               table.run({.response_transform = ResponseTransform::log})),
             contains("'centred'"));
  CHECK_INPUT_ERROR(
      disjoint_ids, "response_table",
      run_compositional_analysis(table.study, {.response_table = Metadata({"x"}, {{"y", {"1"}}})}));
  table.columns[1].cells[7] = "1.2.3";
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_number, "response_table", table.run()),
             contains("'1.2.3'") && contains("'7'"));
  table.columns[1] = table.columns[0];
  CHECK_INPUT_ERROR(duplicate_name, "response_table", table.run());
  table.columns.erase(table.columns.begin(), table.columns.begin() + 2);
  CHECK_INPUT_ERROR(constant_input, "response_table", table.run());
}

/// Null responses, one for each column of `values`.
CompositionalAnalysisResult run_null_responses(const Study& study, const Matrix& values,
                                               CompositionalColumns columns,
                                               Depth depth = Depth::automatic()) {
  std::vector<Metadata::Column> responses;
  responses.reserve(values.cols());
  for (Index t = 0; t < values.cols(); ++t)
    responses.push_back(make_column(std::format("m{}", t), values.col(t)));
  columns.response_table = Metadata(study.sample_ids(), responses);
  return run_compositional_analysis(study, columns,
                                    {.preparation = {.depth = depth}, .regression = short_chains.regression});
}

TEST_CASE("responses that depend only on depth have no links and no associations") {
  const Matrix log_means = make_normal_matrix(100, 20, 1);
  RandomStream random(1, "counts");
  Matrix counts(100, 20);
  Matrix responses = make_normal_matrix(100, 20, 2);
  for (Index i = 0; i < 100; ++i) {
    const double log_depth = i % 2 == 0 ? 0 : 2.5;
    responses.row(i).array() += log_depth;
    for (Index j = 0; j < 20; ++j)
      counts(i, j) = std::floor(std::exp(log_depth + log_means(i, j) + (j < 10 ? 4 : -3)) + random.uniform());
  }
  const Study study = make_count_study(counts);
  const CompositionalAnalysisResult adjusted = run_null_responses(study, responses, {});
  const CompositionalAnalysisResult unadjusted = run_null_responses(study, responses, {}, Depth::none());
  CHECK(unadjusted.count_associations() > 100);
  CHECK(adjusted.count_associations() == 0);
  CHECK(adjusted.taxa.selected.empty());
  CHECK(adjusted.unresolved_responses.empty());
}

TEST_CASE("repeated subjects are detected, and give null responses no links") {
  const auto simulate = [](Index column_count, Seed seed) {
    const Matrix noise = make_normal_matrix(120, column_count, seed);
    const Matrix intercepts = make_normal_matrix(20, column_count, seed + 1);
    return lichen::detail::generate_matrix<double>(
        120, column_count, [&](Index i, Index j) { return intercepts(i / 6, j) + 0.4 * noise(i, j); });
  };
  Metadata::Column subjects{"subject", Ids(120)};
  for (Index i = 0; i < 120; ++i) subjects.cells[i] = std::format("p{}", i / 6);
  const Study study = make_count_study((5 + simulate(12, 1).array()).exp().ceil(), {subjects});
  CHECK(run_null_responses(study, simulate(20, 3), {.subjects = IndependentSamples{}}).taxa.selected.size() >
        20);
  for (const Ids& adjustments : {Ids{}, Ids{"subject"}}) {
    const CompositionalAnalysisResult result =
        run_null_responses(study, simulate(20, 3), {.adjustments = adjustments});
    CHECK(result.data.subjects.has_value());
    CHECK(result.taxa.selected.empty());
    CHECK(result.count_associations() == 0);
  }
}

TEST_CASE("a metabolite's links do not depend on the other metabolites", "[shared]") {
  const Study study = read_study({.tables = {get_shared_path("data/metabolomes/kim/genera.counts.tsv")}});
  const Metadata table = read_metadata(get_shared_path("data/metabolomes/kim/mtb.tsv"));
  const auto fit_probabilities = [&](Ids responses) -> Vector {
    responses.insert(responses.begin(), "gamma-glutamylleucine");
    return run_compositional_analysis(study, {.responses = responses, .response_table = table},
                                      {.preparation = {.min_prevalence = 0.2}})
        .taxa.links.probability.col(0);
  };
  CHECK(fit_probabilities({"glycylvaline", "methionine"}) == fit_probabilities({"gamma-glutamylthreonine"}));
}

}  // namespace
