#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/history.hpp"
#include "model/job.hpp"
#include "model/run_spans.hpp"
#include "model/timeline.hpp"
#include "model/total.hpp"
#include "model/verdict.hpp"

namespace jobperf {

// Of one GPU, or of all of a job's.
struct GpuTotals {
  Total utilization_mean_percent;
  Total utilization_peak_percent;
  Total memory_peak_bytes;  // of several, each one's own peak added up
  Total energy_joules;
};

struct GpuReport {
  GpuSample latest;
  std::string label;  // where the UUID is not known
  GpuTotals totals;
  Level tone = Level::unknown;
};

// What one source saw of one attempt on one node.
struct NodeEvidence {
  NodeAllocation allocation;
  NodeStatus status = NodeStatus::ok;
  std::string reason;  // why it lacks what it lacks
  std::string method;  // "cgroup v2", say
  Totals totals;
  Listing<GpuReport> gpus;
  // Totals reach back before the first sample. Means and phases cover only this share of the run.
  double sampled_coverage = 0;
  std::optional<double> sample_time;           // the latest, of a source that has the samples themselves
  Figure memory_mark_bytes;                    // the high-water mark when it was last read
  std::shared_ptr<const NodeTimeline> series;  // null where it kept only totals
};

struct RecordingFacts {
  double samples = 0;
  double interval_seconds = 0;
  double first_time = 0;
  double last_time = 0;
  std::shared_ptr<const History> history;  // null for an array or a heterogeneous job as a whole
  bool is_the_sites = false;               // the site kept it, at a coarse rate, and nobody recorded the job
};

// Who could have changed a figure since it was measured. The later, the less it can be relied on.
enum class Custody : std::uint8_t { nobody, reader, jobs_owner };

// What one source saw of one attempt. It never depends on what another source saw.
struct Evidence {
  std::string origin;
  std::string credit;  // what a note calls it, where the figures for each node are its own
  std::vector<NodeEvidence> nodes;
  // Of all nodes together, where it knows more than their sums.
  Totals totals;
  GpuTotals gpus;
  // Only of a source that has the samples themselves.
  std::optional<double> first_time;
  double last_time = 0;
  std::vector<Bucket> profile;
  std::optional<RecordingFacts> recording;

  std::vector<std::string> notes;  // for a report that has rows of this source
  Figure busiest_cores;            // of a source without samples: each node's busiest stretch, added up
  Custody custody = Custody::nobody;
};

// The attempt that sources are asked about.
struct Subject {
  const Job& job;
  const Job& latest;  // the job's last attempt, which lists the earlier ones
  const RunSpans& spans;
  double now = 0;
};

// Gives what all the sources saw of it.
using Gather = std::function<std::vector<Evidence>(const Subject&)>;

}  // namespace jobperf
