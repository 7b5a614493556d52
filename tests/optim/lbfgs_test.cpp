#include <lichen/linalg/cholesky.hpp>
#include <lichen/optim/lbfgs.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using namespace lichen;

namespace {

ValueAndGradient evaluate_rosenbrock(const Vector& x) {
  ValueAndGradient result{0, Vector::Zero(x.size())};
  for (Index i = 0; i + 1 < x.size(); ++i) {
    const double residual = x[i + 1] - x[i] * x[i];
    result.value += 100 * residual * residual + (1 - x[i]) * (1 - x[i]);
    result.gradient[i] += -400 * x[i] * residual - 2 * (1 - x[i]);
    result.gradient[i + 1] += 200 * residual;
  }
  return result;
}

}  // namespace

TEST_CASE("L-BFGS minimises the Rosenbrock function") {
  const Optimum optimum = minimise(evaluate_rosenbrock, Vector{{-1.2, 1}});
  CHECK(optimum.convergence.converged());
  CHECK(compute_relative_error(optimum.point, Vector::Ones(2)) < 1e-5);
  CHECK(optimum.convergence.evaluation_count < 60);
  CHECK(compute_relative_error(minimise(evaluate_rosenbrock, Vector::Zero(20)).point, Vector::Ones(20)) <
        1e-4);
}

TEST_CASE("on random quadratics L-BFGS meets the optimality conditions, with and without a box") {
  const Seed seed = GENERATE(range(0, 25));
  const Matrix a = compute_row_products(make_normal_matrix(12, 16, seed));
  const Vector b = 5 * make_normal_matrix(12, 1, seed + 50);
  const Objective quadratic = [&](const Vector& x) {
    const Vector ax = compute_product(a, x);
    return ValueAndGradient{x.dot(ax / 2 - b), ax - b};
  };
  const LbfgsOptions options{.value_tolerance = 1e-14};
  CHECK(compute_relative_error(minimise(quadratic, Vector::Zero(12), options).point, Cholesky(a).solve(b)) <
        1e-4);

  const Box box{Vector::Constant(12, -0.3), Vector::Constant(12, 0.5)};
  const Optimum constrained = minimise(quadratic, Vector::Constant(12, 9), box, options);
  CHECK(constrained.convergence.converged());
  CHECK(constrained.point == box.clamp(constrained.point));
  CHECK((box.clamp(constrained.point - quadratic(constrained.point).gradient) - constrained.point).norm() <
        1e-4);
}

TEST_CASE("L-BFGS backtracks from points where the function is not finite") {
  const Objective barrier = [](const Vector& x) {
    return ValueAndGradient{100 * x[0] - std::log(x[0]), Vector{{100 - 1 / x[0]}}};
  };
  CHECK_THAT(minimise(barrier, Vector{{0.5}}).point[0], WithinRel(0.01, 1e-4));
  CHECK_INPUT_ERROR(numerical_failure, "start", minimise(barrier, Vector{{-1.0}}));
}

TEST_CASE("failure to converge is a status") {
  const Convergence truncated =
      minimise(evaluate_rosenbrock, Vector{{-1.2, 1}}, {.max_iterations = 3}).convergence;
  CHECK(truncated.status == Convergence::Status::iteration_limit);
  CHECK(truncated.iteration_count == 3);
  const Objective wrong_gradient = [](const Vector& x) { return ValueAndGradient{x.squaredNorm(), -x}; };
  CHECK(minimise(wrong_gradient, Vector::Ones(2)).convergence.status == Convergence::Status::stalled);
}
