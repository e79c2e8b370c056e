#include <algorithm>
#include <cmath>

#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/slurm/directives.hpp"
#include "scheduler/slurm/fields.hpp"
#include "scheduler/slurm/script_options.hpp"

namespace jobperf::slurm {
namespace {

// Of "2" or "a100:2,v100:1".
double count_typed_gpus(std::string_view list) {
  double count = 0;
  for (const auto entry : split(list, ','))
    count += parse_number(entry.substr(entry.rfind(':') + 1)).value_or(1);
  return count;
}

double gpus_of(const ScriptOptions& options, double nodes, double tasks) {
  const auto count = [&](const char* name) { return count_typed_gpus(options.value(name).value_or("")); };
  const std::string resources = options.value("gres").value_or("");
  const double sockets = parse_number(options.value("sockets-per-node").value_or("")).value_or(1);
  double on_a_node = std::max(count("gpus-per-node"), count("gpus-per-socket") * sockets);
  for (const auto resource : split(resources, ',')) {
    const bool has_prefix = resource.starts_with("gres");
    on_a_node += count_node_gpus((has_prefix ? "" : "gres:") + std::string(resource));
  }
  return std::max(
      {count("gpus"), on_a_node * nodes, count("gpus-per-task") * tasks, options.each_task("gpu") * tasks});
}

}  // namespace

ScriptRequest read_script_request(const Job& job, BatchScript& script) {
  const ScriptOptions options(script);
  const auto number = [&](const char* name) { return parse_number(options.value(name).value_or("")); };
  const auto unless_zero = [](std::optional<double> value) { return value > 0 ? value : std::nullopt; };
  const auto size = [&](const char* name) {
    return unless_zero(parse_size(options.value(name).value_or(""), mib));
  };
  const double nodes = number("nodes").value_or(job.requested.nodes.value_or(1));
  const double tasks = number("ntasks").value_or(number("ntasks-per-node").value_or(1) * nodes);
  ScriptRequest request{.name = options.value("job-name").value_or(""),
                        .partition = options.value("partition").value_or(""),
                        .nodes = number("nodes"),
                        .node_memory_bytes = size("mem"),
                        .core_memory_bytes = size("mem-per-cpu"),
                        .gpus = unless_zero(gpus_of(options, nodes, tasks)),
                        .takes_whole_nodes = options.takes_whole_nodes()};
  const bool tasks_follow_hardware = options.value("ntasks-per-gpu") || options.value("ntasks-per-socket") ||
                                     options.value("cpus-per-gpu") || options.each_task("cpu") > 0;
  if (!tasks_follow_hardware && (number("cpus-per-task") || number("ntasks") || number("ntasks-per-node")))
    request.cores = tasks * number("cpus-per-task").value_or(1);
  // Slurm counts whole minutes.
  if (const auto seconds = unless_zero(parse_time_option(options.value("time").value_or("")));
      seconds && !options.value("time-min"))
    request.walltime_seconds = std::ceil(*seconds / 60) * 60;
  return request;
}

}  // namespace jobperf::slurm
