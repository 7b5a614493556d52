#pragma once

// These headers need the CMake target lichen::formats, so lichen/lichen.hpp does not include them.

#include <lichen/saved/compositional.hpp>
#include <lichen/saved/ensemble.hpp>
#include <lichen/saved/envelope.hpp>
#include <lichen/saved/file.hpp>
#include <lichen/saved/forest.hpp>
#include <lichen/saved/form.hpp>
#include <lichen/saved/gp.hpp>
#include <lichen/saved/gp_parts.hpp>
#include <lichen/saved/kernels.hpp>
#include <lichen/saved/lasso.hpp>
#include <lichen/saved/matrices.hpp>
#include <lichen/saved/model.hpp>
#include <lichen/saved/network.hpp>
#include <lichen/saved/numbers.hpp>
#include <lichen/saved/predict.hpp>
#include <lichen/saved/reader.hpp>
#include <lichen/saved/recipe.hpp>
#include <lichen/saved/standardisation.hpp>
#include <lichen/saved/unifrac.hpp>
#include <lichen/saved/writer.hpp>
