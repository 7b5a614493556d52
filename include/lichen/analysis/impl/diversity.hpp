#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <lichen/analysis/diversity.hpp>
#include <lichen/hypothesis/mmd_study.hpp>
#include <lichen/stats/diversity.hpp>

namespace lichen {
namespace detail {

/// `data.x` has the relative abundances of each table.
inline std::vector<DiversityIndex> measure_diversity(const Dataset& data, Notices& notices) {
  const SparseMatrix& abundances = data.x.get_if_sparse()->entries;
  std::vector<DiversityIndex> indices{{"observed", count_observed_features(abundances)},
                                      {"shannon", compute_shannon_index(abundances)},
                                      {"simpson", compute_simpson_index(abundances)}};
  const Study& study = data.study;
  if (study.tree && has_branch_lengths(study)) {
    indices.push_back({"faith_pd", compute_faith_pd(study.tree_table(), *study.tree)});
  } else if (study.tree) {
    add_notice(notices, DiagnosticCode::analysis_skipped, "tree",
               "Skipped Faith's phylogenetic diversity, because all branches of `tree` above the table's "
               "features have length 0.");
  }
  return indices;
}

/// Sets each index's coefficient of the trait, in the regression whose score the test permutes.
inline void estimate_diversity_effects(const Dataset& data, std::vector<DiversityIndex>& indices) {
  const Matrix trait = encode_trait(data.trait);
  if (trait.cols() > 1 || data.interaction) return;
  const Matrix direction = TraitContrast<double>(trait, data.covariates, data.subjects, 1, default_seed)
                               .make_directions<double>({0, 1});
  const double scale = direction.col(0).dot(subtract_column_minima(trait).col(0));
  for (DiversityIndex& index : indices)
    index.effect = index.explained == 0 ? 0 : direction.col(0).dot(index.values) / scale;
}

}  // namespace detail

LICHEN_INLINE DiversityResult run_diversity_analysis(const Study& study, const StudyDesign& design,
                                                     const DiversityOptions& options) {
  for (const FeatureTable& table : study.tables) {
    const SparseMatrix& values = table.values();
    const double min_value = values.nonZeros() > 0 ? values.coeffs().minCoeff() : 0;
    require(min_value >= 0, DiagnosticCode::negative_value, "tables",
            "diversity requires counts or proportions, and `tables` has the value {:g}", min_value);
  }
  Preparation preparation = detail::replace_seed(options.preparation, options.seed);
  preparation.transform = Transform::relative;
  DiversityResult result{prepare(study, design, preparation)};
  result.notices = result.data.study.notices;
  result.indices = detail::measure_diversity(result.data, result.notices);

  std::vector<BoundKernel> kernels;
  kernels.reserve(result.indices.size());
  for (const DiversityIndex& index : result.indices) {
    // Centring keeps the tolerance for ties small. Differences within rounding error are not variation.
    Matrix column = index.values.array() - index.values.mean();
    if (column.cwiseAbs().maxCoeff() <= 1e-12 * index.values.maxCoeff()) column.setZero();
    kernels.push_back({detail::NamedLinearKernel<double>{{}, index.name}, std::move(column)});
  }
  result.test = detail::test_design<double>(kernels, result.data,
                                            {.permutations = options.permutations, .seed = options.seed});
  result.p_value = result.test.p_value;
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    const KernelTest& test = result.test.kernels[k];
    result.indices[k].explained = test.explained;
    result.indices[k].p_value = test.p_value;
    result.indices[k].p_adjusted = test.p_adjusted;
  }
  detail::estimate_diversity_effects(result.data, result.indices);
  detail::report_skipped_pairs(result.data, result.notices);
  return result;
}

}  // namespace lichen
