#include <lichen/forest/tuning.hpp>
#include <lichen/hypothesis/classifier_study.hpp>
#include <lichen/importance/forest_scores.hpp>
#include <lichen/io/study.hpp>

#include "support/catch.hpp"
#include "support/shared.hpp"

// Reproduces the results of Ish-Horowicz (2022), chapter 3.

using namespace lichen;

namespace {

Dataset read_fame_dataset(const std::string& kingdom, const std::string& trait, Preparation preparation) {
  const Study study = read_study({.tables = {get_shared_path("data/fame/" + kingdom + "_table.tsv")},
                                  .metadata = get_shared_path("data/fame/metadata.tsv"),
                                  .taxonomies = {get_shared_path("data/fame/" + kingdom + "_taxonomy.tsv")}});
  preparation.rank = kingdom == "fungal" ? Rank::species : Rank::genus;
  preparation.min_prevalence = 0.2;
  preparation.min_abundance = 1e-4;
  return prepare_for_classifier(study, {.trait = trait}, preparation);
}

const Preparation unrarefied{.depth = Depth::none(), .transform = Transform::log1p};

}  // namespace

TEST_CASE("the forest test reproduces table 3.4", "[shared]") {
  const auto [trait, kingdom, is_significant, ranger_auc] =
      GENERATE(table<std::string, std::string, bool, double>({{"disease", "bacterial", true, 0.74},
                                                              {"disease", "fungal", true, 0.81},
                                                              {"fungal_disease", "bacterial", false, 0.54},
                                                              {"fungal_disease", "fungal", true, 0.74},
                                                              {"exacerbation", "bacterial", false, 0.37},
                                                              {"exacerbation", "fungal", false, 0.57}}));
  CAPTURE(trait, kingdom);
  for (const Preparation& preparation : {unrarefied, Preparation{}}) {
    const Dataset data = read_fame_dataset(kingdom, trait, preparation);
    CHECK((classifier_test(RandomForest({.trees = 200}), data, {.permutations = 99}).p_value() <= 0.05) ==
          is_significant);
  }
  // ranger's AUC is for one fold assignment, and assignments differ by a few hundredths.
  const Dataset data = read_fame_dataset(kingdom, trait, unrarefied);
  double mean_auc = 0;
  for (Seed seed = 1; seed <= 4; ++seed)
    mean_auc +=
        cross_validate(TunedForest({.trees = 100, .seed = seed}), data.x, outcome_of(data), {.seed = seed})
            .score /
        4;
  CHECK_THAT(mean_auc, WithinAbs(ranger_auc, 0.1));
}

TEST_CASE("the four known pathogens rank highest for fungal disease", "[shared]") {
  const Dataset data = read_fame_dataset("fungal", "fungal_disease", unrarefied);
  for (const std::string_view score : forest_score_names.names) {
    const Indices order = rising_order(-compute_forest_importance(
        data.x, outcome_of(data), {forest_score_names.parse(score), {.trees = 2000}}));
    const auto format_top_features = [&](std::size_t count) {
      return format_quoted_list(select(data.study.feature_ids(), order), count);
    };
    for (const char* species : {"dermatitidis", "fumigatus", "albicans"})
      CHECK_THAT(format_top_features(4), contains(species));
    // ranger also ranks it fifth by corrected impurity, and eighth by impurity and by permutation.
    CHECK_THAT(format_top_features(score == "corrected" ? 6 : 10), contains("boydii"));
  }
}
