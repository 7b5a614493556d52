#include <array>

#include <lichen/core/random.hpp>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace {

/// 600 samples of 40 features in groups of 4. The feature f13, of group g3, sets every trait.
struct PlantedFiles {
  PlantedFiles() : PlantedFiles(make_texts()) {}

  [[nodiscard]] std::string format_options(const std::string& trait) const {
    return format_file_option("table", table.path()) + format_file_option("metadata", metadata.path()) +
           " --transform none --trait " + trait;
  }

  TemporaryFile table, metadata, groups;

 private:
  using Texts = std::array<std::string, 3>;

  explicit PlantedFiles(const Texts& text) : table(text[0]), metadata(text[1]), groups(text[2]) {}

  static Texts make_texts() {
    Texts text{"sample", "sample\tnumber\ttwo\tthree\n", "feature\tgroup\n"};
    for (int j = 0; j < 40; ++j) {
      text[0] += std::format("\tf{}", j);
      text[2] += std::format("f{}\tg{}\n", j, j / 4);
    }
    lichen::RandomStream random(1, "planted");
    for (int i = 0; i < 600; ++i) {
      std::array<double, 40> values{};
      text[0] += std::format("\ns{}", i);
      for (double& value : values) text[0] += std::format("\t{:g}", value = random.uniform());
      const double trait = values[13] + 0.2 * random.uniform();
      text[1] += std::format("s{}\t{:g}\t{}\tlevel{}\n", i, trait, trait > 0.6 ? "high" : "low",
                             static_cast<int>(trait / 0.4));
    }
    return text;
  }
};

}  // namespace

TEST_CASE("bnn and lasso rank a planted feature, or its group, first") {
  const PlantedFiles files;
  const std::string command =
      GENERATE("bnn", "bnn --importance integrated --hidden 16,8", "lasso", "lasso --folds 0");
  const std::string trait = GENERATE("number", "two");
  CAPTURE(command, trait);
  const auto get_top_row = [](const ProgramRun& run) {
    const std::string table = run.read_file("importance.tsv");
    const std::size_t row = table.find('\n') + 1;
    return table.substr(0, table.find('\t')) + ' ' + table.substr(row, table.find('\t', row) - row);
  };
  CHECK(get_top_row(ProgramRun(command + files.format_options(trait))) == "feature f13");
  CHECK(get_top_row(ProgramRun(command + files.format_options(trait) +
                               format_file_option("groups", files.groups.path()))) == "group g3");
}

TEST_CASE("bnn trains for the given epochs, and gives the same files on any threads") {
  const PlantedFiles files;
  const std::string line = "bnn --epochs 40 --patience 0 --batch 8" + files.format_options("three");
  const ProgramRun run(line + " --threads 1");
  CHECK(run.get("epochs") == 40);
  CHECK(run.get("validation_accuracy") > 0.6);
  CHECK(run.read_file("fitted.tsv").starts_with("sample\theld_out\tprobability_level0"));
  CHECK(run.read_file("importance.tsv") == ProgramRun(line + " --threads 3").read_file("importance.tsv"));
}

TEST_CASE("bnn and lasso reject bad input and write nothing") {
  const PlantedFiles files;
  check_input_error("bnn --hidden 8,0" + files.format_options("number"), "--hidden");
  check_input_error("bnn --learning-rate 1e20" + files.format_options("number"), "--learning-rate");
  check_input_error("bnn --of-variance" + files.format_options("two"), "--of-variance");
  check_input_error("bnn --importance best" + files.format_options("two"), "'best'");
  check_input_error("lasso --folds 1" + files.format_options("two"), "--folds");
}
