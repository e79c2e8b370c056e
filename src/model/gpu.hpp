#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/figure.hpp"
#include "model/metric.hpp"

namespace jobperf {

// The first three are the job's share, and the rest the whole card's. A new row goes last.
#define JOBPERF_GPU_METRICS(ROW)                                                               \
  ROW(utilization, "utilization_percent", gauge, "Time in which the job had a kernel running") \
  ROW(memory, "memory_bytes", gauge, "Memory that the job holds")                              \
  ROW(energy, "energy_joules", counter, "The job's energy since measuring began")              \
  ROW(card_utilization, "card_utilization_percent", gauge, "Time in which any kernel ran")     \
  ROW(card_memory, "card_memory_bytes", gauge, "Memory in use by anyone")                      \
  ROW(card_energy, "card_energy_joules", counter, "The card's energy since measuring began")   \
  ROW(memory_total, "memory_total_bytes", gauge, "Memory of the card or MIG instance")         \
  ROW(power, "power_watts", gauge, "Power drawn")                                              \
  ROW(temperature, "temperature_celsius", gauge, "Temperature of the chip")                    \
  ROW(sm_clock, "sm_clock_hertz", gauge, "Clock of the compute units")                         \
  ROW(memory_clock, "memory_clock_hertz", gauge, "Clock of the memory")                        \
  ROW(sm_activity, "sm_activity_percent", gauge, "Multiprocessors that were busy")             \
  ROW(sm_occupancy, "sm_occupancy_percent", gauge, "Warps that were resident")                 \
  ROW(tensor_activity, "tensor_activity_percent", gauge, "Time in which tensor cores worked")  \
  ROW(dram_activity, "dram_activity_percent", gauge, "Memory bandwidth in use")

enum class GpuMetric : std::uint8_t { JOBPERF_GPU_METRICS(JOBPERF_METRIC_ID) };

inline constexpr auto gpu_metric_table = [] {
  using Id = GpuMetric;
  return std::array{JOBPERF_GPU_METRICS(JOBPERF_METRIC_INFO)};
}();

template <class Value>
using PerGpuMetric = MetricArray<GpuMetric, gpu_metric_table.size(), Value>;

inline PerGpuMetric<Figure> all_absent(const Reason& reason) {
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
  std::optional<int> number;      // its card's on the node, as in /dev/nvidia3, whichever cards the job sees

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
