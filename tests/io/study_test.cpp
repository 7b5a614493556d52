#include <filesystem>
#include <string>
#include <utility>

#include <lichen/data/dataset.hpp>
#include <lichen/io/study.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/matrices.hpp"
#include "support/shared.hpp"

using namespace lichen;

namespace {

/// The clean study, with the file `name` in place of the file of its kind.
StudyFiles get_clean_study_files(const std::string& name) {
  const auto select_path = [&](const std::string& kind, const std::string& suffix) {
    return get_input_path(name.contains('/' + kind) ? name : "clean/" + kind + suffix);
  };
  return {.tables = {select_path("table", ".tsv")},
          .metadata = select_path("metadata", ".tsv"),
          .sequences = select_path("seqs", ".fasta")};
}

Study read_clean_study_with(const std::string& name) { return read_study(get_clean_study_files(name)); }

Study read_study_texts(const std::string& table, const std::string& metadata, const std::string& fasta = "",
                       bool drop_unmatched = false) {
  const TemporaryFile table_file(table, "table.csv");
  const TemporaryFile metadata_file(metadata, "samples.csv");
  const TemporaryFile fasta_file(fasta, "seqs.fasta");
  return read_study({.tables = {table_file.path()},
                     .metadata = metadata.empty() ? "" : metadata_file.path(),
                     .sequences = fasta.empty() ? "" : fasta_file.path(),
                     .drop_unmatched = drop_unmatched});
}

void check_equals_clean(const std::string& name) {
  CAPTURE(name);
  const Study clean = read_clean_study_with("");
  const Study study = read_clean_study_with(name);
  CHECK(study.sample_ids() == clean.sample_ids());
  CHECK(study.feature_ids() == clean.feature_ids());
  CHECK(compute_relative_error(study.counts(), clean.counts()) == 0);
  CHECK(study.sequences().texts() == clean.sequences().texts());
  for (const char* column : {"group", "ph", "subject"}) {
    CHECK(study.metadata.column(column).cells == clean.metadata.column(column).cells);
  }
}

}  // namespace

TEST_CASE("the clean study is read unchanged") {
  const Study study = read_clean_study_with("");
  CHECK(study.sample_ids().size() == 12);
  CHECK(study.feature_ids().size() == 8);
  CHECK(study.counts().coeff(10, 4) == 1250);
  CHECK(study.numbers("ph")[2] == 6.55);
  CHECK(study.sequences().texts()[1].starts_with("CAAAACCTGG"));
  CHECK(study.notices.empty());
}

TEST_CASE("variants whose rule is equality give the clean study") {
  for (const char* name : {"rules/table--dada2-seqtab.csv", "rules/table--columns-shuffled.tsv",
                           "rules/seqs--one-reversed.fasta", "rules/seqs--mothur-oturep.fasta"}) {
    check_equals_clean(name);
  }
}

TEST_CASE("variants with their own rule follow it") {
  const auto prepare_variant = [](const std::string& name, const std::string& trait) {
    return prepare(read_clean_study_with(name), {.trait = trait}).study;
  };
  CHECK_THAT(CHECK_INPUT_ERROR(wrong_class_count, "trait",
                               prepare_variant("reject/metadata--one-group.tsv", "group")),
             contains("'group'"));
  CHECK(prepare_variant("reject/metadata--text-in-number.tsv", "group").sample_ids().size() == 12);
  CHECK_THAT(find_notice(prepare_variant("rules/table--empty-sample.tsv", "ph").notices,
                         DiagnosticCode::samples_dropped, "tables"),
             contains("'S09'"));
  CHECK_THAT(find_notice(prepare_variant("rules/metadata--missing-response.tsv", "ph").notices,
                         DiagnosticCode::samples_dropped, "metadata"),
             contains("'ph': 'S04'"));
  CHECK_THAT(find_notice(read_clean_study_with("rules/seqs--one-reversed.fasta").notices,
                         DiagnosticCode::sequences_reverse_complemented, "sequences"),
             contains(": 'ASV_2'."));
  CHECK_THAT(read_clean_study_with("rules/seqs--n-spacer.fasta").sequences().texts()[0],
             contains("NNNNNNNNNN"));
  const Study clean = read_clean_study_with("");
  CHECK(compute_relative_error(read_clean_study_with("rules/table--proportions.tsv").counts(),
                               relative_abundance(clean.counts())) < 1e-8);

  const Study dada2 = read_study({.tables = {get_input_path("rules/table--dada2-seqtab.csv")}});
  const Indices order = argsort_ids(clean.sequences().texts());
  CHECK(dada2.sequences().texts() == select(clean.sequences().texts(), order));
  CHECK(compute_relative_error(dada2.counts(), select_columns(clean.counts(), order)) == 0);
}

