#ifdef LICHEN_MPI
#include <lichen/mpi.hpp>
#endif

#include "cli/framework/launch.hpp"

namespace lichen::cli {

int launch(const Ranks::Job& job, const Ranks::FailureHandler& on_failure) {
#ifdef LICHEN_MPI
  return run_with_mpi(job, on_failure);
#else
  const auto run_single_process = [&job](Ranks& ranks) {
    require(count_launched_ranks() == 1, DiagnosticCode::incompatible_options, "ranks",
            "this build has no MPI, so each rank would do the whole job. Run ./run build to add it");
    job(ranks);
  };
  return Ranks().run(run_single_process, on_failure);
#endif
}

}  // namespace lichen::cli
