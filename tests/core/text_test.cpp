#include <bit>

#include <lichen/core/names.hpp>
#include <lichen/core/number.hpp>
#include <lichen/core/random.hpp>

#include "support/catch.hpp"

using namespace lichen;

TEST_CASE("parse_number rejects partial matches and non-finite values") {
  CHECK(parse_number("-1.5e3") == -1500);
  CHECK(parse_number("+2") == 2);
  CHECK(parse_number<int>("12") == 12);
  CHECK_FALSE(parse_number<int>("1.5"));
  for (const char* text : {"", "5.45?", "nan", "inf", "1e999", "+-1", "1,5"}) CHECK_FALSE(parse_number(text));
}

TEST_CASE("formatted numbers round-trip") {
  RandomStream random(1, "doubles");
  for (int i = 0; i < 2000; ++i) {
    const auto value = std::bit_cast<double>(random());
    if (std::isnormal(value)) REQUIRE(parse_number(format_number(value)) == value);
  }
  CHECK(format_number(100000) == "100000");
}

TEST_CASE("checks name the parameter and its value") {
  CHECK_THAT(CHECK_INPUT_ERROR(out_of_range, "k", require_between("k", 9, 1, 5)), contains("9"));
  CHECK_INPUT_ERROR(out_of_range, "fraction", require_between("fraction", std::nan(""), 0, 1));
  CHECK_INPUT_ERROR(out_of_range, "scale", require_positive("scale", 0));
  CHECK_THAT(
      CHECK_INPUT_ERROR(insufficient_memory, "x", require_memory("x", 1e18, "the matrix", "Use fewer rows")),
      contains("Use fewer rows"));
}

TEST_CASE("the error for an unknown name lists the valid names") {
  enum class Side { left, right };
  constexpr EnumNames<Side, 2> names{"side", {"left", "right"}};
  CHECK(names.parse(names[Side::right]) == Side::right);
  CHECK_THAT(CHECK_INPUT_ERROR(unknown_name, "side", names.parse("up")),
             contains("'up', expected one of 'left', 'right'"));
  CHECK(format_quoted_list(std::vector<std::string>{"a", "b", "c"}, 2) == "'a', 'b' and 1 more");
}
