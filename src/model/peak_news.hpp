#pragma once

#include <algorithm>

#include "model/sample.hpp"

namespace jobperf {

// A sampler tells of a new memory peak at once, since it may be killed before its next sample. Such news has
// only high-water marks, and is no row of the timeline.
inline bool is_peak_news(const Sample& sample) {
  const auto fits = [&](const auto& info) {
    return info.kind == MetricKind::high_water || !sample.values[info.metric];
  };
  return std::ranges::all_of(metric_table, fits) && sample.values[Metric::memory_peak] && !sample.last &&
         sample.gpus.empty();
}

}  // namespace jobperf
