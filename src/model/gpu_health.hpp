#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "model/figure.hpp"
#include "model/metric.hpp"

// What only a site's service reads of a GPU.
namespace jobperf {

// In the order of gpu_event_table. All are the whole card's.
enum class GpuEvent : std::uint8_t {
  ecc_corrected,
  ecc_uncorrected,
  pcie_replays,
  xid_errors,
  power_slowdown,
  thermal_slowdown,
  sync_boost_slowdown,
  board_limit_slowdown,
  low_utilization_slowdown,
  reliability_slowdown,
};

inline constexpr auto gpu_event_table = std::to_array<MetricInfo<GpuEvent>>({
    {GpuEvent::ecc_corrected, "ecc_corrected_errors", MetricKind::counter, "Single-bit ECC errors"},
    {GpuEvent::ecc_uncorrected, "ecc_uncorrected_errors", MetricKind::counter, "Double-bit ECC errors"},
    {GpuEvent::pcie_replays, "pcie_replays", MetricKind::counter, "PCIe replays"},
    {GpuEvent::xid_errors, "xid_errors", MetricKind::counter, "Critical XID errors"},
    {GpuEvent::power_slowdown, "power_slowdown_seconds", MetricKind::counter, "Slowed by power"},
    {GpuEvent::thermal_slowdown, "thermal_slowdown_seconds", MetricKind::counter, "Slowed by heat"},
    {GpuEvent::sync_boost_slowdown, "sync_boost_slowdown_seconds", MetricKind::counter,
     "Slowed by sync boost"},
    {GpuEvent::board_limit_slowdown, "board_limit_slowdown_seconds", MetricKind::counter,
     "Slowed by the board limit"},
    {GpuEvent::low_utilization_slowdown, "low_utilization_slowdown_seconds", MetricKind::counter,
     "Slowed by low utilisation"},
    {GpuEvent::reliability_slowdown, "reliability_slowdown_seconds", MetricKind::counter,
     "Slowed for reliability"},
});
static_assert(is_in_order(gpu_event_table));

using GpuEvents = MetricArray<GpuEvent, gpu_event_table.size(), Figure>;

inline GpuEvents no_gpu_events(const std::string& reason) {
  GpuEvents events;
  for (const auto& info : gpu_event_table) events[info.metric] = Absent{reason};
  return events;
}

struct XidError {
  double time = 0;  // when it was read, up to one sample after it came
  int code = 0;
};

inline constexpr size_t most_listed_xid_errors = 64;

struct GpuHealth {
  Figure memory_utilization_percent;
  GpuEvents events;                  // from any zero
  std::vector<XidError> xid_errors;  // the latest

  static GpuHealth unknown(const std::string& reason) { return {Absent{reason}, no_gpu_events(reason)}; }
};

}  // namespace jobperf
