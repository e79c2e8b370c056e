#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/sample.hpp"
#include "model/sampler_options.hpp"
#include "probe/gpu/fleet.hpp"
#include "probe/gpu/job_share.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {

// Finds which of a node's GPUs are a job's, and measures its share of them.
class GpuProbe {
 public:
  // Scans the job's processes anew.
  using ListJob = std::function<std::vector<int>()>;

  // For a probe inside the job. It calls no driver before the first sample. `root` goes before /proc, /sys
  // and /dev.
  GpuProbe(GpuScope scope, const std::string& root)
      : scope_(std::move(scope)), root_(root), procfs_(root), fleet_(std::make_shared<GpuFleet>(root)) {}
  // For a probe outside the job. `assigned` has node-wide indices or UUIDs. Other jobs may have the same
  // cards.
  GpuProbe(int count, std::string assigned, std::shared_ptr<GpuFleet> fleet)
      : scope_{GpuUse::allocated, count}, assigned_(std::move(assigned)), fleet_(std::move(fleet)) {}

  // Waits for the driver to start until it has taken `patience_seconds`.
  void add_to(Sample& sample, double patience_seconds, const ListJob& list_job);
  // The reader of one of the latest sample's GPUs.
  const GpuReader& reader_of(const GpuSample& gpu) const;

 private:
  struct Watched {
    Watched(std::shared_ptr<GpuReader> device, bool chosen, Claim claim, bool in_pid_namespace);

    std::shared_ptr<GpuReader> reader;
    GpuReader::DetailRequest detail;
    bool is_chosen;
    bool has_had_job = false;
    JobShare share;
  };

  bool start(double patience_seconds, const ListJob& list_job);
  std::optional<std::string> visible_devices(size_t present, const char* variable,
                                             const ListJob& list_job) const;
  void watch(const GpuVendor& vendor, const char* variable, const ListJob& list_job);
  void identify_users(const ListJob& list_job);
  void follow_the_job();
  DieUse use_of_other_die(const Watched& die) const;
  size_t chosen_count() const;
  std::string problem() const;

  GpuScope scope_;
  std::optional<std::string> assigned_;
  std::string root_;
  Procfs procfs_;
  std::shared_ptr<GpuFleet> fleet_;
  std::optional<std::string> discovery_problem_;  // set once the devices are known
  std::list<Watched> devices_;
  size_t expected_count_ = 0;
  KnownProcesses processes_;
  std::vector<int> new_strangers_;
};

}  // namespace jobperf::probe
