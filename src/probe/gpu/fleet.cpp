#include "probe/gpu/fleet.hpp"

#include <algorithm>

namespace jobperf::probe {

GpuReader::DetailRequest GpuReader::request_detail(GpuDetail detail) {
  DetailRequest request = std::make_shared<GpuDetail>(detail);
  requests_.push_back(request);
  return request;
}

void GpuReader::start() {
  constexpr double shortest_interval_seconds = 0.2;  // NVML's activity counters need more than 0.1 s
  std::erase_if(requests_, [](const auto& request) { return request.expired(); });
  GpuDetail wanted = GpuDetail::users_only;
  for (const auto& request : requests_) wanted = std::max(wanted, *request.lock());
  if (wanted != GpuDetail::users_only) wanted = std::max(wanted, options_.least_card_detail);
  const bool lacks_the_card = *detail_ == GpuDetail::users_only && wanted != GpuDetail::users_only;
  if (os::now() < next_read_time_ && !lacks_the_card) return;

  *detail_ = wanted;
  if (!call_) call_.emplace([device = device_, detail = detail_] { return device->read(*detail); });
  call_->start();
  next_read_time_ = os::now() + shortest_interval_seconds;
}

const GpuReading& GpuReader::await() {
  constexpr double patience_seconds = 0.5;
  constexpr double hang_seconds = 3;  // until then, a slow device keeps its last reading
  constexpr double turn_seconds = 0.002;
  while (options_.meanwhile && call_->busy_seconds() > 0 && call_->busy_seconds() < patience_seconds) {
    options_.meanwhile();
    call_->result(call_->busy_seconds() + turn_seconds);
  }
  auto reading = call_->result(patience_seconds);
  const bool hangs = !reading || call_->busy_seconds() > hang_seconds;
  return latest_ = hangs ? GpuReading::failed(driver_hangs) : std::move(*reading);
}

const GpuFleet::Vendors* GpuFleet::vendors(double patience_seconds) {
  if (vendors_) return &*vendors_;
  if (!discovery_) {
    discovery_.emplace([root = root_] { return std::pair{find_nvidia_gpus(), find_amd_gpus(root)}; });
    discovery_->start();
  }
  const auto found = discovery_->result(patience_seconds);
  if (!found) return nullptr;

  const auto vendor_of = [&](const GpuInventory& inventory) {
    GpuVendor vendor{.problem = inventory.problem};
    for (const auto& device : inventory.devices)
      vendor.readers.push_back(std::make_shared<GpuReader>(device, options_));
    return vendor;
  };
  discovery_.reset();
  return &vendors_.emplace(Vendors{vendor_of(found->first), vendor_of(found->second)});
}

std::vector<std::shared_ptr<GpuReader>> GpuFleet::readers() {
  if (vendors(0) == nullptr) return {};
  auto all = vendors_->nvidia.readers;
  all.insert(all.end(), vendors_->amd.readers.begin(), vendors_->amd.readers.end());
  return all;
}

}  // namespace jobperf::probe
