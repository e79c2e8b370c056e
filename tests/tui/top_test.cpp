#include "tui/top.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "analysis/verdict.hpp"
#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf::tui {
namespace {

constexpr double report_time = 1'000'000;

// Ten minutes into an hour. Each node holds 4 cores and 4 GiB; node N uses N/2 cores and N/4 GiB.
// This is the only function here that knows how a Report keeps its figures.
Report report_to_draw(int nodes, bool has_gpus = false, double walltime_seconds = 600) {
  Report report{.time = report_time,
                .job = {.id = "42",
                        .name = "mesh",
                        .user = "alice",
                        .state = "RUNNING",
                        .start_time = report_time - walltime_seconds,
                        .requested = {.walltime_seconds = 3600}}};
  report.used.walltime_seconds = walltime_seconds;
  report.used.totals[Metric::memory_peak].estimate = 3 * gib;
  for (int number = 1; number <= nodes; ++number) {
    NodeReport& node = report.nodes.emplace_back();
    node.allocation = {"n" + std::to_string(number), 4, 4 * gib};
    node.status = NodeStatus::ok;
    node.rates[Metric::cpu] = number / 2.0;
    node.values[Metric::memory] = number * gib / 4;
    if (!has_gpus) continue;
    GpuReport& gpu = node.gpus.items.emplace_back();
    gpu.latest.model = "H100";
    gpu.latest.values[GpuMetric::utilization] = gpu.totals.utilization_mean_percent.estimate = 30 * number;
    gpu.latest.values[GpuMetric::memory] = 10 * gib;
    gpu.latest.values[GpuMetric::memory_total] = 80 * gib;
  }
  report.is_judged = true;
  report.efficiency.walltime = walltime_seconds / 36;
  add_verdict(report, {});
  return report;
}

// What the user sees, without colours.
struct Shown {
  Lines lines;

  static std::string text_of(const Line& line) {
    std::string text;
    for (const auto& span : line.spans()) text += span.text;
    return text;
  }

  // The first line with those words, without frames and meters, and with single spaces. Empty if none has
  // them.
  std::string row(const std::string& words) const {
    for (const auto& line : lines) {
      std::vector<std::string> kept;
      const std::string text = text_of(line);
      for (const auto word : split(text, ' ')) {
        if (word.find_first_not_of("#.|+-_=") != std::string_view::npos || word == "-")
          kept.emplace_back(word);
      }
      if (std::string joined = join(kept, " "); contains(joined, words)) return joined;
    }
    return "";
  }

  bool has(const std::string& words) const { return !row(words).empty(); }

  Ink ink_of(const std::string& words) const {
    for (const auto& line : lines) {
      for (const auto& span : line.spans()) {
        if (contains(span.text, words)) return span.ink;
      }
    }
    return Ink::frame;
  }

  std::string chosen() const {
    for (const auto& line : lines) {
      for (const auto& span : line.spans()) {
        if (span.ink == Ink::chosen) return std::string(trim(span.text));
      }
    }
    return "";
  }

  // Those of the words that are shown, from the top down.
  std::string order_of(const std::vector<std::string>& words) const {
    std::vector<std::string> found;
    for (const auto& line : lines) {
      for (const auto& word : words) {
        if (contains(text_of(line), " " + word + " ")) found.push_back(word);
      }
    }
    return join(found, " ");
  }
};

// Presses one key after each screen, and hangs up when it has none left.
class ScriptedDisplay final : public Display {
 public:
  Canvas size{.columns = 100, .rows = 30, .unicode = false};
  std::deque<Key> keys;
  Shown last;

  // Named keys are in angle brackets, as in "<down><enter>/python".
  void will_press(std::string_view script) {
    const std::vector<std::string_view> names{"",     "up",  "down",  "left", "right", "pgup", "pgdn",
                                              "home", "end", "enter", "esc",  "erase", "wait"};  // as KeyName
    while (!script.empty()) {
      const char letter = script.front();
      script.remove_prefix(1);
      const auto name = std::ranges::find(names, letter == '<' ? take_until(script, '>') : "");
      keys.push_back({static_cast<KeyName>(name - names.begin()), letter});
    }
  }

