#pragma once

#include <cstddef>
#include <string>

#include <lichen/analysis/study.hpp>
#include <lichen/report/page.hpp>

// What a study held, and what each analysis used of it.

namespace lichen::detail::report {

inline std::string describe_trait(const Trait& trait) {
  if (const Vector* numbers = std::get_if<Vector>(&trait)) {
    return std::format("from {} to {} in {}", format_rounded(numbers->minCoeff()),
                       format_rounded(numbers->maxCoeff()), format_count(numbers->size(), "sample"));
  }
  const auto& groups = std::get<Labels>(trait);
  if (groups.level_count() > 12)
    return std::format("{} groups in {} samples", groups.level_count(), groups.size());
  Ids sizes;
  for (const Indices& members : groups.members())
    sizes.push_back(std::format("'{}' (n = {})", groups.levels()[sizes.size()], members.size()));
  return "with the groups " + format_list(sizes);
}

inline Html make_input_table(const StudyAnalysisResult& result, const ReportOptions& options) {
  const Study& study = result.study;
  TextTable rows{{"File", "What was kept from it"}};
  const auto add_row = [&](std::string_view parameter, std::size_t index, const std::string& content) {
    rows.push_back({options.get_input_label(parameter, index, "(none)"), content});
  };
  for (std::size_t t = 0; t < study.tables.size(); ++t) {
    const SparseMatrix& values = study.tables[t].values();
    const Vector depths = compute_depths(values);
    const bool has_counts = result.options.preparation.transform != Transform::none &&
                            classify_values(values) == ValueScale::counts;
    add_row("tables", t,
            std::format("Table{}: {} and {}{}", study.tables.size() > 1 ? std::format(" {}", t + 1) : "",
                        format_count(values.rows(), "sample"), format_count(values.cols(), "feature"),
                        has_counts ? std::format(", with {:.0f} to {:.0f} reads a sample", depths.minCoeff(),
                                                 depths.maxCoeff())
                                   : ""));
  }
  add_row("metadata", 0,
          std::format("Metadata: the trait '{}', {}", result.kernel_test.data.design.trait,
                      describe_trait(result.trait)));
  if (study.all_sequences)
    add_row("sequences", 0, "Sequences: " + format_count(study.all_sequences->size(), "sequence"));
  if (study.tree) add_row("tree", 0, "Tree: " + format_count(std::ssize(study.tree->tip_ids()), "tip"));
  for (Index i = 0; i < std::ranges::count(options.inputs, "taxonomies", &ReportInput::parameter); ++i)
    add_row("taxonomies", i, "Taxonomy: the features' lineages");
  if (result.options.grouping.groups) add_row("groups", 0, "Groups: the features' groups");
  return make_html_table(rows);
}

}  // namespace lichen::detail::report
