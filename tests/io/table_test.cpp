#include <format>
#include <memory>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <lichen/io/table.hpp>
#include <lichen/io/write.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

FeatureTable read_table_text(const std::string& text) { return read_table(TemporaryFile(text).path()); }

/// A cell and its value: usually `count` and `suffix`, and sometimes a format that the fast path must
/// decline.
std::pair<std::string, double> draw_number_cell(Index count, const std::string& suffix,
                                                RandomStream& random) {
  const auto value = static_cast<double>(count);
  switch (random.uniform_index(20)) {
    case 0:
      return {std::format("-{}", count), -value};
    case 1:
      return {std::format("{}.5", count), value + 0.5};
    case 2:
      return {std::format("0{}", count), value};
    case 3:
      return {std::format(" {}", count), value};
    default:
      return {std::format("{}{}", count, suffix), value};
  }
}

/// The complete output of the parser, or its error message.
std::string parse_to_text(const std::string& text, std::size_t block_bytes, int thread_count) {
  const ExecutionScope scope{{.threads = thread_count}};
  const TemporaryFile file(text);
  try {
    auto input = std::make_unique<detail::InputFile>(file.path(), detail::table_content);
    const detail::StoredTable<double> stored =
        detail::TableParser<double>(detail::TextFile(std::move(input), block_bytes))
            .parse_table(thread_count > 1);
    std::ostringstream output;
    write_table(output << "read ", stored.build_table(Rows::features));
    write_row(output, stored.lineages);
    return output.str();
  } catch (const InputError& error) {
    return error.what();
  }
}

}  // namespace

TEST_CASE("every dialect gives the same table") {
  const std::string text = GENERATE(
      "#OTU ID\tA\tB\nx\t1.5\t0\ny\t0\t20\n", "\xEF\xBB\xBF#OTU ID,A,B\r\nx,1.5,0\r\ny,0,20",
      "otu\tA\tB\rx\t1.5\t0\ry\t0\t20\r", ";A;B\nx;1,5;0\ny;0;20\n", "\tA\tB\nx\t1,5\t0\ny\t0\t2e1\n",
      "\"\",\"A\",\"B\"\n\"x\",\"1,5\",\"0\"\n\"y\",\"0\",\"20\"\n", "\"A\" \"B\"\n\"x\" 1.5 0\n\"y\" 0 20\n",
      "    A   B\nx 1.5   0 \ny   0  20\n", "A\tB\nx\t1.5\t0\ny\t0\t20\n",
      "name,A,B,\nx,1.5,0,\n,,,\n\ny,0,20,\n\"\",\"\"\n", "name,A,B\nx,1.5,0,\ny,0,20,\n",
      "Counts of run 3,,\n,,\nname,A,B\nx,1.5,0\ny,0,20\n",
      "Counts, run 3; final\nname\tA\tB\nx\t1.5\t0\ny\t0\t20\n",
      "# one, two, three\n# more\n#NAME,A,B\nx,1.5,0\n# a note\ny,0,20\n",
      ",sick,well\nOTU,A,B\nx,1.5,0\ny,0,20\n",
      "#OTU ID,A,B,taxonomy\nx,1.5,0,k__a; p__b; c__c; o__d\ny,0,20,k__a; p__b; c__c; o__e\n",
      "OTU\tKingdom\tGenus\tA\tB\tRemarks\nx\tBacteria\tNA\t1.5\t0\tchecked\ny\tBacteria\tg\t0\t20\n",
      ",#OTU ID,A,B\n0,x,1.5,0\n1,y,0,20\n", "id , A , B\nx , 1.5\xC2\xA0, 0\n \"y\" , 0 , +20\n",
      "Feature ID,A,B,Taxon,Confidence\nx,1.5,0,k__a,0.9\ny,0,20,k__b,1\n",
      "sep=;\nname;A;B\nx;1,5;0\ny;0;20\n", "Sample ID,x,y\nA,1.5,0\nB,0,20\n",
      "Representative_Sequence\ttotal\tA\tB\nx\t1.5\t1.5\t0\ny\t20\t0\t20\n",
      "#Compressed Format: groupIndex,abundance.\n#1,A\t2,B\nRepresentative_Sequence\ttotal\tA\tB\n"
      "x\t1.5\t1,1.5\ny\t20\t2,20\t\n",
      "label\tGroup\tnumOtus\tx\ty\n0.03\tA\t2\t1.5\t0\n0.03\tB\t2\t0\t20\n");
  CAPTURE(text);
  const FeatureTable table = read_table_text(text);
  CHECK(table.sample_ids() == Ids{"A", "B"});
  CHECK(table.feature_ids() == Ids{"x", "y"});
  CHECK(compute_relative_error(table.values(), Matrix{{1.5, 0}, {0, 20}}) == 0);
}

