#include "support/program.hpp"

namespace {

std::string format_vegan_option(const std::string& name, const std::string& file) {
  return format_file_option(name, LICHEN_SOURCE_DIR "/tests/analysis/fixtures/vegan/" + file);
}

}  // namespace

TEST_CASE("mmd tests a distance matrix, and writes its terms, dispersion and ordination") {
  const ProgramRun run(
      "mmd --trait group --covariates site --permutations 99" + format_vegan_option("table", "table.tsv") +
      format_vegan_option("metadata", "metadata.tsv") + format_vegan_option("distances", "canberra.tsv"));
  CHECK(run.get<std::string>("distance") == "distances");
  CHECK(split_cells(run.read_file("kernels.tsv")).size() == 2);
  CHECK(split_cells(run.read_file("terms.tsv")).at(2).at(0) == "site");
  CHECK(run.read_file("dispersion.tsv").starts_with("kernel\tstatistic\tp_value\ndistances\t"));
  CHECK(split_cells(run.read_file("ordination.tsv")).size() == 21);
  CHECK(run.read_file("ordination.svg").contains("Axis 1"));
}

TEST_CASE("diversity writes each sample's indices, and tests them within subjects") {
  const ProgramRun run("diversity --trait group" + format_small_study() +
                       format_clean_option("tree", "tree.nwk"));
  CHECK(run.read_file("diversity.tsv").starts_with("sample\tobserved\tshannon\tsimpson\tfaith_pd\nS01\t"));
  CHECK(split_cells(run.read_file("diversity_tests.tsv")).size() == 5);
  CHECK(run.read_file("report.html").contains("all 64 permutations"));
}
