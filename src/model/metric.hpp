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
  memory_overlap,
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
  runnable_threads,
  crowded_threads,
  io_waiting_threads,
};

enum class MetricKind : std::uint8_t {
  counter,     // a running total; rates come from two readings
  gauge,       // the state at one moment
  high_water,  // the highest so far
};

template <class Id>
struct MetricInfo {
  Id metric{};
  std::string_view name;  // with its unit; the key on the wire and in the JSON
  MetricKind kind = MetricKind::gauge;
  std::string_view help;
};

inline constexpr auto metric_table = std::to_array<MetricInfo<Metric>>({
    {Metric::cpu, "cpu_seconds", MetricKind::counter, "CPU time, user and system"},
    {Metric::memory, "memory_bytes", MetricKind::gauge, "Anonymous and shared memory"},
    {Metric::memory_peak, "memory_peak_bytes", MetricKind::high_water, "Best estimate of the memory peak"},
    {Metric::memory_peak_upper, "memory_peak_upper_bytes", MetricKind::high_water,
     "Upper bound of the memory peak"},
    {Metric::memory_overlap, "memory_overlap_bytes", MetricKind::high_water,
     "The most that may have been counted twice"},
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
    {Metric::runnable_threads, "runnable_threads", MetricKind::gauge, "Threads that have or want a CPU"},
    {Metric::crowded_threads, "crowded_threads", MetricKind::gauge,
     "Runnable threads beyond the CPUs that they are bound to"},
    {Metric::io_waiting_threads, "io_waiting_threads", MetricKind::gauge, "Threads that wait for I/O"},
});

template <class Table>
constexpr bool is_in_order(const Table& table) {
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (static_cast<std::size_t>(table.at(row).metric) != row) return false;
  }
  return true;
}
static_assert(is_in_order(metric_table));

template <class Id, std::size_t Size>
constexpr std::optional<Id> find_metric(const std::array<MetricInfo<Id>, Size>& table,
                                        std::string_view name) {
  for (const auto& info : table) {
    if (info.name == name) return info.metric;
  }
  return std::nullopt;
}

template <class Id, std::size_t Size, class Value>
class MetricArray {
 public:
  Value& operator[](Id metric) { return values_.at(static_cast<std::size_t>(metric)); }
  const Value& operator[](Id metric) const { return values_.at(static_cast<std::size_t>(metric)); }
  bool operator==(const MetricArray&) const = default;

 private:
  std::array<Value, Size> values_{};
};

template <class Value>
using PerMetric = MetricArray<Metric, metric_table.size(), Value>;

}  // namespace jobperf
