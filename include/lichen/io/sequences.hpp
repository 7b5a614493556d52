#pragma once

#include <filesystem>

#include <lichen/io/fasta.hpp>
#include <lichen/io/join_sequences.hpp>

namespace lichen {

/// Reads a FASTA file as read_study does, for use without a table: sorted by ID, and on a common strand.
template <detail::Deferred = void>
Sequences read_sequences(const std::filesystem::path& path, Alphabet alphabet, Notices& notices) {
  const Sequences in_file_order = read_fasta(path, alphabet);
  Sequences sequences = in_file_order.select(argsort_ids(in_file_order.ids()));
  detail::align_strands(sequences, notices);
  return sequences;
}

}  // namespace lichen
