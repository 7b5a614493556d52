#include "cli/commands.hpp"

namespace lichen::cli {

Command make_analyze_command() {
  const auto settings = std::make_shared<Settings<AnalysisOptions>>();
  StudyArguments& study = settings->study;
  AnalysisOptions& options = settings->options;
  return {.name = "analyze",
          .purpose = "Run every analysis that the files and the trait allow, and write report.html",
          .details =
              "Start here. It runs mmd, diversity, differential-abundance, train, gp and forest, each into a "
              "directory of "
              "that name, and explains their results in report.html, with figures and a methods section. "
              "Sequences, a "
              "tree and a taxonomy are optional, and each adds to what it can say.",
          .example =
              "lichen analyze --table study/table.tsv --metadata study/metadata.tsv --trait group --seqs "
              "study/seqs.fasta --tree study/tree.nwk --taxonomy study/taxonomy.tsv --out results",
          .required = study.bind_required(),
          .optional =
              study.bind_optional() + study.bind_interaction() + bind_preparation(options.preparation) +
              Options{bind_kernel_names(options.kernels),
                      bind_option("reference", "LEVEL", "The group that fold changes are relative to",
                                  options.reference),
                      bind_flag("save-model", "Write each model.lichen. That of gp holds the training table",
                                settings->saves_model)} +
              bind_grouping(options.grouping),
          .run = [settings](const Job& job) {
            return run_analysis(
                job, settings->study,
                [&](const Study& samples) {
                  return analyze_study(samples, settings->study.design, settings->get_options(job));
                },
                [&](const StudyAnalysisResult& result, const std::filesystem::path& directory) {
                  for_each_analysis(result, [&](AnalysisKind kind, const auto& analysis) {
                    job.write_result(analysis_directories[kind], summarise_result(job, analysis),
                                     directory / analysis_directories[kind]);
                  });
                  if (settings->saves_model && result.training)
                    write_model_file(job, {result.training->fit, result.training->data.recipe},
                                     directory / "train");
                  if (settings->saves_model && result.gp)
                    write_model_file(job, make_saved_model(*result.gp), directory / "gp");
                  if (settings->saves_model && result.forest)
                    write_model_file(job, {result.forest->fit, result.forest->data.recipe},
                                     directory / "forest");
                });
          }};
}

}  // namespace lichen::cli
