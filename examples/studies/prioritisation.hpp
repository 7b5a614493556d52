#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/simulate/grouped_phenotype.hpp>
#include <lichen/stats/gaussian.hpp>

#include "studies/studies.hpp"

// What the log-normal and genotype studies have in common: each method ranks groups of features, and is
// evaluated by the AUC of the causal groups against the others.

namespace lichen::studies {

struct PrioritisationSettings {
  Index replicate_count = 5;
  Index sample_count = 0;
  std::string scenario = "A";
  bool standardise = true;
  /// Off by default, so that the same seed gives the same files.
  bool is_timed = false;

  /// --replicates and --samples.
  Options bind_sizes();
  /// --scenario, --raw-effects and --timings.
  Options bind_scenario();
};

/// One simulated data set, of which a fifth is the test set, and each method's scores on it.
class Trial {
 public:
  struct MethodResult {
    std::string name;
    Vector scores;
    double seconds;
    /// The mean squared error of the model that was scored. The trait's variance is about 1.
    double test_error;
  };

  Trial(const GroupedFeatures& data, const GroupedPhenotypeOptions& options);

  /// Records the test error of the model that the following methods explain.
  void record_test_error(const Vector& predictions);
  void add_method(std::string name, const std::function<Vector()>& compute_scores);
  /// Adds GroupRATE under each projection.
  void add_rate_methods(std::string_view model_name, const Gaussian& posterior);

  Seed seed;
  Groups groups;
  Labels is_causal;
  SampleMatrix x, test_x;
  Vector y, test_y;
  std::vector<MethodResult> methods;

 private:
  double test_error_ = 0;
};

/// Runs the replicates, and writes replicates.tsv and the report.
CommandResult compare_methods(const Job& job, std::string_view title, const PrioritisationSettings& settings,
                              const std::function<GroupedFeatures(Seed)>& draw_features,
                              const std::function<void(Trial&)>& apply_methods);

}  // namespace lichen::studies
