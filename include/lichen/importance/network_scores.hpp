#pragma once

#include <algorithm>
#include <optional>
#include <type_traits>

#include <lichen/importance/mimic.hpp>
#include <lichen/importance/rate.hpp>
#include <lichen/importance/saliency.hpp>
#include <lichen/nn/fit.hpp>

namespace lichen {

/// The importance methods for a network: those of Saliency, in the same order, then RATE and the mimic
/// forest.
enum class NetworkScore { gradient, gradient_input, integrated, smoothed, guided, rate, mimic };

/// The names of the NetworkScore values.
inline constexpr EnumNames<NetworkScore, 7> network_score_names{
    "score", {"gradient", "gradient-input", "integrated", "smoothed", "guided", "rate", "mimic"}};

/// The options of `network_importance`.
struct NetworkImportanceOptions {
  /// If unset, `select_network_score` selects the method.
  std::optional<NetworkScore> score{};
  /// The projection that RATE uses.
  ProjectionOptions projection{};
  /// Explains the variance of a numeric trait instead of its mean.
  bool of_variance = false;
  /// If set, these groups are scored instead of single features.
  std::optional<Groups> groups{};
  /// Seeds the noise of smoothed gradients and the mimic forest.
  Seed seed = default_seed;

  /// Throws InputError if the options do not apply to the trait. `class_count` is 0 for a numeric trait.
  void check(Index class_count) const {
    require(!of_variance || class_count == 0, DiagnosticCode::wrong_trait_type, "of_variance",
            "the trait has {} classes, but `of_variance` requires a numeric trait", class_count);
    require(!of_variance || score != NetworkScore::mimic, DiagnosticCode::incompatible_options, "of_variance",
            "`of_variance` cannot be combined with the 'mimic' score, which explains only the mean");
  }
};

/// The default method: RATE, or the gradient if too few features lie outside the largest group.
///
/// RATE scores a group by its information about the effects of the other features. The rank of their
/// posterior is at most the last layer's weight count, so RATE's ranking is random if those features are few
/// relative to that count or to the group's size.
template <Real Scalar>
NetworkScore select_network_score(const NetworkFit<Scalar>& fit, const std::optional<Groups>& groups) {
  Index max_group_size = 1;
  for (const Indices& members : detail::make_feature_sets(groups, fit.scaling().factors.size()))
    max_group_size = std::max(max_group_size, std::ssize(members));
  const Index other_count = (fit.scaling().factors.array() != 0).count() - max_group_size;
  return other_count >= std::max(max_group_size, 3 * (fit.hidden_feature_count() + 1))
             ? NetworkScore::rate
             : NetworkScore::gradient;
}

/// One score per feature or group, by the selected method with its default options. With more than two
/// classes, RATE and saliency are averaged over the logits.
template <Real Scalar, Double Data = double>
BasicVector<Data> network_importance(const NetworkFit<Scalar>& fit,
                                     const std::type_identity_t<BasicSampleMatrix<Data>>& x,
                                     const NetworkImportanceOptions& options = {}) {
  const Index class_count = fit.likelihood().class_count;
  options.check(class_count);
  const NetworkScore score = options.score.value_or(select_network_score(fit, options.groups));
  if (score == NetworkScore::mimic) {
    MimicOptions mimic_options{.groups = options.groups};
    mimic_options.forest.seed = options.seed;
    return mimic_importance(fit, x, mimic_options);
  }
  const auto score_output = [&](Index output) -> BasicVector<Data> {
    const NetworkFit<Scalar> model = fit.targeting(output);
    if (score != NetworkScore::rate) {
      return saliency(
          model, x, {.method = static_cast<Saliency>(score), .groups = options.groups, .seed = options.seed});
    }
    const RateOptions rate_options{.projection = options.projection};
    return (options.groups ? group_rate(model, x, *options.groups, rate_options)
                           : rate(model, x, rate_options))
        .scores;
  };
  BasicVector<Data> scores = score_output(options.of_variance ? NetworkFit<Scalar>::variance_output : 0);
  const Index logit_count = class_count > 2 ? class_count : 1;
  for (Index k = 1; k < logit_count; ++k) scores += score_output(k);
  return scores / static_cast<double>(logit_count);
}

}  // namespace lichen
