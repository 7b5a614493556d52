// A user-defined kernel in the kernel test and in a Gaussian process. To have hyperparameters optimised, it
// must also satisfy TunableKernel, in kernel/kernel.hpp.

#include <print>
#include <string>

#include <lichen/data/subsample.hpp>
#include <lichen/gp/regression.hpp>
#include <lichen/hypothesis/mmd.hpp>
#include <lichen/simulate/study.hpp>

/// The histogram intersection kernel. For relative abundances it is 1 minus the Bray-Curtis dissimilarity.
struct SharedAbundance {
  [[nodiscard]] static lichen::Matrix cross(const lichen::SampleMatrix& x, const lichen::SampleMatrix& y) {
    const lichen::Matrix first = x.dense().transpose();
    const lichen::Matrix second = y.dense().transpose();
    lichen::Matrix values(x.rows(), y.rows());
    for (lichen::Index j = 0; j < y.rows(); ++j) {
      for (lichen::Index i = 0; i < x.rows(); ++i) values(i, j) = first.col(i).cwiseMin(second.col(j)).sum();
    }
    return values;
  }
  [[nodiscard]] static lichen::Matrix gram(const lichen::SampleMatrix& x) { return cross(x, x); }
  [[nodiscard]] static lichen::Vector diagonal(const lichen::SampleMatrix& x) {
    return x.dense().rowwise().sum();
  }
  [[nodiscard]] static std::string name() { return "shared abundance"; }
};

int main() {
  const lichen::Study study = lichen::simulate_study().study;
  const lichen::SampleMatrix x =
      lichen::relative_abundance(lichen::subsample(study.counts(), lichen::default_depth(study.counts())));

  std::println("The groups differ with p = {:g}",
               lichen::mmd_test(SharedAbundance{}, x, study.labels("group")).p_value);
  const auto fit = lichen::GaussianProcess{SharedAbundance{}}.fit(x, study.numbers("trait"));
  std::println("The trait's log marginal likelihood is {:g}", fit.log_marginal_likelihood());
  return 0;
}
