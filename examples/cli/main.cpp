#include "cli/commands.hpp"
#include "cli/framework/program.hpp"

int main(int argc, char** argv) {
  using namespace lichen::cli;
  return run_program(
      {.name = "lichen",
       .purpose = "Non-parametric statistics on biological sequence data",
       .commands = {make_analyze_command(), make_similarity_command(), make_unifrac_command(),
                    make_mmd_command(), make_diversity_command(), make_differential_abundance_command(),
                    make_tune_command(), make_gp_command(), make_forest_command(), make_bnn_command(),
                    make_lasso_command(), make_compositional_command(), make_train_command(),
                    make_predict_command(), make_simulate_command()},
       .quick_start = " To try it on an invented study:\n"
                      "  lichen simulate --out study\n"
                      "  lichen analyze --table study/table.tsv --metadata study/metadata.tsv --trait group "
                      "--out results",
       .example_note = ", on the files that 'lichen simulate --out study' makes"},
      argc, argv);
}
