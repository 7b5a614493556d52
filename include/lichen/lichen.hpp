#pragma once

#include <lichen/compositional.hpp>
#include <lichen/core.hpp>
#include <lichen/data.hpp>
#include <lichen/distributed.hpp>
#include <lichen/forest.hpp>
#include <lichen/gp.hpp>
#include <lichen/hypothesis.hpp>
#include <lichen/importance.hpp>
#include <lichen/io.hpp>
#include <lichen/kernel.hpp>
#include <lichen/lasso.hpp>
#include <lichen/linalg.hpp>
#include <lichen/nn.hpp>
#include <lichen/optim.hpp>
#include <lichen/simulate.hpp>
#include <lichen/stats.hpp>
