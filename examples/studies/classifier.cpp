// Which table separates the groups, by which taxa, and are the analytic alternatives to a permutation test
// calibrated? Ish-Horowicz (2022), chapter 3: figures 3.2 to 3.10 and tables 3.4 to 3.6.

#include <memory>

#include <lichen/forest/tuning.hpp>
#include <lichen/hypothesis/auc_error_rates.hpp>
#include <lichen/hypothesis/classifier_study.hpp>
#include <lichen/importance/forest_significance.hpp>
#include <lichen/importance/stability.hpp>
#include <lichen/simulate/study.hpp>

#include "cli/study_options.hpp"
#include "studies/output.hpp"

namespace lichen::studies {
namespace classifier {
namespace {

struct Settings {
  cli::StudyArguments study{};
  Ids traits{"group"};
  Preparation preparation{};
  Index tree_count = 100;
  Index candidate_count = 0;
  Index permutation_count = 199;
  Index replicate_count = 20;
};

/// Two tables, of which only the first differs between the groups.
Study simulate_two_tables(Seed seed) {
  Study study = simulate_study({.samples = 80, .features = 40, .fold_change = 3, .seed = seed}).study;
  const SparseMatrix null_counts =
      simulate_study({.samples = 80, .features = 20, .fold_change = 1, .seed = ~seed}).study.counts();
  const FeatureTable null_table(study.sample_ids(), make_numbered_ids("Other", null_counts.cols()),
                                null_counts);
  return {.tables = {study.tables[0], null_table}, .metadata = study.metadata};
}

/// The first two columns of every table.
struct RowKey {
  std::string transform;
  std::string trait;
};

/// A row whose p-value is adjusted over the rows of the same transform.
struct TestedRow : RowKey {
  double p_value;
  double adjusted_p_value = 0;
};

struct TestRow : TestedRow {
  std::string tables;
  double auc;
  Interval interval;
};

struct ErrorRateRow : RowKey {
  std::string method;
  RejectionRates rates;
};

struct DelongRow : TestedRow {
  AucComparison comparison;
};

struct AddedValueRow : TestedRow {
  std::string table;
  double gain;
};

struct RankingRow : RowKey {
  std::string table;
  std::string score;
  std::string top_features;
  /// Empty for a score that is not tested.
  std::string significant_count;
  double stability;
  /// The rank correlation with each of `forest_score_names`.
  Vector agreement{};
};

/// Applies the Benjamini-Hochberg adjustment to the rows of `transform`.
template <std::derived_from<TestedRow> Row>
void adjust_p_values(std::vector<Row>& rows, std::string_view transform) {
  const Indices indices =
      find_indices(std::ssize(rows), [&](Index i) { return rows[i].transform == transform; });
  Vector p_values(std::ssize(indices));
  for (Index k = 0; k < p_values.size(); ++k) p_values[k] = rows[indices[k]].p_value;
  const Vector adjusted = benjamini_hochberg_adjust(p_values);
  for (Index k = 0; k < adjusted.size(); ++k) rows[indices[k]].adjusted_p_value = adjusted[k];
}

struct Experiment {
  ForestOptions forest;
  TunedForest model;
  ClassifierTestOptions test_options;
  StabilityOptions stability_options;
  Ids table_names;
  /// With Bonferroni's correction for the models of one transform.
  double confidence_level;

  std::vector<TestRow> tests{};
  std::vector<ErrorRateRow> error_rates{};
  std::vector<DelongRow> delong_tests{};
  std::vector<AddedValueRow> added_values{};
  std::vector<RankingRow> rankings{};

  ClassifierTest run_test(const RowKey& key, const std::string& tables, const FoldPredictor& predictor,
                          const Outcome& outcome) {
    ClassifierTest test = classifier_test(predictor, outcome, test_options);
    tests.push_back(
        {{key, test.p_value}, tables, test.observed.score, test.observed.auc().interval(confidence_level)});
    return test;
  }

