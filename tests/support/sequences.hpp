#pragma once

#include <lichen/core/random.hpp>
#include <lichen/data/sequences.hpp>

/// Each sequence is a copy of an earlier one with a few substitutions. Some have an ambiguous residue or are
/// truncated.
inline lichen::Sequences make_related_sequences(lichen::Index sequence_count, lichen::Index length,
                                                lichen::Seed seed,
                                                lichen::Alphabet alphabet = lichen::Alphabet::dna) {
  lichen::RandomStream random(seed, "related sequences");
  const auto draw_residue = [&](std::string_view residues) {
    return residues[random.uniform_index(std::ssize(residues))];
  };
  std::vector<std::string> texts(1);
  while (std::ssize(texts[0]) < length) texts[0] += draw_residue(get_residues(alphabet));
  while (std::ssize(texts) < sequence_count) {
    texts.push_back(texts[random.uniform_index(std::ssize(texts))]);
    for (lichen::Index i = 0; i <= length / 50; ++i)
      texts.back()[random.uniform_index(length)] = draw_residue(get_residues(alphabet));
  }
  for (std::string& text : texts) {
    if (random.uniform_index(5) == 0)
      text[random.uniform_index(length)] = draw_residue(get_ambiguous_residues(alphabet));
    if (random.uniform_index(5) == 0) text.erase(0, random.uniform_index(length));
  }
  return lichen::Sequences(texts, alphabet);
}
