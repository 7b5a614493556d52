#include "support/catch.hpp"
#include "support/null_claims.hpp"
#include "support/nulls.hpp"

using namespace lichen;

// The quick form of benchmarks/levels.cpp. A test of level 5% exceeds either limit with probability below
// 0.006.
TEST_CASE("no default claim is made too often on null studies", "[level]") {
  const std::vector<SparseMatrix> sources{simulate_null_study(100, 60, 1, 0.5, 1).counts()};
  std::map<Claim, Index> replicate_counts;
  for (const std::string_view name : claim_names.names) replicate_counts[claim_names.parse(name)] = 40;
  std::map<Claim, Index> totals;
  for (const std::string_view scenario : null_scenario_names.names) {
    for (const auto& [claim, counts] :
         count_false_claims(sources, null_scenario_names.parse(scenario), replicate_counts, 1)) {
      CAPTURE(scenario, claim_names[claim]);
      CHECK(counts.rejection_count <= 7);
      totals[claim] += counts.rejection_count;
    }
  }
  CHECK(totals.size() == claim_names.names.size());
  for (const auto& [claim, total] : totals) {
    CAPTURE(claim_names[claim]);
    CHECK(total <= 18);
  }
}

TEST_CASE("the null studies mislead an analysis that ignores their hazard", "[level]") {
  const SparseMatrix source = simulate_null_study(100, 60, 1, 0.5, 1).counts();
  for (const NullScenario scenario :
       {NullScenario::unequal_depth, NullScenario::repeated_subjects, NullScenario::confounder}) {
    Index rejection_count = 0;
    for (Seed seed = 0; seed < 10; ++seed) {
      const KernelTestResult result =
          run_kernel_test(NullStudyGenerator(source, seed).generate(scenario).study,
                          {.trait = "trait", .subjects = IndependentSamples{}},
                          {.preparation = {.depth = Depth::none()}, .permutations = 99, .seed = seed});
      rejection_count += result.is_significant() ? 1 : 0;
    }
    CAPTURE(null_scenario_names[scenario]);
    CHECK(rejection_count >= 6);
  }
}