  void rank_features(const RowKey& key, const Dataset& data, Index table) {
    const SampleMatrix x = make_predictors(data, Indices{table});
    const Outcome outcome = outcome_of(data);
    const Index first_row = std::ssize(rankings);
    std::vector<Vector> scores;
    for (const std::string_view name : forest_score_names.names) {
      const ForestImportanceOptions options{forest_score_names.parse(name), forest};
      const auto compute_scores = [&](const SampleMatrix& subset_x, const Outcome& subset_outcome) {
        return compute_forest_importance(subset_x, subset_outcome, options);
      };
      scores.push_back(compute_scores(x, outcome));
      Indices top_indices = rising_order(-scores.back());
      top_indices.resize(std::min<std::size_t>(4, top_indices.size()));
      std::string significant_count;
      if (options.score == ForestScore::corrected || options.score == ForestScore::permutation) {
        // Adjusted p-values need more permutations than a single test does.
        const Vector adjusted = forest_p_values(x, outcome, options, {999, forest.seed}).adjusted;
        significant_count = std::to_string((adjusted.array() <= significance_level).count());
      }
      rankings.push_back({key, table_names[table], std::string(name),
                          format_quoted_list(select(data.study.tables[table].feature_ids(), top_indices)),
                          significant_count,
                          rank_stability(compute_scores, x, outcome, stability_options).mean_correlation});
    }
    const Matrix agreement = ranking_agreement(scores);
    for (Index i = 0; i < agreement.rows(); ++i)
      rankings[first_row + i].agreement = agreement.row(i).transpose();
  }

