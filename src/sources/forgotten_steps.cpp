#include "sources/forgotten_steps.hpp"

#include <map>

namespace jobperf::sources {
namespace {

// Accounting runs a few seconds behind, so it may now know more of them than it did at the first sample.
StepList steps_before(const Timeline& timeline, const Job& job) {
  std::map<std::string_view, const Step*> known_then;
  for (const auto& step : timeline.earlier_steps()) known_then[step.id] = &step;
  StepList steps;
  for (const auto& step : job.steps) {
    if (!step.end_time) continue;
    const bool had_ended = *step.end_time + 1 <= timeline.first_time() && !step.spans_job;
    if (known_then.erase(step.id) > 0 || had_ended) steps.push_back(&step);
  }
  for (const auto& step : timeline.earlier_steps()) {
    if (known_then.contains(step.id)) steps.push_back(&step);
  }
  return steps;
}

}  // namespace

ForgottenSteps::ForgottenSteps(const Timeline& timeline, const Job& job, const RunSpans& spans)
    : steps_(steps_before(timeline, job)), by_node_(steps_) {
  for (const StepList& group : by_node_.groups()) {
    Share& share = shares_.emplace_back();
    for (const Step* step : group) {
      share.cpu_seconds += step->cpu_seconds.value_or(0) / step->node_count();
      share.read_bytes += step->read_bytes.value_or(0) / step->node_count();
      share.written_bytes += step->written_bytes.value_or(0) / step->node_count();
      share.has_work = share.has_work || may_have_worked(*step, job);
      const Span span = share.spans.emplace_back(span_of(*step, spans.whole()));
      if (lost_its_usage(*step, job)) share.uncounted.add(span);
      if (lost_its_usage(*step, job) || ran_between_polls(*step, job)) share.unpolled.add(span);
    }
    share.spans = joined(std::move(share.spans));
    const auto even_share = [](const Step& step) { return ratio(step.memory_peak_bytes, step.node_count()); };
    share.memory_bytes = sweep_memory(group, even_share).value_or(0);
    share.memory_upper_bytes = sweep_memory(group, busiest_node_share).value_or(0);
  }
}

}  // namespace jobperf::sources
