#pragma once

#include <map>
#include <string>

#include "daemon/delivery_worker.hpp"

namespace jobperf::daemon {

// Logs a failure to deliver, and runs the administrator's command when it begins, every hour while it lasts,
// and when it ends.
class Alerts {
 public:
  Alerts(std::string command, std::string node) : command_(std::move(command)), node_(std::move(node)) {}

  void update(const DeliveryStatus& status);

 private:
  struct Alerted {
    bool is_failing = false;
    bool is_unreachable = false;
    double next_refusal_time = 0;
    double next_failure_time = 0;
    double next_loss_time = 0;
    double dropped = 0;
  };

  void raise(const char* state, const std::string& destination, const std::string& message) const;

  std::string command_;
  std::string node_;
  std::map<std::string, Alerted> alerted_;
};

}  // namespace jobperf::daemon
