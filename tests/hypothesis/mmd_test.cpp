#include <lichen/hypothesis/mmd.hpp>
#include <lichen/kernel/linear.hpp>
#include <lichen/kernel/stationary.hpp>
#include <lichen/linalg/cholesky.hpp>
#include <lichen/stats/standardise.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

/// Labels 0, 1, ..., level_count - 1 in turn, each repeated `run_length` times.
Labels make_label_runs(Index sample_count, Index level_count, Index run_length = 1) {
  Indices codes = all_indices(sample_count);
  for (Index& code : codes) code = code / run_length % level_count;
  return Labels(codes);
}

double compute_mmd_by_definition(const Matrix& gram, const Indices& codes, bool unbiased) {
  Eigen::Array22d sums = Eigen::Array22d::Zero();
  Eigen::Array22d pair_counts = Eigen::Array22d::Zero();
  for (Index i = 0; i < gram.rows(); ++i) {
    for (Index j = 0; j < gram.rows(); ++j) {
      if (unbiased && i == j) continue;
      sums(codes[i], codes[j]) += gram(i, j);
      pair_counts(codes[i], codes[j]) += 1;
    }
  }
  sums /= pair_counts;
  return sums(0, 0) + sums(1, 1) - 2 * sums(0, 1);
}

double compute_hsic_by_definition(const Matrix& gram, const Matrix& trait_gram) {
  const auto n = static_cast<double>(gram.rows());
  const Matrix centring = Matrix::Identity(gram.rows(), gram.rows()).array() - 1 / n;
  return compute_product(compute_product(gram, centring), compute_product(trait_gram, centring)).trace() /
         (n * n);
}

/// Checks the permuted statistics and the p-value against `compute_statistic(sources)`.
void check_permuted_statistics(const MmdTest& result, const Matrix& trait, Index permutation_count,
                               const auto& compute_statistic) {
  const Permutations permutations(Exchangeability(trait, std::nullopt), trait, permutation_count,
                                  default_seed);
  Vector expected(permutations.size());
  for (Index r = 0; r < expected.size(); ++r) expected[r] = compute_statistic(permutations.get_sources(r));
  CHECK(compute_relative_error(result.permuted_statistics, expected) < 1e-10);
  CHECK(result.p_value == static_cast<double>((expected.array() >= expected[0]).count()) /
                              static_cast<double>(permutation_count + 1));
}

/// A user-defined kernel, in double only and with no factor.
struct CubicKernel {
  [[nodiscard]] Matrix cross(const SampleMatrix& x, const SampleMatrix& y) const {
    return (compute_inner_products(x, y).array() + 1).cube();
  }
  [[nodiscard]] Matrix gram(const SampleMatrix& x) const { return cross(x, x); }
  [[nodiscard]] Vector diagonal(const SampleMatrix& x) const { return gram(x).diagonal(); }
  [[nodiscard]] std::string name() const { return "cubic"; }
};

}  // namespace

TEST_CASE("two groups give the squared MMD under every permutation") {
  const Index n = GENERATE(19, 64, 150);
  const AnyKernel kernel = GENERATE(AnyKernel(LinearKernel{}), AnyKernel(CubicKernel{}));
  const bool unbiased = GENERATE(false, true);
  const Matrix x = make_normal_matrix(n, 3, 1);
  const Labels groups = make_label_runs(n, 2, 7);
  const Matrix gram = kernel.gram(x);
  check_permuted_statistics(mmd_test(kernel, x, groups, {.permutations = 600, .unbiased = unbiased}),
                            groups.indicators(), 600, [&](const Indices& sources) {
                              return compute_mmd_by_definition(gram, select(groups.codes(), sources),
                                                               unbiased);
                            });
}

TEST_CASE("several groups give HSIC with the weighted delta kernel") {
  const Labels groups = make_label_runs(70, GENERATE(3, 10));
  const AnyKernel kernel = GENERATE(AnyKernel(LinearKernel{}), AnyKernel(RbfKernel{}));
  const Matrix x = make_normal_matrix(70, 3, 2);
  const Matrix gram = kernel.gram(x);
  const std::vector<Indices> members = groups.members();
  check_permuted_statistics(
      mmd_test(kernel, x, groups, {.permutations = 99}), groups.indicators(), 99,
      [&](const Indices& sources) {
        const Indices codes = select(groups.codes(), sources);
        return compute_hsic_by_definition(
            gram, Matrix::NullaryExpr(70, 70, [&](Index i, Index j) {
              return codes[i] == codes[j] ? 70.0 / static_cast<double>(members[codes[i]].size()) : 0.0;
            }));
      });
}

