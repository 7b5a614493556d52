// Which of nine methods best identifies the groups that a trained network relies on?
// Ish-Horowicz (2022), chapter 4, section 5: figures 4.4 and 4.6 to 4.8.

#include <memory>

#include <lichen/importance/mimic.hpp>
#include <lichen/importance/saliency.hpp>
#include <lichen/nn/network.hpp>

#include "studies/prioritisation.hpp"
#include "studies/support/log_normal_groups.hpp"

namespace lichen::studies {
namespace log_normal {
namespace {

struct Settings {
  PrioritisationSettings comparison{.sample_count = 10'000};
  Index group_count = 30;
  Index tree_count = 100;
};

void apply_methods(const Settings& settings, Trial& trial) {
  const auto fit = NeuralNetwork<float>({.seed = trial.seed}).fit(trial.x, trial.y);
  trial.record_test_error(fit.predict(trial.test_x));
  trial.add_rate_methods("GroupRATE", fit.posterior(trial.x));
  for (const std::string_view name : saliency_names.names) {
    trial.add_method(std::string(name), [&] {
      return saliency(fit, trial.x,
                      {.method = saliency_names.parse(name), .groups = trial.groups, .seed = trial.seed});
    });
  }
  trial.add_method("mimic", [&] {
    return mimic_importance(fit, trial.x, {{.trees = settings.tree_count, .seed = trial.seed}, trial.groups});
  });
}

CommandResult run_study(const Job& job, const Settings& settings) {
  const auto draw_features = [&](Seed seed) {
    return draw_log_normal_groups(settings.comparison.sample_count, settings.group_count, seed);
  };
  return compare_methods(job, "Which groups does a network rely on?", settings.comparison, draw_features,
                         [&](Trial& trial) { apply_methods(settings, trial); });
}

}  // namespace
}  // namespace log_normal

Command make_log_normal_command() {
  const auto settings = std::make_shared<log_normal::Settings>();
  return {
      .name = "log-normal",
      .purpose =
          "GroupRATE, five saliency methods and a mimic forest, on a network of grouped log-normal features",
      .example = "lichen-studies log-normal --samples 30000 --groups 100 --out out",
      .optional = settings->comparison.bind_sizes() +
                  Options{bind_option("groups", "N", "Of 10 features on average. A tenth of them is causal",
                                      settings->group_count)
                              .with_parameter("group_count")} +
                  settings->comparison.bind_scenario() +
                  Options{bind_option("trees", "N", "Of the mimic forest", settings->tree_count)},
      .run = [settings](const Job& job) { return log_normal::run_study(job, *settings); }};
}

}  // namespace lichen::studies
