#include "cli/commands.hpp"

namespace lichen::cli {
namespace {

Options bind_forest(ForestAnalysisOptions& options) {
  ForestOptions& forest = options.forest;
  return {
      bind_option("trees", "N", "Trees in each forest", forest.trees),
      bind_option("folds", "K", "Folds of cross-validation. 0 fits only", options.folds),
      bind_option("candidates", "N",
                  "Random settings of mtry, split rule and node size to tune among. 0 does not tune",
                  options.candidate_count)
          .with_parameter("candidate_count"),
      bind_option("permutations", "N",
                  std::format("For the p-values. 0 gives none (default {}, or 0 with --folds 0)",
                              ForestAnalysisOptions::default_permutations),
                  options.permutations),
      bind_option("mtry", "N", "Features tried at each split. 0 means the square root of their number",
                  forest.mtry),
      bind_choice("split-rule", "How thresholds are chosen", forest.split_rule, split_rule_names),
      bind_option("node-size", "N", "Nodes this small are not split. 0 means 1 for groups and 5 for numbers",
                  forest.node_size),
      bind_option("max-depth", "N", "The depth of a tree. 0 means no limit", forest.max_depth),
      bind_option("sample-fraction", "X", "The fraction of samples that a tree draws",
                  forest.sample_fraction),
      bind_flag("without-replacement", "Draw them without replacement", forest.replace),
      bind_flag("balanced", "Draw as many of each class as of the smallest", forest.balanced),
      bind_choice("importance", "The score of a feature", options.importance, forest_score_names,
                  &options.rank_features),
      bind_choice("importance-test", "Its p-value", options.importance_test, score_test_names)
          .with_parameter("test"),
      bind_option("stability", "N", "Rank again N times, each without a tenth of the samples",
                  options.stability_replicate_count)
          .with_parameter("stability_replicate_count"),
      bind_flag("agreement", "Compare the rankings of all scores and transforms", options.check_agreement),
      bind_flag("error-rates", "Check LeDell's interval and DeLong's test on permuted labels",
                options.check_error_rates)
          .with_parameter("check_error_rates")};
}

}  // namespace

Command make_forest_command() {
  const auto settings = std::make_shared<Settings<ForestAnalysisOptions>>();
  StudyArguments& study = settings->study;
  ForestAnalysisOptions& options = settings->options;
  return {
      .name = "forest",
      .purpose = "Can the trait be predicted, and by which taxa? A random forest with a permutation test",
      .details =
          "The trait is a number or has any number of groups. importance.tsv ranks and tests the features, "
          "held_out.tsv has cross-validated predictions, and model.lichen is for 'lichen predict'. The "
          "permutations take nearly all the time.",
      .example =
          "lichen forest --table study/table.tsv --metadata study/metadata.tsv --trait group --permutations "
          "99 --out forest",
      .required = study.bind_required(),
      .optional = study.bind_optional() + bind_preparation(options.preparation) +
                  bind_grouping(options.grouping) + bind_forest(options),
      .run = [settings](const Job& job) {
        return run_analysis(
            job, settings->study,
            [&](const Study& samples) {
              return run_forest_analysis(samples, settings->study.design, settings->get_options(job));
            },
            [&](const ForestAnalysisResult& result, const std::filesystem::path& directory) {
              write_model_file(job, {result.fit, result.data.recipe}, directory);
            });
      }};
}

}  // namespace lichen::cli
