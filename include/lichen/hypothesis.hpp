#pragma once

#include <lichen/hypothesis/auc_error_rates.hpp>
#include <lichen/hypothesis/centred_gram.hpp>
#include <lichen/hypothesis/classifier.hpp>
#include <lichen/hypothesis/classifier_study.hpp>
#include <lichen/hypothesis/combination.hpp>
#include <lichen/hypothesis/dispersion.hpp>
#include <lichen/hypothesis/mmd.hpp>
#include <lichen/hypothesis/mmd_study.hpp>
#include <lichen/hypothesis/mmd_types.hpp>
#include <lichen/hypothesis/out_of_fold.hpp>
#include <lichen/hypothesis/permutation_statistics.hpp>
#include <lichen/hypothesis/permuted_groups.hpp>
#include <lichen/hypothesis/scale_experiment.hpp>
#include <lichen/hypothesis/scale_tuning.hpp>
#include <lichen/hypothesis/trait_contrast.hpp>
#include <lichen/hypothesis/within_subjects.hpp>
