#include "cli/commands.hpp"

namespace lichen::cli {

Command make_diversity_command() {
  const auto settings = std::make_shared<Settings<DiversityOptions>>();
  StudyArguments& study = settings->study;
  DiversityOptions& options = settings->options;
  return {.name = "diversity",
          .purpose = "Does alpha diversity differ between the groups, or change with a number?",
          .details =
              "diversity.tsv has each sample's observed features, Shannon and Simpson indices and, with a "
              "tree, Faith's phylogenetic diversity. diversity_tests.tsv has their permutation tests.",
          .example =
              "lichen diversity --table study/table.tsv --metadata study/metadata.tsv --trait group "
              "--tree study/tree.nwk --out diversity",
          .required = study.bind_required(),
          .optional = study.bind_optional() + study.bind_interaction() +
                      exclude_option(bind_preparation(options.preparation), "transform") +
                      Options{bind_option("permutations", "N", "Random permutations", options.permutations)},
          .run = [settings](const Job& job) {
            return run_analysis(job, settings->study, [&](const Study& samples) {
              return run_diversity_analysis(samples, settings->study.design, settings->get_options(job));
            });
          }};
}

}  // namespace lichen::cli
