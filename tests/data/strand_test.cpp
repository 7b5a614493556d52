#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

#include <lichen/core/random.hpp>
#include <lichen/data/strand.hpp>
#include <lichen/simulate/community.hpp>

#include "support/catch.hpp"

using namespace lichen;

namespace {

/// Adds descendants of one random sequence, in which each base is redrawn with probability `mutation_rate`.
void add_relatives(std::vector<std::string>& texts, Index count, double mutation_rate, RandomStream& random) {
  std::string ancestor(250, 'A');
  for (char& residue : ancestor) residue = "ACGT"[random.uniform_index(4)];
  for (Index i = 0; i < count; ++i) {
    for (char& residue : texts.emplace_back(ancestor)) {
      if (random.uniform() < mutation_rate) residue = "ACGT"[random.uniform_index(4)];
    }
  }
}

}  // namespace

TEST_CASE("the reverse complement covers every IUPAC code") {
  CHECK(reverse_complement("AACGTRYKMBVDHSWN") == "NWSDHBVKMRYACGTT");
  CHECK_INPUT_ERROR(invalid_value, "sequences",
                    reverse_complement_sequences(Sequences(Ids{"M"}, Alphabet::protein), Indices{0}));
}

TEST_CASE("exactly the reversed sequences are detected, in each of several genes") {
  const Seed seed = GENERATE(range(0, 20));
  RandomStream random(seed, "strands");
  std::vector<std::string> texts;
  Indices expected;
  for (const Index count : {301, 41, 5}) {
    Indices members = all_indices(count);
    random.shuffle(members);
    members.resize(seed % 2 == 0 ? count / 2 : random.uniform_index(count / 2));
    for (const Index member : members) expected.push_back(std::ssize(texts) + member);
    add_relatives(texts, count, 0.1, random);
  }
  std::ranges::sort(expected);
  const Sequences sequences(texts);
  CHECK(reversed_strands(sequences).empty());
  CHECK(reversed_strands(reverse_complement_sequences(sequences, expected)) == expected);
}

TEST_CASE("a chance match between distant clades reverses neither") {
  for (const auto& [feature_count, length, seed] : std::vector<std::tuple<Index, Index, Seed>>{
           {10, 250, 93}, {100, 250, 20}, {300, 250, 546}, {300, 100, 920}, {100, 450, 328}}) {
    CHECK(reversed_strands(random_community({feature_count, length, seed}).sequences).empty());
  }
}

TEST_CASE("a tie selects the strand of the first sequence") {
  RandomStream random(1, "even split");
  std::vector<std::string> texts;
  add_relatives(texts, GENERATE(2, 5000), 0.1, random);
  const Indices even = find_indices(std::ssize(texts), [](Index i) { return i % 2 == 0; });
  const Indices odd = find_indices(std::ssize(texts), [](Index i) { return i % 2 == 1; });
  CHECK(reversed_strands(reverse_complement_sequences(Sequences(texts), even)) == odd);
}

TEST_CASE("unrelated, short and protein sequences are not reversed") {
  RandomStream random(1, "unrelated");
  std::vector<std::string> texts{"", "ACG", std::string(100, 'N')};
  add_relatives(texts, 300, 0.1, random);
  add_relatives(texts, 300, 1, random);
  CHECK(reversed_strands(Sequences(texts)).empty());
  CHECK(reversed_strands(Sequences(Ids{})).empty());
  const Ids pair{texts[3], reverse_complement(texts[3])};
  CHECK(reversed_strands(Sequences(pair)) == Indices{1});
  CHECK(reversed_strands(Sequences(pair, Alphabet::protein)).empty());
}
