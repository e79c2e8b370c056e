#include "sources/timeline_evidence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "model/units.hpp"
#include "sources/sampled_node.hpp"

namespace jobperf::sources {
namespace {

// Sets the node's status, and why it has no present figures.
void set_status(const Sampled& sampled, const Subject& subject, const NodeTimeline& timeline,
                NodeEvidence& node) {
  constexpr double teardown_seconds = 5;
  constexpr double journal_delay_seconds = 30;  // one on another host is synced only now and then
  const Job& job = subject.job;
  node.status = timeline.status;
  node.reason = timeline.reason;
  if (job.state == "SUSPENDED" && node.status == NodeStatus::silent) node.reason = "the job is suspended";
  if (!sampled.is_recording || node.status != NodeStatus::ok || (job.has_ended() && !job.end_time)) return;
  const double expected_until =
      timeline.latest_time + (timeline.saw_the_end ? 0 : 2 * sampled.interval_seconds);
  if (expected_until >=
      subject.spans.whole().end - (job.has_ended() ? teardown_seconds : journal_delay_seconds))
    return;
  node.status = NodeStatus::lost;
  node.reason = "the recording stops at " + format_local_time(sampled.timeline.last_time());
}

// A row for each node that the job holds or held, with its series but no totals yet.
std::vector<NodeEvidence> bare_nodes(const Sampled& sampled, const Subject& subject) {
  constexpr const char* released = "it is no longer part of the job";
  const auto& timelines = sampled.timeline.nodes();
  std::vector<NodeAllocation> allocations = subject.spans.nodes();
  std::unordered_set<std::string_view> names(allocations.size());
  for (const auto& allocation : allocations) names.insert(allocation.name);
  std::vector<NodeAllocation> others;
  for (const auto& [name, node] : timelines) {
    if (!names.contains(name)) others.push_back({name, Absent{released}, Absent{released}});
  }
  std::ranges::move(others, std::back_inserter(allocations));
  std::vector<NodeEvidence> nodes;
  nodes.reserve(allocations.size());
  for (auto& allocation : allocations) {
    NodeEvidence& node = nodes.emplace_back(NodeEvidence{.allocation = std::move(allocation)});
    if (const auto own = timelines.find(node.allocation.name); own != timelines.end()) {
      node.series = {std::shared_ptr<void>(), &own->second};
      set_status(sampled, subject, own->second, node);
      if (own->second.sources) node.method = own->second.sources->method;
    } else {
      node.status = NodeStatus::unsampled;
      node.reason = "it is not being sampled";
    }
    if (nodes.size() > subject.job.nodes.size()) {
      node.status = NodeStatus::released;
      node.reason = released;
    }
    node.gpus.absent = node.reason;
  }
  return nodes;
}

// CPU time that accounting has for earlier steps, less what cgroups still hold of it, goes to the nodes that
// forgot.
class ForgottenCpu {
 public:
  void add(const SampledNode& node, const NodeSources& sources, Total& cpu) {
    missing_seconds_ += node.share().cpu_seconds - sources.ended_steps_cpu_seconds;
    if (!node.forgets_cpu() || node.share().cpu_seconds <= 0) return;
    shares_.emplace_back(&cpu, node.share().cpu_seconds);
    shared_seconds_ += node.share().cpu_seconds;
  }

  void hand_out(std::vector<std::string>& notes) const {
    if (missing_seconds_ <= 0) return;
    for (const auto& [cpu, seconds] : shares_) {
      cpu->estimate.add(missing_seconds_ * seconds / shared_seconds_);
      cpu->is_pieced_together = true;
    }
    if (shares_.size() < 2 || missing_seconds_ < 1) return;
    notes.push_back(
        fmt::format("Steps that ended before measuring began used {} of CPU time, by accounting; it is "
                    "shared evenly among their nodes.",
                    format_duration(missing_seconds_)));
  }