  Canvas canvas() const override { return size; }
  void draw(const Lines& lines) override { last = {lines}; }
  std::optional<std::vector<Key>> wait(int /*fd*/) override {
    if (keys.empty()) return std::nullopt;
    const Key key = keys.front();
    keys.pop_front();
    return std::vector{key};
  }
};

// Gives the next of its news for each screen, and then stays at the last.
class ScriptedFeed final : public Feed {
 public:
  std::deque<News> news;
  std::string looked_at;
  int looks = 0;

  void will_give(Report report, std::string problem = "") {
    news.push_back({std::make_shared<Report>(std::move(report)), news.size() + 1, 2, std::move(problem)});
  }

  int fd() const override { return -1; }
  News latest() override {
    News next = news.front();
    if (news.size() > 1) news.pop_front();
    return next;
  }
  void look_at(const std::string& job_id, const std::string& node) override {
    looked_at = job_id + "/" + node;
  }
  void begin_look() override { ++looks; }
};

class TopTest : public testing::Test {
 protected:
  Parting run(std::string_view keys = "", bool is_recorded = false) {
    display.will_press(keys);
    return show_live(display, feed, is_recorded, [&] { return now; });
  }

  Shown show(Report report, std::string_view keys = "") {
    feed.news.clear();
    feed.will_give(std::move(report));
    run(keys);
    return display.last;
  }

  static Report with_processes() {
    Report report = report_to_draw(2);
    report.nodes[0].detail_time = report_time;
    report.nodes[0].processes = {
        {.pid = 10, .state = "S", .cores = 0, .memory_bytes = mib, .parent = 1, .command = "/bin/bash"},
        {.pid = 11,
         .state = "R",
         .cores = 2,
         .memory_bytes = 20 * mib,
         .threads = 4,
         .parent = 10,
         .command = "solver"},
        {.pid = 12, .state = "D", .cores = 1, .memory_bytes = gib, .parent = 10, .command = "Python"}};
    return report;
  }

  std::string processes_after(const std::string& keys) {
    return show(with_processes(), "<enter>" + keys).order_of({"bash", "solver", "Python"});
  }

  // Each task runs on n1.
  static Report array_of(const std::vector<int>& indices) {
    Report whole = report_to_draw(0);
    whole.kind = JobKind::array;
    for (const int index : indices) {
      whole.parts.push_back(report_to_draw(1));
      whole.parts.back().job.id = "42_" + std::to_string(index);
    }
    return whole;
  }

