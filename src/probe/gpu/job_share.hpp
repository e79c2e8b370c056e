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
  unconfirmed,  // a stranger that is to be looked at once more
  unseen,       // no such process is visible: it has ended
  untraceable,  // the same, where the driver's pids are not those of our PID namespace
  mps_server,   // works for its clients, which are listed themselves
};

struct KnownProcess {
  Owner owner = Owner::unseen;
  std::string name;
};

using KnownProcesses = std::map<int, KnownProcess>;

enum class Claim : std::uint8_t {
  certain,  // all of the device is the job's: idle power, and processes that a container daemon started
  guessed,  // the same, unless a stranger turns up on it
  shared,
};

// Works out the job's share of one device from the device's totals.
class JobShare {
 public:
  explicit JobShare(Claim claim) : claim_(claim) {}

  GpuSample attribute(const GpuIdentity& identity, const GpuReading& reading, const KnownProcesses& processes,
                      bool job_has_ended = false);

 private:
  void add_energy(const Figure& fraction, GpuSample& sample);

  Claim claim_;
  Figure last_fraction_;
  std::string why_undivided_;
  double undivided_joules_ = 0;
  std::optional<double> last_counter_;
  double card_joules_ = 0;
  double job_joules_ = 0;
};

}  // namespace jobperf::probe
