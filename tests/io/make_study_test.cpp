#include <algorithm>
#include <cmath>
#include <filesystem>
#include <optional>
#include <string>

#include <lichen/core/random.hpp>
#include <lichen/io/study.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

/// The clean study, with the file `variant` in place of the file of its kind.
StudyFiles get_variant_files(const std::string& variant) {
  const auto select_path = [&](const std::string& kind, const std::string& extension) {
    return get_input_path(variant.contains('/' + kind) ? variant : "clean/" + kind + extension);
  };
  return {.tables = {select_path("table", ".tsv")},
          .metadata = select_path("metadata", ".tsv"),
          .sequences = select_path("seqs", ".fasta"),
          .tree = select_path("tree", ".nwk"),
          .taxonomies = {select_path("taxonomy", ".tsv")}};
}

Indices make_permutation(Index count, Seed seed) {
  Indices order = all_indices(count);
  RandomStream(seed, "study order").shuffle(order);
  return order;
}

/// The contents of `files`, read one by one, with dense tables and with every input shuffled.
StudyData load_shuffled_data(const StudyFiles& files) {
  StudyData data{.midpoint_root = files.midpoint_root, .drop_unmatched = files.drop_unmatched};
  for (const std::filesystem::path& path : files.tables) {
    const FeatureTable table = read_table(path);
    const Indices rows = make_permutation(table.values().rows(), 1);
    const Indices columns = make_permutation(table.values().cols(), 2);
    const Matrix counts(table.values());
    data.tables.emplace_back(select(table.sample_ids(), rows), select(table.feature_ids(), columns),
                             counts(rows, columns));
    data.table_names.push_back(path.stem().string());
    data.source_names.tables.push_back(path.string());
  }
  if (!files.metadata.empty()) {
    const Metadata metadata = read_metadata(files.metadata);
    data.metadata = metadata.select_samples(make_permutation(std::ssize(metadata.sample_ids()), 3));
    data.source_names.metadata = files.metadata.string();
  }
  if (!files.sequences.empty()) {
    const Sequences sequences = read_fasta(files.sequences);
    data.sequences = sequences.select(make_permutation(sequences.size(), 4));
    data.source_names.sequences = files.sequences.string();
  }
  if (!files.tree.empty()) {
    data.tree = read_newick(files.tree).tree;
    data.source_names.tree = files.tree.string();
  }
  for (const std::filesystem::path& path : files.taxonomies) {
    data.taxonomies.push_back(read_taxonomy(path));
    data.source_names.taxonomies.push_back(path.string());
  }
  return data;
}

void check_equal_studies(const StudyFiles& files) {
  const Study expected = read_study(files);
  const Study actual = make_study(load_shuffled_data(files));
  REQUIRE(actual.sample_ids() == expected.sample_ids());
  REQUIRE(actual.feature_ids() == expected.feature_ids());
  CHECK(std::ranges::is_sorted(actual.sample_ids()));
  CHECK(Matrix(actual.counts()) == Matrix(expected.counts()));
  CHECK(actual.feature_prefixes == expected.feature_prefixes);
  CHECK(actual.notices == expected.notices);
  CHECK(actual.metadata.sample_ids() == expected.sample_ids());
  CHECK(std::ranges::equal(actual.metadata.columns(), expected.metadata.columns(), {},
                           &Metadata::Column::cells, &Metadata::Column::cells));
  REQUIRE(actual.all_sequences.has_value() == expected.all_sequences.has_value());
  if (expected.all_sequences) CHECK(actual.sequences().texts() == expected.sequences().texts());
  CHECK(actual.tree.transform(format_newick) == expected.tree.transform(format_newick));
  CHECK(actual.taxonomy.value().lineages() == expected.taxonomy.value().lineages());
}

void check_equal_errors(const StudyFiles& files, DiagnosticCode code, const std::string& parameter) {
  const StudyData data = load_shuffled_data(files);
  const std::optional<Diagnostic> expected = catch_input_error([&] { read_study(files); });
  CHECK(check_diagnostic(catch_input_error([&] { make_study(data); }), code, parameter, "make_study") ==
        check_diagnostic(expected, code, parameter, "read_study"));
}

}  // namespace

TEST_CASE("a study from memory equals the study from files") {
  const std::string variant =
      GENERATE("", "same/metadata--extra-samples.tsv", "same/seqs--superset-reordered.fasta",
               "same/tree--extra-tips.nwk", "rules/table--dada2-seqtab.csv", "rules/seqs--one-reversed.fasta",
               "rules/tree--unrooted.nwk");
  CAPTURE(variant);
  StudyFiles files = get_variant_files(variant);
  check_equal_studies(files);
  files.midpoint_root = true;
  check_equal_studies(files);
}

