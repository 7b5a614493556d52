// Grouping and GroupRATE at the size of the X-ray study of Ish-Horowicz (2022): 5,000 images of 200 by 200.

#include <chrono>

#include <lichen/importance/rate.hpp>
#include <lichen/nn/network.hpp>
#include <lichen/stats/correlation_groups.hpp>

#include "support.hpp"

namespace {

using namespace lichen;

constexpr Index image_width = 200;

/// Random values on a grid of every 15th pixel, interpolated bilinearly, plus uniform noise.
SampleMatrix make_smooth_images(Index image_count) {
  constexpr Index spacing = 15;
  constexpr Index knot_count = image_width / spacing + 2;
  RandomStream random(1, "images");
  Matrix knot_values(image_count, knot_count * knot_count);
  for (double& value : knot_values.reshaped()) value = random.uniform();
  Matrix pixels(image_count, image_width * image_width);
  for (Index j = 0; j < pixels.cols(); ++j) {
    const Index knot = j / image_width / spacing * knot_count + j % image_width / spacing;
    const double row_fraction = static_cast<double>(j / image_width % spacing) / spacing;
    const double column_fraction = static_cast<double>(j % image_width % spacing) / spacing;
    for (Index i = 0; i < image_count; ++i) {
      const auto interpolate_row = [&](Index left) {
        return knot_values(i, left) + column_fraction * (knot_values(i, left + 1) - knot_values(i, left));
      };
      pixels(i, j) = (1 - row_fraction) * interpolate_row(knot) +
                     row_fraction * interpolate_row(knot + knot_count) + 0.1 * random.uniform();
    }
  }
  return pixels;
}

/// The argument is the image count. Training for one epoch on 100 images does not affect the timed steps.
void pixel_groups(benchmark::State& state) {
  using namespace layer;
  const SampleMatrix x = make_smooth_images(state.range(0));
  const SampleMatrix training_x = x.dense_rows({0, 100});
  constexpr Activation relu = Activation::relu;
  Layers layers{Convolution{32}, relu, Pooling{}, Convolution{32}, relu, Pooling{},
                Convolution{16}, relu, Pooling{}};
  for (const Layer& dense : dense_layers({16, 16, 16})) layers.push_back(dense);
  const auto fit =
      NeuralNetwork<float>({.layers = layers, .image = ImageShape{image_width, image_width, 1}, .epochs = 1})
          .fit(training_x, Vector(training_x.get_if_dense()->col(image_width * image_width / 2)));
  const auto time_step = [&](const char* name, const auto& action) {
    const auto start = std::chrono::steady_clock::now();
    auto result = action();
    state.counters[name] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return result;
  };
  for ([[maybe_unused]] const auto step : state) {
    const Groups groups = time_step("grouping_s", [&] { return correlation_groups(x, 0.7); });
    const Gaussian f = time_step("posterior_s", [&] { return fit.posterior(x); });
    time_step("scores_s", [&] {
      return group_rate(compute_effect_sizes(f, x, {Projection::covariance}).posterior, groups);
    });
    state.counters["groups"] = static_cast<double>(groups.size());
  }
  report_peak_memory(state);
}

}  // namespace

BENCHMARK(pixel_groups)->Arg(5000)->Iterations(1)->Unit(benchmark::kSecond)->UseRealTime();
