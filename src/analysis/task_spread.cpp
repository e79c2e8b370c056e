#include "analysis/task_spread.hpp"

#include <algorithm>
#include <cmath>

#include "model/units.hpp"

namespace jobperf {
namespace {

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

// An outlier lies far from the median by the measure of the others' own scatter, and by `least_gap`. No
// range is narrower than a tenth of that.
template <class FigureOf>
TaskSpread spread_of(const Report& array, double least_gap, const FigureOf& figure_of) {
  constexpr double most_ranges = 8;
  constexpr size_t fewest_to_compare = 5;
  constexpr double far_deviations = 6;
  std::vector<const Report*> tasks;
  std::vector<double> values;
  for (const auto& task : array.parts) {
    if (const Figure figure = figure_of(task)) {
      tasks.push_back(&task);
      values.push_back(*figure);
    }
  }
  if (values.empty()) return {};
  TaskSpread spread{values.size(), std::ranges::min(values), median_of(values), std::ranges::max(values)};
  const double width = spread.highest - spread.lowest;
  const auto ranges = static_cast<size_t>(std::clamp(width / least_gap * 10, 1.0, most_ranges));
  spread.counts.resize(ranges);
  for (double& value : values) {
    ++spread.counts[width > 0 ? std::min(static_cast<size_t>((value - spread.lowest) / width *
                                                             static_cast<double>(ranges)),
                                         ranges - 1)
                              : 0];
    value = std::abs(value - spread.median);
  }
  if (values.size() < fewest_to_compare) return spread;

  const double far = std::max({median_of(values) * far_deviations, spread.median / 2, least_gap});
  const auto distance = [&](const Report* task) { return std::abs(*figure_of(*task) - spread.median); };
  std::ranges::copy_if(tasks, std::back_inserter(spread.outliers),
                       [&](const Report* task) { return distance(task) > far; });
  std::ranges::stable_sort(spread.outliers, std::greater(), distance);
  return spread;
}

}  // namespace

TaskSpreads spreads_of(const Report& array) {
  const auto time = [](const Report& task) {
    return task.job.has_ended() ? task.used.walltime_seconds : Figure();
  };
  return {spread_of(array, 10, time),
          spread_of(
              array, 10,
              [](const Report& task) { return task.used.cpu().is_whole() ? task.efficiency.cpu : Figure(); }),
          spread_of(array, 32 * mib, [](const Report& task) {
            const Total& peak = task.used.memory_peak();
            return peak.is_whole() ? peak.estimate : Figure();
          })};
}

}  // namespace jobperf
