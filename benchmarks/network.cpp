// Training networks. peers/network.py times PyTorch on the same data. Each run is a complete fit of several
// epochs, and `epoch_ms` is the median time from one epoch's end to the next.

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

#include <lichen/importance/saliency.hpp>
#include <lichen/nn/network.hpp>

#include "studies/support/digits.hpp"
#include "support.hpp"

namespace {

using namespace lichen;

SampleMatrix make_uniform_samples(Index row_count, Index column_count) {
  RandomStream random(1, "samples");
  Matrix x(row_count, column_count);
  for (double& value : x.reshaped()) value = random.uniform();
  return x;
}

Vector make_response(const SampleMatrix& x) { return x.get_if_dense()->leftCols(10).rowwise().sum(); }

/// Writes the scaled inputs and targets, the parameters, and output 0 for the first 256 samples.
void write_peer_inputs(const NetworkFit<float>& fit, const SampleMatrix& x, const Outcome& outcome) {
  write_peer_matrix("x", fit.inputs(x, {0, x.rows()}).cast<double>());
  write_peer_matrix("y", detail::nn::encode_targets(fit.likelihood(), outcome));
  write_peer_matrix("parameters", fit.parameters().cast<double>());
  write_peer_matrix("outputs", fit.likelihood().scale.apply(fit.posterior(x.dense_rows({0, 256})).mean()));
}

void time_epochs(benchmark::State& state, NetworkOptions options, const SampleMatrix& x,
                 const Outcome& outcome) {
  std::vector<std::chrono::steady_clock::time_point> epoch_end_times;
  const ExecutionScope scope{
      {.threads = static_cast<int>(state.range(0)),
       .on_progress = [&](const Progress&) { epoch_end_times.push_back(std::chrono::steady_clock::now()); }}};
  options.validation_share = 0;
  std::optional<NetworkFit<float>> fit;
  for ([[maybe_unused]] const auto step : state) fit = NeuralNetwork<float>(options).fit(x, outcome);
  state.counters["loss"] = fit->history().training_losses.back();
  state.counters["epochs"] = static_cast<double>(options.epochs);
  std::vector<double> epoch_durations;
  for (std::size_t e = 1; e < epoch_end_times.size(); ++e)
    epoch_durations.push_back(
        std::chrono::duration<double, std::milli>(epoch_end_times[e] - epoch_end_times[e - 1]).count());
  std::ranges::sort(epoch_durations);
  state.counters["epoch_ms"] = epoch_durations[epoch_durations.size() / 2];
  write_peer_inputs(*fit, x, outcome);
}

/// Arguments: thread count, sample count, feature count, layer width.
void dense(benchmark::State& state) {
  const SampleMatrix x = make_uniform_samples(state.range(1), state.range(2));
  time_epochs(state, {.layers = dense_layers(Indices(3, state.range(3))), .epochs = 6, .batch = 256}, x,
              make_response(x));
}

/// Argument: thread count.
void images(benchmark::State& state) {
  const LabelledImages digits = studies::draw_digits(8192);
  Indices parities = digits.labels.codes();
  for (Index& code : parities) code %= 2;
  time_epochs(state, {.layers = image_layers(), .image = digits.shape, .epochs = 4, .batch = 128},
              digits.pixels, Labels(parities));
}

/// Arguments: thread count, Saliency value.
void saliency_scores(benchmark::State& state) {
  const ExecutionScope scope{{.threads = static_cast<int>(state.range(0))}};
  const SampleMatrix x = make_uniform_samples(24'000, 1000);
  const auto fit = NeuralNetwork<float>({.epochs = 1}).fit(x, make_response(x));
  const auto method = static_cast<Saliency>(state.range(1));
  for ([[maybe_unused]] const auto step : state)
    benchmark::DoNotOptimize(saliency(fit, x, {.method = method}));
  state.SetLabel(std::string(saliency_names[method]));
}

}  // namespace

BENCHMARK(dense)
    ->Args({1, 21'600, 1000, 8})
    ->ArgsProduct({{1, 2}, {8192}, {2000}, {256}})
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();
BENCHMARK(images)->Apply(use_one_and_two_threads)->Iterations(1);
BENCHMARK(saliency_scores)
    ->ArgsProduct({{1}, {0, 2}})
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();