  ScriptedDisplay display;
  ScriptedFeed feed;
  double now = report_time;
};

TEST_F(TopTest, ShowsTheJobItsTotalsAndEachNode) {
  const Shown shown = show(report_to_draw(2, true));
  EXPECT_EQ(shown.row("jobperf"), "jobperf 42 mesh Healthy alice RUNNING");
  EXPECT_EQ(shown.row("cores"), "1.50 of 8 cores 768M of 8.0G 0.90 of 2 GPUs");
  EXPECT_TRUE(shown.has("peak 3.0G"));
  EXPECT_EQ(shown.row("n1"), "n1 0.50/4 256M/4.0G 30% 10.0G");
  EXPECT_EQ(shown.row("n2"), "n2 1.00/4 512M/4.0G 60% 10.0G");
  EXPECT_FALSE(show(report_to_draw(2)).has("GPU"));
}

TEST_F(TopTest, WBeginsALookAndShowsItAboveThePrograms) {
  Report report = report_to_draw(1);
  report.programs = {{.name = "sort\x1b", .processes = 1, .user_seconds = 24, .memory_peak_bytes = gib}};
  EXPECT_TRUE(show(report, "w").has("Nothing has looked"));
  EXPECT_EQ(feed.looks, 1);
  NodeActivity activity{.seconds = 10, .processes = {{.name = "solver", .function = "solve"}}};
  activity.time[Doing::compute] = activity.processes[0].time[Doing::compute] = 10;
  report.why = explain({{"n1", std::make_shared<NodeActivity>(activity), 4, 4}}, false);
  const Shown shown = show(report, "w");
  EXPECT_EQ(shown.order_of({"serial", "GiB"}), "serial GiB");
  EXPECT_TRUE(shown.has("solver computes in solve"));
  EXPECT_FALSE(shown.has("\x1b"));
  EXPECT_TRUE(show(report, "w<esc>").has("Nodes"));
}

TEST_F(TopTest, WhatWasNotMeasuredIsNoZero) {
  Report report = report_to_draw(2);
  report.nodes[0] = {.allocation = report.nodes[0].allocation, .status = NodeStatus::ok};
  report.nodes[1] = {
      .allocation = report.nodes[1].allocation, .status = NodeStatus::silent, .reason = "it hangs"};
  const Shown shown = show(report);
  EXPECT_EQ(shown.row("cores"), "- of 8 cores - of 8.0G");
  EXPECT_EQ(shown.row("n1"), "n1 -/4 -/4.0G");
  EXPECT_EQ(shown.row("n2"), "n2 " + std::string(name_of(NodeStatus::silent)) + ": it hangs");
}

TEST_F(TopTest, TheTimeLeftCountsDownBetweenReportsAndStopsAtZero) {
  EXPECT_EQ(show(report_to_draw(1)).row("Time"), "Time 00:10:00 of 01:00:00 00:50:00 left");
  now += 75;
  EXPECT_EQ(show(report_to_draw(1)).row("Time"), "Time 00:11:15 of 01:00:00 00:48:45 left");
  EXPECT_EQ(display.last.ink_of("left"), Ink::good);
  EXPECT_EQ(show(report_to_draw(1, false, 3590)).row("Time"), "Time 01:01:05 of 01:00:00 00:00:00 left");
  EXPECT_EQ(display.last.ink_of("left"), Ink::bad);
}

TEST_F(TopTest, TimeStandsStillForAJobThatDoesNotRun) {
  now += 75;
  Report report = report_to_draw(0);
  report.job.state = "SUSPENDED";
  EXPECT_EQ(show(report).row("Time"), "Time 00:10:00 of 01:00:00 00:50:00 left");
  report.job.state = "TIMEOUT";
  EXPECT_EQ(show(report).row("Time"), "Time 00:10:00 of 01:00:00");
  EXPECT_TRUE(display.last.has("The job has ended: TIMEOUT"));
  report.job = {.state = "PENDING", .reason = "Priority"};
  EXPECT_TRUE(show(report).has("Waiting to start: Priority"));
  report.job.state = "CANCELLED";
  EXPECT_TRUE(show(report).has("It never ran."));
}

TEST_F(TopTest, ShowsNoTimeLeftWithoutALimitOrForAWholeArray) {
  Report report = report_to_draw(1);
  report.job.requested.walltime_seconds = Figure();
  EXPECT_EQ(show(report).row("Time"), "Time 00:10:00");
  EXPECT_EQ(show(array_of({1, 2})).row("Time"), "Time 00:10:00 over all tasks");
}

TEST_F(TopTest, ShowsTheFeedsProblemAboveTheFindings) {
  Report report = report_to_draw(1);
  report.findings.resize(1);
  report.findings[0].message = "One core is idle.";
  feed.will_give(report, "Slurm is down.");
  run();
  EXPECT_EQ(display.last.order_of({"One core is idle.", "Slurm is down."}),
            "Slurm is down. One core is idle.");
  report.findings.resize(20, report.findings[0]);
  EXPECT_TRUE(show(report).has("more in the report"));
}

TEST_F(TopTest, TheChoiceMovesAndStaysInSight) {
  for (const auto& [keys, node] : {std::pair{"", "n1"},
                                   {"<up>", "n1"},
                                   {"<down>jjk", "n3"},
                                   {"<end>", "n100"},
                                   {"<end><down><up>", "n99"},
                                   {"<end><home>", "n1"},
                                   {"j<pgdn><pgup>", "n2"}}) {
    EXPECT_EQ(show(report_to_draw(100), keys).chosen(), node) << keys;
  }
  EXPECT_TRUE(show(report_to_draw(100), "<end>").has("100 of 100, by name"));
  EXPECT_FALSE(display.last.has("n1 "));

  const std::string next_page = show(report_to_draw(100), "<pgdn>").chosen();
  EXPECT_EQ(display.last.order_of({"n1", "n2"}), "n2");
  EXPECT_FALSE(show(report_to_draw(100)).has(next_page + " "));
}

TEST_F(TopTest, SortsTheNodesAndOpensTheChosenOne) {
  EXPECT_EQ(show(report_to_draw(3), "ss").order_of({"n1", "n2", "n3"}), "n3 n2 n1");
  EXPECT_TRUE(display.last.has("by most memory"));
  EXPECT_TRUE(show(report_to_draw(3), "ss<enter>").has("Processes on n3"));
}

TEST_F(TopTest, AsksOnlyTheOpenNodeForItsProcesses) {
  for (const auto& [keys, asked] : {std::pair{"", "/"},
                                    {"j<right>", "42/n2"},
                                    {"<enter>p", "42/n3"},
                                    {"<enter>nnn", "42/n1"},
                                    {"<enter><esc>", "/"},
                                    {"<enter><left>", "/"}}) {
    show(report_to_draw(3), keys);
    EXPECT_EQ(feed.looked_at, asked) << keys;
  }
  EXPECT_TRUE(show(report_to_draw(1), "<enter>").has("Asking the node..."));
  EXPECT_TRUE(show(report_to_draw(0), "<enter>").has("No node is being sampled."));
}

TEST_F(TopTest, TheOpenTaskStaysOpenWhileOthersComeAndGo) {
  for (const auto& indices : {std::vector{1, 2}, {1, 2}, {1, 2}, {2, 3}}) feed.will_give(array_of(indices));
  run("j<enter><wait>");
  EXPECT_EQ(feed.looked_at, "42_2/n1");
}

TEST_F(TopTest, SortsAndFiltersProcesses) {
  EXPECT_EQ(processes_after(""), "solver Python bash");
  EXPECT_EQ(display.last.row("solver"), "11 R 200 20.0M 4 - - solver");
  EXPECT_EQ(processes_after("s"), "Python solver bash");
  EXPECT_EQ(processes_after("r"), "bash Python solver");
  EXPECT_EQ(processes_after("t"), "bash solver Python");
  EXPECT_EQ(processes_after("/pyth<enter>"), "Python");
  EXPECT_EQ(processes_after("/11"), "solver");
  EXPECT_EQ(processes_after("/bashé<erase><enter>"), "bash");
  EXPECT_EQ(processes_after("/pyth<enter><esc>"), "solver Python bash");
  EXPECT_EQ(processes_after("/nothing"), "");
  EXPECT_TRUE(display.last.has("None matches the filter."));
}

TEST_F(TopTest, QQuitsUnlessItIsTypedIntoAFilter) {
  show(with_processes(), "<enter>/q<enter>qjj");
  EXPECT_EQ(display.keys.size(), 2);
  EXPECT_TRUE(display.last.has("with 'q'"));
}

TEST_F(TopTest, WaitsForTheFirstReportAndGivesUpIfNoneWillCome) {
  feed.news = {{}, {.has_failed = true}};
  EXPECT_EQ(run("<wait>"), Parting::nothing_live);
  EXPECT_TRUE(display.last.has("Asking the scheduler"));
  feed.news = {{}};
  EXPECT_EQ(run("q"), Parting::quit);
}

TEST_F(TopTest, LeavesAnEndedJobToItsRecording) {
  Report report = report_to_draw(0);
  report.job.state = "COMPLETED";
  feed.will_give(report);
  EXPECT_EQ(run("", true), Parting::nothing_live);
  EXPECT_EQ(run("", false), Parting::quit);
  EXPECT_TRUE(display.last.has("It was not recorded."));
}

TEST_F(TopTest, MissedTicksAreAGapInTheHistory) {
  for (const int seconds : {0, 2, 12}) {
    Report report = report_to_draw(8);
    report.time += seconds;
    feed.will_give(report);
  }
  run("<wait><wait><wait>");
  const auto is_busiest = [](const Line& line) { return contains(Shown::text_of(line), " n8 "); };
  const auto row = std::ranges::find_if(display.last.lines, is_busiest);
  ASSERT_NE(row, display.last.lines.end());
  EXPECT_TRUE(contains(Shown::text_of(*row), " ##   # ")) << Shown::text_of(*row);
}

TEST_F(TopTest, FillsATerminalOfAnySizeAndKeepsItsFramesWhole) {
  Report report = with_processes();
  report.nodes[0].gpus = report_to_draw(1, true).nodes[0].gpus;
  report.nodes[0].cpus.resize(64, {.percent = 50});
  for (const Canvas& size : {Canvas{1, 1}, {3, 40}, {12, 5}, {20, 9}, {40, 12}, {41, 24, false}, {200, 50}}) {
    display.size = size;
    for (const char* keys : {"", "<enter>"}) {
      const Lines lines = show(report, keys).lines;
      ASSERT_EQ(lines.size(), size.rows) << size.columns;
      EXPECT_TRUE(Shown::text_of(lines.back()).starts_with(" q quit"));
      for (size_t row = 2; row + 1 < size.rows; ++row)
        EXPECT_TRUE(lines[row].width() == size.columns || lines[row].width() == 0)
            << size.columns << " " << row;
    }
  }
}

TEST_F(TopTest, ANarrowTerminalDropsTheMetersAndKeepsTheFigures) {
  display.size.columns = 40;
  const Shown shown = show(report_to_draw(2));
  EXPECT_EQ(shown.row("n2"), "n2 1.00/4 512M/4.0G");
  EXPECT_TRUE(shown.has("RUNNING"));
}

TEST_F(TopTest, AUsersTextCannotControlTheTerminal) {
  const std::string text = "é\x1b[2J\n";
  Report report = with_processes();
  report.job.name = report.nodes[0].processes[0].command = report.nodes[1].reason = text;
  report.nodes[1].status = NodeStatus::lost;
  for (const char* keys : {"", "<enter>", "j<enter>"}) {
    for (const auto& line : show(report, keys).lines) {
      const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~'; };
      EXPECT_TRUE(std::ranges::all_of(Shown::text_of(line), is_plain)) << Shown::text_of(line);
    }
  }
}

TEST_F(TopTest, ARecordingOpensAtItsEndAndIsSteppedThrough) {
  Report report = report_to_draw(1);
  report.job.state = "COMPLETED";
  std::vector<Frame> frames;
  for (int second = 1; second <= 50; ++second) {
    const Reading reading{.cores = static_cast<float>(second) / 100};
    frames.push_back({*report.job.start_time + second, reading, {reading}});
  }
  for (const auto& [keys, second] : {std::pair{"", "50"},
                                     {"<right>", "50"},
                                     {"<left><left><right>", "49"},
                                     {"[[]", "45"},
                                     {"[[[[[[[[[[[", "01"},
                                     {"<enter><left>", "49"}}) {
    display.will_press(keys);
    show_recording(display, report, frames);
    EXPECT_EQ(display.last.row("Time"), std::string("Time 00:00:") + second + " of 01:00:00") << keys;
    EXPECT_TRUE(display.last.has(std::string("0.") + second + " of 4 cores")) << keys;
  }
}

TEST_F(TopTest, ThePickerGivesTheChosenJobOrNone) {
  const std::vector<Job> jobs{{.id = "7", .state = "RUNNING"},
                              {.id = "8", .name = "later", .state = "PENDING"}};
  display.will_press("<down><down><enter>");
  EXPECT_EQ(pick_job(display, jobs), "8");
  EXPECT_EQ(display.last.row("later"), "8 PENDING - - later");
  display.will_press("<esc><enter>");
  EXPECT_EQ(pick_job(display, jobs), std::nullopt);
}

}  // namespace
}  // namespace jobperf::tui
