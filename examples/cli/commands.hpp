#pragma once

#include <concepts>
#include <filesystem>
#include <memory>

#include <lichen/analysis.hpp>
#include <lichen/report.hpp>

#include "cli/framework/command.hpp"
#include "cli/study_options.hpp"

namespace lichen::cli {

/// The fields that a command's options are bound to.
template <std::default_initializable OptionSet>
struct Settings {
  StudyArguments study;
  OptionSet options;
  /// For the commands that write a model only on request.
  bool saves_model = false;

  [[nodiscard]] OptionSet get_options(const Job& job) const {
    return detail::replace_seed(options, job.seed);
  }
};

template <class Result>
concept AnalysisResult = requires(const Result& result) { make_summary(result); };

template <AnalysisResult Result>
CommandResult summarise_result(const Job& job, const Result& result) {
  if constexpr (requires { make_json(result, job.report); }) {
    return {make_summary(result, job.report), make_json(result, job.report), result.notices};
  } else {
    return {make_summary(result, job.report), make_json(result), result.notices};
  }
}

inline void write_model_file(const Job& job, const SavedModel& model,
                             const std::filesystem::path& subdirectory = {}) {
  job.output.write_file(subdirectory / "model.lichen",
                        [&](std::ostream& out) { detail::write_model_file(out, model); });
}

inline SavedModel make_saved_model(const GpAnalysisResult& result) {
  return {std::visit([](const auto& fit) { return AnyFit(fit); }, result.fit), result.recipe};
}

inline void write_tables(const Job& job, const std::vector<ResultTable>& tables) {
  for (const ResultTable& table : tables)
    job.output.write_file(table.name + ".tsv", [&](std::ostream& out) { write_result_table(out, table); });
}

/// Writes the figures and the page of a result that has them.
template <AnalysisResult Result>
void write_graphics(const Job& job, const Result& result, const std::filesystem::path& subdirectory = {}) {
  if constexpr (requires { render_html_report(result); }) {
    const std::string page = render_html_report(result, job.report);
    if (!page.empty()) job.output.write_text(subdirectory / "report.html", page);
    for (const ResultFigure& figure : extract_figures(page))
      job.output.write_text(subdirectory / (figure.name + ".svg"), figure.svg);
  }
}

template <AnalysisResult Result>
CommandResult write_outputs(const Job& job, const Result& result) {
  write_tables(job, make_tables(result));
  write_graphics(job, result);
  return summarise_result(job, result);
}

/// Writes no further file of a result.
struct NoFurtherFiles {
  template <AnalysisResult Result>
  void operator()(const Result& /*result*/, const std::filesystem::path& /*subdirectory*/) const {}
};

/// Reads the study, calls `analyse` on it or on each level of --by, and writes the outputs.
/// `write_files(result, subdirectory)` writes any others, such as a model.
template <std::invocable<const Study&> Analyse,
          std::invocable<std::invoke_result_t<Analyse, const Study&>, std::filesystem::path> WriteFiles =
              NoFurtherFiles>
CommandResult run_analysis(const Job& job, const StudyArguments& arguments, const Analyse& analyse,
                           const WriteFiles& write_files = {}) {
  const Study study = arguments.read_selected_study();
  if (arguments.by.empty()) {
    const auto result = analyse(study);
    write_files(result, std::filesystem::path());
    return write_outputs(job, result);
  }
  const auto levels = run_by_level(study, arguments.design, arguments.by, analyse);
  write_tables(job, make_tables(levels));
  Json json = {{"by", levels.column}, {"levels", Json::array()}};
  const Ids directories = make_level_directories(levels.column, levels.levels);
  for (std::size_t k = 0; k < directories.size(); ++k) {
    write_files(levels.results[k], std::filesystem::path(directories[k]));
    write_graphics(job, levels.results[k], directories[k]);
    Json entry = {{"level", levels.levels[k]}, {"directory", directories[k]}};
    entry.update(summarise_result(job, levels.results[k]).values);
    if (!levels.p_adjusted.empty()) entry["p_adjusted"] = levels.p_adjusted[k];
    json["levels"].push_back(entry);
  }
  return {make_summary(levels, job.report), json, levels.notices};
}

Command make_analyze_command();
Command make_bnn_command();
Command make_compositional_command();
Command make_differential_abundance_command();
Command make_diversity_command();
Command make_forest_command();
Command make_gp_command();
Command make_lasso_command();
Command make_mmd_command();
Command make_predict_command();
Command make_similarity_command();
Command make_simulate_command();
Command make_train_command();
Command make_tune_command();
Command make_unifrac_command();

}  // namespace lichen::cli
