#include "analysis/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "analysis/totals.hpp"
#include "model/host_list.hpp"

namespace jobperf {
namespace {

using Verdict = std::optional<Finding>;

constexpr double shortest_judged_seconds = 300;

const char* so_far(const Report& report) {
  return report.job.has_ended() ? "" : " so far";
}

template <class Holds>
bool of_any_part(const Report& report, const Holds& holds) {
  return holds(report) || std::ranges::any_of(report.parts, holds);
}

bool was_killed_for_memory(const Report& report) {
  return of_any_part(report, [](const Report& part) {
    return part.job.ran_out_of_memory() || part.used.oom_kills.value_or(0) > 0;
  });
}

Verdict out_of_memory(const Report& report) {
  if (!was_killed_for_memory(report)) return std::nullopt;
  return Finding{"out-of-memory", Severity::warning,
                 "The job ran out of memory, so its true need is not known. Ask for twice as much."};
}

Verdict timeout(const Report& report) {
  if (!of_any_part(report, [](const Report& part) { return part.job.state == "TIMEOUT"; }))
    return std::nullopt;
  return Finding{
      "timeout", Severity::warning,
      "The job was stopped at its time limit. Ask for twice as long, or let it restart from a checkpoint."};
}

Verdict idle_node(const Report& report) {
  constexpr double idle_cores = 0.02;
  std::vector<std::string> idle;
  for (const auto& node : report.nodes) {
    if (node.status == NodeStatus::ok && node.cores_mean.value_or(1) < idle_cores)
      idle.push_back(node.allocation.name);
  }
  if (idle.empty() || idle.size() == report.nodes.size()) return std::nullopt;
  return Finding{"idle-node", Severity::warning,
                 fmt::format("Nothing has run on {}{}. Start the work on every node, or ask for fewer.",
                             compress_hosts(idle), so_far(report))};
}

// Against what was asked for, since a scheduler may round that up to whole cores or nodes.
Verdict low_cpu(const Report& report) {
  const Efficiency& efficiency = report.efficiency;
  const double used = std::max(efficiency.cpu.value_or(100), efficiency.cpu_of_asked.value_or(0));
  const bool has_gpus = report.job.requested.gpus.value_or(0) > 0 || report.job.shares_gpus;
  if (report.used.incomplete || has_gpus || used >= 80) return std::nullopt;
  const bool has_one_core =
      report.job.cores_asked.value_or(report.job.requested.cores.value_or(1)) <= report.job.task_count;
  return Finding{"low-cpu", used < 65 ? Severity::warning : Severity::note,
                 fmt::format("The job has used {:.0f} % of its CPU time{}. {}", used, so_far(report),
                             has_one_core ? "Find out what it waits for."
                                          : "Ask for fewer cores, or check that the program uses them all.")};
}

Verdict low_gpu(const Report& report) {
  const double used = report.used.gpus.utilization_mean_percent.value_or(100);
  const bool measured_long_enough = std::ranges::any_of(report.nodes, [&](const NodeReport& node) {
    return node.sample_time >= report.used.measured_since.value_or(report.time) + shortest_judged_seconds;
  });
  if (report.job.requested.gpus.value_or(0) == 0 || report.job.shares_gpus || !measured_long_enough ||
      used >= 25)
    return std::nullopt;
  if (used == 0) {
    return Finding{"idle-gpu", Severity::warning,
                   fmt::format("No GPU has been used{}. Check that the program finds them, or ask for none.",
                               so_far(report))};
  }
  return Finding{
      "low-gpu", used < 15 ? Severity::warning : Severity::note,
      fmt::format("The GPUs have been busy {:.0f} % of the time{}. Feed them faster, or ask for fewer.", used,
                  so_far(report))};
}

// Only on samples, as accounting may count page cache.
Verdict memory_near_limit(const Report& report) {
  if (report.used.memory_source != Source::measured || was_killed_for_memory(report)) return std::nullopt;
  for (const auto& node : report.nodes) {
    const double used = percent(node.values[Metric::memory_peak], node.allocation.memory_bytes).value_or(0);
    if (used <= 90) continue;
    return Finding{"memory-near-limit", Severity::warning,
                   fmt::format("Memory has reached {:.0f} % of the limit on {}. Ask for more.", used,
                               node.allocation.name)};
  }
  return std::nullopt;
}

// By the upper bound on the fullest node.
Verdict memory_overrequested(const Report& report) {
  Figure used = percent(report.used.memory_peak_upper_bytes, report.job.requested.memory_bytes);
  if (!used || report.kind != JobKind::single || report.used.incomplete || was_killed_for_memory(report))
    return std::nullopt;
  if (report.nodes.empty() && report.job.nodes.size() > 1) {
    used.raise_to(percent(report.used.memory_peak_upper_bytes,
                          report.job.nodes.front().memory_bytes));  // all may be on one
  }
  for (const auto& node : report.nodes)
    used.raise_to(percent(node.values[Metric::memory_peak_upper], node.allocation.memory_bytes));
  if (*used >= 70) return std::nullopt;
  return Finding{
      "memory-overrequested", Severity::note,
      fmt::format(
          "The job has needed at most {:.0f} % of its memory{}. If you chose the amount, ask for less.",
          std::ceil(*used), so_far(report))};
}

Verdict time_overrequested(const Report& report) {
  const double used = report.efficiency.walltime.value_or(100);
  if (report.job.state != "COMPLETED" || report.kind == JobKind::array || used >= 60) return std::nullopt;
  return Finding{
      "time-overrequested", Severity::note,
      fmt::format("The job took {:.0f} % of its time limit. With {} it would start sooner.", std::ceil(used),
                  format_duration(std::ceil(*report.used.walltime_seconds * 1.5 / 60) * 60))};
}

// Once for each rule, in the words of the first part that has it.
void add_warnings_of_parts(const Report& report, std::vector<Finding>& findings) {
  for (const auto& part : report.parts) {
    for (const auto& finding : part.findings) {
      const auto has_it = [&](const std::vector<Finding>& others) {
        return std::ranges::count(others, finding.id, &Finding::id) > 0;
      };
      if (finding.severity != Severity::warning || has_it(findings)) continue;
      const auto count = std::ranges::count_if(report.parts, has_it, &Report::findings);
      findings.push_back({finding.id, finding.severity,
                          fmt::format("{}: {}", first_of_parts(part.job.id, count), finding.message)});
    }
  }
}

}  // namespace

std::vector<Finding> findings_of(const Report& report) {
  std::vector<Finding> findings;
  const auto try_rules = [&](std::initializer_list<Verdict (*)(const Report&)> rules) {
    for (const auto rule : rules) {
      if (auto finding = rule(report)) findings.push_back(std::move(*finding));
    }
  };
  try_rules({out_of_memory, timeout});
  const double runs = report.kind == JobKind::array ? report.job.task_count : 1;
  if (report.used.walltime_seconds.value_or(0) >= shortest_judged_seconds * runs) {
    try_rules({idle_node, low_cpu, low_gpu, memory_near_limit, memory_overrequested, time_overrequested});
  }
  add_warnings_of_parts(report, findings);
  std::ranges::stable_sort(findings, std::greater(), &Finding::severity);
  return findings;
}

}  // namespace jobperf
