#include <map>

#include <lichen/data/adjustment.hpp>
#include <lichen/data/dataset.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

Matrix compute_reference_clr(const Matrix& values, double zero_replacement) {
  const Matrix logs = (values.array() > 0).select(values, zero_replacement).array().log();
  return logs.colwise() - logs.rowwise().mean();
}

/// Samples a to l, with `first_depth`, 200, 300, ..., 1200 reads in the first of three features.
Study make_study(double first_depth = 100) {
  Matrix counts = Matrix::Zero(12, 3);
  counts.col(0).setLinSpaced(100, 1200);
  counts(0, 0) = first_depth;
  counts.col(1).tail(6).setConstant(50);
  counts(11, 2) = 1;
  const Ids ids{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"};
  return {.tables = {FeatureTable(ids, {"x", "y", "z"}, counts)},
          .metadata = Metadata(ids, {{"ph", {"1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12"}},
                                     {"site", {"u", "v", "w", "u", "", "w", "u", "v", "w", "u", "v", "NA"}},
                                     {"same", std::vector<std::string>(12, "s")}})};
}

}  // namespace

TEST_CASE("each transform equals its definition") {
  const SparseMatrix counts = make_random_counts(9, 14, 0.4, 1);
  const Matrix dense = counts;
  const auto transform_by_name = [&](const char* name) {
    return apply_transform(transform_names.parse(name), counts).dense();
  };
  CHECK(transform_by_name("none") == dense);
  CHECK(compute_relative_error(transform_by_name("log1p"), (dense.array() + 1).log()) < 1e-15);
  CHECK(compute_relative_error(transform_by_name("relative"),
                               dense.array().colwise() / dense.rowwise().sum().array()) < 1e-15);
  CHECK(compute_relative_error(transform_by_name("sum"), dense / dense.sum()) < 1e-15);
  CHECK(compute_relative_error(transform_by_name("clr"), compute_reference_clr(dense, 0.5)) < 1e-14);
  CHECK(centred_log_ratio(counts).get_if_sparse()->entries.nonZeros() == counts.nonZeros());

  const Matrix proportions = transform_by_name("relative");
  const double min_proportion = (proportions.array() > 0).select(proportions, 1).minCoeff();
  CHECK(compute_relative_error(centred_log_ratio(proportions.sparseView()).dense(),
                               compute_reference_clr(proportions, min_proportion / 2)) < 1e-14);
  CHECK_INPUT_ERROR(negative_value, "counts", relative_abundance(-counts));
}

TEST_CASE("clr-uniform preserves the ratios of counts and draws zeros from 0.1 to 1") {
  const Matrix counts = make_random_counts(70, 100, 0.2, 2);
  const Matrix ratios = centred_log_ratio_uniform(counts.sparseView(), 3);
  CHECK(ratios.rowwise().sum().isZero(1e-10));
  double zero_sum = 0;
  for (Index i = 0; i < 70; ++i) {
    for (Index j = 0; j < 100; ++j) {
      const double value = counts(i, i) * std::exp(ratios(i, j) - ratios(i, i));
      REQUIRE_THAT(value, counts(i, j) > 0 ? WithinAbs(counts(i, j), 1e-9) : WithinAbs(0.55, 0.45));
      zero_sum += counts(i, j) > 0 ? 0 : value;
    }
  }
  CHECK_THAT(zero_sum / static_cast<double>((counts.array() == 0).count()), WithinAbs(0.55, 0.012));
  CHECK(ratios == run_on_threads(1, [&] { return centred_log_ratio_uniform(counts.sparseView(), 3); }));
}

TEST_CASE("rarefaction follows the multivariate hypergeometric distribution") {
  const Matrix counts = Eigen::RowVector3d(2, 3, 5).replicate(42000, 1);
  const Matrix rarefied = subsample(counts.sparseView(), 4);
  std::map<std::array<double, 3>, double> frequencies;
  for (Index i = 0; i < rarefied.rows(); ++i) ++frequencies[{rarefied(i, 0), rarefied(i, 1), rarefied(i, 2)}];
  const auto count_combinations = [](double n, double r) {
    return std::tgamma(n + 1) / std::tgamma(r + 1) / std::tgamma(n - r + 1);
  };
  double chi_square = 0;
  for (const auto& [reads, count] : frequencies) {
    REQUIRE(reads[0] + reads[1] + reads[2] == 4);
    const double expected = 42000 * count_combinations(2, reads[0]) * count_combinations(3, reads[1]) *
                            count_combinations(5, reads[2]) / 210;
    chi_square += (count - expected) * (count - expected) / expected;
  }
  CHECK(frequencies.size() == 11);
  CHECK(chi_square < 29.6);  // The 99.9% point on 10 degrees of freedom.
}

TEST_CASE("rarefaction of deep samples gives exact totals, independent of the thread count") {
  const SparseMatrix counts = 1e5 * make_random_counts(20, 30, 0.3, 4);
  const Matrix rarefied = run_on_threads(1, [&] { return subsample(counts, 30'000'000); });
  CHECK(Vector(rarefied.rowwise().sum()) == compute_depths(counts).cwiseMin(3e7));
  CHECK((rarefied.array() <= Matrix(counts).array()).all());
  CHECK(rarefied == Matrix(run_on_threads(3, [&] { return subsample(counts, 30'000'000); })));
  CHECK_INPUT_ERROR(invalid_value, "counts", subsample(counts / 7, 10));
  CHECK_INPUT_ERROR(limit_exceeded, "counts", subsample(1e9 * counts, 10));
  CHECK_INPUT_ERROR(out_of_range, "depth", subsample(counts, 0));
}

