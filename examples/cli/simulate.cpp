#include <lichen/io/newick.hpp>

#include "cli/commands.hpp"

namespace lichen::cli {

Command make_simulate_command() {
  const auto settings = std::make_shared<Settings<SimulationAnalysisOptions>>();
  StudyArguments& study = settings->study;
  SimulationAnalysisOptions& options = settings->options;
  SimulationOptions& simulation = options.simulation;
  return {
      .name = "simulate",
      .purpose = "Make a study with known effects: an invented one, or one like your own table and tree",
      .details =
          "It writes table.tsv, seqs.fasta, tree.nwk, taxonomy.tsv and metadata.tsv, whose column 'group' "
          "has two groups and 'trait' a number. truth.tsv lists the effects.",
      .example = "lichen simulate --table study/table.tsv --tree study/tree.nwk --samples 200 --out larger",
      .required = {},
      .optional =
          Options{
              bind_option("samples", "N", "Half in each group", simulation.samples),
              bind_option("scale", "X", "Effects are shared by clusters this wide, as a fraction of the tree",
                          simulation.scale),
              bind_flag("random-clusters",
                        "Give the clusters random members, so that effects ignore the tree",
                        simulation.follow_tree),
              bind_option("causal", "N", "Clusters with an effect; 0 gives none",
                          simulation.causal_cluster_count)
                  .with_parameter("causal_cluster_count"),
              bind_option("fold-change", "X", "Between the groups, for each such cluster",
                          simulation.fold_change),
              bind_option("swap-scale", "X",
                          "In one group, also permute concentrations within clusters this wide",
                          simulation.swap_scale),
              bind_option("noise", "X", "The trait's noise, as a fraction of its signal's standard deviation",
                          simulation.noise)} +
          bind_community(study, options.community),
      .run = [settings](const Job& job) {
        const SimulationResult result =
            run_simulation(settings->study.read_optional_study(), settings->get_options(job));
        const Study& simulated = result.simulated.study;
        job.output.write_file("table.tsv", [&](std::ostream& out) { write_table(out, simulated.tables[0]); });
        job.output.write_file("metadata.tsv",
                              [&](std::ostream& out) { write_metadata(out, simulated.metadata); });
        job.output.write_file("seqs.fasta",
                              [&](std::ostream& out) { write_fasta(out, *simulated.all_sequences); });
        job.output.write_text("tree.nwk", format_newick(*simulated.tree));
        return write_outputs(job, result);
      }};
}

}  // namespace lichen::cli
