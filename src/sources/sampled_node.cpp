#include "sources/sampled_node.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "model/units.hpp"

namespace jobperf::sources {
namespace {

// Starting a job's processes, or a sampler, takes about this long; and so does ending them.
constexpr double launch_seconds = 3;

const NodeSources& no_sources() {
  static const NodeSources none;
  return none;
}

}  // namespace

SampledNode::SampledNode(const Sampled& sampled, const Subject& subject, const ForgottenSteps& forgotten,
                         const NodeEvidence& row)
    : sampled_(&sampled),
      subject_(&subject),
      name_(row.allocation.name),
      node_(row.series.get()),
      sources_(node_->sources ? &*node_->sources : &no_sources()),
      share_(&forgotten.share_of(name_)),
      held_(subject.spans.held(name_)) {
  const Job& job = subject.job;
  const NodeTimeline& node = *node_;
  const bool was_released = held_.end < subject.spans.whole().end;
  const double tail_seconds = held_.end - node.latest_time;
  // The figures of a running job, or of one whose end was never recorded, are as of its last sample.
  const bool is_current =
      !job.has_ended() && !was_released && node.status == NodeStatus::ok &&
      (node.saw_the_end
           ? !sampled.is_recording
           : tail_seconds <= (sampled.interval_seconds * (sampled.is_recording ? 1 : 2)) + launch_seconds);
  // The scheduler counts whole seconds, and may not yet have said when a node was released.
  const bool saw_the_end =
      tail_seconds < (node.saw_the_end ? 1.5 : 1) || (row.status == NodeStatus::released && !was_released);
  last_time_ = is_current || saw_the_end ? subject.spans.whole().end : node.latest_time;
  // A recording of a running job lags, so it cannot bound what newer samples may show.
  has_last_moment_ = job.has_ended() || was_released ? saw_the_end || idles_after_last_sample()
                                                     : !sampled.is_recording && (is_current || saw_the_end);
  reach_time_ = reach_time();
  strictly_unseen_ = unseen(0, 0);
  const Series::State& cpu = node.series[Metric::cpu].state;
  const double pause_seconds = cpu.time - *node.first_time - cpu.span;
  if (pause_seconds > 1.5) pause_seconds_ = pause_seconds;
  io_coverage_ = coverage(MeasuredBy::processes, share_->unpolled, launch_seconds);
  cpu_coverage_ = coverage(sources_->cpu, share_->uncounted, launch_seconds);
}

bool SampledNode::lists_ended_steps() const {
  return std::ranges::any_of(subject_->job.steps,
                             [](const Step& step) { return step.start_time.has_value(); });
}

// From Slurm 25.05 an extern step has no process, so under cgroup v1 it keeps no cgroup for CPU time.
bool SampledNode::keeps_only_memory() const {
  if (sources_->has_lasting_step || sources_->method != "cgroup v1" || subject_->job.engine != "slurm")
    return false;
  const auto keeps_all = [](const Step* step) { return step->spans_job && step->id != "extern"; };
  return subject_->spans.has_lasting_step(name_) &&
         std::ranges::none_of(subject_->spans.steps_on(name_), keeps_all);
}

// Without accounting, only the node itself can tell, and nothing makes up for CPU time that it has lost.
bool SampledNode::has_lasting_step() const {
  return sources_->has_lasting_step ||
         (subject_->spans.has_lasting_step(name_) && (!keeps_only_memory() || lists_ended_steps()));
}

bool SampledNode::forgets_cpu() const {
  return forgets(sources_->cpu) || keeps_only_memory();
}

bool SampledNode::forgets(MeasuredBy by) const {
  if (by != MeasuredBy::cgroup) return true;
  if (has_lasting_step()) return false;
  return !sources_->oldest_process_seconds || share_->spans.empty() ||
         share_->spans.front().start < reach_time_;
}

Total SampledNode::counter(Metric metric) const {
  Total total = is_io(metric) ? io_coverage_ : cpu_coverage_;
  const MeasuredBy by = total.measured_by;
  total.lower = node_->series[metric].latest().value_or(0);
  total.estimate = total.lower + (metric == Metric::read ? share_->read_bytes : 0) +
                   (metric == Metric::written ? share_->written_bytes : 0);
  total.is_pieced_together = *total.estimate > total.lower;
  if (by != MeasuredBy::cgroup) total.upper = Absent{"processes can come and go between two looks"};
  if (metric == Metric::oom_kills) total.upper = Absent{"a step's count can go away with it"};
  if (total.upper && forgets_cpu() && !share_->spans.empty())
    total.upper = Absent{"steps ended before measuring began"};
  if (total.upper) total.upper = total.estimate;
  return total;
}

double SampledNode::surely_held_bytes() const {
  const double overlap = node_->series[Metric::memory_overlap].latest().value_or(0);
  return std::max(node_->series[Metric::memory_peak_lower].highest(),
                  node_->series[Metric::memory].highest() - overlap);
}

// A spike that was inferred from the kernel's mark may be earlier steps' file cache.
double SampledNode::own_peak_bytes() const {
  const double peak =
      std::max(node_->series[Metric::memory_peak].highest(), node_->series[Metric::memory].highest());
  const double io_bytes = share_->read_bytes + share_->written_bytes;
  if (sources_->memory != MeasuredBy::cgroup || io_bytes <= peak / 10) return peak;
  const double seen = surely_held_bytes() + node_->series[Metric::kernel_memory].highest() +
                      node_->series[Metric::mapped_peak].highest();
  return std::max(std::min(seen, peak), peak - (io_bytes * bookkeeping_per_cached_byte));
}

// Why the node's own upper bound does not hold for the whole run, though its samples cover that; else empty.
std::string SampledNode::why_unbounded() const {
  const bool by_processes = sources_->memory != MeasuredBy::cgroup;
  const bool is_late =
      *node_->first_time > held_.start + launch_seconds &&
      (!subject_->spans.steps_on(name_).empty() || subject_->job.steps.empty() || has_lasting_step());
  if ((forgets(sources_->memory) && share_->has_work) || (by_processes && is_late))
    return "what ended before measuring began left no high-water mark";
  if (by_processes && !has_glanced()) return "processes can come and go between two looks";
  // A spike takes far less than the second to which the scheduler knows a job's end. Releases that took
  // no glances took no last sample either, and for them one in the last second has to do.
  if (has_glanced() && subject_->job.has_ended() && !node_->saw_the_end && !idles_after_last_sample())
    return "its last moment was not measured";
  const auto began_too_late = [&](const Step* step) {
    return !step->spans_job && step->start_time >= std::floor(node_->latest_time) && step->id != "extern" &&
           step->end_time.value_or(held_.end) > node_->latest_time;
  };
  if (subject_->job.has_ended() && std::ranges::any_of(subject_->spans.steps_on(name_), began_too_late))
    return "a step began after its last sample";
  return "";
}

void SampledNode::add_memory_peak(NodeEvidence& evidence) const {
  const MeasuredBy by = sources_->memory;
  Total& total = evidence.totals[Metric::memory_peak] = coverage(by, share_->unpolled, last_sample_seconds());
  total.estimate = own_peak_bytes();
  total.lower = surely_held_bytes();
  total.lower_basis = node_->series[Metric::memory_overlap].highest() > 0
                          ? "if its large forked processes share all their pages"
                          : "the most that was sampled";
  if (forgets(by) && share_->memory_bytes > *total.estimate) {
    total.estimate = share_->memory_bytes;
    total.measured_by = MeasuredBy::accounting;
    total.origin = "accounting";
    total.is_pieced_together = true;
  }
  evidence.memory_mark_bytes = {node_->series[Metric::memory_peak_upper].latest(),
                                sources_->absent[Metric::memory_peak_upper]};
  total.upper_basis = {.kernel_marks = !has_glanced(), .glances = has_glanced()};
  if (total.upper) {
    const std::string reason = why_unbounded();
    total.upper = reason.empty() ? evidence.memory_mark_bytes : Absent{reason};
  }
  // A mark that forgotten steps did not reach must not refute what accounting saw of them.
  if (by == MeasuredBy::cgroup && forgets(by) && share_->has_work && evidence.memory_mark_bytes)
    evidence.memory_mark_bytes.raise_to(share_->memory_upper_bytes);
  if (total.upper) total.upper.raise_to(total.estimate);
  // Memory can climb to the limit in the moment between the last sample and the kill.
  const bool may_have_been_killed =
      subject_->job.ran_out_of_memory() &&
      (!node_->saw_the_end || node_->series[Metric::oom_kills].latest().value_or(1) > 0);
  if (const auto limit = sources_->memory_limit_bytes;
      limit && (may_have_been_killed || total.upper.value_or(*limit) >= *limit)) {
    // A kill with the mark at the limit shows that the job got there, even if cache hides that now.
    if (node_->series[Metric::oom_kills].latest() > 0 &&
        evidence.memory_mark_bytes.value_or(0) >= *limit * 0.98 && are_far_apart(*total.estimate, *limit))
      total.estimate = *limit;
    total.upper = *limit;
    total.upper_basis = {.limit = true};
  }
}

Total SampledNode::sampled_part() const {
  const Span seen{*node_->first_time, std::min(held_.end, node_->latest_time)};
  Total total{.coverage = 1, .origin = sampled_->origin, .measured_by = MeasuredBy::cgroup};
  if (seen.start <= held_.start + launch_seconds &&
      pause_seconds_ + (last_time_ >= held_.end && node_->saw_the_end ? 0 : held_.end - seen.end) <=
          last_sample_seconds())
    return total;
  total.coverage = std::clamp((seen.seconds() - pause_seconds_) / std::max(held_.seconds(), 1.0), 0.0, 0.999);
  total.unseen =
      "only " + subject_->spans.describe(seen) + " was sampled" + (pause_seconds_ > 0 ? ", with pauses" : "");
  return total;
}

// The cgroup is at least as old as its oldest process, and as the step that started that.
double SampledNode::reach_time() const {
  constexpr double longest_launch_seconds = 10;
  const auto age = sources_->oldest_process_seconds;
  // Without accounting, nothing tells of ended steps whose processes have left no trace.
  if (sources_->cpu != MeasuredBy::cgroup && !lists_ended_steps()) return *node_->first_time;
  if (has_lasting_step()) return held_.start;
  if (!age) return lists_ended_steps() || subject_->job.nodes.size() < 2 ? held_.start : *node_->first_time;
  const double born = *node_->first_time - *age;
  double time = born;
  for (const Step* step : subject_->spans.steps_on(name_)) {
    const bool still_ran = *age > 0 && step->end_time.value_or(held_.end) >= *node_->first_time;
    if (still_ran && step->start_time > born - longest_launch_seconds)
      time = std::min(time, *step->start_time);
  }
  return time;
}

Unseen SampledNode::unseen(double head_seconds, double tail_seconds) const {
  const Span run = subject_->spans.whole();
  const Span own{reach_time_ - head_seconds, last_time_ + tail_seconds >= held_.end ? run.end : last_time_};
  if (own.start <= run.start && own.end >= run.end) return {};
  std::vector<Span> seen = share_->spans;
  seen.push_back(own);
  return subject_->spans.unseen(name_, std::move(seen));
}

// The last sample stands for the time until the next was due, unless that is most of the run or holds new
// work.
double SampledNode::last_sample_seconds() const {
  for (const Step* step : std::views::reverse(subject_->spans.steps_on(name_))) {
    if (step->spans_job) continue;
    if (step->start_time < last_time_) break;  // they are in the order of their starts
    if (may_have_worked(*step, subject_->job)) return 0;
  }
  return launch_seconds + std::min(sampled_->interval_seconds, node_->latest_time - *node_->first_time);
}

bool SampledNode::idles_after_last_sample() const {
  const auto working = subject_->spans.working(name_);
  return working.empty() || working.back().end + 1 <= node_->latest_time;
}

// Whether one step ran from the first sample to the last, and so kept the cgroup between two samplers.
bool SampledNode::outlasts_pauses() const {
  if (has_lasting_step() && !keeps_only_memory()) return true;
  return std::ranges::any_of(subject_->spans.steps_on(name_), [&](const Step* step) {
    return step->id != "extern" && step->start_time <= node_->first_time &&
           step->end_time.value_or(held_.end) >= node_->latest_time;
  });
}

// A total without figures, that has an upper bound only if nothing at all can have escaped it.
Total SampledNode::coverage(MeasuredBy by, const Unseen& forgotten, double tail_seconds) const {
  const RunSpans& spans = subject_->spans;
  const bool had_processes =
      sources_->oldest_process_seconds > 0 || *node_->first_time <= held_.start + launch_seconds;
  Unseen unseen = strictly_unseen_.seconds > 0
                      ? this->unseen(had_processes ? launch_seconds : 0, tail_seconds)
                      : Unseen();
  const bool lacks_steps = forgets(by) && forgotten.seconds > 0;
  const double pause_seconds = by == MeasuredBy::cgroup && outlasts_pauses() ? 0 : pause_seconds_;
  const double seconds = unseen.seconds + (pause_seconds > tail_seconds ? pause_seconds : 0) +
                         (lacks_steps ? forgotten.seconds : 0);
  if (lacks_steps) unseen.add(forgotten.within);

  Total total{
      .upper = 0, .coverage = spans.coverage(name_, seconds), .origin = sampled_->origin, .measured_by = by};
  if (seconds > 0 || pause_seconds > 0 || strictly_unseen_.seconds > 0 || !has_last_moment_) {
    if (unseen.seconds == 0) unseen = strictly_unseen_;
    std::string part;
    if (unseen.seconds > 0 && unseen.within.start < *node_->first_time) {
      part = "nothing measured what ran from " + spans.describe(unseen.within);
    } else if (pause_seconds > 0) {
      part = "sampling paused for " + format_duration(pause_seconds);
    } else {
      part = "nothing was sampled after " + format_duration(Span{held_.start, last_time_}.seconds());
    }
    total.upper = Absent{part};
    if (total.coverage < 1) total.unseen = std::move(part);
  }
  if (total.coverage < 1 && last_time_ + tail_seconds < held_.end) total.until_time = last_time_;
  if (sampled_->is_recording && lags_behind(subject_->job, node_->latest_time, spans))
    total.until_time = node_->latest_time;
  return total;
}

}  // namespace jobperf::sources
