#pragma once

#include <lichen/io/study.hpp>

#include "support/shared.hpp"

/// The 388 vaginal samples with a pH of Ravel and others (2011), PNAS 108:4680.
inline lichen::Study read_ravel_study() {
  return lichen::read_study({.tables = {get_shared_path("data/ravel/table.csv")},
                             .metadata = get_shared_path("data/ravel/samples.tsv"),
                             .sequences = get_shared_path("data/ravel/seqs.fasta")});
}
