#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "probe/gpu/device.hpp"

namespace jobperf::probe {

struct GpuSelection {
  std::set<size_t> chosen;
  bool is_certain = true;  // if false, the GPUs that the job's processes use will decide
};

// Which of one vendor's devices are the job's. `visible` is a list such as CUDA_VISIBLE_DEVICES, if it is
// set, and `count` is how many the job holds on this node, or 0 if that is not known.
GpuSelection select_gpus(const std::vector<GpuIdentity>& devices, const std::optional<std::string>& visible,
                         size_t count);

}  // namespace jobperf::probe
