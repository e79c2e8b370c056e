#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/list_options.hpp"
#include "scheduler/scheduler.hpp"
#include "view/text_report.hpp"

namespace jobperf::cli {

enum class Command : std::uint8_t {
  report,
  run,
  seff,
  top,
  attach,
  completion,
  list,
  advise,
  doctor,
  url,
  export_recording,
  recordings,
  delete_recordings,
  prune_recordings,
  help,
  version
};

struct Arguments {
  Command command = Command::report;
  std::string job;
  std::vector<std::string> more_jobs;  // for a command that takes several
  std::vector<std::string> program;    // for run and attach
  std::string node;
  bool watch = false;
  double rate_seconds = 2;
  bool record = false;
  bool load = false;
  std::string database_path;
  std::string started;  // the start of a recording's start time, as it is listed
  bool http = false;
  int http_port = 0;
  bool http_disables_auth = false;
  std::string format;
  std::optional<double> older_than_seconds;
  ListOptions list;
  std::string script_path;
  bool write = false;
  bool json = false;
  bool debug = false;
  std::string output_path;
  view::TextOptions text;
  SchedulerOptions scheduler;
};

// Without the program's own name. Throws UsageError.
Arguments parse_arguments(const std::vector<std::string>& words);

std::string help_text();
std::string version_text();

}  // namespace jobperf::cli
