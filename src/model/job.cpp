#include "model/job.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace jobperf {

std::string Job::key() const {
  return cluster + "/" + raw_id + "/" + std::to_string(std::llround(submit_time.value_or(0))) + "/" +
         std::to_string(attempt);
}

std::vector<std::string> Job::node_names() const {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const auto& node : nodes) names.push_back(node.name);
  return names;
}

bool Job::has_ended() const {
  return is_final_state(state) || (state == "REQUEUED" && end_time);
}

bool Job::ran_out_of_memory() const {
  return state == "OUT_OF_MEMORY" || std::ranges::count(steps, "OUT_OF_MEMORY", &Step::state) > 0;
}

bool Job::has_default_memory() const {
  const auto is = [&](const Figure& each, const Figure& count) {
    constexpr double rounding = 0.001;
    return each && std::abs(ratio(requested.memory_bytes, count).value_or(0) - *each) <= *each * rounding;
  };
  return site && (is(site->default_core_memory_bytes, requested.cores) ||
                  is(site->default_node_memory_bytes, requested.nodes) ||
                  is(site->default_gpu_memory_bytes, requested.gpus));
}

bool Job::holds_whole_nodes() const {
  return is_exclusive || (site && site->node_cores &&
                          ratio(requested.cores, requested.nodes).value_or(0) >= *site->node_cores);
}

bool is_final_state(std::string_view state) {
  constexpr auto final_states = std::to_array<std::string_view>(
      {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED",
       "REVOKED", "TIMEOUT", "UNKNOWN"});
  return std::ranges::find(final_states, state) != final_states.end();
}

}  // namespace jobperf
