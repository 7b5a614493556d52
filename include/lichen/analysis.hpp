#pragma once

// One function for each command of the program: a study, a design and options give a result that owns its
// data.

#include <lichen/analysis/by_level.hpp>
#include <lichen/analysis/compositional.hpp>
#include <lichen/analysis/differential_abundance.hpp>
#include <lichen/analysis/distances.hpp>
#include <lichen/analysis/diversity.hpp>
#include <lichen/analysis/forest.hpp>
#include <lichen/analysis/gp.hpp>
#include <lichen/analysis/kernel_test.hpp>
#include <lichen/analysis/lasso.hpp>
#include <lichen/analysis/network.hpp>
#include <lichen/analysis/overview.hpp>
#include <lichen/analysis/response_table.hpp>
#include <lichen/analysis/simulation.hpp>
#include <lichen/analysis/study.hpp>
#include <lichen/analysis/training.hpp>
#include <lichen/analysis/tuning.hpp>
#include <lichen/io/study.hpp>

#ifdef LICHEN_FORMATS
#include <lichen/analysis/prediction.hpp>
#endif
