#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/activity.hpp"
#include "model/job_query.hpp"
#include "scheduler/scheduler.hpp"
#include "view/text_report.hpp"

namespace jobperf::cli {

struct ListOptions {
  JobQuery query;
  std::string sort;
  std::string group_by;
  bool csv = false;
};

struct Arguments {
  std::string command;  // its name in the table of commands: "run", "recordings prune", or "" for the report
  std::string job;
  std::vector<std::string> more_jobs;  // for a command that takes several
  std::vector<std::string> program;    // for run, batch and attach; for submit, the scheduler's words
  std::string topic;                   // the command for help, the shell for completion
  bool is_one_of_several = false;      // the command is run for each job of a list in turn
  bool follows_another = false;        // and has written about an earlier one
  std::string node;
  std::vector<std::string> typed_flags;  // those in force, as NAME=VALUE, for submit to hand on
  std::string environment_path;          // for batch: the script's variables, where ours differ
  bool watch = false;
  double rate_seconds = 2;
  bool has_rate = false;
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
  LookRequest look;
  std::string script_path;
  bool advises_workloads = false;  // and not the jobs that are named, as one
  bool write = false;
  bool json = false;
  bool debug = false;
  std::string output_path;
  view::TextOptions text;
  SchedulerOptions scheduler;
  std::vector<std::string> warnings;  // about flags that do nothing here
};

// Without the program's own name. Throws UsageError.
Arguments parse_arguments(const std::vector<std::string>& words);

}  // namespace jobperf::cli
