#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "model/verdict.hpp"

// A row for each rule: its function, its id in the JSON, the figure that takes its tone, and whether it waits
// until the job has run for some minutes. Causes come before their effects, which then need not guess at a
// remedy.
#define JOBPERF_RULES(ROW)                                        \
  ROW(out_of_memory, "out-of-memory", memory, false)              \
  ROW(memory_thrash, "memory-thrash", memory, false)              \
  ROW(hang, "hang", cpu, false)                                   \
  ROW(timeout, "timeout", walltime, false)                        \
  ROW(other_limit, "other-limit", state, false)                   \
  ROW(held_back, "held-back", cpu, false)                         \
  ROW(idle_node, "idle-node", cpu, true)                          \
  ROW(imbalance, "imbalance", cpu, true)                          \
  ROW(pinned, "pinned", cpu, true)                                \
  ROW(oversubscribed, "oversubscribed", cpu, true)                \
  ROW(io_bound, "io-bound", cpu, true)                            \
  ROW(idle_tail, "idle-tail", cpu, true)                          \
  ROW(phases, "phases", cpu, true)                                \
  ROW(serial, "serial", cpu, true)                                \
  ROW(low_cpu, "low-cpu", cpu, true)                              \
  ROW(idle_gpu, "idle-gpu", gpu, true)                            \
  ROW(low_gpu, "low-gpu", gpu, true)                              \
  ROW(gpu_memory, "gpu-memory", gpu_memory, true)                 \
  ROW(memory_near_limit, "memory-near-limit", memory, true)       \
  ROW(memory_growth, "memory-growth", memory, true)               \
  ROW(memory_overrequested, "memory-overrequested", memory, true) \
  ROW(time_overrequested, "time-overrequested", walltime, true)

namespace jobperf {

#define JOBPERF_RULE_ID(function, id, figure, waits) function,
enum class Rule : std::uint8_t { JOBPERF_RULES(JOBPERF_RULE_ID) };

struct RuleInfo {
  std::string_view id;
  Level Tones::* figure = nullptr;
  bool waits = true;
};

inline RuleInfo info_of(Rule rule) {
#define JOBPERF_RULE_INFO(function, id, figure, waits) RuleInfo{id, &Tones::figure, waits},
  constexpr std::array table{JOBPERF_RULES(JOBPERF_RULE_INFO)};
  return table.at(static_cast<size_t>(rule));
}

}  // namespace jobperf
