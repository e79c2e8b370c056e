#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "collect/sampler.hpp"
#include "model/error.hpp"
#include "os/log.hpp"
#include "os/signals.hpp"

namespace jobperf::cli {
namespace {

// Or a journal would get its number, and the report with it. It still cannot be used, and no command inherits
// it.
void reserve_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);
  }
}

int dispatch(const std::vector<std::string>& words) {
  reserve_closed_streams();
  os::block_signals({SIGPIPE, SIGXFSZ});
  if (words.size() > 1 && words.front() == sampler_command)
    return run_sampler(parse_sampler_arguments(words));
  if (words.size() > 1 && words.front() == enter_command_name) return enter_command(words);

  const Arguments arguments = parse_arguments(words);
  if (arguments.debug) os::set_debug_sink([](const std::string& line) { complain("debug: " + line); });
  switch (arguments.command) {
    case Command::help:
    case Command::version:
      Output(arguments, STDOUT_FILENO)
          .write(arguments.command == Command::help ? help_text() : version_text());
      return 0;
    case Command::run:
      return run_command(arguments);
    case Command::doctor:
      return doctor_command(arguments);
    case Command::list:
      return list_command(arguments);
    case Command::advise:
      return advise_command(arguments);
    case Command::top:
      return top_command(arguments);
    case Command::attach:
      return attach_command(arguments);
    case Command::completion:
      return completion_command(arguments);
    case Command::url:
      return url_command(arguments);
    case Command::export_recording:
      return export_command(arguments);
    case Command::recordings:
    case Command::delete_recordings:
    case Command::prune_recordings:
      return recordings_command(arguments);
    default:
      if (arguments.load) return load_command(arguments);
      return arguments.watch || arguments.http ? watch_command(arguments) : report_command(arguments);
  }
}

int exit_status(const std::vector<std::string>& words) {
  try {
    return dispatch(words);
  } catch (const ReaderGone&) {
    return 0;
  } catch (const UsageError& error) {
    complain(error.what());
    return 2;
  } catch (const std::exception& error) {
    complain(error.what());
    return 1;
  }
}

}  // namespace
}  // namespace jobperf::cli

int main(int argc, char** argv) {
  // Without exit handlers: a GPU driver's would wait for a call that hangs. No output is buffered.
  std::_Exit(jobperf::cli::exit_status({argv + 1, argv + argc}));
}
