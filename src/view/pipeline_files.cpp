#include "view/pipeline_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "model/error.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "view/json.hpp"
#include "view/printable.hpp"

namespace jobperf::view {
namespace {

std::vector<const WorkloadAdvice*> of_kind(const std::vector<WorkloadAdvice>& all, WorkloadKind kind,
                                           const char* complaint) {
  std::vector<const WorkloadAdvice*> own;
  std::set<std::string> users;
  for (const auto& advice : all) {
    if (advice.workload.name.kind != kind) continue;
    own.push_back(&advice);
    users.insert(advice.workload.name.user);
  }
  if (own.empty())
    throw Error(std::string(complaint) + "; 'jobperf list --group-by workload' shows what was found.");
  if (users.size() > 1) throw Error("These are the pipelines of several users; choose one with --user.");
  std::ranges::sort(own, {}, [](const WorkloadAdvice* advice) { return advice->workload.name; });
  return own;
}

// Groovy reads escapes even in a comment, and both languages have line breaks beyond ASCII.
std::string as_comment(std::string text, const std::string& mark) {
  constexpr size_t width = 100;
  std::ranges::replace_if(
      text, [](char letter) { return letter < ' ' || letter > '~' || letter == '\\'; }, '?');
  const std::string wrapped = wrap(text, 0, width - mark.size());
  std::string lines;
  for (const auto line : split(wrapped, '\n')) lines.append(mark).append(line).append("\n");
  return lines;
}

std::string grounds_of(const WorkloadAdvice& advice) {
  const std::string start = advice.workload.name.name + ", " + counted(advice.workload.runs, "run") + ". ";
  if (advice.workload.name.is_cut_short)
    return start + "PBS's job names are too short to tell which process this is, so it is left out.";
  return start + (advice.suggestion ? join(advice.suggestion->all_remarks(), " ")
                                    : "There is no request: " + advice.why_none + ".");
}

// Both managers ask for the memory of one node, and hand "MB" to the scheduler as MiB.
struct PipelineAmounts {
  explicit PipelineAmounts(const WorkloadAdvice& advice) {
    if (!advice.suggestion || advice.workload.name.is_cut_short) return;
    const Resources& totals = advice.suggestion->directives.totals;
    const auto in_units = [](const Figure& amount, double unit) {
      return std::llround(std::ceil(amount.value_or(0) / unit));
    };
    // The memory may follow the cores, and must not shrink with them.
    if (advice.sets_memory || advice.sets_cores) {
      node_mebibytes = in_units(ratio(totals.memory_bytes, totals.nodes.value_or(1)), mib);
      core_mebibytes = in_units(ratio(totals.memory_bytes, totals.cores.value_or(1)), mib);
    }
    if (advice.sets_time) minutes = in_units(totals.walltime_seconds, 60);
    if (advice.sets_cores && totals.nodes.value_or(1) == 1) cores = in_units(totals.cores, 1);
  }

  // 0 where it stays.
  long long node_mebibytes = 0;
  long long core_mebibytes = 0;
  long long minutes = 0;
  long long cores = 0;
};

// It is a regular expression, and a job's name has _ for each : in the process's.
std::string nextflow_selector(std::string_view process) {
  std::string pattern;
  for (const char letter : process) pattern += letter == '_' ? "[_:]" : std::string(1, letter);
  return "'" + pattern + "'";
}

// ALIGN also selects SUB:ALIGN, unless that has a setting of its own.
bool would_reach_another(const WorkloadAdvice& advice, const std::vector<WorkloadAdvice>& all) {
  return std::ranges::any_of(all, [&](const WorkloadAdvice& other) {
    const auto lacks = [&](bool WorkloadAdvice::* sets) { return advice.*sets && !(other.*sets); };
    return other.workload.name.kind == WorkloadKind::nextflow_process &&
           other.workload.name.name.ends_with("_" + advice.workload.name.name) &&
           (lacks(&WorkloadAdvice::sets_memory) || lacks(&WorkloadAdvice::sets_time) ||
            lacks(&WorkloadAdvice::sets_cores));
  });
}

constexpr const char* what_stays =
    "What is not set here stays as the pipeline has it. If this replaces an earlier file, carry over the "
    "lines that it lacks.";

}  // namespace

std::string snakemake_profile(const std::vector<WorkloadAdvice>& all) {
  std::string text = as_comment(
      "A Snakemake profile by jobperf. Save it as sized/config.yaml, and add '--profile sized' to your "
      "snakemake command. " +
          std::string(what_stays),
      "# ");
  std::string resources;
  std::string threads;
  bool sets_resources = false;
  for (const WorkloadAdvice* advice :
       of_kind(all, WorkloadKind::snakemake_rule,
               "No job that matches is named as Snakemake names a rule's jobs")) {
    const PipelineAmounts amounts(*advice);
    // A JSON string is one in YAML too.
    const auto entry = [&](const char* key, long long amount) {
      return amount == 0
                 ? ""
                 : "  - " + json_text(fmt::format("{}{}={}", advice->workload.name.name, key, amount)) + "\n";
    };
    const std::string entries =
        entry(":mem_mb", amounts.node_mebibytes) +
        entry(":mem_mb_per_cpu",
              advice->memory_is_per_core || amounts.cores > 0 ? amounts.core_mebibytes : 0) +
        entry(":runtime", amounts.minutes);
    sets_resources = sets_resources || !entries.empty();
    resources += as_comment(grounds_of(*advice), "  # ") + entries;
    if (amounts.node_mebibytes > 0) threads += entry("", amounts.cores);
  }
  // Snakemake takes neither an empty list nor an empty file.
  if (!sets_resources) return text + resources + "{}\n";
  return text + "set-resources:\n" + resources + (threads.empty() ? "" : "set-threads:\n" + threads);
}

std::string nextflow_configuration(const std::vector<WorkloadAdvice>& all) {
  std::string text = as_comment(
                         "A Nextflow configuration by jobperf. Save it as sized.config, and add '-c "
                         "sized.config' to your nextflow command. A retry gets a multiple of each amount. " +
                             std::string(what_stays),
                         "// ") +
                     "process {\n";
  for (const WorkloadAdvice* advice :
       of_kind(all, WorkloadKind::nextflow_process,
               "No job that matches is named as Nextflow names a process's jobs")) {
    const PipelineAmounts amounts(*advice);
    std::string settings;
    if (amounts.cores > 0) settings += fmt::format("        cpus = {}\n", amounts.cores);
    if (amounts.node_mebibytes > 0)
      settings += fmt::format("        memory = {{ {}.MB * task.attempt }}\n", amounts.node_mebibytes);
    if (amounts.minutes > 0)
      settings += fmt::format("        time = {{ {}.min * task.attempt }}\n", amounts.minutes);
    text += as_comment(grounds_of(*advice), "    // ");
    if (would_reach_another(*advice, all)) {
      text += as_comment("It is left out, since its name would also select a process of a sub-workflow.",
                         "    // ");
    } else if (!settings.empty())
      text += fmt::format("    withName: {} {{\n{}    }}\n", nextflow_selector(advice->workload.name.name),
                          settings);
  }
  return text + "}\n";
}

}  // namespace jobperf::view
