#pragma once

#include "probe/gpu/device.hpp"
#include "probe/gpu/nvml.hpp"

namespace jobperf::probe {

// The processes on a card or MIG instance: compute, graphics, and clients of MPS.
Listing<GpuUser> list_nvidia_users(const nvml::Library& nvml, nvml::Device device, GpuDetail detail);

}  // namespace jobperf::probe
