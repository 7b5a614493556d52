#include "cli/commands.hpp"

namespace lichen::cli {

Command make_differential_abundance_command() {
  const auto settings = std::make_shared<Settings<DifferentialAbundanceOptions>>();
  StudyArguments& study = settings->study;
  return {
      .name = "differential-abundance",
      .purpose = "Which features differ? Fold changes and q-values for each feature and clade",
      .details =
          "features.tsv has a row for each feature. With a taxonomy, tree or sequences, clades.tsv lists "
          "the relatives that shift together. contrasts.tsv compares three or more groups two at a time.",
      .example =
          "lichen differential-abundance --table study/table.tsv --metadata study/metadata.tsv --trait group "
          "--taxonomy study/taxonomy.tsv --out differential",
      .required = study.bind_required(),
      .optional = study.bind_optional() + study.bind_interaction() +
                  exclude_option(bind_preparation(settings->options.preparation), "transform") +
                  Options{bind_option("reference", "LEVEL", "The group to compare the others with",
                                      settings->options.reference)},
      .run = [settings](const Job& job) {
        return run_analysis(job, settings->study, [&](const Study& samples) {
          return run_differential_abundance(samples, settings->study.design, settings->get_options(job));
        });
      }};
}

}  // namespace lichen::cli
