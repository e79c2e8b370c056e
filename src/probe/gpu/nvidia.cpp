#include <array>
#include <list>
#include <optional>

#include "model/text.hpp"
#include "os/background_call.hpp"
#include "os/clock.hpp"
#include "probe/gpu/device.hpp"
#include "probe/gpu/nvidia_activity.hpp"
#include "probe/gpu/nvidia_health.hpp"
#include "probe/gpu/nvidia_users.hpp"
#include "probe/gpu/nvml.hpp"

namespace jobperf::probe {
namespace {

using Nvml = std::shared_ptr<const nvml::Library>;

// A MIG instance reports its own memory and processes. The other figures come from its card.
class NvidiaDevice final : public GpuDevice {
 public:
  NvidiaDevice(GpuIdentity identity, const Nvml& nvml, nvml::Device device, nvml::Device card,
               std::optional<unsigned> mig_instance)
      : GpuDevice(std::move(identity)),
        nvml_(nvml),
        device_(device),
        card_(card),
        activity_(nvml, card, mig_instance),
        health_(nvml, card, mig_instance) {}

  GpuReading read(GpuDetail detail) override {
    GpuReading reading{.users = list_nvidia_users(*nvml_, device_, detail)};
    if (detail == GpuDetail::users_only) return reading;
    auto& values = reading.values;
    const bool is_lost = read_memory(values) == nvml::gpu_is_lost;
    if (is_lost) reading = GpuReading::failed(nvml::describe(nvml::gpu_is_lost));
    if (detail == GpuDetail::everything) reading.health = health_.read();  // its last XID says why it is lost
    if (is_lost) return reading;
    Figure memory_utilization = Absent{"a MIG instance does not report it"};

    if (!identity().is_mig) {
      nvml::Utilization utilization{};
      const nvml::Status status = nvml_->utilization(device_, &utilization);
      values[GpuMetric::card_utilization] = nvml::figure(status, utilization.gpu);
      memory_utilization = nvml::figure(status, utilization.memory);
    }
    if (reading.health) reading.health->memory_utilization_percent = memory_utilization;
    // The driver may hide processes, as it does under WSL and in some containers.
    lists_users_ = lists_users_ || !reading.users.items.empty();
    if (!lists_users_ && reading.users.absent.empty() &&
        values[GpuMetric::card_utilization].value_or(0) > 0) {
      reading.users.absent = "the driver lists no process on this busy GPU";
    }
    values[GpuMetric::power] = nvml::ask<unsigned>(1e-3, nvml_->milliwatts, card_);
    values[GpuMetric::card_energy] = energy(values[GpuMetric::power]);
    values[GpuMetric::temperature] = temperature();
    values[GpuMetric::sm_clock] = nvml::ask<unsigned>(1e6, nvml_->megahertz, card_, nvml::clock_sm);
    values[GpuMetric::memory_clock] = nvml::ask<unsigned>(1e6, nvml_->megahertz, card_, nvml::clock_memory);
    reading.throttle_reasons = throttle_reasons();
    activity_.read(values);
    return reading;
  }

 private:
  nvml::Status read_memory(PerGpuMetric<Figure>& values) {
    nvml::MemoryV2 memory;
    nvml::Status status = nvml_->memory_v2(device_, &memory);
    if (status != nvml::success) {
      nvml::Memory older{};
      status = nvml_->memory(device_, &older);
      memory = {.total = older.total, .used = older.used};
    }
    if (status == nvml::success && memory.total == 0) status = nvml::not_supported;
    values[GpuMetric::card_memory] = nvml::figure(status, memory.used);
    values[GpuMetric::memory_total] = nvml::figure(status, memory.total);
    if (status == nvml::success && is_numa_node())
      values[GpuMetric::card_memory] =
          Absent{"the system manages this GPU's memory, and keeps its cache there"};
    return status;
  }

