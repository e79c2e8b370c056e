#include <gtest/gtest.h>

#include "model/error.hpp"
#include "os/file.hpp"
#include "store/site_report_json.hpp"

namespace jobperf::store {
namespace {

std::string first_format_report() {
  return os::read_file(TEST_DATA "/site-1/report.json").value();
}

TEST(SiteReportJson, TheFirstFormatOpensWhole) {
  const SiteReport report = parse_site_report(first_format_report());
  EXPECT_EQ(report.job.user, "alice");
  EXPECT_NEAR(*report.values[Metric::cpu], 3, 0.1);
  ASSERT_EQ(report.gpus.items.size(), 2);
  const SiteGpu& gpu = report.gpus.items[1];
  EXPECT_EQ(*gpu.gauges[GpuGauge::utilization].mean, 20);
  EXPECT_EQ(gpu.events[GpuEvent::reliability_slowdown].reason(), "this GPU does not report it");
  EXPECT_EQ(to_json(report), first_format_report());
}

TEST(SiteReportJson, SaysWhatIsWrongWithAFile) {
  const auto refusal = [](const std::string& old_text, const std::string& new_text) -> std::string {
    std::string text = first_format_report();
    try {
      parse_site_report(text.replace(text.find(old_text), old_text.size(), new_text));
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

TEST(Statistic, WeighsReadingsByTheirTimeAndPassesOverAbsentOnes) {
  Statistic statistic;
  statistic.add(Absent{"not yet"}, 10);
  EXPECT_EQ(statistic.mean.reason(), "not yet");
  statistic.add(100, 10);
  statistic.add(20, 30);
  statistic.add(Absent{"lost"}, 10);
  EXPECT_EQ(std::tuple(*statistic.minimum, *statistic.mean, *statistic.maximum, statistic.seconds),
            std::tuple(20, 40, 100, 40));
  EXPECT_FALSE(statistic.latest);
}

}  // namespace
}  // namespace jobperf::store
