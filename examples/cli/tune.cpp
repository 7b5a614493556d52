#include "cli/commands.hpp"

namespace lichen::cli {
namespace {

Options bind_tuning(KernelTuningOptions& options) {
  const auto assign_group_sizes = [&](const Values& values) {
    require(values.size() == 2, DiagnosticCode::size_mismatch, "group_sizes",
            "--group-sizes takes two numbers, such as 30,40");
    options.group_sizes = {parse_value<Index>("group-sizes", values[0]),
                           parse_value<Index>("group-sizes", values[1])};
  };
  ScaleTuningOptions& tuning = options.tuning;
  return {
      bind_option("ignore-below", "X",
                  "Ignore differences up to this scale, as a fraction of the tree's longest path",
                  tuning.ignore_below),
      {"group-sizes", "A,B",
       "Tune for these, in place of the trait's two smallest groups or the table's halves",
       assign_group_sizes, "", Option::Form::list},
      bind_option("kernel", "SPEC", "The candidates. May be repeated", tuning.kernels)
          .with_parameter("kernels"),
      bind_choice("transform", "Of the counts", tuning.transform, transform_names),
      bind_option("level", "X", "The test's significance level", tuning.level),
      bind_option("power", "X", "A scale is detected if the test rejects at least this often", tuning.power),
      bind_option("tolerance", "X", "A scale is ignored if the test rejects at most this often",
                  tuning.tolerance),
      bind_option("replicates", "N", "Simulated studies", tuning.replicates)};
}

}  // namespace

Command make_tune_command() {
  const auto settings = std::make_shared<Settings<KernelTuningOptions>>();
  StudyArguments& study = settings->study;
  KernelTuningOptions& options = settings->options;
  return {
      .name = "tune",
      .purpose = "Which k ignores differences between close relatives? Simulates tests on a study like yours",
      .details =
          "It advises a --kernel for mmd, and report.html shows how often each kernel finds differences at "
          "each scale of the tree.",
      .example =
          "lichen tune --table study/table.tsv --tree study/tree.nwk --seqs study/seqs.fasta --ignore-below "
          "0.01 --out tune",
      .required = study.bind_only({"table", "tree"}),
      .optional = bind_tuning(options) + study.bind_only({"metadata", "where", "trait", "seqs", "alphabet",
                                                          "midpoint-root", "drop-unmatched"}),
      .run = [settings](const Job& job) {
        return write_outputs(job, run_kernel_tuning(settings->study.read_selected_study(),
                                                    settings->study.design, settings->get_options(job)));
      }};
}

}  // namespace lichen::cli