  // The first drivers for GH200 cannot be asked.
  bool is_numa_node() {
    if (is_numa_node_) return *is_numa_node_;
    unsigned node = 0;
    const nvml::Status status = nvml_->numa_node(card_, &node);
    return is_numa_node_.emplace(status == nvml::function_not_found ? contains(identity().model, "GH200")
                                                                    : status == nvml::success && node != ~0U);
  }

  // Cards before Volta have no energy counter, so their power is integrated. The two start from different
  // zeros, so a card never switches between them.
  Figure energy(const Figure& watts) {
    Figure counted =
        has_energy_counter_ == false ? Figure() : nvml::ask<nvml::U64>(1e-3, nvml_->millijoules, card_);
    if (!has_energy_counter_) has_energy_counter_ = static_cast<bool>(counted);
    return *has_energy_counter_ ? counted : power_integral_.add(os::now(), watts);
  }

  Figure temperature() const {
    nvml::Temperature temperature;
    if (nvml_->temperature_v(card_, &temperature) == nvml::success) return temperature.celsius;
    return nvml::ask<unsigned>(1, nvml_->temperature, card_, nvml::sensor_gpu);
  }

  Listing<std::string> throttle_reasons() const {
    constexpr std::array<std::pair<nvml::U64, const char*>, 7> names{
        {{nvml::throttle_application_clocks, "application_clocks"},
         {nvml::throttle_power_cap, "power_cap"},
         {nvml::throttle_hardware_slowdown, "hardware_slowdown"},
         {nvml::throttle_sync_boost, "sync_boost"},
         {nvml::throttle_software_thermal, "software_thermal"},
         {nvml::throttle_hardware_thermal, "hardware_thermal"},
         {nvml::throttle_power_brake, "power_brake"}}};
    nvml::U64 bits = 0;
    nvml::Status status = nvml_->clock_events(card_, &bits);
    if (status == nvml::function_not_found) status = nvml_->clock_throttles(card_, &bits);
    if (status != nvml::success) return {.absent = nvml::describe(status)};
    Listing<std::string> reasons;
    for (const auto& [bit, name] : names) {
      if ((bits & bit) != 0) reasons.items.emplace_back(name);
    }
    return reasons;
  }

  Nvml nvml_;
  nvml::Device device_;
  nvml::Device card_;
  NvidiaActivity activity_;
  NvidiaHealth health_;
  std::optional<bool> has_energy_counter_;
  std::optional<bool> is_numa_node_;
  bool lists_users_ = false;
  PowerIntegral power_integral_;
};

// A card that cannot be opened keeps its place in the list, or the job's index could point to its neighbour.
class UnreachableDevice final : public GpuDevice {
 public:
  UnreachableDevice(int index, std::string problem)
      : GpuDevice({.uuid = "unknown-" + std::to_string(index), .index = index, .is_reachable = false}),
        problem_(std::move(problem)) {}
  GpuReading read(GpuDetail /*detail*/) override { return GpuReading::failed(problem_); }

