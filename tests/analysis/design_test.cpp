#include <lichen/data/folds.hpp>
#include <lichen/data/new_samples.hpp>
#include <lichen/hypothesis/mmd_study.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/nulls.hpp"
#include "support/outcomes.hpp"

using namespace lichen;

namespace {

constexpr Index sample_count = 40;

Metadata::Column make_column(const std::string& name, const std::invocable<Index> auto& get_value) {
  Ids cells(sample_count);
  for (Index i = 0; i < sample_count; ++i) cells[i] = std::format("{}", get_value(i));
  return {name, cells};
}

/// A null study with 12 features, these columns, and the column "group": 20 samples of a, then 20 of b.
Study make_null_study(std::vector<Metadata::Column> columns = {}) {
  Study study = simulate_null_study(sample_count, 12, 1, 0.1, 1);
  columns.push_back(study.metadata.column("group"));
  study.metadata = Metadata(study.sample_ids(), columns);
  return study;
}

/// Replaces the counts of sample i by those of sample `get_source(i)`.
Study copy_samples(Study study, const std::invocable<Index> auto& get_source) {
  Matrix counts = study.counts();
  for (Index i = sample_count - 1; i >= 0; --i) counts.row(i) = counts.row(get_source(i)).eval();
  study.tables[0] = FeatureTable(study.sample_ids(), study.feature_ids(), counts);
  return study;
}

Tree make_star_tree(const Ids& tips, double length) {
  std::vector<Tree::Node> nodes(tips.size() + 1);
  for (std::size_t i = 0; i < tips.size(); ++i)
    nodes[i + 1] = {0, length * static_cast<double>(i + 1), tips[i]};
  return Tree(nodes);
}

StudyMmdTest test_group(const Study& study, const KernelNames& kernels = {}) {
  return mmd_test(study, {.variables = {.trait = "group"}, .kernels = kernels, .permutations = 99});
}

}  // namespace

TEST_CASE("identical samples count as one subject, also in folds") {
  const Study study = copy_samples(make_null_study(), [](Index i) { return i - i % 2; });
  const Dataset data = test_group(study).data;
  CHECK(data.subjects.value().level_count() == 20);
  CHECK_THAT(find_notice(data.study.notices, DiagnosticCode::identical_samples), contains("'0', '1'"));
  for (const Fold& fold : make_folds(outcome_of(data), {})) {
    for (const Index i : fold.held_out) CHECK(std::ranges::contains(fold.held_out, i ^ 1));
  }
  CHECK_FALSE(prepare(study, {.trait = "group", .subjects = IndependentSamples{}}).subjects);
  CHECK_FALSE(prepare(make_null_study(), {"group"}).subjects);
}

TEST_CASE("a table of identical samples is an error") {
  Study study = copy_samples(make_null_study(), [](Index) { return 0; });
  CHECK_INPUT_ERROR(constant_input, "tables", prepare(study, {"group"}));
  study.tables[0] = FeatureTable(study.sample_ids(), {"f", "g"}, Matrix::Constant(sample_count, 2, 50));
  CHECK_INPUT_ERROR(constant_input, "tables", test_group(study));
}

TEST_CASE("a subject's samples of one group are exchanged together") {
  const Outcome outcome(make_labels(32, [](Index i) { return i / 16; }),
                        make_labels(32, [](Index i) { return i / 4 % 4; }));
  const MmdTest test = mmd_test(LinearKernel{}, make_normal_matrix(32, 4, 1), outcome);
  CHECK(test.permuted_statistics.size() == 16);
}

TEST_CASE("subject effects cancel in a paired design with unequal numbers of samples") {
  const Labels subjects = make_labels(sample_count, [](Index i) { return i / 4; });
  const Labels groups = make_labels(sample_count, [](Index i) { return i % 4 > 0; });
  const Matrix subject_effects = make_normal_matrix(10, 4, 1)(subjects.codes(), Eigen::indexing::all);
  const Matrix x = 100 * subject_effects + make_normal_matrix(sample_count, 4, 2) +
                   2 * groups.indicators().replicate(1, 4);
  CHECK(mmd_test(LinearKernel{}, x, Outcome(groups, subjects)).p_value == 2.0 / 1024);
}

TEST_CASE("integer batches are levels in the outcome and the recipe, named in full") {
  const Index batch_count = GENERATE(2, 4);
  const Study study =
      make_null_study({make_column("x", [&](Index i) { return 20230101 + i % batch_count; })});
  const Dataset data = prepare(study, {.trait = "group", .covariates = {"x"}});
  CHECK(outcome_of(data).covariates().cols() == batch_count - 1);
  CHECK(data.recipe.covariates.at(0).levels.at(0) == "20230101");
  CHECK(apply_recipe(data.recipe, study).covariates == data.covariates);
}

