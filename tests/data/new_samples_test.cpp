#include <format>

#include <lichen/data/dataset.hpp>
#include <lichen/data/new_samples.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

Ids make_ids(std::string_view prefix, Index count) {
  Ids ids;
  for (Index i = 0; i < count; ++i) ids.push_back(std::format("{}{}", prefix, 100 + i));
  return ids;
}

/// 20 samples in two tables, whose features fall into genera of three.
Study make_two_table_study(double unit = 1) {
  const Ids samples = make_ids("s", 20);
  Study study{{{samples, make_ids("b", 30), unit * make_random_counts(20, 30, 0.5, 1)},
               {samples, make_ids("f", 12), unit * make_random_counts(20, 12, 0.6, 2)}}};
  std::vector<Metadata::Column> columns{{"y", {}}, {"site", {}}, {"dose", {}}, {"age", {}}};
  for (Index i = 0; i < 20; ++i) {
    columns[0].cells.push_back(std::to_string(i * i));
    columns[1].cells.push_back(std::format("site{}", i % 3));
    columns[2].cells.push_back(std::to_string(i % 2));
    columns[3].cells.push_back(std::to_string(20 + i * 7 % 20));
  }
  study.metadata = Metadata(samples, columns);
  std::vector<Lineage> lineages(42);
  for (Index j = 0; j < 40; ++j) lineages[j] = {"Life", "", "", "", "", std::format("Genus{}", j / 3), ""};
  study.taxonomy.emplace(study.feature_ids(), lineages);
  return study;
}

Study make_study(const Ids& samples, const Ids& features, const Matrix& values) {
  return {{{samples, features, values}}, Metadata(samples, {})};
}

/// The recipe of three samples of the features a, b and c.
Recipe make_recipe(const Preparation& preparation, double unit = 1) {
  const Matrix counts{{50, 30, 20}, {10, 80, 10}, {60, 40, 0}};
  Recipe recipe;
  prepare_tables(make_study(make_ids("s", 3), {"a", "b", "c"}, unit * counts), preparation, recipe);
  return recipe;
}

/// One sample with a new ID, its non-zero features in reverse order, and one unknown feature.
Study isolate_sample(const Study& study, Index row) {
  Study single = study.select_samples(Indices{row});
  for (FeatureTable& table : single.tables) {
    Indices present_features =
        find_indices(table.values().cols(), [&](Index j) { return table.values().coeff(0, j) != 0; });
    std::ranges::reverse(present_features);
    Ids ids = select(table.feature_ids(), present_features);
    ids.push_back("new" + ids[0]);
    table = {{"renamed"},
             ids,
             join_columns(select_columns(table.values(), present_features),
                          SparseMatrix(Matrix::Ones(1, 1).sparseView()))};
  }
  single.taxonomy.reset();
  return single;
}

}  // namespace

TEST_CASE("a recipe reproduces each training sample's row, in a batch or alone") {
  const auto transform = static_cast<Transform>(GENERATE(range(0, 6)));
  const bool is_merged = GENERATE(false, true);
  // 0: counts, 1: rarefied counts, 2: non-integer values.
  const int variant = GENERATE(0, 1, 2);
  INFO(transform_names[transform] << ", merged " << is_merged << ", variant " << variant);
  const Study study = make_two_table_study(variant == 2 ? 0.25 : 1);
  const Dataset data = prepare(study, {"y", {"site", "dose", "age"}},
                               {.rank = is_merged ? std::optional(Rank::genus) : std::nullopt,
                                .min_prevalence = is_merged ? 0.85 : 0.5,
                                .depth = variant == 1 ? Depth::fixed(100) : Depth::none(),
                                .transform = transform});
  REQUIRE(data.x.cols() < (is_merged ? 15 : 42));
  const NewSamples batch = apply_recipe(data.recipe, study);
  const IdIndex output_index(batch.ids, "sample");
  const IdIndex input_index(study.sample_ids(), "sample");
  REQUIRE(data.x.rows() > 0);
  for (Index i = 0; i < data.x.rows(); ++i) {
    const Index row = output_index.find(data.study.sample_ids()[i]);
    REQUIRE(row != IdIndex::not_found);
    CHECK(batch.x.dense_rows({row, 1}) == data.x.dense_rows({i, 1}));
    CHECK(batch.covariates.row(row) == data.covariates.row(i));
    const NewSamples single =
        apply_recipe(data.recipe, isolate_sample(study, input_index.find(batch.ids[row])));
    CHECK(single.x.dense() == data.x.dense_rows({i, 1}));
    CHECK(single.covariates == data.covariates.row(i));
  }
}

