#include <lichen/data/selection.hpp>
#include <lichen/io/write.hpp>

#include "support/catch.hpp"
#include "support/longitudinal.hpp"
#include "support/program.hpp"

using namespace lichen;

namespace {

/// The files of a study, and the options that name them.
class StudyOnDisk {
 public:
  explicit StudyOnDisk(const Study& study) {
    std::ofstream table(table_.path());
    write_table(table, study.tables[0]);
    std::ofstream metadata(metadata_.path());
    write_metadata(metadata, study.metadata);
  }

  [[nodiscard]] std::string format_options() const {
    return format_file_option("table", table_.path()) + format_file_option("metadata", metadata_.path());
  }

 private:
  TemporaryFile table_{""};
  TemporaryFile metadata_{""};
};

}  // namespace

TEST_CASE("a level of --by equals the selection by --where, and the files of those samples alone") {
  const Study study = simulate_trial({}, 1);
  const StudyOnDisk all(study);
  const StudyOnDisk visit(select_where(study, {"time=V1"}));
  const std::string command = "mmd --trait arm --permutations 99";
  const ProgramRun alone(command + visit.format_options());
  const ProgramRun selected(command + " --where time=V1 --where 'site<2'" + all.format_options());
  CHECK(selected.read_file("kernels.tsv") == alone.read_file("kernels.tsv"));
  const ProgramRun repeated(command + " --by time" + all.format_options());
  CHECK(repeated.get("levels/1/p_value") == alone.get("p_value"));
  CHECK(split_cells(repeated.read_file("levels.tsv")).size() == 5);
  const std::vector<Ids> rows = split_cells(repeated.read_file("kernels.tsv"));
  CHECK(rows[0][0] == "time");
  Ids expected = split_cells(alone.read_file("kernels.tsv"))[1];
  expected.insert(expected.begin(), "V1");
  CHECK(std::ranges::contains(rows, expected));
  check_input_error(command + " --where time=V9" + all.format_options(), "'V9'");
  check_input_error("forest --trait arm --interaction time" + all.format_options(), "--interaction");
}

TEST_CASE("mmd tests an interaction") {
  const StudyOnDisk files(simulate_trial({.subject_count = 30, .interaction_effect = 2}, 1));
  CHECK(ProgramRun("mmd --trait arm --interaction time --permutations 199" + files.format_options())
            .get("p_value") <= 0.01);
  check_input_error("mmd --trait arm --interaction subject" + files.format_options(), "'subject'");
}

TEST_CASE("two cohorts stack, and a model of both is scored on a third") {
  const Study study = simulate_trial({.subject_count = 40, .dropout = 0, .arm_effect = 1.5}, 1);
  const StudyOnDisk first(select_where(study, {"time=V0"}));
  const StudyOnDisk second(select_where(study, {"time=V1"}));
  const StudyOnDisk third(select_where(study, {"time!=V0", "time!=V1"}));
  const ProgramRun fit("forest --trait arm --cohort cohort --trees 50 --folds 0" + first.format_options() +
                       second.format_options());
  CHECK(fit.get("samples") == 80);
  const std::string command =
      "predict" + format_file_option("model", fit.out() / "model.lichen") + third.format_options();
  const ProgramRun scored(command + " --trait arm");
  CHECK(scored.get("auc") > 0.9);
  CHECK(scored.get("auc_low") < scored.get("auc"));
  CHECK_THAT(scored.read_stdout(), contains("80 samples of 40 subjects"));
  for (const std::string name : {"roc", "precision-recall", "calibration", "confusion"})
    CHECK_THAT(scored.read_file(name + ".svg"), contains("<svg"));
  CHECK(split_cells(scored.read_file("confusion.tsv"))[0] == Ids{"observed", "predicted_a", "predicted_b"});
  CHECK(ProgramRun(command + " --where time=V3").get("samples") == 40);
  check_input_error(command + " --trait time", "'V2'");
}
