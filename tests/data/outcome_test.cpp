#include <cmath>
#include <string>
#include <vector>

#include <lichen/data/ids.hpp>
#include <lichen/data/outcome.hpp>

#include "support/catch.hpp"

using namespace lichen;

TEST_CASE("non-integer levels have 6 significant digits, unless two would have the same name") {
  CHECK(Labels(std::vector{1.0 / 3, 2.0, 1234567.5}).levels() == Ids{"0.333333", "2", "1.23457e+06"});
  CHECK(Labels(std::vector{1.0 / 3, 1234567.0, 1234568.0}).levels() == Ids{"0.333333", "1234567", "1234568"});
  CHECK(Labels(std::vector{1.0, 1.0000001}).levels() == Ids{"1", "1.0000001"});
  CHECK(Labels(std::vector{true, false}).levels() == Ids{"0", "1"});
  CHECK_INPUT_ERROR(not_finite, "values", Labels(std::vector{1.0, std::nan("")}));
}

TEST_CASE("selecting labels drops unused levels and keeps the order of the others") {
  const Labels subset = Labels(std::vector{10, 9, 100, 9}).select(Indices{2, 1, 3});
  CHECK(subset.levels() == Ids{"9", "100"});
  CHECK(subset.codes() == Indices{1, 0, 0});
}

TEST_CASE("a trait of either type converts to an outcome") {
  const Outcome categorical = Trait(Labels(Ids{"a", "b", "c"}));
  CHECK(categorical.output_count() == 3);
  CHECK_FALSE(categorical.subjects());
  CHECK_INPUT_ERROR(wrong_trait_type, "trait", categorical.numbers());
  const Outcome numeric = Trait(Vector{{1.0, 2.0}});
  CHECK(numeric.numbers() == Vector{{1.0, 2.0}});
  CHECK_INPUT_ERROR(wrong_trait_type, "trait", numeric.labels());
}

TEST_CASE("select applies to every member of an outcome, and permute only to the trait") {
  const Outcome outcome(Vector{{1.0, 2.0, 3.0}}, Labels(Ids{"a", "a", "b"}), Matrix{{4, 5}, {6, 7}, {8, 9}});
  const Outcome selected = outcome.select(Indices{2, 0});
  CHECK(selected.numbers() == Vector{{3.0, 1.0}});
  CHECK(selected.subjects()->codes() == Indices{1, 0});
  CHECK(selected.covariates() == Matrix{{8, 9}, {4, 5}});
  const Outcome permuted = outcome.permute(Indices{2, 0, 1});
  CHECK(permuted.numbers() == Vector{{3.0, 1.0, 2.0}});
  CHECK(permuted.subjects()->codes() == outcome.subjects()->codes());
  CHECK(permuted.covariates() == outcome.covariates());
  CHECK_INPUT_ERROR(out_of_range, "samples", outcome.select(Indices{3}));
}

TEST_CASE("subjects and covariates must have a finite row for each sample") {
  const Trait trait = Vector{{1.0, 2.0}};
  CHECK_INPUT_ERROR(size_mismatch, "subjects", Outcome(trait, Labels(Ids{"a"})));
  CHECK_INPUT_ERROR(size_mismatch, "covariates", Outcome(trait, std::nullopt, Matrix::Zero(3, 1)));
  CHECK_THAT(CHECK_INPUT_ERROR(not_finite, "covariates",
                               Outcome(trait, std::nullopt, Matrix{{0, std::nan("")}, {0, 0}})),
             contains("row 0, column 1"));
}
