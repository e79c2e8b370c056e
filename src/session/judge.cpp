#include "session/judge.hpp"

#include <algorithm>

#include "analysis/findings.hpp"
#include "analysis/runs.hpp"
#include "analysis/suggestion.hpp"
#include "analysis/verdict.hpp"
#include "analysis/workload_request.hpp"
#include "scheduler/dialect.hpp"
#include "session/array_advice.hpp"

namespace jobperf {
namespace {

// A request that stays is worth a word only where the figures make it look too large.
bool is_worth_showing(const Report& report, const Suggestion& suggestion, const Thresholds& thresholds) {
  if (!suggestion.directives.lines.empty() && (!report.findings.empty() || report.kind == JobKind::array))
    return true;
  if (suggestion.memory_basis != MemoryBasis::kept || !report.job.has_ended()) return false;
  return has_finding(report, Rule::out_of_memory) || has_finding(report, Rule::memory_thrash) ||
         (report.job.state == "COMPLETED" &&
          report.efficiency.memory.value_or(100) < thresholds.memory_note_percent);
}

void add_suggestions(Report& report, const Thresholds& thresholds) {
  for (auto& part : report.parts) add_suggestions(part, thresholds);
  const auto runs = runs_of(report);
  if (runs.empty() || report.kind == JobKind::heterogeneous || !has_directives(report.job)) return;
  Suggestion& suggestion = report.suggestion.emplace(suggest(runs, thresholds));
  if (!report.job.has_ended()) suggestion.provisional = "the job is still running";
  keep_time_of_killed_tasks(report, suggestion);
  add_directives(runs, suggestion);
  fit_findings(suggestion, report.findings);
  add_verdict(report, thresholds);
  suggestion.is_worth_showing = is_worth_showing(report, suggestion, thresholds);
  if (report.kind == JobKind::array) report.array_advice = advise_array(report, thresholds);
}

bool grows(const Report& report, Figure Resources::* amount) {
  return report.suggestion && report.suggestion->change_of(amount) > 1;
}

bool shows_less_memory(const Report& report) {
  const auto& suggestion = report.suggestion;
  return suggestion && suggestion->is_worth_showing &&
         suggestion->change_of(&Resources::memory_bytes).value_or(1) < 1;
}

bool depends_on_limits(const Report& report) {
  const auto is_about_limits = [](const Finding& finding) {
    return info_of(finding.rule).figure == &Tones::memory || finding.rule == Rule::timeout ||
           finding.rule == Rule::serial || finding.rule == Rule::low_cpu;
  };
  return std::ranges::any_of(report.findings, is_about_limits) || grows(report, &Resources::memory_bytes) ||
         grows(report, &Resources::walltime_seconds) || shows_less_memory(report) ||
         std::ranges::any_of(report.parts, depends_on_limits);
}

// Only a request for most of a node can run into what the node keeps for its system.
bool may_ask_for_a_whole_node(const Report& run, const PartitionLimits& limits) {
  constexpr double much_of_a_node = 0.4;
  const double had = ratio(mean_node_memory(run.job), limits.most_node_memory_bytes).value_or(0);
  return lacked_memory(run) ||
         (had > much_of_a_node && run.efficiency.memory.value_or(0) > 100 * much_of_a_node);
}

void add_limits(Report& report, Scheduler& scheduler, bool must_be_fresh) {
  auto& limits = report.partition_limits =
      must_be_fresh ? scheduler.partition_limits(report.job) : scheduler.recent_partition_limits(report.job);
  if (limits && limits->most_node_memory_bytes && may_ask_for_a_whole_node(report, *limits))
    limits->most_node_memory_bytes.add(-scheduler.reserved_node_memory_bytes(report.job));
  for (auto& part : report.parts) add_limits(part, scheduler, must_be_fresh);
  // The whole has no nodes of its own to go by.
  if (report.kind == JobKind::array && !runs_of(report).empty())
    limits = runs_of(report).front()->partition_limits;
  for (auto& attempt : report.earlier_attempts) attempt.partition_limits = limits;
}

}  // namespace

void judge(Report& report, const Thresholds& thresholds, Scheduler* scheduler, bool needs_limits) {
  if (scheduler != nullptr && needs_limits) add_limits(report, *scheduler, true);
  add_findings(report, thresholds);
  add_suggestions(report, thresholds);
  if (scheduler == nullptr || needs_limits || !depends_on_limits(report)) return;
  add_limits(report, *scheduler, false);
  judge(report, thresholds, nullptr);
}

Diff add_directives(const std::vector<const Report*>& runs, Suggestion& suggestion, std::string_view script) {
  ScriptEdit edit = edit_script(latest_run(runs).job, suggestion.need, script);
  suggestion.directives = std::move(edit.directives);
  if (const std::string& why = suggestion.directives.why_memory_stays; !why.empty())
    keep_memory(why, suggestion);
  // The scheduler's record may lack GPUs that jobperfd has seen.
  if (!suggestion.need.node_gpus) suggestion.directives.totals.gpus = suggestion.before.gpus;
  return std::move(edit.diff);
}

}  // namespace jobperf
