#pragma once

#include <list>
#include <string>
#include <vector>

#include "daemon/delivery_worker.hpp"
#include "daemon/tracked_job.hpp"

// The two parts of /metrics. docs/prometheus.md lists them.
namespace jobperf::daemon {

std::string job_metrics(const std::list<TrackedJob>& jobs);

struct ServiceStatus {
  std::string node;
  double jobs = 0;
  double last_sample_time = 0;
  std::vector<DeliveryStatus> deliveries;
  double stuck_calls = 0;
  double unreadable_files = 0;
};

// This also reads the node's network traffic.
std::string node_metrics(const ServiceStatus& status);

}  // namespace jobperf::daemon
