#include <algorithm>

#include "model/steps.hpp"
#include "support/property.hpp"

namespace jobperf {
namespace {

constexpr int last_second = 12;

// So few seconds that many steps begin as another ends. Some have not ended, span the job, or have no figure.
std::vector<Step> any_steps(int shortest_seconds) {
  std::vector<Step> steps(static_cast<size_t>(any_between(0, 10)));
  for (auto& step : steps) {
    step.start_time = any_between(0, last_second);
    if (any_between(0, 5) > 0) step.end_time = *step.start_time + any_between(shortest_seconds, 4);
    if (any_between(0, 5) > 0) step.memory_peak_bytes = any_between(1, 1000);
    step.spans_job = any_between(0, 7) == 0;
  }
  std::ranges::stable_sort(steps, {}, &Step::start_time);
  return steps;
}

// Second by second, with each step lasting that much longer.
double busiest_second(const std::vector<Step>& steps, double extra_seconds) {
  double peak = 0;
  for (int second = 0; second <= last_second; ++second) {
    double sum = 0;
    for (const auto& step : steps) {
      const bool runs = step.start_time <= second && second < step.end_time.value_or(1e9) + extra_seconds;
      if (runs || step.spans_job) sum += step.memory_peak_bytes.value_or(0);
    }
    peak = std::max(peak, sum);
  }
  return peak;
}

TEST(MemorySweepAlways, FindsTheBusiestSecond) {
  expect_always([] {
    const auto steps = any_steps(1);
    const Figure peak = sweep_memory(list_of(steps), step_peak);
    RC_ASSERT(peak.value_or(0) == busiest_second(steps, 0));
    RC_ASSERT(bool{peak} ==
              std::ranges::any_of(steps, [](const Step& step) { return bool{step_peak(step)}; }));
  });
}

TEST(MemorySweepAlways, CountsAStepThatTookNoSecond) {
  expect_always([] {
    const auto steps = any_steps(0);
    const double peak = sweep_memory(list_of(steps), step_peak).value_or(0);
    for (const auto& step : steps) RC_ASSERT(peak >= step.memory_peak_bytes.value_or(0));
    RC_ASSERT(peak >= busiest_second(steps, 0));
    RC_ASSERT(peak <= busiest_second(steps, 1));
  });
}

}  // namespace
}  // namespace jobperf
