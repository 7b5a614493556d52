#include <format>

#include <lichen/data/transform.hpp>
#include <lichen/io/study.hpp>
#include <lichen/kernel/unifrac.hpp>
#include <lichen/simulate/dirichlet_fit.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/matrices.hpp"
#include "support/shared.hpp"

using namespace lichen;

namespace {

Study read_study_with_tree(const std::string& name) {
  return read_study({.tables = {get_input_path("clean/table.tsv")}, .tree = get_input_path(name)});
}

Matrix compute_unifrac(const Study& study, UniFracMetric metric = UniFracMetric::weighted_normalized) {
  return UniFrac(*study.tree, study.tree_table().feature_ids(), metric)
      .distances(study.tree_table().values());
}

}  // namespace

TEST_CASE("every variant of the tree gives the distances of the clean tree") {
  for (const char* variant : {"quoted-labels", "support-values", "scientific", "polytomy", "extra-tips",
                              "rotated", "root-length-zero"}) {
    const Study study = read_study_with_tree(std::format("same/tree--{}.nwk", variant));
    CHECK(study.notices.empty());
    for (const UniFracMetric metric : {UniFracMetric::unweighted, UniFracMetric::weighted_normalized}) {
      CHECK(compute_relative_error(compute_unifrac(study, metric),
                                   compute_unifrac(read_study_with_tree("clean/tree.nwk"), metric)) < 1e-14);
    }
  }
}

TEST_CASE("tree variants with their own rule follow it, with a notice") {
  const Study clean = read_study_with_tree("clean/tree.nwk");
  for (const auto& [variant, code] : {std::pair{"root-length", DiagnosticCode::root_length_ignored},
                                      {"one-length-missing", DiagnosticCode::missing_branch_length}}) {
    const Study study = read_study_with_tree(std::format("rules/tree--{}.nwk", variant));
    CHECK_THAT(find_notice(study.notices, code, "tree"), contains(variant));
    CHECK(compute_unifrac(study) == compute_unifrac(clean));
  }
  const Study negative = read_study_with_tree("rules/tree--negative-length.nwk");
  CHECK_THAT(find_notice(negative.notices, DiagnosticCode::negative_branch_length, "tree"),
             contains("1 negative"));
  CHECK(negative.tree->length(negative.tree->find_tips({"ASV_8"})[0]) == 0);

  const Study unrooted = read_study_with_tree("rules/tree--unrooted.nwk");
  CHECK_THAT(find_notice(unrooted.notices, DiagnosticCode::unrooted_tree, "tree"), contains("3 branches"));
  CHECK(compute_relative_error(compute_unifrac(unrooted, UniFracMetric::weighted),
                               compute_unifrac(clean, UniFracMetric::weighted)) < 1e-14);
  const auto compute_midpoint_unifrac = [](const std::string& name) {
    return compute_unifrac(read_study({.tables = {get_input_path("clean/table.tsv")},
                                       .tree = get_input_path(name),
                                       .midpoint_root = true}));
  };
  CHECK(compute_relative_error(compute_midpoint_unifrac("rules/tree--unrooted.nwk"),
                               compute_midpoint_unifrac("clean/tree.nwk")) < 1e-14);
}

TEST_CASE("a malformed or unmatched tree throws") {
  CHECK_THAT(
      CHECK_INPUT_ERROR(unmatched_ids, "tree", read_study_with_tree("reject/tree--feature-missing.nwk")),
      contains("no tip for 1 feature: 'ASV_3'"));
  CHECK_THAT(
      CHECK_INPUT_ERROR(unclosed_delimiter, "tree", read_study_with_tree("reject/tree--unbalanced.nwk")),
      contains("after 'ASV_8'"));
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_number, "tree", read_study_with_tree("reject/tree--nan-length.nwk")),
             contains("after 'ASV_4'"));
  const Study dropped = read_study({.tables = {get_input_path("clean/table.tsv")},
                                    .tree = get_input_path("reject/tree--feature-missing.nwk"),
                                    .drop_unmatched = true});
  CHECK(dropped.tree_table().feature_ids().size() == 7);
}

