#include <map>
#include <set>

#include <lichen/core/random.hpp>

#include "support/catch.hpp"

using namespace lichen;

TEST_CASE("streams differ in each part of the key, and repeat for equal keys") {
  std::set<std::uint64_t> first_draws;
  for (Seed seed = 0; seed < 30; ++seed) {
    for (Index index = 0; index < 30; ++index) {
      for (const char* purpose : {"", "a", "b", "ab", "ba"})
        first_draws.insert(RandomStream(seed, purpose, index)());
    }
  }
  CHECK(first_draws.size() == 4500);
  CHECK(first_draws.contains(RandomStream(3, "ab", 7)()));
}

TEST_CASE("shuffles by streams with consecutive indices are uniform") {
  std::map<Indices, double> counts;
  for (Index index = 0; index < 24000; ++index) {
    Indices items = all_indices(4);
    RandomStream(5, "shuffle", index).shuffle(items);
    ++counts[items];
  }
  REQUIRE(counts.size() == 24);
  double chi_square = 0;
  for (const auto& [order, count] : counts) chi_square += (count - 1000) * (count - 1000) / 1000;
  CHECK(chi_square < 49.7);  // The 99.9% point on 23 degrees of freedom.
}

TEST_CASE("bounded draws are unbiased for a bound near 2^63") {
  // Without rejection, three in eight draws below 3 * 2^61 would leave each of the remainders 0 and 1.
  RandomStream random(1, "below");
  double remainder_two_count = 0;
  for (int i = 0; i < 30000; ++i)
    remainder_two_count += random.uniform_index(Index{3} << 61) % 3 == 2 ? 1 : 0;
  CHECK_THAT(remainder_two_count / 30000, WithinAbs(1.0 / 3, 0.01));
}

TEST_CASE("uniform draws have the expected moments") {
  RandomStream random(2, "uniform");
  double sum = 0;
  double sum_of_squares = 0;
  for (int i = 0; i < 100000; ++i) {
    const double u = random.uniform();
    sum += u;
    sum_of_squares += u * u;
  }
  CHECK_THAT(sum / 1e5, WithinAbs(1.0 / 2, 0.003));
  CHECK_THAT(sum_of_squares / 1e5, WithinAbs(1.0 / 3, 0.003));
}
