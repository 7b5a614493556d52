#include <lichen/compositional/regression.hpp>
#include <lichen/compositional/study.hpp>
#include <lichen/io/study.hpp>

#include "compositional/support.hpp"
#include "studies/support/link_recovery.hpp"
#include "support/shared.hpp"

using namespace compositional_test;

namespace {

Study make_four_sample_study() {
  const Ids samples{"s1", "s2", "s3", "s4"};
  const Matrix counts{{4, 0, 1}, {0, 0, 8}, {0, 0, 0}, {2, 0, 2}};
  return {.tables = {{samples, {"a", "unseen", "b"}, counts.sparseView()}},
          .metadata = {samples,
                       {{"m1", {"1", "2", "3", "5"}},
                        {"m2", {"7", "1", "2", "0"}},
                        {"diet", {"fish", "meat", "kale", "fish"}},
                        {"sex", {"0", "1", "1", "0"}},
                        {"site", {"x", "x", "y", "x"}},
                        {"age", {"30", "NA", "41", ""}}}}};
}

TEST_CASE("a study becomes named responses, indicators and log-ratios") {
  const CompositionalData data = prepare_compositional(make_four_sample_study(), {{"m*"}, {"diet"}, {"SEX"}});
  CHECK(data.names.samples == Ids{"s1", "s2", "s4"});
  CHECK(data.names.responses == Ids{"m1", "m2"});
  CHECK(data.names.taxa == Ids{"a", "b"});
  CHECK(data.names.covariates == Ids{"diet=meat"});
  CHECK(data.names.adjustments == Ids{"sex"});
  CHECK(data.responses == Matrix{{1, 7}, {2, 1}, {5, 0}});
  CHECK(data.predictors.covariates == Matrix{{0}, {1}, {0}});
  CHECK_THAT(data.predictors.log_abundances.dense()(1, 1), WithinAbs(std::log(8 / 0.5) / 2, 1e-14));
  CHECK(data.notices.size() == 2);
  CHECK_FALSE(find_notice(data.notices, DiagnosticCode::samples_dropped).empty());
  CHECK_FALSE(find_notice(data.notices, DiagnosticCode::features_dropped).empty());
}

TEST_CASE("numbered batches are adjusted for level by level") {
  const Ids samples = Labels(all_indices(9)).levels();
  const Study study{
      .tables = {{samples, {"a", "b"}, make_random_counts(9, 2, 1, 1)}},
      .metadata = {samples, {{"y", samples}, {"batch", {"1", "2", "3", "1", "2", "3", "1", "2", "3"}}}}};
  const CompositionalData data = prepare_compositional(study, {{"y"}, {}, {"batch"}});
  CHECK(data.names.adjustments == Ids{"batch=2", "batch=3"});
}

TEST_CASE("an invalid metadata column is an error that names it") {
  const Study study = make_four_sample_study();
  CHECK_THAT(CHECK_INPUT_ERROR(missing_value, "covariates", prepare_compositional(study, {{"m1"}, {"age"}})),
             contains("'age'") && contains("'s2', 's4'"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(constant_input, "covariates", prepare_compositional(study, {{"m1"}, {"site"}})),
      contains("'site'"));
  CHECK_THAT(CHECK_INPUT_ERROR(duplicate_name, "columns", prepare_compositional(study, {{"m*"}, {"M1"}})),
             contains("'m1'"));
  CHECK_THAT(CHECK_INPUT_ERROR(unknown_name, "metadata", prepare_compositional(study, {{"q*"}})),
             contains("'q*'"));
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_value, "metadata", prepare_compositional(study, {{"diet"}})),
             contains("'diet'") && contains("'fish'"));
  CHECK_INPUT_ERROR(missing_input, "responses", prepare_compositional(study, {}));
  CHECK_INPUT_ERROR(incompatible_options, "transform",
                    prepare_compositional(study, {{"m1"}}, {.transform = Transform::relative}));
}

TEST_CASE("repeated subjects are an error unless they are adjusted for, level by level") {
  Study study = make_four_sample_study();
  study.metadata = {study.sample_ids(), {study.metadata.column("m1"), {"subject", {"7", "9", "8", "7"}}}};
  CHECK_INPUT_ERROR(repeated_subjects, "adjustments", prepare_compositional(study, {{"m1"}}));
  study.tables = {{study.sample_ids(), {"a", "b"}, Matrix{{4, 1}, {1, 8}, {3, 3}, {2, 5}}.sparseView()}};
  CHECK(prepare_compositional(study, {{"m1"}, {}, {"subject"}}).names.adjustments ==
        Ids{"subject=(anonymous 2)", "subject=(anonymous 3)"});
}

Matrix read_true_links(const std::string& file, const Ids& features, const Ids& responses) {
  const Metadata metadata = read_metadata(get_shared_path("data/compositional/" + file));
  const Metadata truth = metadata.select_samples(detail::find_id_indices(metadata.sample_ids(), features));
  Matrix values(std::ssize(features), std::ssize(responses));
  for (Index t = 0; t < values.cols(); ++t) values.col(t) = truth.numbers(responses[t]);
  return values;
}

TEST_CASE("the links of the reference data set are recovered", "[shared]") {
  const Study study = read_study({.tables = {get_shared_path("data/compositional/table.tsv")},
                                  .metadata = get_shared_path("data/compositional/metadata.tsv")});
  const CompositionalData data = prepare_compositional(study, {{"y*"}, {"sex", "alcohol", "diet", "noise*"}});
  for (const CompositionalOptions& options :
       {CompositionalOptions{.scan_count = 0}, CompositionalOptions{}}) {
    const CompositionalFit fit = CompositionalRegression(options).fit(data);
    const auto check_recovery = [&](const Links& links, const std::string& file, const Ids& features,
                                    double true_link_count) {
      studies::LinkRecovery recovery;
      recovery.add(links, read_true_links(file, features, data.names.responses));
      CAPTURE(file);
      CHECK(recovery.compute_auc() >= 0.995);
      CHECK(recovery.count_true_positives() == true_link_count);
      CHECK(recovery.count_false_positives() <= 1);
    };
    check_recovery(fit.covariates(), "truth_beta.tsv", data.names.covariates, 22);
    check_recovery(fit.taxa(), "truth_theta.tsv", data.names.taxa, 40);
    check_recovery(fit.residual(), "truth_eta.tsv", data.names.responses, 12);
  }
}

}  // namespace
