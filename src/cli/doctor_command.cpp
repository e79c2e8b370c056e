#include <unistd.h>

#include <algorithm>
#include <map>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "collect/monitor.hpp"
#include "model/error.hpp"
#include "model/host_list.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/system.hpp"
#include "probe/node_probe.hpp"
#include "view/checks.hpp"
#include "view/json.hpp"

namespace jobperf::cli {
namespace {

Check check_sources(const std::string& subject, const NodeSources& sources) {
  std::map<std::string, std::vector<std::string>> names_by_reason;
  for (const auto& info : metric_table) {
    if (const auto& reason = sources.absent[info.metric]; !reason.empty())
      names_by_reason[reason].emplace_back(info.name);
  }
  std::string detail = "measured from " + sources.method;
  for (const auto& [reason, names] : names_by_reason)
    detail += "; no " + join(names, ", ") + " (" + reason + ")";
  return {subject, names_by_reason.empty() ? Verdict::ok : Verdict::limited, detail};
}

Check check_run() {
  probe::NodeProbe probe({.root_pid = getpid()});
  const auto sources = probe.describe(probe.sample(probe::Effort::thorough));
  if (probe::Procfs().stat(getpid())) {
    const bool has_io = sources.absent[Metric::read].empty();
    return {"jobperf run", has_io ? Verdict::ok : Verdict::limited,
            has_io ? "measures a command's CPU, memory, swap, I/O and threads"
                   : "no I/O: " + sources.absent[Metric::read]};
  }
  return {"jobperf run", Verdict::failed, "/proc cannot be read"};
}

Check check_executable() {
  const std::string path = os::own_executable();
  for (const char* folder : {"/tmp/", "/var/tmp/", "/dev/shm/", "/run/"}) {
    if (path.starts_with(folder)) {
      return {"This binary", Verdict::limited,
              path + " may not be visible on the nodes; keep it in your home folder"};
    }
  }
  return {"This binary", Verdict::ok, path + " (the nodes run it from the same path)"};
}

// The real test: starts samplers in a job, and tells what they found. Nodes that agree share a line.
std::vector<Check> check_nodes(Scheduler& scheduler, std::string id) {
  if (id.empty()) {
    const auto enclosing = scheduler.enclosing_job("");
    const auto jobs = enclosing ? std::vector<Job>() : scheduler.active_jobs();
    const auto running = std::ranges::find_if(jobs, &Job::is_running);
    if (!enclosing && running == jobs.end())
      return {{"Nodes", Verdict::limited, "not tried: you have no running job"}};
    id = enclosing ? enclosing->id : running->id;
  }
  Monitor monitor(scheduler, id, {});
  monitor.refresh();
  std::map<std::pair<Verdict, std::string>, std::vector<std::string>> names_by_result;
  for (const auto& [key, timeline] : monitor.timelines()) {
    for (const auto& [name, node] : timeline.nodes()) {
      const Check check = node.status == NodeStatus::ok ? check_sources("", *node.sources)
                                                        : Check{"", Verdict::failed, node.reason};
      names_by_result[{check.verdict, check.detail}].push_back(name);
    }
  }
  if (names_by_result.empty())
    return {{"Nodes", Verdict::limited, "not tried: job " + id + " is not being sampled"}};
  std::vector<Check> checks;
  checks.reserve(names_by_result.size());
  for (const auto& [result, names] : names_by_result) {
    checks.push_back({"Nodes", result.first, compress_hosts(names) + " in job " + id + ": " + result.second});
  }
  return checks;
}

}  // namespace

int doctor_command(const Arguments& arguments) {
  const auto has_failed = [](const Check& check) { return check.verdict == Verdict::failed; };
  const Output output(arguments, STDOUT_FILENO);
  std::vector<Check> checks;
  if (const auto scheduler = detect_scheduler(arguments.scheduler)) {
    checks = scheduler->diagnose();
    checks.push_back(check_executable());
    if (!has_failed(checks.front())) {
      const auto nodes = check_nodes(*scheduler, arguments.job);
      checks.insert(checks.end(), nodes.begin(), nodes.end());
    }
  } else {
    checks.push_back({"Scheduler", Verdict::limited, "none: Slurm's commands are not in your PATH"});
  }
  checks.push_back(check_run());
  output.write(arguments.json ? view::json_checks(checks) : view::text_checks(checks, output.style()));
  return std::ranges::any_of(checks, has_failed) ? 1 : 0;
}

}  // namespace jobperf::cli