TEST_CASE("a trait of a few integers is tested as a number and as groups") {
  const Study study = make_null_study({make_column("code", [](Index i) { return i % 3 + 1; })});
  const Dataset data = prepare(study, {"code"});
  CHECK_THAT(find_notice(data.study.notices, DiagnosticCode::trait_encoded), contains("'code' as numeric"));
  const Matrix effect = GENERATE(0, 1) == 0 ? Matrix(study.numbers("code"))
                                            : Matrix(2 * study.labels("code").indicators().col(0));
  const Matrix x = make_normal_matrix(sample_count, 4, 1) + effect.replicate(1, 4);
  CHECK(mmd_test(LinearKernel{}, x, outcome_of(data), {.permutations = 199}).p_value == 1.0 / 200);
}

TEST_CASE("an offset of the trait or of a covariate does not change the kernel test") {
  const Matrix x = make_normal_matrix(sample_count, 4, 1);
  const Matrix values = (64 * make_normal_matrix(sample_count, 2, 2)).array().round() / 64;
  const auto compute_statistics = [&](double offset) {
    const Outcome outcome(Vector(values.col(0).array() + offset), std::nullopt,
                          Matrix(values.col(1).array() + offset));
    return mmd_test(LinearKernel{}, x, outcome, {.permutations = 99}).permuted_statistics;
  };
  CHECK(compute_statistics(1e12) == compute_statistics(0));
}

TEST_CASE("an exclusion that removes a class names it and the cause") {
  const Study study =
      make_null_study({make_column("age", [](Index i) { return i < 20 ? "" : std::to_string(i); }),
                       make_column("arm", [](Index i) { return std::format("arm{}", i / 15); })});
  CHECK_THAT(CHECK_INPUT_ERROR(wrong_class_count, "covariates",
                               prepare(study, {.trait = "group", .covariates = {"age"}})),
             contains("'age'") && contains("all 20 samples of 'a'"));
  CHECK_THAT(find_notice(prepare(study, {.trait = "arm", .covariates = {"age"}}).study.notices,
                         DiagnosticCode::wrong_class_count),
             contains("'arm0'"));
}

TEST_CASE("a covariate that determines the trait is an error for every analysis") {
  const Study study = make_null_study({make_column("sex", [](Index i) { return i % 2; }),
                                       make_column("run", [](Index i) { return i / 10; })});
  CHECK_THAT(CHECK_INPUT_ERROR(confounded, "covariates",
                               prepare(study, {.trait = "group", .covariates = {"sex", "run"}})),
             contains("covariate 'run' determines"));
}

TEST_CASE("a degenerate kernel is skipped by default, and is an error if named") {
  Study study = make_null_study();
  study.all_sequences = Sequences(study.feature_ids(), Ids(12, "NNNNNNNNNN"));
  study.tree = make_star_tree(study.feature_ids(), 0);
  const StudyMmdTest test = test_group(study);
  CHECK(test.result.kernels.size() == 6);
  CHECK_THAT(find_notice(test.data.study.notices, DiagnosticCode::degenerate_kernel, "sequences"),
             contains("no sequence"));
  CHECK_THAT(find_notice(test.data.study.notices, DiagnosticCode::degenerate_kernel, "tree"),
             contains("'unifrac'"));
  const std::string name = GENERATE("string", "spectrum:3", "linear+spectrum:3");
  CHECK_INPUT_ERROR(degenerate_kernel, "sequences", test_group(study, {name}));
  CHECK_INPUT_ERROR(missing_value, "tree", test_group(study, {"unifrac"}));
}

TEST_CASE("after merging by rank, a taxon takes the tip of its most abundant feature") {
  const Ids features{"f1", "f2", "f3"};
  const Study study{
      .tables = {{Ids{"s"}, features, Matrix{{1, 5, 2}}}},
      .all_sequences = Sequences(features, Ids(3, "ACGT")),
      .tree = make_star_tree(features, 1),
      .taxonomy = Taxonomy(features, {{"Bacteria", "A"}, {"Bacteria", "A"}, {"Bacteria", "B"}})};
  const Study merged = merge_at_rank(study, Rank::phylum);
  CHECK(merged.tree.value().tip_ids() == merged.feature_ids());
  CHECK(merged.tree.value().root_distances() == std::vector<double>{0, 2, 3});
  CHECK(std::ranges::contains(select_default_test_kernels(merged), "unifrac"));
  CHECK_THAT(find_notice(merged.notices, DiagnosticCode::input_unused), contains("`sequences`"));
}
