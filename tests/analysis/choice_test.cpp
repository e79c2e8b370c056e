#include "analysis/choice.hpp"

#include <gtest/gtest.h>

#include "model/units.hpp"
#include "support/running_job.hpp"

namespace jobperf {
namespace {

Total claim_of(const char* origin, double estimate, double coverage, MeasuredBy by) {
  return {.estimate = estimate, .lower = estimate, .coverage = coverage, .origin = origin, .measured_by = by};
}

Total chosen_of(std::vector<const Total*> claims, Combine kind) {
  return choose_total(claims, kind);
}

TEST(Choice, CoverageCountsBeforeExactness) {
  const Total part = claim_of("samples", 10, 0.2, MeasuredBy::cgroup);
  const Total whole = claim_of("accounting", 50, 1, MeasuredBy::accounting);
  const Total exact = claim_of("jobperfd", 50, 1, MeasuredBy::cgroup);
  EXPECT_EQ(chosen_of({&part, &whole}, Combine::sum).origin, "accounting");
  EXPECT_EQ(chosen_of({&part, &whole, &exact}, Combine::sum).origin, "jobperfd");
}

TEST(Choice, APeakThatACgroupShowedBeatsLowerPollsOfTheWholeRun) {
  Total part = claim_of("recording", 300 * mib, 0.2, MeasuredBy::cgroup);
  part.lower = 1 * mib;  // the rest was a mapped file
  const Total polled = claim_of("accounting", 2 * mib, 1, MeasuredBy::accounting);
  const Total chosen = chosen_of({&part, &polled}, Combine::peaks);
  EXPECT_EQ(std::tuple(*chosen.estimate, chosen.origin), std::tuple(300 * mib, "recording"));
}

TEST(Choice, ACounterThatIsProvedShortIsNoLongerTakenForTheWhole) {
  const Total part = claim_of("samples", 90, 0.5, MeasuredBy::cgroup);
  const Total lost = claim_of("accounting", 2, 1, MeasuredBy::accounting);
  const Total chosen = chosen_of({&part, &lost}, Combine::sum);
  EXPECT_EQ(std::tuple(*chosen.estimate, chosen.coverage), std::tuple(90.0, 0.5));
}

TEST(Choice, AnExactCountTakesInTheExitButNotSlurmsRounding) {
  Total exact = claim_of("samples", 6, 1, MeasuredBy::cgroup);
  exact.upper = 6;
  for (const auto& [accounted, expected] : {std::pair(6.05, 6.05), std::pair(7.0, 6.0)}) {
    Total counted = claim_of("accounting", accounted, 1, MeasuredBy::accounting);
    counted.lower = accounted - 1.15;
    const Total chosen = chosen_of({&exact, &counted}, Combine::sum);
    EXPECT_EQ(std::tuple(*chosen.estimate, *chosen.upper), std::tuple(expected, expected));
  }
}

TEST(Choice, TheKernelsMarkRefutesAPolledPeak) {
  Total sampled = claim_of("samples", 300 * mib, 1, MeasuredBy::cgroup);
  sampled.upper = 320 * mib;
  const Total polled = claim_of("accounting", 1500 * mib, 1, MeasuredBy::accounting);
  const Total chosen = chosen_of({&polled, &sampled}, Combine::peaks);
  EXPECT_EQ(std::tuple(chosen.lower, *chosen.estimate, *chosen.upper),
            std::tuple(300 * mib, 300 * mib, 320 * mib));
}

// Slurm 22.05 reads no memory beyond the first node, so its step has the largest task twice.
TEST(Choice, AccountingsGuessIsNotPassedOffAsTheKernelsMark) {
  RunningJob run(2);
  run.job.steps = {{.id = "0",
                    .tasks = 2,
                    .nodes = std::make_shared<std::vector<std::string>>(run.job.node_names()),
                    .start_time = 0,
                    .cpu_seconds = 20,
                    .memory_peak_bytes = 826 * mib,
                    .largest_task_bytes = 413 * mib}};
  run.sample(0, {{0, 413 * mib}, {0, 0}});
  run.sample(10, {{10, 100 * mib}, {10, 127 * mib}});
  const Report report = run.report(10);
  EXPECT_EQ(report.notes.at(0),
            "The memory peak lies between 413 MiB (the most that was sampled) and 540 MiB (the kernel's "
            "high-water mark, which includes page cache).");
}

TEST(Choice, ASlowLaunchHidesNothingFromACgroupThatALastingStepHasKept) {
  for (const bool has_lasting_step : {true, false}) {
    RunningJob run(1);
    run.timeline.begin("n1", {.cpu = MeasuredBy::cgroup,
                              .memory = MeasuredBy::cgroup,
                              .oldest_process_seconds = 24,
                              .has_lasting_step = has_lasting_step});
    run.sample(30, {{1, 400}});
    EXPECT_EQ(run.report(30).used.memory_peak().upper.value_or(0), has_lasting_step ? 400 : 0);
  }
}

TEST(Choice, AccountingKnowsTheIoOfAStepBetweenTwoScans) {
  RunningJob run(1);
  run.job.steps = {{.id = "batch", .start_time = 0},
                   {.id = "0", .start_time = 2, .end_time = 8, .cpu_seconds = 1, .written_bytes = 300 * mib}};
  run.sample(0, {{0, 10 * mib}});
  Sample scan{.time = 10};
  scan.values[Metric::written] = 4000;
  run.timeline.add("n1", scan);
  const Total written = run.report(10).used[Metric::written];
  EXPECT_EQ(std::tuple(*written.estimate, written.origin), std::tuple(300 * mib, std::string("accounting")));
}

}  // namespace
}  // namespace jobperf
