#include <fmt/core.h>
#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "model/text.hpp"
#include "view/printable.hpp"

namespace jobperf::cli {
namespace {

constexpr size_t help_width = 80;

std::string help_row(const std::string& label, std::string_view text, size_t indent) {
  const std::string start = "  " + label + "  ";
  return fmt::format("{:<{}}{}{}\n", start.size() > indent ? "  " + label : start, indent,
                     start.size() > indent ? "\n" + std::string(indent, ' ') : "",
                     view::wrap(text, indent, help_width));
}

// The command's own row, and those of the commands below it. All are below the report.
std::string usage_rows(const Command& shown) {
  std::string rows;
  for (const auto& command : commands()) {
    if (command.summary.empty() || !(shown.name.empty() || command.name == shown.name ||
                                     command.name.starts_with(std::string(shown.name) + " ")))
      continue;
    const std::string words = fmt::format("{} {}", command.name, command.usage);
    rows += help_row("jobperf " + std::string(trim(words)), command.summary, 32);
  }
  return rows;
}

std::string flag_rows(const Command& command) {
  std::string rows;
  for (const auto& flag : flags()) {
    if (!is_listed(command.flags, flag.name) && (!command.name.empty() || flag.read != nullptr)) continue;
    std::string label(flag.name);
    for (const auto alias : split(flag.aliases, ' ')) label.append(", ").append(alias);
    if (!flag.value.empty()) label.append(" ").append(flag.value);
    const std::string choices = join(choices_of(flag, command), ", ");
    rows += help_row(label, std::string(flag.help) + (choices.empty() ? "" : ": " + choices), 24);
  }
  return rows;
}

std::string help_text(const Command& command) {
  std::string text =
      command.name.empty() ? "jobperf shows what a job asked for and what it really uses.\n\n" : "";
  text += "Usage:\n" + usage_rows(command);
  if (contains(command.usage, "JOB"))
    text += "\nJOB is an id as the scheduler prints it: 123, 123_4, 123+1, '123;cluster' or\n123[4].server.";
  if (command.operands == Operands::job_in_turn || command.operands == Operands::jobs)
    text += " Several are written 51,52,53.";
  if (!text.ends_with('\n')) text += "\n";
  text += fmt::format("\nFlags{}, with one dash or two:\n{}", command.name.empty() ? " of the report" : "",
                      flag_rows(command));
  return text + fmt::format("\nExample:\n  jobperf {}\n", command.example);
}

}  // namespace

int help_command(const Arguments& arguments) {
  std::string_view topic = arguments.topic;
  const Command* command = find_command(topic);
  // One that has no help of its own gets that of the command above it.
  if (command == nullptr || command->summary.empty()) command = find_command(take_until(topic, ' '));
  if (command == nullptr || command->summary.empty()) command = commands().data();
  Output(arguments, STDOUT_FILENO).write(help_text(*command));
  return 0;
}

int version_command(const Arguments& arguments) {
  Output(arguments, STDOUT_FILENO).write("jobperf " JOBPERF_VERSION "\n");
  return 0;
}

}  // namespace jobperf::cli
