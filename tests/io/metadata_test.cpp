#include <format>
#include <string>
#include <variant>

#include <lichen/io/metadata.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace lichen;

namespace {

Metadata read_metadata_text(const std::string& text) { return read_metadata(TemporaryFile(text).path()); }

}  // namespace

TEST_CASE("every dialect gives the same metadata") {
  const std::string text = GENERATE(
      "#SampleID\tsite\tph\n#q2:types\tcategorical\tnumeric\n# a note\nB\tgut\t6.5\n#C\tgut\t1\nA\tskin\n",
      "\"\";\"site\";\"ph\"\n\"B\";\"gut\";6,5\n\"A\";\"skin\";\n",
      "\"site\" \"ph\"\n\"B\" \"gut\" 6.5\n\"A\" \"skin\" \"\"\n", "Run\tsite\tph\nB\tgut \t6,5\nA\tskin\t\n",
      ",SampleID,site,ph\n0,B,gut,6.5\n1,A,skin,\n", "SampleID\tsite\tph\n1\tB\tgut\t6.5\n2\tA\tskin\t\n",
      "X.SampleID\tsite\tph\nB\tB\tgut\t6.5\nA\tA\tskin\t\n",
      "study,sample_name,site,ph\nx,B,gut,6.5\nx,A,skin,\n");
  CAPTURE(text);
  const Metadata metadata = read_metadata_text(text);
  CHECK(metadata.sample_ids() == Ids{"B", "A"});
  CHECK(metadata.column("site").cells == Ids{"gut", "skin"});
  CHECK(metadata.column("ph").cells == Ids{"6.5", ""});
}

TEST_CASE("quoted cells may contain separators, line breaks and quotes") {
  const Metadata metadata = read_metadata_text(
      "id,note\nA,\"a, \"\"b\"\"\nc\"\nB,\"said \\\"a, b\\\"\"\nC,\"good\" tube\nD,5\" tube\nE,\"C:\\\"\n");
  CHECK(metadata.column("note").cells ==
        Ids{"a, \"b\"\nc", "said \"a, b\"", "\"good\" tube", "5\" tube", "C:\\"});
}

TEST_CASE("sample IDs are kept verbatim") {
  CHECK(read_metadata_text("id,x\n007,1\n1e3,1\nNA,1\n\"#4\",1\n").sample_ids() ==
        Ids{"007", "1e3", "NA", "#4"});
}

TEST_CASE("QIIME 2's type row makes a numeric column categorical") {
  const Metadata metadata =
      read_metadata_text("id\tcage\tday\n#q2:types\tCategorical\nA\t1\t1\nB\t2\t2\nC\t3\t3\n");
  CHECK(std::holds_alternative<Labels>(metadata.trait("cage")));
  CHECK(std::holds_alternative<Vector>(metadata.trait("day")));
}

TEST_CASE("invalid metadata throws with its location and cause") {
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_value, "metadata",
                               read_metadata_text("id\tx\nA\t1,250\nB\t2,500\nC\t900\n").trait("x")),
             contains("'1,250'"));
  CHECK_THAT(CHECK_INPUT_ERROR(ambiguous_input, "metadata", read_metadata_text("id;x\nA;1.250\nB;2,5\n")),
             contains("line 2: '1.250'"));
  CHECK_THAT(CHECK_INPUT_ERROR(ragged_row, "metadata",
                               read_metadata_text("sample-id,site,ph\nA,gut,6,5\nB,gut,7,1\n")),
             contains("line 2: row 'A'"));
  CHECK_THAT(CHECK_INPUT_ERROR(ragged_row, "metadata", read_metadata_text("id,site,ph\nA,gut,6\nB,7\n")),
             contains("line 3: row 'B' has 2 cells"));
  CHECK_THAT(CHECK_INPUT_ERROR(unclosed_delimiter, "metadata",
                               read_metadata_text("id\tnote\nA\t\"open\nB\ta \"b\" c\n")),
             contains("line 2"));
  CHECK_THAT(CHECK_INPUT_ERROR(missing_id, "metadata", read_metadata_text("id,mass\n,mg\nA,1\n")),
             contains("line 2"));
  CHECK_INPUT_ERROR(empty_input, "metadata", read_metadata_text("id,mass\n"));
}

TEST_CASE("two spellings of one level are ambiguous") {
  const auto count_levels = [](const std::string& a, const std::string& b) {
    return Metadata({"1", "2", "3"}, {{"g", {a, a, b}}}).labels("g").level_count();
  };
  CHECK_INPUT_ERROR(ambiguous_input, "metadata", count_levels("ill 2", "\uFF29\uFF4C\uFF4C\u3000\uFF12"));
  CHECK_INPUT_ERROR(ambiguous_input, "metadata", count_levels("trait\u00E9", "traite\u0301"));
  CHECK_INPUT_ERROR(ambiguous_input, "metadata", count_levels("Vi\u1EC7t", "Vie\u0323\u0302t"));
  CHECK_INPUT_ERROR(ambiguous_input, "metadata", count_levels("\u304C\u3093", "\u304B\u3099\u3093"));
  CHECK_INPUT_ERROR(ambiguous_input, "metadata", count_levels("high fat", "high\u00A0 fat\u200B"));
  CHECK(count_levels("traite", "traite\u0301") == 2);
  CHECK(count_levels("trait\u00E9", "trait\u00E8") == 2);
  CHECK(count_levels("traite\u0301", "traite\u0300") == 2);
  CHECK(count_levels("\u6B63\u5E38", "\u304B\u3099\u3093") == 2);
  CHECK(count_levels("P1 12", "P11 2") == 2);
}

TEST_CASE("short rows below a wide header count toward the cell limit") {
  std::string text = "id";
  for (int i = 0; i < 20'000; ++i) text += std::format("\tc{}", i);
  for (int i = 0; i < 20'000; ++i) text += std::format("\ns{}\t1", i);
  CHECK_INPUT_ERROR(limit_exceeded, "metadata", read_metadata(TemporaryFile(text).path()));
}
