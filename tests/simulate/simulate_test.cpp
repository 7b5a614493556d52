#include <map>
#include <set>

#include <boost/math/special_functions/gamma.hpp>

#include <lichen/io/newick.hpp>
#include <lichen/simulate/study.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

double compute_log_rising_factorial(double base, double factor_count) {
  return boost::math::lgamma(base + factor_count) - boost::math::lgamma(base);
}

/// Without the multinomial coefficient.
double compute_log_likelihood(const Matrix& counts, const Vector& concentrations) {
  double sum = 0;
  for (Index i = 0; i < counts.rows(); ++i) {
    sum -= compute_log_rising_factorial(concentrations.sum(), counts.row(i).sum());
    for (Index j = 0; j < counts.cols(); ++j)
      sum += counts(i, j) > 0 ? compute_log_rising_factorial(concentrations[j], counts(i, j)) : 0;
  }
  return sum;
}

}  // namespace

TEST_CASE("counts have the Dirichlet-multinomial's probabilities") {
  const Vector concentrations{{0.05, 0.7, 0, 2}};
  const Matrix counts = draw_counts(concentrations, Indices(60000, 4));
  std::map<std::vector<double>, double> frequencies;
  for (Index i = 0; i < counts.rows(); ++i) ++frequencies[{counts.row(i).begin(), counts.row(i).end()}];
  REQUIRE(frequencies.size() == 15);
  double chi_square = 0;
  for (const auto& [row, frequency] : frequencies) {
    double log_probability =
        compute_log_rising_factorial(1, 4) +
        compute_log_likelihood(Eigen::Map<const Matrix>(row.data(), 1, 4), concentrations);
    for (const double count : row) log_probability -= compute_log_rising_factorial(1, count);
    const double expected = 60000 * std::exp(log_probability);
    chi_square += (frequency - expected) * (frequency - expected) / expected;
  }
  CHECK(chi_square < 36.1);  // The 99.9% point on 14 degrees of freedom.
}

TEST_CASE("tiny concentrations give each sample all its reads") {
  const Indices reads(200, 100000);
  CHECK(compute_depths(draw_counts(Vector::Constant(5, 1e-9), reads)) == Vector::Constant(200, 1e5));
  CHECK_INPUT_ERROR(negative_value, "concentrations", draw_counts(Vector{{1, -0.5}}, reads));
}

TEST_CASE("depths are drawn and fitted with the negative binomial's moments") {
  const Indices reads = draw_depths({.mean = 20, .dispersion = 10}, 40000);
  const Vector values = Eigen::Map<const Eigen::VectorX<Index>>(reads.data(), 40000).cast<double>();
  CHECK_THAT((values.array() - 20).square().mean(), WithinRel(20 + 400.0 / 10, 0.03));
  CHECK_THAT(fit_depths(values).mean, WithinRel(20, 0.01));
  CHECK_THAT(fit_depths(values).dispersion, WithinRel(10, 0.05));
}

TEST_CASE("the fitted concentrations maximise the likelihood and recover the truth") {
  for (const double total : {0.3, 8.0, 500.0}) {
    const Vector truth = total * Vector{{0.1, 0.2, 0, 0.3, 0.4}};
    const SparseMatrix counts = draw_counts(truth, draw_depths({.mean = 2000}, 2000));
    const DirichletFit fit = fit_dirichlet_multinomial(counts);
    CHECK(fit.converged);
    CHECK(fit.concentrations[2] == 0);
    CHECK(compute_relative_error(fit.concentrations, truth) < 0.1);
    const double maximum = compute_log_likelihood(counts, fit.concentrations);
    for (const double factor : {0.9999, 1.0001}) {
      CHECK(compute_log_likelihood(counts, (1 + 10 * (factor - 1)) * fit.concentrations) < maximum);
      for (const Index j : {0, 1, 3, 4}) {
        Vector perturbed = fit.concentrations;
        perturbed[j] *= factor;
        CHECK(compute_log_likelihood(counts, perturbed) < maximum);
      }
    }
  }
}

TEST_CASE("a likelihood with no maximum is reported") {
  const DirichletFit underdispersed =
      fit_dirichlet_multinomial(Matrix{{10, 30}, {10, 30}, {20, 60}}.sparseView());
  CHECK_FALSE(underdispersed.converged);
  CHECK_THAT(underdispersed.concentrations[1] / underdispersed.concentrations[0], WithinRel(3, 1e-3));
  CHECK_FALSE(fit_dirichlet_multinomial(Matrix{{10, 0}, {0, 30}}.sparseView()).converged);
  CHECK_INPUT_ERROR(invalid_value, "counts",
                    fit_dirichlet_multinomial(Matrix{{0.5, 0.5}, {0.2, 0.8}}.sparseView()));
  CHECK_INPUT_ERROR(too_few_samples, "counts",
                    fit_dirichlet_multinomial(Matrix{{1, 2}, {0, 0}}.sparseView()));
}

TEST_CASE("sequences differ as Jukes and Cantor predict") {
  const Tree tree = parse_newick("((a:0.01,b:0.04):0.2,(c:0,d:0):0.1,e:30);").tree;
  const std::vector<std::string> texts = evolve_sequences(tree, 100000).texts();
  const Matrix distances = tip_distances(tree, tree.tip_ids());
  for (Index i = 0; i < 5; ++i) {
    for (Index j = 0; j < i; ++j) {
      const auto differing =
          find_indices(100000, [&](Index site) { return texts[i][site] != texts[j][site]; });
      const double probability = 0.75 * (1 - std::exp(-4 * distances(i, j) / 3));
      CHECK_THAT(static_cast<double>(differing.size()),
                 WithinAbs(1e5 * probability, 4 * std::sqrt(1e5 * probability * (1 - probability))));
    }
  }
}

