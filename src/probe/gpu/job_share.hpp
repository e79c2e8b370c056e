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
  certain,   // all of the device is the job's: idle power, and processes that a container daemon started
  guessed,   // the same, unless a stranger turns up on it
  assigned,  // as if guessed, but the scheduler named the card; the job may have only a shard of it
  shared,
};

// Who uses one of a module's two dies, which have one power meter.
enum class DieUse : std::uint8_t { nobody, job, others, both_or_unknown, not_held };

// Works out the job's share of one device from the device's totals.
class JobShare {
 public:
  // In a PID namespace, NVIDIA's driver lists only the processes that are inside it.
  explicit JobShare(Claim claim, bool in_pid_namespace = false)
      : claim_(claim), in_pid_namespace_(in_pid_namespace) {}

  DieUse use_of(const GpuReading& reading, const KnownProcesses& processes) const;
  // `other_die` counts only for a die of a module.
  GpuSample attribute(const GpuIdentity& identity, const GpuReading& reading, const KnownProcesses& processes,
                      bool job_has_ended = false, DieUse other_die = DieUse::not_held);

 private:
  void add_energy(const Figure& fraction, GpuSample& sample);
  void leave_out_the_other_die(bool is_held, GpuSample& sample);

  Claim claim_;
  bool in_pid_namespace_;
  bool has_held_the_module_ = false;
  Figure last_fraction_;
  std::string why_undivided_;
  double undivided_joules_ = 0;
  std::optional<double> last_counter_;
  double card_joules_ = 0;
  double job_joules_ = 0;
};

}  // namespace jobperf::probe
