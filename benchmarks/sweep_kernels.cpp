// The sweep over kernels and the methods that use them: the MMD test, Gaussian processes and RATE.

#include <lichen/gp/comparison.hpp>
#include <lichen/hypothesis/mmd_study.hpp>
#include <lichen/importance/rate.hpp>
#include <lichen/stats/ordination.hpp>

#include "sweep.hpp"

namespace {

using namespace sweep;

std::vector<BoundKernel> bind_input_kernels(const Input& input, const KernelNames& names,
                                            KernelUse use = KernelUse::model) {
  return bind_kernels(names, {.study = input.study, .transform = Transform::relative, .x = input.x}, use);
}

Job make_gram_job(const std::string& kernel, std::string_view skipped_shapes = "") {
  return {"gram_" + kernel,
          [=](const Input& input) {
            const BoundKernel bound_kernel = bind_input_kernels(input, {kernel}, KernelUse::test)[0];
            return bound_kernel.kernel.gram(bound_kernel.x).norm();
          },
          skipped_shapes};
}

Job make_similarity_job(StringKernel kernel) {
  return {"similarity_" + format_kernel_name(kernel),
          [=](const Input& input) { return similarity_matrix(kernel, input.study.sequences()).col(0).sum(); },
          "tall sparse dense"};
}

GpFit fit_without_optimisation(const Input& input) {
  return GaussianProcess{RbfKernel{}, {.optimise = false}}.fit(input.x, input.numbers);
}

[[maybe_unused]] const bool is_registered = register_jobs({
    make_similarity_job(Spectrum{8}),
    make_similarity_job(Mismatch{8, 1}),
    make_similarity_job(GappyPair{4, 3}),
    make_gram_job("linear"),
    make_gram_job("rbf"),
    make_gram_job("matern32"),
    make_gram_job("spectrum:8"),
    make_gram_job("mismatch:8:1"),
    make_gram_job("gappy:4:3"),
    make_gram_job("unifrac", "dense"),
    make_gram_job("weighted-unifrac", "dense"),
    {"unifrac_covariance",
     [](const Input& input) {
       const BoundKernel bound_kernel = bind_input_kernels(input, {"weighted-unifrac"})[0];
       return bound_kernel.kernel.diagonal(bound_kernel.x).sum();
     },
     "sparse dense"},
    {"median",
     [](const Input& input) -> Task {
       return
           [distances = compute_squared_distances(input.x)] { return compute_median_lengthscale(distances); };
     },
     "wide sparse"},
    {"ordinate",
     [](const Input& input) -> Task {
       return [gram = RbfKernel{}.gram(input.x)] { return ordinate(gram).coordinates.norm(); };
     }},
    {"mmd_groups",
     [](const Input& input) { return mmd_test(RbfKernel{}, input.x, input.classes).kernels[0].statistic; }},
    {"mmd_numbers",
     [](const Input& input) { return mmd_test(RbfKernel{}, input.x, input.numbers).kernels[0].statistic; }},
    {"mmd_all_kernels",
     [](const Input& input) {
       return mmd_test(input.study, {.variables = {.trait = "group"}, .permutations = 999}).result.p_value;
     },
     "sparse dense"},
    {"gp_linear",
     [](const Input& input) {
       return GaussianProcess{LinearKernel{}}.fit(input.x, input.numbers).log_marginal_likelihood();
     }},
    {"gp_rbf",
     [](const Input& input) {
       return GaussianProcess{RbfKernel{}}.fit(input.x, input.numbers).log_marginal_likelihood();
     },
     "sparse"},
    {"gp_ard",
     [](const Input& input) {
       return GaussianProcess{RbfArdKernel{}, {.max_iterations = 5}}
           .fit(input.x, input.numbers)
           .log_marginal_likelihood();
     },
     "sparse"},
    {"gp_inducing",
     [](const Input& input) {
       const GpOptions options{.max_iterations = 20, .inducing = std::min<Index>(100, input.x.rows() / 2)};
       return GaussianProcess{RbfKernel{}, options}.fit(input.x, input.numbers).log_marginal_likelihood();
     }},
    {"gp_classes",
     [](const Input& input) {
       return GaussianProcessClassifier{RbfKernel{}, {.max_iterations = 5}}
           .fit(input.x, input.classes)
           .log_marginal_likelihood();
     },
     "sparse dense"},
    {"gp_strings",
     [](const Input& input) {
       return *compare_kernels(
                   bind_input_kernels(input, {"linear", "spectrum:8", "mismatch:8:1", "gappy:4:3"}),
                   input.numbers)
                   .log_bayes_factor;
     },
     "sparse dense"},
    {"gp_predict",
     [](const Input& input) -> Task {
       return [&input, fit = fit_without_optimisation(input)] {
         return fit.predict_marginal(input.x).variance.sum();
       };
     }},
    {"gp_rate",
     [](const Input& input) -> Task {
       return [&input, fit = fit_without_optimisation(input)] { return rate(fit, input.x).scores.norm(); };
     }},
    {"gp_group_rate",
     [](const Input& input) -> Task {
       return
           [&input,
            effects =
                compute_effect_sizes(fit_without_optimisation(input).posterior(input.x), input.x).posterior] {
             return group_rate(effects, input.genera).scores.norm();
           };
     },
     "sparse dense"},
});

}  // namespace
