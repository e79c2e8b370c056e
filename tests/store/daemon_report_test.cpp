#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "model/error.hpp"
#include "os/file.hpp"
#include "store/daemon_report_json.hpp"

namespace jobperf::store {
namespace {

std::string first_format_report() {
  return os::read_file(TEST_DATA "/site-1/report.json").value();
}

TEST(DaemonReportJson, TheFirstFormatOpensWhole) {
  const DaemonReport report = parse_daemon_report(first_format_report());
  EXPECT_EQ(report.job.user, "alice");
  const NodeTimeline& node = report.measured;
  EXPECT_EQ(node.series[Metric::cpu].latest(), 3.0217);
  EXPECT_EQ(node.series[Metric::read].latest(), 293787);
  EXPECT_EQ(node.series[Metric::memory].highest(), 319295488);
  EXPECT_DOUBLE_EQ(node.series[Metric::memory].mean().value(), 278569619);
  EXPECT_EQ(node.sources.value().memory_limit_bytes, 1U << 30U);
  EXPECT_EQ(node.sources.value().absent[Metric::io_pressure], "it needs a job cgroup of version 2");
  ASSERT_EQ(node.gpus.size(), 2);
  const GpuTimeline& gpu = node.gpus[1];
  EXPECT_DOUBLE_EQ(gpu.series[GpuMetric::utilization].mean().value(), 20);
  EXPECT_EQ(gpu.series[GpuMetric::utilization].state.span, 15.4661);
  EXPECT_EQ(gpu.series[GpuMetric::energy].latest(), 4932.662);
  EXPECT_EQ(report.counted_seconds(gpu), 16.428);
  EXPECT_EQ(report.details_of(gpu).events[GpuEvent::reliability_slowdown].reason(),
            "this GPU does not report it");

  // A new metric adds a key. Nothing else may differ.
  using Json = nlohmann::json;
  for (const auto& change : Json::diff(Json::parse(first_format_report()), Json::parse(to_json(report))))
    EXPECT_EQ(change["op"], "add") << change;
}

TEST(DaemonReportJson, AJobThatWasNeverSampledHasNoSources) {
  const DaemonReport report = parse_daemon_report(to_json(unsampled_report({.gpu_count = 1}, "n1", 1000)));
  EXPECT_FALSE(report.measured.sources);
  EXPECT_EQ(report.value(Metric::cpu).reason(), never_sampled);
  EXPECT_EQ(report.memory().mean().reason(), never_sampled);
  EXPECT_EQ(report.measured.gpu_problem, never_sampled);
}

TEST(DaemonReportJson, SaysWhatIsWrongWithAFile) {
  const auto refusal = [](const std::string& old_text, const std::string& new_text) -> std::string {
    std::string text = first_format_report();
    try {
      parse_daemon_report(text.replace(text.find(old_text), old_text.size(), new_text));
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_EQ(refusal("{", "["), "it is no report of jobperfd's");
  EXPECT_EQ(refusal(R"("schema":1)", R"("schema":2)"), "it is from a later version of jobperfd");
  EXPECT_EQ(refusal(R"("index":1)", R"("index":1e30)"), "its gpus.1.index is missing or malformed");
  EXPECT_EQ(refusal(R"("start_time":")", R"("start_time":"x)"), "its start_time is missing or malformed");
  EXPECT_EQ(refusal("{", R"({"added later":)" + std::string(50'000, '[') + std::string(50'000, ']') + ","),
            "");
}

TEST(Gauge, WeighsReadingsByTheirTimeAndPassesOverAbsentOnes) {
  Gauge gauge;
  gauge.add(Absent{"not yet"}, 10);
  EXPECT_EQ(gauge.mean().reason(), "not yet");
  gauge.add(100, 10);
  gauge.add(20, 30);
  gauge.add(Absent{"lost"}, 10);
  EXPECT_EQ(std::tuple(*gauge.lowest(), *gauge.mean(), *gauge.highest(), gauge.series.state.span),
            std::tuple(20, 40, 100, 40));
  EXPECT_FALSE(gauge.latest);
}

}  // namespace
}  // namespace jobperf::store
