#pragma once

// Turns the result of an analysis into tables, a summary and an HTML page.

#include <lichen/report/by_level.hpp>
#include <lichen/report/compositional_page.hpp>
#include <lichen/report/differential_abundance_section.hpp>
#include <lichen/report/distances.hpp>
#include <lichen/report/diversity.hpp>
#include <lichen/report/lasso.hpp>
#include <lichen/report/network.hpp>
#include <lichen/report/prediction_scores.hpp>
#include <lichen/report/study_page.hpp>
#include <lichen/report/training.hpp>
#include <lichen/report/tuning.hpp>

#ifdef LICHEN_FORMATS
#include <lichen/report/json.hpp>
#include <lichen/report/prediction.hpp>
#endif
