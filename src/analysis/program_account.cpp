#include "analysis/program_account.hpp"

#include <algorithm>
#include <map>

namespace jobperf {
namespace {

// The peaks of the nodes on which it ran at the same time as on its fullest are added up.
Program merged_program(const std::vector<const Program*>& on_nodes) {
  const Program& fullest = **std::ranges::max_element(on_nodes, {}, &Program::memory_peak_bytes);
  Program whole{.name = fullest.name, .first_time = fullest.first_time};
  for (const Program* own : on_nodes) {
    whole.processes += own->processes;
    whole.user_seconds += own->user_seconds;
    whole.system_seconds += own->system_seconds;
    whole.first_time = std::min(whole.first_time, own->first_time);
    whole.last_time = std::max(whole.last_time, own->last_time);
    if (own->first_time <= fullest.last_time && own->last_time >= fullest.first_time)
      whole.memory_peak_bytes += own->memory_peak_bytes;
  }
  return whole;
}

void split_cpu_time(double user_seconds, double system_seconds, Usage& used) {
  constexpr double least_seen_share = 0.8;
  constexpr double rounding_seconds = 0.2;
  const Figure& cpu = used.cpu().estimate;
  const double seen = user_seconds + system_seconds;
  if (!cpu) {
    used.cpu_user_seconds = used.cpu_system_seconds = cpu;
  } else if (seen > 0 && seen + rounding_seconds >= *cpu * least_seen_share) {
    used.cpu_user_seconds = *cpu * user_seconds / seen;
    used.cpu_system_seconds = *cpu * system_seconds / seen;
  } else {
    used.cpu_user_seconds = used.cpu_system_seconds = Absent{"too little of its processes' work was sampled"};
  }
}

}  // namespace

void add_programs(Report& report) {
  std::map<std::string_view, std::vector<const Program*>> by_name;
  double user_seconds = 0;
  double system_seconds = 0;
  for (const auto& node : report.nodes) {
    for (const auto& program : node.programs.programs) by_name[program.name].push_back(&program);
    user_seconds += node.programs.user_seconds;
    system_seconds += node.programs.system_seconds;
  }
  for (const auto& [name, on_nodes] : by_name) {
    Program& program = report.programs.emplace_back(merged_program(on_nodes));
    double& peak = program.memory_peak_bytes;
    peak = std::min(peak, report.used.memory_peak().estimate.value_or(peak));
    // The scheduler gives the job's start in whole seconds, and the kernel a process's in ticks.
    program.first_time = std::max(program.first_time, report.job.start_time.value_or(0));
    program.last_time = std::max(program.last_time, program.first_time);
  }
  std::ranges::stable_sort(report.programs, {}, &Program::first_time);
  split_cpu_time(user_seconds, system_seconds, report.used);
}

std::shared_ptr<const Why> why_of(const std::vector<const Report*>& runs) {
  const auto was_looked_at = [](const Report* run) {
    return std::ranges::any_of(run->nodes, [](const NodeReport& node) { return node.activity != nullptr; });
  };
  if (std::ranges::none_of(runs, was_looked_at)) return nullptr;
  std::vector<LookedNode> nodes;
  bool has_gpus = false;
  for (const Report* run : runs) {
    const Job& job = run->job;
    has_gpus = has_gpus || run->gpus.value_or(0) > 0 || job.shares_gpus;
    const double asked_share = std::min(1.0, ratio(job.cores_asked, job.requested.cores).value_or(1));
    for (const auto& node : run->nodes) {
      const double cores =
          node.allocation.cores.value_or(ratio(job.requested.cores, job.requested.nodes).value_or(0));
      if (node.status != NodeStatus::released)
        nodes.push_back({node.allocation.name, node.activity, cores, cores * asked_share});
    }
  }
  return explain(std::move(nodes), has_gpus);
}

}  // namespace jobperf
