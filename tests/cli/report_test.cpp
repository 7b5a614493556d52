#include <filesystem>
#include <ranges>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace {

/// Two features in 16 samples of 1,000 reads, of which the first has `reads(sample)`.
template <std::invocable<int> Reads>
std::string make_two_feature_table(const Reads& reads) {
  std::string text = "sample-id\tfirst\tsecond\n";
  for (int i = 0; i < 16; ++i) text += std::format("s{}\t{}\t{}\n", i, reads(i), 1000 - reads(i));
  return text;
}

/// The groups a and b alternate.
ProgramRun analyze_table(const std::string& table, const std::string& options = "") {
  std::string groups = "sample-id\tgroup\n";
  for (int i = 0; i < 16; ++i) groups += std::format("s{}\t{}\n", i, i % 2 == 0 ? 'a' : 'b');
  const TemporaryFile table_file(table, "study.tsv");
  const TemporaryFile metadata_file(groups + "absent\ta\n", "study.tsv");
  return ProgramRun("analyze --trait group" + options + format_file_option("table", table_file.path()) +
                    format_file_option("metadata", metadata_file.path()));
}

}  // namespace

TEST_CASE("a report of a plain difference says so, and colours a group the same in every plot") {
  const ProgramRun run =
      analyze_table(make_two_feature_table([](int i) { return 100 + 700 * (i % 2) + 5 * i; }));
  CHECK(
      run.read_stdout().starts_with("5 of the 6 analyses find a link between the communities and 'group', "
                                    "but the diversity test does not."));
  CHECK_THAT(run.read_stdout(), contains("(chance alone gives 6.7%)"));
  const std::string report = run.read_file("report.html");
  const auto find_colour = [&](const std::string& entry) {
    const std::size_t index = report.find('>' + entry + "</text>");
    REQUIRE(index != std::string::npos);
    return report.substr(report.rfind("fill=", index), 14);
  };
  CHECK(find_colour("a") != find_colour("b"));
  for (const std::string& prefix : std::vector<std::string>{"goes with ", "higher in "})
    CHECK(find_colour(prefix + 'b') == find_colour("b"));
  CHECK_THAT(report, contains("first, in 16 of 16") && contains("not rarefied") &&
                         contains("Breiman L (2001)") && !contains("Lozupone"));
  CHECK_THAT(report, contains("that study.tsv (1) lacks") &&
                         !contains(run.out().parent_path().parent_path().string()));
}

TEST_CASE("a report of no difference names no feature") {
  const ProgramRun run = analyze_table(make_two_feature_table([](int i) { return 100 + 90 * (i / 2); }));
  CHECK(run.read_stdout().starts_with("None of the 6 analyses finds a clear link"));
  CHECK_THAT(run.read_stdout(), !contains("first") && !contains("second"));
  CHECK_THAT(run.read_stdout(), !contains("relies most"));
}

TEST_CASE("a report says when the analyses disagree") {
  // One group lies on both sides of the other, which no linear kernel can see.
  const ProgramRun run = analyze_table(
      make_two_feature_table([](int i) { return i + (i % 2 == 0 ? 492 : (i % 4 == 1 ? 93 : 891)); }),
      " --kernel linear");
  const std::string summary = run.read_stdout();
  CHECK(
      summary.starts_with("The diversity test and the random forest find a link between the communities and "
                          "'group', but the kernel test, "));
  CHECK_THAT(summary, contains("and the Gaussian process do not. Each detects other kinds of link."));
}

TEST_CASE("analyze writes each plot of its page as a file, beside the tables of its analysis") {
  const ProgramRun run =
      analyze_table(make_two_feature_table([](int i) { return 100 + 700 * (i % 2) + 5 * i; }));
  const std::string page = run.read_file("report.html");
  std::ptrdiff_t file_count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(run.out())) {
    if (entry.path().extension() != ".svg") continue;
    ++file_count;
    CHECK(page.contains(read_text(entry.path())));
  }
  CHECK(file_count == std::ranges::distance(page | std::views::split(std::string_view("<figure "))) - 1);
  for (const char* name : {"composition.svg", "composition.tsv", "mmd/ordination.svg", "mmd/ordination.tsv",
                           "diversity/diversity.tsv", "differential-abundance/features.tsv",
                           "differential-abundance/volcano.svg", "train/roc.svg", "forest/importance.svg"})
    CHECK(std::filesystem::exists(run.out() / name));
  CHECK(run.get("train/auc") == 1);
}
