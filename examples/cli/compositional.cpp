#include "cli/commands.hpp"

namespace lichen::cli {
namespace {

struct CompositionalSettings : Settings<CompositionalAnalysisOptions> {
  CompositionalColumns columns;

  Options bind_model() {
    const auto assign_scans = [this](const Values& values) {
      if (values[0] != "auto") options.regression.scan_count = parse_value<Index>("scans", values[0]);
    };
    return {
        {"response-table", "FILE",
         "The responses, such as metabolites, with samples in rows or in columns. Values may be missing",
         [this](const Values& values) { columns.response_table = read_metadata(values[0]); }},
        bind_option(
            "responses", "A,B",
            "The numeric columns to explain, of --response-table (default all) or else of the metadata. "
            "'m*' means all that begin with m",
            columns.responses),
        bind_choice("response-transform", "Of each column of --response-table", options.response_transform,
                    response_transform_names),
        bind_flag("joint",
                  "Fit all responses in one model, in which each link depends on the other responses",
                  options.is_joint)
            .with_parameter("is_joint"),
        bind_option("covariates", "A,B", "Columns that, like the taxa, may or may not act on each response",
                    columns.covariates),
        bind_option("adjust", "A,B", "Columns that are in the model of every response", columns.adjustments)
            .with_parameter("adjustments"),
        bind_flag("keep-outliers", "Do not winsorize extreme responses", options.winsorize)
            .with_parameter("winsorize"),
        bind_option("fdr", "X", "The Bayesian false discovery rate of the selected links",
                    options.false_discovery_rate)
            .with_parameter("false_discovery_rate"),
        bind_option("expected-links", "X",
                    "About how many taxa, and covariates, the prior expects for a response",
                    options.regression.expected_link_count)
            .with_parameter("expected_link_count"),
        Option{"scans", "auto|N", "Scans of each Gibbs chain. 0 reports the variational fit", assign_scans,
               "auto"}
            .with_parameter("scan_count")};
  }
};

}  // namespace

Command make_compositional_command() {
  const auto settings = std::make_shared<CompositionalSettings>();
  StudyArguments& study = settings->study;
  CompositionalAnalysisOptions& options = settings->options;
  return {.name = "compositional",
          .purpose = "Which taxa and covariates go with which of many responses, such as metabolites?",
          .details =
              "Give --response-table or --responses. taxa.tsv and covariates.tsv have each link's "
              "probability and "
              "effect, associations.tsv tests every pair, responses.tsv has each response's fit, and "
              "report.html shows them.",
          .example =
              "lichen compositional --table study/table.tsv --metadata study/metadata.tsv --responses trait "
              "--adjust group --out compositional",
          .required = study.bind_only({"table"}),
          .optional = settings->bind_model() +
                      study.bind_only({"metadata", "taxonomy", "drop-unmatched", "subject", "where", "by"}) +
                      bind_preparation(options.preparation),
          .run = [settings](const Job& job) {
            require(settings->columns.response_table || !settings->study.files.metadata.empty(),
                    DiagnosticCode::missing_input, "metadata",
                    "compositional needs --response-table FILE, or --metadata FILE and --responses A,B");
            settings->columns.subjects = settings->study.design.subjects;
            return run_analysis(
                job, settings->study,
                [&](const Study& samples) {
                  return run_compositional_analysis(samples, settings->columns, settings->get_options(job));
                },
                [&](const CompositionalAnalysisResult& result, const std::filesystem::path& directory) {
                  write_model_file(job, {result.fit, result.data.recipe}, directory);
                });
          }};
}

}  // namespace lichen::cli
