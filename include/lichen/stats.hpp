#pragma once

#include <lichen/stats/auc_intervals.hpp>
#include <lichen/stats/close_clusters.hpp>
#include <lichen/stats/clustering.hpp>
#include <lichen/stats/correlation_groups.hpp>
#include <lichen/stats/cross_validation.hpp>
#include <lichen/stats/gaussian.hpp>
#include <lichen/stats/logistic.hpp>
#include <lichen/stats/ordination.hpp>
#include <lichen/stats/outcome_relabellings.hpp>
#include <lichen/stats/p_values.hpp>
#include <lichen/stats/quadrature.hpp>
#include <lichen/stats/ranks.hpp>
#include <lichen/stats/relabelling.hpp>
#include <lichen/stats/roc.hpp>
#include <lichen/stats/standardise.hpp>
#include <lichen/stats/tree_linkage.hpp>