TEST_CASE("a table of one sample may have a header of one cell") {
  for (const char* text : {"\"A\"\n\"x\"\t1\n\"y\"\t2\n", "A\nx\t1\ny\t2\n", "Title\nid\tA\nx\t1\ny\t2\n"}) {
    CHECK(read_table_text(text).sample_ids() == Ids{"A"});
    CHECK(read_table_text(text).feature_ids() == Ids{"x", "y"});
  }
}

TEST_CASE("the caller may specify the orientation") {
  CHECK(read_table(TemporaryFile("#OTU ID,b,a\nz,1,2\n").path(), Rows::samples).feature_ids() ==
        Ids{"b", "a"});
}

TEST_CASE("a taxonomy column is kept as text") {
  const TemporaryFile file("id\tA\tConsensus Lineage\nx\t1\tk__a; p__b\ny\t2\n");
  CHECK(detail::read_stored_table(file.path()).lineages == Ids{"k__a; p__b", ""});
}

TEST_CASE("a possible thousands separator is disambiguated by other cells or throws") {
  CHECK(read_table_text("id;A;B\nx;1,250;3\n").values().coeff(0, 0) == 1.25);
  CHECK(read_table_text("id,A,B\nx,1.250,3\n").values().coeff(0, 0) == 1.25);
  CHECK(read_table_text("id\tA\tB\nx\t1.250\t0\n").values().coeff(0, 0) == 1.25);
  CHECK(read_table_text("id\tA\tB\tC\nx\t1,250\t3\t0,5\n").values().coeff(0, 0) == 1.25);
  CHECK_THAT(CHECK_INPUT_ERROR(ambiguous_input, "tables", read_table_text("id\tA\tB\nx\t1,250\t3\n")),
             contains("line 2: '1,250'"));
  CHECK_THAT(CHECK_INPUT_ERROR(ambiguous_input, "tables", read_table_text("id,A,B\nx,\"1,250\",3\n")),
             contains("1250"));
  CHECK_THAT(CHECK_INPUT_ERROR(ambiguous_input, "tables", read_table_text("id;A;B\nx;1.250;0,5\n")),
             contains("'1.250'"));
  CHECK_THAT(CHECK_INPUT_ERROR(ambiguous_input, "tables",
                               read_table_text("id\tA\tB\tC\tD\tE\tF\tG\nx\t3\t1.250\t0\t0\t0\t0\t0\n")),
             contains("'1.250'"));
}

