// The reports that the site's jobperfd leaves of an ended job, one for each stay on a node.

#include "sources/jobperfd.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>

#include "model/host_list.hpp"
#include "model/units.hpp"
#include "sources/site_samples.hpp"
#include "sources/timeline_evidence.hpp"

namespace jobperf::sources {
namespace {

// Without hooks, a job that leaves a node between its steps has a report for each stay.
using Stays = std::vector<const DaemonReport*>;

constexpr double clock_slack_seconds = 5;
constexpr const char* not_in_reports = "it is not in jobperfd's report";

double seconds_outside(const DaemonReport& report, const Job& attempt) {
  const bool is_elsewhere =
      report.job.engine != attempt.engine ||
      (!report.job.cluster.empty() && !attempt.cluster.empty() && report.job.cluster != attempt.cluster);
  if (is_elsewhere || !attempt.start_time) return std::numeric_limits<double>::infinity();
  const double middle = (report.start_time + report.end_time) / 2;
  return std::max({0.0, *attempt.start_time - middle, middle - attempt.end_time.value_or(middle)});
}

std::map<std::string, Stays> stays_by_node(const std::vector<DaemonReport>& reports, const Subject& subject) {
  std::map<std::string, Stays> nodes;
  for (const auto& report : reports) {
    double nearest = seconds_outside(report, subject.latest);
    for (const auto& attempt : subject.latest.earlier_attempts)
      nearest = std::min(nearest, seconds_outside(report, attempt));
    if (seconds_outside(report, subject.job) <= std::min(nearest, clock_slack_seconds))
      nodes[report.node].push_back(&report);
  }
  for (auto& [name, stays] : nodes) std::ranges::sort(stays, {}, &DaemonReport::start_time);
  return nodes;
}

// A stay covers the steps that it met. Their times in accounting lie a little outside their processes' own.
Span seen_by(const DaemonReport& stay, const RunSpans& spans) {
  const bool saw_it_go = stay.is_complete && stay.ending != "reboot";
  const Span own{stay.start_time, saw_it_go ? stay.end_time : stay.totals_time};
  const Span widest{own.start - clock_slack_seconds, own.end + (saw_it_go ? clock_slack_seconds : 0)};
  if (spans.has_lasting_step(stay.node)) return {spans.whole().start, widest.end};
  const StepList& steps = spans.steps_on(stay.node);
  if (steps.empty()) return own;
  Span span = own;
  for (const Step* step : steps) {
    const Span ran = span_of(*step, spans.whole());
    if (ran.start >= own.end || ran.end <= own.start) continue;
    span = {std::max(std::min(span.start, ran.start), widest.start),
            std::min(std::max(span.end, ran.end), widest.end)};
  }
  return span;
}

// The steps that accounting lists on the node, and that came and went between two of jobperfd's looks.
Unseen missed_steps(const Stays& stays, const RunSpans& spans) {
  Unseen missed;
  if (std::ranges::none_of(stays, &DaemonReport::may_lack_steps)) return missed;
  for (const Step* step : spans.steps_on(stays.front()->node)) {
    const auto saw_it = [&](const DaemonReport* stay) {
      return std::ranges::count(stay->seen_steps, step->id) > 0;
    };
    if (!step->spans_job && std::ranges::none_of(stays, saw_it)) missed.add(span_of(*step, spans.whole()));
  }
  return missed;
}

// A total without figures, that has an upper bound only if nothing at all can have escaped the stays.
Total coverage_of(const Stays& stays, const RunSpans& spans) {
  const std::string& node = stays.front()->node;
  std::vector<Span> seen;
  double pause_seconds = 0;  // in which steps may have come and gone, with the cgroup
  for (const DaemonReport* stay : stays) {
    if (stay->measured.sources) seen.push_back(seen_by(*stay, spans));
    if (!stay->is_complete && stay->has_gaps() && !spans.has_lasting_step(node))
      pause_seconds += stay->run_seconds() - stay->sampled_seconds;
  }
  Unseen unseen = spans.unseen(node, seen);
  if (const Unseen missed = missed_steps(stays, spans); missed.seconds > unseen.seconds) unseen = missed;
  Total total{.upper = 0,
              .coverage = spans.coverage(node, std::max(unseen.seconds, pause_seconds)),
              .origin = "jobperfd"};
  if (!std::ranges::all_of(stays, &DaemonReport::is_complete))
    total.upper = Absent{"jobperfd did not see the job end"};
  if (spans.steps_on(node).empty() && std::ranges::any_of(stays, &DaemonReport::may_lack_steps))
    total.upper = Absent{"a brief step may have come and gone between two of jobperfd's looks"};
  if (pause_seconds > 0) total.upper = Absent{"jobperfd did not run for " + format_duration(pause_seconds)};
  if (total.coverage < 1) total.unseen = total.upper.reason();
  if (unseen.seconds == 0) return total;
  total.upper = Absent{"jobperfd did not see " + spans.describe(unseen.within)};
  if (total.coverage >= 1) return total;
  total.unseen = total.upper.reason();
  if (!seen.empty() && unseen.within.start >= seen.back().end) {
    total.until_time = seen.back().end;
    total.unseen = "jobperfd saw only " + spans.describe({spans.whole().start, seen.back().end});
  }
  return total;
}

MeasuredBy least_exact(const Stays& stays, MeasuredBy NodeSources::* figure) {
  MeasuredBy by = MeasuredBy::cgroup;
  for (const DaemonReport* stay : stays) {
    if (stay->measured.sources) by = std::max(by, *stay->measured.sources.*figure);
  }
  return by;
}

Total counter_of(const Stays& stays, Metric metric, Total total) {
  total.measured_by = is_io(metric) ? MeasuredBy::processes : least_exact(stays, &NodeSources::cpu);
  for (const DaemonReport* stay : stays) total.estimate.add(stay->value(metric));
  if (!total.estimate) return unknown_total(total.estimate.reason());
  total.lower = *total.estimate;
  if (total.measured_by != MeasuredBy::cgroup || metric == Metric::oom_kills)
    total.upper = Absent{"processes can come and go between two looks"};
  if (total.upper) total.upper = total.estimate;
  return total;
}

Total memory_peak_of(const Stays& stays, Total total, Figure& mark_bytes) {
  total.measured_by = least_exact(stays, &NodeSources::memory);
  total.lower_basis = "the most that was sampled";
  Figure limit;
  bool has_glanced = true;  // older versions took only samples
  for (const DaemonReport* stay : stays) {
    total.estimate.raise_to(stay->value(Metric::memory_peak));
    total.lower = std::max(total.lower, stay->measured.series[Metric::memory].highest() -
                                            stay->value(Metric::memory_overlap).value_or(0));
    total.lower = std::max(total.lower, stay->value(Metric::memory_peak_lower).value_or(0));
    mark_bytes.raise_to(stay->value(Metric::memory_peak_upper));
    has_glanced = has_glanced && (!stay->measured.sources || stay->value(Metric::memory_peak_lower));
    if (stay->measured.sources) limit.raise_to({stay->measured.sources->memory_limit_bytes, ""});
  }
  if (!total.estimate) return unknown_total(total.estimate.reason());
  total.lower = std::min(total.lower, *total.estimate);
  if (total.measured_by != MeasuredBy::cgroup && !has_glanced)
    total.upper = Absent{"processes can come and go between two looks"};
  if (total.upper) total.upper = mark_bytes;
  if (total.upper) total.upper.raise_to(total.estimate);
  total.upper_basis = {.kernel_marks = !has_glanced, .glances = has_glanced};
  if (limit && total.upper.value_or(*limit) >= *limit) {
    total.upper = limit;
    total.upper_basis = {.limit = true};
  }
  return total;
}

// A GPU's readings over all the stays, as one series.
struct GpuStays {
  GpuTimeline timeline;
  bool was_lost = false;
  double read_seconds = 0;
};

void add_stay(const GpuTimeline& stay, GpuTimeline& all) {
  for (const auto& info : gpu_metric_table) {
    const Series::State& more = stay.series[info.metric].state;
    Series::State& sum = all.series[info.metric].state;
    if (more.latest)
      sum.latest = *more.latest + (info.kind == MetricKind::counter ? sum.latest.value_or(0) : 0);
    sum.highest = std::max(sum.highest, more.highest);
    sum.area += more.area;
    sum.span += more.span;
  }
}

std::vector<GpuReport> gpus_of(const Stays& stays, const Total& seen, Span held) {
  std::vector<GpuStays> gpus;
  for (const DaemonReport* stay : stays) {
    for (const auto& gpu : stay->measured.gpus) {
      auto known = std::ranges::find(gpus, gpu.latest.uuid,
                                     [](const GpuStays& one) { return one.timeline.latest.uuid; });
      if (known == gpus.end()) {
        known = gpus.insert(known, {gpu});
      } else {
        add_stay(gpu, known->timeline);
      }
      known->read_seconds +=
          std::min(gpu.series[GpuMetric::utilization].state.span, stay->counted_seconds(gpu));
      known->was_lost = known->was_lost || stay->falls_short(stay->counted_seconds(gpu));
    }
  }
  std::vector<GpuReport> reports;
  for (const auto& [timeline, was_lost, seconds] : gpus) {
    // The first and the last sample lie up to an interval inside the run.
    const bool is_whole = seen.coverage >= 1 && !was_lost &&
                          std::ranges::none_of(stays, &DaemonReport::has_gaps) && stays.size() == 1 &&
                          stays.front()->run_seconds() + clock_slack_seconds >= held.seconds() * 0.99;
    Total part{.coverage = is_whole ? 1 : std::min(seconds / std::max(held.seconds(), 1.0), 0.999),
               .origin = seen.origin,
               .measured_by = MeasuredBy::cgroup};
    if (!is_whole) part.unseen = "jobperfd read a GPU for only " + format_duration(seconds);
    GpuReport& report = reports.emplace_back(gpu_evidence(timeline, part, not_in_reports));
    if (was_lost)
      report.totals.energy_joules = unknown_total("jobperfd read the GPU for only a part of the run");
    report.latest.values[GpuMetric::energy] = report.totals.energy_joules.estimate;
  }
  return reports;
}

NodeEvidence node_of(const Stays& stays, const RunSpans& spans, NodeAllocation allocation) {
  const DaemonReport& last = *stays.back();
  if (!allocation.cores) allocation.cores = last.job.cores;
  if (!allocation.memory_bytes) allocation.memory_bytes = last.job.memory_limit_bytes;
  allocation.gpus = std::max(allocation.gpus, last.job.gpu_count);
  const Total seen = coverage_of(stays, spans);
  NodeEvidence node{.allocation = std::move(allocation),
                    .reason = not_in_reports,
                    .method = "jobperfd",
                    .gpus = {gpus_of(stays, seen, spans.held(last.node)), last.measured.gpu_problem},
                    .sampled_coverage = seen.coverage};
  if (stays.size() == 1) node.series = {std::shared_ptr<void>(), &last.measured};
  for (const auto& info : metric_table) {
    if (info.kind == MetricKind::counter) node.totals[info.metric] = counter_of(stays, info.metric, seen);
  }
  node.totals[Metric::memory_peak] = memory_peak_of(stays, seen, node.memory_mark_bytes);
  for (const DaemonReport* stay : stays) {
    if (stay->has_gaps()) node.sampled_coverage *= stay->sampled_seconds / stay->run_seconds();
  }
  return node;
}

std::vector<std::string> notes_on(const std::map<std::string, Stays>& nodes, const Job& job) {
  std::map<std::string, std::vector<std::string>> names_by_cause;
  for (const auto& [name, stays] : nodes) {
    const DaemonReport& last = *stays.back();
    if (std::ranges::any_of(stays, &DaemonReport::has_gaps))
      names_by_cause["jobperfd sampled only a part of the run"].push_back(name);
    if (!last.measured.gpu_problem.empty())
      names_by_cause["GPU figures are missing, as " + last.measured.gpu_problem].push_back(name);
    for (const auto& gpu : last.measured.gpus) {
      const std::string& uuid = gpu.latest.uuid;
      const GpuEvents& events = last.details_of(gpu).events;
      if (last.falls_short(last.counted_seconds(gpu)))
        names_by_cause[uuid + " was read for only a part of the run"].push_back(name);
      if (events[GpuEvent::xid_errors].value_or(0) + events[GpuEvent::ecc_uncorrected].value_or(0) > 0)
        names_by_cause[uuid + " reported XID or double-bit ECC errors, which jobperfd's report lists"]
            .push_back(name);
    }
  }
  for (const auto& node : job.nodes) {
    if (!nodes.contains(node.name)) names_by_cause["jobperfd has left no report"].push_back(node.name);
  }
  std::vector<std::string> notes;
  notes.reserve(names_by_cause.size());
  for (const auto& [cause, names] : names_by_cause)
    notes.push_back(fmt::format("On {}, {}.", compress_hosts(names), cause));
  return notes;
}

Figure busiest_cores_of(const std::map<std::string, Stays>& nodes) {
  Figure sum;
  for (const auto& [name, stays] : nodes) {
    const Figure cores = stays.size() == 1 ? stays.front()->busiest_cores() : Figure();
    if (!cores) return {};
    sum.add(cores);
  }
  return sum;
}

class Jobperfd final : public Source {
 public:
  using Source::Source;

