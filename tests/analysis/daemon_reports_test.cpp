#include <gtest/gtest.h>

#include "analysis/findings.hpp"
#include "analysis/report.hpp"
#include "analysis/suggestion.hpp"
#include "model/units.hpp"
#include "support/report_of.hpp"

namespace jobperf {
namespace {

DaemonReport stay_on(const std::string& node, double start_time, double seconds, double gpu_percent) {
  DaemonReport stay =
      unsampled_report({.engine = "slurm", .id = "7", .cluster = "lab", .gpu_count = 1}, node, start_time);
  stay.end_time = stay.totals_time = start_time + seconds;
  stay.sampled_seconds = seconds;
  stay.is_complete = true;
  stay.measured.sources = NodeSources{"cgroup v2", MeasuredBy::cgroup, MeasuredBy::cgroup};
  stay.measured.series[Metric::cpu].state.latest = seconds;
  stay.measured.series[Metric::memory_peak].state.latest = seconds * mib;
  stay.measured.gpu_problem.clear();
  GpuTimeline& gpu = stay.measured.gpus.emplace_back(GpuTimeline{{.uuid = "GPU-" + node}});
  gpu.series[GpuMetric::energy].add_held(seconds * 100, 0);
  gpu.series[GpuMetric::utilization].add_held(gpu_percent, seconds);
  stay.gpu_details[gpu.latest.uuid].counted_seconds = seconds;
  return stay;
}

Job ended_job() {
  return {.id = "7",
          .cluster = "lab",
          .engine = "slurm",
          .state = "COMPLETED",
          .start_time = 1000,
          .end_time = 2000,
          .elapsed_seconds = 1000,
          .requested = {.nodes = 2, .gpus = 0},
          .nodes = {{"n1"}, {"n2"}}};
}

Report report_from_stays(const std::vector<DaemonReport>& stays, const Job& job = ended_job()) {
  return report_of(job, {.daemon_reports = stays}, 3000);
}

TEST(DaemonReports, StaysOnOneNodeAddUpAndNamesakesAreLeftOut) {
  DaemonReport elsewhere = stay_on("n1", 1000, 1000, 1);
  elsewhere.job.cluster = "west";
  const Report report =
      report_from_stays({stay_on("n1", 1000, 1000, 50), stay_on("n2", 1000, 100, 90),
                         stay_on("n2", 1700, 300, 10), stay_on("n2", 500, 400, 1), elsewhere});
  EXPECT_EQ(*report.used.cpu().estimate, 1400);
  EXPECT_EQ(*report.used.memory_peak().estimate, 1300 * mib);
  EXPECT_EQ(*report.nodes.at(1).gpus.items.at(0).totals.utilization_mean_percent.estimate, 30);
  EXPECT_EQ(*report.used.gpus.energy_joules.estimate, 140'000);
  EXPECT_EQ(*report.gpus, 2);
}

TEST(DaemonReports, AdviceCoversTheUpperBoundHoweverManySamplesThereAre) {
  for (const double sampled_seconds : {1000, 800}) {
    DaemonReport stay = stay_on("n1", 1000, 1000, 50);
    stay.sampled_seconds = sampled_seconds;
    stay.measured.series[Metric::memory_peak_upper].state.latest = 4000 * mib;
    Job job = ended_job();
    job.requested = {.nodes = 1, .memory_bytes = 16 * gib};
    job.nodes.resize(1);
    const Report report = report_from_stays({stay}, job);
    const Suggestion suggestion = suggest({&report}, {});
    EXPECT_EQ(suggestion.memory_basis, MemoryBasis::bounded);
    EXPECT_DOUBLE_EQ(*suggestion.need.node_memory_bytes, 4400 * mib);
  }
}

TEST(DaemonReports, AccountingRaisesThePeakOnlyWithoutCacheAndUpToTheKernelsMark) {
  const auto peak_if = [](std::optional<bool> counts_cache) {
    DaemonReport stay = stay_on("n1", 1000, 1000, 50);
    stay.measured.series[Metric::memory_peak_upper].state.latest = 3000 * mib;
    Job job = ended_job();
    job.requested.nodes = 1;
    job.nodes.resize(1);
    job.steps = {{.end_time = 2000, .memory_peak_bytes = 9000 * mib, .largest_task_bytes = 9000 * mib}};
    job.accounting_counts_cache = counts_cache;
    return *report_from_stays({stay}, job).used.memory_peak().estimate;
  };
  EXPECT_EQ(peak_if(std::nullopt), 1000 * mib);
  EXPECT_EQ(peak_if(true), 1000 * mib);
  EXPECT_EQ(peak_if(false), 3000 * mib);
}

TEST(DaemonReports, AGpuIsNotCalledIdleOnAPartOfTheRun) {
  const auto is_called_idle = [](double counted_seconds) {
    DaemonReport idle = stay_on("n2", 1000, 1000, 0);
    idle.gpu_details["GPU-n2"].counted_seconds = counted_seconds;
    Report report = report_from_stays({stay_on("n1", 1000, 1000, 90), idle});
    add_findings(report, {});
    return std::ranges::count(report.findings, Rule::idle_gpu, &Finding::rule) > 0;
  };
  EXPECT_TRUE(is_called_idle(1000));
  EXPECT_FALSE(is_called_idle(100));
}

TEST(DaemonReports, AReleasedNodesGpuCountsForAsLongAsItWasHeld) {
  Job job = ended_job();
  job.earlier_sizes = {{1500, {.nodes = 2, .gpus = 2}, job.nodes}};
  job.nodes.resize(1);
  job.requested = {.nodes = 1, .gpus = 1};
  const GpuUsage both =
      report_from_stays({stay_on("n1", 1000, 1000, 90), stay_on("n2", 1000, 500, 30)}, job).used.gpus;
  EXPECT_DOUBLE_EQ(*both.utilization_mean_percent.estimate, 70);
  EXPECT_DOUBLE_EQ(*both.busy_mean, 1.05);
  const GpuUsage one = report_from_stays({stay_on("n1", 1000, 1000, 90)}, job).used.gpus;
  EXPECT_NEAR(one.utilization_mean_percent.coverage, 2.0 / 3, 1e-9);
}

TEST(DaemonReports, APartNeverPassesForTheWhole) {
  const Report one_node = report_from_stays({stay_on("n1", 1000, 1000, 50)});
  EXPECT_EQ(one_node.used.memory_peak().coverage, 0.5);
  EXPECT_FALSE(one_node.used.memory_peak().upper);
  EXPECT_TRUE(one_node.used.incomplete);
  EXPECT_EQ(one_node.notes.front(), "On n2, jobperfd has left no report.");

  DaemonReport cut_short = stay_on("n2", 1000, 1000, 50);
  cut_short.is_complete = false;
  cut_short.totals_time = 1500;
  cut_short.sampled_seconds = 500;
  const Report report = report_from_stays({stay_on("n1", 1000, 1000, 50), cut_short});
  EXPECT_EQ(report.used.cpu().coverage, 0.75);
  EXPECT_EQ(report.nodes.at(1).cpu_coverage, 0.5);
  EXPECT_EQ(report.notes.front(), "On n2, jobperfd sampled only a part of the run.");
  EXPECT_EQ(report.notes.back(),
            "CPU time and memory were seen for only 75 % of the run: on n2, jobperfd saw only 00:00:00 to "
            "00:08:20.");
}

}  // namespace
}  // namespace jobperf
