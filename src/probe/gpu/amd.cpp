#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>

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

// A GPU as the compute driver's topology lists it: a card, one of a module's two dies, or a partition.
struct AmdNode {
  int number = 0;
  std::string gpu_id;
  std::string unique_id;
  unsigned device_id = 0;
  std::string card;       // the folder of the whole card's files
  std::string partition;  // the card's mode, if that divides it
  Figure memory_bytes;
  std::string power_file;
  std::optional<int> module;
};

// An APU has no memory of its own, or only a little that is set aside for the display.
bool computes_in_vram(const AmdNode& node) {
  const double bytes = parse_number(text_in(node.card + "/mem_info_vram_total")).value_or(0);
  return bytes > 0 && bytes >= node.memory_bytes.value_or(0);
}

class AmdDevice final : public GpuDevice {
 public:
  AmdDevice(GpuIdentity identity, const AmdNode& node, std::string processes)
      : GpuDevice(std::move(identity)),
        node_(node),
        computes_in_vram_(computes_in_vram(node)),
        processes_(std::move(processes)),
        memory_file_("/vram_" + node.gpu_id),
        busy_(node.card + "/gpu_busy_percent"),
        used_(node.card + "/mem_info_vram_used"),
        total_(node.card + "/mem_info_vram_total"),
        power_(node.power_file),
        temperature_(sensor(node.card, {"temp1_input", "temp2_input"})),
        clock_(sensor(node.card, {"freq1_input"})),
        memory_clock_(sensor(node.card, {"freq2_input"})) {}

  GpuReading read(GpuDetail detail) override {
    const char* lack = node_.partition.empty() ? gpu_lacks_it : "a partition of a GPU does not report it";
    GpuReading reading{.values = all_absent(lack), .throttle_reasons = {.absent = lack}, .users = users()};
    if (detail == GpuDetail::users_only) return reading;
    if (!os::exists(node_.card)) return GpuReading::failed("the GPU is lost: its files are gone");
    auto& values = reading.values;
    values[GpuMetric::memory_total] = node_.memory_bytes;
    if (!node_.partition.empty()) return reading;  // the files tell only of the whole card

    values[GpuMetric::card_utilization] = figure(busy_);
    if (computes_in_vram_) {
      values[GpuMetric::card_memory] = figure(used_);
      values[GpuMetric::memory_total] = figure(total_);
    }
    const Figure watts = figure(power_, node_.module ? 1e-6 / 2 : 1e-6);
    if (watts.value_or(0) > 0) values[GpuMetric::power] = watts;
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

  AmdNode node_;
  bool computes_in_vram_;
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

unsigned property(std::string_view properties, std::string_view key) {
  return static_cast<unsigned>(std::clamp(keyed_value(properties, key).value_or(0), 0.0, 1.0 * UINT32_MAX));
}

// Only a card's first partition has the card for its device. The others carry their numbers in the place of
// the PCI function.
std::string card_folder(const std::string& root, const std::string& device, std::string_view properties) {
  const unsigned location = property(properties, "location_id");
  std::array<char, 32> address{};
  (void)std::snprintf(address.data(), address.size(), "%04x:%02x:%02x.0", property(properties, "domain"),
                      (location >> 8U) & 0xffU, (location >> 3U) & 0x1fU);
  const std::string card = root + "/sys/bus/pci/devices/" + address.data();
  return os::exists(device + "/gpu_busy_percent") || !os::exists(card) ? device : card;
}

// Empty for a CPU, which has id 0, and for the cards of other jobs, which a device cgroup denies us.
std::optional<AmdNode> read_amd_node(const std::string& root, const std::string& folder, int number) {
  constexpr std::array<unsigned, 2> two_die_devices{0x7408, 0x740c};  // MI250X and MI250
  constexpr std::array divided_modes{"DPX", "TPX", "QPX", "CPX"};
  AmdNode node{.number = number, .gpu_id = text_in(folder + "/gpu_id")};
  const std::string properties = text_in(folder + "/properties");
  const std::string render = "renderD" + std::to_string(property(properties, "drm_render_minor"));
  if (node.gpu_id.empty() || node.gpu_id == "0" || access((root + "/dev/dri/" + render).c_str(), R_OK) != 0)
    return std::nullopt;

  const std::string device = root + "/sys/class/drm/" + render + "/device";
  node.unique_id = text_in(device + "/unique_id");
  node.device_id = property(properties, "device_id");
  node.card = card_folder(root, device, properties);
  const std::string mode = text_in(node.card + "/current_compute_partition");
  if (std::ranges::count(divided_modes, mode) > 0) node.partition = mode;
  const auto bytes = keyed_value(text_in(folder + "/mem_banks/0/properties"), "size_in_bytes");
  node.memory_bytes = {bytes > 0 ? bytes : std::nullopt, gpu_lacks_it};
  node.power_file = sensor(node.card, {"power1_average", "power1_input"});
  // A module's first die gives the power of both. The second follows it in the list, and gives 0 or an error.
  if (std::ranges::count(two_die_devices, node.device_id) > 0)
    node.module = parse_number(text_in(node.power_file)) > 0 ? number : number - 1;
  return node;
}

// The driver has no name for an APU, and the advice must be able to tell one.
std::string model_of(const AmdNode& node) {
  constexpr unsigned mi300a = 0x74a0;
  if (std::string name = text_in(node.card + "/product_name"); !name.empty()) return name;
  if (node.device_id == mi300a) return "AMD Instinct MI300A";
  return node.memory_bytes && !computes_in_vram(node) ? "AMD APU" : "AMD GPU";
}

// In the order in which ROCm counts them.
std::vector<AmdNode> read_amd_nodes(const std::string& root, const std::string& topology) {
  std::vector<AmdNode> nodes;
  for (const auto& name : os::list_folders(topology)) {
    const auto number = static_cast<int>(parse_integer(name).value_or(0));
    if (auto node = read_amd_node(root, topology + name, number)) nodes.push_back(std::move(*node));
  }
  std::ranges::sort(nodes, {}, &AmdNode::number);
  for (size_t at = 1; at < nodes.size(); ++at) {
    if (nodes[at].module && nodes[at].module == nodes[at - 1].module)
      nodes[at].power_file = nodes[at - 1].power_file;
  }
  return nodes;
}

}  // namespace

GpuInventory find_amd_gpus(const std::string& root) {
  const std::string driver = root + "/sys/class/kfd/kfd/";
  GpuInventory inventory;
  for (const auto& node : read_amd_nodes(root, driver + "topology/nodes/")) {
    std::string model = model_of(node);
    if (!node.partition.empty()) model.append(" ").append(node.partition).append(" partition");
    const GpuIdentity identity{
        .uuid = node.unique_id.empty() ? "GPU-kfd-" + node.gpu_id : "GPU-" + node.unique_id,
        .model = model,
        .index = static_cast<int>(inventory.devices.size()),
        .module = node.module};
    inventory.devices.push_back(std::make_shared<AmdDevice>(identity, node, driver + "proc/"));
  }
  return inventory;
}

}  // namespace jobperf::probe
