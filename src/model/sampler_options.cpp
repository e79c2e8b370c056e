#include "model/sampler_options.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace jobperf {

std::vector<std::string> to_arguments(const SamplerOptions& options) {
  const JobScope& scope = options.scope;
  return {std::string(sampler_command),
          "node=" + options.node,
          "interval=" + std::to_string(options.sampling.interval_seconds),
          std::string("processes=") + (options.sampling.lists_processes ? "yes" : "no"),
          "step-cgroup=" + scope.step_cgroup_prefix,
          std::string("own-step=") + (scope.sampler_has_own_step ? "yes" : "no"),
          "supervisor=" + scope.supervisor_name,
          "supervisor-cgroup=" + scope.supervisor_cgroup,
          "title=" + scope.supervisor_title,
          "environment=" + scope.environment_entry,
          "gpus=" + std::to_string(static_cast<int>(scope.gpus.use)),
          "gpu-count=" + std::to_string(scope.gpus.count),
          "gpu-variable=" + scope.gpus.index_variable};
}

SamplerOptions parse_sampler_arguments(const std::vector<std::string>& arguments) {
  constexpr double shortest_interval = 0.01;
  SamplerOptions options;
  JobScope& scope = options.scope;
  for (std::string_view value : arguments) {
    const auto key = take_until(value, '=');
    if (key == "node") options.node = value;
    if (key == "interval")
      options.sampling.interval_seconds = std::max(parse_number(value).value_or(0), shortest_interval);
    if (key == "processes") options.sampling.lists_processes = value == "yes";
    if (key == "step-cgroup") scope.step_cgroup_prefix = value;
    if (key == "own-step") scope.sampler_has_own_step = value == "yes";
    if (key == "supervisor") scope.supervisor_name = value;
    if (key == "supervisor-cgroup") scope.supervisor_cgroup = value;
    if (key == "title") scope.supervisor_title = value;
    if (key == "environment") scope.environment_entry = value;
    if (key == "gpus") scope.gpus.use = static_cast<GpuUse>(parse_integer(value).value_or(0));
    if (key == "gpu-count") scope.gpus.count = static_cast<int>(parse_integer(value).value_or(0));
    if (key == "gpu-variable") scope.gpus.index_variable = value;
  }
  return options;
}

}  // namespace jobperf
