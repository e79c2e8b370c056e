#include "model/sampler_options.hpp"

#include <algorithm>
#include <map>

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
          "job-cgroup=" + join(scope.job_cgroup_patterns, " "),
          "lasting-steps=" + join(scope.lasting_steps, " "),
          "detail=" + options.sampling.detailed_node,
          "last-sample=" + options.sampling.last_sample.path_start,
          "job-key=" + options.sampling.last_sample.job_key,
          "step-variable=" + scope.step_variable,
          "script-step=" + scope.script_step,
          "launcher=" + scope.launcher_name,
          "supervisor=" + scope.supervisor_name,
          "supervisor-cgroup=" + scope.supervisor_cgroup,
          "title=" + scope.supervisor_title,
          "environment=" + scope.environment_entry,
          "gpus=" + std::to_string(static_cast<int>(scope.gpus.use)),
          "gpu-count=" + std::to_string(scope.gpus.count),
          "gpu-variable=" + scope.gpus.index_variable};
}

std::vector<std::string> to_arguments(const CallBack& call_back) {
  return {"call=" + call_back.host, "secret=" + call_back.secret_variable,
          "port=" + std::to_string(call_back.port), "nonce=" + call_back.nonce};
}

SamplerOptions parse_sampler_arguments(const std::vector<std::string>& arguments) {
  constexpr double shortest_interval = 0.01;
  std::map<std::string_view, std::string> values;
  for (std::string_view value : arguments) {
    const auto key = take_until(value, '=');
    values[key] = value;
  }
  const auto integer = [&](std::string_view key) {
    return static_cast<int>(parse_integer(values[key]).value_or(0));
  };
  const auto patterns = split(values["job-cgroup"], ' ');
  const auto lasting_steps = split(values["lasting-steps"], ' ');
  return {
      .node = values["node"],
      .sampling = {std::max(parse_number(values["interval"]).value_or(Sampling().interval_seconds),
                            shortest_interval),
                   values["processes"] == "yes",
                   values["detail"],
                   {values["last-sample"], values["job-key"]}},
      .scope = {.step_cgroup_prefix = values["step-cgroup"],
                .job_cgroup_patterns = {patterns.begin(), patterns.end()},
                .lasting_steps = {lasting_steps.begin(), lasting_steps.end()},
                .sampler_has_own_step = values["own-step"] == "yes",
                .supervisor_name = values["supervisor"],
                .supervisor_cgroup = values["supervisor-cgroup"],
                .supervisor_title = values["title"],
                .step_variable = values["step-variable"],
                .script_step = values["script-step"],
                .launcher_name = values["launcher"],
                .environment_entry = values["environment"],
                .gpus = {static_cast<GpuUse>(integer("gpus")), integer("gpu-count"), values["gpu-variable"]}},
      .call_back = {values["call"], values["secret"], integer("port"), values["nonce"]}};
}

}  // namespace jobperf
