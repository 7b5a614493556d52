#include "cli/commands.hpp"

namespace lichen::cli {
namespace {

Options bind_rate(GpAnalysisOptions& options) {
  const auto assign_importance = [&](const Values& values) {
    require(values[0] == "rate" || values[0] == "none", DiagnosticCode::unknown_name, "importance",
            "--importance takes rate or none, not '{}'", values[0]);
    options.rank_features = values[0] == "rate";
  };
  RateRankingOptions& rate = options.rate;
  Option given = bind_option("given", "ID",
                             "A feature already found: rank the rest as if it had no effect. May be repeated",
                             rate.given);
  given.form = Option::Form::repeated;  // An ID may contain commas.
  return {
      {"importance", "NAME", "rate or none", assign_importance, options.rank_features ? "rate" : "none"},
      bind_choice("projection",
                  "Rank by the published RATE, with this map from the fitted function to effects",
                  rate.projection, projection_names),
      bind_choice("divergence", "Rank by the published RATE, with its quadratic term or the whole divergence",
                  rate.divergence, divergence_names),
      given,
      bind_flag("no-size-correction", "Do not divide a group's score by its size", rate.correct_for_size)};
}

}  // namespace

Command make_gp_command() {
  const auto settings = std::make_shared<Settings<GpAnalysisOptions>>();
  StudyArguments& study = settings->study;
  GpAnalysisOptions& options = settings->options;
  return {
      .name = "gp",
      .purpose =
          "Can the trait be predicted, by which features, and do similar sequences have similar effects? "
          "Gaussian "
          "processes",
      .details =
          "The trait is a number or has groups. kernels.tsv has the evidence for each kernel, "
          "importance.tsv ranks the features, held_out.tsv has cross-validated predictions, and --save-model "
          "writes a model for 'lichen predict'.",
      .example =
          "lichen gp --table study/table.tsv --metadata study/metadata.tsv --trait trait --seqs "
          "study/seqs.fasta --out gp",
      .required = study.bind_required(),
      .optional =
          study.bind_optional() + bind_preparation(options.preparation) +
          Options{
              bind_kernel_names(options.kernels),
              bind_flag("save-model", "Write model.lichen, which holds training samples",
                        settings->saves_model),
              bind_option("permutations", "N", "For the p-values of the model and of the features",
                          options.permutations),
              bind_option("inducing", "M", "Fit a sparse model with this many inducing points. 0 is exact",
                          options.gp.inducing),
              bind_option("max-iterations", "N", "Of each search for hyperparameters",
                          options.gp.max_iterations),
              bind_option("restarts", "N", "More searches, from random starts", options.gp.restarts),
              bind_option(
                  "folds", "K",
                  std::format("Folds for out-of-fold predictions. 0 gives none (default 5 up to {} samples)",
                              options.max_cross_validated_samples),
                  options.folds)} +
          bind_grouping(options.grouping) + bind_rate(options),
      .run = [settings](const Job& job) {
        return run_analysis(
            job, settings->study,
            [&](const Study& samples) {
              return run_gp_analysis(samples, settings->study.design, settings->get_options(job));
            },
            [&](const GpAnalysisResult& result, const std::filesystem::path& directory) {
              if (settings->saves_model) write_model_file(job, make_saved_model(result), directory);
            });
      }};
}

}  // namespace lichen::cli
