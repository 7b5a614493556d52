#pragma once

#include <lichen/distributed/ranks.hpp>

namespace lichen::cli {

/// Ranks::run, on this process alone or on all that mpirun started.
int launch(const Ranks::Job& job, const Ranks::FailureHandler& on_failure);

}  // namespace lichen::cli
