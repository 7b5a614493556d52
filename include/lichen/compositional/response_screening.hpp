#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <lichen/compositional/response_samples.hpp>

// The treatment of responses that a normal likelihood does not suit.

namespace lichen::detail::compositional {

inline std::vector<double> sort_observed_values(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::erase_if(sorted, [](double value) { return std::isnan(value); });
  std::ranges::sort(sorted);
  return sorted;
}

/// Replaces each outlier by the nearest other value, and returns their indices. An outlier is more than one
/// interdecile range beyond the deciles, which is 3.8 standard deviations from the mean of normal values.
inline Indices winsorize_values(std::span<double> values) {
  const std::vector<double> sorted = sort_observed_values(values);
  if (sorted.size() < 8) return {};
  const std::size_t tail_size = std::max<std::size_t>(sorted.size() / 10, 1);
  const double lower_decile = sorted[tail_size];
  const double upper_decile = sorted[sorted.size() - 1 - tail_size];
  const double range = upper_decile - lower_decile;
  if (range == 0) return {};
  const double min = *std::ranges::lower_bound(sorted, lower_decile - range);
  const double max = *(std::ranges::upper_bound(sorted, upper_decile + range) - 1);
  Indices outliers =
      find_indices(std::ssize(values), [&](Index i) { return values[i] < min || values[i] > max; });
  for (const Index i : outliers) values[i] = std::clamp(values[i], min, max);
  return outliers;
}

template <Double Scalar>
void winsorize_responses(CompositionalData& data) {
  const Index sample_count = data.responses.rows();
  Ids responses;
  std::vector<bool> has_outlier(sample_count);
  for (Index t = 0; t < data.responses.cols(); ++t) {
    const Indices outliers = winsorize_values(std::span<Scalar>(&data.responses(0, t), sample_count));
    if (!outliers.empty()) responses.push_back(data.names.responses[t]);
    for (const Index i : outliers) has_outlier[i] = true;
  }
  if (responses.empty()) return;
  const Ids samples =
      select(data.names.samples, find_indices(sample_count, [&](Index i) { return bool{has_outlier[i]}; }));
  add_notice(data.notices, DiagnosticCode::responses_winsorized, "responses",
             "Winsorized {}, replacing extreme values by the nearest other value, in {}: {}.",
             format_quoted_list(responses), format_count(std::ssize(samples), "sample"),
             format_quoted_list(samples));
}

/// Removes the responses that vary in too few samples, or that the adjustments determine.
template <Double Scalar>
void drop_uninformative_responses(CompositionalData& data) {
  constexpr Index min_count = 5;
  const BasicMatrix<Scalar> responses = data.responses;
  std::vector<char> is_informative(responses.cols());
  parallel_for(responses.cols(), [&](Index t) {
    const std::vector<double> sorted = sort_observed_values(get_column_values(responses, t));
    const auto differs_from_median = [&](double value) { return value != sorted[sorted.size() / 2]; };
    if (std::ranges::count_if(sorted, differs_from_median) < min_count) return;
    const ResponseSamples<Scalar> samples(data, responses.col(t), data.predictors.adjustments);
    is_informative[t] = static_cast<char>(samples.degrees_of_freedom() >= min_count &&
                                          !samples.adjust(responses.col(t)).isZero(0));
  });
  const Indices retained = find_indices(responses.cols(), [&](Index t) { return is_informative[t] != 0; });
  const Ids dropped = select(data.names.responses,
                             find_indices(responses.cols(), [&](Index t) { return is_informative[t] == 0; }));
  if (dropped.empty()) return;
  require(!retained.empty(), DiagnosticCode::constant_input, "response_table",
          "no response of `response_table` varies in at least {} samples after the adjustments: {}",
          min_count, format_quoted_list(dropped));
  add_notice(data.notices, DiagnosticCode::responses_dropped, "response_table",
             "Excluded {} with variation in fewer than {} samples after the adjustments: {}.",
             format_count(std::ssize(dropped), "response"), min_count, format_quoted_list(dropped));
  data.responses = generate_matrix<Scalar>(responses.rows(), std::ssize(retained),
                                           [&](Index i, Index k) { return responses(i, retained[k]); });
  data.recipe.targets = data.names.responses = select(data.names.responses, retained);
}

}  // namespace lichen::detail::compositional