TEST_CASE("the metadata, then the sequences, then the header determine the orientation of a table") {
  CHECK(read_study_texts("#OTU ID,x,y\nA,1,2\n", "id,t\nA,1\n").sample_ids() == Ids{"A"});
  CHECK(read_study_texts("#OTU ID,x,y\nA,1,2\n", "", ">x\nA\n>y\nC\n").sample_ids() == Ids{"A"});
  CHECK(read_study_texts("#OTU ID,x,y\nA,1,2\n", "").sample_ids() == Ids{"x", "y"});
  CHECK_THAT(find_notice(read_study_texts(",x,y\nA,1,2\n", "").notices, DiagnosticCode::orientation_assumed,
                         "tables"),
             contains("table.csv"));
  CHECK(read_study_texts(",1,2,3\n1,1,2,3\n2,4,5,6\n", "id,t\n1,a\n2,b\n").feature_ids().size() == 3);
  CHECK_INPUT_ERROR(ambiguous_input, "tables", read_study_texts(",1,2\n1,1,2\n2,4,5\n", "id,t\n1,a\n2,b\n"));
}

TEST_CASE("a subset of samples gives a notice, and samples unmatched on both sides throw") {
  const std::string counts = "id,C,A,B\nx,3,1,2\n";
  const Study partial = read_study_texts(counts, "id,t\nC,c\nA,a\n");
  CHECK(partial.sample_ids() == Ids{"A", "C"});
  CHECK(partial.metadata.column("t").cells == Ids{"a", "c"});
  CHECK(partial.counts().coeff(1, 0) == 3);
  CHECK_THAT(find_notice(partial.notices, DiagnosticCode::samples_dropped, "metadata"),
             contains("samples.csv lacks: 'B'."));
  CHECK_THAT(CHECK_INPUT_ERROR(unmatched_ids, "metadata", read_study_texts(counts, "id,t\nC,c\nA,a\nB_,b\n")),
             contains("'B' (is it 'B_'?)"));
  CHECK(read_study_texts(counts, "id,t\nC,c\nA,a\nB_,b\n", "", true).sample_ids() == Ids{"A", "C"});
  CHECK_THAT(CHECK_INPUT_ERROR(disjoint_ids, "metadata",
                               read_study_texts("#OTU ID,X1.a\nx,1\n", "id,t\n2-a,1\n1-a,1\n", "", true)),
             contains("'X1.a' (is it '1-a'?)"));
}

TEST_CASE("only observed features need a sequence") {
  const std::string counts = "#OTU ID,A,B\nunseen,0,0\nx,1,1\ny,0,2\nzero,0,0\n";
  CHECK(read_study_texts(counts, "", ">zero\nA\n>y\nC\n>x\nG\n").feature_ids() == Ids{"x", "y", "zero"});
  CHECK_THAT(CHECK_INPUT_ERROR(unmatched_ids, "sequences", read_study_texts(counts, "", ">x\nG\n>Y\nC\n")),
             contains("no sequence for 1 feature: 'y' (is it 'Y'?)"));
  CHECK(read_study_texts(counts, "id,t\nA,1\n", ">x\nG\n").feature_ids() == Ids{"x"});
  const Study dropped = read_study_texts(counts, "", ">x\nG\n", true);
  CHECK(dropped.feature_ids() == Ids{"x"});
  CHECK_THAT(find_notice(dropped.notices, DiagnosticCode::features_dropped, "sequences"),
             contains("seqs.fasta: 'y'."));
  CHECK_THAT(CHECK_INPUT_ERROR(disjoint_ids, "sequences", read_study_texts(counts, "", ">q\nG\n", true)),
             contains("'q'"));
}

TEST_CASE("a feature ID may be the annotated word or the whole title of a FASTA record") {
  CHECK(read_study_texts("otu,A\nOTU 1,1\nOTU 2,1\n", "", ">OTU 2\nC\n>OTU 1\nG\n").sequences().texts() ==
        Ids{"G", "C"});
  CHECK(read_study_texts("otu\tA\nx;size=2;\t1\n", "", ">x;size=2; note\nC\n").sequences().texts() ==
        Ids{"C"});
}

