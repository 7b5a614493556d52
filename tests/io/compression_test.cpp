#include <array>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

#include <sys/stat.h>

#include <lichen/io/groups.hpp>
#include <lichen/io/idx.hpp>
#include <lichen/io/study.hpp>
#include <lichen/io/write.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/packed.hpp"

using namespace lichen;

namespace {

std::string read_input_bytes(const std::string& name) {
  return (std::ostringstream() << std::ifstream(get_input_path(name), std::ios::binary).rdbuf()).str();
}

std::string format_table_file(const std::filesystem::path& path) {
  std::ostringstream text;
  write_table(text, read_table(path));
  return text.str();
}

std::string format_table_bytes(const std::string& bytes) {
  return format_table_file(TemporaryFile(bytes).path());
}

const std::string small_table = "#OTU ID\tA\tB\nx\t1\t0\ny\t30\t4\n";

std::string compress_as(const std::string& bytes, const std::string& format) {
  if (format != "zip") return compress_bytes(bytes, format.c_str());
  return make_archive({{"__MACOSX/._file", "junk"}, {"directory/", ""}, {"directory/file", bytes}}, "zip");
}

}  // namespace

TEST_CASE("every reader decompresses every format") {
  const std::string format = GENERATE("gzip", "bzip2", "xz", "zstd", "zip");
  CAPTURE(format);
  const auto make_file = [&](const std::string& bytes) { return TemporaryFile(compress_as(bytes, format)); };
  for (const char* name :
       {"clean/table.tsv", "same/table--biom-hdf5.biom", "same/table--biom-json-sparse.biom"})
    CHECK(format_table_file(make_file(read_input_bytes(name)).path()) ==
          format_table_file(get_input_path("clean/table.tsv")));
  CHECK(read_metadata(make_file("id,t\nA,1\n").path()).sample_ids() == Ids{"A"});
  CHECK(read_fasta(make_file(">x\nacg\n").path()).texts() == Ids{"ACG"});
  CHECK(read_newick(make_file("(a:1,b:2);").path()).tree.tip_ids() == Ids{"a", "b"});
  CHECK(read_taxonomy(make_file("x\tk__a;p__b\n").path()).lineages()[0][1] == "b");
  CHECK(read_memberships(make_file("x\tg\n").path()).size() == 1);
  CHECK(read_idx_images(make_file({0, 0, 8, 3, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 51}).path(),
                        make_file({0, 0, 8, 1, 0, 0, 0, 1, 7}).path())
            .pixels(0, 0) == 0.2);
  CHECK_INPUT_ERROR(empty_input, "tables", format_table_bytes(compress_as("", format)));
}

TEST_CASE("a corrupted compressed file throws or reads unchanged") {
  const std::string format = GENERATE("gzip", "bzip2", "xz", "zip");
  const std::string intact = compress_as(small_table, format);
  for (std::size_t offset = 10; offset < intact.size(); ++offset) {
    CAPTURE(format, offset);
    REQUIRE_THROWS_AS(format_table_bytes(intact.substr(0, offset)), InputError);
    std::string corrupted = intact;
    corrupted[offset] ^= 2;
    std::string actual;
    if (!catch_input_error([&] { actual = format_table_bytes(corrupted); })) REQUIRE(actual == small_table);
  }
  CHECK_INPUT_ERROR(corrupt_file, "tables", format_table_bytes(intact.substr(0, intact.size() - 9)));
}

TEST_CASE("gzip may have several members and padding, and come from a pipe") {
  const std::string members =
      compress_bytes(small_table.substr(0, 16)) + compress_bytes(small_table.substr(16));
  CHECK(format_table_bytes(members + compress_bytes("") + std::string(9, '\0')) == small_table);
  CHECK_INPUT_ERROR(corrupt_file, "tables", format_table_bytes(members + "z\t1\t1\n"));

  const TemporaryFile sibling("");
  const std::filesystem::path pipe = sibling.path().parent_path() / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  const auto read_through_pipe = [&](const std::string& bytes) {
    const std::jthread writer([&] { std::ofstream(pipe, std::ios::binary) << bytes; });
    return format_table_file(pipe);
  };
  CHECK(read_through_pipe(members) == small_table);
  CHECK_THAT(CHECK_INPUT_ERROR(unreadable_file, "tables", read_through_pipe(compress_as(small_table, "zip"))),
             contains("pipe"));
}

