#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

// PBS kills for more than time and memory, and more of either would not help.
Outcome other_limit(const Case& job) {
  auto runs = runs_of(job.report);
  std::erase_if(runs, [](const Report* run) { return run->job.exceeded_limit.empty(); });
  if (runs.empty()) return std::nullopt;
  const Job& first = runs.front()->job;
  const auto amount = [&](std::string (*format)(double)) {
    return first.exceeded_amount ? " of " + format(*first.exceeded_amount) : "";
  };
  std::string why =
      "for using more CPUs than it asked for (ncpus). Ask for more, or tell the program how many it has.";
  if (first.exceeded_limit == "cput") {
    why = fmt::format("at its cput limit{}, which is on the CPU time of all its cores together. Raise cput.",
                      amount(format_duration));
  } else if (first.exceeded_limit == "vmem") {
    why = fmt::format(
        "at its vmem limit{}, which also counts memory that is mapped but not in use. Raise vmem.",
        amount(format_bytes));
  }
  return Finding{Level::warning, subject_of(job.report, runs) + " was killed " + why};
}

}  // namespace jobperf::rules