TEST_CASE("a numeric trait gives HSIC with the linear kernel, and R squared for one feature") {
  const Matrix x = make_normal_matrix(90, 1, 3);
  const Vector y = 0.1 * x + make_normal_matrix(90, 1, 4) + Matrix::Constant(90, 1, 50);
  const Matrix gram = RbfKernel{}.gram(x);
  check_permuted_statistics(
      mmd_test(RbfKernel{}, x, y, {.permutations = 99}), y, 99, [&](const Indices& sources) {
        return compute_hsic_by_definition(gram, compute_row_products(Matrix(y(sources).array() - 50)));
      });
  const double correlation = Standardisation::fit(x).apply(x).dot(Standardisation::fit(y).apply(y)) / 90;
  CHECK_THAT(mmd_test(LinearKernel{}, x, y, {.permutations = 9}).kernels[0].explained,
             WithinRel(correlation * correlation, 1e-10));
}

TEST_CASE("with covariates the squared MMD is that of the adjusted difference of means") {
  const Labels groups = make_label_runs(40, 2);
  const Matrix covariates = make_normal_matrix(40, 2, 5).colwise() + Vector(groups.indicators());
  const Matrix x = make_normal_matrix(40, 6, 6);
  const Matrix design = join_columns(
      groups.indicators(), join_columns(Matrix::Ones(40, 1), detail::expand_covariates(covariates, 40)));
  const Matrix effects =
      Cholesky(compute_row_products(design.transpose())).solve(compute_product(design.transpose(), x));
  const MmdTest result =
      mmd_test(LinearKernel{}, x, Outcome(groups, std::nullopt, covariates), {.permutations = 99});
  CHECK_THAT(result.kernels[0].statistic, WithinRel(effects.row(0).squaredNorm(), 1e-10));
  const Matrix shifted = x + compute_product(covariates, make_normal_matrix(2, 6, 7));
  CHECK(compute_relative_error(
            mmd_test(LinearKernel{}, shifted, Outcome(groups, std::nullopt, covariates), {.permutations = 99})
                .permuted_statistics,
            result.permuted_statistics) < 1e-10);
}

TEST_CASE("few samples are enumerated exactly, at any scale of the kernel") {
  const double scale = GENERATE(1e-9, 1.0, 1e9);
  const Labels groups = make_label_runs(8, 2, 4);
  const Matrix x = scale * (make_normal_matrix(8, 3, 8).colwise() + Vector(20 * groups.indicators()));
  const MmdTest unrestricted = mmd_test(LinearKernel{}, x, groups);
  CHECK(unrestricted.is_exact);
  CHECK(mmd_test(LinearKernel{}, x, make_label_runs(8, 2)).min_p_value == 2.0 / 70);
  CHECK(unrestricted.p_value == 2.0 / 70);
  CHECK(mmd_test(LinearKernel{}, x, Outcome(groups, make_label_runs(8, 4))).p_value == 2.0 / 16);
  CHECK(mmd_test(LinearKernel{}, x, Outcome(groups, make_label_runs(8, 4, 2))).p_value == 2.0 / 6);
  CHECK_FALSE(mmd_test(LinearKernel{}, x, groups, {.permutations = 69}).is_exact);
}

TEST_CASE("identical samples tie under every permutation") {
  const Matrix x = Matrix::Constant(30, 4, GENERATE(0.0, 0.1));
  const Labels subjects(Indices{0,  0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  9,  9,  10, 11,
                                12, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25});
  for (const std::optional<Labels>& optional_subjects : {std::optional<Labels>(), std::optional(subjects)}) {
    const MmdTest result =
        mmd_test({{LinearKernel{}, x}, {RbfKernel{}, x}},
                 Outcome(make_label_runs(30, 2, 15), optional_subjects), {.permutations = 99});
    CHECK(result.p_value == 1);
    CHECK(result.kernels[0].z_score == 0);
  }
}

