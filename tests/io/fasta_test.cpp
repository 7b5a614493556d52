#include <string>

#include <lichen/io/fasta.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace lichen;

namespace {

Sequences read_fasta_text(const std::string& text) { return read_fasta(TemporaryFile(text).path()); }

}  // namespace

TEST_CASE("FASTA records keep their order and are normalised") {
  const Sequences sequences = read_fasta_text(
      "\xEF\xBB\xBF; note\n>z some text\r\nac-g u\r\n\r\nNN.\r\n> b;size=3;tax=x;\nTT\t\n>a;1\tq\nG");
  CHECK(sequences.ids() == Ids{"z", "b", "a;1"});
  CHECK(sequences.texts() == Ids{"ACGTNN", "TT", "G"});
  CHECK(read_fasta(TemporaryFile(">p\nMEU*\n").path(), Alphabet::protein).texts() == Ids{"MEU*"});
}

TEST_CASE("a no-break space after a FASTA ID is trimmed") {
  CHECK(read_fasta_text(">a\u00A0\t\nAC\n>b\u00A0 text\nAC\n>c\u00A0;size=2\nAC\n").ids() ==
        Ids{"a", "b", "c"});
}

TEST_CASE("invalid FASTA throws with its location and cause") {
  CHECK_THAT(CHECK_INPUT_ERROR(wrong_file_type, "sequences", read_fasta_text("ACGT\n")),
             contains("file.txt: line 1"));
  CHECK_THAT(CHECK_INPUT_ERROR(wrong_file_type, "sequences", read_fasta_text("@read\nACGT\n+\nIIII\n")),
             contains("FASTQ"));
  CHECK_THAT(CHECK_INPUT_ERROR(missing_value, "sequences", read_fasta_text(">a\n>b\nACGT\n")),
             contains("line 1: no sequence follows '>a'"));
  CHECK_THAT(CHECK_INPUT_ERROR(missing_value, "sequences", read_fasta_text(">a\n--.\n")),
             contains("line 1: no sequence follows '>a'"));
  CHECK_THAT(CHECK_INPUT_ERROR(missing_id, "sequences", read_fasta_text(">a\nAC\n>\nACGT\n")),
             contains("line 3"));
  CHECK_THAT(CHECK_INPUT_ERROR(duplicate_name, "sequences", read_fasta_text(">a x\nAC\n>a y\nAC\n")),
             contains("'a' appears twice, in lines 1 and 3"));
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_value, "sequences", read_fasta_text(">a\nME\n")),
             contains("'E' at position 2"));
  CHECK_INPUT_ERROR(empty_input, "sequences", read_fasta_text(""));
}
