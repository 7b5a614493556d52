#include "cli/commands.hpp"

namespace lichen::cli {

Command make_lasso_command() {
  const auto settings = std::make_shared<Settings<LassoAnalysisOptions>>();
  StudyArguments& study = settings->study;
  LassoAnalysisOptions& options = settings->options;
  LassoOptions& lasso = options.lasso;
  return {
      .name = "lasso",
      .purpose = "Which few features, or groups of them, predict the trait? The sparse group lasso",
      .details =
          "A linear model for a number or groups, whose penalty is chosen by cross-validation. "
          "coefficients.tsv has the selected features, importance.tsv ranks them, and model.lichen is for "
          "'lichen predict'. Covariates have no penalty.",
      .example =
          "lichen lasso --table study/table.tsv --metadata study/metadata.tsv --trait trait --taxonomy "
          "study/taxonomy.tsv --group-by genus --out lasso",
      .required = study.bind_required(),
      .optional =
          study.bind_optional() + bind_preparation(options.preparation) + bind_grouping(options.grouping) +
          Options{
              bind_option("folds", "K", "Folds that choose the penalty. 0 gives the path only", lasso.folds),
              bind_option("l1-share", "X", "The fraction of the penalty on single features, and not groups",
                          lasso.l1_share),
              bind_option("path-length", "N", "The number of penalties", lasso.path_length),
              bind_option("penalty-ratio", "X",
                          "The last penalty over the first. 0 means 0.001, or 0.01 with no more samples than "
                          "features",
                          lasso.penalty_ratio),
              bind_flag("one-standard-error", "Choose the sparsest model within a standard error of the best",
                        lasso.one_standard_error)},
      .run = [settings](const Job& job) {
        return run_analysis(
            job, settings->study,
            [&](const Study& samples) {
              return run_lasso_analysis(samples, settings->study.design, settings->get_options(job));
            },
            [&](const LassoAnalysisResult& result, const std::filesystem::path& directory) {
              write_model_file(job, {result.fit, result.data.recipe}, directory);
            });
      }};
}

}  // namespace lichen::cli
