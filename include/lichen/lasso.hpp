#pragma once

#include <lichen/lasso/descent.hpp>
#include <lichen/lasso/design.hpp>
#include <lichen/lasso/group_lasso.hpp>
#include <lichen/lasso/options.hpp>
#include <lichen/lasso/path.hpp>
#include <lichen/lasso/penalty.hpp>
#include <lichen/lasso/solver.hpp>
#include <lichen/lasso/sparse_images.hpp>
#include <lichen/lasso/working_set.hpp>
