#include <lichen/data/dataset.hpp>
#include <lichen/data/new_samples.hpp>

#include "support/catch.hpp"

using namespace lichen;

namespace {

/// The samples a to h, and the columns "arm" (4 of x, then 4 of y) and `columns`.
Study make_arm_study(std::vector<Metadata::Column> columns) {
  const Ids samples{"a", "b", "c", "d", "e", "f", "g", "h"};
  columns.push_back({"arm", {"x", "x", "x", "x", "y", "y", "y", "y"}});
  return {.tables = {{samples, {"f"}, Matrix::Ones(8, 1)}}, .metadata = {samples, columns}};
}

}  // namespace

TEST_CASE("conditions select samples") {
  const Study study = make_arm_study({{"age", {"2", "2.0", "10", "NA", "-1", "4", "", "10"}},
                                      {"bmi>30", {"<5", "a, b", "<5", "c=d", "c=d", "c=d", "c=d", "NA"}}});
  const auto select_ids = [&](const Ids& where) {
    return std::ranges::fold_left(select_where(study, where).sample_ids(), std::string(), std::plus{});
  };
  CHECK(select_ids({"age=2"}) == "ab");
  CHECK(select_ids({"Age == 2.00"}) == "ab");
  CHECK(select_ids({"age!=2"}) == "cefh");
  CHECK(select_ids({"age<4"}) == "abe");
  CHECK(select_ids({"age<=4"}) == "abef");
  CHECK(select_ids({"age>4"}) == "ch");
  CHECK(select_ids({"age>=4", "arm=y"}) == "fh");
  CHECK(select_ids({"age>-2", "age<0"}) == "e");
  CHECK(select_ids({"age=NA"}) == "dg");
  CHECK(select_ids({"age!="}) == "abcefh");
  CHECK(select_ids({"bmi>30=<5"}) == "ac");
  CHECK(select_ids({"bmi>30=a, b"}) == "b");
  CHECK(select_ids({"bmi>30!=c=d"}) == "abc");

  CHECK_THAT(CHECK_INPUT_ERROR(unknown_name, "metadata", select_ids({"sex=f"})), contains("'sex'"));
  CHECK_THAT(CHECK_INPUT_ERROR(unknown_name, "where", select_ids({"arm!=z"})),
             contains("'z'") && contains("'arm'"));
  CHECK_THAT(CHECK_INPUT_ERROR(empty_input, "where", select_ids({"arm=x", "age<0"})), contains("'age<0'"));
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_value, "where", select_ids({"arm<3"})), contains("'x'"));
  CHECK_INPUT_ERROR(invalid_value, "where", select_ids({"age<old"}));
  CHECK_INPUT_ERROR(invalid_value, "where", select_ids({"age"}));

  const Ids where{"age!=2"};
  const Dataset data = prepare(select_where(study, where), {.trait = "arm", .where = where});
  CHECK(data.study.selection == where);
  CHECK(data.x.rows() == 4);
  CHECK(prepare(study, data.design).study.sample_ids() == data.study.sample_ids());
}

TEST_CASE("the cohort is a categorical covariate that new samples need not have") {
  const Study study = make_arm_study({{"centre", {"1.5", "2.5", "3.5", "1.5", "2.5", "3.5", "1.5", "2.5"}},
                                      {"nested", {"u", "u", "u", "u", "v", "v", "w", "w"}},
                                      {"class", {"k", "l", "k", "l", "m", "m", "n", "n"}}});
  const Dataset data = prepare(study, {.trait = "arm", .cohort = "centre"});
  CHECK(data.cohorts.value().level_count() == 3);
  CHECK(data.covariates == data.cohorts.value().indicators());
  CHECK(prepare(study, data.design).covariates == data.covariates);
  CHECK(apply_recipe(data.recipe, {.tables = study.tables}).covariates.isConstant(1.0 / 3));
  CHECK_THAT(CHECK_INPUT_ERROR(confounded, "cohort", prepare(study, {.trait = "arm", .cohort = "nested"})),
             contains("'nested'"));
  CHECK_THAT(CHECK_INPUT_ERROR(confounded, "cohort", prepare(study, {.trait = "class", .cohort = "arm"})),
             contains("same class names"));
  CHECK_INPUT_ERROR(constant_input, "cohort",
                    prepare(study, {.trait = "arm", .cohort = "centre", .where = {"centre<2"}}));
}

TEST_CASE("an interaction must be identified, and is never ignored") {
  const Study study = make_arm_study({{"crossed", {"u", "v", "u", "v", "u", "v", "u", "v"}},
                                      {"one_shared", {"u", "v", "u", "v", "u", "w", "u", "w"}},
                                      {"nested", {"u", "v", "u", "v", "w", "z", "w", "z"}},
                                      {"partial", {"u", "v", "u", "v", "u", "v", "w", "w"}},
                                      {"saturated", {"u", "v", "w", "z", "u", "v", "w", "z"}},
                                      {"constant", Ids(8, "u")}});
  const auto prepare_with = [&](const std::string& column) {
    return prepare(study, {.trait = "arm", .interaction = column});
  };
  const Dataset data = prepare_with("crossed");
  CHECK(data.covariates == encode_trait(data.interaction.value()));
  CHECK_INPUT_ERROR(incompatible_options, "interaction", outcome_of(data));
  for (const std::string column : {"one_shared", "nested"})
    CHECK_THAT(CHECK_INPUT_ERROR(confounded, "interaction", prepare_with(column)),
               contains(column) && contains("'arm'"));
  CHECK_INPUT_ERROR(too_few_samples, "interaction", prepare_with("saturated"));
  CHECK_INPUT_ERROR(constant_input, "interaction", prepare_with("constant"));
  CHECK_INPUT_ERROR(duplicate_name, "design", prepare_with("arm"));
  CHECK_INPUT_ERROR(unknown_name, "metadata", prepare_with("time"));
  CHECK_THAT(find_notice(prepare_with("partial").study.notices, DiagnosticCode::degrees_of_freedom_reduced),
             contains("1 of the 2"));
}
