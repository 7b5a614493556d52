#include <lichen/data/transform.hpp>
#include <lichen/io/newick.hpp>
#include <lichen/kernel/spec.hpp>
#include <lichen/simulate/study.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/trees.hpp"

using namespace lichen;

namespace {

constexpr std::array unifrac_metrics{UniFracMetric::unweighted, UniFracMetric::weighted,
                                     UniFracMetric::weighted_normalized};

Matrix compute_unifrac_by_definition(const Tree& tree, const Ids& ids, const Matrix& counts,
                                     UniFracMetric metric) {
  Matrix fractions = Matrix::Zero(tree.size(), counts.rows());
  const Indices tips = tree.find_tips(ids);
  const Vector sample_depths = counts.rowwise().sum();
  for (Index j = 0; j < counts.cols(); ++j) {
    for (Index node = tips[j]; node > 0; node = tree.parent(node))
      fractions.row(node) += counts.col(j).cwiseQuotient(sample_depths);
  }
  if (metric == UniFracMetric::unweighted) fractions = fractions.cwiseSign();
  Matrix distances(counts.rows(), counts.rows());
  for (Index i = 0; i < counts.rows(); ++i) {
    for (Index j = 0; j < counts.rows(); ++j) {
      double numerator = 0;
      double denominator = 0;
      for (Index node = 1; node < tree.size(); ++node) {
        const double u = fractions(node, i);
        const double v = fractions(node, j);
        numerator += tree.length(node) * std::abs(u - v);
        denominator += tree.length(node) * (metric == UniFracMetric::unweighted ? std::max(u, v) : u + v);
      }
      distances(i, j) =
          metric == UniFracMetric::weighted || denominator == 0 ? numerator : numerator / denominator;
    }
  }
  return distances;
}

}  // namespace

TEST_CASE("UniFrac equals hand-computed values on a small tree") {
  const Tree tree = parse_newick("(((a:1,b:2):3,c:4):5,unused:9):100;").tree;
  const SparseMatrix counts = Matrix{{1, 3, 0}, {2, 0, 2}}.sparseView();
  const auto compute_distance = [&](UniFracMetric metric) {
    return UniFrac(tree, {"a", "b", "c"}, metric).distances(counts)(0, 1);
  };
  CHECK(compute_distance(UniFracMetric::unweighted) == 6.0 / 15);
  CHECK(compute_distance(UniFracMetric::weighted) == 0.25 + 1.5 + 1.5 + 2);
  CHECK(compute_distance(UniFracMetric::weighted_normalized) == 5.25 / (9.75 + 9));
}

TEST_CASE("UniFrac follows its definition on rare and common branches, in one stage or several") {
  for (const auto& [node_count, sample_count, density] :
       {std::tuple{2, 3, 1.0}, {12, 7, 0.3}, {600, 150, 0.02}, {4000, 37, 0.2}, {12, 2100, 0.3}}) {
    const Tree tree = make_irregular_tree(node_count, 5);
    Ids ids = tree.tip_ids();
    RandomStream(1, "columns").shuffle(ids);
    ids.resize(ids.size() - ids.size() / 10);
    const SparseMatrix counts = make_random_counts(sample_count, std::ssize(ids), density, 2);
    for (const UniFracMetric metric : unifrac_metrics) {
      const UniFrac unifrac(tree, ids, metric);
      const Matrix distances = run_on_threads(1, [&] { return unifrac.distances(counts); });
      CHECK(compute_relative_error(distances, compute_unifrac_by_definition(tree, ids, counts, metric)) <
            1e-12);
      CHECK(compute_relative_error(unifrac.distances(relative_abundance(counts)), distances) < 1e-12);
      CHECK(run_on_threads(3, [&] { return unifrac.distances(counts); }) == distances);
      CHECK(unifrac.distances(counts, counts.topRows(2)) == distances.leftCols(2));
      CHECK(unifrac.distances(counts.bottomRows(1), counts) == distances.bottomRows(1));
    }
  }
}

TEST_CASE("UniFrac rejects inputs whose distance is undefined") {
  const Tree tree = parse_newick("(a:1,b:1,c:0);").tree;
  const UniFrac unifrac(tree, {"a", "b"});
  CHECK_THAT(CHECK_INPUT_ERROR(unmatched_ids, "tree", UniFrac(tree, {"a", "z"})), contains("'z'"));
  CHECK_INPUT_ERROR(missing_value, "tree", UniFrac(tree, {"c"}));
  const SparseMatrix with_empty_sample = Matrix{{1, 1}, {0, 0}}.sparseView();
  CHECK_THAT(CHECK_INPUT_ERROR(out_of_range, "x", unifrac.distances(with_empty_sample)),
             contains("sample 1"));
  CHECK_INPUT_ERROR(negative_value, "counts", unifrac.distances(Matrix{{2, -1}}.sparseView()));
  CHECK_INPUT_ERROR(size_mismatch, "x", unifrac.distances(Matrix{{1, 1, 1}}.sparseView()));
  CHECK_INPUT_ERROR(invalid_value, "x",
                    UnclippedUniFracKernel(unifrac).gram(centred_log_ratio(make_random_counts(4, 2, 1, 1))));
  CHECK_INPUT_ERROR(
      invalid_value, "x",
      UnclippedUniFracKernel(unifrac).gram(centred_log_ratio_uniform(make_random_counts(4, 2, 1, 1))));
}

