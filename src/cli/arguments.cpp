#include "cli/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "model/error.hpp"
#include "model/spellings.hpp"
#include "model/text.hpp"
#include "scheduler/node_agent.hpp"

namespace jobperf::cli {
namespace {

std::string title_of(const Command& command) {
  return command.name.empty() ? "the report" : std::string(command.name);
}

// Returns the flags that are in force, each once. A switch that ends up false is not.
std::vector<TypedFlag> read_flags(const std::vector<TypedFlag>& typed_flags, Arguments& arguments) {
  std::vector<TypedFlag> in_force;
  for (TypedFlag typed : typed_flags) {
    if (typed.flag == nullptr) throw UsageError("There is no flag " + typed.typed_name);
    if (typed.value.empty()) throw UsageError("The flag " + typed.typed_name + " needs a value");
    const bool is_switch = typed.flag->value.empty() && typed.flag->read != nullptr;
    if (is_switch && !is_listed("true false 1 0", typed.value))
      throw UsageError(fmt::format("The flag {} is true or false, not '{}'", typed.typed_name, typed.value));
    if (is_switch && typed.value == "1") typed.value = "true";
    try {
      if (typed.flag->read != nullptr) typed.flag->read(arguments, typed.value);
    } catch (const UsageError& error) {
      throw UsageError(typed.typed_name + " " + error.what());
    }
    std::erase_if(in_force, [&](const TypedFlag& earlier) { return earlier.flag == typed.flag; });
    // Outside list, even --csv=false is a usage error, and scripts may rely on the status.
    if (!is_switch || typed.value == "true" || typed.flag->name == "--csv") in_force.push_back(typed);
  }
  return in_force;
}

std::vector<std::string> read_jobs(const std::vector<std::string>& words, std::string& cluster) {
  std::vector<std::string> ids;
  for (const auto& word : words) {
    for (const auto& job : parse_jobs(word)) {
      // An empty id, from an unset variable, must not mean some other job.
      if (job.id.find_first_of("0123456789") != 0)
        throw UsageError(fmt::format("'{}' is neither a command nor a job id", word));
      if (!job.cluster.empty() && !cluster.empty() && job.cluster != cluster)
        throw UsageError(fmt::format(
            "Job {} is on cluster {}, but cluster {} is named too; ask about one cluster at a time", job.id,
            job.cluster, cluster));
      if (!job.cluster.empty()) cluster = job.cluster;
      ids.push_back(job.id);
    }
  }
  return ids;
}

void read_operands(const Words& words, Arguments& arguments) {
  const Command& command = *words.command;
  const auto& operands = words.operands;
  arguments.program = words.program;
  if (command.operands == Operands::topic) {
    arguments.topic = join(operands, " ");
    return;
  }
  if (command.operands == Operands::none && !operands.empty())
    throw UsageError(fmt::format("{} does not take '{}'", command.name, operands.front()));
  if (command.operands == Operands::program && words.program.empty())
    throw UsageError(fmt::format("Name a command, as in 'jobperf {} -- make'", command.name));
  if (command.usage.starts_with("JOB") && !command.usage.starts_with("JOB JOB") && operands.empty())
    throw UsageError(fmt::format("Name a job, as in 'jobperf {} 123'", command.name));
  if (command.operands == Operands::job_and_program && operands.size() > 1)
    throw UsageError(
        fmt::format("Put the command after --, as in 'jobperf {} 123 -- {}'", command.name, operands[1]));

  const auto ids = read_jobs(operands, arguments.scheduler.cluster);
  if (command.operands == Operands::jobs || ids.size() > 1) {
    arguments.more_jobs = ids;
  } else if (!ids.empty()) {
    arguments.job = ids.front();
  }
  if (command.operands == Operands::jobs || ids.size() <= 1) return;
  if (command.operands != Operands::job_in_turn)
    throw UsageError(fmt::format("{} takes one job at a time, not also '{}'", command.name, ids[1]));
  if (operands.size() > 1)
    throw UsageError(
        fmt::format("Name one job at a time, or several with commas, as in '{},{}'", ids[0], ids[1]));
  arguments.is_one_of_several = true;
}

void check_scheduler(const SchedulerOptions& options) {
  if (options.engine != "auto" && node_agent(options.engine) == nullptr)
    throw UsageError("-engine is slurm, pbs or auto, not '" + options.engine + "'");
  if (contains(options.cluster, ",") || options.cluster == "all")
    throw UsageError("--cluster takes one cluster");
}

// Throws, warns or does nothing.
void check_place(const TypedFlag& typed, const Command& command, Arguments& arguments) {
  const Flag& flag = *typed.flag;
  const bool is_taken = is_listed(command.flags, flag.name) || is_listed(command.unlisted_flags, flag.name);
  if (is_listed(command.refused_flags, flag.name))
    throw UsageError(fmt::format("{} takes no {}", command.name, typed.typed_name));
  if (!is_taken && flag.is_strict) {
    std::vector<std::string> takers;
    for (const auto& other : commands()) {
      if (is_listed(other.flags, flag.name)) takers.push_back(title_of(other));
    }
    throw UsageError(fmt::format("{} goes with {}", typed.typed_name, join(takers, " or ")));
  }
  const char* why = is_taken && flag.why_idle != nullptr ? flag.why_idle(arguments) : nullptr;
  if (is_taken && why == nullptr) return;
  arguments.warnings.push_back(
      fmt::format("{} has no effect {}.", typed.typed_name, is_taken ? why : "with " + title_of(command)));
}

Arguments read_words(const Words& words) {
  const Command& command = *words.command;
  Arguments arguments{.command = std::string(command.name)};
  const auto in_force = read_flags(words.flags, arguments);
  const auto has = [&](const char* name) {
    return std::ranges::count(in_force, find_flag(name), &TypedFlag::flag) > 0;
  };
  if (has("-help")) return {.command = "help", .topic = arguments.command};
  if (has("-version")) return {.command = "version"};
  for (const auto& typed : in_force)
    arguments.typed_flags.push_back(std::string(typed.flag->name) + "=" + typed.value);
  arguments.has_rate = has("-rate");
  read_operands(words, arguments);
  check_scheduler(arguments.scheduler);
  if (command.check != nullptr) command.check(arguments);
  for (const auto& typed : in_force) check_place(typed, command, arguments);
  return arguments;
}

}  // namespace

Arguments parse_arguments(const std::vector<std::string>& words) {
  const Words sorted = sort_words(words);
  try {
    return read_words(sorted);
  } catch (const UsageError& error) {
    const std::string_view name = sorted.command->name;
    throw UsageError(
        fmt::format("{}; see 'jobperf {}{}--help'.", error.what(), name, name.empty() ? "" : " "));
  }
}

}  // namespace jobperf::cli