TEST_CASE("a tree determines the orientation of a table") {
  const TemporaryFile table("x,a,b\ns1,1,2\ns2,0,4\ns3,5,0\n");
  const TemporaryFile tree("\xEF\xBB\xBF(a:1,\r\nb:2);\r\n");
  CHECK(read_study({.tables = {table.path()}, .tree = tree.path()}).feature_ids() == Ids{"a", "b"});
}

TEST_CASE("a tree of one of several tables is joined to that table") {
  const TemporaryFile bacteria("#OTU ID\ts1\ts2\no1\t1\t0\no2\t0\t1\no3\t1\t1\n", "bacteria.tsv");
  const TemporaryFile tree("((o1:1,o2:2):3,o3:4);");
  for (const char* rows : {"f1\t5\t6\nf2\t0\t9\n", "o1\t5\t6\no2\t0\t9\n"}) {
    const TemporaryFile fungi(std::format("#OTU ID\ts1\ts2\n{}", rows), "fungi.tsv");
    const Study study = read_study({.tables = {fungi.path(), bacteria.path()}, .tree = tree.path()});
    CHECK_THAT(find_notice(study.notices, DiagnosticCode::table_not_in_tree, "tree"), contains("fungi.tsv"));
    CHECK(study.feature_ids().size() == 5);
    CHECK(compute_unifrac(study, UniFracMetric::unweighted)(0, 1) == 0.3);
  }
  const TemporaryFile same_ids("#OTU ID\ts1\ts2\no1\t1\t0\no2\t0\t1\no3\t1\t7\n", "twin.tsv");
  CHECK_INPUT_ERROR(shared_feature_ids, "tree",
                    read_study({.tables = {same_ids.path(), bacteria.path()}, .tree = tree.path()}));
}

TEST_CASE("the FAME distances match scikit-bio, from counts or proportions", "[shared]") {
  const Study study = read_study({.tables = {get_shared_path("data/fame/bacterial_table.tsv"),
                                             get_shared_path("data/fame/fungal_table.tsv")},
                                  .tree = get_shared_path("data/fame/tree.nwk")});
  const FeatureTable table = study.tree_table();
  for (const std::string_view name : unifrac_metric_names.names) {
    const auto rows = read_reference_rows(std::format("fame_unifrac_{}.tsv", name));
    REQUIRE(rows.size() == 107);
    Matrix expected(107, 107);
    for (Index i = 0; i < 107; ++i) {
      REQUIRE(rows[i][0] == table.sample_ids()[i]);
      for (Index j = 0; j < 107; ++j) expected(i, j) = *parse_number(rows[i][j + 1]);
    }
    const UniFrac unifrac(*study.tree, table.feature_ids(), unifrac_metric_names.parse(name));
    const Matrix distances = unifrac.distances(table.values());
    CHECK((distances - expected).cwiseAbs().maxCoeff() < 1e-9);
    CHECK(compute_relative_error(unifrac.distances(relative_abundance(table.values())), distances) < 1e-13);
  }
}

TEST_CASE("the FAME concentrations match the published values", "[shared]") {
  const Study study = read_study({.tables = {get_shared_path("data/fame/bacterial_table.tsv")}});
  const Vector fitted = fit_dirichlet_multinomial(study.counts()).concentrations;
  const IdIndex features(study.tables[0].feature_ids(), "feature");
  const auto rows = read_reference_rows("fame_dirichlet_alphas.csv");
  REQUIRE(rows.size() == 1147);
  CHECK((fitted.array() > 0).count() == 1147);
  double max_error = 0;
  for (const auto& row : rows) {
    const std::size_t comma = row[0].find(',');
    max_error = std::max(max_error, std::abs(fitted[features.find(row[0].substr(0, comma))] /
                                                 *parse_number(row[0].substr(comma + 1)) -
                                             1));
  }
  CHECK(max_error < 1e-6);
}
