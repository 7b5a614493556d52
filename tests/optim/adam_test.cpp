#include <array>

#include <lichen/optim/adam.hpp>

#include "support/catch.hpp"

using namespace lichen;

TEST_CASE("Adam steps match their definition, and decays only the first parameters") {
  Adam<double> adam(2, 1, {.learning_rate = 0.1, .weight_decay = 0.5});
  std::array<double, 2> x{1, 1};
  adam.step(x, std::array{2.0, -3.0});
  CHECK_THAT(x[0], WithinAbs(0.95 - 0.1, 1e-8));
  CHECK_THAT(x[1], WithinAbs(1.1, 1e-8));
  adam.step(x, std::array{0.0, 1.0});
  const double mean = (0.9 * 0.1 * -3 + 0.1) / (1 - 0.81);
  const double square = (0.999 * 0.001 * 9 + 0.001) / (1 - 0.999 * 0.999);
  CHECK_THAT(x[1], WithinAbs(1.1 - 0.1 * mean / std::sqrt(square), 1e-8));
  CHECK_INPUT_ERROR(out_of_range, "learning_rate", Adam<double>(1, 1, {.learning_rate = 0}));
}
