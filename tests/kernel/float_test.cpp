#include <concepts>
#include <string>
#include <vector>

#include <lichen/data/transform.hpp>
#include <lichen/kernel/abundance.hpp>
#include <lichen/kernel/ard.hpp>
#include <lichen/kernel/combination.hpp>
#include <lichen/kernel/linear.hpp>
#include <lichen/kernel/precomputed.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/sequences.hpp"

// Kernels in float against the same kernels in double. Errors are relative to the largest entry.

using namespace lichen;

namespace {

constexpr double value_tolerance = 1e-5;
/// The error of X S X' grows with the number of features.
constexpr double abundance_tolerance = 1e-4;
constexpr double gradient_tolerance = 1e-4;

static_assert(std::same_as<KernelScalar<BasicRbfKernel<float>>, float>);
static_assert(TunableKernel<BasicRbfArdKernel<float>, float>);
static_assert(!std::constructible_from<BasicAnyKernel<float>, RbfKernel>);

double compute_float_error(const BasicMatrix<float>& actual, const Matrix& expected) {
  return compute_relative_error(actual.cast<double>(), expected);
}

template <Real Scalar>
std::vector<BasicAnyKernel<Scalar>> make_kernels(const Sequences& sequences) {
  const BasicAbundanceKernel<Scalar> spectrum(Spectrum{4}, sequences);
  return {BasicLinearKernel<Scalar>{},
          BasicRbfKernel<Scalar>{},
          BasicMatern12Kernel<Scalar>{},
          BasicMatern32Kernel<Scalar>{},
          BasicMatern52Kernel<Scalar>{},
          BasicMatern52ArdKernel<Scalar>{},
          spectrum,
          spectrum * BasicRbfKernel<Scalar>{} + BasicConstantKernel<Scalar>{}};
}

}  // namespace

TEST_CASE("float kernels and their gradients agree with double, on dense and sparse samples") {
  const Sequences sequences = make_related_sequences(40, 60, 1);
  const SampleMatrix sparse = centred_log_ratio(make_random_counts(70, 40, 0.2, 2));
  const SampleMatrix x = GENERATE(false, true) ? sparse : SampleMatrix(sparse.dense());
  const SampleMatrix points = make_normal_matrix(9, 40, 3);
  const Matrix weights = make_normal_matrix(9, 70, 4);
  const BasicSampleMatrix<float> float_x = x.cast<float>();
  const BasicSamplePairs<float> float_pairs(points.cast<float>(), float_x, PointMode::trainable);
  const SamplePairs pairs(points, x, PointMode::trainable);
  const std::vector<AnyKernel> kernels = make_kernels<double>(sequences);
  const std::vector<BasicAnyKernel<float>> float_kernels = make_kernels<float>(sequences);
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    CAPTURE(kernels[k].name());
    const AnyKernel kernel = kernels[k].adapted_to(x);
    const BasicAnyKernel<float> float_kernel = float_kernels[k].adapted_to(float_x);
    CHECK(compute_float_error(float_kernels[k].gram(float_x), kernels[k].gram(x)) < value_tolerance);
    CHECK(compute_float_error(float_kernel.diagonal(float_x), kernel.diagonal(x)) < value_tolerance);
    CHECK(compute_float_error(float_kernel.values(float_pairs), kernel.cross(points, x)) < value_tolerance);
    const KernelGradient expected = kernel.gradient(pairs, weights);
    const BasicKernelGradient<float> actual = float_kernel.gradient(float_pairs, weights.cast<float>());
    CHECK(compute_relative_error(actual.parameters, expected.parameters) < gradient_tolerance);
    CHECK(compute_float_error(actual.points, expected.points) < gradient_tolerance);
  }
}

TEST_CASE("float string kernels agree with double, with a stored and an implicit similarity matrix") {
  const Index feature_count = GENERATE(50, 1300);
  const Sequences sequences = make_related_sequences(feature_count, 60, 5);
  const SampleMatrix x = centred_log_ratio(make_random_counts(300, feature_count, 0.05, 6));
  for (const char* name :
       {"spectrum:3", "spectrum:20", "gappy:3:2", "mismatch:3:1", "mismatch:7:3", "mismatch:12:1"}) {
    CAPTURE(feature_count, name);
    const StringKernel kernel = *parse_string_kernel(name);
    CHECK(compute_float_error(similarity_matrix<float>(kernel, sequences),
                              similarity_matrix(kernel, sequences)) < value_tolerance);
    CHECK(compute_float_error(BasicAbundanceKernel<float>(kernel, sequences).gram(x.cast<float>()),
                              AbundanceKernel(kernel, sequences).gram(x)) < abundance_tolerance);
  }
}

TEST_CASE("mismatch weights that would overflow a float are an input error") {
  const Sequences sequences = make_related_sequences(2, 70, 7);
  CHECK_INPUT_ERROR(limit_exceeded, "kernel", similarity_matrix<float>(Mismatch{64, 30}, sequences));
}

TEST_CASE("a precomputed float kernel returns the entries of its matrix") {
  using FloatKernel = BasicPrecomputedKernel<float>;
  const FloatKernel kernel(BasicMatrix<float>{{2, 1}, {1, 3}}, "stored");
  CHECK(kernel.gram(FloatKernel::make_samples({1, 0})) == BasicMatrix<float>{{3, 1}, {1, 2}});
  CHECK_INPUT_ERROR(out_of_range, "x", kernel.gram(FloatKernel::make_samples({2})));
}
