#include "cli/flags.hpp"

#include <algorithm>
#include <array>

#include "analysis/listing.hpp"
#include "model/error.hpp"
#include "model/spellings.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

// Reads a flag's `text` into a field of `arguments`.
#define INTO(field, value) [](Arguments& arguments, const std::string& text) { arguments.field = (value); }
#define SWITCH(field) INTO(field, text == "true")
#define ADD_TO(field) \
  [](Arguments& arguments, const std::string& text) { add_values(text, arguments.list.query.field); }

namespace jobperf::cli {
namespace {

[[noreturn]] void refuse_value(const std::string& wanted, std::string_view text) {
  throw UsageError("takes " + wanted + ", not '" + std::string(text) + "'");
}

double interval(const std::string& text) {
  constexpr double shortest_seconds = 0.01;
  constexpr double longest_seconds = 86400;
  const auto seconds = parse_length(text);
  if (!seconds || *seconds < shortest_seconds || *seconds > longest_seconds)
    refuse_value("a time from 10ms to 24h, such as 500ms, 10s, 1m30s or 00:01:30", text);
  return *seconds;
}

double age(const std::string& text) {
  const auto seconds = parse_age(text, os::now());
  if (!seconds)
    refuse_value("an age with its unit or a date that has passed, such as 90d, 12:00:00 or 2026-03-01", text);
  return *seconds;
}

double since(const std::string& text) {
  const auto time = parse_since(text, os::now());
  if (!time)
    refuse_value("an age or a date that has passed, such as 7d, now-5days, today or 2026-03-01", text);
  return *time;
}

double until(const std::string& text) {
  const auto time = parse_until(text, os::now());
  if (!time) refuse_value("an age or a date, such as 2d, now-1hour, today or 2026-04-01", text);
  return *time;
}

void read_started(Arguments& arguments, const std::string& text) {
  const auto start = parse_started(text, os::now());
  arguments.started = start.value_or(text);
  if (!start)
    arguments.warnings.push_back(
        "--started takes a date such as 2026-03-01 or yesterday; no recording matches '" + text + "'.");
}

int port(const std::string& text) {
  const auto number = parse_integer(text);
  if (!number || *number > 65535) refuse_value("a number up to 65535", text);
  return static_cast<int>(*number);
}

std::string one_of(std::span<const std::string_view> keys, std::string text) {
  if (text == "job-name" || text == "jobname") text = "name";
  if (text == "mem") text = "memory";
  if (std::ranges::count(keys, text) == 0)
    refuse_value("one of " + join({keys.begin(), keys.end()}, ", "), text);
  return text;
}

void add_values(const std::string& text, std::vector<std::string>& values) {
  for (const auto value : split(text, ',')) values.emplace_back(trim(value));
}

void add_states(Arguments& arguments, const std::string& text) {
  for (const auto typed : split(text, ',')) {
    if (arguments.list.query.states.emplace_back(parse_state(std::string(trim(typed)))).empty())
      refuse_value("states such as completed, failed, timeout or oom", typed);
  }
}

const char* needs_page(const Arguments& arguments) {
  return arguments.http ? nullptr : "without -http";
}

const char* needs_scheduler(const Arguments& arguments) {
  if (arguments.load && arguments.advises_workloads) return "with advise -load, which asks no scheduler";
  return arguments.command == "list" && arguments.load ? "with list -load, which asks no scheduler" : nullptr;
}

const char* why_rate_is_idle(const Arguments& arguments) {
  return arguments.load && !arguments.watch && !arguments.http ? "with -load, which takes no samples"
                                                               : nullptr;
}

const char* why_database_is_idle(const Arguments& arguments) {
  return arguments.command == "run" && !arguments.record ? "without -record" : nullptr;
}

const char* why_started_is_idle(const Arguments& arguments) {
  return (arguments.command == "list" || arguments.advises_workloads) && !arguments.load &&
                 arguments.more_jobs.empty()
             ? "without -load or a job"
             : nullptr;
}

const char* why_json_is_idle(const Arguments& arguments) {
  return arguments.command == "export" && arguments.format != "json" ? "beside another --format" : nullptr;
}

// list makes a full report only of a named job that accounting lacks, and only JSON shows all of that.
const char* why_processes_are_idle(const Arguments& arguments) {
  const bool lists_full_reports =
      arguments.json && !arguments.load && !arguments.more_jobs.empty() && arguments.list.group_by.empty();
  if (arguments.command == "list" && !lists_full_reports) return "with list";
  return arguments.command == "export" && arguments.format == "csv" ? "on CSV" : nullptr;
}

// For a running job it also asks the scheduler what the steps have used so far.
const char* why_steps_are_idle(const Arguments& arguments) {
  if (arguments.command == "list") return why_processes_are_idle(arguments);
  return arguments.json && (arguments.load || arguments.command == "run")
             ? "with --json, which has the steps anyway"
             : nullptr;
}

// Without a job it also lengthens the list of the user's jobs.
const char* why_all_is_idle(const Arguments& arguments) {
  const bool may_list_jobs =
      arguments.command.empty() && arguments.job.empty() && !arguments.load && !arguments.is_one_of_several;
  return arguments.json && !may_list_jobs ? "with --json, which has every row anyway" : nullptr;
}

const char* why_load_is_idle(const Arguments& arguments) {
  return arguments.command == "export" ? "with export, which always reads the recording" : nullptr;
}

const char* why_format_is_idle(const Arguments& arguments) {
  return arguments.command.starts_with("completion") ? "with completion" : nullptr;
}

constexpr auto engine_choices = std::to_array<std::string_view>({"auto", "slurm", "pbs"});
constexpr auto state_choices = std::to_array<std::string_view>(
    {"pending", "running", "completed", "failed", "cancelled", "timeout", "oom"});

// Help lists them in this order.
// clang-format off
constexpr auto flag_table = std::to_array<Flag>({
    {.name = "--since", .value = "WHEN",
     .help = "Jobs that had not ended by then: 7d (default), now-5days, today, 2026-03-01",
     .read = INTO(list.query.since_time, since(text)), .is_strict = true},
    {.name = "--until", .value = "WHEN", .help = "Jobs that had started by then. A date means its first moment",
     .read = INTO(list.query.until_time, until(text)), .is_strict = true},
    {.name = "--user", .value = "NAMES", .help = "Whose jobs, with commas, or 'all' (default: yours)",
     .read = ADD_TO(users), .aliases = "-u", .is_strict = true},
    {.name = "--account", .value = "NAMES", .help = "Only these accounts", .read = ADD_TO(accounts),
     .aliases = "-A", .is_strict = true},
    {.name = "--partition", .value = "NAMES", .help = "Only these partitions or queues",
     .read = ADD_TO(partitions), .aliases = "--queue", .is_strict = true},
    {.name = "--state", .value = "STATES", .help = "Only these states", .read = add_states,
     .choices = state_choices, .is_strict = true},
    {.name = "--name", .value = "NAMES", .help = "Only jobs with these names, such as 'mesh*'",
     .read = ADD_TO(names), .is_strict = true},
    {.name = "--sort", .value = "KEY", .help = "What comes first",
     .read = INTO(list.sort, one_of(sort_keys, text)), .choices = sort_keys, .is_strict = true},
    {.name = "--group-by", .value = "KEY", .help = "Totals for each kind of job, or each value of a column",
     .read = INTO(list.group_by, one_of(group_keys, text)), .choices = group_keys, .is_strict = true},
    {.name = "--csv", .help = "CSV, for a spreadsheet", .read = SWITCH(list.csv), .is_strict = true},
    {.name = "--script", .value = "FILE", .help = "Show the change to this batch script",
     .read = INTO(script_path, text), .is_strict = true},
    {.name = "--write", .help = "Make that change", .read = SWITCH(write), .is_strict = true},
    {.name = "--node", .value = "NAME", .help = "Which of the job's nodes (default: the first)",
     .read = INTO(node, text), .is_strict = true},
    {.name = "--format", .value = "NAME", .help = "The kind of file to write",
     .read = INTO(format, text), .is_strict = true, .why_idle = why_format_is_idle},
    {.name = "--older-than", .value = "AGE",
     .help = "Those whose last sample is older: 90d, 1-00:00:00, 2026-03-01",
     .read = INTO(older_than_seconds, age(text)), .is_strict = true},
    {.name = "--for", .value = "TIME", .help = "How long to look (default 10s)",
     .read = INTO(look.seconds, interval(text)), .is_strict = true},
    {.name = "--no-stacks", .help = "Read only /proc, as where the site forbids sampling stacks",
     .read = INTO(look.wants_stacks, text != "true"), .is_strict = true},
    {.name = "-w", .help = "Watch until the job ends, then give a final report", .read = SWITCH(watch),
     .aliases = "--watch", .is_strict = true},
    {.name = "-rate", .value = "TIME", .help = "Time between samples: 500ms, 10s, 1m30s (default 2s; for submit and batch, 10s)",
     .read = INTO(rate_seconds, interval(text)), .why_idle = why_rate_is_idle},
    {.name = "-record", .help = "Keep the samples, for -load and export", .read = SWITCH(record),
     .is_strict = true},
    {.name = "-load", .help = "Read what was recorded, without sampling", .read = SWITCH(load),
     .is_strict = true, .why_idle = why_load_is_idle},
    {.name = "-record-db", .value = "FILE",
     .help = "Where recordings are (default ~/.local/share/jobstats.db)", .read = INTO(database_path, text),
     .why_idle = why_database_is_idle},
    {.name = "--started", .value = "WHEN",
     .help = "Only recordings of jobs that started then: 2026-03-01, yesterday", .read = read_started,
     .why_idle = why_started_is_idle},
    {.name = "-http", .help = "Serve a web page with plots, for you only", .read = SWITCH(http),
     .is_strict = true},
    {.name = "-http-port", .value = "PORT", .help = "The page's port (default: any free one)",
     .read = INTO(http_port, port(text)), .why_idle = needs_page},
    {.name = "-http-disable-auth", .help = "Let anyone read the page", .read = SWITCH(http_disables_auth),
     .why_idle = needs_page},
    {.name = "--json", .help = "JSON instead of text", .read = SWITCH(json), .why_idle = why_json_is_idle},
    {.name = "--steps", .help = "List the job's steps", .read = SWITCH(text.steps),
     .why_idle = why_steps_are_idle},
    {.name = "--processes", .help = "List the job's processes", .read = SWITCH(text.processes),
     .why_idle = why_processes_are_idle},
    {.name = "--all", .help = "List every node and task of a large job", .read = SWITCH(text.all_rows),
     .why_idle = why_all_is_idle},
    {.name = "--output", .value = "FILE", .help = "Write to this file", .read = INTO(output_path, text)},
    {.name = "--cluster", .value = "NAME", .help = "Another Slurm cluster or PBS server",
     .read = INTO(scheduler.cluster, text), .aliases = "-M"},
    {.name = "-engine", .value = "NAME", .help = "The scheduler", .read = INTO(scheduler.engine, text),
     .choices = engine_choices, .why_idle = needs_scheduler},
    {.name = "--timeout", .value = "TIME", .help = "How long to wait for the scheduler (default 20s)",
     .read = INTO(scheduler.timeout_seconds, interval(text)), .why_idle = needs_scheduler},
    {.name = "--environment-from", .value = "FILE", .help = "The command's variables, each ended by a zero byte",
     .read = INTO(environment_path, text), .is_strict = true},
    {.name = "-debug", .help = "Show the commands that jobperf runs", .read = SWITCH(debug)},
    {.name = "-version", .help = "Print jobperf's version"},
    {.name = "-help", .help = "Print the help", .aliases = "-h"},
});
// clang-format on

std::string_view without_dashes(std::string_view name) {
  return name.substr(name.starts_with("--") ? 2 : 1);
}

// It names a command, unless an operand has come before it.
void add_plain_word(const std::string& word, Words& sorted) {
  const std::string name =
      sorted.command->name.empty() ? word : std::string(sorted.command->name) + " " + word;
  const Command* named = sorted.operands.empty() && !word.empty() ? find_command(name) : nullptr;
  if (named != nullptr) {
    sorted.command = named;
  } else {
    sorted.operands.push_back(word);
  }
}

}  // namespace

std::span<const Flag> flags() {
  return flag_table;
}

const Flag* find_flag(std::string_view typed) {
  if (!typed.starts_with('-')) return nullptr;
  const auto is_typed = [&](std::string_view name) { return without_dashes(name) == without_dashes(typed); };
  const auto* found = std::ranges::find_if(flag_table, [&](const Flag& flag) {
    return is_typed(flag.name) || std::ranges::any_of(split(flag.aliases, ' '), is_typed);
  });
  return found == flag_table.end() ? nullptr : found;
}

std::vector<std::string> choices_of(const Flag& flag, const Command& command) {
  if (flag.name != "--format") return {flag.choices.begin(), flag.choices.end()};
  const auto formats = split(command.formats, ' ');
  return {formats.begin(), formats.end()};
}

bool is_own_flag(const Command& command, std::string_view word) {
  const auto name = take_until(word, '=');
  const Flag* flag = find_flag(name);
  return flag != nullptr && without_dashes(name) == without_dashes(flag->name) &&
         (flag->name == "-help" || is_listed(command.flags, flag->name) ||
          is_listed(command.unlisted_flags, flag->name));
}

Words sort_words(const std::vector<std::string>& words) {
  Words sorted{.command = commands().data()};
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool is_flag = word->size() > 1 && word->front() == '-' && *word != "--";
    const Operands operands = sorted.command->operands;
    if (operands == Operands::other_line && !is_own_flag(*sorted.command, *word)) {
      sorted.program.assign(word, words.end());
      break;
    }
    if ((operands == Operands::program && !is_flag) ||
        (operands == Operands::job_and_program && *word == "--")) {
      sorted.program.assign(*word == "--" ? word + 1 : word, words.end());
      break;
    }
    if (is_flag) {
      std::string_view rest = *word;
      const std::string name(take_until(rest, '='));
      TypedFlag& typed = sorted.flags.emplace_back(TypedFlag{find_flag(name), name, std::string(rest)});
      if (typed.flag == nullptr || contains(*word, "=")) continue;
      if (typed.flag->value.empty()) {
        typed.value = "true";
      } else if (word + 1 != words.end()) {
        typed.value = *++word;
      }
    } else if (*word != "--") {
      add_plain_word(*word, sorted);
    }
  }
  return sorted;
}

}  // namespace jobperf::cli