TEST_CASE("artifacts of each type are read, and a wrong type is reported") {
  for (const char* type :
       {"FeatureTable[RelativeFrequency]", "'FeatureTable[Frequency] % Properties(\"x\")'"})
    CHECK(format_table_bytes(make_artifact(type, "feature-table.biom", small_table)) == small_table);
  const TemporaryFile aligned(make_artifact("FeatureData[AlignedSequence]", "a.fasta", ">x\nA-C\n"));
  CHECK(read_fasta(aligned.path()).texts() == Ids{"AC"});
  const TemporaryFile unrooted(make_artifact("Phylogeny[Unrooted]", "tree.nwk", "(a:1,b:1,c:1);"));
  CHECK(read_newick(unrooted.path()).tree.size() == 4);
  for (const char* type : {"ImmutableMetadata", "SampleData[AlphaDiversity]"})
    CHECK(read_metadata(TemporaryFile(make_artifact(type, "m.tsv", "\tshannon\nA\t2\n")).path())
              .numbers("shannon")[0] == 2);

  CHECK_THAT(CHECK_INPUT_ERROR(wrong_file_type, "taxonomies", read_taxonomy(aligned.path())),
             contains("FeatureData[AlignedSequence]"));
  CHECK_THAT(CHECK_INPUT_ERROR(wrong_file_type, "tables",
                               format_table_bytes(make_artifact("Visualization", "index.html", ""))),
             contains("Visualization"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(
          wrong_file_type, "sequences",
          read_fasta(TemporaryFile(make_artifact("SampleData[SequencesWithQuality]", "a.fastq", "")).path())),
      contains("SampleData[SequencesWithQuality]"));
}

TEST_CASE("an unsupported format is named in the error") {
  CHECK_THAT(
      CHECK_INPUT_ERROR(ambiguous_input, "tables",
                        format_table_bytes(make_archive({{"a", small_table}, {"b", small_table}}, "zip"))),
      contains("2 files"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(unsupported_format, "tables",
                        format_table_bytes(make_archive({{"xl/a", ""}, {"[Content_Types].xml", ""}}, "zip"))),
      contains("workbook"));
  CHECK_THAT(CHECK_INPUT_ERROR(unsupported_format, "tables",
                               format_table_bytes(make_archive({{"a", small_table}}, "ustar", "gzip"))),
             contains("tar archive"));
  CHECK_THAT(CHECK_INPUT_ERROR(unsupported_format, "tables",
                               format_table_bytes(compress_bytes(compress_bytes(small_table)))),
             contains("twice"));
  CHECK_THAT(CHECK_INPUT_ERROR(unsupported_format, "tables",
                               format_table_bytes(compress_bytes({'X', '\n', 0, 0, 0, 3}))),
             contains("write.csv"));
  CHECK_THAT(CHECK_INPUT_ERROR(wrong_file_type, "metadata",
                               read_metadata(get_input_path("same/table--biom-hdf5.biom"))),
             contains("HDF5"));
}

TEST_CASE("a decompression bomb is rejected") {
  const std::string member = compress_bytes(std::string(1 << 22, '\n'), "bzip2");
  std::string bytes;
  for (int i = 0; i < 1000; ++i) bytes += member;
  const TemporaryFile make_file(bytes);
  detail::InputFile input(make_file.path(), detail::table_content);
  std::string block(1 << 20, ' ');
  Index block_count = 0;
  CHECK_INPUT_ERROR(limit_exceeded, "path", [&] {
    while (input.read(block) > 0) ++block_count;
  }());
  CHECK(block_count == 256);

  // The size declared in the local header and the central directory is enough to reject a zip.
  std::string zip = make_archive({{"a", small_table}}, "zip");
  zip[25] = zip[zip.find("PK\x01\x02") + 27] = 0x7F;
  CHECK_INPUT_ERROR(limit_exceeded, "tables", format_table_bytes(zip));
}
