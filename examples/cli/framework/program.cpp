#include <format>
#include <optional>

#include <lichen/distributed/journal.hpp>

#include "cli/framework/launch.hpp"
#include "cli/framework/program.hpp"
#include "cli/framework/terminal.hpp"
#include "cli/framework/usage.hpp"

namespace lichen::cli {
namespace {

/// The options of every command, and the state that the error handler reads.
struct RunState {
  std::filesystem::path output_path;
  Seed seed = default_seed;
  int thread_count = 0;
  JournalOptions journal_options;
  std::optional<Journal> journal;
  ParameterSpellings spellings{{"IndependentSamples", "none"}};
};

std::string get_parameter(const Option& option) {
  std::string parameter = option.parameter.empty() ? option.name : option.parameter;
  std::ranges::replace(parameter, '-', '_');
  return parameter;
}

void add_spellings(const Options& options, ParameterSpellings& spellings) {
  for (const Option& option : options)
    spellings[get_parameter(option)] = spellings[option.name] = "--" + option.name;
}

void assign_values(const Options& options) {
  for (const Option& option : options) {
    if (!option.values.empty()) option.assign(option.values);
  }
}

Json describe_options(const Options& options) {
  Json json = Json::object();
  for (const Option& option : options) {
    const Values values = option.values.empty() ? Values{option.default_value} : option.values;
    if (option.form == Option::Form::flag) {
      json[option.name] = !option.values.empty();
    } else if (!values[0].empty()) {
      json[option.name] = option.form == Option::Form::single ? Json(values[0]) : Json(values);
    }
  }
  return json;
}

void print_result(const CommandResult& result, const OutputDirectory& output, const RunState& state) {
  for (const Diagnostic& notice : result.notices)
    write_standard_error(std::format("Note: {}\n", respell_parameters(notice.message, state.spellings)));
  if (!output.backup_path().empty())
    write_standard_error(std::format("Note: Kept the results of the previous command in {}.\n",
                                     output.backup_path().string()));
  // Not in result.json, which does not depend on how the job was run.
  if (state.journal->resumed_count() > 0)
    write_standard_error(std::format("Note: Resumed with {} of work from an earlier run.\n",
                                     format_count(state.journal->resumed_count(), "block")));
  for (const std::string& paragraph : result.summary) write_standard_output(std::format("{}\n", paragraph));
  if (output.contains("report.html")) {
    write_standard_output(std::format("The report is {}\n", (output.path() / "report.html").string()));
  } else {
    write_standard_output(std::format("The results are in {}\n", output.path().string()));
  }
}

/// Every rank runs the command, and the first one writes and prints.
void run_command(const Command& command, Ranks& ranks, RunState& state) {
  const Options options = command.required + command.optional;
  add_spellings(options, state.spellings);
  ReportOptions report{.spellings = state.spellings,
                       .footer = "The results are at full precision in the tables beside this page."};
  JournalOptions& journal = state.journal_options;
  journal.settings = std::format("{} {}", command.name, state.seed);
  for (const Option& option : options) {
    journal.settings += std::format(" {}", make_fingerprint(option.values).value());
    if (option.placeholder != "FILE") continue;
    journal.inputs.append_range(option.values);
    for (const std::string& path : option.values) report.inputs.push_back({get_parameter(option), path});
  }

  const std::stop_token stop = stop_on_interrupt();
  OutputDirectory output(state.output_path, journal.inputs, ranks.is_first());
  ranks.synchronize(make_fingerprint(journal.settings, state.output_path.string()));
  state.journal.emplace(output.path() / (".lichen-journal-" + command.name), journal);
  std::optional<ProgressBar> bar;
  Execution execution{
      .threads = state.thread_count, .stop = stop, .ranks = &ranks, .journal = &*state.journal};
  if (ranks.is_first()) execution.on_progress = std::bind_front(&ProgressBar::update, &bar.emplace());
  const ExecutionScope scope{std::move(execution)};
  // A launcher's core binding is easy to overlook.
  if (ranks.size() > 1 && ranks.is_first()) {
    write_standard_error(std::format("Running on {} ranks. The first has {}, and is bound to {}.\n",
                                     ranks.size(), format_count(get_thread_count(), "thread"),
                                     format_count(detail::count_affinity_cores(), "core")));
  }

  assign_values(options);
  Job job{output, state.seed, std::move(report), describe_options(options)};
  job.report.midpoint_root = job.options.value("midpoint-root", false);
  const CommandResult result = command.run(job);
  job.write_result(command.name, result);
  throw_if_cancelled();
  ranks.synchronize(make_fingerprint("the results are ready"));
  if (!ranks.is_first()) return;
  output.commit();
  state.journal->remove();
  bar.reset();
  print_result(result, output, state);
}

}  // namespace

int run_program(Program program, int argc, char** argv) {
  reserve_standard_descriptors();
  RunState state;
  Options common{
      bind_option("out", "DIR", "The directory for the results", state.output_path),
      bind_option("seed", "N", "The same seed gives the same results", state.seed),
      bind_option("threads", "N", "0 means every core that the process may use", state.thread_count),
      bind_option("journal-after", "SECONDS",
                  "After this long, finished work is saved in --out, so that a killed run can resume",
                  state.journal_options.after)
          .with_parameter("after")};
  // A diagnostic may recommend an option of another command.
  for (const Command& command : program.commands)
    add_spellings(command.required + command.optional + common, state.spellings);

  const auto run = [&](Ranks& ranks) {
    const std::expected<const Command*, std::string> command =
        parse_command_line(program, common, argc, argv);
    if (command) {
      assign_values(common);
      run_command(**command, ranks, state);
    } else if (ranks.is_first()) {
      write_standard_output(command.error());
    }
  };
  return launch(run, [&](const Failure& failure) {
    const bool can_resume = state.journal && state.journal->can_resume();
    const std::string interrupted =
        can_resume ? "interrupted. Run the same command again to resume" : "interrupted; nothing was written";
    write_standard_error(
        std::format("lichen: {}\n", failure.kind == Failure::Kind::cancelled
                                        ? interrupted
                                        : respell_parameters(failure.message, state.spellings)));
  });
}

}  // namespace lichen::cli
