#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace jobperf {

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

// A table's rows make both its enum and its array, so that the two cannot disagree.
#define JOBPERF_METRIC_ID(id, name, kind, help) id,
#define JOBPERF_METRIC_INFO(id, name, kind, help) MetricInfo<Id>{Id::id, name, MetricKind::kind, help},

// What is measured of a job on each node. A new row goes last.
#define JOBPERF_NODE_METRICS(ROW)                                                                           \
  ROW(cpu, "cpu_seconds", counter, "CPU time, user and system")                                             \
  ROW(memory, "memory_bytes", gauge, "Anonymous and shared memory")                                         \
  ROW(memory_peak, "memory_peak_bytes", high_water, "Best estimate of the memory peak")                     \
  ROW(memory_peak_upper, "memory_peak_upper_bytes", high_water, "Upper bound of the memory peak")           \
  ROW(memory_overlap, "memory_overlap_bytes", high_water, "The most that may have been counted twice")      \
  ROW(cache, "cache_bytes", gauge, "Page cache, which the kernel can reclaim")                              \
  ROW(swap, "swap_bytes", gauge, "Memory moved to swap")                                                    \
  ROW(oom_kills, "oom_kills", counter, "Processes killed for lack of memory")                               \
  ROW(read, "read_bytes", counter, "Bytes read from files, pipes and sockets")                              \
  ROW(written, "written_bytes", counter, "Bytes written to files, pipes and sockets")                       \
  ROW(threads, "threads", gauge, "Threads")                                                                 \
  ROW(processes, "processes", gauge, "Processes")                                                           \
  ROW(cpu_pressure, "cpu_pressure_seconds", counter, "Time spent waiting for a CPU")                        \
  ROW(memory_pressure, "memory_pressure_seconds", counter, "Time spent waiting for memory")                 \
  ROW(io_pressure, "io_pressure_seconds", counter, "Time spent waiting for I/O")                            \
  ROW(runnable_threads, "runnable_threads", gauge, "Threads that have or want a CPU")                       \
  ROW(crowded_threads, "crowded_threads", gauge, "Runnable threads beyond the CPUs that they are bound to") \
  ROW(io_waiting_threads, "io_waiting_threads", gauge, "Threads that wait for I/O")                         \
  ROW(memory_peak_lower, "memory_peak_lower_bytes", high_water, "Lower bound of the memory peak")           \
  ROW(kernel_memory, "kernel_memory_bytes", gauge, "The kernel's memory for the job")                       \
  ROW(mapped_peak, "mapped_file_peak_bytes", high_water, "Peak of the files mapped into memory")            \
  ROW(thrash, "memory_thrash_seconds", counter, "Time spent rereading what the limit pushed out")           \
  ROW(storage_read, "storage_read_bytes", counter, "Bytes read from storage")                               \
  ROW(storage_written, "storage_written_bytes", counter, "Bytes written to storage")                        \
  ROW(sigchld_ignorers, "sigchld_ignorers", high_water, "Processes that ignore their children's ends")      \
  ROW(limit_sized_jvms, "limit_sized_jvms", high_water, "JVMs that size their heap by the limit")

enum class Metric : std::uint8_t { JOBPERF_NODE_METRICS(JOBPERF_METRIC_ID) };

inline constexpr auto metric_table = [] {
  using Id = Metric;
  return std::array{JOBPERF_NODE_METRICS(JOBPERF_METRIC_INFO)};
}();

// Only processes count these, even where the job has a cgroup.
constexpr bool is_io(Metric metric) {
  return metric == Metric::read || metric == Metric::written || metric == Metric::storage_read ||
         metric == Metric::storage_written;
}

template <class Table>
constexpr bool is_in_order(const Table& table) {
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (static_cast<std::size_t>(table.at(row).metric) != row) return false;
  }
  return true;
}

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
