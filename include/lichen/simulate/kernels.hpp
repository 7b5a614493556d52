#pragma once

#include <vector>

#include <lichen/kernel/spec.hpp>
#include <lichen/simulate/community.hpp>

namespace lichen {

/// The named kernels on a community's features, for reuse across simulated tables. UniFrac is not clipped.
template <Double Scalar = double>
std::vector<BasicAnyKernel<Scalar>> make_community_kernels(const Community& community,
                                                           const KernelNames& names) {
  const BasicVector<Scalar>& concentrations = community.concentrations;
  const BasicSparseMatrix<Scalar> expected = concentrations.transpose().sparseView();
  const Dataset data{.study = {.tables = {{{"expected"}, community.tree.tip_ids(), expected}},
                               .all_sequences = community.sequences,
                               .tree = community.tree},
                     .x = expected};
  std::vector<BasicAnyKernel<Scalar>> kernels;
  for (const BasicBoundKernel<Scalar>& bound : bind_kernels<Scalar>(names, data, KernelUse::test))
    kernels.push_back(bound.kernel);
  require(!kernels.empty(), DiagnosticCode::empty_input, "kernels",
          "`kernels` is empty, expected at least 1 kernel");
  // String kernels then count their k-mers once. The others must still adapt to each table.
  parallel_for("Preparing kernels", std::ssize(kernels), [&](Index k) {
    if (parse_string_kernel(kernels[k].name())) kernels[k] = kernels[k].adapted_to(data.x);
  });
  return kernels;
}

}  // namespace lichen
