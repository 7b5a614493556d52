#include <lichen/data/dataset.hpp>
#include <lichen/io/groups.hpp>
#include <lichen/io/study.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/matrices.hpp"
#include "support/shared.hpp"

using namespace lichen;

namespace {

Study read_study_with_taxonomy(const std::filesystem::path& taxonomy) {
  return read_study({.tables = {get_input_path("clean/table.tsv")},
                     .metadata = get_input_path("clean/metadata.tsv"),
                     .taxonomies = {taxonomy}});
}

Groups read_groups_text(const std::string& text, Notices& notices) {
  return read_groups(TemporaryFile(text).path(), {"a", "b", "c", "d"}, notices);
}

}  // namespace

TEST_CASE("a feature's lowest name is that of its deepest known rank") {
  const Taxonomy taxonomy({"a", "b", "c"},
                          {Lineage{"Bacteria", "", "", "", "", "Lactobacillus", "iners"},
                           Lineage{"Bacteria", "", "", "", "Lachnospiraceae", "", ""}, Lineage{}});
  CHECK(taxonomy.get_lowest_taxon_names({"b", "unlisted", "a", "c"}) ==
        Ids{"Lachnospiraceae", "", "Lactobacillus iners", ""});
}

TEST_CASE("every text variant of the taxonomy equals the clean one") {
  const Taxonomy clean = *read_study_with_taxonomy(get_input_path("clean/taxonomy.tsv")).taxonomy;
  CHECK(clean.lineages()[7] ==
        Lineage{"Bacteria", "Inventota", "Inventia", "Inventales", "Ultimaceae", "", ""});
  for (const std::string& variant : std::vector<std::string>{"confidence.tsv", "mothur.cons.taxonomy",
                                                             "r-write-csv.csv", "usearch.sintax"}) {
    CAPTURE(variant);
    CHECK(read_study_with_taxonomy(get_input_path("same/taxonomy--" + variant)).taxonomy->lineages() ==
          clean.lineages());
  }
  CHECK(read_study({.tables = {get_input_path("same/table--taxonomy-column.tsv")}}).taxonomy->lineages() ==
        clean.lineages());
  CHECK_THAT(CHECK_INPUT_ERROR(duplicate_name, "taxonomies",
                               read_study_with_taxonomy(get_input_path("reject/taxonomy--duplicate-id.tsv"))),
             contains("'ASV_1'"));
  CHECK_INPUT_ERROR(missing_input, "taxonomies",
                    read_study_with_taxonomy(get_input_path("clean/metadata.tsv")));
}

TEST_CASE("lineages are parsed in each tool's format") {
  const Lineage expected{"Bacteria", "Firmicutes", "", "Order (old)", "", "", ""};
  for (const char* text : {"k__Bacteria; p__Firmicutes; c__; o__Order (old); f__; g__; s__",
                           "d__Bacteria;p__Firmicutes;o__Order (old)",
                           "D_0__Bacteria;D_1__Firmicutes;D_2__uncultured;D_3__Order (old)",
                           "Root;Bacteria;Firmicutes;NA;Order (old);",
                           "k__Bacteria|p__Firmicutes|c__Firmicutes_unclassified|o__Order (old)|t__SGB1",
                           "d:Bacteria(1.00),p:\"Firmicutes\"(0.9),o:Order (old)(0.8)"}) {
    CAPTURE(text);
    CHECK(parse_lineage(text) == expected);
  }
  CHECK(parse_lineage("Unassigned") == Lineage{});
}

TEST_CASE("SINTAX's cutoff is applied, and unlisted features have a notice") {
  const Study study =
      read_study_with_taxonomy(TemporaryFile("ASV_1;size=9\td:A(1.0),p:B(0.9),c:C(0.2)\t+\td:A,p:B\n"
                                             "ASV_2\td:A(0.3),p:B(0.2),c:C(0.2)\t+\t\n")
                                   .path());
  CHECK(study.taxonomy->lineages()[0] == Lineage{"A", "B"});
  CHECK(study.taxonomy->lineages()[1] == Lineage{});
  CHECK_THAT(find_notice(study.notices, DiagnosticCode::features_unclassified, "taxonomies"),
             contains("6 features"));
  CHECK_THAT(CHECK_INPUT_ERROR(disjoint_ids, "taxonomies",
                               read_study_with_taxonomy(TemporaryFile("OTU1\tA;B\nOTU2\tA;C\n").path())),
             contains("'OTU1'"));
}

TEST_CASE("tables that share IDs each take their own taxonomy") {
  const TemporaryFile bacteria("#OTU ID\tS1\tS2\nOTU1\t1\t2\nOTU2\t3\t4\nOTU3\t1\t1\n", "bacteria.tsv");
  const TemporaryFile fungi("#OTU ID\tS1\tS2\nOTU1\t5\t6\nOTU2\t7\t8\n", "fungi.tsv");
  const TemporaryFile first("OTU1\tBacteria;A\nOTU2\tBacteria;A\nOTU3\tUnassigned\n");
  const TemporaryFile second("OTU1\tFungi;B\nOTU2\tUnassigned\n");
  StudyFiles files{.tables = {bacteria.path(), fungi.path()}, .taxonomies = {first.path(), second.path()}};
  const Study merged = merge_at_rank(read_study(files), Rank::phylum);
  CHECK(merged.feature_ids() == Ids{"A", "unclassified", "B", "unclassified (table 2)"});
  CHECK(compute_relative_error(merged.counts(), Matrix{{4, 1, 5, 7}, {6, 1, 6, 8}}) == 0);
  files.taxonomies.pop_back();
  CHECK_THAT(CHECK_INPUT_ERROR(shared_feature_ids, "taxonomies", read_study(files)), contains("'OTU1'"));
}

