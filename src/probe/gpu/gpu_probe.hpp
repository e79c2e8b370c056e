#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/sample.hpp"
#include "model/sampler_options.hpp"
#include "os/background_call.hpp"
#include "probe/gpu/device.hpp"
#include "probe/gpu/job_share.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {

// Measures the job's GPUs on this node. Drivers are called on threads of their own, one for each device,
// so one that hangs costs only that device's figures.
class GpuProbe {
 public:
  // Scans the job's processes anew.
  using ListJob = std::function<std::vector<int>()>;

  // It touches no driver before the first sample. `root` goes before /proc, /sys and /dev.
  GpuProbe(GpuScope scope, const std::string& root) : scope_(std::move(scope)), root_(root), procfs_(root) {}

  // Waits for the driver to start until it has taken `patience_seconds`.
  void add_to(Sample& sample, double patience_seconds, const ListJob& list_job);

 private:
  struct Inventories {
    GpuInventory nvidia;
    GpuInventory amd;
  };

  struct Watched {
    Watched(const std::shared_ptr<GpuDevice>& device, bool chosen, Claim claim);

    GpuIdentity identity;
    bool is_chosen;
    bool has_had_job = false;
    std::shared_ptr<std::atomic<GpuDetail>> detail = std::make_shared<std::atomic<GpuDetail>>();
    os::BackgroundCall<GpuReading> reader;
    GpuReading reading;
    JobShare share;
  };

  bool start(double patience_seconds, const ListJob& list_job);
  void watch(const GpuInventory& inventory, const char* variable, const ListJob& list_job);
  void read_devices();
  void identify_users(const ListJob& list_job);
  void follow_the_job();
  size_t chosen_count() const;
  std::string problem() const;

  GpuScope scope_;
  std::string root_;
  Procfs procfs_;
  std::optional<os::BackgroundCall<Inventories>> discovery_;
  std::optional<std::string> discovery_problem_;  // set once the devices are known
  std::list<Watched> devices_;
  size_t expected_count_ = 0;
  KnownProcesses processes_;
  double next_read_time_ = 0;
};

}  // namespace jobperf::probe
