#include <sys/stat.h>

#include <csignal>
#include <cstdlib>

#include "config/config.hpp"
#include "daemon/hook.hpp"
#include "daemon/log.hpp"
#include "daemon/service.hpp"
#include "daemon/sql_tables.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "os/signals.hpp"
#include "staff/commands.hpp"

namespace jobperf::daemon {
namespace {

std::string help_text() {
  return R"(Measures every Slurm or PBS job on this node, for Prometheus, a folder of reports and a database.

On each node:
  jobperfd [--listen HOST:PORT]     the service, as root; it serves /metrics on 127.0.0.1:9477 by default
  jobperfd prolog                   the scheduler's hook for a job's start; it always exits 0
  jobperfd epilog                   the same for its end

For administrators:
)" + staff::command_summaries() +
         R"(  jobperfd schema                   prints the SQL that makes the database's tables
  jobperfd [COMMAND] --help | --version

Its settings are in /etc/jobperf/config.toml; see 'man jobperfd'.
)";
}

std::optional<config::Endpoint> listen_option(std::vector<std::string> words) {
  if (words.empty()) return std::nullopt;
  if (words.front().starts_with("--listen=")) {
    words.insert(words.begin() + 1, words.front().substr(words.front().find('=') + 1));
    words.front() = "--listen";
  }
  if (words.front() != "--listen" || words.size() > 2)
    throw UsageError("'" + (words.front() == "--listen" ? words[2] : words.front()) +
                     "' is not understood; see jobperfd --help.");
  auto endpoint = config::parse_endpoint(words.back());
  if (!endpoint)
    throw UsageError(
        "--listen takes a numeric address and a port, such as 127.0.0.1:9477, or :9477 for all addresses.");
  return endpoint;
}

void dispatch(const std::vector<std::string>& words) {
  const std::string first = words.empty() ? "" : words.front();
  if (first == "prolog" || first == "epilog")
    return run_hook(first == "prolog" ? Hook::prolog : Hook::epilog);
  if (first == "--help" || first == "-h") return staff::print(help_text());
  if (first == "--version") return staff::print("jobperfd " JOBPERF_VERSION "\n");
  if (first == "schema" && words.size() == 1) return staff::print(join(schema_statements(), ";\n\n") + ";\n");

  const auto endpoint = listen_option(words);
  config::Config config = staff::site_settings({"service.", "reports.", "database."});
  if (endpoint) config.service.listen = *endpoint;
  run_service(std::move(config));
}

int exit_status(const std::vector<std::string>& words) {
  umask(S_IWGRP | S_IWOTH);  // every file is made with the mode that it needs
  os::block_signals({SIGPIPE, SIGXFSZ});
  try {
    if (const auto status = staff::run_command(words)) return *status;
    dispatch(words);
    return 0;
  } catch (const UsageError& error) {
    log_line(error.what());
    return 2;
  } catch (const std::exception& error) {
    log_line(error.what());
    return 1;
  }
}

}  // namespace
}  // namespace jobperf::daemon

int main(int argc, char** argv) {
  // Without exit handlers, which would wait for a driver or a file system that hangs.
  std::_Exit(jobperf::daemon::exit_status({argv + 1, argv + argc}));
}
