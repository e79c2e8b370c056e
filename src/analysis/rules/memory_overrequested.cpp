#include <fmt/core.h>

#include <cmath>

#include "analysis/rules/rule.hpp"
#include "analysis/seen_memory.hpp"

namespace jobperf::rules {

Outcome memory_overrequested(const Case& job) {
  const Report& report = job.report;
  const auto runs = runs_of(report);
  if (report.kind == JobKind::heterogeneous || runs.empty() || job.has_found(Rule::memory_growth) ||
      has_default_memory(*runs.front()) || holds_whole_nodes(*runs.front()))
    return std::nullopt;
  const Report* fullest = nullptr;
  double share = 0;
  double most_share = 0;
  bool is_bounded = true;
  for (const Report* run : with_earlier_attempts(runs)) {
    const SeenMemory seen = seen_memory(*run);
    if (seen.basis == MemoryBasis::kept || lacked_memory(*run)) return std::nullopt;
    is_bounded = is_bounded && seen.basis == MemoryBasis::bounded;
    for (const auto& node : seen.nodes) {
      const double own = ratio(node.bytes, node.allocated_bytes).value_or(1);
      if (own >= share) fullest = run;
      share = std::max(share, own);
      most_share = std::max({most_share, own, ratio(node.ceiling_bytes, node.allocated_bytes).value_or(1)});
    }
  }
  if (fullest == nullptr || most_share * 100 >= job.limits.memory_note_percent) return std::nullopt;

  // What a job needs, and "at most", are promises that only the upper bound can make.
  std::string amount = fmt::format("was seen to use about {:.0f}", std::ceil(share * 100));
  if (is_bounded) {
    constexpr double small_gap = 0.05;
    const double least = std::floor(share * 100);
    amount = (most_share - share < small_gap || least == 0
                  ? "has needed at most "
                  : fmt::format("has needed between {:.0f} and ", least)) +
             fmt::format("{:.0f}", std::ceil(most_share * 100));
  }
  const bool is_earlier = std::ranges::count(runs, fullest) == 0;
  std::string remedy =
      runs.front()->partition_limits ? "Ask for less." : "If you chose the amount, ask for less.";
  if (share * job.limits.memory_margin > 0.8) remedy = "A little less would do.";
  return Finding{
      Level::note,
      fmt::format("{} {} % of its memory{}{}{}. {}", report.parts.empty() ? "The job" : "The largest task",
                  amount, fullest->job.nodes.size() > 1 ? " on its fullest node" : "",
                  is_earlier ? fmt::format(", in attempt {}", fullest->job.attempt) : "", job.so_far(),
                  remedy)};
}

}  // namespace jobperf::rules
