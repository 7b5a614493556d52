#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include <lichen/data/dataset.hpp>
#include <lichen/report/options.hpp>

// The sentences of a methods section that state every selection, filter and adjustment of a Dataset.

namespace lichen::detail::report {

/// A page is meant to be shared, so it counts samples and subjects and does not name them.
inline std::string remove_sample_ids(const Diagnostic& notice) {
  using enum DiagnosticCode;
  std::string message = notice.message;
  const std::size_t list_start = message.find(": '");
  const bool lists_samples = notice.code == samples_dropped || notice.code == identical_samples ||
                             notice.code == responses_winsorized;
  if (lists_samples && list_start != std::string::npos) message.replace(list_start, std::string::npos, ".");
  // A skipped analysis quotes its error.
  for (const std::string_view prefix : {"sample '", "subject '"}) {
    for (std::size_t start = message.find(prefix); start != std::string::npos;
         start = message.find(prefix, start + 1)) {
      const std::size_t id_start = start + prefix.size();
      message.replace(id_start, message.find('\'', id_start) - id_start, "…");
    }
  }
  return message;
}

inline std::string_view describe_transform(Transform transform) {
  if (transform == Transform::none) return "the table's own values";
  if (transform == Transform::log1p) return "log(1 + x)";
  if (transform == Transform::relative) return "relative abundances";
  if (transform == Transform::log_relative) return "log relative abundances";
  if (transform == Transform::quantile) return "quantiles of each feature's relative abundance";
  return transform == Transform::sum ? "fractions of the whole table" : "centred log-ratios";
}

inline std::string_view describe_zero_replacement(Transform transform) {
  if (transform == Transform::clr) return " (Aitchison 1982), with half a read for each zero";
  return transform == Transform::clr_uniform ? " (Aitchison 1982), with a random 0.1 to 1 read for each zero"
                                             : "";
}

inline std::string describe_depth(const Dataset& data, std::size_t table_index) {
  const TableRecipe& table = data.recipe.tables[table_index];
  const double percent = 100 * data.retained_read_fractions[table_index];
  if (table.depth > 0)
    return std::format("each sample rarefied to {} ({:.3g}% of reads kept)",
                       format_count(table.depth, "read"), percent);
  if (table.depth_cap.max_depth == 0)
    return percent < 100 ? std::format("at matched depths ({:.3g}% of reads used)", percent) : "not rarefied";
  return std::format(
      "subsampled to match the quantiles of {}depth across the trait{} ({:.3g}% of reads kept; held-out "
      "samples capped at {})",
      table.depth_cap.scale == ValueScale::counts ? "" : "estimated ",
      data.interaction ? " and '" + data.design.interaction + '\'' : "", percent,
      format_count(table.depth_cap.max_depth, "read"));
}

/// "120 samples and 300 features, not rarefied, taken as relative abundances".
inline std::string describe_dataset(const Dataset& data) {
  const Study& study = data.study;
  Ids depths;
  depths.reserve(study.tables.size());
  for (std::size_t t = 0; t < study.tables.size(); ++t)
    depths.push_back(describe_depth(data, t) +
                     (study.tables.size() > 1 ? std::format(" in table {}", t + 1) : ""));
  return std::format("{} and {}, {}, taken as {}", format_count(data.x.rows(), "sample"),
                     format_count(data.x.cols(), "feature"), format_list(depths),
                     describe_transform(data.transform));
}

/// Whether `notice` reports a change to the samples, the features or the tree.
inline bool is_preparation_step(const Diagnostic& notice) {
  using enum DiagnosticCode;
  constexpr std::array codes{samples_selected,
                             samples_dropped,
                             features_dropped,
                             features_merged,
                             rank_selected,
                             features_unclassified,
                             sequences_reverse_complemented,
                             missing_branch_length,
                             negative_branch_length,
                             table_not_in_tree,
                             identical_samples,
                             covariate_encoded};
  return std::ranges::contains(codes, notice.code) ||
         (notice.code == tables_stacked && notice.parameter == "tables");
}

/// A notice without its list of IDs and its advice. One that starts with a verb gains the subject "We".
inline std::string restate_notice(const Diagnostic& notice, const ReportOptions& options) {
  std::string text = options.format_message(remove_sample_ids(notice));
  for (const std::string_view start : {": '", ". If "}) {
    if (notice.code != DiagnosticCode::samples_selected && text.contains(start))
      text.replace(text.find(start), std::string::npos, ".");
  }
  const std::string verb = text.substr(0, text.find(' '));
  if (verb == "Kept" || (verb.ends_with("ed") && verb[0] >= 'A' && verb[0] <= 'Z'))
    return "We " + to_lower_case(verb) + text.substr(verb.size());
  return text;
}

/// A sentence for each selection and filter, in the order in which they were applied.
inline Ids list_preparation_steps(const Study& prepared, const Preparation& preparation,
                                  const ReportOptions& options) {
  Ids steps;
  for (const Diagnostic& notice : prepared.notices) {
    if (is_preparation_step(notice)) steps.push_back(restate_notice(notice, options));
  }
  Ids filters;
  if (preparation.min_prevalence > 0)
    filters.push_back(
        std::format("were present in at least {:g}% of samples", 100 * preparation.min_prevalence));
  if (preparation.min_abundance > 0)
    filters.push_back(
        std::format("held at least {:g}% of their table's reads", 100 * preparation.min_abundance));
  if (!filters.empty()) steps.push_back(std::format("Features were kept if they {}.", format_list(filters)));
  if (prepared.tables.size() > 1)
    steps.push_back(
        std::format("The {} tables were prepared separately and then joined.", prepared.tables.size()));
  if (options.midpoint_root && prepared.tree) steps.emplace_back("The tree was rooted at its midpoint.");
  return steps;
}

/// The same, followed by the covariates, cohorts, interaction and subjects.
inline Ids list_preparation_steps(const Dataset& data, const ReportOptions& options) {
  const StudyDesign& design = data.design;
  Ids steps = list_preparation_steps(data.study, data.preparation, options);
  if (!design.covariates.empty())
    steps.push_back(std::format("We adjusted for {}.", format_list(design.covariates, "'")));
  if (data.cohorts) {
    steps.push_back(std::format("The column '{}' identified {}, which entered as a categorical covariate.",
                                design.cohort, format_count(data.cohorts->level_count(), "cohort")));
  }
  if (data.subjects) {
    steps.push_back(std::format("We allowed for repeated measures, with each {} as one of {}.",
                                design.describe_subjects(),
                                format_count(data.subjects->level_count(), "subject")));
  }
  if (data.interaction_terms) {
    steps.push_back(
        std::format("We tested the interaction of '{}' with '{}', given both main effects{}.", design.trait,
                    design.interaction,
                    data.interaction_terms->is_within_units ? " and an intercept for each subject" : ""));
  }
  return steps;
}

inline std::string join_sentences(const Ids& sentences) {
  std::string text;
  for (const std::string& sentence : sentences)
    text += text.empty() || sentence.empty() ? sentence : ' ' + sentence;
  return text;
}

inline std::string describe_software(Seed seed) {
  return std::format(
      "Analyses used lichen {} with seed {}. It implements non-parametric methods for biological "
      "sequence data (Ish-Horowicz 2022).",
      version, seed);
}

/// `subject` is the analysis, as "The kernel test".
inline std::string describe_input(std::string_view subject, const Dataset& data) {
  return std::format("{} used {}{}.", subject, describe_dataset(data),
                     describe_zero_replacement(data.transform));
}

/// The first paragraph of the methods of a single analysis.
inline std::string describe_methods(const Dataset& data, const ReportOptions& options) {
  return join_sentences({describe_software(data.preparation.seed),
                         join_sentences(list_preparation_steps(data, options)),
                         describe_input("The analysis", data)});
}

}  // namespace lichen::detail::report
