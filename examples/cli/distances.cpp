#include <lichen/io/sequences.hpp>

#include "cli/commands.hpp"

namespace lichen::cli {
namespace {

/// The sequences of the table's features or, without a table, all of them.
Sequences read_input_sequences(const StudyFiles& files, Notices& notices) {
  if (files.tables.empty()) {
    require(!files.sequences.empty(), DiagnosticCode::missing_input, "sequences",
            "give the sequences with --seqs");
    return read_sequences(files.sequences, files.alphabet, notices);
  }
  const Study study = read_study(files);
  notices = study.notices;
  return study.sequences();
}

}  // namespace

Command make_similarity_command() {
  const auto settings = std::make_shared<Settings<SimilarityAnalysisOptions>>();
  StudyArguments& study = settings->study;
  SimilarityAnalysisOptions& options = settings->options;
  return {.name = "similarity",
          .purpose = "How similar are the sequences? Writes a string kernel's similarity matrix",
          .details =
              "Sequences are similar if they share K-mers. similarity.tsv has a row and a column "
              "for each, and runs from 0 to 1 unless --raw is given.",
          .example = "lichen similarity --seqs study/seqs.fasta --kernel mismatch:7:1 --out similarity",
          .required = {},
          .optional =
              study.bind_only({"table", "seqs", "alphabet", "drop-unmatched"}) +
              Options{bind_option("kernel", "SPEC", "spectrum:K, mismatch:K:M or gappy:K:G", options.kernel),
                      bind_flag("raw", "Do not scale to a unit diagonal", options.normalise)},
          .run = [settings](const Job& job) {
            Notices notices;
            SimilarityAnalysisResult result = run_similarity_analysis(
                read_input_sequences(settings->study.files, notices), settings->options);
            result.notices.insert_range(result.notices.begin(), notices);
            job.output.write_file("similarity.tsv", [&](std::ostream& out) {
              write_matrix(out, result.ids, result.similarity);
            });
            return summarise_result(job, result);
          }};
}

Command make_unifrac_command() {
  const auto settings = std::make_shared<Settings<UniFracAnalysisOptions>>();
  StudyArguments& study = settings->study;
  UniFracAnalysisOptions& options = settings->options;
  return {
      .name = "unifrac",
      .purpose = "How far apart are the samples on the tree? Writes UniFrac distances",
      .details =
          "distance.tsv has a row and a column for each sample. The unweighted distance compares which "
          "branches are present, and the weighted ones how many reads lie on each.",
      .example =
          "lichen unifrac --table study/table.tsv --tree study/tree.nwk --metric weighted-normalized --out "
          "unifrac",
      .required = study.bind_only({"table", "tree"}),
      .optional =
          Options{bind_choice("metric", "The distance", options.metric, unifrac_metric_names)} +
          study.bind_only({"metadata", "seqs", "midpoint-root", "drop-unmatched", "where"}) +
          select_options(bind_preparation(options.preparation), {"min-prevalence", "min-abundance", "depth"}),
      .run = [settings](const Job& job) {
        const UniFracAnalysisResult result =
            run_unifrac_analysis(settings->study.read_selected_study(), settings->get_options(job));
        job.output.write_file("distance.tsv",
                              [&](std::ostream& out) { write_matrix(out, result.ids, result.distances); });
        return summarise_result(job, result);
      }};
}

}  // namespace lichen::cli
