#pragma once

#include <lichen/gp/binary_response.hpp>
#include <lichen/gp/classification.hpp>
#include <lichen/gp/comparison.hpp>
#include <lichen/gp/exact.hpp>
#include <lichen/gp/fixed_gram.hpp>
#include <lichen/gp/laplace.hpp>
#include <lichen/gp/latent.hpp>
#include <lichen/gp/observations.hpp>
#include <lichen/gp/precision.hpp>
#include <lichen/gp/preconditioner.hpp>
#include <lichen/gp/regression.hpp>
#include <lichen/gp/search.hpp>
#include <lichen/gp/sparse.hpp>
#include <lichen/gp/sparse_bound.hpp>
#include <lichen/gp/training.hpp>
