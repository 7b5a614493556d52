#pragma once

#include <algorithm>
#include <format>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <lichen/analysis/differential_abundance.hpp>
#include <lichen/report/display_names.hpp>
#include <lichen/report/page.hpp>
#include <lichen/report/table.hpp>

namespace lichen {
namespace detail::report {

/// The known ranks of each feature, separated by semicolons.
inline Ids format_feature_lineages(const Study& study) {
  Ids texts;
  for (Index t = 0; t < std::ssize(study.tables); ++t) {
    for (const Lineage& lineage : get_feature_lineages(study, t)) {
      std::string text = join_lineage(lineage, Rank::species);
      text.erase(text.find_last_not_of(';') + 1);
      texts.push_back(std::move(text));
    }
  }
  texts.resize(study.feature_ids().size());
  return texts;
}

inline void add_fold_change_columns(ResultTable& table, const std::vector<AbundanceEffect>& effects) {
  table.add_column("log2_fold_change", effects, &AbundanceEffect::log2_fold_change)
      .add_column("log2_fold_change_low", effects, &AbundanceEffect::low)
      .add_column("log2_fold_change_high", effects, &AbundanceEffect::high);
}

inline void add_test_columns(ResultTable& table, const std::vector<AbundanceEffect>& effects) {
  table.add_column("log_odds_ratio", effects, &AbundanceEffect::log_odds_ratio)
      .add_column("p_value", effects, &AbundanceEffect::p_value)
      .add_column("q_value", effects, &AbundanceEffect::q_value);
}

/// The tested features by significance, and then the others.
inline ResultTable make_feature_effect_table(const DifferentialAbundanceResult& result) {
  const Study& study = result.data.study;
  Indices order = result.rank_features();
  order.append_range(
      find_indices(std::ssize(result.features), [&](Index j) { return !result.skip_reasons[j].empty(); }));
  const std::vector<AbundanceEffect> effects = select(result.features, order);
  ResultTable table{"features",
                    {{"feature", select(study.feature_ids(), order)},
                     {"lineage", select(format_feature_lineages(study), order)}}};
  table.add_column("contrast", order, [&](Index j) {
    return result.skip_reasons[j].empty() ? result.contrasts[result.leading_contrasts[j]].name : "";
  });
  add_fold_change_columns(table, effects);
  const Labels* groups = std::get_if<Labels>(&result.data.trait);
  for (Index g = 0; g < result.prevalences.cols(); ++g) {
    table.add_column(groups != nullptr ? "prevalence_" + groups->levels()[g] : "prevalence", order,
                     [&](Index j) { return result.prevalences(j, g); });
  }
  add_test_columns(table, effects);
  if (result.clade_count > 0) {
    Ids clades(order.size());
    for (const CladeEffect& clade : result.clades) {
      for (const Index j : clade.features) {
        if (clades[j].empty()) clades[j] = clade.name;
      }
    }
    table.add_column("clade", select(clades, order));
  }
  return table.add_column("reason", select(result.skip_reasons, order));
}

/// A row for each tested feature and each of `contrasts`.
inline ResultTable make_contrast_table(std::string name, const DifferentialAbundanceResult& result,
                                       const std::vector<AbundanceContrast>& contrasts) {
  const Ids ids = result.data.study.feature_ids();
  Ids features;
  Ids names;
  Ids cohorts;
  std::vector<AbundanceEffect> effects;
  for (const Index j : result.rank_features()) {
    for (const AbundanceContrast& contrast : contrasts) {
      features.push_back(ids[j]);
      names.push_back(contrast.name);
      cohorts.push_back(contrast.cohort);
      effects.push_back(contrast.effects[j]);
    }
  }
  ResultTable table{std::move(name), {{"feature", features}, {"contrast", names}}};
  if (!contrasts[0].cohort.empty()) table.add_column("cohort", cohorts);
  add_fold_change_columns(table, effects);
  add_test_columns(table, effects);
  return table;
}

inline ResultTable make_clade_table(const DifferentialAbundanceResult& result) {
  const Ids ids = result.data.study.feature_ids();
  const auto count_selected = [&](const CladeEffect& clade) {
    return std::ranges::count_if(clade.features,
                                 [&](Index j) { return result.features[j].is_significant(); });
  };
  return ResultTable{"clades"}
      .add_column("clade", result.clades, &CladeEffect::name)
      .add_column("level", result.clades, &CladeEffect::level)
      .add_column("contrast", result.clades, &CladeEffect::contrast)
      .add_column("features", result.clades, [](const CladeEffect& clade) { return clade.features.size(); })
      .add_column("significant_features", result.clades, count_selected)
      .add_column("log2_fold_change", result.clades, &CladeEffect::log2_fold_change)
      .add_column("p_value", result.clades, &CladeEffect::p_value)
      .add_column("q_value", result.clades, &CladeEffect::q_value);
}

/// "with 'diet'", and what was adjusted for.
inline std::string describe_abundance_question(const StudyDesign& design) {
  if (design.interaction.empty())
    return std::format("with '{}'{}", design.trait, describe_adjustment(design));
  return std::format("with the interaction of '{}' and '{}'", design.trait, design.interaction);
}

inline std::string describe_leading_effects(const DifferentialAbundanceResult& result, Indices features) {
  features.resize(std::min<std::size_t>(features.size(), 5));
  Ids items = select(make_feature_labels(result.data.study), features);
  const bool has_one_contrast = result.contrasts.size() == 1;
  for (std::size_t k = 0; k < items.size(); ++k) {
    const Index j = features[k];
    items[k] +=
        std::format(" ({:+.2g}{})", result.features[j].log2_fold_change,
                    has_one_contrast ? "" : ", " + result.contrasts[result.leading_contrasts[j]].name);
  }
  return std::format("The strongest evidence, with log2 fold changes{}, is for {}.",
                     has_one_contrast ? " (" + result.contrasts[0].name + ')' : "", format_list(items));
}

/// Explains why a test of relative abundances would call many more features. Empty if it would not.
inline std::string describe_typical_change(const DifferentialAbundanceResult& result) {
  if (result.contrasts.size() > 1 || result.data.interaction ||
      std::holds_alternative<Vector>(result.data.trait))
    return {};
  std::string text;
  for (Index t = 0; t < std::ssize(result.data.study.tables); ++t) {
    const double change = result.contrasts[0].typical_log2_fold_changes[t];
    if (std::abs(change) < 1) continue;
    text += std::format(
        " As a fraction of all reads, the typical feature of {} is {:.2g} times {}, and changes are measured "
        "against it.",
        format_table_name(result.data.study, t), std::exp2(std::abs(change)),
        change > 0 ? "higher" : "lower");
  }
  return text;
}

inline std::string describe_clades(const DifferentialAbundanceResult& result) {
  Ids items(std::min<std::size_t>(result.clades.size(), 3));
  for (std::size_t k = 0; k < items.size(); ++k) {
    const CladeEffect& clade = result.clades[k];
    items[k] =
        std::format("{} ({} features, {:+.2g}{})", truncate_middle(clade.name, 60), clade.features.size(),
                    clade.log2_fold_change, result.contrasts.size() > 1 ? ", " + clade.contrast : "");
  }
  return std::format(
      "Related features change together in {}{} {}.",
      format_count(std::ssize(result.clades), result.contrasts.size() > 1 ? "clade comparison" : "clade"),
      items.size() < result.clades.size() ? ", led by" : ":", format_list(items));
}

}  // namespace detail::report

/// "features", and "contrasts", "cohorts" and "clades" where the study has those.
inline std::vector<ResultTable> make_tables(const DifferentialAbundanceResult& result) {
  using namespace detail::report;
  std::vector<ResultTable> tables{make_feature_effect_table(result)};
  if (result.contrasts.size() > 1)
    tables.push_back(make_contrast_table("contrasts", result, result.contrasts));
  if (!result.cohort_contrasts.empty())
    tables.push_back(make_contrast_table("cohorts", result, result.cohort_contrasts));
  if (result.clade_count > 0) tables.push_back(make_clade_table(result));
  return tables;
}

/// How many features differ, and the leading features and clades.
inline Summary make_summary(const DifferentialAbundanceResult& result,
                            const ReportOptions& /*options*/ = {}) {
  using namespace detail::report;
  const Indices selected = result.find_significant();
  Summary summary{std::format("{} of the {} tested features {} {}, at a false discovery rate of {:g}%.",
                              selected.empty() ? "None" : std::to_string(selected.size()),
                              result.rank_features().size(), selected.size() > 1 ? "change" : "changes",
                              describe_abundance_question(result.data.design), 100 * significance_level)};
  if (!selected.empty())
    summary[0] += ' ' + describe_leading_effects(result, selected) + describe_typical_change(result);
  if (!result.clades.empty()) summary.push_back(describe_clades(result));
  return summary;
}

}  // namespace lichen
