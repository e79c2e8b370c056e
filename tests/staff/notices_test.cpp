#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "model/error.hpp"
#include "model/text.hpp"
#include "staff/idle_stretch.hpp"
#include "staff/mail_template.hpp"
#include "support/fake_root.hpp"

namespace jobperf::staff {
namespace {

constexpr IdleRule usual_rule{.percent = 1, .longest_gap_seconds = 930, .interval_seconds = 10};

// One every ten minutes from the time 0. The GPU is that busy in each, and idle at its end.
std::vector<GpuSnapshot> snapshots_of(const std::vector<double>& percents) {
  std::vector<GpuSnapshot> snapshots;
  double sum = 0;
  for (const double percent : percents) {
    const auto count = static_cast<double>(snapshots.size() + 1);
    snapshots.push_back({count * 600, count * 600, 0, (sum += percent) / count});
  }
  return snapshots;
}

TEST(IdleStretch, BeginsAfterTheLastWorkThoughNoSnapshotMetThatWork) {
  EXPECT_EQ(idle_since(snapshots_of({0, 0, 0}), 0, usual_rule), 0);
  EXPECT_EQ(idle_since(snapshots_of({90, 0, 2, 0, 0}), 0, usual_rule), 1800);
  EXPECT_EQ(idle_since(snapshots_of({0, 0, 50}), 0, usual_rule), 1800);
}

TEST(IdleStretch, EndsWithOneBusyReadingUnlessTheSiteAllowsAHigherMean) {
  const auto snapshots = snapshots_of({0, 1.0 / 60, 0});
  EXPECT_EQ(idle_since(snapshots, 0, usual_rule), 1200);
  IdleRule lenient = usual_rule;
  lenient.percent = 5;
  EXPECT_EQ(idle_since(snapshots, 0, lenient), 0);
  EXPECT_EQ(idle_since(snapshots_of({4, 6, 4}), 0, lenient), 1200);
}

TEST(IdleStretch, IsNotBrokenByTheRoundingOfAWeeksMean) {
  std::vector<double> percents(1000, 87.3);
  percents.resize(1100);
  auto snapshots = snapshots_of(percents);
  for (auto& snapshot : snapshots) snapshot.mean_percent = std::round(*snapshot.mean_percent * 1e4) / 1e4;
  EXPECT_EQ(idle_since(snapshots, 0, usual_rule), 600'000);
}

TEST(IdleStretch, NeverRestsOnWhatWasNotMeasured) {
  const auto since = [](const std::function<void(std::vector<GpuSnapshot>&)>& change) {
    auto snapshots = snapshots_of({0, 0, 0, 0});
    change(snapshots);
    return idle_since(snapshots, 0, usual_rule);
  };
  EXPECT_EQ(since([](auto& all) { all.erase(all.begin() + 1); }), 1800);
  EXPECT_EQ(since([](auto& all) { all[1].latest_percent.reset(); }), 1800);
  EXPECT_EQ(since([](auto& all) { all[3].read_seconds -= 100; }), 2400);

  EXPECT_EQ(since([](auto& all) { all[3].latest_percent.reset(); }), std::nullopt);
  EXPECT_EQ(since([](auto& all) { all[3].latest_percent = 5; }), std::nullopt);
  EXPECT_EQ(since([](auto& all) { all[3].is_shared = true; }), std::nullopt);
  EXPECT_EQ(since([](auto& all) { all.clear(); }), std::nullopt);
}

TEST(MailTemplates, AreTheSameHoweverTheyWereTyped) {
  for (const char* text :
       {"Subject: For {{user}}\n\nHello {{user}},\n\n  {a} 100 %\n",
        "\xef\xbb\xbf\r\nsubject:For {{ user }} \r\nHello {{user}}, \r\n\r\n  {a} 100 %\r\n\r\n"}) {
    const Mail mail = MailTemplate(text, "file", {"user"}).fill("to", {{"user", "{{user}}"}});
    EXPECT_EQ(mail.subject, "For {{user}}");
    EXPECT_EQ(mail.body, "Hello {{user}},\n\n  {a} 100 %\n");
  }
}

TEST(MailTemplates, AMistakeIsNamedWithItsLine) {
  for (const auto& [text, said] : {std::pair("Hello\n", "file, line 1: the first line"),
                                   {"Subject: x\n\n{{nmae}}", "file, line 3: there is no placeholder 'nmae'"},
                                   {"Subject: {{user\nx", "file, line 1: '{{' is not closed"},
                                   {"Subject: x\n", "file must have"}}) {
    try {
      MailTemplate(text, "file", {"user"}).fill("", {});
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with(said)) << error.what();
    }
  }
}

TEST(MailTemplates, APolicyThatCancelsMustSaySoInItsWarning) {
  const FakeRoot root{{{"/warning", "Subject: Idle\n\nJob {{job}} is idle.\n"}}};
  config::IdleGpu policy{.action = config::IdleGpu::Action::warn,
                         .warning_template_file = root.path() + "/warning"};
  EXPECT_NO_THROW(idle_warning_template(policy));
  policy.action = config::IdleGpu::Action::cancel;
  EXPECT_THROW(idle_warning_template(policy), Error);
  policy.warning_template_file.clear();
  EXPECT_NO_THROW(idle_warning_template(policy));
}

TEST(MailMessages, AUsersTextStaysInItsPlace) {
  EXPECT_FALSE(contains(mail_message({"a@b", "x\r\nBcc: c@d", ""}, ""), "\nBcc"));
  EXPECT_TRUE(
      contains(mail_message({"a@b, o'c@d", "\xc3\xa4 b", ""}, ""), "Subject: =?utf-8?q?=C3=A4=20b?=\n"));
  for (const char* address : {"", "-oQ/tmp", "|sh", "/etc/passwd", "a@b\nBcc: c@d", "a b"})
    EXPECT_THROW(mail_message({address, "x", ""}, ""), Error) << address;
}

}  // namespace
}  // namespace jobperf::staff
