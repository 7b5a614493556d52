#include <lichen/analysis/overview.hpp>
#include <lichen/report/overview.hpp>
#include <lichen/report/page.hpp>

#include "support/catch.hpp"

using namespace lichen;
using namespace lichen::detail::report;

namespace {

/// Four subjects in two arms at three visits. Sample i has 10 (i + 1) reads of 'f0', 50 of 'f1' and the rest
/// of 1,000 in 'f2'. Only sample 0 has 'rare', at the expense of 'f2'.
Study make_visit_study(const std::string& time_column, const Ids& visits) {
  Ids samples;
  std::vector<Metadata::Column> columns{{"arm", {}}, {"subject", {}}, {time_column, {}}};
  Matrix counts(12, 4);
  for (Index i = 0; i < 12; ++i) {
    samples.push_back(std::format("secret{}", i));
    columns[0].cells.emplace_back(i < 6 ? "a" : "b");
    columns[1].cells.push_back(std::format("p{}", i / 3));
    columns[2].cells.push_back(visits[i % std::ssize(visits)]);
    const double first = 10 * static_cast<double>(i + 1);
    const double rare = i == 0 ? 100 : 0;
    counts.row(i) << first, 50, 950 - first - rare, rare;
  }
  return {{FeatureTable(samples, {"f0", "f1", "f2", "rare"}, counts)}, Metadata(samples, columns)};
}

CommunityOverview describe_visits(const Study& study, const Ids& features = {}) {
  return describe_communities(
      study, prepare(study, {.trait = "arm", .subjects = "subject"}, {.min_prevalence = 0.5}), features);
}

}  // namespace

TEST_CASE("a composition counts all reads, and sums features by genus") {
  Study study = make_visit_study("site", {"x"});
  const Composition features = describe_visits(study).compositions[0];
  CHECK(features.taxa == Ids{"f2", "f0", "f1", "rare"});
  CHECK_THAT(features.abundances(0, 3), WithinRel(0.1, 1e-12));

  const auto make_lineage = [](const char* genus) {
    return Lineage{"Bacteria", "", "", "", "Family", genus};
  };
  study.taxonomy.emplace(Ids{"f0", "f1", "f2", "rare"}, std::vector{make_lineage("G"), make_lineage("G"),
                                                                    make_lineage("H"), make_lineage("")});
  const CommunityOverview overview = describe_visits(study);
  CHECK(overview.compositions[0].taxa == Ids{"H", "G", "unclassified Family"});
  CHECK_THAT(overview.compositions[0].abundances(11, 1), WithinRel(0.17, 1e-12));
  CHECK_FALSE(overview.time_course);
  CHECK(make_tables(overview).at(0).count_rows() == 36);
  CHECK_THAT(make_overview_section(overview).markup, contains("a (n = 6)") && !contains("secret"));
}

TEST_CASE("a time course averages each subject first, and skips samples without a time") {
  const TimeCourse course =
      *describe_visits(make_visit_study("StudyDay", {"10", "2", "2", "10", "2", "NA"}), {"f0"}).time_course;
  CHECK(course.times.names == Ids{"2", "10"});
  REQUIRE(course.points.size() == 4);
  // In arm a on day 2, p0 has 2% and 3%, and p1 has 5%.
  CHECK(course.points[0].subject_count == 2);
  CHECK_THAT(course.points[0].mean, WithinRel(0.0375, 1e-12));
  CHECK_THAT(course.points[0].standard_error, WithinRel(0.0125, 1e-12));
}

TEST_CASE("a time column is found by its name, and its levels are put in order of time") {
  const Ids visits{"week10", "week2", "Prior"};
  CHECK(describe_visits(make_visit_study("visit", {"week10", "week2", "pre"})).time_course->times.names ==
        Ids{"pre", "week2", "week10"});
  CHECK_FALSE(describe_visits(make_visit_study("dosage", visits)).time_course);
  CHECK_FALSE(describe_visits(make_visit_study("age", {"30", "30", "30", "41", "41", "41"})).time_course);
  CHECK_INPUT_ERROR(unknown_name, "features", describe_visits(make_visit_study("visit", visits), {"f9"}));
}

