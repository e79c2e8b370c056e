#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "model/error.hpp"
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

}  // namespace

int completion_command(const Arguments& arguments) {
  Output output(arguments, STDOUT_FILENO);
  if (arguments.format == "jobs") {
    output.write(completable_jobs(arguments.scheduler));
  } else {
    output.write(arguments.format == "bash" ? &jobperf_bash_completion[0] : &jobperf_zsh_completion[0]);
  }
  return 0;
}

}  // namespace jobperf::cli
