#include <cmath>

#include "support/catch.hpp"
#include "support/communities.hpp"
#include "support/implanted_studies.hpp"

using namespace lichen;
using namespace lichen::communities;

TEST_CASE("implanted effects are found at the false discovery rate, in every design") {
  const std::string_view name = GENERATE(from_range(implant_design_names.names));
  CAPTURE(name);
  RecoveryCounts counts;
  for (Seed seed = 0; seed < 30; ++seed) {
    const Study source = make_null_community(96, 120, seed);
    const ImplantedStudy study = ImplantGenerator(source, seed).generate(implant_design_names.parse(name));
    counts.add_result(study, run_differential_abundance(study.study, study.design));
  }
  CHECK(counts.get_power() > 0.4);
  CHECK(counts.get_false_discovery_rate() <= 0.07);
  CHECK(counts.get_effect_coverage() >= 0.9);
  CHECK(counts.get_null_coverage() >= 0.9);
}

TEST_CASE("p-values of features hold their level in unbalanced designs with unequal depths") {
  const auto analyse = [](const auto& get_trait, const auto& get_depth) {
    return measure_level(20, [&](Seed seed) {
      Study study = make_community(60, 60, seed, [&](Index i, Index) { return get_depth(i); });
      add_column(study, "trait", get_trait);
      DifferentialAbundanceResult result = run_differential_abundance(study, {.trait = "trait"});
      for (const Index j : result.rank_features()) REQUIRE(std::isfinite(result.features[j].low));
      return result;
    });
  };
  const auto get_minority = [](Index i) { return i < 10 ? "case" : "control"; };
  const auto get_skewed = [](Index i) { return std::exp(static_cast<double>(i) / 12); };
  CHECK(analyse(get_minority, [](Index i) { return i < 10 ? 0.05 : 1; }) <= 0.065);
  CHECK(analyse(get_minority, [](Index i) { return i < 10 ? 1 : 0.05; }) <= 0.065);
  CHECK(analyse(get_skewed, [&](Index i) { return 1 / std::sqrt(get_skewed(i)); }) <= 0.065);
  // Unequal groups alone must not make the test conservative.
  CHECK_THAT(analyse(get_minority, [](Index) { return 1.0; }), WithinAbs(0.045, 0.02));
}

TEST_CASE("an interaction is found, and holds its level with uneven visits and an effect of time") {
  const auto analyse = [](Seed seed, double slope) {
    const auto get_time = [](Index i) {
      return static_cast<double>(i % 4) + std::abs(std::sin(static_cast<double>(i)));
    };
    Study study = make_community(160, 45, seed, [&](Index i, Index j) {
      const double subject_effect =
          std::sin(static_cast<double>(1000 * seed + (i - i % 4) * (j + 1) * (j + 1)));
      const double interaction = j == 0 && i / 4 % 2 == 1 ? slope * get_time(i) : 0;
      return std::exp2(2 * subject_effect + (j % 3 == 1 ? -0.15 * std::pow(get_time(i), 2) : 0) +
                       interaction);
    });
    add_column(study, "arm", [](Index i) { return i / 4 % 2 == 1 ? "treated" : "control"; });
    add_column(study, "time", get_time);
    add_column(study, "subject", [](Index i) { return std::format("p{}", i / 4); });
    study = study.select_samples(find_indices(160, [](Index i) { return i % 16 != 7 && i % 24 != 6; }));
    return run_differential_abundance(study, {.trait = "arm", .interaction = "time"});
  };
  const DifferentialAbundanceResult result = analyse(0, 2);
  CHECK(result.contrasts[0].name == "treated vs control, per unit of time");
  CHECK(result.find_significant() == Indices{0});
  double sum = 0;
  for (Seed seed = 1; seed <= 12; ++seed) sum += analyse(seed, 2).features[0].log2_fold_change;
  CHECK_THAT(sum / 12, WithinAbs(2, 0.2));
  const double level = measure_level(25, [&](Seed seed) { return analyse(seed, 0); });
  CHECK(level <= 0.065);
  CHECK(level >= 0.015);
}
