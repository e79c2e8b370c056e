#include "session/job_script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/runs.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/dialect.hpp"

namespace jobperf {
namespace {

using Amount = std::optional<double> ScriptRequest::*;

std::string count_text(double count) {
  return fmt::format("{:.0f}", count);
}

// Without a name of its own, a job is called after its script's file.
std::string difference_in_name(const ScriptRequest& asked, const Job& job, std::string_view path) {
  if (job.name.empty()) return "";
  if (!asked.name.empty())
    return asked.name == job.name ? "" : fmt::format("the name {}, not {}", asked.name, job.name);
  const auto endings = {".sh", ".bash", ".sbatch", ".slurm", ".sl", ".job", ".pbs"};
  const bool is_a_file =
      std::ranges::any_of(endings, [&](const char* end) { return job.name.ends_with(end); });
  const auto file = path.substr(path.rfind('/') + 1);
  return is_a_file && file != job.name ? fmt::format("the name {}, not {}", file, job.name) : "";
}

std::vector<std::string> differences(const ScriptRequest& asked, const Report& run, std::string_view path) {
  const Job& job = run.job;
  const Resources& had = job.requested;
  std::vector<std::string> found;
  if (auto name = difference_in_name(asked, job, path); !name.empty()) found.push_back(std::move(name));
  // The scheduler may have rounded the request up, so the job's own lay between two amounts.
  const auto compare = [&](const char* what, Amount amount, const Figure& least, const Figure& most,
                           std::string (*text)(double)) {
    constexpr double rounding = 1.01;
    const auto& own = asked.*amount;
    if (own && least && most && (*own * rounding < *least || *own > *most * rounding))
      found.push_back(fmt::format("{} {}, not {}", what, text(*own), text(*own > *most ? *most : *least)));
  };
  const Figure& fewest_cores = job.cores_asked ? job.cores_asked : Figure(1);
  compare("nodes", &ScriptRequest::nodes, had.nodes, had.nodes, count_text);
  compare("cores", &ScriptRequest::cores, fewest_cores, had.cores, count_text);
  compare("GPUs", &ScriptRequest::gpus, holds_whole_nodes(run) ? 0 : run.gpus, run.gpus, count_text);
  compare("memory", &ScriptRequest::memory_bytes, had.memory_bytes, had.memory_bytes, format_bytes);
  compare("memory", &ScriptRequest::node_memory_bytes, mean_node_memory(job), mean_node_memory(job),
          format_bytes);
  const Figure& counted_cores = job.cores_asked ? job.memory_cores : Figure();
  compare("memory for each core", &ScriptRequest::core_memory_bytes,
          ratio(had.memory_bytes, counted_cores ? counted_cores : had.cores),
          ratio(had.memory_bytes, counted_cores ? counted_cores : fewest_cores), format_bytes);
  compare("time", &ScriptRequest::walltime_seconds, had.walltime_seconds, had.walltime_seconds,
          format_duration);
  if (!asked.partition.empty() && !job.partition.empty() &&
      std::ranges::count(split(asked.partition, ','), job.partition) == 0)
    found.push_back(fmt::format("partition {}, not {}", asked.partition, job.partition));
  return found;
}

ScriptRequest without_applied_advice(ScriptRequest asked, const ScriptRequest& edited,
                                     const Suggestion& suggestion) {
  const auto changes = [&](Figure Resources::* amount) {
    return suggestion.change_of(amount).value_or(1) != 1;
  };
  const auto forget = [&](Amount amount, bool is_advised) {
    if (is_advised && asked.*amount == edited.*amount) (asked.*amount).reset();
  };
  const bool memory_changes = changes(&Resources::memory_bytes);
  forget(&ScriptRequest::cores, suggestion.need.cores.has_value());
  forget(&ScriptRequest::gpus, changes(&Resources::gpus));
  forget(&ScriptRequest::memory_bytes, memory_changes);
  forget(&ScriptRequest::node_memory_bytes, memory_changes);
  forget(&ScriptRequest::core_memory_bytes, memory_changes || changes(&Resources::cores));
  forget(&ScriptRequest::walltime_seconds, changes(&Resources::walltime_seconds));
  return asked;
}

void add_request(const ScriptRequest& asked, Report& report) {
  for (auto& part : report.parts) add_request(asked, part);
  for (auto& attempt : report.earlier_attempts) add_request(asked, attempt);
  Job& job = report.job;
  job.is_exclusive = job.is_exclusive || asked.takes_whole_nodes;
  job.memory_is_per_core = job.memory_is_per_core || asked.core_memory_bytes;
  auto& limits = report.partition_limits;
  if (asked.gpus && report.gpus.value_or(0) == 0 && (!limits || limits->has_uncounted_gpus))
    report.gpus = job.requested.gpus = *asked.gpus * (report.kind == JobKind::array ? job.task_count : 1);
  if (limits) limits->has_uncounted_gpus = false;
}

}  // namespace

void add_what_the_script_says(std::string_view script, Report& report) {
  const auto runs = runs_of(report);
  if (!runs.empty() && has_directives(report.job))
    add_request(read_script_request(latest_run(runs).job, script), report);
}

std::string doubt_about_script(const std::vector<const Report*>& runs, const Suggestion& suggestion,
                               const std::string& path, std::string_view script, std::string_view edited) {
  const Report& latest = latest_run(runs);
  const ScriptRequest asked = without_applied_advice(read_script_request(latest.job, script),
                                                     read_script_request(latest.job, edited), suggestion);
  if (std::ranges::any_of(runs, [&](const Report* run) { return differences(asked, *run, path).empty(); }))
    return "";
  return fmt::format(
      "{} may not be the script of job {}: it has {}. If it is, the command line may have overridden it, and "
      "would again.",
      path, latest.job.id, join(differences(asked, latest, path), "; "));
}

}  // namespace jobperf