TEST_CASE("an invalid table throws with its location and cause") {
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_number, "tables", read_table_text("id,A,B\nx,1,2\ny,1,NA\n")),
             contains("file.txt: line 3: the cell in row 'y', column 'B' is 'NA'"));
  CHECK_THAT(CHECK_INPUT_ERROR(missing_value, "tables", read_table_text("id,A,B\nx,,2\n")),
             contains("column 'A'"));
  CHECK_THAT(CHECK_INPUT_ERROR(ragged_row, "tables", read_table_text("id,A,B\nx,1,2\ny,1\n")),
             contains("line 3: row 'y' has 2 cells"));
  CHECK_THAT(CHECK_INPUT_ERROR(ragged_row, "tables", read_table_text("id,A,B\nx,1,2\ny,1,2,3\n")),
             contains("line 3: row 'y'"));
  CHECK_THAT(CHECK_INPUT_ERROR(ragged_row, "tables", read_table_text("#OTU ID,A\nx,1,2\ny,1,2\n")),
             contains("line 2: row 'x'"));
  CHECK_THAT(CHECK_INPUT_ERROR(missing_id, "tables", read_table_text("id,A,,B\nx,1,2,3\n")),
             contains("column 3 contains '2'"));
  CHECK_THAT(CHECK_INPUT_ERROR(duplicate_name, "tables", read_table_text("id,A,B,A\nx,1,2,3\n")),
             contains("'A' appears twice, in columns 2 and 4"));
  CHECK_THAT(CHECK_INPUT_ERROR(missing_id, "tables", read_table_text("id,A\nx,1\n,2\n")), contains("line 3"));
  CHECK_THAT(CHECK_INPUT_ERROR(double_counted, "tables", read_table_text("id,A\nx,1\nTotal,1\n")),
             contains("'Total'"));
  CHECK_THAT(CHECK_INPUT_ERROR(double_counted, "tables", read_table_text("id,A,sum\nx,1,1\n")),
             contains("'sum'"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(double_counted, "tables", read_table_text("pathway\tA\nPWY\t100\nPWY|step\t60\n")),
      contains("'PWY' includes 'PWY|step'"));
  for (const std::string& cells : std::vector<std::string>{"3,1", "0,1", "2,1\t1,1", "2"}) {
    CHECK_THAT(
        CHECK_INPUT_ERROR(
            malformed_file, "tables",
            read_table_text("#Compressed Format\nRepresentative_Sequence\ttotal\tA\tB\nx\t1\t" + cells)),
        contains("line 3: row 'x'"));
  }
  CHECK_THAT(CHECK_INPUT_ERROR(ambiguous_input, "tables", read_table_text("id,A\nx,1\n#2,5\n")),
             contains("'#2'"));
  CHECK_THAT(CHECK_INPUT_ERROR(unclosed_delimiter, "tables", read_table_text("id,A\nx,1\n\"y,2\nz,3\n")),
             contains("line 3"));
  CHECK_THAT(CHECK_INPUT_ERROR(unclosed_delimiter, "tables", read_table_text("id,\"A\nx,1\n")),
             contains("line 1"));
  CHECK_THAT(CHECK_INPUT_ERROR(empty_input, "tables", read_table_text("id,A\n")), contains("no rows"));
  CHECK_INPUT_ERROR(malformed_file, "tables", read_table_text("id|A\nx|1\n"));
  CHECK_INPUT_ERROR(empty_input, "tables", read_table_text("\n\n"));
  CHECK_INPUT_ERROR(wrong_file_type, "tables", read_table_text(">x\nACGT\n"));
  CHECK_THAT(CHECK_INPUT_ERROR(unreadable_file, "tables", read_table(get_input_path("absent.tsv"))),
             contains("absent.tsv"));
  CHECK_THAT(CHECK_INPUT_ERROR(unreadable_file, "tables", read_table(get_input_path("clean"))),
             contains("directory"));
}

TEST_CASE("text must be UTF-8") {
  CHECK(read_table_text("id,A\né钩😀,1\n").feature_ids() == Ids{"é钩😀"});
  for (const std::string& id : std::vector<std::string>{"caf\xE9", "\xC0\xAF", "\xED\xA0\x80",
                                                        "\xF4\x90\x80\x80", "\x80", "\xE9\x92"}) {
    CHECK_THAT(CHECK_INPUT_ERROR(unsupported_encoding, "tables", read_table_text("id,A\n" + id + ",1\n")),
               contains("line 2"));
  }
  CHECK_THAT(
      CHECK_INPUT_ERROR(unsupported_encoding, "tables", read_table_text(std::string("i\0d\0,\0A\0", 8))),
      contains("UTF-16"));
}

TEST_CASE("lines are intact at every block boundary") {
  const std::size_t length = 64 + GENERATE(range(-4, 2));
  const std::string end = GENERATE("\r\n", "\r", "\n");
  const std::string first = std::string(length - 2, 'a') + "é";
  const TemporaryFile input(first + end + "b" + end);
  detail::TextFile file(std::make_unique<detail::InputFile>(input.path(), detail::table_content), 64);
  CHECK((file.read_line() && file.line() == first && file.line_terminator() == end));
  CHECK((file.read_line() && file.line() == "b"));
  CHECK_FALSE(file.read_line());
}

