// The sweep over preprocessing, feature grouping, simulation and output.

#include <sstream>

#include <lichen/data/dataset.hpp>
#include <lichen/data/tree_distance.hpp>
#include <lichen/importance/direction.hpp>
#include <lichen/io/write.hpp>
#include <lichen/stats/auc_intervals.hpp>
#include <lichen/stats/clustering.hpp>
#include <lichen/stats/correlation_groups.hpp>

#include "sweep.hpp"

namespace {

using namespace sweep;

Job make_transform_job(Transform transform) {
  return {
      std::format("transform_{}", transform_names[transform]),
      [=](const Input& input) { return apply_transform(transform, input.counts).dense_rows({0, 1}).norm(); },
      "dense"};
}

double get_stream_length(std::ostringstream& text) { return static_cast<double>(text.tellp()); }

[[maybe_unused]] const bool is_registered = register_jobs({
    make_transform_job(Transform::log1p),
    make_transform_job(Transform::relative),
    make_transform_job(Transform::clr),
    make_transform_job(Transform::clr_uniform),
    {"subsample",
     [](const Input& input) { return subsample(input.counts, default_depth(input.counts)).norm(); }, "dense"},
    {"prepare",
     [](const Input& input) {
       const Preparation options{
           .min_prevalence = 0.01, .depth = Depth::automatic(), .transform = Transform::clr};
       return prepare(input.study, {.trait = "group"}, options).x.column_means().norm();
     },
     "dense"},
    {"merge_features",
     [](const Input& input) { return merge_features(input.study.tables[0], input.genera).values().norm(); },
     "dense"},
    {"from_floats",
     [](const Input& input) -> Task {
       return [floats = Eigen::MatrixXf(input.x.dense().cast<float>())] {
         return SampleMatrix(floats).dense_rows({0, 1}).norm();
       };
     },
     "sparse"},
    {"standardise",
     [](const Input& input) { return standardise_columns(input.x).dense_rows({0, 1}).norm(); }},
    {"directions",
     [](const Input& input) { return compute_directions(input.x, input.classes)[0].correlation; }},
    {"correlation_groups",
     [](const Input& input) { return static_cast<double>(correlation_groups(input.x, 0.5).size()); }},
    {"complete_linkage",
     [](const Input& input) -> Task {
       return [distances = tip_distances(*input.study.tree, input.study.feature_ids())] {
         return compute_complete_linkage(PairDistances<double>(distances)).height();
       };
     },
     "tall sparse dense"},
    {"auc", [](const Input& input) { return auc(input.numbers, input.classes); }, "wide sparse dense"},
    {"dirichlet_fit",
     [](const Input& input) { return fit_dirichlet_multinomial(input.counts).concentrations.sum(); },
     "dense"},
    {"simulate",
     [](const Input& input) {
       return simulate_study({.samples = input.x.rows(), .features = input.x.cols()}).study.counts().norm();
     },
     "dense"},
    {"write_table",
     [](const Input& input) {
       std::ostringstream text;
       write_table(text, input.study.tables[0]);
       return get_stream_length(text);
     },
     "dense"},
    {"write_matrix",
     [](const Input& input) -> Task {
       return [&input, matrix = compute_row_products(input.x.dense())] {
         std::ostringstream text;
         write_matrix(text, input.study.sample_ids(), matrix);
         return get_stream_length(text);
       };
     },
     "wide sparse dense"},
});

}  // namespace
