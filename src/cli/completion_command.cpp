#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "view/printable.hpp"

asm(".pushsection .rodata\n"
    "jobperf_bash_completion: .incbin \"" SHARE_FOLDER
    "/completion/jobperf.bash\"\n.byte 0\n"
    "jobperf_zsh_completion: .incbin \"" SHARE_FOLDER
    "/completion/_jobperf\"\n.byte 0\n"
    ".popsection");
// NOLINTBEGIN(modernize-avoid-c-arrays): their lengths are the assembler's
extern "C" [[gnu::visibility("hidden")]] const char jobperf_bash_completion[];
extern "C" [[gnu::visibility("hidden")]] const char jobperf_zsh_completion[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace jobperf::cli {
namespace {

// A line for each: its id, a tab, its state and name.
std::string completable_jobs(const SchedulerOptions& options) {
  constexpr size_t most_ended = 30;
  const auto scheduler = require_scheduler(options);
  auto jobs = scheduler->active_jobs();
  const auto ended = scheduler->recently_ended_jobs();
  jobs.insert(jobs.end(), ended.rbegin(),
              ended.rbegin() + static_cast<std::ptrdiff_t>(std::min(ended.size(), most_ended)));
  std::string lines;
  for (const auto& job : jobs)
    lines += view::printable(job.id) + "\t" + view::printable(job.state + " " + job.name) + "\n";
  return lines;
}

// The words that can follow the name of `typed` to name another command, each with its summary.
std::string completable_commands(std::string_view typed) {
  const std::string start = typed.empty() ? "" : std::string(typed) + " ";
  std::string lines;
  for (const auto& command : commands()) {
    if (command.summary.empty() || command.name.size() <= start.size() || !command.name.starts_with(start))
      continue;
    const auto word = command.name.substr(start.size());
    if (!contains(word, " ")) lines += fmt::format("{}\t{}\n", word, command.summary);
  }
  return lines;
}

std::string completable_flags(const Command& command, std::string_view typed) {
  std::string lines;
  for (const auto& flag : flags()) {
    if (!is_listed(command.flags, flag.name) && flag.read != nullptr) continue;
    // Once a letter is typed, the user has chosen between one dash and two.
    const size_t dashes = typed.find_first_not_of('-');
    const auto letters = flag.name.substr(flag.name.find_first_not_of('-'));
    lines += dashes > 2 ? fmt::format("{}\t{}\n", flag.name, flag.help)
                        : fmt::format("{}{}\t{}\n", typed.substr(0, dashes), letters, flag.help);
  }
  return lines;
}

std::string completable_operands(const Words& words, const std::string& typed) {
  const Command& command = *words.command;
  if (command.name == "help") return completable_commands(join(words.operands, " "));
  if (command.operands == Operands::topic) {
    const auto choices = split(command.usage, '|');
    return join({choices.begin(), choices.end()}, "\n") + "\n";
  }
  std::string lines = words.operands.empty() ? completable_commands(command.name) : "";
  if (!contains(command.usage, "JOB") || (!typed.empty() && typed.find_first_of("0123456789") != 0))
    return lines;
  Arguments asked{.scheduler = {.timeout_seconds = 2}};
  try {
    for (const auto& each : words.flags) {
      if (each.flag != nullptr && is_listed("--cluster -engine", each.flag->name))
        each.flag->read(asked, each.value);
    }
    lines += completable_jobs(asked.scheduler);
  } catch (const Error& error) {
    complain(error.what());
  }
  return lines;
}

// The first line is "files", "program N" if the last N words are a program's, or "words". After that come the
// words that may stand last, a line each, with a tab before any description. The shell picks among them.
std::string completions(std::vector<std::string> before) {
  // bash makes three words of --sort=cpu, and zsh one.
  std::string typed = before.back() == "=" ? "" : before.back();
  before.pop_back();
  std::erase(before, "=");
  if (typed.starts_with('-') && contains(typed, "=")) {
    before.push_back(typed.substr(0, typed.find('=')));
    typed.clear();
  }

  // A word of the same kind in its place shows whether a program has begun.
  before.emplace_back(typed.starts_with('-') ? "-h" : "0");
  const size_t program_words = sort_words(before).program.size();
  if (program_words > 0) return fmt::format("program {}\n", program_words);
  before.pop_back();
  const Words words = sort_words(before);
  if (!words.flags.empty() && words.flags.back().flag != nullptr && words.flags.back().value.empty()) {
    const Flag& flag = *words.flags.back().flag;
    return flag.value == "FILE" ? "files\n" : "words\n" + join(choices_of(flag, *words.command), "\n") + "\n";
  }
  return "words\n" + (typed.starts_with('-') ? completable_flags(*words.command, typed)
                                             : completable_operands(words, typed));
}

}  // namespace

int completion_command(const Arguments& arguments) {
  Output(arguments, STDOUT_FILENO)
      .write(arguments.topic == "bash" ? &jobperf_bash_completion[0] : &jobperf_zsh_completion[0]);
  return 0;
}

int complete_jobs_command(const Arguments& arguments) {
  Output(arguments, STDOUT_FILENO).write(completable_jobs(arguments.scheduler));
  return 0;
}

// The scripts pass the command line, up to the word at the cursor.
int complete_words_command(const Arguments& arguments) {
  Output(arguments, STDOUT_FILENO).write(completions(arguments.program));
  return 0;
}

}  // namespace jobperf::cli
