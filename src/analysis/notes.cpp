#include "analysis/notes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/runs.hpp"
#include "model/host_list.hpp"
#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

void note_nodes_without_samples(Report& report) {
  std::map<std::string, std::vector<std::string>> names_by_reason;
  for (const auto& node : report.nodes) {
    if (node.status != NodeStatus::ok && !node.reason.empty())
      names_by_reason[node.reason].push_back(node.allocation.name);
  }
  for (const auto& [reason, names] : names_by_reason) {
    report.notes.push_back(fmt::format("No live figures from {}: {}.", compress_hosts(names), reason));
  }
}

void note_gpus_without_figures(Report& report) {
  std::map<std::string, std::vector<std::string>> names_by_reason;
  const auto add = [&](const std::string& reason, const NodeReport& node) {
    auto& names = names_by_reason[reason];
    if (names.empty() || names.back() != node.allocation.name) names.push_back(node.allocation.name);
  };
  const bool expected = report.job.requested.gpus.value_or(0) > 0 || report.job.shares_gpus;
  for (const auto& node : report.nodes) {
    if (!node.sample_time || node.status != NodeStatus::ok) continue;
    if (!node.gpus.absent.empty() && (expected || !means_no_gpu(node.gpus.absent)))
      add("GPU figures are missing on {}: " + node.gpus.absent, node);
    for (const auto& gpu : node.gpus.items) {
      if (!gpu.latest.problem.empty()) {
        add("A GPU cannot be read on {}: " + gpu.latest.problem, node);
      } else if (!gpu.utilization_mean_percent) {
        add("A GPU's utilisation is not known on {}: " + gpu.utilization_mean_percent.reason(), node);
      }
    }
  }
  for (const auto& [sentence, names] : names_by_reason) {
    report.notes.push_back(std::string(sentence).replace(sentence.find("{}"), 2, compress_hosts(names)) +
                           ".");
  }
}

void note_memory_bounds(Report& report) {
  const Usage& used = report.used;
  if (!peak_is_uncertain(used)) return;
  const auto has = [&](auto&& condition) { return std::ranges::any_of(report.nodes, condition); };
  const bool by_kernel =
      has([](const NodeReport& node) { return node.sources && node.sources->memory == MeasuredBy::cgroup; });
  const bool overlaps =
      has([](const NodeReport& node) { return node.values[Metric::memory_overlap].value_or(0) > 0; });
  const char* upper_origin = by_kernel ? "the kernel's high-water mark, which includes page cache"
                                       : "the peaks of its processes added up, with mapped files";
  if (used.upper_bound_is_accounted)
    upper_origin = "what the job may have reached after the last sample, by the scheduler";
  const char* lower_origin =
      overlaps ? "if its large forked processes share all their pages" : "the most that was sampled";
  if (!used.measured_since && report.nodes.size() > 1)
    lower_origin = "the fullest node's, if they peaked in turn";
  report.notes.push_back(fmt::format("The memory peak lies between {} ({}) and {} ({}).",
                                     format_bytes(*used.memory_peak_lower_bytes), lower_origin,
                                     format_bytes(*used.memory_peak_upper_bytes), upper_origin));
}

void note_unaccounted_past(Report& report) {
  const Job& job = report.job;
  const Usage& used = report.used;
  if (!attached_late(report)) return;
  const bool accounted =
      std::ranges::any_of(job.steps, [](const Step& step) { return step.start_time.has_value(); });
  if (!accounted && (job.nodes.size() > 1 || used.cpu_source == MeasuredBy::processes)) {
    report.notes.push_back(
        fmt::format("Steps that ended before measuring began may be missing: {}.", job.cpu_seconds.reason()));
  }
}

void note_accounting_caveat(Report& report) {
  const Usage& used = report.used;
  const bool rests_on_it = (used.cpu_seconds && used.cpu_source == MeasuredBy::accounting) ||
                           (used.memory_peak_bytes && used.memory_source == MeasuredBy::accounting);
  if (rests_on_it && !report.job.accounting_caveat.empty())
    report.notes.push_back(report.job.accounting_caveat);
}

void note_cache_in_accounting(Report& report) {
  if (report.used.memory_source == MeasuredBy::accounting &&
      report.job.accounting_counts_cache.value_or(true) &&
      report.efficiency.memory.value_or(0) >= cache_matters_percent) {
    report.notes.emplace_back(
        "Accounted memory may include page cache, which the kernel gives back on demand: the job may need "
        "much less.");
  }
}

void note_steps_without_memory(Report& report) {
  constexpr double negligible_cpu_seconds = 0.5;
  if (report.used.memory_source != MeasuredBy::accounting || !report.used.memory_peak_bytes) return;
  const auto count = std::ranges::count_if(report.job.steps, [](const Step& step) {
    return !step.memory_peak_bytes && step.cpu_seconds.value_or(0) >= negligible_cpu_seconds;
  });
  if (count == 0) return;
  report.notes.push_back(fmt::format("Accounting has no memory figure for {}, so the peak may be higher.",
                                     counted(static_cast<double>(count), "step")));
}

void note_memory_kills(Report& report) {
  if (was_killed_for_memory(report)) {
    report.notes.emplace_back(
        "A process was killed for lack of memory: the job needed more than the peak shown.");
  }
}

void note_nodes_without_steps(Report& report) {
  const Job& job = report.job;
  const double nodes = job.requested.nodes.value_or(1);
  if (report.used.measured_since || !job.has_ended() || !report.used.cpu_seconds || nodes < 2) return;
  const auto worked = [](const Step& step) {
    return !step.spans_job || (step.nodes->size() > 1 && step.cpu_seconds.value_or(0) >= 1);
  };
  if (job.steps.empty() || std::ranges::any_of(job.steps, worked)) return;
  report.notes.push_back(
      fmt::format("Only the batch script ran, on the first node, and no step on the other {}: either they "
                  "were idle, or ranks "
                  "were started outside the scheduler's accounting (with ssh, say).",
                  counted(nodes - 1, "node")));
}

void note_rounded_cores(Report& report) {
  const Job& job = report.job;
  if (!report.efficiency.cpu_of_asked || *job.cores_asked >= job.requested.cores.value_or(0)) return;
  report.notes.push_back(fmt::format(
      "The job asked for {} and was given {} (whole cores or nodes); it used {:.2f} % of what it asked for.",
      counted(*job.cores_asked, "CPU"), *job.requested.cores, *report.efficiency.cpu_of_asked));
}

void note_more_cores_than_given(Report& report) {
  constexpr double clearly_above_percent = 110;
  constexpr double long_enough_seconds = 20;  // before that, the scheduler's whole seconds are too coarse
  if (report.efficiency.cpu.value_or(0) > clearly_above_percent &&
      *report.used.walltime_seconds > long_enough_seconds) {
    report.notes.emplace_back(
        "The job used more cores than it was given: this cluster does not confine it to them.");
  }
}

}  // namespace

void add_notes(Report& report) {
  for (const auto note :
       {note_nodes_without_samples, note_gpus_without_figures, note_memory_kills, note_memory_bounds,
        note_unaccounted_past, note_accounting_caveat, note_cache_in_accounting, note_steps_without_memory,
        note_nodes_without_steps, note_rounded_cores, note_more_cores_than_given}) {
    note(report);
  }
}

}  // namespace jobperf
