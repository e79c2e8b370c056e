#include "model/sketch.hpp"

#include <algorithm>

namespace jobperf {
namespace {

// The last part is filled only up to `filled_seconds`, and weighs less.
void halve(Sketch::Keep keep, double filled_seconds, Sketch& sketch) {
  std::vector<std::optional<double>> merged;
  for (size_t index = 0; index < sketch.points.size(); index += 2) {
    const auto first = sketch.points[index];
    const auto second = index + 1 < sketch.points.size() ? sketch.points[index + 1] : std::nullopt;
    if (!first || !second || keep == Sketch::Keep::highest) {
      merged.push_back(std::max(first, second));
      continue;
    }
    const double weight =
        std::clamp((filled_seconds / sketch.step_seconds) - static_cast<double>(index + 1), 0.0, 1.0);
    merged.emplace_back((*first + (*second * weight)) / (1 + weight));
  }
  sketch.points = std::move(merged);
  sketch.step_seconds *= 2;
}

}  // namespace

void Sketch::add(Keep keep, double from, double to, double value, double first_step_seconds) {
  from = std::max(from, 0.0);
  if (to <= from) return;
  if (step_seconds <= 0) step_seconds = first_step_seconds;
  while (to > step_seconds * most_points) halve(keep, from, *this);
  for (auto index = static_cast<size_t>(from / step_seconds); static_cast<double>(index) * step_seconds < to;
       ++index) {
    if (index >= points.size()) points.resize(index + 1);
    const double start = static_cast<double>(index) * step_seconds;
    const double earlier_share = std::max(from - start, 0.0) / std::min(to - start, step_seconds);
    const double earlier = points[index].value_or(value);
    points[index] =
        keep == Keep::highest ? std::max(earlier, value) : value + ((earlier - value) * earlier_share);
  }
}

std::optional<double> Sketch::at(double seconds) const {
  if (seconds < 0 || seconds >= step_seconds * static_cast<double>(points.size())) return std::nullopt;
  return points[std::min(static_cast<size_t>(seconds / step_seconds), points.size() - 1)];
}

}  // namespace jobperf
