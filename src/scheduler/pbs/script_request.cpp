#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/pbs/chunk.hpp"
#include "scheduler/pbs/directives.hpp"
#include "scheduler/pbs/fields.hpp"
#include "scheduler/pbs/script_resources.hpp"

namespace jobperf::pbs {
namespace {

std::string job_name(BatchScript& script) {
  std::string name;
  for (const auto* line : script.directives()) {
    bool follows = false;
    for (const auto& word : *line) {
      if (follows || word.text.starts_with("-N")) name = unquoted(word.text.substr(follows ? 0 : 2));
      follows = word.text == "-N";
    }
  }
  return name;
}

}  // namespace

// The queue is left out, since a routing queue hands its jobs on.
ScriptRequest read_script_request(const Job& /*job*/, BatchScript& script) {
  const ScriptResources resources(script);
  const auto chunks = chunks_of(resources.value("select").value_or(""));
  const auto total = [&](const std::string& name) -> std::optional<double> {
    if (chunks.empty())
      return name == "mem" ? parse_bytes(resources.value(name).value_or(""))
                           : parse_number(resources.value(name).value_or(""));
    double sum = 0;
    for (const auto& chunk : chunks) {
      if (chunk.value(name).empty()) return std::nullopt;
      sum += chunk.amount(name, 0) * chunk.count();
    }
    return sum;
  };
  return {.name = job_name(script),
          .cores = total("ncpus"),
          .memory_bytes = total("mem"),
          .gpus = total("ngpus"),
          .walltime_seconds = parse_clock(resources.value("walltime").value_or("")),
          .takes_whole_nodes = contains(resources.value("place").value_or(""), "excl")};
}

}  // namespace jobperf::pbs
