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
  using DetailRequest = std::shared_ptr<GpuDetail>;

  GpuReader(std::shared_ptr<GpuDevice> device, GpuReadOptions options)
      : device_(std::move(device)), options_(std::move(options)) {}

  const GpuIdentity& identity() const { return device_->identity(); }
  // The request lasts as long as the caller keeps the result, through which it can also be changed.
  DetailRequest request_detail(GpuDetail detail);
  // Starts a read, unless the device has just been read in enough detail.
  void start();
  const GpuReading& await();
  const GpuReading& latest() const { return latest_; }

 private:
  std::shared_ptr<GpuDevice> device_;
  GpuReadOptions options_;
  std::vector<std::weak_ptr<GpuDetail>> requests_;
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

  // Waits until the drivers have had `patience_seconds` to start. Null if they are still starting.
  const Vendors* vendors(double patience_seconds);
  // The readers of both vendors, or none while the drivers are starting.
  std::vector<std::shared_ptr<GpuReader>> readers();

 private:
  std::string root_;
  GpuReadOptions options_;
  std::optional<os::BackgroundCall<std::pair<GpuInventory, GpuInventory>>> discovery_;
  std::optional<Vendors> vendors_;
};

}  // namespace jobperf::probe
