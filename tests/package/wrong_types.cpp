// Must not compile. .ci/package checks that the errors are short, and name what is missing.

#include <lichen/gp/regression.hpp>
#include <lichen/stats/cross_validation.hpp>

struct IncompleteKernel {
  [[nodiscard]] lichen::Matrix gram(const lichen::SampleMatrix& x) const;
};

void pass_wrong_types(const lichen::SampleMatrix& x, const lichen::Outcome& outcome) {
  const lichen::GaussianProcess model{IncompleteKernel{}};
  lichen::cross_validate(IncompleteKernel{}, x, outcome);
}
