#include <concepts>
#include <set>
#include <sstream>
#include <string>

#include <lichen/io/fasta.hpp>
#include <lichen/io/metadata.hpp>
#include <lichen/io/table.hpp>
#include <lichen/io/write.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

/// The text that write(stream, values...) produces.
template <class... Values, std::invocable<std::ostream&, const Values&...> Write>
std::string capture_output(const Write& write, const Values&... values) {
  std::ostringstream out;
  write(out, values...);
  return out.str();
}

/// Distinct IDs made of the characters that are special to a reader or a spreadsheet.
Ids make_special_ids(Index count, RandomStream& random, bool is_metadata = false) {
  const Ids fragments{"a",  "1",  "0", "=", "-", "+", "@", "'",   "\"", "\\",      "\t",
                      "\n", "\r", " ", ";", "#", ".", ">", "a,b", "é",  "\xC2\xA0"};
  std::set<std::string> distinct;
  while (std::ssize(distinct) < count) {
    std::string id;
    for (Index length = 1 + random.uniform_index(4); length > 0; --length)
      id += fragments[random.uniform_index(std::ssize(fragments))];
    // Metadata is trimmed, and a row that starts with # may be a comment.
    if (!is_metadata || (detail::trim_spaces(id) == id && id[0] != '#')) distinct.insert(id);
  }
  Ids ids(distinct.begin(), distinct.end());
  random.shuffle(ids);
  return ids;
}

}  // namespace

TEST_CASE("formulas are escaped and numbers are not") {
  CHECK(capture_output(write_row, Ids{"=1+1", "@a", "-x", "+A1", "'=b", " =c"}) ==
        "'=1+1\t'@a\t'-x\t'+A1\t''=b\t\"' =c\"\n");
  CHECK(capture_output(write_row, Ids{"-1.5e-07", "+2", "-", "", "5' end"}) == "-1.5e-07\t+2\t-\t\t5' end\n");
  CHECK(capture_output(write_row, Ids{"#1", "a\tb", "a\"b", "a,=1"}) ==
        "\"#1\"\t\"a\tb\"\t\"a\"\"b\"\t\"a,=1\"\n");
  CHECK(capture_output(write_row, Ids{}) == "\n");
}

TEST_CASE("a matrix has its IDs as first row and column") {
  CHECK(capture_output(write_matrix<>, Ids{"a", "b"}, Matrix{{1, -0.25}, {1.125, 0}}) ==
        "id\ta\tb\na\t1\t-0.25\nb\t1.1250\t0\n");
  CHECK_INPUT_ERROR(size_mismatch, "matrix", capture_output(write_matrix<>, Ids{"a"}, Matrix(2, 2)));
}

TEST_CASE("a matrix of several batches reads back bit for bit") {
  constexpr Index size = 750;
  Ids ids;
  for (Index i = 0; i < size; ++i) ids.push_back(std::to_string(i));
  const Matrix matrix = make_normal_matrix(size, size, 1);
  const FeatureTable table =
      read_table(TemporaryFile(capture_output(write_matrix<>, ids, matrix)).path(), Rows::samples);
  CHECK(table.sample_ids() == ids);
  CHECK(compute_relative_error(table.values(), matrix) == 0);
}

TEST_CASE("tables and metadata round-trip with special characters in their IDs") {
  const Seed seed = GENERATE(range(0, 400));
  RandomStream random(seed, "round trip");
  const Index sample_count = 1 + random.uniform_index(12);
  const Index feature_count = 1 + random.uniform_index(12);
  const double unit = seed % 2 == 0 ? 1 : -0.125;
  const FeatureTable table(make_special_ids(sample_count, random), make_special_ids(feature_count, random),
                           unit * make_random_counts(sample_count, feature_count, 0.2, seed));
  const std::string table_text = capture_output(write_table<>, table);
  CAPTURE(table_text);
  const FeatureTable reloaded_table = read_table(TemporaryFile(table_text).path());
  REQUIRE(reloaded_table.sample_ids() == table.sample_ids());
  REQUIRE(reloaded_table.feature_ids() == table.feature_ids());
  REQUIRE(compute_relative_error(reloaded_table.values(), table.values()) == 0);

  std::vector<Metadata::Column> columns;
  for (const std::string& name : make_special_ids(1 + random.uniform_index(3), random, true)) {
    columns.push_back({name, make_special_ids(sample_count, random, true), random.uniform_index(4) == 0,
                       random.uniform_index(4) == 0});
    columns.back().cells[random.uniform_index(sample_count)].clear();
  }
  const Ids sample_ids = make_special_ids(sample_count, random, true);
  const std::string metadata_text = capture_output(write_metadata, Metadata(sample_ids, columns));
  CAPTURE(metadata_text);
  const Metadata metadata = read_metadata(TemporaryFile(metadata_text).path());
  REQUIRE(metadata.sample_ids() == sample_ids);
  for (const Metadata::Column& column : columns) {
    REQUIRE(metadata.column(column.name).cells == column.cells);
    REQUIRE(metadata.column(column.name).is_categorical == column.is_categorical);
    REQUIRE(metadata.column(column.name).has_literal_markers == column.has_literal_markers);
  }
}

TEST_CASE("sequences round-trip") {
  RandomStream random(1, "sequences");
  std::vector<std::string> texts(50);
  for (std::string& text : texts) {
    for (Index length = 1 + random.uniform_index(300); length > 0; --length)
      text += "ACGTNRY"[random.uniform_index(7)];
  }
  const Sequences reloaded = read_fasta(TemporaryFile(capture_output(write_fasta, Sequences(texts))).path());
  CHECK(reloaded.ids() == Sequences(texts).ids());
  CHECK(reloaded.texts() == texts);
  CHECK_INPUT_ERROR(invalid_value, "sequences", capture_output(write_fasta, Sequences(Ids{"a\nb"}, {"A"})));
}

TEST_CASE("a single column round-trips when its cells contain separators") {
  for (const Ids& ids : {Ids{"a,1", "b,2"}, Ids{"a;1", "b;2"}, Ids{"a 1", "b 2"}}) {
    CHECK(
        read_metadata(TemporaryFile(capture_output(write_metadata, Metadata(ids, {}))).path()).sample_ids() ==
        ids);
  }
}
