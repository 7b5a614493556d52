#pragma once

#include <algorithm>
#include <cmath>
#include <format>
#include <optional>
#include <utility>
#include <vector>

#include <lichen/analysis/differential/selection.hpp>
#include <lichen/analysis/differential_abundance.hpp>
#include <lichen/hypothesis/out_of_fold.hpp>

namespace lichen {
namespace detail::differential {

inline Evidence compute_evidence(const std::vector<TableInput>& inputs, const Comparison& comparison) {
  Evidence evidence;
  for (const TableInput& input : inputs) add_table_evidence(evidence, input, comparison);
  return evidence;
}

/// `prepare`, except that it leaves the matching of depths to each comparison.
inline Dataset prepare_abundances(const Study& study, const StudyDesign& design, Preparation preparation) {
  require(preparation.transform != Transform::none, DiagnosticCode::incompatible_options, "transform",
          "differential abundance requires counts or proportions, and `transform` is 'none'");
  preparation.transform = Transform::relative;
  if (preparation.depth && preparation.depth->rule != Depth::Rule::automatic)
    return prepare(study, design, preparation);
  Study selected = select_complete_cases(select_where(study, design.where), design);
  for (Index t = 0; t < std::ssize(study.tables); ++t) {
    require_abundances(selected.tables[t].values(), selected.sample_ids(), selected.tables[t].feature_ids());
    exclude_shallow_samples<double>(selected, study, t, Depth::automatic(), design.trait);
  }
  preparation.depth = Depth::none();
  Dataset data = prepare(selected, design, preparation);
  data.preparation.depth = Depth::automatic();
  data.is_depth_controlled = true;
  return data;
}

inline std::vector<TableInput> make_inputs(const Study& original, const Dataset& data) {
  const Depth::Rule rule = data.preparation.depth->rule;
  const std::vector<Indices> units =
      (data.subjects ? *data.subjects : Labels(all_indices(data.x.rows()))).members();
  std::vector<TableInput> inputs(data.study.tables.size());
  for (Index t = 0; t < std::ssize(data.study.tables); ++t) {
    const SparseMatrix& values = data.study.tables[t].values();
    const TableDepths depths = estimate_depths(
        select_original_values<double>(rule == Depth::Rule::fixed ? data.study : original, data.study, t));
    const SparseMatrix by_feature = transpose_sparse(values);
    Vector weights = compute_feature_weights(by_feature, units);
    for (Index j = 0; j < weights.size(); ++j) {
      if (get_row_entries(by_feature, j).size() < min_present_count) weights[j] = 0;
    }
    inputs[t] = {make_read_table(values, depths, rule != Depth::Rule::none), weights,
                 list_clades(data.study, t, weights)};
  }
  return inputs;
}

/// A node of a tree is named after its most prevalent member.
inline CladeEffect describe_clade(const Evidence& evidence, const SelectedClade& selected,
                                  const Ids& feature_ids, const std::string& contrast) {
  const CladeEvidence& tested = evidence.clades[selected.index];
  const auto& [name, level, members] = tested.clade;
  double sum = 0;
  double total_precision = 0;
  for (const Index j : members) {
    const AbundanceEffect& effect = evidence.features[j].effect;
    const double precision = 1 / std::pow(effect.high - effect.low, 2);
    sum += precision * effect.log2_fold_change;
    total_precision += precision;
  }
  const Index representative =
      std::ranges::max(members, {}, [&](Index j) { return evidence.features[j].weight; });
  return {name.empty() ? "relatives of " + feature_ids[representative] : name,
          level,
          contrast,
          members,
          sum / total_precision,
          tested.test.get_two_sided(),
          selected.q_value};
}

/// The effects of one comparison, with their q-values.
inline std::vector<AbundanceEffect> select_effects(const Evidence& evidence) {
  std::vector<AbundanceEffect> effects(evidence.features.size());
  Vector weights(effects.size());
  for (Index j = 0; j < weights.size(); ++j) {
    effects[j] = evidence.features[j].effect;
    weights[j] = evidence.features[j].weight;
  }
  select_features(effects, weights);
  select_members(evidence, select_clades(evidence, 1), effects);
  return effects;
}

/// Sets `result.features` and `result.clades` from the overall contrasts, by Simes's rule for each feature.
inline void test_overall(DifferentialAbundanceResult& result, const std::vector<Evidence>& evidence,
                         const std::vector<Contrast>& contrasts) {
  Vector weights = Vector::Zero(std::ssize(evidence[0].features));
  for (Index j = 0; j < weights.size(); ++j) {
    const auto get_p_value = [&](Index c) {
      const double p_value = result.contrasts[c].effects[j].p_value;
      return std::isnan(p_value) ? 2 : p_value;
    };
    result.leading_contrasts.push_back(
        std::ranges::min(all_indices(std::ssize(result.contrasts)), {}, get_p_value));
    AbundanceEffect effect = result.contrasts[result.leading_contrasts.back()].effects[j];
    std::vector<double> p_values;
    for (const Evidence& tests : evidence) {
      weights[j] = std::max(weights[j], tests.features[j].weight);
      if (tests.features[j].weight > 0) p_values.push_back(tests.features[j].effect.p_value);
    }
    if (p_values.empty()) {
      effect = {};
    } else {
      effect.p_value = combine_p_values(p_values);
    }
    result.features.push_back(effect);
  }
  select_features(result.features, weights);
  const Ids feature_ids = result.data.study.feature_ids();
  for (std::size_t c = 0; c < evidence.size(); ++c) {
    const std::vector<SelectedClade> clades =
        select_clades(evidence[c], static_cast<double>(evidence.size()));
    select_members(evidence[c], clades, result.features);
    for (const SelectedClade& clade : clades)
      result.clades.push_back(describe_clade(evidence[c], clade, feature_ids, contrasts[c].name));
    result.clade_count = std::max(result.clade_count, std::ssize(evidence[c].clades));
  }
  std::ranges::stable_sort(result.clades, {},
                           [](const CladeEffect& c) { return std::pair(c.q_value, c.p_value); });
}

/// Sets the prevalences, and the reasons for features without a test.
inline void describe_features(DifferentialAbundanceResult& result) {
  const SparseMatrix values = result.data.study.counts();
  const Labels* groups = std::get_if<Labels>(&result.data.trait);
  const std::vector<Indices> members =
      groups != nullptr ? groups->members() : std::vector<Indices>{all_indices(values.rows())};
  result.prevalences = Matrix::Zero(values.cols(), std::ssize(members));
  for (Index g = 0; g < std::ssize(members); ++g) {
    for (const Index i : members[g]) {
      for (const int j : get_row_entries(values, i).columns) ++result.prevalences(j, g);
    }
  }
  result.skip_reasons.resize(values.cols());
  for (Index j = 0; j < values.cols(); ++j) {
    if (!std::isnan(result.features[j].p_value)) continue;
    const Index count = std::lround(result.prevalences.row(j).sum());
    result.skip_reasons[j] =
        count < min_present_count
            ? std::format("present in {}, fewer than {}", format_count(count, "sample"), min_present_count)
            : "too few reads at matched depths, or no other feature to compare with";
  }
  for (Index g = 0; g < std::ssize(members); ++g)
    result.prevalences.col(g) /= static_cast<double>(members[g].size());
}

inline void report_matching(DifferentialAbundanceResult& result, const std::vector<Evidence>& evidence) {
  for (Index t = 0; t < std::ssize(result.data.study.tables); ++t) {
    double fraction = 1;
    for (const Evidence& tests : evidence) fraction = std::min(fraction, tests.retained_fractions[t]);
    if (fraction > 1 - 1e-9) continue;
    result.data.retained_read_fractions[t] *= fraction;
    add_notice(
        result.notices, DiagnosticCode::depths_matched, "depth",
        "Matched the depths of {} across the trait for its typical feature, so that they cannot confound "
        "the analysis. This uses {:.3g}% of the reads.",
        format_table_name(result.data.study, t), 100 * fraction);
  }
}

/// The contrasts of the trait, times those of the interaction column if there is one.
template <std::invocable<const Trait&, const std::string&, std::optional<Index>> List>
std::vector<Contrast> list_contrasts(const Dataset& data, std::optional<Index> reference, const List& list) {
  const auto list_checked = [&](const Trait& variable, const std::string& column, std::optional<Index> level,
                                std::string_view parameter) {
    const Labels* groups = std::get_if<Labels>(&variable);
    const Index count = groups != nullptr ? groups->level_count() : 0;
    require(count <= max_group_count, DiagnosticCode::limit_exceeded, parameter,
            "column '{}' has {} groups, expected at most {}", column, count, max_group_count);
    return list(variable, column, level);
  };
  std::vector<Contrast> contrasts = list_checked(data.trait, data.design.trait, reference, "trait");
  if (!data.interaction) return contrasts;
  return multiply_contrasts(contrasts,
                            list_checked(*data.interaction, data.design.interaction, {}, "interaction"));
}

inline bool has_tests(const std::vector<AbundanceEffect>& effects) {
  return std::ranges::any_of(effects,
                             [](const AbundanceEffect& effect) { return !std::isnan(effect.p_value); });
}

}  // namespace detail::differential

LICHEN_INLINE DifferentialAbundanceResult run_differential_abundance(
    const Study& study, const StudyDesign& design, const DifferentialAbundanceOptions& options) {
  using namespace detail::differential;
  DifferentialAbundanceResult result{
      prepare_abundances(study, design, detail::replace_seed(options.preparation, options.seed))};
  const Dataset& data = result.data;
  result.notices = data.study.notices;
  const std::vector<Contrast> reported =
      list_contrasts(data, find_reference(data, options.reference), list_reported_contrasts);
  const std::vector<TableInput> inputs = make_inputs(study, data);

  std::vector<Evidence> overall_evidence;
  for (const Contrast& contrast : reported) {
    Evidence evidence = compute_evidence(inputs, make_comparison(data, contrast));
    result.contrasts.push_back({contrast.name, {}, select_effects(evidence), evidence.typical_changes});
    if (reported.size() == 1) overall_evidence.push_back(std::move(evidence));
    for (Index cohort = 0; data.cohorts && cohort < data.cohorts->level_count(); ++cohort) {
      const Evidence within = compute_evidence(inputs, make_comparison(data, contrast, cohort));
      AbundanceContrast effects{contrast.name, data.cohorts->levels()[cohort], select_effects(within),
                                within.typical_changes};
      if (has_tests(effects.effects)) result.cohort_contrasts.push_back(std::move(effects));
    }
  }
  std::vector<Contrast> overall = reported;
  if (reported.size() > 1) {
    overall =
        list_contrasts(data, {}, [](const Trait& variable, const std::string& column, std::optional<Index>) {
          return list_overall_contrasts(variable, column);
        });
    for (const Contrast& contrast : overall)
      overall_evidence.push_back(compute_evidence(inputs, make_comparison(data, contrast)));
  }
  test_overall(result, overall_evidence, overall);
  require(has_tests(result.features), DiagnosticCode::too_few_samples, "trait",
          "no feature can be tested for '{}'. It must vary over at least 3 independent samples, and a table "
          "needs "
          "2 features that are each in {} samples",
          data.design.trait, min_present_count);
  describe_features(result);
  result.p_value = result.features[result.rank_features().front()].q_value;
  report_matching(result, overall_evidence);
  return result;
}

}  // namespace lichen
