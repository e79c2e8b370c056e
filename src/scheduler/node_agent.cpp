#include "scheduler/node_agent.hpp"

#include <algorithm>
#include <cctype>

#include "model/text.hpp"

namespace jobperf {

std::string_view Variables::text(std::string_view name) const {
  return value_in(entries_, '\0', name).value_or("");
}

std::string Variables::word(std::string_view name, size_t longest) const {
  const auto value = text(name);
  const auto is_harmless = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("._-+@[],:/ ").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  return std::string(value.size() <= longest && std::ranges::all_of(value, is_harmless) ? value : "");
}

std::optional<std::int64_t> Variables::integer(std::string_view name) const {
  return parse_integer(text(name));
}

std::array<const NodeAgent*, 2> node_agents() {
  return {&slurm_agent(), &pbs_agent()};
}

const NodeAgent* node_agent(std::string_view engine) {
  const auto agents = node_agents();
  const auto* found = std::ranges::find(agents, engine, &NodeAgent::engine);
  return found == agents.end() ? nullptr : *found;
}

void assign_gpus(const std::string& list, LocalJob& job) {
  const auto entries = split(list, ',');
  const auto names_one = [](std::string_view entry) {
    return parse_integer(entry) || entry.starts_with("GPU-") || entry.starts_with("MIG-");
  };
  if (entries.empty() || !std::ranges::all_of(entries, names_one)) return;
  job.gpu_list = list;
  job.gpu_count = static_cast<int>(entries.size());
}

}  // namespace jobperf
