#include <functional>
#include <map>
#include <string>

#include <lichen/io/table.hpp>

#include "support/catch.hpp"
#include "support/forms.hpp"
#include "support/matrices.hpp"
#include "support/program.hpp"

using namespace lichen;

namespace {

/// The options for the clean study with `form` in it, less the file of one kind.
std::string format_study_with(const std::string& form, const std::string& excluded_kind = "") {
  std::string options;
  for (const auto& [kind, path] : get_clean_files_with(form))
    options += kind == excluded_kind ? "" : format_file_option(kind, path);
  return options;
}

/// The numbers of a kernel test, and its notices.
struct KernelTestOutput {
  Matrix numbers;
  std::string notices;
  Index samples;
};

KernelTestOutput run_mmd(const std::string& options) {
  const ProgramRun run("mmd --permutations 19 --subject none " + options);
  return {Matrix(read_table(run.out() / "kernels.tsv", Rows::samples).values()), run.read_stderr(),
          run.get<Index>("samples")};
}

const std::string all_kernels = "--trait ph --kernel linear,spectrum:5,unifrac,weighted-unifrac";
const std::string relative_kernels = all_kernels + " --transform relative --depth none";

KernelTestOutput check_equals_clean(const std::string& form, const std::string& options = all_kernels,
                                    double tolerance = 1e-12) {
  KernelTestOutput output = run_mmd(options + format_study_with(form));
  CHECK(compute_relative_error(output.numbers, run_mmd(options + format_study_with("")).numbers) < tolerance);
  return output;
}

Matrix compute_distances(const std::string& form, const std::string& metric) {
  const auto files = get_clean_files_with(form);
  const ProgramRun run("unifrac --metric " + metric + format_file_option("table", files.at("table")) +
                       format_file_option("tree", files.at("tree")));
  return Matrix(read_table(run.out() / "distance.tsv").values());
}

using Rule = std::function<void(const std::string&)>;

Rule expect_clean_with_notice(const std::string& notice) {
  return [=](const std::string& form) { CHECK_THAT(check_equals_clean(form).notices, contains(notice)); };
}

Rule expect_dropped_sample(const std::string& sample) {
  return [=](const std::string& form) {
    const KernelTestOutput output = run_mmd(relative_kernels + format_study_with(form));
    CHECK(output.samples == 11);
    CHECK_THAT(output.notices, contains('\'' + sample + '\''));
  };
}

void check_dada2(const std::string& form) {
  check_equals_clean(form);
  check_equals_clean(form, "--trait ph --rank genus --kernel linear");
  const std::string options = "--trait ph --kernel spectrum:5 --transform relative --depth none" +
                              format_file_option("metadata", get_input_path("clean/metadata.tsv"));
  CHECK(compute_relative_error(
            run_mmd(options + format_file_option("table", get_input_path(form))).numbers,
            run_mmd(options + format_file_option("table", get_input_path("clean/table.tsv")) +
                    format_file_option("seqs", get_input_path("clean/seqs.fasta")))
                .numbers) < 1e-12);
}

void check_proportions(const std::string& form) {
  CHECK((compute_distances(form, "weighted") - compute_distances("", "weighted")).cwiseAbs().maxCoeff() <
        1e-8);
  check_input_error("tune" + format_study_with(form, "taxonomy"), "the table has non-integer values");
}

void check_metaphlan(const std::string& form) {
  const Matrix counts(read_table(get_input_path("clean/table.tsv")).values());
  const Matrix fractions = counts.array().colwise() / counts.rowwise().sum().array();
  CHECK((Matrix(read_table(get_input_path(form)).values()) / 100 - fractions).cwiseAbs().maxCoeff() < 1e-7);
  CHECK_THAT(run_mmd(relative_kernels + format_study_with(form)).notices,
             contains("8 features at the rank of species"));
}

/// No window of five bases holds one from each side of the spacer.
void check_spacer(const std::string& form) {
  const ProgramRun run("similarity --raw --kernel spectrum:5" +
                       format_file_option("seqs", get_input_path(form)));
  std::istringstream fasta(read_text(get_input_path(form)));
  std::string title;
  std::string bases;
  fasta >> title >> bases;
  REQUIRE(bases.contains("NNNNNNNNNN"));
  std::map<std::string, double> counts;
  for (std::size_t i = 0; i + 5 <= bases.size(); ++i) ++counts[bases.substr(i, 5)];
  double squares = 0;
  for (const auto& [kmer, count] : counts) squares += kmer.contains('N') ? 0 : count * count;
  CHECK(read_table(run.out() / "similarity.tsv").values().coeff(0, 0) == squares);
}

void check_unrooted(const std::string& form) {
  CHECK_THAT(run_mmd(all_kernels + format_study_with(form)).notices, contains("root as written"));
  CHECK(compute_relative_error(compute_distances(form, "weighted"), compute_distances("", "weighted")) <
        1e-12);
}

void check_negative_length(const std::string& form) {
  std::string text = read_text(get_input_path(form));
  const std::size_t minus = text.find(":-") + 1;
  const TemporaryFile zero(text.replace(minus, text.find_first_of(",)", minus) - minus, "0"));
  const KernelTestOutput output = run_mmd(all_kernels + format_study_with(form));
  CHECK_THAT(output.notices, contains("1 negative branch length as 0"));
  CHECK(
      output.numbers ==
      run_mmd(all_kernels + format_study_with("", "tree") + format_file_option("tree", zero.path())).numbers);
}

}  // namespace