TEST_CASE("clusters stay within their scale, and permutations within their clusters") {
  const Tree tree = random_tree(150, 3);
  const Matrix distances = tip_distances(tree, tree.tip_ids());
  const TipClusters tip_clusters(tree);
  CHECK(tip_clusters.at_scale(1).level_count() == 1);
  CHECK(TipClusters(parse_newick("((a:0,b:0):1,c:1);").tree).at_scale(0).level_count() == 3);
  for (const double epsilon : {0.02, 0.1, 0.5}) {
    const Labels clusters = tip_clusters.at_scale(epsilon);
    const Vector sources = permute_within(clusters, Vector::LinSpaced(150, 0, 149));
    CHECK(std::set<double>(sources.begin(), sources.end()).size() == 150);
    CHECK_FALSE(std::ranges::is_sorted(sources));
    for (Index j = 0; j < 150; ++j)
      CHECK(distances(j, std::lround(sources[j])) <= epsilon * distances.maxCoeff());

    const Labels control = random_clusters_like(clusters);
    CHECK(control.codes() != clusters.codes());
    CHECK(std::ranges::is_permutation(control.codes(), clusters.codes()));
  }
}

TEST_CASE("the phenotype is linear in the abundances, with a signal of variance 1") {
  const SparseMatrix x = relative_abundance(make_random_counts(4000, 12, 0.5, 1));
  const Vector effects = draw_cluster_effects(Labels(Indices{0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5}), 2);
  CHECK((effects.array() != 0).count() == 4);
  for (Index j = 0; j < 12; j += 2) CHECK(effects[j] == effects[j + 1]);
  const Phenotype phenotype = draw_phenotype(x, effects, 0.3);
  CHECK(compute_relative_error(x * phenotype.effects, phenotype.signal) < 1e-14);
  CHECK_THAT((phenotype.signal.array() - phenotype.signal.mean()).square().mean(), WithinRel(1, 1e-12));
  CHECK_THAT((phenotype.values - phenotype.signal).squaredNorm() / 4000, WithinRel(0.09, 0.07));
  CHECK(draw_phenotype(x, Vector::Ones(12), 0.3).signal.isZero());
}

TEST_CASE("a simulated study matches its true parameters, on any number of threads") {
  const SimulationOptions options{.samples = 3000, .features = 40, .causal_cluster_count = 3, .noise = 0};
  const SimulatedStudy simulated = run_on_threads(3, [&] { return simulate_study(options); });
  CHECK(Matrix(simulated.study.counts()) ==
        Matrix(run_on_threads(1, [&] { return simulate_study(options); }).study.counts()));
  const SimulationTruth& truth = simulated.truth;
  const Matrix x = relative_abundance(simulated.study.counts());
  CHECK(compute_relative_error(simulated.study.numbers("trait"), x * truth.trait_effects) < 1e-13);
  const std::vector<Indices> groups = simulated.study.labels("group").members();
  const auto compute_mean = [&](const Indices& rows) {
    return Vector(x(rows, Eigen::indexing::all).colwise().mean());
  };
  const Vector case_proportions = truth.case_concentrations / truth.case_concentrations.sum();
  CHECK(compute_relative_error(compute_mean(groups[0]), case_proportions) < 0.04);
  CHECK(compute_relative_error(compute_mean(groups[1]), truth.control_concentrations / 40) < 0.04);
  CHECK(compute_relative_error(compute_mean(groups[1]), case_proportions) > 0.1);
  CHECK(simulated.study.sequences().ids() == simulated.study.tree->tip_ids());
  CHECK_THAT(simulated.lineages[0], contains("k__Bacteria; p__Phylum"));
}

TEST_CASE("a fitted community matches the one that generated the table, in any column order") {
  const Community truth = random_community({.features = 30});
  const FeatureTable table(make_numbered_ids("S", 1000), truth.tree.tip_ids(),
                           draw_counts(truth.concentrations, draw_depths(truth.depth, 1000)));
  Indices order = all_indices(30);
  RandomStream(1, "columns").shuffle(order);
  const Community fitted = fit_community(table.select_features(order), truth.tree, truth.sequences);
  CHECK(compute_relative_error(fitted.concentrations, truth.concentrations) < 0.05);
  CHECK(fitted.sequences.texts() == truth.sequences.texts());
  CHECK_THAT(fitted.depth.mean, WithinRel(truth.depth.mean, 0.05));
  CHECK(fitted.notices.empty());
  CHECK_FALSE(
      find_notice(fit_community(table, truth.tree).notices, DiagnosticCode::sequences_simulated).empty());
}

TEST_CASE("an invalid simulation option is an error that names it") {
  CHECK_INPUT_ERROR(out_of_range, "features", simulate_study({.features = 1}));
  CHECK_INPUT_ERROR(out_of_range, "sequence_length", simulate_study({.sequence_length = 0}));
  CHECK_INPUT_ERROR(out_of_range, "scale", simulate_study({.scale = 2}));
  CHECK_INPUT_ERROR(out_of_range, "causal_cluster_count", simulate_study({.causal_cluster_count = -1}));
  CHECK_INPUT_ERROR(out_of_range, "swap_scale", simulate_study({.swap_scale = -1}));
}
