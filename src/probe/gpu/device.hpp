#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/gpu.hpp"
#include "model/gpu_health.hpp"

namespace jobperf::probe {

struct GpuIdentity {
  std::string uuid;
  std::string model;
  int index = 0;  // of its card, in the order in which the vendor's runtime counts them
  bool is_mig = false;
  std::string old_name;      // of a MIG instance before driver 470: MIG-GPU-<card's uuid>/<gi>/<ci>
  bool is_reachable = true;  // otherwise its UUID is not known
  std::optional<int> number;
  std::optional<int> module;  // of a die that shares its power meter with another, which has the same
};

// A process on a card, which may belong to anyone.
struct GpuUser {
  int pid = 0;
  Figure memory_bytes;
  Figure utilization_percent;
  Figure memory_utilization_percent;
  bool only_draws = false;  // a display server, say
};

struct GpuReading {
  std::string problem;
  PerGpuMetric<Figure> values;  // the whole card's; its energy counter may start anywhere
  Listing<std::string> throttle_reasons;
  Listing<GpuUser> users;
  std::optional<GpuHealth> health;  // with GpuDetail::everything, if the vendor has any

  static GpuReading failed(const std::string& problem) {
    return {problem, all_absent(problem), {{}, problem}, {{}, problem}};
  }
};

inline constexpr const char* driver_hangs = "a call to the GPU driver has not returned";

enum class GpuDetail : std::uint8_t { users_only, card, card_and_each_user, everything };

// A card or a MIG instance. Reading it may hang.
class GpuDevice {
 public:
  explicit GpuDevice(GpuIdentity identity) : identity_(std::move(identity)) {}
  GpuDevice(const GpuDevice&) = delete;
  GpuDevice& operator=(const GpuDevice&) = delete;
  virtual ~GpuDevice() = default;

  const GpuIdentity& identity() const { return identity_; }
  virtual GpuReading read(GpuDetail detail) = 0;

 private:
  GpuIdentity identity_;
};

// The devices that this process may use. Without a driver, there are none and no problem.
struct GpuInventory {
  std::vector<std::shared_ptr<GpuDevice>> devices;
  std::string problem;
};

GpuInventory find_nvidia_gpus();
// `root` goes before /sys and /dev.
GpuInventory find_amd_gpus(const std::string& root);

// For cards that count no energy themselves.
class PowerIntegral {
 public:
  Figure add(double time, const Figure& watts) {
    if (!watts) return watts;
    if (watts_) joules_ += (*watts + *watts_) / 2 * (time - time_);
    watts_ = watts;
    time_ = time;
    return joules_;
  }

 private:
  Figure watts_;
  double time_ = 0;
  double joules_ = 0;
};

}  // namespace jobperf::probe
