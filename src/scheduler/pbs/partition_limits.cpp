#include "scheduler/pbs/partition_limits.hpp"

#include "model/error.hpp"
#include "model/units.hpp"
#include "scheduler/pbs/attributes.hpp"

namespace jobperf::pbs {

std::optional<PartitionLimits> ask_partition_limits(const Client& client, const std::string& queue) {
  std::vector<Attributes> queues;
  ServerStatus server;
  try {
    if (!queue.empty()) queues = parse_attributes(client.ask({"qstat", "-Q", "-f", queue}).output, "Queue:");
    if (!queues.empty()) server = client.server_status();
  } catch (const Error&) {
    return std::nullopt;
  }
  if (queues.empty() || !server.problem.empty()) return std::nullopt;
  const auto value = [&](std::string_view name) {
    return queues[0][name].empty() ? server.attributes[name] : queues[0][name];
  };
  auto default_memory = parse_bytes(value("default_chunk.mem"));
  if (!default_memory) default_memory = parse_bytes(value("resources_default.mem"));
  const char* unset = "none is set";
  return PartitionLimits{.default_node_memory_bytes = {default_memory, unset},
                         .most_memory_bytes = {parse_bytes(value("resources_max.mem")), unset},
                         .most_walltime_seconds = {parse_clock(value("resources_max.walltime")), unset}};
}

}  // namespace jobperf::pbs
