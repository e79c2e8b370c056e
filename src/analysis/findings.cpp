#include "analysis/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/phases.hpp"
#include "analysis/rules/rule.hpp"
#include "analysis/totals.hpp"

namespace jobperf {
namespace {

// Once for each rule, in the words of the first part that has it.
void add_warnings_of_parts(const Report& report, std::vector<Finding>& findings) {
  for (const auto& part : report.parts) {
    for (const auto& finding : part.findings) {
      const auto has_it = [&](const std::vector<Finding>& others) {
        return std::ranges::count(others, finding.id, &Finding::id) > 0;
      };
      if (finding.severity != Severity::warning || has_it(findings)) continue;
      const auto count = std::ranges::count_if(report.parts, has_it, &Report::findings);
      findings.push_back({finding.id, finding.severity,
                          fmt::format("{}: {}", first_of_parts(part.job.id, count), finding.message)});
    }
  }
}

}  // namespace

void add_findings(Report& report, const Thresholds& limits) {
  for (auto& part : report.parts) add_findings(part, limits);
  for (auto& attempt : report.earlier_attempts) add_findings(attempt, limits);
  std::vector<Finding> findings;
  const auto try_rules = [&](std::initializer_list<rules::Outcome (*)(const rules::Case&)> list) {
    for (const auto rule : list) {
      if (auto finding = rule({report, limits, findings})) findings.push_back(std::move(*finding));
    }
  };
  try_rules({rules::out_of_memory, rules::timeout});
  const double runs = report.kind == JobKind::array ? static_cast<double>(runs_of(report).size()) : 1;
  report.is_judged =
      report.used.walltime_seconds && *report.used.walltime_seconds >= limits.min_runtime_seconds * runs;
  if (report.is_judged) {
    report.phases = find_phases(report.profile, limits.phase_ratio);
    // Causes come before their effects, which then need not guess at a remedy.
    try_rules({rules::idle_node, rules::imbalance, rules::pinned, rules::oversubscribed, rules::io_bound,
               rules::idle_tail, rules::phases, rules::serial, rules::low_cpu, rules::idle_gpu,
               rules::low_gpu, rules::gpu_memory, rules::memory_near_limit, rules::memory_growth,
               rules::memory_overrequested, rules::time_overrequested});
  }
  add_warnings_of_parts(report, findings);
  std::ranges::stable_sort(findings, std::greater(), &Finding::severity);
  report.findings = std::move(findings);
}

}  // namespace jobperf
