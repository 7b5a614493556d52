// The kernel test on plain matrices, with a string kernel.

#include <iostream>

#include <lichen/hypothesis/mmd.hpp>
#include <lichen/kernel/abundance.hpp>

int main() {
  // Three sequences, of which the first two are close relatives, and their abundances in eight samples.
  const lichen::Sequences sequences({"TACGGAGGATCCGAGC", "TACGGAGGATCCGAGT", "AACGTAGGTCACAAGC"});
  const lichen::Matrix abundances{{0.8, 0.0, 0.2}, {0.0, 0.9, 0.1}, {0.7, 0.0, 0.3}, {0.0, 0.7, 0.3},
                                  {0.3, 0.0, 0.7}, {0.0, 0.2, 0.8}, {0.1, 0.0, 0.9}, {0.0, 0.4, 0.6}};
  const lichen::Labels groups(std::vector{0, 0, 0, 0, 1, 1, 1, 1});

  // Do the groups differ, if samples are similar when their sequences share 6-mers?
  const lichen::AbundanceKernel kernel(lichen::Spectrum{.k = 6}, sequences);
  std::cout << "p = " << lichen::mmd_test(kernel, abundances, groups).p_value << '\n';
  return 0;
}
