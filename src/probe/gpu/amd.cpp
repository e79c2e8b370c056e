#include <unistd.h>

#include <algorithm>

#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "probe/gpu/device.hpp"
#include "probe/kernel_text.hpp"

namespace jobperf::probe {
namespace {

std::string text_in(const std::string& path) {
  return std::string(trim(os::read_file(path).value_or("")));
}

Figure figure(os::KernelFile& file, double scale = 1) {
  return ratio({single_value(file.read()), gpu_lacks_it}, 1, scale);
}

// The first of the card's sensor files that it has.
std::string sensor(const std::string& card, std::initializer_list<const char*> names) {
  for (const auto& monitor : os::list_folders(card + "/hwmon")) {
    for (const char* name : names) {
      std::string path = card;
      path.append("/hwmon/").append(monitor).append("/").append(name);
      if (!text_in(path).empty()) return path;
    }
  }
  return "";
}

class AmdDevice final : public GpuDevice {
 public:
  AmdDevice(GpuIdentity identity, const std::string& card, std::string processes, const std::string& gpu_id)
      : GpuDevice(std::move(identity)),
        card_(card),
        processes_(std::move(processes)),
        memory_file_("/vram_" + gpu_id),
        busy_(card + "/gpu_busy_percent"),
        used_(card + "/mem_info_vram_used"),
        total_(card + "/mem_info_vram_total"),
        power_(sensor(card, {"power1_average", "power1_input"})),
        temperature_(sensor(card, {"temp1_input", "temp2_input"})),
        clock_(sensor(card, {"freq1_input"})),
        memory_clock_(sensor(card, {"freq2_input"})) {}

  GpuReading read(GpuDetail detail) override {
    GpuReading reading{
        .values = all_absent(gpu_lacks_it), .throttle_reasons = {.absent = gpu_lacks_it}, .users = users()};
    if (detail == GpuDetail::users_only) return reading;
    if (!os::exists(card_)) return GpuReading::failed("the GPU is lost: its files are gone");
    auto& values = reading.values;
    values[GpuMetric::card_utilization] = figure(busy_);
    values[GpuMetric::card_memory] = figure(used_);
    values[GpuMetric::memory_total] = figure(total_);
    values[GpuMetric::power] = figure(power_, 1e-6);
    values[GpuMetric::card_energy] = energy_.add(os::now(), values[GpuMetric::power]);
    values[GpuMetric::temperature] = figure(temperature_, 1e-3);
    values[GpuMetric::sm_clock] = figure(clock_);
    values[GpuMetric::memory_clock] = figure(memory_clock_);
    return reading;
  }

 private:
  // Every process that opened the driver is listed for every card; it uses those where it holds memory.
  Listing<GpuUser> users() const {
    if (!os::exists(processes_)) return {.absent = "the AMD driver lists no processes"};
    Listing<GpuUser> users;
    for (const auto& name : os::list_folders(processes_)) {
      const auto pid = parse_integer(name);
      const auto bytes = parse_number(text_in(processes_ + name + memory_file_));
      if (!pid || bytes.value_or(0) == 0) continue;
      users.items.push_back(
          {static_cast<int>(*pid), *bytes, Absent{"the AMD driver does not tell processes' work apart"}});
    }
    return users;
  }

  std::string card_;
  std::string processes_;
  std::string memory_file_;
  os::KernelFile busy_;
  os::KernelFile used_;
  os::KernelFile total_;
  os::KernelFile power_;
  os::KernelFile temperature_;
  os::KernelFile clock_;
  os::KernelFile memory_clock_;
  PowerIntegral energy_;
};

}  // namespace

// The compute driver's topology lists the cards in the order in which ROCm counts them.
GpuInventory find_amd_gpus(const std::string& root) {
  const std::string driver = root + "/sys/class/kfd/kfd/";
  const std::string topology = driver + "topology/nodes/";
  auto nodes = os::list_folders(topology);
  std::ranges::sort(nodes, {}, [](const std::string& name) { return parse_integer(name); });

  GpuInventory inventory;
  for (const auto& node : nodes) {
    const std::string folder = topology + node;
    const std::string gpu_id = text_in(folder + "/gpu_id");
    const auto minor =
        static_cast<int>(keyed_value(text_in(folder + "/properties"), "drm_render_minor").value_or(0));
    const std::string render = "renderD" + std::to_string(minor);
    // A CPU has id 0, and a device cgroup denies us the cards of other jobs.
    if (gpu_id.empty() || gpu_id == "0" || access((root + "/dev/dri/").append(render).c_str(), R_OK) != 0)
      continue;

    const std::string card = (root + "/sys/class/drm/").append(render).append("/device");
    const std::string unique_id = text_in(card + "/unique_id");
    const std::string name = text_in(card + "/product_name");
    const GpuIdentity identity{.uuid = unique_id.empty() ? "GPU-kfd-" + gpu_id : "GPU-" + unique_id,
                               .model = name.empty() ? "AMD GPU" : name,
                               .index = static_cast<int>(inventory.devices.size())};
    inventory.devices.push_back(std::make_shared<AmdDevice>(identity, card, driver + "proc/", gpu_id));
  }
  return inventory;
}

}  // namespace jobperf::probe
