#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "model/daemon_report.hpp"

namespace jobperf::daemon {

// Nothing can be delivered for now. Any other exception concerns one item.
class Unreachable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An item cannot be delivered because of its owner, such as for a full quota. The destination works.
class Refused : public std::runtime_error {
 public:
  Refused(const std::string& cause, bool staff_must_act)
      : std::runtime_error(cause), needs_staff(staff_must_act) {}

  bool needs_staff;
};

// Where reports go. Any call may hang.
class Destination {
 public:
  Destination() = default;
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  virtual ~Destination() = default;

  // Each round of deliveries begins with open() and ends with close().
  virtual void open() = 0;
  virtual void close() = 0;
  // An item that has arrived before is left as it is.
  virtual void deliver(const std::vector<DaemonReport>& item) = 0;
};

}  // namespace jobperf::daemon
