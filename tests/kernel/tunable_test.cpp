#include <lichen/kernel/spec.hpp>

#include "support/catch.hpp"
#include "support/gradients.hpp"
#include "support/matrices.hpp"
#include "support/sequences.hpp"

using namespace lichen;

namespace {

std::vector<AnyKernel> make_differentiable_kernels() {
  const AbundanceKernel string(Spectrum{3}, make_related_sequences(4, 40, 1));
  return {RbfKernel{},
          Matern12Kernel{},
          Matern32Kernel{},
          Matern52Kernel{},
          RbfArdKernel{},
          Matern12ArdKernel{},
          Matern32ArdKernel{},
          Matern52ArdKernel{},
          LinearKernel{},
          string,
          string + RbfKernel{},
          (LinearKernel{} + Matern32ArdKernel{}) * RbfKernel{} + LinearKernel{} * LinearKernel{}};
}

}  // namespace

TEST_CASE("stationary kernels equal their formulas, dense or sparse, near the origin or far from it") {
  const SparseMatrix counts = make_random_counts(9, 4, 0.6, 1);
  const Matrix x = counts;
  const Vector scales{{30, 50, 70, 200}};
  Eigen::ArrayXXd r(9, 9);
  Eigen::ArrayXXd ard(9, 9);
  for (Index i = 0; i < 81; ++i) {
    const Vector difference = x.row(i % 9) - x.row(i / 9);
    r(i) = difference.norm() / 60;
    ard(i) = difference.cwiseQuotient(scales).norm();
  }
  const double root3 = std::sqrt(3);
  const double root5 = std::sqrt(5);
  const std::vector<std::pair<AnyKernel, Matrix>> cases{
      {RbfKernel{60}, (-r * r / 2).exp()},
      {Matern12Kernel{60}, (-r).exp()},
      {Matern32Kernel{60}, (1 + root3 * r) * (-root3 * r).exp()},
      {Matern52Kernel{60}, (1 + root5 * r + 5 * r * r / 3) * (-root5 * r).exp()},
      {Matern12ArdKernel{scales}, (-ard).exp()},
      {KernelSum{Matern12Kernel{60}, Matern12ArdKernel{scales}, 3}, (-r).exp() + 3 * (-ard).exp()},
      {Matern12Kernel{60} * Matern12ArdKernel{scales}, (-r - ard).exp()}};
  for (const auto& [kernel, expected] : cases) {
    CAPTURE(kernel.name());
    CHECK(compute_relative_error(kernel.gram(counts), expected) < 1e-13);
    CHECK(compute_relative_error(kernel.gram(Matrix(x.array() + 1e7)), expected) < 1e-9);
    CHECK(compute_relative_error(kernel.cross(x.topRows(3), counts), expected.topRows(3)) < 1e-13);
    CHECK(kernel.diagonal(x) == expected.diagonal());
  }
  CHECK(compute_relative_error(LinearKernel{}.gram(counts), x.lazyProduct(x.transpose())) == 0);
}

TEST_CASE("the default lengthscale is the median distance between samples that differ") {
  CHECK_THAT(*RbfKernel{}.adapted_to(Vector{{0, 1, 4}}).lengthscale, WithinRel(3, 1e-14));
  CHECK_THAT(*RbfKernel{}.adapted_to(Vector{{0, 1, 3, 7}}).lengthscale, WithinRel(std::sqrt(12.5), 1e-14));
  CHECK_THAT(*RbfKernel{}.adapted_to(Vector{{5, 5, 5, 5, 5, 7}}).lengthscale, WithinRel(2, 1e-14));
  CHECK(RbfKernel{}.gram(Matrix::Ones(3, 2)) == Matrix::Ones(3, 3));
  CHECK_INPUT_ERROR(out_of_range, "lengthscale", RbfKernel{0}.gram(Matrix::Ones(3, 2)));
  CHECK_INPUT_ERROR(missing_input, "lengthscale", RbfKernel{}.parameters());
  CHECK_INPUT_ERROR(size_mismatch, "lengthscales", RbfArdKernel{Vector::Ones(3)}.gram(Matrix::Ones(3, 2)));
}

TEST_CASE("every kernel's gradients match finite differences") {
  const SparseMatrix y = make_random_counts(7, 4, 0.7, 2) / 50;
  const Matrix x = make_normal_matrix(5, 4, 3);
  const Matrix weights = make_normal_matrix(5, 7, 4);
  const Matrix symmetric_weights = compute_row_products(make_normal_matrix(7, 7, 5));
  for (const AnyKernel& unadapted : make_differentiable_kernels()) {
    CAPTURE(unadapted.name());
    const AnyKernel kernel = unadapted.adapted_to(y);
    const SamplePairs pairs(x, y, PointMode::trainable);
    CHECK(compute_relative_error(kernel.values(pairs), kernel.cross(x, y)) < 1e-14);
    CHECK(compute_relative_error(kernel.values(SamplePairs(y)), unadapted.gram(y)) < 1e-14);

    const auto check_gradient = [&](const Vector& actual,
                                    const std::function<double(const AnyKernel&)>& sum) {
      const auto objective = [&](const Vector& parameters) {
        return sum(kernel.with_parameters(parameters));
      };
      CHECK(compute_relative_error(actual, compute_numerical_gradient(objective, kernel.parameters())) <
            1e-8);
    };
    check_gradient(kernel.gradient(pairs, weights).parameters,
                   [&](const AnyKernel& k) { return k.cross(x, y).cwiseProduct(weights).sum(); });
    check_gradient(kernel.gradient(SamplePairs(y), symmetric_weights).parameters,
                   [&](const AnyKernel& k) { return k.gram(y).cwiseProduct(symmetric_weights).sum(); });
    check_gradient(kernel.diagonal_gradient(y, symmetric_weights.col(0)),
                   [&](const AnyKernel& k) { return k.diagonal(y).dot(symmetric_weights.col(0)); });

    const auto objective_in_points = [&](const Vector& points) {
      return kernel.cross(Matrix(points.reshaped(5, 4)), y).cwiseProduct(weights).sum();
    };
    CHECK(compute_relative_error(kernel.gradient(pairs, weights).points.reshaped(),
                                 compute_numerical_gradient(objective_in_points, x.reshaped())) < 1e-8);
  }
}

TEST_CASE("sums and products are parsed from names, and products take precedence") {
  const Dataset data{.study = {}, .x = make_normal_matrix(6, 2, 1)};
  const AnyKernel named = bind_kernels({"linear + rbf*matern52-ard"}, data).at(0).kernel;
  CHECK(named.name() == "linear+rbf*matern52-ard");
  CHECK(named.gram(data.x) == (LinearKernel{} + RbfKernel{} * Matern52ArdKernel{}).gram(data.x));
  CHECK_THAT(CHECK_INPUT_ERROR(unknown_name, "kernel", bind_kernels({"string+rbf"}, data)),
             contains("'string'"));
  CHECK_THAT(CHECK_INPUT_ERROR(unknown_name, "kernel", bind_kernels({"rbf*"}, data)), contains("''"));
}
