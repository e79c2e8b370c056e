#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace jobperf {

// What one node did between two of its samples.
struct NodeStretch {
  double start_time = 0;
  double end_time = 0;
  double cpu_seconds = 0;
  double io_bytes = 0;
  double memory_bytes = 0;
  double gpus = 0;  // whose utilisation is known
  double gpu_percent_sum = 0;
};

// The whole job in one short part of its run.
struct Bucket {
  double start_time = 0;
  double end_time = 0;
  double cores = 0;
  double io_bytes = 0;
  double memory_bytes = 0;
  double fullest_node_bytes = 0;
  std::optional<double> gpu_percent;
};

// The outline of a job over time, in constant memory: its parts grow longer as the job does.
class Profile {
 public:
  void add(const NodeStretch& stretch);
  // Without those in which some of the nodes were not heard.
  std::vector<Bucket> buckets(size_t nodes) const;

  // For storing it, and for nothing else. All but the fullest node's memory are sums over nodes and time.
  struct Part {
    double node_seconds = 0;
    double cpu_seconds = 0;
    double io_bytes = 0;
    double memory_byte_seconds = 0;
    double fullest_node_bytes = 0;
    double gpu_seconds = 0;
    double gpu_percent_seconds = 0;
  };
  struct State {
    double start_time = 0;
    double part_seconds = 0.25;
    std::vector<Part> parts;
  } state;

 private:
  void halve();
};

}  // namespace jobperf
