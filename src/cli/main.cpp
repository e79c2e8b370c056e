#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <utility>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "collect/sampler.hpp"
#include "model/error.hpp"
#include "os/log.hpp"
#include "os/signals.hpp"
#include "os/system.hpp"
#include "store/recorder.hpp"

namespace jobperf::cli {
namespace {

// If stdout is closed, the next file opened gets descriptor 1, and the report would be written into it. What
// takes its place cannot be written to either, and no command inherits it.
void reserve_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);
  }
}

template <class Run>
int exit_status(const Run& run) {
  try {
    return run();
  } catch (const ReaderGone&) {
    std::_Exit(0);
  } catch (const UsageError& error) {
    complain(error.what());
    return 2;
  } catch (const std::exception& error) {
    complain(error.what());
    return 1;
  }
}

// A job that fails does not keep the others from being shown.
int run_for_each_job(const Command& command, Arguments arguments) {
  int worst = 0;
  for (const auto& id : std::exchange(arguments.more_jobs, {})) {
    arguments.job = id;
    const int status = exit_status([&] { return command.run(arguments); });
    if (status == 0) arguments.follows_another = true;
    worst = std::max(worst, status);
  }
  return worst;
}

int dispatch(const std::vector<std::string>& words) {
  reserve_closed_streams();
  os::block_signals({SIGPIPE, SIGXFSZ});
  os::limit_thread_stacks();
  if (words.size() > 1 && words.front() == sampler_command) {
    const SamplerOptions options = parse_sampler_arguments(words);
    return run_sampler(options, [&](const Sample& last) { store::keep_last_sample(options, last); });
  }
  if (words.size() > 1 && words.front() == enter_command_name) return enter_command(words);
  if (words.size() == 1 && words.front() == stacks_command_name) return stacks_command();

  const Arguments arguments = parse_arguments(words);
  std::ranges::for_each(arguments.warnings, complain);
  if (arguments.debug) os::set_debug_sink([](const std::string& line) { complain("debug: " + line); });
  const Command& command = *find_command(arguments.command);
  return arguments.is_one_of_several ? run_for_each_job(command, arguments) : command.run(arguments);
}

}  // namespace
}  // namespace jobperf::cli

int main(int argc, char** argv) {
  // Exit handlers are skipped, because a GPU driver's would wait for a call that hangs. No output is
  // buffered.
  std::_Exit(jobperf::cli::exit_status([&] { return jobperf::cli::dispatch({argv + 1, argv + argc}); }));
}
