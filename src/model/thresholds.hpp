#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace jobperf {

// When findings fire, and the margins of a suggested request: [advice] in the configuration.
struct Thresholds {
  double min_runtime_seconds = 300;
  double cpu_note_percent = 80;
  double cpu_warning_percent = 65;
  double imbalance_percent = 50;
  double threads_per_core = 2;
  double io_wait_percent = 25;
  double memory_note_percent = 70;
  double memory_limit_percent = 90;
  double time_note_percent = 60;
  double gpu_note_percent = 25;
  double gpu_warning_percent = 15;
  double gpu_memory_note_percent = 15;
  double gpu_memory_limit_percent = 95;
  double idle_percent = 10;
  double phase_ratio = 2;
  double memory_margin = 1.5;
  double memory_margin_many_runs = 0;  // where it is not set, the basis of the request decides
  double time_margin = 1.5;
  std::vector<std::string> fixed_partitions;  // where the site itself sets memory and cores
};

struct ThresholdInfo {
  std::string_view name;
  double Thresholds::* value;
  double lowest = 0;
  double highest = 100;
};

inline constexpr auto threshold_table = std::to_array<ThresholdInfo>({
    {"min_runtime_seconds", &Thresholds::min_runtime_seconds, 0, 1e9},
    {"cpu_note_percent", &Thresholds::cpu_note_percent},
    {"cpu_warning_percent", &Thresholds::cpu_warning_percent},
    {"imbalance_percent", &Thresholds::imbalance_percent},
    {"threads_per_core", &Thresholds::threads_per_core, 1},
    {"io_wait_percent", &Thresholds::io_wait_percent},
    {"memory_note_percent", &Thresholds::memory_note_percent},
    {"memory_limit_percent", &Thresholds::memory_limit_percent},
    {"time_note_percent", &Thresholds::time_note_percent},
    {"gpu_note_percent", &Thresholds::gpu_note_percent},
    {"gpu_warning_percent", &Thresholds::gpu_warning_percent},
    {"gpu_memory_note_percent", &Thresholds::gpu_memory_note_percent},
    {"gpu_memory_limit_percent", &Thresholds::gpu_memory_limit_percent},
    {"idle_percent", &Thresholds::idle_percent},
    {"phase_ratio", &Thresholds::phase_ratio, 1},
    {"memory_margin", &Thresholds::memory_margin, 1},
    {"memory_margin_many_runs", &Thresholds::memory_margin_many_runs, 1},
    {"time_margin", &Thresholds::time_margin, 1},
});

}  // namespace jobperf
