#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "analysis/report.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "sources/source.hpp"

namespace jobperf::sources {
namespace {

// Answers as Prometheus would of job 7, which has used two cores on n1 since the time 1,000,000. The job with
// that id before it was another user's, and jobperfd samples 7 s before each scrape.
std::string scraped_answer(const std::map<std::string, std::string>& form, double end_time) {
  constexpr double start = 1e6;
  const auto number = [&](const char* name) { return parse_number(form.at(name)).value(); };
  const auto series = [&](const char* name, const char* user, const std::function<double(double)>& value) {
    std::vector<std::string> points;
    const auto steps = std::llround((number("end") - number("start")) / number("step"));
    for (long long step = 0; step <= steps; ++step) {
      const double time = number("start") + (static_cast<double>(step) * number("step"));
      const double scraped = std::floor(std::min(time, end_time) / 30) * 30;
      if (scraped > time - number("step") && scraped - 7 > start)
        points.push_back(fmt::format(R"([{},"{:f}"])", time, value(scraped - 7)));
    }
    return fmt::format(
        R"({{"metric":{{"__name__":"jobperf_job_{}","node":"n1","user":"{}"}},"values":[{}]}})", name, user,
        join(points, ","));
  };
  return R"({"status":"success","data":{"result":[)" +
         join({series("cpu_seconds_total", "Alice", [](double time) { return 2 * (time - start); }),
               series("cpu_seconds_total", "bob", [](double /*time*/) { return 1e9; }),
               series("memory_bytes", "Alice", [](double /*time*/) { return gib; }),
               series("memory_peak_upper_bytes", "Alice", [](double /*time*/) { return gib; }),
               series("cache_bytes", "Alice", [](double /*time*/) { return 0; }),
               series("sample_time_seconds", "Alice", [](double time) { return time; }),
               series("start_time_seconds", "Alice", [](double /*time*/) { return start; })},
              ",") +
         "]}}";
}

class ScrapedJob : public testing::Test {
 protected:
  Report report_after(double seconds, bool has_ended) {
    now_ = 1e6 + seconds;
    const Job job{.id = "7",
                  .raw_id = "7",
                  .engine = "slurm",
                  .user = "alice",
                  .state = has_ended ? "COMPLETED" : "RUNNING",
                  .start_time = 1e6,
                  .end_time = has_ended ? std::optional(now_) : std::nullopt,
                  .elapsed_seconds = seconds,
                  .observed_time = now_,
                  .requested = {.nodes = 1, .cores = 4},
                  .nodes = {{"n1"}}};
    return build_report({.jobs = {job}}, gather_from(context_), now_);
  }

  int questions = 0;

 private:
  double now_ = 0;
  Context context_{.prometheus = std::make_shared<PrometheusHistory>(
                       [this](const auto& form) {
                         ++questions;
                         return scraped_answer(form, now_);
                       },
                       [](const std::string& warning) { ADD_FAILURE() << warning; })};
};

TEST_F(ScrapedJob, AWeekIsReadInFewPointsAndPromisesNoUpperBound) {
  const Report report = report_after(7 * 86400, true);
  EXPECT_NEAR(*report.efficiency.cpu, 50, 0.01);
  EXPECT_EQ(*report.used.memory_peak().estimate, gib);
  EXPECT_FALSE(report.used.memory_peak().upper || report.used.cpu().upper);
  EXPECT_NEAR(report.recording->samples, 600, 2);
  const auto traces = report.recording->history->chart({1.01e6, 1.5e6, 20, {"cpu_seconds"}});
  for (const auto& point : traces.at(0).points) EXPECT_NEAR(point.value().mean, 2, 1e-3);
  report_after(7 * 86400, true);
  EXPECT_EQ(questions, 1);
}

TEST_F(ScrapedJob, ARunningJobsMeansAllowForTheAgeOfTheLastScrape) {
  for (const double seconds : {100, 129, 160, 86400, 86429}) {
    const Report report = report_after(seconds, false);
    EXPECT_NEAR(*report.efficiency.cpu, 50, 0.01) << seconds;
    EXPECT_NEAR(*report.used.cores_now, 2, 0.01) << seconds;
  }
  EXPECT_EQ(questions, 6);
}

TEST(ScrapedGpus, CardsWithOneIdOnTwoNodesKeepTheirOwnPeaks) {
  constexpr double start = 1e6;
  std::vector<std::string> all;
  for (const auto& [node, percent] : {std::pair("n1", 100.0), {"n2", 0.0}}) {
    for (const auto& [name, value] : {std::pair("cpu_seconds_total", 1.0),
                                      {"sample_time_seconds", start + 50},
                                      {"start_time_seconds", start},
                                      {"gpu_utilization_percent", 0.0},
                                      {"gpu_peak_percent", percent}}) {
      all.push_back(fmt::format(
          R"({{"metric":{{"__name__":"jobperf_job_{}","node":"{}","user":"alice","gpu":"{}"}},"values":[[{},"{:f}"]]}})",
          name, node, contains(name, "gpu") ? "GPU-kfd-1" : "", start + 60, value));
    }
  }
  const Context context{.prometheus = std::make_shared<PrometheusHistory>(
                            [&](const auto& /*form*/) {
                              return R"({"status":"success","data":{"result":[)" + join(all, ",") + "]}}";
                            },
                            [](const std::string& warning) { ADD_FAILURE() << warning; })};
  const Job job{.id = "7",
                .raw_id = "7",
                .engine = "slurm",
                .user = "alice",
                .state = "COMPLETED",
                .start_time = start,
                .end_time = start + 60,
                .elapsed_seconds = 60,
                .nodes = {{"n1"}, {"n2"}}};
  const Report report = build_report({.jobs = {job}}, gather_from(context), start + 100);
  ASSERT_EQ(report.nodes.size(), 2);
  EXPECT_EQ(*report.nodes[0].gpus.items.at(0).totals.utilization_peak_percent.estimate, 100);
  EXPECT_EQ(*report.nodes[1].gpus.items.at(0).totals.utilization_peak_percent.estimate, 0);
}

TEST(PrometheusAnswer, WhatIsNoneIsRefusedAndAnIdStaysInItsMatcher) {
  for (const char* text :
       {"", "<html>", "[]", R"({"status":"error","error":"x"})", R"({"status":"success"})"})
    EXPECT_THROW(parse_range_answer(text), Error) << text;
  EXPECT_EQ(job_matcher("slurm", R"(7"})"), R"(job_id="7\x22\x7d")");
  EXPECT_EQ(job_matcher("pbs", "7[1].server"), R"(job_id=~`7\x5b1\x5d([.].*)?`)");
}

}  // namespace
}  // namespace jobperf::sources
