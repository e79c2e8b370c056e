#include "cli/adviser.hpp"

#include <algorithm>

#include "analysis/findings.hpp"
#include "analysis/runs.hpp"
#include "analysis/suggestion.hpp"
#include "cli/configuration.hpp"
#include "scheduler/dialect.hpp"

namespace jobperf::cli {
namespace {

void add_suggestions(Report& report, const Thresholds& limits) {
  for (auto& part : report.parts) add_suggestions(part, limits);
  const auto runs = runs_of(report);
  if (runs.empty() || report.kind == JobKind::heterogeneous || !has_directives(report.job)) return;
  Suggestion& suggestion = report.suggestion.emplace(suggest(runs, limits));
  if (!report.job.has_ended()) suggestion.provisional = "the job is still running";
  suggestion.directives = edit_script(latest_run(runs).job, suggestion.need).directives;
}

bool depends_on_site(const Report& report) {
  const auto is_about_limits = [](const Finding& finding) {
    return finding.id.starts_with("memory-") || finding.id == "out-of-memory" || finding.id == "timeout";
  };
  const auto grows = [&](Figure Resources::* amount) {
    const Figure& before = report.suggestion->before.*amount;
    return before && (report.suggestion->directives.totals.*amount).value_or(0) > *before;
  };
  return std::ranges::any_of(report.findings, is_about_limits) ||
         (report.suggestion && (grows(&Resources::memory_bytes) || grows(&Resources::walltime_seconds))) ||
         std::ranges::any_of(report.parts, depends_on_site);
}

}  // namespace

void add_partition_limits(Report& report, Scheduler* scheduler) {
  if (scheduler == nullptr) return;
  report.job.site = scheduler->partition_limits(report.job);
  for (auto& part : report.parts) add_partition_limits(part, scheduler);
}

void add_advice(Report& report, Scheduler* scheduler) {
  const auto judge = [&] {
    add_findings(report, thresholds_or_defaults());
    add_suggestions(report, thresholds_or_defaults());
  };
  judge();
  if (scheduler == nullptr || report.job.site || !depends_on_site(report)) return;
  add_partition_limits(report, scheduler);
  judge();
}

}  // namespace jobperf::cli
