#include <format>
#include <string>

#include <lichen/io/study.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/matrices.hpp"
#include "support/packed.hpp"

using namespace lichen;

namespace {

FeatureTable read_workbook_table(const std::string& bytes) { return read_table(TemporaryFile(bytes).path()); }

const std::string shared_strings =
    "<si><t>otu</t></si><si><r><t>S</t></r><r><rPr><b/></rPr><t>1</t></r><rPh><t>esu</t></rPh></si>"
    "<si><t>a &amp; \"b\"\tc</t></si>";
const std::string header_row =
    R"(<row r="2"><c r="B2" t="s"><v>0</v></c><c r="C2" t="s"><v>1</v></c><c r="D2"><v>7.0</v></c></row>)";

}  // namespace

TEST_CASE("the reported workbook equals its clean twin") {
  const FeatureTable table = read_table(get_input_path("reported/excel-workbook/table.xlsx"));
  const FeatureTable clean = read_table(get_input_path("reported/excel-workbook/clean/table.xlsx"));
  CHECK(table.sample_ids() == clean.sample_ids());
  CHECK(table.feature_ids() == clean.feature_ids());
  CHECK(compute_relative_error(table.values(), clean.values()) == 0);
}

TEST_CASE("a sheet may have margins, shared strings, formulas and empty or hidden neighbours") {
  const std::string rows = header_row +
                           R"(<row r="4"><c r="A4" s="1"/><c r="B4" t="s"><v>2</v></c>)"
                           R"(<c r="C4"><f>9/8</f><v>1.125</v></c><c r="D4" t="n"><v>3</v></c></row>)";
  const FeatureTable table =
      read_workbook_table(make_workbook({{"<row/>"}, {rows}, {header_row, "hidden"}}, shared_strings));
  CHECK(table.sample_ids() == Ids{"S1", "7"});
  CHECK(table.feature_ids() == Ids{"a & \"b\"\tc"});
  CHECK(compute_relative_error(table.values(), Matrix{{1.125}, {3}}) == 0);
}

TEST_CASE("metadata in a workbook has empty, Boolean and error cells") {
  const auto text = [](const std::string& value) {
    return "<c t=\"inlineStr\"><is><t>" + value + "</t></is></c>";
  };
  const std::string rows = "<row>" + text("id") + text("ill") + text("ph") + "</row><row>" + text("A") +
                           R"(<c r="C2"><v>0.10000000000000001</v></c></row><row>)" + text("B") +
                           R"(<c t="b"><v>1</v></c><c t="e"><v>#N/A</v></c></row>)";
  const Metadata metadata = read_metadata(TemporaryFile(make_workbook({{rows}})).path());
  CHECK(metadata.column("ill").cells == Ids{"", "TRUE"});
  CHECK(metadata.column("ph").cells == Ids{"0.1", "#N/A"});
}

TEST_CASE("an invalid workbook throws with its cause") {
  const auto read_rows = [](const std::string& rows) {
    return read_workbook_table(make_workbook({{rows}}, shared_strings));
  };
  CHECK_THAT(
      CHECK_INPUT_ERROR(ambiguous_input, "tables",
                        read_workbook_table(make_workbook({{header_row}, {header_row}}, shared_strings))),
      contains("'Sheet0' and 'Sheet1'"));
  CHECK_THAT(CHECK_INPUT_ERROR(
                 missing_value, "tables",
                 read_rows(header_row + R"(<row r="9"><c r="B9"><v>1</v></c><c r="D9"><v>1</v></c></row>)")),
             contains("line 9"));
  CHECK_INPUT_ERROR(empty_input, "tables", read_rows("<row/>"));
  for (const char* rows : {"<row>", R"(<row><c t="s"><v>3</v></c></row>)", R"(<row r="2"/><row r="1"/>)",
                           R"(<row><c r="ZZZZ1"/></row>)", R"(<row><c r="B1"/><c r="A1"/></row>)"}) {
    CAPTURE(rows);
    CHECK_INPUT_ERROR(corrupt_file, "tables", read_rows(rows));
  }
}

TEST_CASE("a workbook cannot expand without limit") {
  std::string nested;
  for (int i = 0; i < 100; ++i) nested += "<a>";
  CHECK_THAT(CHECK_INPUT_ERROR(limit_exceeded, "tables", read_workbook_table(make_workbook({{nested}}))),
             contains("64"));
  CHECK_THAT(CHECK_INPUT_ERROR(
                 limit_exceeded, "tables",
                 read_workbook_table(make_workbook({{"<row a=\"" + std::string(1 << 21, 'a') + "\"/>"}}))),
             contains("tag"));
  CHECK_THAT(CHECK_INPUT_ERROR(malformed_file, "tables",
                               read_workbook_table(make_archive(
                                   {{"xl/workbook.xml", "<!DOCTYPE a [<!ENTITY b \"c\">]><a/>"}}, "zip"))),
             contains("DOCTYPE"));
  std::string rows;
  for (int i = 0; i < 300; ++i) rows += R"(<row><c t="s"><v>0</v></c></row>)";
  CHECK_THAT(CHECK_INPUT_ERROR(limit_exceeded, "tables",
                               read_workbook_table(make_workbook(
                                   {{rows}}, "<si><t>" + std::string(1 << 20, 'a') + "</t></si>"))),
             contains("1000"));
}