TEST_CASE("without a trait, the automatic depth is the minimum depth of the samples that did not fail") {
  const Preparation automatic{.depth = Depth::automatic()};
  CHECK(compute_depths(prepare_tables(make_study(), automatic).counts()) == Vector::Constant(12, 100));
  CHECK(compute_depths(prepare_tables(make_study(20), automatic).counts()) == Vector::Constant(11, 200));
  const Dataset failed = prepare(make_study(20), {.trait = "ph"}, automatic);
  CHECK(std::get<Vector>(failed.trait)[0] == 2);
  CHECK_THAT(find_notice(failed.study.notices, DiagnosticCode::samples_dropped, "depth"),
             contains("20 reads") && contains("'a'"));

  CHECK(prepare(make_study(), {.trait = "ph"}, {.depth = Depth::automatic(), .transform = Transform::none})
            .x.dense() == Matrix(make_study().counts()));
  CHECK_INPUT_ERROR(empty_input, "depth",
                    prepare(make_study(), {.trait = "ph"}, {.depth = Depth::fixed(5000)}));
}

TEST_CASE("prepare excludes and reports incomplete and empty samples, and filters features") {
  const Dataset data =
      prepare(make_study(0), {.trait = "ph", .covariates = {"site"}}, {.min_prevalence = 0.5});
  CHECK(data.study.sample_ids() == Ids{"b", "c", "d", "f", "g", "h", "i", "j", "k"});
  CHECK(data.study.feature_ids() == Ids{"x", "y"});
  CHECK(data.covariates.colwise().sum() == Eigen::RowVector2d(3, 3));
  CHECK_THAT(find_notice(data.study.notices, DiagnosticCode::samples_dropped, "metadata"),
             contains("'site': 'e', 'l'"));
  CHECK_THAT(find_notice(data.study.notices, DiagnosticCode::samples_dropped, "tables"), contains("'a'"));
  CHECK(prepare(make_study(), {.trait = "ph"}, {.min_abundance = 0.1}).study.feature_ids() == Ids{"x"});
  CHECK_THAT(CHECK_INPUT_ERROR(wrong_class_count, "trait", prepare(make_study(), {.trait = "same"})),
             contains("'same'"));
  CHECK_THAT(CHECK_INPUT_ERROR(negative_value, "tables", prepare(make_study(-5), {.trait = "ph"})),
             contains("'x' is -5 in sample 'a'"));
  CHECK(prepare(make_study(-5), {.trait = "ph"}, {.transform = Transform::none}).x.dense()(0, 0) == -5);
}

TEST_CASE("each table is transformed separately") {
  Study study = make_study();
  study.tables.emplace_back(study.sample_ids(), Ids{"p", "q", "r", "s"}, make_random_counts(12, 4, 0.5, 5));
  CHECK(compute_relative_error(
            prepare(study, {.trait = "ph"}, {.depth = Depth::none(), .transform = Transform::clr}).x.dense(),
            join_columns(compute_reference_clr(study.tables[0].values(), 0.5),
                         compute_reference_clr(study.tables[1].values(), 0.5))) < 1e-14);
}

TEST_CASE("failed samples do not set the depth, in a small study or if there are many") {
  CHECK(default_depth(Eigen::Vector4d(1, 20000, 21000, 19000).sparseView()) == 19000);
  Vector depths = Vector::Constant(24, 9000);
  depths.head(4) << 1, 2, 3, 4000;
  CHECK(default_depth(depths.sparseView()) == 4000);
  CHECK(default_depth(Eigen::Vector4d(2000, 3000, 1e6, 1e6).sparseView()) == 2000);
}

TEST_CASE("batch numbers are encoded as categorical") {
  const Metadata metadata(make_study().sample_ids(),
                          {{"run", {"1", "2", "3", "4", "1", "2", "3", "4", "1", "2", "3", "4"}},
                           make_study().metadata.column("ph")});
  Notices notices;
  const Matrix columns = detail::encode_covariates(
      detail::mark_batches_categorical(metadata, {"run", "ph"}, notices), {"run", "ph"});
  CHECK(columns.colwise().sum() == Eigen::RowVector4d(3, 3, 3, 78));
  REQUIRE(notices.size() == 2);
  for (const Diagnostic& notice : notices) CHECK(notice.code == DiagnosticCode::covariate_encoded);
  CHECK_THAT(notices[0].message, contains("'run'") && contains("4 levels"));
  CHECK_THAT(notices[1].message, contains("'ph' as numeric"));
}

TEST_CASE("a table from a dense matrix of any scalar type stores only the non-zeros") {
  const FeatureTable table({"a", "b"}, {"x", "y"}, Eigen::MatrixXi{{0, 3}, {4, 0}});
  CHECK(table.values().nonZeros() == 2);
  CHECK(Matrix(table.values()) == Matrix{{0, 3}, {4, 0}});
  CHECK_INPUT_ERROR(size_mismatch, "feature_ids", FeatureTable({"a"}, {"x"}, Matrix{{1, 2}}));
  CHECK_INPUT_ERROR(not_finite, "counts",
                    relative_abundance(FeatureTable({"a"}, {"x"}, Matrix{{std::nan("")}}).values()));
}