TEST_CASE("the UniFrac kernels centre new samples on the training samples") {
  const Tree tree = make_irregular_tree(30, 1);
  const SparseMatrix all = make_random_counts(50, std::ssize(tree.tips()), 0.3, 1);
  const SampleMatrix training_samples = all.topRows(40);
  const SampleMatrix new_samples = Matrix(all.bottomRows(10));
  const UniFrac unifrac(tree, tree.tip_ids(), UniFracMetric::weighted_normalized);
  Matrix centring = Matrix::Identity(50, 50);
  centring.leftCols(40).array() -= 1.0 / 40;
  const Matrix squares = unifrac.distances(all).cwiseAbs2();
  const Matrix expected =
      -0.5 * compute_product(compute_product(centring, squares), Matrix(centring.transpose()));

  const UnclippedUniFracKernel kernel(unifrac);
  CHECK(compute_relative_error(kernel.gram(training_samples), expected.topLeftCorner(40, 40)) < 1e-13);
  CHECK(compute_relative_error(kernel.cross(training_samples, new_samples), expected.topRightCorner(40, 10)) <
        1e-13);
  CHECK(compute_relative_error(kernel.adapted_to(training_samples).gram(all), expected) < 1e-13);
  CHECK(compute_relative_error(kernel.adapted_to(training_samples).diagonal(new_samples),
                               expected.diagonal().tail(10)) < 1e-13);

  const UniFracKernel clipped = UniFracKernel(unifrac).adapted_to(training_samples);
  const Vector values = compute_eigensystem(expected.topLeftCorner(40, 40)).values;
  REQUIRE(clipped.clipped_share() > 0.01);
  CHECK_THAT(clipped.clipped_share(), WithinRel((1 - values.sum() / values.lpNorm<1>()) / 2, 1e-10));
  CHECK(compute_relative_error(compute_eigensystem(clipped.gram(training_samples)).values,
                               values.cwiseMax(0)) < 1e-11);
  const Matrix joint = clipped.gram(all);
  CHECK(compute_eigensystem(joint).values.minCoeff() > -1e-11);
  CHECK(compute_relative_error(clipped.cross(training_samples, new_samples), joint.topRightCorner(40, 10)) <
        1e-11);
  CHECK(compute_relative_error(clipped.diagonal(new_samples), joint.diagonal().tail(10)) < 1e-11);
}

TEST_CASE("a new sample's variance is not inflated by an eigenvalue near 0") {
  for (Seed seed = 0; seed < 10; ++seed) {
    const Study study = simulate_study({.samples = 100, .features = 100, .seed = seed}).study;
    const UniFrac unifrac(*study.tree, study.feature_ids(), UniFracMetric::weighted_normalized);
    const SampleMatrix training_samples = study.counts().topRows(60);
    const SampleMatrix new_samples = study.counts().bottomRows(40);
    const Vector variances = UniFracKernel(unifrac).adapted_to(training_samples).diagonal(new_samples);
    const Vector unclipped =
        UnclippedUniFracKernel(unifrac).adapted_to(training_samples).diagonal(new_samples);
    CHECK(variances.cwiseQuotient(unclipped).maxCoeff() < 3);
  }
}

TEST_CASE("UniFrac kernels by name read counts or log1p, of the table that the tree covers") {
  Study study = simulate_study({.samples = 30, .features = 20}).study;
  const FeatureTable bacteria = study.tables[0];
  study.tables.insert(study.tables.begin(),
                      {study.sample_ids(), {"f1", "f2"}, make_random_counts(30, 2, 1, 1)});
  const UniFrac weighted(*study.tree, bacteria.feature_ids(), UniFracMetric::weighted_normalized);
  const auto compute_gram = [&](Transform transform, KernelUse use, Notices& notices) {
    const BoundKernel bound = bind_kernels(
        {"weighted-unifrac"}, prepare(study, {"group"}, {.depth = Depth::none(), .transform = transform}),
        use, &notices)[0];
    return bound.kernel.gram(bound.x);
  };
  Notices notices;
  CHECK(compute_gram(Transform::clr, KernelUse::test, notices) ==
        UnclippedUniFracKernel(weighted).gram(bacteria.values()));
  CHECK(compute_gram(Transform::log1p, KernelUse::test, notices) ==
        UnclippedUniFracKernel(weighted).gram(log1p_abundance(bacteria.values())));
  notices.clear();
  CHECK(compute_gram(Transform::relative, KernelUse::model, notices) ==
        UniFracKernel(weighted).gram(bacteria.values()));
  REQUIRE(notices.size() == 1);
  CHECK_THAT(find_notice(notices, DiagnosticCode::eigenvalues_clipped, "kernel"),
             contains("'weighted-unifrac'"));
  study.tree.reset();
  CHECK_INPUT_ERROR(missing_input, "tree", bind_kernels({"unifrac"}, prepare(study, {"group"})));
}
