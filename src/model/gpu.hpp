#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/figure.hpp"
#include "model/metric.hpp"

namespace jobperf {

// In the order of gpu_metric_table. The first three are the job's share, and the rest the whole card's.
enum class GpuMetric : std::uint8_t {
  utilization,
  memory,
  energy,
  card_utilization,
  card_memory,
  card_energy,
  memory_total,
  power,
  temperature,
  sm_clock,
  memory_clock,
  sm_activity,
  sm_occupancy,
  tensor_activity,
  dram_activity,
};

inline constexpr auto gpu_metric_table = std::to_array<MetricInfo<GpuMetric>>({
    {GpuMetric::utilization, "utilization_percent", MetricKind::gauge,
     "Time in which the job had a kernel running"},
    {GpuMetric::memory, "memory_bytes", MetricKind::gauge, "Memory that the job holds"},
    {GpuMetric::energy, "energy_joules", MetricKind::counter, "The job's energy since measuring began"},
    {GpuMetric::card_utilization, "card_utilization_percent", MetricKind::gauge,
     "Time in which any kernel ran"},
    {GpuMetric::card_memory, "card_memory_bytes", MetricKind::gauge, "Memory in use by anyone"},
    {GpuMetric::card_energy, "card_energy_joules", MetricKind::counter,
     "The card's energy since measuring began"},
    {GpuMetric::memory_total, "memory_total_bytes", MetricKind::gauge, "Memory of the card or MIG instance"},
    {GpuMetric::power, "power_watts", MetricKind::gauge, "Power drawn"},
    {GpuMetric::temperature, "temperature_celsius", MetricKind::gauge, "Temperature of the chip"},
    {GpuMetric::sm_clock, "sm_clock_hertz", MetricKind::gauge, "Clock of the compute units"},
    {GpuMetric::memory_clock, "memory_clock_hertz", MetricKind::gauge, "Clock of the memory"},
    {GpuMetric::sm_activity, "sm_activity_percent", MetricKind::gauge, "Multiprocessors that were busy"},
    {GpuMetric::sm_occupancy, "sm_occupancy_percent", MetricKind::gauge, "Warps that were resident"},
    {GpuMetric::tensor_activity, "tensor_activity_percent", MetricKind::gauge,
     "Time in which tensor cores worked"},
    {GpuMetric::dram_activity, "dram_activity_percent", MetricKind::gauge, "Memory bandwidth in use"},
});
static_assert(is_in_order(gpu_metric_table));

template <class Value>
using PerGpuMetric = MetricArray<GpuMetric, gpu_metric_table.size(), Value>;

inline PerGpuMetric<Figure> all_absent(const std::string& reason) {
  PerGpuMetric<Figure> values;
  for (const auto& info : gpu_metric_table) values[info.metric] = Absent{reason};
  return values;
}

// A list, or the reason why it is not known.
template <class Item>
struct Listing {
  std::vector<Item> items;
  std::string absent;

  bool operator==(const Listing&) const = default;
};

struct GpuProcess {
  int pid = 0;
  std::string name;
  Figure memory_bytes;

  bool operator==(const GpuProcess&) const = default;
};

// One reading of one card or MIG instance.
struct GpuSample {
  std::string uuid;
  std::string model;
  bool is_mig = false;
  bool is_shared = false;  // others may use it too, so the job's share and the card's total differ
  std::string problem;     // why it could not be read at all
  PerGpuMetric<Figure> values;
  Listing<std::string> throttle_reasons;
  Listing<GpuProcess> processes;  // the job's own

  bool operator==(const GpuSample&) const = default;
};

inline constexpr const char* gpu_lacks_it = "this GPU does not report it";
inline constexpr std::string_view no_gpu_driver = "no NVIDIA or AMD driver with a GPU was found";
inline constexpr std::string_view gpu_driver_not_loaded = "the NVIDIA driver is not loaded";

// Such problems are not worth a word where no GPU was asked for.
inline bool means_no_gpu(std::string_view problem) {
  return problem == no_gpu_driver || problem == gpu_driver_not_loaded;
}

inline constexpr double joules_per_watt_hour = 3600;

}  // namespace jobperf
