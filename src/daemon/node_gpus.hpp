#pragma once

#include <functional>
#include <memory>
#include <string>

#include "model/local_job.hpp"
#include "probe/gpu/fleet.hpp"

namespace jobperf::daemon {

// The node's GPUs. They are listed again when a job names an unknown one, since the driver may load late and
// MIG instances change.
class NodeGpus {
 public:
  // `names_file` tells the hooks what dcgm-exporter calls each UUID.
  NodeGpus(std::string names_file, std::function<void()> while_waiting);

  // Loads the drivers now, so that the first job with a GPU need not wait for them.
  void start_drivers();
  std::shared_ptr<probe::GpuFleet> fleet_for(const LocalJob& job);

 private:
  void discover(double patience_seconds);
  void write_names();

  std::string names_file_;
  std::string names_;
  probe::GpuReadOptions options_;
  std::shared_ptr<probe::GpuFleet> fleet_;
  double next_discovery_time_ = 0;
};

}  // namespace jobperf::daemon
