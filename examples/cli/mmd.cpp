#include <lichen/io/distances.hpp>

#include "cli/commands.hpp"

namespace lichen::cli {

Command make_mmd_command() {
  const auto settings = std::make_shared<Settings<KernelTestOptions>>();
  StudyArguments& study = settings->study;
  KernelTestOptions& options = settings->options;
  const auto distance_file = std::make_shared<std::filesystem::path>();
  return {
      .name = "mmd",
      .purpose =
          "Do the groups differ, or does the community change with a number? A kernel permutation test",
      .details =
          "It tries every kernel, or measure of similarity, that the files allow, and gives one p-value that "
          "allows for them all. kernels.tsv has each one's result and PERMANOVA R2, terms.tsv the trait and "
          "each "
          "covariate, dispersion.tsv the tests of dispersion, and ordination.tsv the principal coordinates. "
          "pairs.tsv compares 3 to 12 groups two at a time.",
      .example =
          "lichen mmd --table study/table.tsv --metadata study/metadata.tsv --trait group --seqs "
          "study/seqs.fasta --out mmd",
      .required = study.bind_required(),
      .optional = study.bind_optional() + study.bind_interaction() + bind_preparation(options.preparation) +
                  Options{bind_kernel_names(options.kernels, "bray-curtis, jaccard, aitchison, rank, "),
                          bind_option("distances", "FILE",
                                      "Your own distance matrix, with sample IDs on its rows and columns. It "
                                      "replaces the default kernels",
                                      *distance_file),
                          bind_option("permutations", "N", "Random permutations", options.permutations),
                          bind_flag("unbiased", "Use the unbiased squared MMD", options.unbiased)},
      .run = [settings, distance_file](const Job& job) {
        KernelTestOptions resolved = settings->get_options(job);
        if (!distance_file->empty()) resolved.distances = read_distances(*distance_file);
        resolved.drop_unmatched = settings->study.files.drop_unmatched;
        return run_analysis(job, settings->study, [&](const Study& samples) {
          return run_kernel_test(samples, settings->study.design, resolved);
        });
      }};
}

}  // namespace lichen::cli
