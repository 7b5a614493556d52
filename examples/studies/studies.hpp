#pragma once

#include "cli/framework/command.hpp"

namespace lichen::studies {

using cli::bind_choice;
using cli::bind_flag;
using cli::bind_option;
using cli::Command;
using cli::CommandResult;
using cli::Job;
using cli::Json;
using cli::Options;

Command make_classifier_command();
Command make_compositional_command();
Command make_genotype_command();
Command make_image_command();
Command make_log_normal_command();
Command make_trait_command();
Command make_two_sample_command();

}  // namespace lichen::studies
