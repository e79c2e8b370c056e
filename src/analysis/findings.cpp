#include "analysis/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/phases.hpp"
#include "analysis/rules/rule.hpp"
#include "analysis/verdict.hpp"
#include "analysis/whole_report.hpp"
#include "model/units.hpp"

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
      const std::string parts = first_of_parts(part.job.id, count) + ": ";
      findings.push_back({finding.level, parts + finding.message, finding.rule,
                          finding.seen.empty() ? "" : parts + finding.seen});
    }
  }
}

// Without a suggestion, or the amounts, it is what would usually be right.
std::string remedy_of(Rule rule, const Suggestion& suggestion) {
  const double memory = suggestion.change_of(&Resources::memory_bytes).value_or(1.5);
  const double time = suggestion.change_of(&Resources::walltime_seconds).value_or(2);
  const bool cores_stay = suggestion.before.cores && !suggestion.need.cores;
  const bool has_fewer_cores = suggestion.change_of(&Resources::cores).value_or(0) < 1 && !cores_stay;
  switch (rule) {
    case Rule::timeout:
      if (time <= 1) return "Restart from a checkpoint, or make the job faster.";
      return fmt::format("Ask for {}, or restart from a checkpoint.", time == 2 ? "twice as long" : "longer");
    case Rule::time_overrequested:
      if (time >= 1) return "With a shorter one it may start sooner.";
      return fmt::format("With {} it may start sooner.",
                         format_duration(*suggestion.directives.totals.walltime_seconds));
    case Rule::serial:
      if (!has_fewer_cores) return "Tell it how many it has.";
      return fmt::format("Ask for {}, or tell it how many it has.",
                         suggestion.directives.totals.cores.value_or(1) == 1 ? "one core" : "fewer cores");
    case Rule::low_cpu:
      return has_fewer_cores ? "Ask for fewer cores, or check that the program uses them all."
                             : "Check that the program uses all of its cores.";
    default:
      if (memory <= 1) return "It needs more nodes, or larger ones.";
      return memory == 2 && rule == Rule::out_of_memory ? "Ask for twice as much." : "Ask for more.";
  }
}

bool is_contradicted(const Finding& finding, const Suggestion& suggestion) {
  const auto memory = suggestion.change_of(&Resources::memory_bytes);
  const bool is_kept = suggestion.memory_basis == MemoryBasis::kept;
  if (finding.rule == Rule::memory_overrequested) return is_kept || memory.value_or(0) >= 1;
  if (finding.rule == Rule::time_overrequested)
    return suggestion.change_of(&Resources::walltime_seconds).value_or(0) >= 1;
  // A later run has since been given enough.
  if (finding.rule == Rule::timeout) return !suggestion.need.walltime_is_lower_bound;
  const bool asks_for_more = finding.rule == Rule::out_of_memory || finding.rule == Rule::memory_thrash ||
                             finding.rule == Rule::memory_near_limit;
  return asks_for_more && !is_kept && memory.value_or(2) <= 1;
}

void add_remedies(const Suggestion& suggestion, std::vector<Finding>& findings) {
  for (auto& finding : findings) {
    if (!finding.seen.empty()) finding.message = finding.seen + " " + remedy_of(finding.rule, suggestion);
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
  add_remedies({}, findings);
  add_warnings_of_parts(report, findings);
  std::ranges::stable_sort(findings, std::greater(), &Finding::level);
  report.findings = std::move(findings);
  add_verdict(report, limits);
}

void fit_findings(const Suggestion& suggestion, std::vector<Finding>& findings) {
  std::erase_if(findings, [&](const Finding& finding) { return is_contradicted(finding, suggestion); });
  add_remedies(suggestion, findings);
}

}  // namespace jobperf