 private:
  std::string problem_;
};

template <class Function>
std::string text_of(const Function& function, nvml::Device device) {
  std::array<char, nvml::text_size + 1> text{};
  return function(device, text.data(), nvml::text_size) == nvml::success ? text.data() : "";
}

void add_mig_instances(const Nvml& nvml, nvml::Device card, const GpuIdentity& whole,
                       GpuInventory& inventory) {
  unsigned count = 0;
  nvml->mig_count(card, &count);
  for (unsigned slot = 0; slot < count; ++slot) {
    nvml::Device device = nullptr;
    if (nvml->mig_handle(card, slot, &device) != nvml::success) continue;  // a gap, or another job's
    unsigned instance = 0;
    unsigned compute_instance = 0;
    nvml->gpu_instance(device, &instance);
    nvml->compute_instance(device, &compute_instance);
    GpuIdentity identity{
        text_of(nvml->uuid, device), text_of(nvml->name, device), whole.index, true,
        "MIG-" + whole.uuid + "/" + std::to_string(instance) + "/" + std::to_string(compute_instance)};
    if (!identity.uuid.starts_with("MIG-")) identity.uuid = identity.old_name;
    identity.number = whole.number;
    if (identity.model.empty()) identity.model = whole.model + " MIG";
    inventory.devices.push_back(std::make_shared<NvidiaDevice>(identity, nvml, device, card, instance));
  }
}

struct OpenedCard {
  nvml::Status status = nvml::success;
  nvml::Device handle = nullptr;
  std::string uuid;
  std::string model;
  bool has_mig = false;
  std::optional<int> number;
};

OpenedCard open_card(const nvml::Library& nvml, unsigned index) {
  OpenedCard card;
  card.status = nvml.handle(index, &card.handle);
  std::array<char, nvml::text_size + 1> uuid{};
  if (card.status == nvml::success) card.status = nvml.uuid(card.handle, uuid.data(), nvml::text_size);
  if (card.status != nvml::success) return card;
  card.uuid = uuid.data();
  card.model = text_of(nvml.name, card.handle);
  if (unsigned number = 0; nvml.minor_number(card.handle, &number) == nvml::success) card.number = number;
  unsigned mode = 0;
  unsigned pending_mode = 0;
  card.has_mig =
      nvml.mig_mode(card.handle, &mode, &pending_mode) == nvml::success && mode == nvml::mig_enabled;
  return card;
}

// Waking a card can take seconds, so one counts as hung only when it lags far behind the others.
std::vector<std::optional<OpenedCard>> open_cards(const Nvml& nvml, unsigned count) {
  constexpr double longest_lag_seconds = 2.5;
  constexpr double turn_seconds = 0.2;
  std::list<os::BackgroundCall<OpenedCard>> calls;
  for (unsigned index = 0; index < count; ++index) {
    calls.emplace_back([nvml, index] { return open_card(*nvml, index); }).start();
  }
  std::vector<std::optional<OpenedCard>> cards(count);
  std::optional<double> deadline;
  for (unsigned opened = 0; opened < count && (!deadline || os::now() < *deadline);) {
    auto card = cards.begin();
    for (auto call = calls.begin(); call != calls.end(); ++call, ++card) {
      if (*card) continue;
      *card = call->result(call->busy_seconds() + turn_seconds);
      if (!*card) continue;
      ++opened;
      deadline = os::now() + longest_lag_seconds;
    }
  }
  return cards;
}

void add_card(const Nvml& nvml, const std::optional<OpenedCard>& card, GpuInventory& inventory) {
  // CUDA numbers only the cards that it may use. A card that we are denied belongs to another job.
  if (card && (card->status == nvml::no_permission || card->status == nvml::blocked_by_system)) return;
  const int position = inventory.devices.empty() ? 0 : inventory.devices.back()->identity().index + 1;
  if (!card || card->status != nvml::success) {
    inventory.devices.push_back(
        std::make_shared<UnreachableDevice>(position, card ? nvml::describe(card->status) : driver_hangs));
    return;
  }
  const GpuIdentity identity{
      .uuid = card->uuid, .model = card->model, .index = position, .number = card->number};
  if (card->has_mig) {
    add_mig_instances(nvml, card->handle, identity, inventory);
  } else {
    inventory.devices.push_back(
        std::make_shared<NvidiaDevice>(identity, nvml, card->handle, card->handle, std::nullopt));
  }
}

}  // namespace

GpuInventory find_nvidia_gpus() {
  GpuInventory inventory;
  const Nvml nvml = nvml::load();
  if (!nvml) return inventory;
  unsigned count = 0;
  nvml::Status status = nvml->init();
  if (status == nvml::success) status = nvml->count(&count);
  if (status != nvml::success) return {.problem = nvml::describe(status)};
  for (const auto& card : open_cards(nvml, count)) add_card(nvml, card, inventory);
  return inventory;
}

}  // namespace jobperf::probe