TEST_CASE("several tables are joined by sample, with distinct feature IDs") {
  const TemporaryFile bacteria("#OTU ID,B,A,C\nOTU_1,2,1,3\n", "bacteria.csv");
  const TemporaryFile fungi(",OTU_2,OTU_1\nA,4,5\nB,6,7\n", "fungi.csv");
  const Study study = read_study({.tables = {bacteria.path(), fungi.path()}});
  CHECK(study.feature_ids() == Ids{"bacteria:OTU_1", "fungi:OTU_1", "fungi:OTU_2"});
  CHECK(compute_relative_error(study.counts(), Matrix{{1, 5, 4}, {2, 7, 6}}) == 0);
  CHECK_THAT(find_notice(study.notices, DiagnosticCode::shared_feature_ids, "tables"), contains("'OTU_1'"));
  CHECK_THAT(find_notice(study.notices, DiagnosticCode::samples_dropped, "tables"),
             contains("fungi.csv lacks: 'C'."));

  const TemporaryFile same_name("#OTU ID,A,B\nOTU_1,1,1\n", "bacteria.csv");
  CHECK(read_study({.tables = {bacteria.path(), same_name.path()}}).feature_ids() ==
        Ids{"table1:OTU_1", "table2:OTU_1"});
  const TemporaryFile fasta(">OTU_1\nA\n>OTU_2\nC\n");
  CHECK_THAT(
      CHECK_INPUT_ERROR(shared_feature_ids, "sequences",
                        read_study({.tables = {bacteria.path(), fungi.path()}, .sequences = fasta.path()})),
      contains("'OTU_1'"));
  const TemporaryFile mistyped("#OTU ID,A,B,C_\nz,1,1,1\n");
  CHECK_THAT(
      CHECK_INPUT_ERROR(unmatched_ids, "tables", read_study({.tables = {bacteria.path(), mistyped.path()}})),
      contains("'C' (is it 'C_'?)"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(duplicate_name, "tables", read_study({.tables = {bacteria.path(), bacteria.path()}})),
      contains("bacteria.csv"));
  CHECK_INPUT_ERROR(missing_input, "tables", read_study({}));
}

TEST_CASE("no sequence of the Ravel study is reverse-complemented", "[shared]") {
  const Study study = read_study({.tables = {get_shared_path("data/ravel/table.csv")},
                                  .metadata = get_shared_path("data/ravel/metadata.csv"),
                                  .sequences = get_shared_path("data/ravel/seqs.fasta")});
  CHECK(study.numbers("Var").size() == 388);
  const Sequences in_file_order = read_fasta(get_shared_path("data/ravel/seqs.fasta"));
  CHECK(in_file_order.size() == 525);
  CHECK(study.sequences().texts() == select(in_file_order.texts(), argsort_ids(in_file_order.ids())));
}

TEST_CASE("any fraction of reverse-complemented Ravel sequences is detected", "[shared]") {
  const Sequences sequences = read_fasta(get_shared_path("data/ravel/seqs.fasta"));
  for (const Index count : {1, 20, 150, 262}) {
    Indices reversed = all_indices(sequences.size());
    RandomStream(1, "turned", count).shuffle(reversed);
    reversed.resize(count);
    std::ranges::sort(reversed);
    CHECK(reversed_strands(reverse_complement_sequences(sequences, reversed)) == reversed);
  }
  // Neighbours in alphabetical order are related, so this reverses whole clades.
  Indices clades = argsort_ids(sequences.texts());
  clades.resize(262);
  std::ranges::sort(clades);
  CHECK(reversed_strands(reverse_complement_sequences(sequences, clades)) == clades);
}

TEST_CASE("the FAME tables are read in either orientation", "[shared]") {
  const auto read_fame = [](const std::string& bacteria) {
    return read_study(
        {.tables = {get_shared_path("data/fame/" + bacteria), get_shared_path("data/fame/fungal_table.tsv")},
         .metadata = get_shared_path("data/fame/metadata.tsv")});
  };
  const Study study = read_fame("bacterial_table.tsv");
  CHECK(study.sample_ids().size() == 107);
  CHECK(study.feature_ids().size() == 1189 + 2770);
  CHECK(compute_relative_error(read_fame("bacterial_table_by_sample.csv").counts(), study.counts()) == 0);
}

TEST_CASE("a class of one sample has a notice") {
  const Study study =
      read_study_texts("otu,A,B,C,D\nx,1,2,3,4\n", "id,t,u\nA,ill,a\nB,ill,a\nC,ill,b\nD,il,b\n");
  CHECK_THAT(
      find_notice(prepare(study, {.trait = "t"}).study.notices, DiagnosticCode::singleton_class, "trait"),
      contains("'il'"));
  CHECK(prepare(study, {.trait = "u"}).study.notices.empty());
}
