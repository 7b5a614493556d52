#pragma once

#include <lichen/importance/direction.hpp>
#include <lichen/importance/divergence.hpp>
#include <lichen/importance/effects.hpp>
#include <lichen/importance/feature_sets.hpp>
#include <lichen/importance/forest_scores.hpp>
#include <lichen/importance/forest_significance.hpp>
#include <lichen/importance/permutation.hpp>
#include <lichen/importance/rate.hpp>
#include <lichen/importance/shapley.hpp>
#include <lichen/importance/significance.hpp>
#include <lichen/importance/stability.hpp>
#include <lichen/importance/tree_explainer.hpp>
#include <lichen/importance/tree_scores.hpp>
#include <lichen/importance/tree_shap.hpp>