TEST_CASE("absent features are zero, and unknown ones are excluded from totals") {
  const Study study = make_study({"x"}, {"c", "new", "a"}, Matrix{{10, 60, 30}});
  const NewSamples proportions = apply_recipe(make_recipe({}), study);
  CHECK(proportions.x.dense() == Matrix{{0.75, 0, 0.25}});
  CHECK(proportions.matched_share == 0.4);
  CHECK(proportions.matched[0] == 0.4);
  CHECK_THAT(find_notice(proportions.notices, DiagnosticCode::low_feature_coverage), contains("'x'"));

  const Eigen::RowVector3d logs(std::log(30), std::log(0.5), std::log(10));
  CHECK(compute_relative_error(apply_recipe(make_recipe({.transform = Transform::clr}), study).x.dense(),
                               logs.array() - logs.mean()) < 1e-14);
  CHECK(apply_recipe(make_recipe({.transform = Transform::sum}), study).x.dense() ==
        Matrix{{30.0 / 300, 0, 10.0 / 300}});
}

TEST_CASE(
    "samples with almost no matching reads are excluded, and a study of only such samples is rejected") {
  const Study study =
      make_study({"empty", "foreign", "good"}, {"a", "new"}, Matrix{{0, 0}, {1, 999}, {900, 100}});
  const NewSamples samples = apply_recipe(make_recipe({}), study);
  CHECK(samples.ids == Ids{"good"});
  CHECK_THAT(find_notice(samples.notices, DiagnosticCode::samples_dropped, "tables"),
             contains("'empty', 'foreign'"));
  CHECK_THAT(CHECK_INPUT_ERROR(unmatched_ids, "tables",
                               apply_recipe(make_recipe({}), study.select_samples(Indices{1}))),
             contains("'foreign'"));
  CHECK_THAT(CHECK_INPUT_ERROR(unmatched_ids, "tables",
                               apply_recipe(make_recipe({}), make_study({"x"}, {"z"}, Matrix{{5}}))),
             contains("'z', and the model has 'a'"));
  CHECK_INPUT_ERROR(negative_value, "tables",
                    apply_recipe(make_recipe({}), make_study({"x"}, {"a"}, Matrix{{-5}})));
  CHECK(apply_recipe(make_recipe({.transform = Transform::none}), study).ids == Ids{"empty", "good"});

  // Training samples stay predictable even if the filter retains under 1% of their reads.
  const Study sparse_study = make_study({"x", "y"}, {"a", "b", "c"}, Matrix{{1, 9999, 0}, {2, 0, 9999}});
  Recipe recipe;
  prepare_tables(sparse_study, {.min_prevalence = 1}, recipe);
  CHECK(apply_recipe(recipe, sparse_study).ids.size() == 2);
}

