#include <chrono>
#include <cstdint>
#include <utility>

#include <lichen/core/shared_for.hpp>
#include <lichen/importance/rate.hpp>
#include <lichen/stats/roc.hpp>

#include "studies/output.hpp"
#include "studies/prioritisation.hpp"
#include "studies/quantile_summary.hpp"

namespace lichen::studies {
namespace prioritisation {
namespace {

/// The results of a trial as bytes, which can be sent between ranks.
std::vector<std::uint8_t> serialise_trial(const Trial& trial) {
  Json methods = Json::array();
  for (const Trial::MethodResult& method : trial.methods) {
    const Vector ranks = compute_mid_ranks(method.scores);
    methods.push_back({{"name", method.name},
                       {"auc", auc(method.scores, trial.is_causal)},
                       {"seconds", method.seconds},
                       {"test_error", method.test_error},
                       {"ranks", std::vector(ranks.data(), ranks.data() + ranks.size())}});
  }
  return Json::to_cbor({{"is_causal", trial.is_causal.codes()}, {"methods", methods}});
}

/// The matrices have a column for each method.
struct Comparison {
  Ids method_names{};
  /// These have a row for each replicate.
  Matrix aucs{}, seconds{}, test_errors{};
  /// These have a row for each group of each replicate.
  Matrix ranks{};
  Indices is_causal{};

