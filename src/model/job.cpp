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
  return exceeded_limit.empty() &&
         (state == "OUT_OF_MEMORY" || std::ranges::count(steps, "OUT_OF_MEMORY", &Step::state) > 0);
}

bool is_final_state(std::string_view state) {
  constexpr auto final_states = std::to_array<std::string_view>(
      {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED",
       "REVOKED", "TIMEOUT", "UNKNOWN"});
  return std::ranges::find(final_states, state) != final_states.end();
}

}  // namespace jobperf
