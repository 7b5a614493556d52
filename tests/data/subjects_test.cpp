#include <lichen/data/dataset.hpp>

#include "support/catch.hpp"

using namespace lichen;

namespace {

const Ids paired_ids{"a", "a", "b", "b", "c", "c", "d", "d"};
const Ids binary_values{"yes", "yes", "yes", "yes", "no", "no", "no", "no"};

/// Prepares 8 samples that have these columns and the binary column "state".
Dataset prepare_columns(std::vector<Metadata::Column> columns, const StudyDesign& design = {"state"}) {
  const Ids samples = Labels(all_indices(8)).levels();
  columns.push_back({"state", binary_values});
  return prepare({.tables = {{samples, {"f"}, Matrix::Ones(8, 1)}}, .metadata = {samples, columns}}, design);
}

bool has_independent_samples(const Dataset& data) {
  return !data.subjects && std::holds_alternative<IndependentSamples>(data.design.subjects);
}

}  // namespace

TEST_CASE("a column of repeated subject IDs is detected, with a notice") {
  const std::string name = GENERATE("subject", "host_subject_id", "Patient ID", "mouse.no", "DonorID", "cage",
                                    "Litter", "household_id", "family", "BioSample");
  const Dataset data = prepare_columns({{name, paired_ids}});
  REQUIRE(data.subjects);
  CHECK(data.subjects->codes() == Labels(paired_ids).codes());
  CHECK(data.design.get_subject_column() == name);
  CHECK_THAT(find_notice(data.study.notices, DiagnosticCode::subjects_detected, "subjects"),
             contains(name) && contains("8 samples from 4 subjects"));
  CHECK(has_independent_samples(
      prepare_columns({{name, paired_ids}}, {.trait = "state", .subjects = IndependentSamples{}})));
}

TEST_CASE("the design may name any other column as the subjects") {
  const std::string name = GENERATE("cage", "none");
  const Dataset data = prepare_columns({{name, paired_ids}}, {.trait = "state", .subjects = name});
  CHECK(data.design.get_subject_column() == name);
  CHECK(outcome_of(data).subjects().value().codes() == Labels(paired_ids).codes());
  CHECK(data.study.notices.empty());
  CHECK_INPUT_ERROR(duplicate_name, "design", prepare_columns({}, {.trait = "state", .subjects = "state"}));
  CHECK_INPUT_ERROR(missing_input, "trait", prepare_columns({}, {}));
}

TEST_CASE("other columns are not detected as subjects") {
  CHECK(has_independent_samples(
      prepare_columns({{"patient_age", paired_ids}, {"host", paired_ids}, {"id", paired_ids}})));
  CHECK(has_independent_samples(prepare_columns({{"animal", Ids(8, "mouse")}})));
  CHECK(has_independent_samples(prepare_columns({{"patient", binary_values}, {"family", binary_values}})));
  CHECK(has_independent_samples(prepare_columns(
      {{"family", select(Ids{"Bovidae", "Canidae", "Felidae", "Muridae"}, Labels(paired_ids).codes())},
       {"specimen", select(Ids{"stool", "skin", "saliva", "blood"}, Labels(paired_ids).codes())},
       {"household", select(Ids{"rural", "urban"}, Labels(binary_values).codes())}})));
  CHECK(has_independent_samples(prepare_columns({{"subject", paired_ids}}, {.trait = "Subject"})));
  CHECK(has_independent_samples(prepare_columns({{"subject", {"a", "b", "c", "d", "a", "b", "c", "d"}}},
                                                {.trait = "state", .covariates = {"subject"}})));
  CHECK(
      prepare_columns({{"patient", binary_values}, {"patient_id", paired_ids}}).design.get_subject_column() ==
      "patient_id");
}

TEST_CASE("a column that may contain subjects or classes must be named explicitly") {
  const Ids two_values = select(Ids{"case", "control"}, Labels(binary_values).codes());
  CHECK_THAT(CHECK_INPUT_ERROR(ambiguous_input, "subjects", prepare_columns({{"patient", two_values}})),
             contains("'patient'"));
  CHECK(prepare_columns({{"patient", binary_values}}, {.trait = "state", .subjects = "patient"})
            .subjects.value()
            .level_count() == 2);
  CHECK(prepare_columns({{"subject", two_values}}).subjects.value().level_count() == 2);
}

TEST_CASE("a sample with a missing value in a detected column is its own subject") {
  const Dataset data = prepare_columns({{"patient", {"a", "a", "b", "c", "d", "", "", "NA"}}});
  CHECK(data.x.rows() == 8);
  CHECK(data.subjects.value().level_count() == 7);
}

TEST_CASE("a column of unique IDs does not hide a column of repeated ones") {
  const Dataset data =
      prepare_columns({{"host_subject_id", Labels(all_indices(8)).levels()}, {"participant", paired_ids}});
  CHECK(data.design.get_subject_column() == "participant");
}

TEST_CASE("subject IDs that differ only in case are an error") {
  const Ids ids = GENERATE(Ids{"mouse0", "Mouse0", "b", "c", "d", "e", "f", "g"},
                           Ids{"m1", "M1", "b", "b", "c", "c", "d", "d"});
  CHECK_INPUT_ERROR(ambiguous_input, "metadata", prepare_columns({{"subject", ids}}));
  CHECK_INPUT_ERROR(ambiguous_input, "metadata",
                    prepare_columns({{"unit", ids}}, {.trait = "state", .subjects = "unit"}));
}

TEST_CASE("nested and crossed units are combined") {
  const auto make_cells = [](Index divisor, Index modulus) {
    Ids cells(48);
    for (Index i = 0; i < 48; ++i) cells[i] = std::format("u{}", i / divisor % modulus);
    return cells;
  };
  const auto detect_units = [&](const Ids& trait, const Ids& mice, const Ids& cages) {
    return detect_subjects({make_cells(1, 48), {{"trait", trait}, {"mouse", mice}, {"cage", cages}}},
                           {"trait"})
        .value();
  };
  const Ids cages = make_cells(6, 8);
  SECTION("mice in cages") {
    const DetectedSubjects detected = detect_units(make_cells(24, 2), make_cells(2, 24), cages);
    CHECK(detected.column == "cage");
    CHECK(detected.subjects.level_count() == 8);
  }
  SECTION("mice that link two cages") {
    CHECK(detect_units(make_cells(24, 2), make_cells(3, 16), make_cells(2, 24)).subjects.level_count() == 8);
  }
  SECTION("mouse IDs that restart in each cage") {
    const DetectedSubjects detected = detect_units(make_cells(24, 2), make_cells(1, 6), cages);
    CHECK(detected.subjects.level_count() == 8);
    CHECK(detected.crossed_columns == Ids{"mouse"});
  }
  SECTION("a comparison within mice keeps its pairs") {
    CHECK(detect_units(make_cells(1, 2), make_cells(2, 24), cages).subjects.level_count() == 24);
  }
}
