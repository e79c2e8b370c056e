#include "analysis/memory_sweep.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace jobperf {

Figure sweep_memory(const std::vector<Step>& steps, const StepBytes& bytes_of) {
  constexpr double for_ever = std::numeric_limits<double>::infinity();
  struct Span {
    double start;
    double end;
    double bytes;
  };
  Figure peak;
  std::vector<Span> spans;
  for (const auto& step : steps) {
    const Figure bytes = bytes_of(step);
    peak.raise_to(bytes);
    if (!bytes) continue;
    spans.push_back(step.spans_job
                        ? Span{-for_ever, for_ever, *bytes}
                        : Span{step.start_time.value_or(for_ever), step.end_time.value_or(for_ever), *bytes});
  }

  // Times are whole seconds. The order of starting settles ties, so a step with start = end still counts,
  // beside those that began before it and go on.
  std::ranges::stable_sort(spans, {}, &Span::start);
  std::multimap<double, double> running;
  double sum = 0;
  for (const auto& span : spans) {
    while (!running.empty() && running.begin()->first <= span.start && running.begin()->first != for_ever) {
      sum -= running.begin()->second;
      running.erase(running.begin());
    }
    running.emplace(span.end, span.bytes);
    sum += span.bytes;
    peak.raise_to(sum);
  }
  return peak;
}

Figure step_peak(const Step& step) {
  return step.memory_peak_bytes;
}

Figure largest_task_times_tasks(const Step& step) {
  return step.largest_task_bytes ? Figure(*step.largest_task_bytes * step.tasks) : step.largest_task_bytes;
}

}  // namespace jobperf
