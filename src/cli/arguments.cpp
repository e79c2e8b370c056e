#include "cli/arguments.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <map>

#include "model/error.hpp"
#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf::cli {
namespace {

[[noreturn]] void throw_usage(const std::string& problem) {
  throw UsageError(problem + "; see 'jobperf -help'.");
}

struct Words {
  std::vector<std::string> flags;  // each as --name or --name=value
  std::vector<std::string> positional;
  std::vector<std::string> program;
};

// Flags take one dash or two and stand anywhere, but for `run` only before the program.
Words sort_words(const std::vector<std::string>& words, const CLI::App& app) {
  Words sorted;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool is_flag = word->size() > 1 && word->front() == '-' && *word != "--";
    if (!is_flag && sorted.positional == std::vector<std::string>{"run"}) {
      sorted.program.assign(*word == "--" ? word + 1 : word, words.end());
      break;
    }
    if (!is_flag) {
      if (*word != "--") sorted.positional.push_back(*word);
      continue;
    }

    std::string flag = word->starts_with("--") ? *word : "-" + *word;
    const std::string typed_name = word->substr(0, word->find('='));
    const CLI::Option* option = app.get_option_no_throw(flag.substr(0, flag.find('=')));
    if (option == nullptr) {
      const bool is_clemsons = flag.starts_with("--record") || flag.starts_with("--http") || flag == "--load";
      throw_usage((is_clemsons ? "This version has no flag " : "There is no flag ") + typed_name);
    }
    if (option->get_items_expected_min() > 0 && !contains(flag, "=") && word + 1 != words.end())
      flag += "=" + *++word;
    if (flag.ends_with('=') || (option->get_items_expected_min() > 0 && !contains(flag, "="))) {
      throw_usage("The flag " + typed_name + " needs a value");
    }
    sorted.flags.push_back(flag);
  }
  return sorted;
}

double interval(const std::string& flag, const std::string& text) {
  constexpr double shortest_seconds = 0.01;
  constexpr double longest_seconds = 86400;
  const auto seconds = parse_interval(text);
  if (!seconds || *seconds < shortest_seconds || *seconds > longest_seconds) {
    throw_usage(flag + " takes a time from 10ms to 24h, such as 500ms, 10s or 1m30s, not '" + text + "'");
  }
  return *seconds;
}

void define_flags(CLI::App& app, Arguments& arguments) {
  const auto add_switch = [&](const std::string& names, bool& value) {
    app.add_flag(names)->each([&value, name = names.substr(1, names.find(',') - 1)](const std::string& text) {
      if (text != "true" && text != "false" && text != "1" && text != "0") {
        throw_usage("The flag " + name + " is true or false, not '" + text + "'");
      }
      value = text == "true" || text == "1";
    });
  };
  const auto add_interval = [&](const std::string& name, double& value) {
    app.add_option(name)->each(
        [&value, name](const std::string& text) { value = interval(name.substr(1), text); });
  };
  app.set_help_flag();
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app.add_flag("--help,--h");
  app.add_flag("--version");
  add_switch("--w,--watch", arguments.watch);
  add_switch("--json", arguments.json);
  add_switch("--steps", arguments.text.steps);
  add_switch("--all", arguments.text.all_rows);
  add_switch("--debug", arguments.debug);
  add_interval("--rate", arguments.rate_seconds);
  add_interval("--timeout", arguments.scheduler.timeout_seconds);
  app.add_option("--engine", arguments.scheduler.engine);
  app.add_option("--cluster,--M", arguments.scheduler.cluster);
  app.add_option("--output", arguments.output_path);
}

void read_positional(std::vector<std::string> positional, Arguments& arguments) {
  const std::map<std::string, Command> commands{{"run", Command::run},
                                                {"seff", Command::seff},
                                                {"doctor", Command::doctor},
                                                {"help", Command::help},
                                                {"version", Command::version}};
  if (const auto named = positional.empty() ? commands.end() : commands.find(positional.front());
      named != commands.end()) {
    arguments.command = named->second;
    positional.erase(positional.begin());
  }
  if (positional.empty()) return;
  // An empty id, from an unset variable, must not mean some other job.
  arguments.job = trim(positional.front());
  if (arguments.job.find_first_of("0123456789") != 0)
    throw_usage("'" + arguments.job + "' is neither a command nor a job id");
  if (positional.size() > 1) throw_usage("Name one job at a time, not also '" + positional[1] + "'");
}

void check_combination(const Arguments& arguments) {
  const std::string& engine = arguments.scheduler.engine;
  const Command command = arguments.command;
  if (engine != "auto" && engine != "slurm" && engine != "pbs")
    throw_usage("-engine is slurm, pbs or auto, not '" + engine + "'");
  if (contains(arguments.scheduler.cluster, ",") || arguments.scheduler.cluster == "all")
    throw_usage("--cluster takes one cluster");
  if (command == Command::run && arguments.program.empty())
    throw_usage("Name a command to run, as in 'jobperf run -- make'");
  if (command == Command::seff && arguments.job.empty()) throw_usage("Name a job, as in 'jobperf seff 123'");
  if (command == Command::seff && arguments.json)
    throw_usage("seff prints text only; for JSON, use 'jobperf --json JOB'");
  if ((command == Command::seff || command == Command::doctor) && arguments.watch)
    throw_usage("-w goes with the report or with run");
}

}  // namespace

Arguments parse_arguments(const std::vector<std::string>& words) {
  Arguments arguments;
  CLI::App app;
  define_flags(app, arguments);
  Words sorted = sort_words(words, app);
  try {
    std::ranges::reverse(sorted.flags);  // as CLI11 takes them
    app.parse(sorted.flags);
  } catch (const CLI::Error& error) {
    throw_usage(error.what());
  }
  if (app.count("--help") > 0) return {.command = Command::help};
  if (app.count("--version") > 0) return {.command = Command::version};
  arguments.program = std::move(sorted.program);
  read_positional(std::move(sorted.positional), arguments);
  check_combination(arguments);
  return arguments;
}

std::string help_text() {
  return R"(jobperf shows what a job asked for and what it really uses.

Usage:
  jobperf [FLAGS] [JOB]         The report. Without JOB: the job it runs in, else
                                your only running job, else a list of your jobs
  jobperf run [FLAGS] -- CMD    Run and measure a command, with or without a
                                scheduler; the report goes to stderr
  jobperf seff JOB              seff's lines, with jobperf's figures
  jobperf doctor [JOB]          What can be measured here, and why not the rest

JOB is an id as Slurm prints it: 123, 123_4 (array task) or 123+1 (component).

Flags take one dash or two, before or after JOB:
  -w                Watch until the job ends, then give a final report
  -rate TIME        Time between samples: 500ms, 10s, 1m30s (default 2s)
  --json            JSON instead of text; with -w, one report a line
  --steps           List the job's steps
  --all             List every node and task of a large job
  --output FILE     Write the report to FILE
  --cluster NAME    Look for the job on another cluster
  -engine NAME      The scheduler: slurm or auto (default)
  --timeout TIME    How long to wait for the scheduler (default 20s)
  -debug            Show the commands that jobperf runs
  -version, -help

In a batch script:  jobperf -w -rate 30s &
)";
}

std::string version_text() {
  return "jobperf " JOBPERF_VERSION "\n";
}

}  // namespace jobperf::cli
