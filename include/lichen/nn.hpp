#pragma once

#include <lichen/nn/affine.hpp>
#include <lichen/nn/architecture.hpp>
#include <lichen/nn/batch_loss.hpp>
#include <lichen/nn/elementwise.hpp>
#include <lichen/nn/fit.hpp>
#include <lichen/nn/indirect.hpp>
#include <lichen/nn/inputs.hpp>
#include <lichen/nn/layers.hpp>
#include <lichen/nn/likelihood.hpp>
#include <lichen/nn/network.hpp>
#include <lichen/nn/options.hpp>
#include <lichen/nn/predictive.hpp>
#include <lichen/nn/spatial.hpp>
#include <lichen/nn/stage.hpp>
#include <lichen/nn/training.hpp>
