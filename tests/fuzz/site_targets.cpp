#include <algorithm>
#include <cmath>

#include "daemon/checkpoint.hpp"
#include "fuzz/shown.hpp"
#include "fuzz/targets.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "probe/network_traffic.hpp"
#include "scheduler/node_agent.hpp"
#include "sources/reported_jobs.hpp"
#include "store/daemon_report_json.hpp"
#include "store/report_folder.hpp"
#include "view/daemon_report_text.hpp"

namespace jobperf::fuzz {
namespace {

bool stays_in_its_folder(std::string_view name) {
  return !contains(name, "/") && !name.starts_with('.');
}

void read_site_report(std::string_view input) {
  DaemonReport report;
  try {
    report = store::parse_daemon_report(input);
  } catch (const Error&) {
    return;
  }
  require(store::parse_daemon_report(store::to_json(report)).job.id == report.job.id);
  require(!contains(view::daemon_report_text(report), "\x1b"));
  const auto [user, job_name, stem] = store::report_path_of(report);
  require(stays_in_its_folder(user) && stays_in_its_folder(job_name) && stays_in_its_folder(stem));
  if (const auto job = sources::job_of_reports({report}))
    show(report_of(*job, {.daemon_reports = {report}}, report.end_time));
}

// The lines after the heading. A report that can be read must come back after it is written.
void read_checkpoint(std::string_view input) {
  static const FakeRoot root({});
  const std::string path = put_file(root, "/jobs", "jobperfd jobs 1 boot\n" + std::string(input));
  for (const auto& job : daemon::load_checkpoint(path, "boot").jobs)
    require(store::parse_daemon_report(store::to_json(job.report)).job.id == job.report.job.id);
  std::filesystem::remove(path + ".damaged");
}

// A daemon's title, then a variable a line. Users choose some of these, and root reads them.
void read_job_environment(std::string_view input) {
  if (has_long_range(input)) return;
  const auto title = take_until(input, '\n');
  std::string entries(input);
  std::ranges::replace(entries, '\n', '\0');
  const Variables variables(std::move(entries));
  for (const NodeAgent* agent : node_agents()) {
    if (const auto step = agent->step_of(title, variables)) require(stays_in_its_folder(step->job_id));
    for (const auto& job :
         {agent->job_of_process(variables), agent->job_of_hook(variables).value_or(LocalJob())}) {
      const std::string words = job.id + job.user + job.cluster + job.account + job.partition + job.gpu_list;
      require(stays_in_its_folder(job.id) && words.find_first_of("\n\x1b\"'\\") == std::string::npos);
      require(job.gpu_count >= 0 && std::isfinite(job.memory_limit_bytes.value_or(0)));
    }
  }
}

void read_interfaces(std::string_view input) {
  for (const auto& [device, received, sent] : probe::parse_interface_traffic(input))
    require(device != "lo" && std::isfinite(received + sent));
}

}  // namespace

Targets site_targets() {
  return {{"checkpoint", read_checkpoint},
          {"interfaces", read_interfaces},
          {"job-environment", read_job_environment},
          {"site-report", read_site_report}};
}

}  // namespace jobperf::fuzz