TEST_CASE("counts and proportions cannot be mixed under a scale-dependent transform") {
  const Study counts = make_study({"x"}, {"a", "b"}, Matrix{{300, 100}});
  const Study proportions = make_study({"x"}, {"a", "b"}, Matrix{{0.75, 0.25}});
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_value, "tables",
                               apply_recipe(make_recipe({.transform = Transform::clr}), proportions)),
             contains("'x' has non-integer"));
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_value, "tables",
                               apply_recipe(make_recipe({.transform = Transform::clr}, 0.01), counts)),
             contains("'x' sums to 400"));
  CHECK(apply_recipe(make_recipe({}), proportions).x.dense() ==
        apply_recipe(make_recipe({}, 0.01), counts).x.dense());

  const Recipe rarefying_recipe = make_recipe({.depth = Depth::fixed(80), .transform = Transform::log1p});
  for (const Study& study : {proportions, make_study({"x"}, {"a", "b"}, Matrix{{3, 1}})}) {
    const NewSamples scaled = apply_recipe(rarefying_recipe, study);
    CHECK(scaled.x.dense() == Matrix{{std::log1p(60), std::log1p(20), 0}});
    CHECK_THAT(find_notice(scaled.notices, DiagnosticCode::samples_rescaled), contains("'x'"));
  }
}

TEST_CASE("a new study's taxonomy maps its features to the model's taxa") {
  const Study training = make_two_table_study();
  Recipe recipe;
  prepare_tables({{training.tables[0]}, training.metadata, {}, {}, training.taxonomy}, {.rank = Rank::genus},
                 recipe);
  // b100 was in Genus0 in training, and is in Genus2 in this study.
  Study study = make_study({"x"}, {"b100", "b103", "new", "other"}, Matrix{{1, 2, 5, 2}});
  const auto make_lineage = [](const char* name) { return Lineage{"LIFE", "", "", "", "", name, "species"}; };
  study.taxonomy.emplace(study.feature_ids(), std::vector{make_lineage("Genus2"), Lineage{},
                                                          make_lineage("genus2"), make_lineage("Unseen")});
  const NewSamples samples = apply_recipe(recipe, study);
  CHECK(samples.x.dense().leftCols(3) == Matrix{{0, 0.25, 0.75}});
  CHECK(samples.matched_share == 0.8);
}

TEST_CASE("covariates are encoded as in training, and tables must be in the training order") {
  const Study training = make_two_table_study();
  const Recipe recipe = prepare(training, {"y", {"site", "dose"}}).recipe;
  CHECK(make_column_names(recipe.covariates) == Ids{"site=site1", "site=site2", "dose"});
  Study study = training.select_samples(Indices{0, 1});
  study.metadata = Metadata(study.sample_ids(), {{"dose", {"1.0", "0"}}, {"site", {"site2", "NA"}}});
  CHECK(apply_recipe(recipe, study).covariates == Matrix{{0, 1, 1}});
  CHECK(apply_recipe(recipe, study).ids == Ids{"s100"});
  study.metadata = Metadata(study.sample_ids(), {{"dose", {"1", "0"}}, {"site", {"site2", "site9"}}});
  CHECK_THAT(CHECK_INPUT_ERROR(unknown_name, "metadata", apply_recipe(recipe, study)),
             contains("'site' is 'site9'"));
  study.metadata = Metadata(study.sample_ids(), {});
  CHECK_THAT(CHECK_INPUT_ERROR(missing_input, "metadata", apply_recipe(recipe, study)),
             contains("'site', 'dose'"));

  study = training;
  std::swap(study.tables[0], study.tables[1]);
  CHECK_INPUT_ERROR(ambiguous_input, "tables", apply_recipe(recipe, study));
  study.tables.pop_back();
  CHECK_INPUT_ERROR(size_mismatch, "tables", apply_recipe(recipe, study));
}

TEST_CASE("numeric levels that agree to 6 digits are encoded separately") {
  Study study = make_study({"a", "b", "c"}, {"f"}, Matrix::Ones(3, 1));
  study.metadata =
      Metadata(study.sample_ids(), {{"y", {"1", "2", "3"}}, {"run", {"20240101", "20240102", "20240102.0"}}});
  const Dataset data = prepare(study, {"y", {"run"}});
  CHECK(data.covariates == Matrix{{0}, {1}, {1}});
  CHECK(apply_recipe(data.recipe, study).covariates == data.covariates);
}
