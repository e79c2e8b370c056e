#include "probe/gpu/nvidia_health.hpp"

#include <array>
#include <utility>

#include "os/clock.hpp"

namespace jobperf::probe {

NvidiaHealth::NvidiaHealth(std::shared_ptr<const nvml::Library> nvml, nvml::Device card,
                           std::optional<unsigned> mig_instance)
    : nvml_(std::move(nvml)), card_(card), mig_instance_(mig_instance) {}

GpuHealth NvidiaHealth::read() {
  GpuHealth health;
  auto& events = health.events;
  events[GpuEvent::ecc_corrected] =
      nvml::ask<nvml::U64>(1, nvml_->ecc_errors, card_, nvml::ecc_corrected, nvml::ecc_since_load);
  events[GpuEvent::ecc_uncorrected] =
      nvml::ask<nvml::U64>(1, nvml_->ecc_errors, card_, nvml::ecc_uncorrected, nvml::ecc_since_load);
  events[GpuEvent::pcie_replays] = nvml::ask<unsigned>(1, nvml_->pcie_replays, card_);
  events[GpuEvent::xid_errors] = count_xid_errors();
  health.xid_errors = xid_errors_;
  read_slowdowns(events);
  return health;
}

void NvidiaHealth::read_slowdowns(GpuEvents& events) const {
  constexpr std::array<std::pair<unsigned, GpuEvent>, 6> causes{
      {{nvml::field_power_policy, GpuEvent::power_slowdown},
       {nvml::field_thermal_policy, GpuEvent::thermal_slowdown},
       {nvml::field_sync_boost_policy, GpuEvent::sync_boost_slowdown},
       {nvml::field_board_limit_policy, GpuEvent::board_limit_slowdown},
       {nvml::field_low_utilization_policy, GpuEvent::low_utilization_slowdown},
       {nvml::field_reliability_policy, GpuEvent::reliability_slowdown}}};
  std::array<nvml::FieldValue, causes.size()> fields{};
  for (size_t i = 0; i < causes.size(); ++i) fields.at(i).id = causes.at(i).first;
  const nvml::Status call = nvml_->field_values(card_, static_cast<int>(fields.size()), fields.data());
  for (size_t i = 0; i < causes.size(); ++i) {
    const nvml::FieldValue& field = fields.at(i);
    nvml::Status status = call == nvml::success ? field.status : call;
    if (status == nvml::success && field.type != nvml::type_u64 && field.type != nvml::type_i64)
      status = nvml::not_supported;
    events[causes.at(i).second] = nvml::figure(status, field.bits, 1e-9);
  }
}

Figure NvidiaHealth::count_xid_errors() {
  constexpr int most_at_once = 1024;  // a failing card may send them without end
  if (!listening_) {
    listening_ = nvml_->create_event_set(&events_);
    if (listening_ == nvml::success) listening_ = nvml_->register_events(card_, nvml::event_xid, events_);
  }
  if (listening_ != nvml::success) return Absent{nvml::describe(*listening_)};
  nvml::EventData event{};
  for (int count = 0; count < most_at_once && nvml_->await_event(events_, &event, 0U) == nvml::success;
       ++count) {
    const bool is_a_neighbours =
        mig_instance_ && event.gpu_instance != nvml::no_instance && event.gpu_instance != mig_instance_;
    if (event.type != nvml::event_xid || is_a_neighbours) continue;
    ++xid_count_;
    if (xid_errors_.size() == most_listed_xid_errors) xid_errors_.erase(xid_errors_.begin());
    xid_errors_.push_back({os::system_time(), static_cast<int>(event.data)});
  }
  return xid_count_;
}

}  // namespace jobperf::probe