TEST_CASE("unmatched IDs give the same error or notices from memory and from files") {
  const auto [variant, parameter] = GENERATE(table<std::string, std::string>({
      {"reject/metadata--sample-missing.tsv", "metadata"},
      {"reject/seqs--feature-missing.fasta", "sequences"},
      {"reject/tree--feature-missing.nwk", "tree"},
  }));
  CAPTURE(variant);
  StudyFiles files = get_variant_files(variant);
  check_equal_errors(files, DiagnosticCode::unmatched_ids, parameter);
  files.drop_unmatched = true;
  check_equal_studies(files);
}

TEST_CASE("shared feature IDs are handled the same from memory and from files") {
  const TemporaryFile bacteria("#OTU ID,B,A,C\no1,2,1,3\no2,0,1,1\no3,4,0,1\n", "bacteria.csv");
  const TemporaryFile fungi("#OTU ID,A,B\no1,4,5\n", "fungi.csv");
  const TemporaryFile tree("((o1:1,o2:2):3,o3:4);");
  const TemporaryFile first("o1\tBacteria;A\no2\tBacteria;B\n");
  const TemporaryFile second("o1\tFungi;C\n");
  const TemporaryFile fasta(">o1\nA\n>o2\nC\n>o3\nG\n");
  StudyFiles files{.tables = {bacteria.path(), fungi.path()},
                   .tree = tree.path(),
                   .taxonomies = {first.path(), second.path()}};
  check_equal_studies(files);
  CHECK(read_study(files).tree.value().tip_ids() == Ids{"bacteria:o1", "bacteria:o2", "bacteria:o3"});
  files.taxonomies.pop_back();
  check_equal_errors(files, DiagnosticCode::shared_feature_ids, "taxonomies");
  files.sequences = fasta.path();
  check_equal_errors(files, DiagnosticCode::shared_feature_ids, "sequences");
  check_equal_errors({.tables = {bacteria.path()}, .taxonomies = {first.path(), second.path()}},
                     DiagnosticCode::conflicting_lineages, "taxonomies");
}

TEST_CASE("make_study sorts dense tables, and numbers them if they have no names") {
  const Study study = make_study({.tables = {{Ids{"b", "a"}, Ids{"y", "x"}, Matrix{{1, 2}, {3, 0}}},
                                             {{"a", "c", "b"}, {"x"}, Vector{{5, 6, 7}}}},
                                  .metadata = Metadata({"c", "b", "a"}, {{"group", {"u", "v", "w"}}})});
  CHECK(study.sample_ids() == Ids{"a", "b"});
  CHECK(study.feature_ids() == Ids{"table1:x", "table1:y", "table2:x"});
  CHECK(compute_relative_error(study.counts(), Matrix{{0, 3, 5}, {2, 1, 7}}) == 0);
  CHECK(study.metadata.column("group").cells == Ids{"w", "v"});
  CHECK_THAT(find_notice(study.notices, DiagnosticCode::samples_dropped, "tables"),
             contains("table 1 lacks: 'c'"));
}

TEST_CASE("make_study keeps one rank of stacked clades") {
  const Study study =
      make_study({.tables = {{{"s"}, {"k__A|p__Q", "k__A", "k__A|p__P"}, Matrix{{2, 3, 1}}}}});
  CHECK(study.feature_ids() == Ids{"P", "Q"});
  CHECK(compute_relative_error(study.counts(), Matrix{{1, 2}}) == 0);
  CHECK(study.taxonomy.value().lineages()[1] == Lineage{"A", "Q"});
  CHECK_THAT(find_notice(study.notices, DiagnosticCode::rank_selected, "tables"), contains("phylum"));
}

TEST_CASE("make_study rejects invalid tables and lists of the wrong size") {
  const FeatureTable valid({"s"}, {"x"}, Matrix::Ones(1, 1));
  CHECK_INPUT_ERROR(missing_input, "tables", make_study({}));
  CHECK_INPUT_ERROR(empty_input, "tables", make_study({.tables = {{Ids{"s"}, Ids{}, Matrix(1, 0)}}}));
  CHECK_INPUT_ERROR(missing_id, "tables", make_study({.tables = {{{"s"}, {""}, Matrix::Ones(1, 1)}}}));
  CHECK_THAT(CHECK_INPUT_ERROR(not_finite, "tables",
                               make_study({.tables = {{{"s"}, Ids{"x", "y"}, Matrix{{1, std::nan("")}}}}})),
             contains("feature 'y'"));
  CHECK_INPUT_ERROR(disjoint_ids, "metadata",
                    make_study({.tables = {valid}, .metadata = Metadata({"t"}, {})}));
  CHECK_INPUT_ERROR(size_mismatch, "table_names", make_study({.tables = {valid}, .table_names = {"a", "b"}}));
  CHECK_INPUT_ERROR(size_mismatch, "table_taxonomies",
                    make_study({.tables = {valid}, .table_taxonomies = {std::nullopt, std::nullopt}}));
  CHECK_INPUT_ERROR(size_mismatch, "source_names",
                    make_study({.tables = {valid}, .source_names = {.taxonomies = {"a"}}}));
}
