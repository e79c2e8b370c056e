#pragma once

#include <memory>
#include <optional>

#include "model/gpu.hpp"
#include "probe/gpu/nvml.hpp"

namespace jobperf::probe {

// The performance counters of Hopper and later, which NVML calls GPM. Figures cover the time between two
// reads.
class NvidiaActivity {
 public:
  NvidiaActivity(std::shared_ptr<const nvml::Library> nvml, nvml::Device card,
                 std::optional<unsigned> mig_instance);

  // For a MIG instance this includes its utilisation, which has no other source.
  void read(PerGpuMetric<Figure>& values);

 private:
  // Why there are no figures; empty if there are.
  std::string take_sample();

  std::shared_ptr<const nvml::Library> nvml_;
  nvml::Device card_;
  std::optional<unsigned> mig_instance_;
  std::optional<std::string> unusable_;
  std::unique_ptr<nvml::GpmMetrics> request_;
  bool has_earlier_ = false;
};

}  // namespace jobperf::probe
