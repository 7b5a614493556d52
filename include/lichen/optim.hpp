#pragma once

#include <lichen/optim/adam.hpp>
#include <lichen/optim/lbfgs.hpp>
#include <lichen/optim/line_search.hpp>
