#pragma once

#include <lichen/ensemble/ensemble.hpp>
#include <lichen/ensemble/feature_sets.hpp>
#include <lichen/ensemble/inputs.hpp>
#include <lichen/ensemble/linear.hpp>
#include <lichen/ensemble/linear_member.hpp>
#include <lichen/ensemble/stacking.hpp>
#include <lichen/ensemble/targets.hpp>
#include <lichen/ensemble/tree_grower.hpp>
#include <lichen/ensemble/trees.hpp>