  void analyse_dataset(const RowKey& key, const Dataset& data) {
    const Outcome outcome = outcome_of(data);
    require(outcome.get_if_labels() != nullptr, DiagnosticCode::wrong_trait_type, "trait",
            "trait '{}' is numeric, expected 2 classes", key.trait);
    require(outcome.output_count() == 2, DiagnosticCode::wrong_class_count, "trait",
            "trait '{}' has {} classes, expected 2", key.trait, outcome.output_count());
    std::vector<FoldPredictor> predictors;
    std::vector<ClassifierTest> table_tests;
    for (Index t = 0; t < std::ssize(table_names); ++t) {
      predictors.push_back(model.make_fold_predictor(make_predictors(data, Indices{t})));
      table_tests.push_back(run_test(key, table_names[t], predictors.back(), outcome));
      if (table_tests.back().p_value <= significance_level) rank_features(key, data, t);
    }
    const bool has_pair = predictors.size() > 1;
    const NullAucs permuted_aucs = null_aucs(
        predictors[0], has_pair ? std::optional(predictors[1]) : std::nullopt, outcome, test_options);
    error_rates.push_back({key, "ledell", permuted_aucs.compute_ledell_rates()});
    if (!has_pair) return;
    error_rates.push_back({key, "delong", permuted_aucs.compute_delong_rates()});
    const AucComparison comparison =
        delong_test(table_tests[0].observed, table_tests[1].observed, *outcome.get_if_labels());
    delong_tests.push_back({{key, comparison.p_value}, comparison});
    const ClassifierTest joint_test = run_test(key, "all", model.make_fold_predictor(data.x), outcome);
    for (std::size_t t = 0; t < table_tests.size(); ++t) {
      const AddedValue value = compute_added_value(table_tests[t], joint_test);
      added_values.push_back({{key, value.p_value}, table_names[t], value.gain()});
    }
  }
};

template <std::derived_from<RowKey> Row>
ResultTable make_keyed_table(const std::string& name, const std::vector<Row>& rows) {
  return ResultTable{name}
      .add_column("transform", rows, &Row::transform)
      .add_column("trait", rows, &Row::trait);
}

ResultTable make_test_table(const std::vector<TestRow>& rows) {
  return make_keyed_table("tests", rows)
      .add_column("tables", rows, &TestRow::tables)
      .add_column("auc", rows, &TestRow::auc)
      .add_column("auc_low", rows, [](const TestRow& row) { return row.interval.low; })
      .add_column("auc_high", rows, [](const TestRow& row) { return row.interval.high; })
      .add_column("p_value", rows, &TestRow::p_value)
      .add_column("p_adjusted", rows, &TestRow::adjusted_p_value);
}

ResultTable make_error_rate_table(const std::vector<ErrorRateRow>& rows) {
  return make_keyed_table("error_rates", rows)
      .add_column("method", rows, &ErrorRateRow::method)
      .add_column("two_sided", rows, [](const ErrorRateRow& row) { return row.rates.two_sided; })
      .add_column("greater", rows, [](const ErrorRateRow& row) { return row.rates.greater; })
      .add_column("less", rows, [](const ErrorRateRow& row) { return row.rates.less; });
}

ResultTable make_delong_table(const std::vector<DelongRow>& rows) {
  return make_keyed_table("delong", rows)
      .add_column("difference", rows, [](const DelongRow& row) { return row.comparison.difference; })
      .add_column("p_greater", rows, [](const DelongRow& row) { return row.comparison.p_greater; })
      .add_column("p_less", rows, [](const DelongRow& row) { return row.comparison.p_less; })
      .add_column("p_value", rows, &DelongRow::p_value)
      .add_column("p_adjusted", rows, &DelongRow::adjusted_p_value);
}

ResultTable make_added_value_table(const std::vector<AddedValueRow>& rows) {
  return make_keyed_table("added", rows)
      .add_column("table", rows, &AddedValueRow::table)
      .add_column("gain", rows, &AddedValueRow::gain)
      .add_column("p_value", rows, &AddedValueRow::p_value)
      .add_column("p_adjusted", rows, &AddedValueRow::adjusted_p_value);
}

ResultTable make_ranking_table(const std::vector<RankingRow>& rows) {
  ResultTable table = make_keyed_table("rankings", rows);
  table.add_column("table", rows, &RankingRow::table)
      .add_column("score", rows, &RankingRow::score)
      .add_column("top_four", rows, &RankingRow::top_features)
      .add_column("significant", rows, &RankingRow::significant_count)
      .add_column("stability", rows, &RankingRow::stability);
  for (Index k = 0; k < std::ssize(forest_score_names.names); ++k) {
    table.add_column(std::format("with_{}", forest_score_names.names[k]), rows,
                     [k](const RankingRow& row) { return row.agreement[k]; });
  }
  return table;
}

/// The cells for the report, with rounded numbers.
TextTable format_cells(const ResultTable& table) {
  TextTable rows(table.count_rows() + 1);
  for (const auto& [name, values] : table.columns) {
    std::ranges::replace(rows[0].emplace_back(name), '_', ' ');
    const Ids* texts = std::get_if<Ids>(&values);
    for (std::size_t i = 0; i + 1 < rows.size(); ++i)
      rows[i + 1].push_back(texts != nullptr ? (*texts)[i]
                                             : format_rounded(std::get<std::vector<double>>(values)[i]));
  }
  return rows;
}

/// Writes every table, and returns the sections of the report for those that have rows.
Html write_tables(const Job& job, const Experiment& experiment) {
  Html body;
  const auto write_section = [&](std::string_view title, const ResultTable& table) {
    write_table_file(job, table);
    if (table.count_rows() > 0) body += make_element("h2", title) + make_html_table(format_cells(table));
  };
  write_section("Two-sample tests (thesis, figure 3.2 and table 3.4)", make_test_table(experiment.tests));
  write_section("Rejections at the 5% level with permuted labels (thesis, figures 3.3 and 3.4)",
                make_error_rate_table(experiment.error_rates));
  write_section("DeLong's test of the first table against the second (thesis, table 3.5)",
                make_delong_table(experiment.delong_tests));
  write_section("What all tables add to one (thesis, table 3.6)",
                make_added_value_table(experiment.added_values));
  write_section("Rankings by the tables that separate the groups (thesis, figures 3.5 to 3.10)",
                make_ranking_table(experiment.rankings));
  return body;
}

Experiment make_experiment(const Settings& settings, Seed seed) {
  Ids table_names;
  for (const std::filesystem::path& path : settings.study.files.tables)
    table_names.push_back(path.stem().string());
  if (table_names.empty()) table_names = {"planted", "unrelated"};
  const std::size_t model_count =
      settings.traits.size() * (table_names.size() > 1 ? table_names.size() + 1 : 1);
  const ForestOptions forest{.trees = settings.tree_count, .seed = seed};
  return {.forest = forest,
          .model = TunedForest(forest, {.candidate_count = settings.candidate_count}),
          .test_options = {.permutations = settings.permutation_count, .seed = seed},
          .stability_options = {.replicate_count = settings.replicate_count, .seed = seed},
          .table_names = table_names,
          .confidence_level = 1 - significance_level / static_cast<double>(model_count)};
}

CommandResult run_study(const Job& job, const Settings& settings) {
  const StudyFiles& files = settings.study.files;
  const Study study = files.tables.empty() ? simulate_two_tables(job.seed) : read_study(files);
  Experiment experiment = make_experiment(settings, job.seed);
  StudyDesign design = settings.study.design;
  Preparation preparation = settings.preparation;
  preparation.seed = job.seed;
  preparation.depth = preparation.depth.value_or(Depth::none());
  std::vector<Transform> transforms{Transform::clr, Transform::log1p, Transform::relative, Transform::sum};
  if (preparation.transform) transforms = {*preparation.transform};

  CommandResult result;
  for (const Transform transform : transforms) {
    preparation.transform = transform;
    const std::string transform_name(transform_names[transform]);
    for (const std::string& column : settings.traits) {
      design.trait = column;
      const Dataset data = prepare(study, design, preparation);
      experiment.analyse_dataset({transform_name, column}, data);
      for (const Diagnostic& notice : data.study.notices) {
        if (!std::ranges::contains(result.notices, notice)) result.notices.push_back(notice);
      }
    }
    adjust_p_values(experiment.tests, transform_name);
    adjust_p_values(experiment.delong_tests, transform_name);
    adjust_p_values(experiment.added_values, transform_name);
  }

  const Index significant_count = std::ranges::count_if(
      experiment.tests, [](const TestRow& row) { return row.adjusted_p_value <= significance_level; });
  result.summary = {
      std::format("{} of {} separated their groups, at a false discovery rate of 5% within each transform.",
                  significant_count, format_count(std::ssize(experiment.tests), "forest"))};
  result.values = {{"forests", experiment.tests.size()}, {"separating", significant_count}};
  const Html body = write_tables(job, experiment);
  write_report_file(job, "Random forests as two-sample tests", result, body);
  return result;
}

}  // namespace
}  // namespace classifier

Command make_classifier_command() {
  const auto settings = std::make_shared<classifier::Settings>();
  cli::StudyArguments& study = settings->study;
  return {
      .name = "classifier",
      .purpose =
          "Random forest tests and rankings for every table, trait and transform, and their error rates",
      .example =
          "lichen-studies classifier --table bacteria.tsv --table fungi.tsv --metadata samples.tsv --trait "
          "disease,relapse --out out",
      .optional = study.bind_only({"table", "metadata"}) +
                  Options{bind_option("trait", "A,B", "Columns with two groups each", settings->traits)} +
                  study.bind_only({"subject", "taxonomy", "drop-unmatched"}) +
                  cli::bind_preparation(settings->preparation) +
                  Options{bind_option("trees", "N", "The thesis has 1000", settings->tree_count),
                          bind_option("candidates", "N", "Random settings to tune among. The thesis has 10",
                                      settings->candidate_count)
                              .with_parameter("candidate_count"),
                          bind_option("permutations", "N", "The thesis has 500", settings->permutation_count),
                          bind_option("replicates", "N", "Rankings without a tenth of the samples",
                                      settings->replicate_count)
                              .with_parameter("replicate_count")},
      .run = [settings](const Job& job) { return classifier::run_study(job, *settings); }};
}

}  // namespace lichen::studies