TEST_CASE("intervals of a number have about equal frequency, and keep ties together") {
  const Study study =
      make_visit_study("dose", {"1.5", "1.5", "1.5", "1.5", "1.5", "2", "3", "4", "5", "6", "7", "8"});
  const SampleClasses classes =
      describe_communities(study, prepare(study, {.trait = "dose", .subjects = IndependentSamples{}})).groups;
  CHECK(classes.names == Ids{"1.5", "2", "3 to 5", "6 to 8"});
  CHECK(classes.means == std::vector{1.5, 2.0, 4.0, 7.0});
}

TEST_CASE("each figure of a page is a complete SVG document, in which users' text stays text") {
  const std::string name = "</svg></figure><figure data-file=\"../x\">\x01\xff";
  const Html picture = draw_bars({{name, 1}}, "Score", {name});
  const Html figures = make_figure(picture, name, "scores") + make_figure(picture, "", "scores");
  const std::vector<ResultFigure> files = extract_figures(make_page(name, move_figures(figures, "mmd")));
  REQUIRE(files.size() == 2);
  CHECK(files[0].name == "mmd/scores");
  CHECK(files[1].name == "mmd/scores-2");
  const std::string& svg = files[0].svg;
  CHECK(svg.starts_with("<svg xmlns=\"http://www.w3.org/2000/svg\""));
  CHECK(svg.find("</svg>") + 7 == svg.size());
  CHECK_THAT(svg, contains(">Score</text>") && contains("\uFFFD\uFFFD"));
  CHECK(svg.find_first_of("\x01\xff") == std::string::npos);
}

TEST_CASE("wrapped text keeps every character and its width") {
  for (const std::string text : {"Achromobacter_xylosoxidans_subsp_xylosoxidans_1399",
                                 "乳酸杆菌属的一个尚未命名的菌株", "WWWWWWWWWWWW"}) {
    const svg::TextBlock block(text, 100);
    CHECK(block.lines.size() > 1);
    CHECK(block.width <= 100 + svg::font_size);
    CHECK(std::ranges::fold_left(block.lines, std::string(), std::plus{}) == text);
  }
}

TEST_CASE("shortened names keep the taxon") {
  const std::string family = "d__Bacteria;p__Firmicutes_A;c__Clostridia;o__Lachnospirales;f__Lachnospiraceae";
  CHECK(abbreviate_id(family + ";g__Blautia_A") == "Blautia_A");
  CHECK(abbreviate_id(family + ";g__CAG-81") == "CAG-81");
  CHECK(abbreviate_id(family + "; g__Blautia; s__obeum") == "Blautia obeum");
  CHECK(abbreviate_id(family + ";g__Blautia;OTU12") == "Blautia OTU12");
  for (const std::string rest : {";g__", ";__;__", ";g__uncultured;s__uncultured_bacterium", ";Other"})
    CHECK(abbreviate_id(family + rest) == "unclassified Lachnospiraceae");
  CHECK(abbreviate_id("k__Bacteria.p__Firmicutes.c__Bacilli.g__Lactobacillus") == "Lactobacillus");
  CHECK(abbreviate_id("Pseudomonas_aeruginosa_1") == "Pseudomonas_aeruginosa_1");
  CHECK(ReportOptions{}.format_message("Excluded '" + family + ";g__Erysipelatoclostridium_A'.") ==
        "Excluded 'Erysipelatoclostridium_A'.");
}

TEST_CASE("the methods state every selection, exclusion, filter and adjustment, and name no sample") {
  const Study study = make_visit_study("dose", {"1.5", "2.5", "NA", "4.5", "0.5", "3.5", "9.5"});
  const Dataset data = prepare(
      study, {.trait = "arm", .covariates = {"dose"}, .subjects = "subject", .where = {"subject!=p3"}},
      {.min_prevalence = 0.5, .depth = Depth::fixed(500), .transform = Transform::clr, .seed = 7});
  CHECK_THAT(describe_methods(data, {}),
             contains("seed 7") && contains("We selected the 9 of 12 samples with 'subject!=p3'.") &&
                 contains("We excluded 1 sample with no value for 'dose'.") && contains("3 of 4 features") &&
                 contains("at least 50% of samples") && contains("adjusted for 'dose'") &&
                 contains("each 'subject' as one of 3 subjects") && contains("rarefied to 500 reads") &&
                 contains("centred log-ratios") && !contains("secret"));
}
