#include "cli/commands.hpp"

namespace lichen::cli {
namespace {

struct PredictionSettings : Settings<PredictionOptions> {
  std::filesystem::path model;
};

}  // namespace

Command make_predict_command() {
  const auto settings = std::make_shared<PredictionSettings>();
  StudyArguments& study = settings->study;
  PredictionOptions& options = settings->options;
  return {
      .name = "predict",
      .purpose = "Predict new samples from the model that train or another command saved",
      .details =
          "The new table is matched to the model's features and prepared as in training. predictions.tsv has "
          "a row for each sample, and --trait scores them. The example takes the model from that of 'lichen "
          "forest'.",
      .example = "lichen predict --model forest/model.lichen --table study/table.tsv --out predicted",
      .required =
          Options{bind_option("model", "FILE", "The model.lichen that a command wrote", settings->model)} +
          study.bind_only({"table"}),
      .optional = study.bind_only({"metadata"}) +
                  Options{bind_option("trait", "COL", "The metadata column to score the predictions against",
                                      study.design.trait),
                          bind_option("taxonomy", "FILE",
                                      "Matches features by lineage, if the model was trained with a taxonomy",
                                      study.files.taxonomies)
                              .with_parameter("taxonomies"),
                          bind_option("seqs", "FILE",
                                      "Matches features by sequence, if the model was trained with sequences",
                                      study.files.sequences)
                              .with_parameter("sequences"),
                          bind_option("step", "N",
                                      "For a lasso, the step of path.tsv to use (default: the chosen one)",
                                      options.step)} +
                  study.bind_only({"alphabet", "drop-unmatched", "subject", "where", "by"}),
      .run = [settings](const Job& job) {
        require(std::filesystem::exists(settings->model), DiagnosticCode::unreadable_file, "model",
                "the model {} does not exist. analyze and gp write one only with --save-model",
                settings->model.string());
        const SavedModel model = detail::read_model_file(settings->model);
        settings->study.files.expected_features = model.study_recipe().known_ids();
        settings->options.design = settings->study.design;
        return run_analysis(job, settings->study, [&](const Study& samples) {
          return run_prediction(model, samples, settings->options);
        });
      }};
}

}  // namespace lichen::cli
