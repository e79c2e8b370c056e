#include "analysis/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/phases.hpp"
#include "analysis/rules/rule.hpp"
#include "analysis/verdict.hpp"
#include "analysis/whole_report.hpp"

namespace jobperf {
namespace {

// Once for each rule, in the words of the first part that has it.
void add_warnings_of_parts(const Report& report, std::vector<Finding>& findings) {
  for (const auto& part : report.parts) {
    for (const auto& finding : part.findings) {
      const auto has_it = [&](const std::vector<Finding>& others) {
        return std::ranges::count(others, finding.rule, &Finding::rule) > 0;
      };
      if (finding.level != Level::warning || has_it(findings)) continue;
      const auto count = std::ranges::count_if(report.parts, has_it, &Report::findings);
      findings.push_back({finding.level,
                          fmt::format("{}: {}", first_of_parts(part.job.id, count), finding.message),
                          finding.rule});
    }
  }
}

}  // namespace

void add_findings(Report& report, const Thresholds& limits) {
  for (auto& part : report.parts) add_findings(part, limits);
  for (auto& attempt : report.earlier_attempts) add_findings(attempt, limits);
  const double runs = report.kind == JobKind::array ? static_cast<double>(runs_of(report).size()) : 1;
  report.is_judged =
      report.used.walltime_seconds && *report.used.walltime_seconds >= limits.min_runtime_seconds * runs;
  if (report.is_judged) report.phases = find_phases(report.profile, limits.phase_ratio);

#define JOBPERF_RULE_FUNCTION(function, id, figure, waits) std::pair(Rule::function, &rules::function),
  std::vector<Finding> findings;
  for (const auto& [rule, function] : {JOBPERF_RULES(JOBPERF_RULE_FUNCTION)}) {
    if (info_of(rule).waits && !report.is_judged) continue;
    if (auto finding = function({report, limits, findings}))
      findings.emplace_back(std::move(*finding)).rule = rule;
  }
  add_warnings_of_parts(report, findings);
  std::ranges::stable_sort(findings, std::greater(), &Finding::level);
  report.findings = std::move(findings);
  add_verdict(report, limits);
}

}  // namespace jobperf
