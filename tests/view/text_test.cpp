#include "model/text.hpp"

#include <gtest/gtest.h>

#include "analysis/notes.hpp"
#include "analysis/whole_report.hpp"
#include "support/invented_run.hpp"
#include "support/running_job.hpp"
#include "view/overview.hpp"
#include "view/printable.hpp"
#include "view/progress.hpp"
#include "view/text_report.hpp"

namespace jobperf::view {
namespace {

TEST(Printable, NothingActsOnATerminal) {
  EXPECT_EQ(printable("größe 模型"), "größe 模型");
  EXPECT_EQ(printable("a\n\x1b[2J\x7f"), R"(a\n\x1b[2J\x7f)");
  EXPECT_EQ(printable("\xc2\x9b \x9b \xc0\x9b \xe6\xa8"), R"(\xc2\x9b \x9b \xc0\x9b \xe6\xa8)");
}

TEST(Printable, WideCharactersTakeTwoColumns) {
  EXPECT_EQ(display_width("größe 模型"), 10);
  EXPECT_EQ(wrap("one two three", 2, 10), "one two\n  three");
}

Report report_of_many_nodes() {
  RunningJob running(300);
  std::vector<RunningJob::Reading> readings(300, {0, 500});
  running.sample(10, readings);
  readings.assign(300, {30, 500});
  readings[122].cpu_seconds = 0;
  readings[200].memory_bytes = 990;
  running.sample(20, readings);
  return running.report(20);
}

TEST(TextReport, HundredsOfNodesShrinkToTheirSpreadAndOutliers) {
  const Report report = report_of_many_nodes();
  const std::string text = text_report(report, {}, {});
  EXPECT_LT(split(text, '\n').size(), 50);
  for (const auto* row : {"  median ", "  n123 ", "  n201 "}) EXPECT_TRUE(contains(text, row)) << row << text;
  EXPECT_FALSE(contains(text, "  n77 "));
  EXPECT_TRUE(contains(text_report(report, {.all_rows = true}, {}), "  n77 "));
  EXPECT_TRUE(contains(progress_lines(report), "300 of 300 nodes  cores 897.00 of 1200"));
}

TEST(TextReport, ColourAndBarsOnlyOnRequest) {
  const Report report = report_of_many_nodes();
  const std::string plain = text_report(report, {}, {});
  EXPECT_FALSE(contains(plain, "\x1b") || contains(plain, "##"));
  EXPECT_TRUE(contains(text_report(report, {}, {.bars = true}), "50.16 %  ##########..........\n"));
  EXPECT_TRUE(contains(text_report(report, {}, {.colour = true}), "\x1b[1mJob Summary\x1b[0m"));
}

TEST(TextReport, TheTimelineDoesNotCallItsHighestSampleThePeak) {
  Report report = InventedRun().report();
  report.recording = RecordingFacts{.samples = 2, .last_time = 3600};
  report.overview = {{OverviewKind::memory, {gib, 16 * gib}}};
  EXPECT_TRUE(contains(overview_section(report, {}), "up to 16 GiB"));
  report.overview = {{OverviewKind::memory, {gib, gib}}};
  const std::string text = overview_section(report, {.width = 300});
  EXPECT_TRUE(contains(text, "sampled 1 GiB") && contains(text, "The peak of 16 GiB is not drawn")) << text;
}

TEST(TextReport, AnArraysPeakHasTheSourceOfItsLargestTask) {
  InventedRun run;
  run.keep_one_node();
  const Report sampled = run.report();
  run.account(100, 1);
  const Report whole = whole_report("7", JobKind::array, {run.report(), sampled});
  EXPECT_EQ(whole.used.memory_peak().measured_by, MeasuredBy::cgroup);
  const std::string text = text_report(whole, {}, {.width = 400});
  EXPECT_TRUE(contains(text, "peak, measured by the kernel. For 1 other task there is only accounting's"))
      << text;
}

TEST(TextReport, ASliverOfTheRunIsNotZeroPercent) {
  Report report = InventedRun().report();
  report.used.totals[Metric::memory_peak].coverage = 0.004;
  note_partial_totals(report);
  const std::string text = text_report(report, {}, {});
  EXPECT_TRUE(contains(text, "  seen for under 1 % of the run")) << text;
  EXPECT_TRUE(contains(text, "Memory was seen for under 1 % of the run")) << text;
}

}  // namespace
}  // namespace jobperf::view
