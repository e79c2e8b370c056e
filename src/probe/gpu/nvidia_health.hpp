#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/gpu_health.hpp"
#include "probe/gpu/nvml.hpp"

namespace jobperf::probe {

// A card's errors and slowdowns. The driver keeps no XID errors, so they count from the first read.
class NvidiaHealth {
 public:
  NvidiaHealth(std::shared_ptr<const nvml::Library> nvml, nvml::Device card,
               std::optional<unsigned> mig_instance);

  GpuHealth read();

 private:
  void read_slowdowns(GpuEvents& events) const;
  Figure count_xid_errors();

  std::shared_ptr<const nvml::Library> nvml_;
  nvml::Device card_;
  std::optional<unsigned> mig_instance_;
  std::optional<nvml::Status> listening_;
  nvml::EventSet events_ = nullptr;
  double xid_count_ = 0;
  std::vector<XidError> xid_errors_;
};

}  // namespace jobperf::probe
