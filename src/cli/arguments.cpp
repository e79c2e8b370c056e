#include "cli/arguments.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <map>

#include "analysis/listing.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "scheduler/node_agent.hpp"

namespace jobperf::cli {
namespace {

[[noreturn]] void throw_usage(const std::string& problem) {
  throw UsageError(problem + "; see 'jobperf -help'.");
}

constexpr const char* list_group = "list";

struct Words {
  std::vector<std::string> flags;  // each as --name or --name=value
  std::vector<std::string> positional;
  std::vector<std::string> program;
};

// Flags take one dash or two and stand anywhere, but only before a program.
Words sort_words(const std::vector<std::string>& words, const CLI::App& app) {
  Words sorted;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool is_flag = word->size() > 1 && word->front() == '-' && *word != "--";
    const bool attaches =
        *word == "--" && !sorted.positional.empty() && sorted.positional.front() == "attach";
    if (attaches || (!is_flag && sorted.positional == std::vector<std::string>{"run"})) {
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
    if (option == nullptr) throw_usage("There is no flag " + typed_name);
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

// It must have a unit: a bare 30 would delete all but the last half minute.
double age(const std::string& text) {
  const auto seconds = parse_interval(text);
  if (!seconds || parse_number(text))
    throw_usage("--older-than takes an age with its unit, such as 90d or 12h, not '" + text + "'");
  return *seconds;
}

int port(const std::string& text) {
  const auto number = parse_integer(text);
  if (!number || *number > 65535) throw_usage("-http-port takes a number up to 65535, not '" + text + "'");
  return static_cast<int>(*number);
}

template <class Keys>
std::string one_of(const Keys& keys, const std::string& flag, std::string text) {
  if (text == "job-name" || text == "jobname") text = "name";
  if (text == "mem") text = "memory";
  if (std::ranges::count(keys, text) == 0)
    throw_usage(flag + " takes one of " + join({keys.begin(), keys.end()}, ", ") + ", not '" + text + "'");
  return text;
}

void define_list_flags(CLI::App& app, ListOptions& options) {
  JobQuery& query = options.query;
  const auto add = [&](const char* names, const std::function<void(const std::string&)>& read) {
    app.add_option(names)
        ->group(list_group)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->each(read);
  };
  const auto into = [](std::vector<std::string>& values) {
    return [&values](const std::string& text) {
      for (const auto value : split(text, ',')) values.emplace_back(trim(value));
    };
  };
  add("--user,--u", into(query.users));
  add("--account,--A", into(query.accounts));
  add("--partition,--queue", into(query.partitions));
  add("--name", into(query.names));
  add("--state", [&](const std::string& text) {
    for (const auto typed : split(text, ',')) {
      if (query.states.emplace_back(parse_state(std::string(trim(typed)))).empty())
        throw_usage("--state takes states such as completed, failed, timeout or oom, not '" +
                    std::string(typed) + "'");
    }
  });
  add("--since", [&](const std::string& text) {
    query.since_time = parse_since(text, os::now());
    if (!query.since_time)
      throw_usage("--since takes an age or a date that has passed, such as 7d, today or 2026-03-01, not '" +
                  text + "'");
  });
  add("--sort", [&](const std::string& text) { options.sort = one_of(sort_keys, "--sort", text); });
  add("--group-by",
      [&](const std::string& text) { options.group_by = one_of(group_keys, "--group-by", text); });
  app.add_flag("--csv", options.csv)->group(list_group);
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
  add_switch("--processes", arguments.text.processes);
  app.add_option("--node", arguments.node);
  add_switch("--all", arguments.text.all_rows);
  add_switch("--debug", arguments.debug);
  add_switch("--record", arguments.record);
  add_switch("--load", arguments.load);
  app.add_option("--record-db", arguments.database_path);
  app.add_option("--started", arguments.started);
  add_switch("--http", arguments.http);
  add_switch("--http-disable-auth", arguments.http_disables_auth);
  app.add_option("--http-port")->each([&](const std::string& text) { arguments.http_port = port(text); });
  app.add_option("--format", arguments.format);
  app.add_option("--older-than")->each([&](const std::string& text) {
    arguments.older_than_seconds = age(text);
  });
  add_interval("--rate", arguments.rate_seconds);
  add_interval("--timeout", arguments.scheduler.timeout_seconds);
  app.add_option("--engine", arguments.scheduler.engine);
  app.add_option("--cluster,--M", arguments.scheduler.cluster);
  app.add_option("--output", arguments.output_path);
  app.add_option("--script", arguments.script_path);
  add_switch("--write", arguments.write);
  define_list_flags(app, arguments.list);
}

// An empty id, from an unset variable, must not mean some other job.
std::string job_id(const std::string& word) {
  std::string id(trim(word));
  if (id.find_first_of("0123456789") != 0) throw_usage("'" + id + "' is neither a command nor a job id");
  return id;
}

void read_positional(std::vector<std::string> positional, Arguments& arguments) {
  const auto take_command = [&](const std::map<std::string, Command>& commands) {
    const auto named = positional.empty() ? commands.end() : commands.find(positional.front());
    if (named == commands.end()) return;
    arguments.command = named->second;
    positional.erase(positional.begin());
  };
  take_command({{"run", Command::run},
                {"seff", Command::seff},
                {"list", Command::list},
                {"advise", Command::advise},
                {"top", Command::top},
                {"attach", Command::attach},
                {"completion", Command::completion},
                {"doctor", Command::doctor},
                {"url", Command::url},
                {"export", Command::export_recording},
                {"recordings", Command::recordings},
                {"help", Command::help},
                {"version", Command::version}});
  if (arguments.command == Command::recordings) {
    take_command({{"list", Command::recordings},
                  {"delete", Command::delete_recordings},
                  {"prune", Command::prune_recordings}});
    if (arguments.command != Command::delete_recordings && !positional.empty()) {
      throw_usage("recordings takes 'list', 'delete JOB' or 'prune --older-than AGE', not '" +
                  positional.front() + "'");
    }
    std::ranges::transform(positional, std::back_inserter(arguments.more_jobs), job_id);
    return;
  }
  if (arguments.command == Command::completion) {
    arguments.format = positional.size() == 1 ? positional.front() : "";
    if (arguments.format != "bash" && arguments.format != "zsh" && arguments.format != "jobs")
      throw_usage("completion takes bash or zsh");
    return;
  }
  if (arguments.command == Command::attach && positional.size() > 1)
    throw_usage("Put the command after --, as in 'jobperf attach 123 -- " + positional[1] + "'");
  if (arguments.command == Command::list || arguments.command == Command::advise) {
    std::ranges::transform(positional, std::back_inserter(arguments.more_jobs), job_id);
    return;
  }
  if (positional.empty()) return;
  arguments.job = job_id(positional.front());
  if (positional.size() > 1) throw_usage("Name one job at a time, not also '" + positional[1] + "'");
}

void check_recording_flags(Arguments& arguments) {
  const Command command = arguments.command;
  const bool exports = command == Command::export_recording;
  if (arguments.record && (arguments.load || (command != Command::report && command != Command::run)))
    throw_usage("-record goes with the report, -w or run, and not with -load");
  if (arguments.load && command != Command::report && command != Command::seff && command != Command::list &&
      command != Command::top && !exports)
    throw_usage("-load goes with the report, top, list or seff");
  if (command == Command::delete_recordings && arguments.more_jobs.empty())
    throw_usage("Name a job, as in 'jobperf recordings delete 123'");
  if ((command == Command::prune_recordings) != arguments.older_than_seconds.has_value())
    throw_usage("To delete by age, use 'jobperf recordings prune --older-than 90d'");
  if (!exports && command != Command::completion && !arguments.format.empty())
    throw_usage("--format goes with export");
  if (!exports) return;
  std::string& format = arguments.format;
  if (format.empty() && (arguments.json || arguments.output_path.ends_with(".json"))) format = "json";
  if (format.empty()) format = arguments.output_path.ends_with(".html") ? "html" : "csv";
  if (format != "csv" && format != "json" && format != "html")
    throw_usage("--format is csv, json or html, not '" + format + "'");
}

void check_combination(const Arguments& arguments) {
  const std::string& engine = arguments.scheduler.engine;
  const Command command = arguments.command;
  if (engine != "auto" && node_agent(engine) == nullptr)
    throw_usage("-engine is slurm, pbs or auto, not '" + engine + "'");
  if (contains(arguments.scheduler.cluster, ",") || arguments.scheduler.cluster == "all")
    throw_usage("--cluster takes one cluster");
  if (command == Command::run && arguments.program.empty())
    throw_usage("Name a command to run, as in 'jobperf run -- make'");
  if (command == Command::seff && arguments.job.empty()) throw_usage("Name a job, as in 'jobperf seff 123'");
  if (command != Command::attach && !arguments.node.empty()) throw_usage("--node goes with attach");
  if ((command == Command::top || command == Command::attach) &&
      (arguments.json || !arguments.output_path.empty() || (arguments.debug && command == Command::top)))
    throw_usage("top and attach use the terminal, and take no --json or --output; top takes no -debug");
  if (command == Command::url && !arguments.output_path.empty()) throw_usage("url prints only to stdout");
  if (command == Command::seff && arguments.json)
    throw_usage("seff prints text only; for JSON, use 'jobperf --json JOB'");
  if ((arguments.watch || arguments.http) && command != Command::report && command != Command::run)
    throw_usage(std::string(arguments.watch ? "-w" : "-http") + " goes with the report or with run");
}

void check_advice_flags(const Arguments& arguments, const CLI::App& app) {
  const bool advises = arguments.command == Command::advise;
  if (advises && arguments.more_jobs.empty()) throw_usage("Name a job, as in 'jobperf advise 123'");
  if (!advises && (arguments.write || !arguments.script_path.empty()))
    throw_usage("--script and --write go with advise");
  if (arguments.write && arguments.script_path.empty()) throw_usage("--write needs --script FILE");
  if (!arguments.script_path.empty() && !arguments.output_path.empty() &&
      os::resolve_path(arguments.script_path) == os::resolve_path(arguments.output_path))
    throw_usage("--output would overwrite the script; --write changes it");
  if (arguments.json && arguments.list.csv) throw_usage("Choose --json or --csv");
  for (const auto* option : app.get_options()) {
    if (option->get_group() == list_group && option->count() > 0 && arguments.command != Command::list)
      throw_usage(option->get_name() + " goes with list");
  }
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
  check_recording_flags(arguments);
  check_advice_flags(arguments, app);
  return arguments;
}

}  // namespace jobperf::cli
