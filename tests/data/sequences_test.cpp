#include <lichen/data/sequences.hpp>

#include "support/catch.hpp"

using namespace lichen;

TEST_CASE("sequences are normalised to upper case without gaps") {
  CHECK(Sequences(Ids{"..ac-gU", "nRy"}).texts() == Ids{"ACGT", "NRY"});
  CHECK(Sequences(Ids{"me-u*"}, Alphabet::protein).texts() == Ids{"MEU*"});
}

TEST_CASE("the error for an invalid residue names its position") {
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_value, "sequences", Sequences(Ids{"a"}, {"ACE"})),
             contains("'a' has 'E' at position 3"));
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_value, "sequences", Sequences(Ids{"AC\xC3\xA9"})),
             contains("unprintable character at position 3"));
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_value, "sequences", Sequences(Ids{"M1"}, Alphabet::protein)),
             contains("'1' at position 2"));
  CHECK_THAT(CHECK_INPUT_ERROR(duplicate_name, "sequences", Sequences(Ids{"a", "a"}, Ids{"A", "C"})),
             contains("'a'"));
}

TEST_CASE("a residue's code is its index in the alphabet") {
  constexpr detail::ResidueCodes codes(Alphabet::dna);
  CHECK(codes('G') == 2);
  CHECK(codes('N') == detail::ResidueCodes::ambiguous);
  CHECK(codes('E') == detail::ResidueCodes::invalid);
  CHECK(detail::ResidueCodes(Alphabet::protein)('Y') == 19);
}

TEST_CASE("selected sequences keep their IDs and alphabet") {
  const Sequences selected = Sequences(Ids{"M", "E", "L"}, Alphabet::protein).select(Indices{2, 0});
  CHECK(selected.ids() == Ids{"2", "0"});
  CHECK(selected.texts() == Ids{"L", "M"});
  CHECK(selected.alphabet() == Alphabet::protein);
}
