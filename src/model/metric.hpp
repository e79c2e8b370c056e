#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace jobperf {

// In the order of metric_table.
enum class Metric : std::uint8_t {
  cpu,
  memory,
  memory_peak,
  memory_peak_upper,
  cache,
  swap,
  oom_kills,
  read,
  written,
  threads,
  processes,
  cpu_pressure,
  memory_pressure,
  io_pressure,
};

enum class MetricKind : std::uint8_t {
  counter,     // a running total; rates come from two readings
  gauge,       // the state at one moment
  high_water,  // the highest so far
};

struct MetricInfo {
  Metric metric;
  std::string_view name;  // with its unit; the key on the wire and in the JSON
  MetricKind kind;
  std::string_view help;
};

inline constexpr auto metric_table = std::to_array<MetricInfo>({
    {Metric::cpu, "cpu_seconds", MetricKind::counter, "CPU time, user and system"},
    {Metric::memory, "memory_bytes", MetricKind::gauge, "Anonymous and shared memory"},
    {Metric::memory_peak, "memory_peak_bytes", MetricKind::high_water, "Best estimate of the memory peak"},
    {Metric::memory_peak_upper, "memory_peak_upper_bytes", MetricKind::high_water,
     "Upper bound of the memory peak"},
    {Metric::cache, "cache_bytes", MetricKind::gauge, "Page cache, which the kernel can reclaim"},
    {Metric::swap, "swap_bytes", MetricKind::gauge, "Memory moved to swap"},
    {Metric::oom_kills, "oom_kills", MetricKind::counter, "Processes killed for lack of memory"},
    {Metric::read, "read_bytes", MetricKind::counter, "Bytes read from files and pipes"},
    {Metric::written, "written_bytes", MetricKind::counter, "Bytes written to files and pipes"},
    {Metric::threads, "threads", MetricKind::gauge, "Threads"},
    {Metric::processes, "processes", MetricKind::gauge, "Processes"},
    {Metric::cpu_pressure, "cpu_pressure_seconds", MetricKind::counter, "Time spent waiting for a CPU"},
    {Metric::memory_pressure, "memory_pressure_seconds", MetricKind::counter,
     "Time spent waiting for memory"},
    {Metric::io_pressure, "io_pressure_seconds", MetricKind::counter, "Time spent waiting for I/O"},
});

static_assert([] {
  for (std::size_t row = 0; row < metric_table.size(); ++row) {
    if (static_cast<std::size_t>(metric_table.at(row).metric) != row) return false;
  }
  return true;
}());

constexpr std::optional<Metric> find_metric(std::string_view name) {
  for (const auto& info : metric_table) {
    if (info.name == name) return info.metric;
  }
  return std::nullopt;
}

template <class Value>
class PerMetric {
 public:
  Value& operator[](Metric metric) { return values_.at(static_cast<std::size_t>(metric)); }
  const Value& operator[](Metric metric) const { return values_.at(static_cast<std::size_t>(metric)); }

 private:
  std::array<Value, metric_table.size()> values_{};
};

}  // namespace jobperf
