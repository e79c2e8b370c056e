#include "session/judge.hpp"

#include <algorithm>

#include "analysis/findings.hpp"
#include "analysis/runs.hpp"
#include "analysis/suggestion.hpp"
#include "scheduler/dialect.hpp"

namespace jobperf {
namespace {

void add_suggestions(Report& report, const Thresholds& thresholds) {
  for (auto& part : report.parts) add_suggestions(part, thresholds);
  const auto runs = runs_of(report);
  if (runs.empty() || report.kind == JobKind::heterogeneous || !has_directives(report.job)) return;
  Suggestion& suggestion = report.suggestion.emplace(suggest(runs, thresholds));
  if (!report.job.has_ended()) suggestion.provisional = "the job is still running";
  add_directives(runs, suggestion);
}

bool depends_on_limits(const Report& report) {
  const auto is_about_limits = [](const Finding& finding) {
    return info_of(finding.rule).figure == &Tones::memory || finding.rule == Rule::timeout;
  };
  const auto grows = [&](Figure Resources::* amount) {
    const Figure& before = report.suggestion->before.*amount;
    return before && (report.suggestion->directives.totals.*amount).value_or(0) > *before;
  };
  return std::ranges::any_of(report.findings, is_about_limits) ||
         (report.suggestion && (grows(&Resources::memory_bytes) || grows(&Resources::walltime_seconds))) ||
         std::ranges::any_of(report.parts, depends_on_limits);
}

void add_limits(Report& report, Scheduler& scheduler) {
  report.partition_limits = scheduler.partition_limits(report.job);
  for (auto& part : report.parts) add_limits(part, scheduler);
}

}  // namespace

void judge(Report& report, const Thresholds& thresholds, Scheduler* scheduler, bool needs_limits) {
  if (scheduler != nullptr && needs_limits) add_limits(report, *scheduler);
  add_findings(report, thresholds);
  add_suggestions(report, thresholds);
  if (scheduler != nullptr && !needs_limits && depends_on_limits(report))
    judge(report, thresholds, scheduler, true);
}

Diff add_directives(const std::vector<const Report*>& runs, Suggestion& suggestion, std::string_view script) {
  ScriptEdit edit = edit_script(latest_run(runs).job, suggestion.need, script);
  suggestion.directives = std::move(edit.directives);
  // The scheduler's record may lack GPUs that jobperfd has seen.
  if (!suggestion.need.node_gpus) suggestion.directives.totals.gpus = suggestion.before.gpus;
  return std::move(edit.diff);
}

}  // namespace jobperf