  void add_trial(Index replicate, Index replicate_count, const Json& trial) {
    const auto trial_is_causal = trial["is_causal"].get<Indices>();
    const Index method_count = std::ssize(trial["methods"]);
    const Index group_count = std::ssize(trial_is_causal);
    for (Matrix* values : {&aucs, &seconds, &test_errors}) values->resize(replicate_count, method_count);
    ranks.resize(replicate_count * group_count, method_count);
    method_names.resize(method_count);
    is_causal.append_range(trial_is_causal);
    for (Index m = 0; m < method_count; ++m) {
      const Json& method = trial["methods"][m];
      method_names[m] = method["name"].get<std::string>();
      aucs(replicate, m) = method["auc"].get<double>();
      seconds(replicate, m) = method["seconds"].get<double>();
      test_errors(replicate, m) = method["test_error"].get<double>();
      for (Index g = 0; g < group_count; ++g)
        ranks(replicate * group_count + g, m) = method["ranks"][g].get<double>();
    }
  }
};

ResultTable make_replicate_table(const Comparison& comparison, bool is_timed) {
  const Index method_count = comparison.aucs.cols();
  const Indices rows = all_indices(comparison.aucs.size());
  ResultTable table{"replicates"};
  table.add_column("replicate", rows, [&](Index row) { return row / method_count + 1; })
      .add_column("method", rows, [&](Index row) { return comparison.method_names[row % method_count]; });
  const auto add_matrix = [&](const std::string& name, const Matrix& values) {
    table.add_column(name, rows, [&](Index row) { return values(row / method_count, row % method_count); });
  };
  add_matrix("auc", comparison.aucs);
  add_matrix("test_error", comparison.test_errors);
  if (is_timed) add_matrix("seconds", comparison.seconds);
  return table;
}

Html make_report_body(const Comparison& comparison, bool is_timed) {
  std::vector<Bar> bars;
  TextTable rows{{"Method", "Mean AUC", "AUC", "The model's test error"}};
  if (is_timed) rows[0].emplace_back("Seconds to score");
  Plot curves{.x_label = "Fraction of the other groups",
              .y_label = "Fraction of the causal groups",
              .reference_lines = {{ReferenceLine::Orientation::diagonal, 0, "chance"}}};
  for (Index m = 0; m < comparison.aucs.cols(); ++m) {
    const std::string& name = comparison.method_names[m];
    bars.push_back({name, comparison.aucs.col(m).mean()});
    rows.push_back({name, format_rounded(bars.back().value),
                    format_quantiles(compute_quantiles(comparison.aucs.col(m))),
                    format_quantiles(compute_quantiles(comparison.test_errors.col(m)))});
    if (is_timed) rows.back().push_back(format_rounded(compute_quantiles(comparison.seconds.col(m)).median));
    curves.series.push_back({name, Mark::line});
    for (const RocPoint& point : roc_curve(comparison.ranks.col(m), Labels(comparison.is_causal)))
      curves.series.back().points.push_back({point.false_positive_rate, point.true_positive_rate});
  }
  return make_element("h2", "How well the causal groups are ranked") +
         make_figure(draw_bars(bars, "Mean AUC"),
                     "Chance gives 0.5. The table has medians over replicates, and the central 95%. "
                     "Predicting the mean has a test error of about 1.") +
         make_html_table(rows) + make_element("h2", "ROC curves") +
         make_figure(draw_plot(curves),
                     "The groups ranked above each threshold, over all replicates. The top of a ranking is "
                     "at the left.");
}

}  // namespace
}  // namespace prioritisation

Options PrioritisationSettings::bind_sizes() {
  return {bind_option("replicates", "N", "Simulated data sets", replicate_count),
          bind_option("samples", "N", "A fifth of them is the test set", sample_count)};
}

Options PrioritisationSettings::bind_scenario() {
  return {bind_option("scenario", "A|B",
                      "Main effects and interactions explain 60% and 20% (A), or 40% each (B)", scenario),
          bind_flag("raw-effects", "Effects act on the features as drawn, and not standardised", standardise),
          bind_flag("timings", "Also give the seconds that each method took to score", is_timed)};
}

Trial::Trial(const GroupedFeatures& data, const GroupedPhenotypeOptions& options)
    : seed(options.seed), groups(data.groups) {
  const GroupedPhenotype phenotype = draw_grouped_phenotype(data, options);
  const Index test_count = data.x.rows() / 5;
  const Index training_count = data.x.rows() - test_count;
  is_causal = Labels(phenotype.is_causal);
  x = Matrix(data.x.topRows(training_count));
  test_x = Matrix(data.x.bottomRows(test_count));
  y = phenotype.values.head(training_count);
  test_y = phenotype.values.tail(test_count);
}

void Trial::record_test_error(const Vector& predictions) {
  test_error_ = (predictions - test_y).squaredNorm() / static_cast<double>(test_y.size());
}

void Trial::add_method(std::string name, const std::function<Vector()>& compute_scores) {
  const auto start_time = std::chrono::steady_clock::now();
  Vector scores = compute_scores();
  const std::chrono::duration<double> duration = std::chrono::steady_clock::now() - start_time;
  methods.push_back({std::move(name), std::move(scores), duration.count(), test_error_});
}

void Trial::add_rate_methods(std::string_view model_name, const Gaussian& posterior) {
  for (const Projection kind : {Projection::ridge, Projection::pseudoinverse, Projection::covariance}) {
    add_method(std::format("{} {}", model_name, projection_names[kind]), [&] {
      return group_rate(compute_effect_sizes(posterior, x, {kind}).posterior, groups).scores;
    });
  }
}

CommandResult compare_methods(const Job& job, std::string_view title, const PrioritisationSettings& settings,
                              const std::function<GroupedFeatures(Seed)>& draw_features,
                              const std::function<void(Trial&)>& apply_methods) {
  require_between("samples", settings.sample_count, 50, 10'000'000);
  require_between("replicates", settings.replicate_count, 1, 100'000);
  require(settings.scenario == "A" || settings.scenario == "B", DiagnosticCode::unknown_name, "scenario",
          "`scenario` is '{}', expected A or B", settings.scenario);
  // Sequential, because each replicate has a large matrix and is timed.
  const auto trials = shared_map(
      {.task = "Running replicates", .count = settings.replicate_count, .is_sequential = true}, [&](Index r) {
        GroupedPhenotypeOptions options = settings.scenario == "A"
                                              ? GroupedPhenotypeOptions{}
                                              : GroupedPhenotypeOptions{.additive = 0.4, .pairwise = 0.4};
        options.standardise = settings.standardise;
        options.seed = derive_seed(job.seed, "replicate", r);
        Trial trial(draw_features(options.seed), options);
        apply_methods(trial);
        return prioritisation::serialise_trial(trial);
      });
  prioritisation::Comparison comparison;
  for (Index r = 0; r < settings.replicate_count; ++r)
    comparison.add_trial(r, settings.replicate_count, Json::from_cbor(trials[r]));

  CommandResult result;
  std::string auc_list;
  for (Index m = 0; m < comparison.aucs.cols(); ++m) {
    const double mean_auc = comparison.aucs.col(m).mean();
    result.values["mean_auc"][comparison.method_names[m]] = mean_auc;
    auc_list +=
        std::format("{}{} {}", m == 0 ? "" : ", ", comparison.method_names[m], format_rounded(mean_auc));
  }
  result.summary = {std::format("Mean AUC over {} of scenario {}: {}.",
                                format_count(settings.replicate_count, "replicate"), settings.scenario,
                                auc_list)};
  write_table_file(job, prioritisation::make_replicate_table(comparison, settings.is_timed));
  write_report_file(job, title, result, prioritisation::make_report_body(comparison, settings.is_timed));
  return result;
}

}  // namespace lichen::studies
