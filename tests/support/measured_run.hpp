#pragma once

#include <string>

#include "analysis/findings.hpp"
#include "model/units.hpp"
#include "support/report_of.hpp"

namespace jobperf {

// A job on one node that kept its cores busy, and was recorded from start to end unless only accounting saw
// it.
struct MeasuredRun {
  std::string id = "1";
  std::string name = "align";
  std::string state = "COMPLETED";
  double peak_bytes = gib;
  double seconds = 600;
  double asked_bytes = 8 * gib;
  double asked_seconds = 86400;
  double cores = 1;
  double busy_share = 1;
  double start_time = 0;
  bool is_recorded = true;

  Report report() const {
    Job job{.id = id, .raw_id = id, .engine = "slurm", .name = name, .state = state};
    job.submit_time = job.start_time = start_time;
    job.elapsed_seconds = seconds;
    job.observed_time = start_time + seconds;
    if (job.has_ended()) job.end_time = job.observed_time;
    job.requested = {1, cores, asked_bytes, 0, asked_seconds};
    job.nodes = {{"n1", cores, asked_bytes}};
    const double cpu_seconds = seconds * cores * busy_share;
    Seen seen{.interval_seconds = seconds};
    if (is_recorded) {
      Timeline& timeline = seen.live[job.key()];
      timeline.begin("n1", {"cgroup v2", MeasuredBy::cgroup, MeasuredBy::cgroup});
      for (const double part : {0, 1}) {
        Sample sample{.time = start_time + (seconds * part)};
        sample.values[Metric::cpu] = cpu_seconds * part;
        for (const Metric metric : {Metric::memory, Metric::memory_peak, Metric::memory_peak_upper})
          sample.values[metric] = peak_bytes * part;
        sample.last = job.has_ended() && part == 1;
        timeline.add("n1", sample);
      }
    } else {
      job.steps = {{.id = "batch",
                    .nodes = std::make_shared<std::vector<std::string>>(job.node_names()),
                    .spans_job = true,
                    .end_time = job.end_time,
                    .cpu_seconds = cpu_seconds,
                    .memory_peak_bytes = peak_bytes,
                    .largest_task_bytes = peak_bytes}};
    }
    Report built = report_of(job, std::move(seen), job.observed_time);
    add_findings(built, {});
    return built;
  }
};

}  // namespace jobperf
