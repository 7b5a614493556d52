#pragma once

#include <lichen/simulate/clusters.hpp>
#include <lichen/simulate/community.hpp>
#include <lichen/simulate/counts.hpp>
#include <lichen/simulate/dirichlet_fit.hpp>
#include <lichen/simulate/evolution.hpp>
#include <lichen/simulate/grouped.hpp>
#include <lichen/simulate/grouped_phenotype.hpp>
#include <lichen/simulate/kernels.hpp>
#include <lichen/simulate/phenotype.hpp>
#include <lichen/simulate/study.hpp>
