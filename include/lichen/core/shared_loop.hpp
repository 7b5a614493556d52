#pragma once

// For programs that write their own resumable loops: shared_for, shared_map and Journal.
// Library headers include <lichen/core/shared_for.hpp>, which does not depend on distributed/.

#include <lichen/core/shared_for.hpp>
#include <lichen/distributed/journal.hpp>
