#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/background_call.hpp"
#include "probe/gpu/device.hpp"

namespace jobperf::probe {

struct GpuReadOptions {
  GpuDetail least_card_detail = GpuDetail::card;
  std::function<void()> meanwhile;  // called every few milliseconds while a driver is waited for
};

// Reads one device on a thread of its own, so one that hangs costs only its own figures. However many jobs
// ask at one time, it is read once.
class GpuReader {
 public:
  using Wish = std::shared_ptr<GpuDetail>;

  GpuReader(std::shared_ptr<GpuDevice> device, GpuReadOptions options)
      : device_(std::move(device)), options_(std::move(options)) {}

  const GpuIdentity& identity() const { return device_->identity(); }
  // It holds, and may be changed, for as long as it is kept.
  Wish wish_for(GpuDetail detail);
  // Does nothing where it has just been read, in as much detail as is wished now.
  void start();
  const GpuReading& await();
  const GpuReading& latest() const { return latest_; }

 private:
  std::shared_ptr<GpuDevice> device_;
  GpuReadOptions options_;
  std::vector<std::weak_ptr<GpuDetail>> wishes_;
  std::shared_ptr<std::atomic<GpuDetail>> detail_ = std::make_shared<std::atomic<GpuDetail>>();
  std::optional<os::BackgroundCall<GpuReading>> call_;
  double next_read_time_ = 0;
  GpuReading latest_;
};

struct GpuVendor {
  std::vector<std::shared_ptr<GpuReader>> readers;
  std::string problem;
};

// The GPUs that this process can see. It touches no driver before it is asked for them.
class GpuFleet {
 public:
  struct Vendors {
    GpuVendor nvidia;
    GpuVendor amd;
  };

  // `root` goes before /sys and /dev.
  explicit GpuFleet(std::string root, GpuReadOptions options = {})
      : root_(std::move(root)), options_(std::move(options)) {}

  // Null while the drivers are starting, for which it waits until they have taken `patience_seconds`.
  const Vendors* vendors(double patience_seconds);
  // Of both vendors; none while the drivers are starting.
  std::vector<std::shared_ptr<GpuReader>> readers();

 private:
  std::string root_;
  GpuReadOptions options_;
  std::optional<os::BackgroundCall<std::pair<GpuInventory, GpuInventory>>> discovery_;
  std::optional<Vendors> vendors_;
};

}  // namespace jobperf::probe