 private:
  std::vector<std::pair<Total*, double>> shares_;
  double missing_seconds_ = 0;
  double shared_seconds_ = 0;
};

Total sum_of(const std::vector<NodeEvidence>& nodes, Metric metric, const RunSpans& spans) {
  CombinedTotal sum(combine_of(metric));
  for (const auto& node : nodes) {
    const std::string& name = node.allocation.name;
    const double seconds = spans.held(name).seconds();
    if (const Total* own = find_total(node.totals, metric)) {
      sum.add(*own, seconds, name);
    } else {
      sum.add(unknown_total(node.reason.empty() ? "it has no such figure" : node.reason), seconds, name);
    }
  }
  Total total = sum.result();
  // What was shared out among the nodes is right again in their sum.
  total.is_pieced_together = false;
  if (!total.upper) total.upper = Absent{total.unseen.empty() ? total.upper.reason() : total.unseen};
  return total;
}

// Only samples tell what the nodes held at one time. A spike that a node's kernel saw between them goes on
// top.
Total job_memory_peak(const std::vector<NodeEvidence>& nodes, const Sampled& sampled, const Subject& subject,
                      const ForgottenSteps& forgotten, double spike_bytes, double overlap_bytes) {
  const Timeline& timeline = sampled.timeline;
  Total peak = sum_of(nodes, Metric::memory_peak, subject.spans);
  if (!peak.estimate) return peak;
  const double filled_in = peak.measured_by == MeasuredBy::accounting ? forgotten.peak_bytes() : 0;
  const double sampled_bytes = timeline.memory_sum_peak() + spike_bytes;
  peak.estimate = std::max(sampled_bytes, filled_in);
  peak.origin = filled_in > sampled_bytes ? "accounting" : sampled.origin;
  const auto came_late = [](const NodeEvidence& node) { return node.sampled_coverage < 1; };
  peak.is_pieced_together = filled_in > sampled_bytes ||
                            (spike_bytes > 0 && nodes.size() > 1 && std::ranges::any_of(nodes, came_late));
  if (filled_in <= sampled_bytes) {
    const auto by_processes = [](const auto& node) {
      return node.second.sources && node.second.sources->memory != MeasuredBy::cgroup;
    };
    peak.measured_by =
        std::ranges::any_of(timeline.nodes(), by_processes) ? MeasuredBy::processes : MeasuredBy::cgroup;
  }
  peak.lower = std::max(peak.lower, timeline.memory_sum_peak() - overlap_bytes);
  peak.lower_basis =
      overlap_bytes > 0 ? "if its large forked processes share all their pages" : "the most that was sampled";
  return peak;
}

}  // namespace

Evidence timeline_evidence(const Sampled& sampled, const Subject& subject) {
  const Timeline& timeline = sampled.timeline;
  Evidence evidence{
      .origin = sampled.origin, .nodes = bare_nodes(sampled, subject), .first_time = timeline.first_time()};
  if (!evidence.first_time) return evidence;
  evidence.last_time = timeline.last_time();
  evidence.profile = timeline.profile();

  const ForgottenSteps forgotten(timeline, subject.job, subject.spans);
  ForgottenCpu forgotten_cpu;
  double spike_bytes = 0;
  double overlap_bytes = 0;
  for (auto& node : evidence.nodes) {
    if (!node.series || !node.series->first_time) continue;
    const NodeTimeline& own = *node.series;
    const SampledNode seen(sampled, subject, forgotten, node);
    for (const auto& info : metric_table) {
      if (info.kind == MetricKind::counter && own.series[info.metric].latest())
        node.totals.emplace(info.metric, seen.counter(info.metric));
    }
    if (own.sources && node.totals.contains(Metric::cpu))
      forgotten_cpu.add(seen, *own.sources, node.totals[Metric::cpu]);
    if (own.series[Metric::memory].latest()) seen.add_memory_peak(node);
    spike_bytes += std::max(0.0, seen.own_peak_bytes() - own.series[Metric::memory].highest());
    overlap_bytes += own.series[Metric::memory_overlap].latest().value_or(0);

    const Total sampled_part = seen.sampled_part();
    node.sampled_coverage = sampled_part.coverage;
    node.sample_time = own.latest_time;
    node.gpus.absent = own.gpu_problem;
    node.gpus.items.reserve(own.gpus.size());
    for (const auto& gpu : own.gpus) node.gpus.items.push_back(gpu_evidence(gpu, sampled_part, node.reason));
  }
  forgotten_cpu.hand_out(evidence.notes);
  for (const Metric metric : {Metric::cpu, Metric::read, Metric::written}) {
    if (forgotten.any()) evidence.totals[metric] = sum_of(evidence.nodes, metric, subject.spans);
  }

  evidence.totals[Metric::memory_peak] =
      job_memory_peak(evidence.nodes, sampled, subject, forgotten, spike_bytes, overlap_bytes);
  return evidence;
}

}  // namespace jobperf::sources