TEST_CASE("each form in INDEX.tsv gives the clean result, or is rejected with its word") {
  const auto rows = read_form_index("INDEX.tsv");
  REQUIRE(rows.size() >= 54);
  for (const std::vector<std::string>& row : rows) {
    const std::string& form = row[0];
    CAPTURE(form);
    if (row[1] == "reject") {
      const std::string trait = form.contains("one-group") ? "group" : "ph";
      check_input_error("analyze --trait " + trait + format_study_with(form), row.at(3));
    } else if (form.starts_with("same/taxonomy")) {
      for (const std::string& rank : std::vector<std::string>{"phylum", "genus"})
        check_equals_clean(form, "--trait ph --kernel linear --rank " + rank);
    } else {
      check_equals_clean(form);
      if (form.starts_with("same/metadata")) check_equals_clean(form, "--trait group --kernel linear");
    }
  }
}

TEST_CASE("each form in RULES.tsv follows its rule") {
  const Rule equals_clean = [](const std::string& form) { check_equals_clean(form); };
  const std::map<std::string, Rule> rules{
      {"table--dada2-seqtab.csv", check_dada2},
      {"table--proportions.tsv", check_proportions},
      {"table--metaphlan.tsv.gz", check_metaphlan},
      {"table--columns-shuffled.tsv", equals_clean},
      {"table--empty-sample.tsv", expect_dropped_sample("S09")},
      {"metadata--missing-response.tsv", expect_dropped_sample("S04")},
      {"seqs--n-spacer.fasta", check_spacer},
      {"seqs--one-reversed.fasta", expect_clean_with_notice("'ASV_2'")},
      {"seqs--mothur-oturep.fasta", equals_clean},
      {"tree--root-length.nwk", expect_clean_with_notice("root's own branch")},
      {"tree--unrooted.nwk", check_unrooted},
      {"tree--negative-length.nwk", check_negative_length},
      {"tree--one-length-missing.nwk", expect_clean_with_notice("1 missing branch length as 0")},
      {"table--excel-unicode.txt", [](const std::string& form) {
         check_input_error("mmd --trait ph" + format_study_with(form), "is UTF-16. Save it as UTF-8");
       }}};
  const auto rows = read_form_index("RULES.tsv");
  CHECK(rows.size() == rules.size());
  for (const std::vector<std::string>& row : rows) {
    CAPTURE(row[0]);
    rules.at(std::filesystem::path(row[0]).filename())(row[0]);
  }
}
