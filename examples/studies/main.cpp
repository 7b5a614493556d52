#include "cli/framework/program.hpp"
#include "studies/studies.hpp"

int main(int argc, char** argv) {
  using namespace lichen::studies;
  return lichen::cli::run_program(
      {.name = "lichen-studies",
       .purpose = "The studies of Ish-Horowicz (2022), and of Lewin and Scott (2020)",
       .commands = {make_classifier_command(), make_two_sample_command(), make_trait_command(),
                    make_compositional_command(), make_log_normal_command(), make_genotype_command(),
                    make_image_command()}},
      argc, argv);
}