TEST_CASE("pairwise tests find the group that differs") {
  const Labels groups = make_label_runs(15, 3);
  Matrix x = make_normal_matrix(15, 4, 9);
  x.col(0) += 10 * groups.indicators().col(1);
  const MmdTest result = mmd_test(LinearKernel{}, x, groups);
  REQUIRE(result.pairs.size() == 3);
  const Indices first_two_groups = find_indices(15, [](Index i) { return i % 3 != 2; });
  CHECK(result.pairs[0].p_value == mmd_test(LinearKernel{}, SampleMatrix(x).select_rows(first_two_groups),
                                            groups.select(first_two_groups))
                                       .p_value);
  CHECK(result.pairs[0].p_adjusted > 0.05);
  CHECK(result.pairs[2].first + result.pairs[2].second == "12");
  CHECK(result.pairs[2].p_value == 2.0 / 252);
  CHECK_THAT(result.pairs[2].p_adjusted, WithinRel(3 * 2.0 / 252, 1e-12));

  const MmdTest confounded =
      mmd_test(LinearKernel{}, x, Outcome(groups, std::nullopt, groups.indicators().col(1)));
  CHECK(std::isnan(confounded.pairs[1].p_value));
  CHECK(std::isnan(confounded.pairs[2].p_adjusted));
  CHECK(confounded.pairs[0].p_adjusted == confounded.pairs[0].p_value);
  CHECK(confounded.p_value > 0.05);
}

TEST_CASE("kernels share permutations, and results do not depend on the thread count") {
  const Matrix x = make_normal_matrix(80, 20, 10);
  const Trait trait = GENERATE(Trait(make_label_runs(80, 2)), Trait(Vector(make_normal_matrix(80, 1, 11))));
  const auto run_test = [&] {
    return mmd_test({{RbfKernel{}, x}, {RbfKernel{}, x}}, trait, {.permutations = 1999});
  };
  const MmdTest duplicated = run_on_threads(1, run_test);
  CHECK(duplicated.p_value == mmd_test(RbfKernel{}, x, trait, {.permutations = 1999}).p_value);
  CHECK(duplicated.permuted_statistics == run_on_threads(3, run_test).permuted_statistics);
  CHECK(duplicated.permuted_statistics !=
        mmd_test(RbfKernel{}, x, trait, {.permutations = 1999, .seed = 2}).permuted_statistics);
}

TEST_CASE("an untestable outcome or option is an input error") {
  const Matrix x = make_normal_matrix(10, 2, 12);
  const Labels groups = make_label_runs(10, 2);
  CHECK_INPUT_ERROR(wrong_class_count, "trait", mmd_test(LinearKernel{}, x, make_label_runs(10, 1)));
  CHECK_INPUT_ERROR(wrong_class_count, "trait", mmd_test(LinearKernel{}, x, make_label_runs(10, 10)));
  CHECK_INPUT_ERROR(size_mismatch, "trait", mmd_test(LinearKernel{}, x, make_label_runs(9, 2)));
  CHECK_INPUT_ERROR(constant_input, "trait", mmd_test(LinearKernel{}, x, Vector(Vector::Ones(10))));
  CHECK_INPUT_ERROR(confounded, "covariates",
                    mmd_test(LinearKernel{}, x, Outcome(groups, std::nullopt, groups.indicators())));
  CHECK_INPUT_ERROR(size_mismatch, "subjects",
                    mmd_test(LinearKernel{}, x, Outcome(groups, make_label_runs(4, 2))));
  CHECK_INPUT_ERROR(out_of_range, "permutations", mmd_test(LinearKernel{}, x, groups, {.permutations = 0}));
  CHECK_INPUT_ERROR(empty_input, "kernels", mmd_test(std::vector<BoundKernel>{}, groups));
  CHECK_INPUT_ERROR(not_finite, "kernel", mmd_test(LinearKernel{}, 1e200 * x, groups));
  CHECK_INPUT_ERROR(incompatible_options, "unbiased",
                    mmd_test(LinearKernel{}, x, make_label_runs(10, 3), {.unbiased = true}));
}
