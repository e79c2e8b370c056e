#include "analysis/notes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/runs.hpp"
#include "model/host_list.hpp"
#include "model/steps.hpp"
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
  const bool expected = report.gpus.value_or(0) > 0 || report.job.shares_gpus;
  for (const auto& node : report.nodes) {
    if (!node.sample_time || node.status != NodeStatus::ok) continue;
    if (!node.gpus.absent.empty() && (expected || !means_no_gpu(node.gpus.absent)))
      add("GPU figures are missing on {}: " + node.gpus.absent, node);
    for (const auto& gpu : node.gpus.items) {
      if (!gpu.latest.problem.empty()) {
        add("A GPU cannot be read on {}: " + gpu.latest.problem, node);
      } else if (!gpu.totals.utilization_mean_percent.estimate) {
        add("A GPU's utilisation is not known on {}: " +
                gpu.totals.utilization_mean_percent.estimate.reason(),
            node);
      }
    }
  }
  for (const auto& [sentence, names] : names_by_reason) {
    report.notes.push_back(std::string(sentence).replace(sentence.find("{}"), 2, compress_hosts(names)) +
                           ".");
  }
}

std::string basis_of_upper_bound(const UpperBasis& basis) {
  std::vector<std::string> words;
  if (basis.kernel_marks) words.emplace_back("the kernel's high-water mark, which includes page cache");
  if (basis.glances)
    words.emplace_back("the most that it can have held between two looks, or before the first");
  if (basis.limit) words.emplace_back("the job's limit, where not every moment was measured");
  return join(words, "; and ");
}

void note_memory_bounds(Report& report) {
  const Total& peak = report.used.memory_peak();
  if (!peak_is_uncertain(report)) return;
  const auto lower = fmt::format("{} ({})", format_bytes(peak.lower),
                                 peak.lower_basis.empty() ? "nothing is sure" : peak.lower_basis);
  if (peak.upper) {
    report.notes.push_back(fmt::format("The memory peak lies between {} and {} ({}).", lower,
                                       format_bytes(*peak.upper), basis_of_upper_bound(peak.upper_basis)));
  } else if (peak.coverage >= 1) {
    report.notes.push_back(fmt::format("The memory peak is at least {}, and has no sure upper bound: {}.",
                                       lower, peak.upper.reason()));
  }
}

constexpr std::string_view of_the_run = " % of the run: ";

void note_accounting_caveat(Report& report) {
  const auto is_accounted = [](const Total& total) {
    return total.estimate && total.measured_by == MeasuredBy::accounting;
  };
  const bool rests_on_it = is_accounted(report.used.cpu()) || is_accounted(report.used.memory_peak());
  if (rests_on_it && !report.job.accounting_caveat.empty())
    report.notes.push_back(report.job.accounting_caveat);
}

void note_cache_in_accounting(Report& report) {
  if (report.used.memory_peak().may_include_cache &&
      report.efficiency.memory.value_or(0) >= cache_matters_percent) {
    report.notes.emplace_back(
        "Accounted memory may include page cache, which the kernel gives back on demand, or count a page "
        "once for each process that shares it: the job may need much less.");
  }
}

void note_unread_tasks(Report& report) {
  const Total& peak = report.used.memory_peak();
  const auto step = std::ranges::find_if(report.job.steps, [&](const Step& one) {
    return one.has_unread_tasks && one.largest_task_bytes && one.id != "extern" &&
           may_have_worked(one, report.job);
  });
  if (step == report.job.steps.end() || !peak.estimate || peak.measured_by != MeasuredBy::accounting) return;
  report.notes.push_back(
      fmt::format("Accounting read no memory for some tasks of step {}. They are counted like the largest "
                  "that it did read, "
                  "and may have held more.",
                  step->id));
}

void note_memory_kills(Report& report) {
  if (was_killed_for_memory(report)) {
    report.notes.push_back(std::string("A process was killed for lack of memory: the job needed more than ") +
                           (report.used.memory_peak().estimate ? "the peak shown." : "its limit."));
  }
}

void note_mapped_files(Report& report) {
  double bytes = 0;
  for (const auto& node : report.nodes) bytes += node.values[Metric::mapped_peak].value_or(0);
  const double peak = report.used.memory_peak().estimate.value_or(0);
  if (peak == 0 || bytes < peak / 10) return;
  report.notes.push_back(fmt::format(
      "The memory peak includes up to {} of files that the job mapped into memory. Without room for them, it "
      "would have to read them again at each use.",
      format_bytes(std::min(bytes, peak))));
}

void note_ignored_children(Report& report) {
  const auto ignores = [](const NodeReport& node) {
    return node.values[Metric::sigchld_ignorers].value_or(0) > 0;
  };
  if (report.used.cpu().measured_by != MeasuredBy::processes || std::ranges::none_of(report.nodes, ignores))
    return;
  report.notes.emplace_back(
      "CPU time may be missing: a process ignores SIGCHLD, so the kernel keeps no count of its children once "
      "they end.");
}

void note_io_beside_storage(Report& report) {
  constexpr double notable_bytes = 256 * mib;
  const auto sum = [&](Metric read, Metric written) {
    return report.used[read].estimate.value_or(0) + report.used[written].estimate.value_or(0);
  };
  const double all = sum(Metric::read, Metric::written);
  const double stored = sum(Metric::storage_read, Metric::storage_written);
  if (!report.used[Metric::storage_read].is_whole() || all < notable_bytes || all < 4 * stored) return;
  report.notes.push_back(fmt::format(
      "Of the {} read and written, the kernel counted {} for storage. The rest went through pipes or sockets "
      "(as MPI over TCP does), came from the cache, or used a file system that keeps no such count.",
      format_bytes(all), format_bytes(stored)));
}

void note_nodes_without_steps(Report& report) {
  const Job& job = report.job;
  const double nodes = job.requested.nodes.value_or(1);
  if (report.used.measured_since || !job.has_ended() || !report.used.cpu().estimate || nodes < 2) return;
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
  if (!report.efficiency.cpu_of_asked || !job.earlier_sizes.empty() ||
      *job.cores_asked >= job.requested.cores.value_or(0))
    return;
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

void note_partial_totals(Report& report) {
  const auto add = [&](const char* subject, const Total& total) {
    if (!total.is_partial()) return;
    // Rounded down, so that a part never reads as 100 %.
    const double percent = std::floor(total.coverage * 100);
    report.notes.push_back(fmt::format("{} {} {:.0f}{}{}.", subject, percent < 1 ? "under" : "only",
                                       std::max(percent, 1.0), of_the_run, total.unseen));
  };
  const Total& cpu = report.used.cpu();
  const Total& memory = report.used.memory_peak();
  if (cpu.coverage == memory.coverage && cpu.unseen == memory.unseen)
    return add("CPU time and memory were seen for", cpu);
  add("CPU time was seen for", cpu);
  add("Memory was seen for", memory);
}

bool is_note_on_coverage(std::string_view note) {
  return contains(note, of_the_run);
}

void add_notes(Report& report) {
  for (const auto note :
       {note_nodes_without_samples, note_gpus_without_figures, note_memory_kills, note_partial_totals,
        note_memory_bounds, note_mapped_files, note_ignored_children, note_io_beside_storage,
        note_accounting_caveat, note_unread_tasks, note_cache_in_accounting, note_nodes_without_steps,
        note_rounded_cores, note_more_cores_than_given}) {
    note(report);
  }
}

}  // namespace jobperf