TEST_CASE("features are merged at a rank before they are filtered, and can still be grouped") {
  const Study study = read_study_with_taxonomy(get_input_path("clean/taxonomy.tsv"));
  const Study genera =
      prepare(study, {.trait = "ph"}, {.rank = parse_rank("Genus"), .depth = Depth::none()}).study;
  CHECK(genera.feature_ids() ==
        Ids{"Alterella", "Fabulibacter", "Primella", "Solomonas", "Ultimospira", "unclassified Ultimaceae"});
  CHECK(genera.counts().coeff(0, 2) == 412 + 95);
  CHECK(compute_depths(genera.counts()) == compute_depths(study.counts()));
  CHECK(genera.groups(Rank::family).members == std::vector<Indices>{{1}, {0, 2}, {3}, {4, 5}});
  CHECK(prepare(study, {.trait = "ph"}, {.rank = Rank::kingdom, .min_abundance = 1}).x.cols() == 1);
  CHECK_INPUT_ERROR(missing_value, "rank", study.groups(Rank::species));
  CHECK_INPUT_ERROR(missing_input, "sequences", genera.sequences());
}

TEST_CASE("a taxonomy's columns may come in any order, and its names in any case") {
  const Taxonomy taxonomy = read_taxonomy(TemporaryFile("Phylum,Kingdom,name\nP,K,a\np,K,b\n").path());
  CHECK(taxonomy.taxa({"a", "b"}, Rank::phylum).groups.names == Ids{"P"});
  CHECK(read_taxonomy(TemporaryFile("Taxon\tname\nK;P\ta\n").path()).ids() == Ids{"a"});
  CHECK_INPUT_ERROR(missing_id, "taxonomies", read_taxonomy(TemporaryFile("Kingdom,Phylum\nK,P\n").path()));
}

TEST_CASE("one name in two lineages is two taxa") {
  const Taxonomy taxonomy({"a", "b", "c"},
                          {{"K", "P", "Same"}, {"K", "Q", "Same"}, {"K", "P", "Same", "Below"}});
  const Groups classes = taxonomy.taxa({"c", "b", "a", "unlisted"}, Rank::class_).groups;
  CHECK(classes.names == Ids{"K;P;Same", "K;Q;Same", "unclassified"});
  CHECK(classes.members == std::vector<Indices>{{0, 2}, {1}, {3}});
}

TEST_CASE("a file of groups may have a header, more columns, overlaps and other features") {
  for (const char* text :
       {"feature\tgroup\nb\tx\na\tx\nb\ty\nc\ty\nz\tw\nd\tNA\n", "a,x\nb,x\nb,y\nc,y\nc,y\n",
        "Group;OTU\nx;a\nx;b\ny;b\ny;c\n", "gene,pathway\na,x\nb,x\nb,y\nc,y\n",
        "\"\",\"feature\",\"group\"\n1,a,x\n2,b,x\n3,b,y\n4,c,y\n"}) {
    CAPTURE(text);
    Notices notices;
    const Groups groups = read_groups_text(text, notices);
    CHECK(groups.names == Ids{"x", "y"});
    CHECK(groups.members == std::vector<Indices>{{0, 1}, {1, 2}});
    CHECK(notices.size() == 1);
    CHECK_THAT(find_notice(notices, DiagnosticCode::unmatched_ids, "groups"), contains("'d'"));
  }
  Notices notices;
  CHECK_INPUT_ERROR(unmatched_ids, "groups", read_groups_text("A,x\nB,x\n", notices));
  CHECK_INPUT_ERROR(missing_input, "groups", read_groups_text("a,x,1\nb,x,2\n", notices));
  CHECK_INPUT_ERROR(missing_input, "groups", read_groups_text("a\nb\n", notices));
}

TEST_CASE("the FAME tables merge into genera without losing a read", "[shared]") {
  const Study study = read_study({.tables = {get_shared_path("data/fame/bacterial_table.tsv"),
                                             get_shared_path("data/fame/fungal_table.tsv")},
                                  .taxonomies = {get_shared_path("data/fame/fungal_taxonomy.tsv"),
                                                 get_shared_path("data/fame/bacterial_taxonomy.tsv")}});
  const Study genera = merge_at_rank(study, Rank::genus);
  CHECK(compute_depths(genera.counts()) == compute_depths(study.counts()));
  CHECK(std::ranges::count(genera.tables[0].feature_ids(), "Pseudomonas") == 1);
  CHECK(std::ranges::count(genera.tables[1].feature_ids(), "Aspergillus") == 1);
}

TEST_CASE("a membership requires a feature ID") {
  CHECK_THAT(CHECK_INPUT_ERROR(missing_id, "groups",
                               read_memberships(TemporaryFile("feature,group\nx,a\n,b\n").path())),
             contains("line 3"));
}