  std::optional<Evidence> evidence_of(const Subject& subject) override {
    auto evidence = read_evidence(subject);
    if (evidence) evidence->custody = is_own(subject.job) ? Custody::reader : Custody::jobs_owner;
    return evidence;
  }

 private:
  std::optional<Evidence> read_evidence(const Subject& subject) {
    const Job& job = subject.job;
    if (!context().daemon_folder || !job.has_started() || !job.has_ended() || job.is_command())
      return std::nullopt;
    DaemonFolder& folder = *context().daemon_folder;
    auto evidence = daemon_evidence(folder.reports_of(job.user, job.raw_id, subject.now), subject,
                                    context().wants_histories);
    const auto has_all = [](const NodeEvidence& node) { return node.totals.at(Metric::cpu).coverage >= 1; };
    if (evidence && evidence->nodes.size() >= job.nodes.size() &&
        std::ranges::all_of(evidence->nodes, has_all))
      return evidence;
    // A report may still be on its way. It is looked for again each time that the job's end has become twice
    // as old.
    const double fresh_since = (subject.now + std::min(subject.now, subject.spans.whole().end)) / 2;
    return daemon_evidence(folder.reports_of(job.user, job.raw_id, subject.now, fresh_since), subject,
                           context().wants_histories);
  }
};

}  // namespace

std::optional<Evidence> daemon_evidence(const std::vector<DaemonReport>& reports, const Subject& subject,
                                        bool with_history) {
  const auto nodes = stays_by_node(reports, subject);
  if (nodes.empty()) return std::nullopt;
  std::map<std::string, NodeAllocation> allocations;
  for (const auto& allocation : subject.spans.nodes()) allocations[allocation.name] = allocation;
  Evidence evidence{
      .origin = "jobperfd", .credit = "jobperfd's reports", .notes = notes_on(nodes, subject.job)};
  for (const auto& [name, stays] : nodes)
    evidence.nodes.push_back(
        node_of(stays, subject.spans, allocations.try_emplace(name, NodeAllocation{name}).first->second));
  if (nodes.size() >= subject.job.nodes.size()) evidence.busiest_cores = busiest_cores_of(nodes);
  if (!with_history) return evidence;
  Stays all;
  for (const auto& [name, stays] : nodes) all.insert(all.end(), stays.begin(), stays.end());
  evidence.recording = site_history(all);
  return evidence;
}

std::unique_ptr<Source> jobperfd_source(const Context& context) {
  return std::make_unique<Jobperfd>(context);
}

}  // namespace jobperf::sources
