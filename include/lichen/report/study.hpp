#pragma once

#include <string>
#include <utility>
#include <vector>

#include <lichen/analysis/study.hpp>
#include <lichen/report/differential_abundance.hpp>
#include <lichen/report/diversity.hpp>
#include <lichen/report/forest.hpp>
#include <lichen/report/gp.hpp>
#include <lichen/report/kernel_test.hpp>
#include <lichen/report/overview.hpp>
#include <lichen/report/training.hpp>

namespace lichen {

/// The directory of each analysis's tables, which is also the name of its command.
inline constexpr EnumNames<AnalysisKind, 6> analysis_directories{
    "analysis", {"mmd", "diversity", "differential-abundance", "train", "gp", "forest"}};

namespace detail::report {

inline std::string list_analyses(const std::vector<AnalysisKind>& kinds) {
  Ids titles;
  for (const AnalysisKind kind : kinds) titles.push_back(std::format("the {}", analysis_titles[kind]));
  return format_list(titles);
}

/// The headline, which follows the overall p-value.
inline std::string describe_verdict(const StudyAnalysisResult& result) {
  const auto& [significant, not_significant] = result.verdict;
  const StudyDesign& design = result.kernel_test.data.design;
  const std::size_t count = significant.size() + not_significant.size();
  const std::string link =
      std::format("link between the communities and {}{}", format_tested_term(result.kernel_test.data),
                  describe_other_adjustments(design));
  const auto make_clause = [](const std::vector<AnalysisKind>& kinds) {
    return capitalise(list_analyses(kinds)) + (kinds.size() == 1 ? " finds" : " find");
  };
  if (not_significant.empty())
    return std::format(
        "{} a {}.", count > 2 ? std::format("All {} analyses find", count) : make_clause(significant), link);
  if (significant.empty()) {
    return std::format("{} clear {}. That does not show that there is none.",
                       count > 2 ? std::format("None of the {} analyses finds a", count)
                                 : make_clause(not_significant) + " no",
                       link);
  }
  if (result.is_significant()) {
    return std::format("{} a {}, but {} {} not. Each detects other kinds of link.",
                       significant.size() > 3
                           ? std::format("{} of the {} analyses find", significant.size(), count)
                           : make_clause(significant),
                       link, list_analyses(not_significant), not_significant.size() == 1 ? "does" : "do");
  }
  return std::format(
      "There is no clear {}. {} {} p ≤ {}, which is not enough after allowing for {} analyses.", link,
      capitalise(list_analyses(significant)), significant.size() == 1 ? "has" : "have", significance_level,
      count);
}

inline std::string describe_overall_p_value(const StudyAnalysisResult& result) {
  return std::format("The overall p-value, which allows for the number of analyses, is {}.",
                     format_rounded(result.p_value));
}

/// "a Gaussian process has AUC 0.8 (p = 0.01), and relies most on a, b and c". `top` is empty if the model's
/// ranking means little.
inline std::string describe_single_model(std::string_view model, const Dataset& data,
                                         const std::optional<CrossValidation>& validation, double p_value,
                                         Ids top) {
  top.resize(std::min<std::size_t>(top.size(), 3));
  return std::format(
      "{} has {}p = {}{}.", model,
      validation
          ? std::format("{} {}{} and ", get_score_name(data), format_rounded(validation->score),
                        data.covariates.cols() > 0 ? ", which includes what the covariates predict," : "")
          : "",
      format_rounded(p_value), top.empty() ? "" : ", and relies most on " + format_list(top));
}

/// The Gaussian process and the forest, in one paragraph, since the other analyses answer the questions.
inline std::string describe_single_models(const StudyAnalysisResult& result) {
  Ids sentences;
  bool names_features = false;
  if (const std::optional<GpAnalysisResult>& gp = result.gp) {
    Ids top;
    if (result.is_significant() && gp->is_significant && gp->rankings) {
      const RateRanking& ranking = gp->rankings->get_primary();
      top = select(make_ranking_labels(ranking, gp->data), ranking.get_top(3));
    }
    names_features = !top.empty();
    sentences.push_back(
        describe_single_model("A Gaussian process alone", gp->data, gp->validation, gp->p_value, top));
  }
  if (const std::optional<ForestAnalysisResult>& forest = result.forest) {
    Ids top;
    if (result.is_significant() && forest->is_predictive)
      top = select(make_ranking_labels(*forest->ranking, forest->data), forest->ranking->feature_order);
    names_features = names_features || !top.empty();
    sentences.push_back(describe_single_model("A random forest alone", forest->data, forest->validation,
                                              *forest->p_value, top));
  }
  if (names_features)
    sentences.emplace_back("A ranking shows what a model uses, and not which features differ.");
  if (result.gp && result.gp->is_significant && result.gp->comparison.log_bayes_factor)
    sentences.push_back(describe_bayes_factor(*result.gp->comparison.log_bayes_factor));
  return join_sentences(sentences);
}

struct Answer {
  std::string_view question;
  Summary paragraphs;
};

/// An answer to each question that an analysis addressed.
inline std::vector<Answer> list_answers(const StudyAnalysisResult& result, const ReportOptions& options) {
  std::vector<Answer> answers{{"Do the communities differ?", make_summary(result.kernel_test, options)}};
  if (result.diversity)
    answers.push_back({"Does their diversity?", make_summary(*result.diversity, options)});
  if (result.differential_abundance)
    answers.push_back({"Which features?", make_summary(*result.differential_abundance, options)});
  if (result.training)
    answers.push_back({"Can the trait be predicted?", make_summary(*result.training, options)});
  if (result.gp || result.forest)
    answers.push_back({"What do the models use?", {describe_single_models(result)}});
  return answers;
}

}  // namespace detail::report

/// The tables of every analysis, with names such as "mmd/kernels".
inline std::vector<ResultTable> make_tables(const StudyAnalysisResult& result) {
  std::vector<ResultTable> tables =
      result.overview ? make_tables(*result.overview) : std::vector<ResultTable>{};
  for_each_analysis(result, [&](AnalysisKind kind, const auto& analysis) {
    for (ResultTable& table : make_tables(analysis))
      tables.push_back(
          {std::format("{}/{}", analysis_directories[kind], table.name), std::move(table.columns)});
  });
  return tables;
}

/// The verdict and the overall p-value, followed by whether the communities differ, which features do, and
/// whether the trait can be predicted.
inline Summary make_summary(const StudyAnalysisResult& result, const ReportOptions& options = {}) {
  Summary summary{detail::report::describe_verdict(result), detail::report::describe_overall_p_value(result)};
  for (const detail::report::Answer& answer : detail::report::list_answers(result, options))
    summary.append_range(answer.paragraphs);
  return summary;
}

}  // namespace lichen
