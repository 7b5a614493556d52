#pragma once

#include <lichen/data/dataset.hpp>
#include <lichen/data/folds.hpp>
#include <lichen/data/groups.hpp>
#include <lichen/data/ids.hpp>
#include <lichen/data/metadata.hpp>
#include <lichen/data/outcome.hpp>
#include <lichen/data/sequences.hpp>
#include <lichen/data/strand.hpp>
#include <lichen/data/study.hpp>
#include <lichen/data/subsample.hpp>
#include <lichen/data/table.hpp>
#include <lichen/data/trait.hpp>
#include <lichen/data/transform.hpp>
#include <lichen/data/tree.hpp>
#include <lichen/data/tree_distance.hpp>
#include <lichen/data/tree_edit.hpp>
