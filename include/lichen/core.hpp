#pragma once

#include <lichen/core/error.hpp>
#include <lichen/core/execution.hpp>
#include <lichen/core/memory.hpp>
#include <lichen/core/memory_limit.hpp>
#include <lichen/core/names.hpp>
#include <lichen/core/number.hpp>
#include <lichen/core/parallel.hpp>
#include <lichen/core/random.hpp>
#include <lichen/core/text.hpp>
#include <lichen/core/thread_pool.hpp>
#include <lichen/core/types.hpp>
