// The sweep over forests, the lasso, networks and the compositional regression, with their importance scores.

#include <lichen/compositional/regression.hpp>
#include <lichen/hypothesis/classifier.hpp>
#include <lichen/importance/forest_scores.hpp>
#include <lichen/importance/network_scores.hpp>
#include <lichen/importance/permutation.hpp>
#include <lichen/lasso/group_lasso.hpp>
#include <lichen/nn/network.hpp>

#include "sweep.hpp"

namespace {

using namespace sweep;

constexpr ForestOptions forest_options{.trees = 100};

Job make_forest_score_job(ForestScore score) {
  return {std::format("forest_{}", forest_score_names[score]), [=](const Input& input) {
            return compute_forest_importance(input.x, input.classes,
                                             {.score = score, .forest = forest_options})
                .norm();
          }};
}

template <Real Scalar>
NetworkFit<Scalar> train_network(const Input& input) {
  return NeuralNetwork<Scalar>({.epochs = 20, .patience = 0}).fit(input.x, input.numbers);
}

Job make_network_score_job(const std::string& name, NetworkScore score,
                           std::string_view skipped_shapes = "") {
  return {"network_" + name,
          [=](const Input& input) -> Task {
            return [&input, score, fit = train_network<float>(input)] {
              return network_importance(fit, input.x, {.score = score}).norm();
            };
          },
          skipped_shapes};
}

[[maybe_unused]] const bool is_registered = register_jobs({
    {"forest_classes",
     [](const Input& input) {
       return RandomForest(forest_options).fit(input.x, input.classes).out_of_bag().error;
     }},
    {"forest_numbers",
     [](const Input& input) {
       return RandomForest(forest_options).fit(input.x, input.numbers).out_of_bag().error;
     }},
    {"forest_extra_trees",
     [](const Input& input) {
       const ForestOptions options{.trees = 100, .split_rule = SplitRule::extra_trees};
       return RandomForest(options).fit(input.x, input.classes).out_of_bag().error;
     }},
    {"forest_predict",
     [](const Input& input) -> Task {
       return [&input, fit = RandomForest(forest_options).fit(input.x, input.classes)] {
         return fit.predict(input.x).norm();
       };
     }},
    {"forest_test",
     [](const Input& input) {
       return classifier_test(RandomForest({.trees = 20}), input.x, input.classes, {.permutations = 9})
           .observed.score;
     }},
    make_forest_score_job(ForestScore::corrected),
    make_forest_score_job(ForestScore::permutation),
    make_forest_score_job(ForestScore::shapley),
    {"permutation_importance",
     [](const Input& input) -> Task {
       return [&input, fit = RandomForest({.trees = 20}).fit(input.x, input.numbers)] {
         return permutation_importance(fit, input.x, input.numbers,
                                       {.repeat_count = 1, .groups = input.genera})
             .norm();
       };
     },
     "sparse dense"},
    {"sampled_shapley",
     [](const Input& input) -> Task {
       return [&input, fit = RandomForest({.trees = 20}).fit(input.x, input.numbers)] {
         return sampled_shapley(fit, slice_rows(input.x, {0, 10}), input.x, {.permutation_count = 10})
             .values.norm();
       };
     }},
    {"lasso", [](const Input& input) { return GroupLasso().fit(input.x, input.numbers).errors.sum(); }},
    {"lasso_classes",
     [](const Input& input) { return GroupLasso().fit(input.x, input.classes).errors.sum(); }},
    {"lasso_groups",
     [](const Input& input) {
       return GroupLasso({.groups = input.genera}).fit(input.x, input.numbers).errors.sum();
     }},
    {"lasso_groups_classes",
     [](const Input& input) {
       return GroupLasso({.groups = input.genera}).fit(input.x, input.classes).errors.sum();
     }},
    {"network_float",
     [](const Input& input) { return train_network<float>(input).parameters().cast<double>().norm(); }},
    {"network_double", [](const Input& input) { return train_network<double>(input).parameters().norm(); }},
    {"network_predict",
     [](const Input& input) -> Task {
       return
           [&input, fit = train_network<float>(input)] { return fit.predict_interval(input.x).high.norm(); };
     }},
    make_network_score_job("gradient", NetworkScore::gradient),
    make_network_score_job("integrated", NetworkScore::integrated),
    make_network_score_job("smoothed", NetworkScore::smoothed, "sparse"),
    make_network_score_job("rate", NetworkScore::rate),
    {"compositional",
     [](const Input& input) {
       const CompositionalData data{input.numbers, {.log_abundances = centred_log_ratio(input.counts)}};
       return CompositionalRegression().fit(data).taxa().effect.norm();
     },
     "wide sparse dense"},
});

}  // namespace
