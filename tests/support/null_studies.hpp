#pragma once

#include <cmath>
#include <format>
#include <string>
#include <vector>

#include <boost/random/binomial_distribution.hpp>
#include <boost/random/normal_distribution.hpp>

#include <lichen/core/names.hpp>
#include <lichen/core/random.hpp>
#include <lichen/data/study.hpp>
#include <lichen/data/study_design.hpp>

// Studies whose trait has no link to the communities, drawn from any table of counts.

namespace lichen {

enum class NullScenario { unequal_depth, repeated_subjects, confounder, skewed_trait, unequal_groups };

inline constexpr EnumNames<NullScenario, 5> null_scenario_names{
    "scenario", {"depth", "subjects", "confounder", "skew", "imbalance"}};

/// The metadata has the column "trait", and a numeric "response" with the same hazard.
struct NullStudy {
  NullScenario scenario;
  Study study;
  StudyDesign design;
};

class NullStudyGenerator {
 public:
  static constexpr Index sample_count = 48;

  /// `source` has the counts of at least 64 independent samples.
  NullStudyGenerator(const SparseMatrix& source, Seed seed)
      : source_(source), random_(seed, "null study"), rows_(all_indices(source.rows())) {
    random_.shuffle(rows_);
  }

  /// Call once.
  NullStudy generate(NullScenario scenario) {
    StudyDesign design{.trait = "trait"};
    if (scenario == NullScenario::confounder || scenario == NullScenario::skewed_trait)
      design.covariates = {"covariate"};
    has_classes_ = random_.uniform() < 0.5;
    Ids ids(sample_count);
    for (Index i = 0; i < sample_count; ++i) {
      ids[i] = std::format("s{}", i);
      add_sample(scenario, i);
    }
    std::vector<Metadata::Column> columns{{"trait", traits_}, {"response", responses_}};
    if (!design.covariates.empty()) columns.push_back({"covariate", covariates_});
    if (!subjects_.empty()) columns.push_back({"subject", subjects_});
    const FeatureTable table(ids, Labels(all_indices(source_.cols())).levels(), counts_);
    const Indices present = find_common_features(table.values(), 1.0 / sample_count, 0);
    return {
        scenario, {.tables = {table.select_features(present)}, .metadata = Metadata(ids, columns)}, design};
  }

 private:
  void add_sample(NullScenario scenario, Index i) {
    switch (scenario) {
      case NullScenario::unequal_depth:  // One group is thinned tenfold.
        add_reads(i, i, i % 2 == 0 ? 1 : 0.1);
        return add_trait(i % 2 == 1, static_cast<double>(i % 2) + 0.5 * draw_normal());
      case NullScenario::repeated_subjects:  // Three samples, each mostly of its subject's community.
        if (i % 3 == 0) subject_effect_ = draw_normal();
        add_reads(i, sample_count + i / 3, 0.8);
        add_reads(i, i, 0.2);
        subjects_.push_back(std::format("p{}", i / 3));
        return add_trait(i / 3 % 2 == 1, subject_effect_ + 0.5 * draw_normal());
      case NullScenario::confounder:
        return add_confounded_sample(i);
      case NullScenario::skewed_trait:  // Log-normal, with an irrelevant covariate.
        add_reads(i, i, 1);
        covariates_.emplace_back(i % 2 == 0 ? "f" : "m");
        return add_numeric_trait(std::exp(2 * draw_normal()));
      case NullScenario::unequal_groups:  // 6 against 42.
        add_reads(i, i, 1);
        return add_trait(i < 6, (i < 6 ? 4 : 0) + draw_normal());
    }
  }

  /// The square of the covariate sets the trait's mean, and shifts half of the features against the others.
  void add_confounded_sample(Index i) {
    const double covariate = 2 * random_.uniform() - 1;
    const double effect = covariate * covariate;
    add_reads(i, i, 0.1 + 0.9 * effect, 1 - 0.9 * effect);
    covariates_.push_back(std::format("{}", 50 + 30 * covariate));
    const double value = 3 * effect + draw_normal();
    if (has_classes_) {
      add_trait(value > 1, value);
    } else {
      add_numeric_trait(value);
    }
  }

  /// Adds a binomial thinning of a source sample, with one rate for even features and one for odd features.
  void add_reads(Index sample, Index source_index, double even_rate, double odd_rate) {
    const SparseRow entries = get_row_entries(source_, rows_.at(source_index));
    for (Index k = 0; k < entries.size(); ++k) {
      const double rate = entries.columns[k] % 2 == 0 ? even_rate : odd_rate;
      const auto count = static_cast<int>(entries.values[k]);
      counts_(sample, entries.columns[k]) +=
          rate == 1 ? count : boost::random::binomial_distribution<>(count, rate)(random_);
    }
  }

  void add_reads(Index sample, Index source_index, double rate) {
    add_reads(sample, source_index, rate, rate);
  }

  void add_trait(bool is_case, double response) {
    traits_.emplace_back(is_case ? "case" : "control");
    responses_.push_back(std::format("{}", response));
  }

  void add_numeric_trait(double value) {
    traits_.push_back(std::format("{}", value));
    responses_.push_back(traits_.back());
  }

  double draw_normal() { return boost::random::normal_distribution<>()(random_); }

  SparseMatrix source_;
  RandomStream random_;
  Indices rows_;
  Matrix counts_ = Matrix::Zero(sample_count, source_.cols());
  std::vector<std::string> traits_, responses_, covariates_, subjects_;
  double subject_effect_ = 0;
  /// Whether a confounded trait has classes.
  bool has_classes_ = false;
};

}  // namespace lichen
