#include <format>
#include <string>

#include <lichen/io/study.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

Study read_study_text(const std::string& text) {
  return read_study({.tables = {TemporaryFile(text, "gut.txt").path()}});
}

/// Rows of clades, each with its abundance after `before`, and with `after` at the end. A {} in `after` is
/// the abundance again.
std::string format_clade_rows(const std::string& before, const std::string& after) {
  std::string text;
  for (const auto& [clade, abundance] : {std::pair{"UNCLASSIFIED", 10},
                                         {"k__B", 90},
                                         {"k__B|g__G", 90},
                                         {"k__B|g__G|s__G_y", 30},
                                         {"k__B|g__G|s__G_x", 60},
                                         {"k__B|g__G|s__G_x|t__SGB1", 45},
                                         {"k__B|g__G|s__G_x|t__SGB2", 15}}) {
    text += std::format("{}{}\t{}{}\n", clade, before, abundance,
                        std::vformat(after, std::make_format_args(abundance)));
  }
  return text;
}

}  // namespace

TEST_CASE("every MetaPhlAn version is reduced to its species") {
  const std::string banner = "#mpa_vJan21\n#/bin/metaphlan a.fq,b.fq -o gut.txt\n#9 reads processed\n";
  const auto [text, samples] = GENERATE_COPY(table<std::string, Ids>({
      {"#SampleID\tMetaphlan2_Analysis\n" + format_clade_rows("", ""), {"gut"}},
      {"ID\tA\tB\n#SampleID\tMetaphlan2_Analysis\tMetaphlan2_Analysis\n" + format_clade_rows("", "\t{}"),
       {"A", "B"}},
      {"#mpa_v30\nclade_name\tNCBI_tax_id\tA\tB\n" + format_clade_rows("\t2|976", "\t{}"), {"A", "B"}},
      {"clade_name\tclade_taxid\tA\n" + format_clade_rows("\t2", ""), {"A"}},
      {"#mpa_vJan21\nclade_name\tA\tB\n" + format_clade_rows("", "\t{}"), {"A", "B"}},
      {banner +
           "#SampleID\tMetaphlan_Analysis\n#clade_name\tNCBI_tax_id\trelative_abundance\tadditional_"
           "species\n" +
           format_clade_rows("\t2|976|", ""),
       {"gut"}},
      {banner + "#SampleID\tP7\n#estimated_reads_mapped_to_known_clades:9\n#clade_name\tclade_taxid\t" +
           "relative_abundance\tcoverage\testimated_number_of_reads_from_the_clade\n" +
           format_clade_rows("\t2", "\t-\t5"),
       {"P7"}},
  }));
  CAPTURE(text);
  const Study study = read_study_text(text);
  CHECK(study.sample_ids() == samples);
  REQUIRE(study.feature_ids() == Ids{"G_x", "G_y"});
  CHECK(compute_relative_error(Matrix(study.counts()).topRows(1), Matrix{{60, 30}}) == 0);
  CHECK(study.groups(Rank::genus).names == Ids{"G"});
  CHECK_THAT(find_notice(study.notices, DiagnosticCode::rank_selected, "tables"),
             contains("2 features at the rank of species."));
  CHECK_THAT(find_notice(study.notices, DiagnosticCode::features_dropped, "tables"), contains("10% of"));
}

TEST_CASE("stacked ranks may be in columns, end above the species and repeat a name") {
  const Study study = read_study_text(",k__A,k__A|p__P,k__A|p__Q,k__B|p__P\nS,3,1,2,4\n");
  CHECK(study.feature_ids() == Ids{"Q", "k__A|p__P", "k__B|p__P"});
  CHECK(compute_relative_error(study.counts(), Matrix{{2, 1, 4}}) == 0);
  CHECK_THAT(find_notice(study.notices, DiagnosticCode::rank_selected, "tables"),
             contains("rank of phylum."));
}

TEST_CASE("lineages of one rank remain the IDs, and provide the taxonomy") {
  const Study study = read_study_text("index,k__A;p__P;c__,k__A;p__Q;__\nS,1,2\n");
  CHECK(study.feature_ids() == Ids{"k__A;p__P;c__", "k__A;p__Q;__"});
  CHECK(study.groups(Rank::phylum).names == Ids{"P", "Q"});
}
