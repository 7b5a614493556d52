#include <bit>
#include <cmath>

#include <boost/math/distributions/binomial.hpp>

#include <lichen/analysis/differential/abundance_profile.hpp>
#include <lichen/analysis/differential/score_test.hpp>

#include "support/catch.hpp"

using namespace lichen;

TEST_CASE("the saddlepoint tail agrees with the enumerated null distribution") {
  constexpr Index size = 20;
  const double probability = GENERATE(0.5, 0.2);
  const double scale = 1 / std::sqrt(size * probability * (1 - probability));
  const auto null = detail::differential::NullDistribution::make_binary(
      Eigen::ArrayXd::Constant(size, scale * (1 - probability)),
      Eigen::ArrayXd::Constant(size, scale * probability));
  Eigen::ArrayXd residuals = Eigen::ArrayXd::LinSpaced(size, 1, size).square().sin() + 0.3;
  residuals /= std::sqrt((null.variances() * residuals.square()).sum());
  for (const double score : {1.5, 2.5, 3.0}) {
    double tail = 0;
    for (unsigned bits = 0; bits < 1U << size; ++bits) {
      double sum = 0;
      for (Index s = 0; s < size; ++s) sum += scale * (((bits >> s) & 1U) - probability) * residuals[s];
      const int count = std::popcount(bits);
      tail += sum >= score ? std::pow(probability, count) * std::pow(1 - probability, size - count) : 0;
    }
    CHECK_THAT(detail::differential::compute_normal_tail(null.compute_deviate(residuals, score)),
               WithinRel(tail, 0.1));
  }
}

TEST_CASE("the expected responses of a thinned sample equal those of the whole sample") {
  using namespace detail::differential;
  const std::array<int, 1> samples{0};
  const auto detect = [&](double count, double size) -> Eigen::RowVectorXd {
    const DepthLevels levels(Vector::Constant(1, size), Vector::Constant(1, 250));
    return Detection({samples, {&count, 1}}, levels.compute_fractions(samples, 4))
        .probabilities.cast<double>();
  };
  Eigen::RowVectorXd expected = Eigen::RowVectorXd::Zero(4);
  for (int count = 1; count <= 9; ++count)
    expected += pdf(boost::math::binomial(9, 0.25), count) * detect(count, 250);
  CHECK((detect(9, 1000) - expected).norm() < 1e-5);
}
