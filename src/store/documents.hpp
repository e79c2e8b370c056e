#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.hpp"
#include "model/timeline.hpp"

// All but samples is stored as a document: compressed CBOR with named fields. Readers skip unknown fields.
namespace jobperf::store {

struct JournalHeader {
  std::string writer;  // a process token
  double interval_seconds = 0;
  std::vector<std::string> node_metrics;  // in the order of a sample's values
  std::vector<std::string> gpu_metrics;
};

// What seldom changes about a sample's GPUs: everything but their figures.
struct GpuLabels {
  std::vector<GpuSample> gpus;
  std::string problem;

  bool operator==(const GpuLabels&) const = default;
};

struct ProcessList {
  double time = 0;
  std::vector<Process> processes;
};

// What has been folded of a segment so far, from which the next fold continues.
struct SegmentState {
  Timeline timeline;
  std::map<std::string, GpuLabels> labels;  // by node
};

// For the types above, Job, std::vector<Step>, and each NodeEvent but Sample.
template <class Value>
std::string to_document(const Value& value);
// Throws Damaged.
template <class Value>
Value from_document(std::string_view stored);

}  // namespace jobperf::store
