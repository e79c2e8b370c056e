#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "probe/gpu/device.hpp"

namespace jobperf::probe {

enum class Owner : std::uint8_t {
  job,
  stranger,
  unseen,       // no such process is visible: it has ended, or is hidden from us
  untraceable,  // the same, where the driver's pids are not those of our PID namespace
  mps_server,   // works for its clients, which are listed themselves
};

struct KnownProcess {
  Owner owner = Owner::unseen;
  std::string name;
};

using KnownProcesses = std::map<int, KnownProcess>;

// Tells the job's part of one device from the device's totals.
class JobShare {
 public:
  // An allocated device is all the job's, idle power too, unless a stranger turns up on it.
  explicit JobShare(bool is_allocated) : is_allocated_(is_allocated) {}

  GpuSample attribute(const GpuIdentity& identity, const GpuReading& reading,
                      const KnownProcesses& processes);

 private:
  void add_energy(const Figure& fraction, GpuSample& sample);

  bool is_allocated_;
  std::optional<double> last_counter_;
  double card_joules_ = 0;
  double job_joules_ = 0;
};

}  // namespace jobperf::probe
