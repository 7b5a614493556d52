// Which of four models best identifies causal genes among linked SNPs?
// Ish-Horowicz (2022), chapter 4, section 6: figures 4.11 and 4.12.

#include <memory>

#include <lichen/gp/regression.hpp>
#include <lichen/importance/forest_scores.hpp>
#include <lichen/importance/set_means.hpp>
#include <lichen/kernel/stationary.hpp>
#include <lichen/lasso/group_lasso.hpp>
#include <lichen/nn/network.hpp>

#include "studies/prioritisation.hpp"

namespace lichen::studies {
namespace genotype {
namespace {

struct Settings {
  PrioritisationSettings comparison{.sample_count = 2000};
  Index gene_count = 100;
  Index inducing_count = 200;
  Index max_iterations = 50;
  Index tree_count = 100;
};

void apply_methods(const Settings& settings, Trial& trial) {
  const auto network = NeuralNetwork<float>({.seed = trial.seed}).fit(trial.x, trial.y);
  trial.record_test_error(network.predict(trial.test_x));
  trial.add_rate_methods("network", network.posterior(trial.x));

  const GpOptions gp_options{
      .max_iterations = settings.max_iterations, .inducing = settings.inducing_count, .seed = trial.seed};
  const GpFit gp = GaussianProcess{RbfKernel{}, gp_options}.fit(trial.x, trial.y);
  trial.record_test_error(gp.predict(trial.test_x));
  trial.add_rate_methods("sparse GP", gp.posterior(trial.x));

  const LassoFit lasso =
      GroupLasso({.groups = trial.groups, .penalty_ratio = 0.01, .seed = trial.seed}).fit(trial.x, trial.y);
  trial.record_test_error(lasso.predict(trial.test_x));
  trial.add_method("group lasso", [&] { return lasso.scores(); });

  const ForestOptions forest{.trees = settings.tree_count, .mtry = trial.x.cols() / 3, .seed = trial.seed};
  trial.record_test_error(RandomForest(forest).fit(trial.x, trial.y).predict(trial.test_x));
  trial.add_method("forest", [&] {
    return compute_set_means(compute_forest_importance(trial.x, trial.y, {ForestScore::impurity, forest}),
                             trial.groups.members);
  });
}

CommandResult run_study(const Job& job, const Settings& settings) {
  require_positive("inducing", static_cast<double>(settings.inducing_count));
  const auto draw_features = [&](Seed seed) {
    return draw_genotypes(settings.comparison.sample_count, settings.gene_count, {.seed = seed});
  };
  return compare_methods(job, "Which genes affect a trait?", settings.comparison, draw_features,
                         [&](Trial& trial) { apply_methods(settings, trial); });
}

}  // namespace
}  // namespace genotype

Command make_genotype_command() {
  const auto settings = std::make_shared<genotype::Settings>();
  return {
      .name = "genotype",
      .purpose = "A network, a sparse Gaussian process, the group lasso and a forest, on simulated genotypes",
      .example = "lichen-studies genotype --samples 10000 --genes 300 --inducing 1000 --out out",
      .optional = settings->comparison.bind_sizes() +
                  Options{bind_option("genes", "N", "Of 6 SNPs on average. A tenth of them is causal",
                                      settings->gene_count)
                              .with_parameter("gene_count")} +
                  settings->comparison.bind_scenario() +
                  Options{bind_option("inducing", "M", "Inducing points of the sparse Gaussian process",
                                      settings->inducing_count),
                          bind_option("max-iterations", "N", "Of its optimiser", settings->max_iterations),
                          bind_option("trees", "N", "Of the forest", settings->tree_count)},
      .run = [settings](const Job& job) { return genotype::run_study(job, *settings); }};
}

}  // namespace lichen::studies
