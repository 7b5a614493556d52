#include "cli/commands.hpp"

namespace lichen::cli {

Command make_train_command() {
  const auto settings = std::make_shared<Settings<TrainingOptions>>();
  StudyArguments& study = settings->study;
  TrainingOptions& options = settings->options;
  return {
      .name = "train",
      .purpose = "Can the trait be predicted? Trains lichen's most accurate model, with nothing to tune",
      .details =
          "An ensemble of Gaussian processes and trees, for classes or a number. It uses any covariates, "
          "tree and "
          "sequences. held_out.tsv has the out-of-fold predictions, and with --cohort, cohorts.tsv has the "
          "leave-one-cohort-out accuracy. model.lichen is for 'lichen predict', and holds no training "
          "sample. For "
          "values that are not abundances, use --transform none.",
      .example =
          "lichen train --table study/table.tsv --metadata study/metadata.tsv --trait group --out trained",
      .required = study.bind_required(),
      .optional =
          study.bind_optional() + bind_preparation(options.preparation) +
          Options{bind_option("folds", "K", "Folds that measure the accuracy. 0 only fits (default: up to 5)",
                              options.folds),
                  bind_option("permutations", "N", "For the p-value. 0 gives none", options.permutations)},
      .run = [settings](const Job& job) {
        return run_analysis(
            job, settings->study,
            [&](const Study& samples) {
              return train_model(samples, settings->study.design, settings->get_options(job));
            },
            [&](const TrainingResult& result, const std::filesystem::path& directory) {
              write_model_file(job, {result.fit, result.data.recipe}, directory);
            });
      }};
}

}  // namespace lichen::cli
