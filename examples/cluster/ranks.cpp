// A permutation test that is distributed over MPI ranks, and resumes after it is killed.
// mpirun -n 4 build/examples/cluster/example_cluster

#include <print>

#include <lichen/hypothesis/mmd.hpp>
#include <lichen/kernel/stationary.hpp>
#include <lichen/mpi.hpp>

void run_test(lichen::Ranks& ranks) {
  // A job that reads files or options names them here: {.inputs = {"table.tsv"}, .settings = "..."}.
  lichen::Journal journal("test.journal");
  const lichen::ExecutionScope scope{{.ranks = &ranks, .journal = &journal}};

  lichen::RandomStream random(1, "example");
  lichen::Matrix x(200, 10);
  for (double& value : x.reshaped()) value = random.uniform();
  lichen::Vector trait = x.col(0);
  for (double& value : trait) value += 4 * random.uniform();
  const lichen::MmdTest test = lichen::mmd_test(lichen::RbfKernel{}, x, trait, {.permutations = 19'999});

  if (!ranks.is_first()) return;
  std::println("p = {:g}", test.p_value);
  journal.remove();
}

int main() {
  return lichen::run_with_mpi(
      run_test, [](const lichen::Failure& failure) { std::println(stderr, "{}", failure.message); });
}
