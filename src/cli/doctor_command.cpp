#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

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
  return {subject, names_by_reason.empty() ? CheckResult::ok : CheckResult::limited, detail};
}

// Empty where there are none and nothing is wrong.
std::optional<Check> check_gpus(const std::vector<GpuSample>& gpus, const std::string& problem) {
  if (gpus.empty() && problem.empty()) return std::nullopt;
  std::map<std::string, double> counts;
  std::map<std::string, std::set<std::string>> names_by_reason;
  for (const auto& gpu : gpus) {
    ++counts[gpu.model.empty() ? "unknown model" : gpu.model];
    for (const auto& info : gpu_metric_table) {
      if (const Figure& value = gpu.values[info.metric]; !value)
        names_by_reason[value.reason()].emplace(gpu.problem.empty() ? info.name : "figures");
    }
  }
  std::vector<std::string> clauses;
  clauses.reserve(counts.size() + names_by_reason.size() + 1);
  for (const auto& [model, count] : counts) clauses.push_back(fmt::format("{} x {}", count, model));
  for (const auto& [reason, names] : names_by_reason)
    clauses.push_back(fmt::format("no {} ({})", join({names.begin(), names.end()}, ", "), reason));
  if (!problem.empty()) clauses.push_back(problem);
  return Check{"GPUs", problem.empty() && names_by_reason.empty() ? CheckResult::ok : CheckResult::limited,
               join(clauses, "; ")};
}

std::vector<Check> check_this_machine() {
  if (!probe::Procfs().stat(getpid())) return {{"jobperf run", CheckResult::failed, "/proc cannot be read"}};
  probe::NodeProbe probe({.root_pid = getpid(), .gpus = {.use = GpuUse::shared}});
  Sample sample = probe.sample(probe::Effort::thorough);
  const std::string no_io = probe.describe(sample).absent[Metric::read];
  std::vector<Check> checks{
      {"jobperf run", no_io.empty() ? CheckResult::ok : CheckResult::limited,
       no_io.empty() ? "measures a command's CPU, memory, swap, I/O and threads" : "no I/O: " + no_io}};
  if (!sample.gpus.empty()) {  // activity takes two readings
    os::wait_readable({}, 0.25);
    sample = probe.sample(probe::Effort::thorough);
  }
  if (const auto gpus = check_gpus(sample.gpus, sample.gpu_problem))
    checks.push_back({"GPUs here", gpus->verdict, gpus->detail});
  return checks;
}

std::vector<Check> check_node(const NodeTimeline& node) {
  if (node.status != NodeStatus::ok) return {{"Nodes", CheckResult::failed, node.reason}};
  std::vector<Check> checks{check_sources("Nodes", *node.sources)};
  std::vector<GpuSample> gpus;
  gpus.reserve(node.gpus.size());
  for (const auto& gpu : node.gpus) gpus.push_back(gpu.latest);
  if (const auto check = check_gpus(gpus, node.gpu_problem)) checks.push_back(*check);
  return checks;
}

Check check_executable() {
  const std::string path = os::own_executable();
  for (const char* folder : {"/tmp/", "/var/tmp/", "/dev/shm/", "/run/"}) {
    if (path.starts_with(folder)) {
      return {"This binary", CheckResult::limited,
              path + " may not be visible on the nodes; keep it in your home folder"};
    }
  }
  return {"This binary", CheckResult::ok, path + " (the nodes run it from the same path)"};
}

// The real test: starts samplers in a job, and tells what they found. Nodes that agree share a line.
std::vector<Check> check_nodes(Scheduler& scheduler, std::string id) {
  if (id.empty()) {
    const auto enclosing = scheduler.enclosing_job("");
    const auto jobs = enclosing ? std::vector<Job>() : scheduler.active_jobs();
    const auto running = std::ranges::find_if(jobs, &Job::is_running);
    if (!enclosing && running == jobs.end())
      return {{"Nodes", CheckResult::limited, "not tried: you have no running job"}};
    id = enclosing ? enclosing->id : running->id;
  }
  Monitor monitor(scheduler, id, {});
  monitor.refresh();
  std::map<Check, std::vector<std::string>> names_by_result;
  for (const auto& [key, timeline] : monitor.timelines()) {
    for (const auto& [name, node] : timeline.nodes()) {
      for (const auto& check : check_node(node)) names_by_result[check].push_back(name);
    }
  }
  if (names_by_result.empty())
    return {{"Nodes", CheckResult::limited, "not tried: job " + id + " is not being sampled"}};
  std::vector<Check> checks;
  checks.reserve(names_by_result.size());
  for (const auto& [result, names] : names_by_result) {
    checks.push_back({result.subject, result.verdict,
                      fmt::format("{} in job {}: {}", compress_hosts(names), id, result.detail)});
  }
  return checks;
}

}  // namespace

int doctor_command(const Arguments& arguments) {
  const auto has_failed = [](const Check& check) { return check.verdict == CheckResult::failed; };
  Output output(arguments, STDOUT_FILENO);
  std::vector<Check> checks;
  if (const auto scheduler = detect_scheduler(arguments.scheduler)) {
    checks = scheduler->diagnose();
    checks.push_back(check_executable());
    if (!has_failed(checks.front())) {
      const auto nodes = check_nodes(*scheduler, arguments.job);
      checks.insert(checks.end(), nodes.begin(), nodes.end());
    }
  } else {
    checks.push_back(
        {"Scheduler", CheckResult::limited, "none: neither Slurm's nor PBS's commands are in your PATH"});
  }
  for (auto& check : check_this_machine()) checks.push_back(std::move(check));
  output.write(arguments.json ? view::json_checks(checks) : view::text_checks(checks, output.style()));
  return std::ranges::any_of(checks, has_failed) ? 1 : 0;
}

}  // namespace jobperf::cli
