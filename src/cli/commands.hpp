#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.hpp"

namespace jobperf::cli {

// What follows a command's name, and the field of Arguments that gets it.
enum class Operands : std::uint8_t {
  none,
  job,              // `job`
  job_in_turn,      // `job`; for a list such as 51,52 the command is run once for each
  jobs,             // `more_jobs`
  job_and_program,  // `job`, and `program` from what follows "--"
  program,          // `program`, from the first word that is no flag
  other_line,       // `program`, from the first word that is none of the command's own flags
  topic             // `topic`
};

// A row of the table from which parsing, help, completion and the manual page follow.
struct Command {
  std::string_view name;
  int (*run)(const Arguments&) = nullptr;  // returns the exit status
  Operands operands = Operands::none;
  std::string_view usage;    // what follows the name; a job is required if this starts with JOB
  std::string_view summary;  // empty for a command that help and completion leave out
  std::string_view example;
  // Each of these three is a list with spaces. Any other flag gets a warning, or an error if it is strict.
  std::string_view flags;
  std::string_view unlisted_flags;  // accepted too, but of so little use that help leaves them out
  std::string_view refused_flags;
  std::string_view formats;             // that its --format takes, with spaces
  void (*check)(Arguments&) = nullptr;  // throws UsageError
};

// The report is first.
std::span<const Command> commands();
// Null if there is none.
const Command* find_command(std::string_view name);
bool is_listed(std::string_view list, std::string_view name);

// What commands call in each other's files.
int watch_command(const Arguments& arguments);
int run_command(const Arguments& arguments);
// Becomes the command, and returns only if that cannot be run.
int run_unmeasured(const os::Command& command, const std::string& why);
int load_command(const Arguments& arguments);
int list_page_command(const Arguments& arguments);
int advise_workloads_command(const Arguments& arguments);
// The internal ones. The words start with the command's own name.
int enter_command(const std::vector<std::string>& words);
int stacks_command();

}  // namespace jobperf::cli
