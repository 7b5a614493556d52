#include <boost/math/distributions/students_t.hpp>

#include <lichen/compositional/associations.hpp>
#include <lichen/compositional/regression.hpp>
#include <lichen/compositional/separate_fits.hpp>

#include "compositional/support.hpp"

using namespace compositional_test;

namespace {

constexpr CompositionalOptions short_chains{.order_count = 2, .scan_count = 100};

TEST_CASE("a separate fit depends on neither the other responses nor the thread count") {
  const CompositionalData data = make_small_data(60, 10, 4, 2);
  CompositionalData subset = data;
  subset.responses = join_columns(data.responses.col(1), data.responses.col(1));
  const auto fit_all = [&] { return fit_responses_separately(data, short_chains); };
  const CompositionalFit all = run_on_threads(1, fit_all);
  const CompositionalFit duplicates = fit_responses_separately(subset, short_chains);
  CHECK(all.taxa().probability.col(1) == duplicates.taxa().probability.col(0));
  CHECK(compute_max_difference(all.taxa().effect.col(1), duplicates.taxa().effect.col(1)) < 1e-12);
  CHECK(duplicates.residual().select().size() == 1);
  CHECK(run_on_threads(3, fit_all).residual_covariance() == all.residual_covariance());
  subset.responses.setRandom(60, max_separate_response_count + 1);
  CHECK_INPUT_ERROR(limit_exceeded, "responses", fit_responses_separately(subset));
}

TEST_CASE("a response with missing values is fitted as if those samples were absent") {
  CompositionalData data = make_small_data(80, 6, 2, 3, 1);
  data.predictors.adjustments =
      lichen::detail::generate_matrix<double>(80, 1, [](Index i, Index /*j*/) { return i % 3 == 0; });
  const CompositionalPredictors& all = data.predictors;
  const CompositionalData complete{data.responses.topLeftCorner(50, 1),
                                   {Matrix(all.log_abundances.dense().topRows(50)),
                                    all.covariates.topRows(50), all.adjustments.topRows(50)}};
  data.responses.col(0).tail(30).setConstant(NAN);
  const CompositionalFit fit = fit_responses_separately(data, short_chains);
  const CompositionalFit expected = CompositionalRegression(short_chains).fit(complete);
  CHECK(compute_max_difference(fit.taxa().probability.col(0), expected.taxa().probability) < 1e-8);
  CHECK(compute_max_difference(fit.taxa().sd.col(0), expected.taxa().sd) < 1e-8);
  CHECK(compute_max_difference(fit.taxa().r_hat.col(0), expected.taxa().r_hat) < 1e-6);
  CHECK(compute_max_difference(fit.covariates().effect.col(0), expected.covariates().effect) < 1e-8);
  CHECK(compute_max_difference(fit.predict(all).col(0), expected.predict(all)) < 1e-8);
  CHECK(compute_relative_error(fit.predict_interval(all).sd.col(0), expected.predict_interval(all).sd) <
        0.05);
}

TEST_CASE("a link on which chains disagree is not selected") {
  Links links{.probability = Matrix{{1.0, 0.99, 0.98, 0.9}},
              .range = Matrix{{0.0, 0.0, 0.0, 0.3}},
              .r_hat = Matrix{{1.0, 1.5, 1.0, 1.0}}};
  REQUIRE(links.select().size() == 2);
  CHECK(links.select()[1].response == 2);
  links.range.setZero();
  CHECK(links.select().size() == 3);
  // The rate of the last two links alone is 0.06.
  CHECK(links.select(0.05, [](const Link& link) { return link.response > 0; }).size() == 1);
}

Associations test_all_pairs(const CompositionalData& data, const Matrix& abundances) {
  return test_associations<double>(data, abundances,
                                   [&](Index /*t*/) { return data.predictors.adjustments; });
}

TEST_CASE("an association is Spearman's partial correlation, with the larger of two variances") {
  const Matrix group =
      lichen::detail::generate_matrix<double>(30, 1, [](Index i, Index /*j*/) { return i % 2; });
  Matrix abundances = make_normal_matrix(30, 21, 1);
  abundances.col(20).setZero();
  const CompositionalData data{make_normal_matrix(30, 1, 2) + group + abundances.col(0), {{}, {}, group}};
  const Associations associations = test_all_pairs(data, abundances);
  const auto centre_ranks = [](const Vector& values) {
    Vector ranks = compute_mid_ranks(values);
    for (const Index level : {0, 1}) {
      auto members = ranks(Eigen::seqN(level, 15, 2));
      members.array() -= members.mean();
    }
    return ranks;
  };
  const Vector y = centre_ranks(data.responses);
  for (Index j = 0; j < 20; ++j) {
    const Vector x = centre_ranks(abundances.col(j));
    const double correlation = compute_correlation(x, y);
    const Eigen::ArrayXd products = x.cwiseProduct(y);
    const double product_t = products.mean() * std::sqrt(27 / (products - products.mean()).square().mean());
    const double t = std::min(std::abs(product_t),
                              std::abs(correlation) * std::sqrt(27 / (1 - correlation * correlation)));
    CHECK_THAT(associations.correlation(j, 0), WithinAbs(correlation, 1e-12));
    CHECK_THAT(associations.p_value(j, 0),
               WithinRel(2 * boost::math::cdf(boost::math::students_t(27), -t), 1e-9));
  }
  CHECK(std::isnan(associations.q_value(20, 0)));
  CHECK(associations.q_value.col(0).head(20) ==
        benjamini_hochberg_adjust(associations.p_value.col(0).head(20)));
}

TEST_CASE("associations hold their level with repeated subjects, a covariate, zeros and missing values") {
  constexpr Index sample_count = 120;
  Indices subjects(sample_count);
  for (Index i = 0; i < sample_count; ++i) subjects[i] = i < 80 ? i / 5 : i / 2;
  const Matrix times = make_normal_matrix(sample_count, 1, 1);
  const auto simulate = [&](Index column_count, Seed seed) {
    const Matrix noise = make_normal_matrix(sample_count, column_count, seed);
    const Matrix intercepts = make_normal_matrix(sample_count, column_count, seed + 1);
    return lichen::detail::generate_matrix<double>(sample_count, column_count, [&](Index i, Index j) {
      return std::max(noise(i, j) + 2 * intercepts(subjects[i], j) + times(i, 0) * times(i, 0),
                      static_cast<double>(j % 5));
    });
  };
  CompositionalData data{simulate(100, 10), {{}, {}, times}};
  for (Index i = 0; i < data.responses.size(); i += 7) data.responses(i) = NAN;
  const auto compute_rejection_rate = [&](double level) {
    return static_cast<double>((test_all_pairs(data, simulate(100, 20)).p_value.array() <= level).count()) /
           1e4;
  };
  CHECK(compute_rejection_rate(0.05) > 0.08);
  data.subjects = Labels(subjects);
  CHECK(compute_rejection_rate(0.05) < 0.055);
  CHECK(compute_rejection_rate(0.05) > 0.02);
  CHECK(compute_rejection_rate(0.001) < 0.0015);
}

}  // namespace
