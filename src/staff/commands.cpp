#include "staff/commands.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "daemon/log.hpp"

namespace jobperf::staff {
namespace {

struct Command {
  std::string_view name;
  std::string_view summary;
  std::vector<std::string_view> flags;
  std::string_view help;
  int (*run)(const Options&) = nullptr;
};

constexpr std::string_view options_file_help =
    "  --options-file FILE   a MariaDB option file with your own account; by default the one that\n"
    "                        staff.options_file names, else ~/.my.cnf, else the nodes' account\n";

const std::vector<Command>& commands() {
  static const std::vector<Command> table{
      {"check", "tries the configuration, and all that it names", {}, "", check_command},
      {"migrate",
       "makes the database's tables, or brings them up to date",
       {"--dry-run"},
       "  --dry-run             prints the SQL, and changes nothing\n",
       migrate_command},
      {"usage",
       "a period's held, used and wasted hours, and the worst jobs",
       {"--since=", "--until=", "--user=", "--account=", "--partition=", "--cluster=", "--sort=", "--top=",
        "--format=", "--json", "--csv"},
       "  --since WHEN          a date such as 2026-03-01, or an age; by default 7d before --until\n"
       "  --until WHEN          by default now\n"
       "  --user, --account, --partition, --cluster NAME,...   only those jobs\n"
       "  --sort RESOURCE       whose waste orders the rows: cpu (the default), memory or gpu\n"
       "  --top N               how many of the worst jobs, for each resource (10)\n"
       "  --format FORMAT       text, csv, json or html; or --csv, --json\n",
       usage_command},
      {"notify",
       "mail about repeated waste, and the idle-GPU policy; a dry run without --send",
       {"--send", "--only=", "--user="},
       "  --send                really sends the mail, and cancels what the policy says\n"
       "  --only KIND           waste or idle-gpu\n"
       "  --user NAME,...       only those users\n",
       notify_command},
      {"prune",
       "deletes old reports and rows, as [prune] says",
       {"--dry-run", "--only="},
       "  --dry-run             only counts them\n"
       "  --only PLACE          reports or database\n",
       prune_command}};
  return table;
}

}  // namespace

std::string command_summaries() {
  std::string text;
  for (const auto& command : commands())
    text += fmt::format("  jobperfd {:<25}{}\n", command.name, command.summary);
  return text +
         "  jobperfd mail -s SUBJECT ADDRESS  for Slurm's MailProg: adds the job's report to its mail\n";
}

std::optional<int> run_command(const std::vector<std::string>& words) {
  if (words.empty()) return std::nullopt;
  const std::vector<std::string> rest(words.begin() + 1, words.end());
  if (words.front() == "mail") return mail_command(rest);
  const auto command = std::ranges::find(commands(), words.front(), &Command::name);
  if (command == commands().end()) return std::nullopt;
  auto flags = command->flags;
  flags.insert(flags.end(), {"--options-file=", "--help", "-h"});
  const Options options(words.front(), rest, flags);
  if (!options.has("--help") && !options.has("-h")) return command->run(options);
  print(fmt::format("jobperfd {}: {}\n\n{}{}", command->name, command->summary, command->help,
                    options_file_help));
  return 0;
}

config::Config site_settings(const config::Needed& needed) {
  config::Config config = config::load_site(needed);
  std::ranges::for_each(config.warnings, daemon::log_line);
  std::ranges::for_each(config.mistakes, daemon::log_line);
  return config;
}

void print(const std::string& text) {
  if (!os::write_all(STDOUT_FILENO, text)) os::throw_errno("cannot write to stdout");
}

}  // namespace jobperf::staff
