#pragma once

#include <lichen/distributed/completion_set.hpp>
#include <lichen/distributed/distributed_loop.hpp>
#include <lichen/distributed/failure.hpp>
#include <lichen/distributed/job_identity.hpp>
#include <lichen/distributed/journal.hpp>
#include <lichen/distributed/locked_file.hpp>
#include <lichen/distributed/progress_queue.hpp>
#include <lichen/distributed/ranks.hpp>
#include <lichen/distributed/record.hpp>
