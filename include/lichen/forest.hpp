#pragma once

#include <lichen/forest/bootstrap.hpp>
#include <lichen/forest/ensemble.hpp>
#include <lichen/forest/forest.hpp>
#include <lichen/forest/grower.hpp>
#include <lichen/forest/histogram_search.hpp>
#include <lichen/forest/node_samples.hpp>
#include <lichen/forest/options.hpp>
#include <lichen/forest/packed_lists.hpp>
#include <lichen/forest/pairwise_search.hpp>
#include <lichen/forest/ranked_column.hpp>
#include <lichen/forest/ranked_data.hpp>
#include <lichen/forest/simd.hpp>
#include <lichen/forest/training.hpp>
#include <lichen/forest/tree.hpp>
#include <lichen/forest/tuning.hpp>