TEST_CASE("random tables are read exactly in every number format") {
  const Seed seed = GENERATE(range(0, 60));
  RandomStream random(seed, "table text");
  const char separator = "\t,; "[seed % 4];
  const Index row_count = 1 + random.uniform_index(30);
  const Index column_count = 1 + random.uniform_index(70);
  const double density = random.uniform();
  const std::string suffix = seed % 3 == 0 ? ".0" : "";
  Matrix expected = Matrix::Zero(row_count, column_count);
  std::string text = "id";
  for (Index j = 0; j < column_count; ++j) text += std::format("{}c{}", separator, j);
  for (Index i = 0; i < row_count; ++i) {
    text += std::format("\nr{}", i);
    for (Index j = 0; j < column_count; ++j) {
      const Index count =
          random.uniform() < density ? random.uniform_index(Index{2} << random.uniform_index(40)) : 0;
      const auto [cell, value] = draw_number_cell(count, suffix, random);
      expected(i, j) = value;
      text += separator + cell;
    }
  }
  const TemporaryFile file(text);
  const detail::StoredTable<double> stored = detail::read_stored_table(file.path());
  const Matrix sorted = expected(argsort_ids(stored.row_ids), argsort_ids(stored.column_ids));
  const ExecutionScope scope{{.threads = 1 + static_cast<int>(seed % 5)}};
  CHECK(compute_relative_error(stored.build_table(Rows::samples).values(), expected) == 0);
  CHECK(compute_relative_error(stored.build_table(Rows::features).values(), expected.transpose()) == 0);
  for (const Rows kind : {Rows::samples, Rows::features}) {
    const SparseMatrix values = stored.build_sorted_table(kind).values();
    CHECK(compute_relative_error(values, kind == Rows::samples ? sorted : Matrix(sorted.transpose())) == 0);
    for (Index i = 0; i < values.rows(); ++i)
      REQUIRE(std::ranges::is_sorted(get_row_entries(values, i).columns));
  }
}

TEST_CASE("results and messages do not depend on the thread count") {
  const auto [row, expected_prefix] = GENERATE(table<std::string, std::string>({
      {"x\t1\t2\tk__a", "read"},
      {"# a note", "read"},
      {"x\t1\t2\t\"" + std::string(300, '\n') + "r0\t1\t2\"", "read"},
      {"x\t1\tNA\tk__a", "line "},
      {"x\t1", "line "},
      {"r0\t1\t2\tk__a", "the ID 'r0' appears twice"},
      {"x\t1,250\t2\tk__a", "line "},
      {"\"x\t1\t2\tk__a", "line "},
      {"x\xE9\t1\t2\tk__a", "line "},
  }));
  for (const Seed seed : {0, 1, 2, 3, 4, 5}) {
    RandomStream random(seed, "pieces");
    const std::string end = seed % 3 == 0 ? "\n" : seed % 3 == 1 ? "\r\n" : "\r";
    const Index insertion_row = 100 + random.uniform_index(300);
    std::string text = "id\tA\tB\ttaxonomy";
    for (Index i = 0; i < 400; ++i) {
      text +=
          std::format("{}r{}\t{}\t{}\tk__{}", end, i, random.uniform_index(3), random.uniform_index(1000), i);
      if (i == insertion_row) text += end + row;
    }
    const std::string serial = parse_to_text(text, 4096, 1);
    CHECK(serial.starts_with(expected_prefix));
    CHECK(parse_to_text(text, 1 + random.uniform_index(100), 3) == serial);
  }
}

TEST_CASE("a stored row preserves its values and columns in every storage type") {
  const Index width = GENERATE(3, 70'000);
  for (const double value : {1.0, 65535.0, 65536.0, 2147483647.0, 2147483648.0, -1.0, 0.1, 1e300}) {
    const detail::StoredRow<double> row(std::vector{0, 1, static_cast<int>(width - 1)},
                                        std::vector{7.0, value, 2.0});
    std::vector<std::pair<Index, double>> cells;
    row.for_each_entry({1, width}, [&](int column, double entry) { cells.emplace_back(column, entry); });
    CHECK(cells == std::vector<std::pair<Index, double>>{{1, value}, {width - 1, 2}});
  }
}
