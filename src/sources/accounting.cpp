// The scheduler's own figures: for each step a CPU total, and the peaks that its polls happened to meet.

#include <fmt/core.h>

#include <algorithm>

#include "sources/source.hpp"

namespace jobperf::sources {
namespace {

// Why the steps' figures cannot stand for the job's; empty if they can.
std::string why_unaccounted(const Job& job) {
  if (!job.has_started()) return job.has_ended() ? "the job never ran" : "the job has not started";
  if (job.accounting_lags) return "the scheduler's accounting has not caught up yet";
  if (job.has_ended()) return "";
  const auto unknown =
      std::ranges::find_if(job.steps, [](const Step& step) { return !step.end_time && !step.cpu_seconds; });
  if (unknown != job.steps.end()) return unknown->cpu_seconds.reason();
  return job.steps.empty() ? "the scheduler accounts for a job's use only when its steps end" : "";
}

// A total without figures, that says how much is left of the run without the steps that accounting missed.
Total coverage_without(bool (*is_missed)(const Step&, const Job&), const char* why, const Subject& subject) {
  const Job& job = subject.job;
  const RunSpans& spans = subject.spans;
  Total total{.upper = Absent{"accounting can miss some of it"}, .coverage = 1, .origin = "accounting"};
  StepList missed = list_of(job.steps);
  std::erase_if(missed, [&](const Step* step) { return !is_missed(*step, job); });
  if (!missed.empty()) {
    const StepsByNode by_node(missed);
    std::vector<Unseen> unseen(by_node.groups().size());
    for (size_t group = 0; group < unseen.size(); ++group) {
      for (const Step* step : by_node.groups()[group]) unseen[group].add(span_of(*step, spans.whole()));
    }
    CombinedTotal nodes(Combine::sum);
    for (const auto& node : spans.nodes()) {
      nodes.add({.coverage = spans.coverage(node.name, unseen[by_node.group_of(node.name)].seconds)},
                spans.held(node.name).seconds());
    }
    total.coverage = unseen.size() > 1 ? nodes.result().coverage : 0;
    total.unseen = fmt::format("{} step {}{}", why, missed.front()->id,
                               missed.size() > 1 ? fmt::format(" and {} more", missed.size() - 1) : "");
  } else if (job.accounted_seconds && *job.accounted_seconds < spans.whole().seconds() * 0.99) {
    total.until_time = spans.whole().start + *job.accounted_seconds;
    total.coverage = *job.accounted_seconds / spans.whole().seconds();
    total.unseen =
        "the scheduler has not yet looked at " + spans.describe({*total.until_time, spans.whole().end});
  }
  if (total.coverage >= 1) total.unseen.clear();
  return total;
}

// Slurm may join the whole seconds of one reading with the fraction of another, and come out a second too
// high.
void set_cpu(const Job& job, Total& cpu) {
  constexpr double rounding_seconds = 1.15;
  for (const auto& step : job.steps) cpu.estimate.add(step.cpu_seconds);
  cpu.estimate.raise_to(job.cpu_seconds);
  cpu.lower = std::max(0.0, cpu.estimate.value_or(0) - rounding_seconds);
}

void set_memory(const Job& job, Total& memory) {
  memory.estimate.raise_to(sweep_memory(list_of(job.steps), step_peak));
  memory.upper = Absent{"accounting polls, and can miss a spike"};
  memory.may_include_cache = job.accounting_counts_cache.value_or(true);
  memory.is_pieced_together = true;
  if (memory.may_include_cache || !job.accounting_counts_pages_once || !job.has_ended()) return;
  memory.lower_basis = "the largest task, by accounting";
  for (const auto& step : job.steps)
    memory.lower = std::max(memory.lower, step.largest_task_bytes.value_or(0));
}

// Also while the job runs, since a short step can come and go between two scans of the processes.
void add_counted(const Job& job, Figure Step::* bytes, Total& total) {
  for (const auto& step : job.steps) {
    if (total.estimate || step.end_time) total.lower += (step.*bytes).value_or(0);
  }
  if (total.lower > 0) total.origin = "accounting";
}

// Slurm keeps each task's highest reading, and no average.
GpuTotals accounted_gpus(const Job& job, const Total& polled) {
  const auto peak_of = [&](Figure Step::* field) {
    return sweep_memory(list_of(job.steps), [&](const Step& step) { return step.*field; });
  };
  const Figure memory = peak_of(&Step::gpu_memory_peak_bytes);
  if (!memory) return {};
  const Total not_kept =
      unknown_total("the scheduler's accounting keeps only peaks of utilisation and memory");
  GpuTotals gpus{not_kept, polled, polled, not_kept};
  gpus.memory_peak_bytes.estimate = memory;
  const Figure each = ratio(peak_of(&Step::gpu_utilization_peak_percent), job.requested.gpus);
  gpus.utilization_peak_percent.estimate = each ? Figure(std::min(*each, 100.0)) : each;
  return gpus;
}

class Accounting final : public Source {
 public:
  using Source::Source;

  std::optional<Evidence> evidence_of(const Subject& subject) override {
    const Job& job = subject.job;
    Evidence evidence{.origin = "accounting"};
    Totals& totals = evidence.totals;
    // Under cgroup v1 a step's count of kills goes away with it, but its state stays.
    totals[Metric::oom_kills] = unknown_total("accounting does not count them");
    totals[Metric::oom_kills].lower =
        static_cast<double>(std::ranges::count(job.steps, "OUT_OF_MEMORY", &Step::state));

    const auto is_unpolled = [](const Step& step, const Job& of) {
      return lost_its_usage(step, of) || ran_between_polls(step, of);
    };
    const Total counted = coverage_without(lost_its_usage, "accounting lacks the usage of", subject);
    const Total polled = coverage_without(is_unpolled, "the scheduler's polls missed", subject);
    evidence.gpus = accounted_gpus(job, polled);

    const std::string obstacle = why_unaccounted(job);
    const Total unknown = unknown_total(!obstacle.empty() ? obstacle
                                        : job.cpu_seconds ? "accounting lists no steps"
                                                          : job.cpu_seconds.reason());
    if (obstacle.empty()) {
      set_cpu(job, totals[Metric::cpu] = counted);
      set_memory(job, totals[Metric::memory_peak] = polled);
      Total& read = totals[Metric::read] = polled;
      Total& written = totals[Metric::written] = polled;
      for (const auto& step : job.steps) {
        read.estimate.add(step.read_bytes);
        written.estimate.add(step.written_bytes);
      }
    }
    for (const Metric metric : {Metric::cpu, Metric::memory_peak, Metric::read, Metric::written}) {
      Total& total = totals[metric];
      if (!total.estimate)
        total = total.estimate.given_reason().empty() ? unknown : unknown_total(total.estimate.reason());
    }
    add_counted(job, &Step::read_bytes, totals[Metric::read]);
    add_counted(job, &Step::written_bytes, totals[Metric::written]);
    return evidence;
  }
};

}  // namespace

std::unique_ptr<Source> accounting_source(const Context& context) {
  return std::make_unique<Accounting>(context);
}

}  // namespace jobperf::sources
