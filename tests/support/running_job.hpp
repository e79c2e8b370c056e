#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "support/report_of.hpp"

namespace jobperf {

// A job on nodes n1, n2 and so on, of 4 cores and 1000 bytes each, that started at time 0.
struct RunningJob {
  struct Reading {
    double cpu_seconds;
    double memory_bytes;
  };

  explicit RunningJob(int nodes) {
    job.requested = {nodes, 4.0 * nodes, 1000.0 * nodes, 0, 3600};
    for (int number = 1; number <= nodes; ++number)
      job.nodes.push_back({"n" + std::to_string(number), 4, 1000});
  }

  void sample(double time, const std::vector<Reading>& readings) {
    for (size_t index = 0; index < readings.size(); ++index) {
      const std::string& name = job.nodes.at(index).name;
      if (!timeline.nodes().contains(name))
        timeline.begin(
            name, {.cpu = MeasuredBy::cgroup, .memory = MeasuredBy::cgroup, .oldest_process_seconds = time});
      Sample sample{.time = time};
      sample.values[Metric::cpu] = readings[index].cpu_seconds;
      for (const auto metric : {Metric::memory, Metric::memory_peak, Metric::memory_peak_upper}) {
        sample.values[metric] = readings[index].memory_bytes;
      }
      timeline.add(name, sample);
    }
  }

  Report report(double now) const { return report_of(job, {.live = {{job.key(), timeline}}}, now); }

  Job job{.id = "1", .state = "RUNNING", .start_time = 0, .elapsed_seconds = 0};
  Timeline timeline;
};

}  // namespace jobperf
