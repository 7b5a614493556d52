#include <lichen/hypothesis/mmd_study.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/nulls.hpp"
#include "support/outcomes.hpp"
#include "support/sequences.hpp"

// The fraction of 1,000 null replicates rejected at the 5% level. `./run test hypothesis "[level]" -s` prints
// each.

using namespace lichen;

namespace {

double compute_study_p_value(const Study& study, Preparation preparation) {
  return mmd_test(study, {.variables = {.trait = "group"},
                          .preparation = preparation,
                          .kernels = {"rbf"},
                          .permutations = 199})
      .result.p_value;
}

}  // namespace

TEST_CASE("one kernel controls the type I error", "[level]") {
  check_level([](Seed seed) {
    return compute_study_p_value(simulate_null_study(40, 60, 1, 0.5, seed), {.seed = seed});
  });
}

TEST_CASE("a float kernel controls the type I error", "[level]") {
  check_level([](Seed seed) {
    return mmd_test(BasicRbfKernel<float>{}, make_normal_matrix(40, 60, seed), make_cyclic_labels(40),
                    {.permutations = 199, .seed = seed})
        .p_value;
  });
}

TEST_CASE("the string grid controls the type I error", "[level]") {
  const auto sequences = std::make_shared<const Sequences>(make_related_sequences(24, 100, 1));
  std::vector<AnyKernel> grid;
  for (const StringKernel& string_kernel : make_string_kernel_grid())
    grid.emplace_back(AbundanceKernel(string_kernel, sequences).precomputed());
  check_level([&](Seed seed) {
    const Study study = simulate_null_study(24, 24, 1, 0.5, seed);
    const SampleMatrix x = centred_log_ratio(study.counts());
    std::vector<BoundKernel> kernels;
    kernels.reserve(grid.size());
    for (const AnyKernel& kernel : grid) kernels.push_back({kernel, x});
    return mmd_test(kernels, study.labels("group"), {.permutations = 399, .seed = seed}).p_value;
  });
}

TEST_CASE("matching depths controls the type I error when one group is sequenced four times deeper",
          "[level]") {
  const auto [sample_count, taxon_count, log_depth_sd] =
      GENERATE(table<Index, Index, double>({{80, 525, 0.3}, {200, 150, 1.0}}));
  CAPTURE(sample_count, log_depth_sd);
  check_level([&](Seed seed) {
    return compute_study_p_value(simulate_null_study(sample_count, taxon_count, 4, log_depth_sd, seed),
                                 {.seed = seed});
  });
  CHECK(compute_study_p_value(simulate_null_study(sample_count, taxon_count, 4, log_depth_sd, 1),
                              {.depth = Depth::none()}) <= 0.05);
}

TEST_CASE("repeated measures control the type I error", "[level]") {
  const auto check_design = [](const Indices& sizes, const auto& get_label) {
    check_level([&](Seed seed) {
      const auto [x, subjects] = simulate_repeated_samples(sizes, seed);
      return mmd_test(RbfKernel{}, x, Outcome(make_labels(x.rows(), get_label), subjects),
                      {.permutations = 199, .seed = seed})
          .p_value;
    });
  };
  SECTION("between subjects") {
    check_design(Indices(20, 3), [](Index i) { return i < 30; });
  }
  SECTION("within subjects") {
    check_design(Indices(20, 3), [](Index i) { return i % 3 == 0; });
  }
  SECTION("both") {
    check_design(Indices(20, 3), [](Index i) { return i < 24 || (i >= 48 && i % 3 == 0); });
  }
  SECTION("IDs that restart in each group, with unequal numbers of samples") {
    check_level([](Seed seed) {
      Indices sizes(20);
      for (Index s = 0; s < 20; ++s) sizes[s] = s < 10 ? 2 + s % 3 : 1 + s % 4;
      const auto [x, subjects] = simulate_repeated_samples(sizes, seed);
      const Indices& codes = subjects.codes();
      const Outcome outcome(make_labels(x.rows(), [&](Index i) { return codes[i] / 10; }),
                            make_labels(x.rows(), [&](Index i) { return codes[i] % 10; }));
      return mmd_test(RbfKernel{}, x, outcome, {.permutations = 199, .seed = seed}).p_value;
    });
  }
  SECTION("one group's subjects are fewer and sampled more often") {
    Indices sizes(36, 1);
    std::fill_n(sizes.begin(), 6, 6);
    check_design(sizes, [](Index i) { return i < 36; });
  }
}

TEST_CASE("adjusting for a confounder controls the type I error", "[level]") {
  SECTION("independent samples, many covariates") {
    check_level([](Seed seed) {
      const Matrix covariates = make_normal_matrix(20, 5, seed);
      const Matrix x = make_normal_matrix(20, 8, seed + 1) +
                       compute_product(covariates, make_normal_matrix(5, 8, seed + 2));
      const Vector y = covariates.col(0) + make_normal_matrix(20, 1, seed + 3);
      return mmd_test(LinearKernel{}, x, Outcome(y, std::nullopt, covariates),
                      {.permutations = 199, .seed = seed})
          .p_value;
    });
  }
  SECTION("a non-linear effect on the features and on a skewed trait") {
    check_level([](Seed seed) {
      const Matrix age = make_normal_matrix(60, 1, seed);
      const Matrix effect = age.array().square();
      const Matrix x = make_normal_matrix(60, 8, seed + 1) + effect.replicate(1, 8);
      const Vector y = effect.array() + make_normal_matrix(60, 1, seed + 2).array().exp();
      return mmd_test(LinearKernel{}, x, Outcome(y, std::nullopt, age), {.permutations = 199, .seed = seed})
          .p_value;
    });
  }
  SECTION("sites that differ in dispersion and in their fraction of cases") {
    check_level([](Seed seed) {
      Matrix x = make_normal_matrix(80, 30, seed);
      x.topRows(40) *= 2;
      const Matrix site = make_labels(80, [](Index i) { return i < 40; }).indicators();
      const Labels cases = make_labels(80, [](Index i) { return i < 20 || i >= 76; });
      return mmd_test(LinearKernel{}, x, Outcome(cases, std::nullopt, site),
                      {.permutations = 199, .seed = seed})
          .p_value;
    });
  }
  SECTION("a covariate that varies within subjects") {
    check_level([](Seed seed) {
      const auto [x, subjects] = simulate_repeated_samples(Indices(24, 3), seed);
      const Labels groups = make_labels(72, [](Index i) { return i < 36; });
      const Matrix age = groups.indicators() + make_normal_matrix(72, 1, seed + 1);
      return mmd_test(LinearKernel{}, x + age.replicate(1, 8), Outcome(groups, subjects, age),
                      {.permutations = 199, .seed = seed})
          .p_value;
    });
  }
}
