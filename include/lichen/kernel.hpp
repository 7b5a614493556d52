#pragma once

#include <lichen/kernel/abundance.hpp>
#include <lichen/kernel/kernel.hpp>
#include <lichen/kernel/linear.hpp>
#include <lichen/kernel/spec.hpp>
#include <lichen/kernel/stationary.hpp>
#include <lichen/kernel/string/exact_matches.hpp>
#include <lichen/kernel/string/hamming_neighbours.hpp>
#include <lichen/kernel/string/hamming_transform.hpp>
#include <lichen/kernel/string/near_matches.hpp>
#include <lichen/kernel/string/similarity.hpp>
#include <lichen/kernel/string/string_kernel.hpp>
#include <lichen/kernel/string/windows.hpp>
#include <lichen/kernel/unifrac.hpp>
#include <lichen/kernel/unifrac_branches.hpp>
#include <lichen/kernel/unifrac_kernel.hpp>
#include <lichen/kernel/unifrac_overlap.hpp>
