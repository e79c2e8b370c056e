#include "model/spellings.hpp"

#include <gtest/gtest.h>

#include <ctime>
#include <map>

#include "model/units.hpp"

namespace jobperf {
namespace {

// 2026-07-15 13:30:20 in whatever zone the test runs in.
double july_afternoon() {
  std::tm calendar{
      .tm_sec = 20, .tm_min = 30, .tm_hour = 13, .tm_mday = 15, .tm_mon = 6, .tm_year = 126, .tm_isdst = -1};
  return static_cast<double>(std::mktime(&calendar));
}

TEST(Spellings, SinceTakesOursAndSlurms) {
  const std::map<std::string, std::string> times{{"7d", "2026-07-08 13:30:20"},
                                                 {"2w", "2026-07-01 13:30:20"},
                                                 {"1h30m", "2026-07-15 12:00:20"},
                                                 {"1-00:00:00", "2026-07-14 13:30:20"},
                                                 {"today", "2026-07-15 00:00:00"},
                                                 {"yesterday", "2026-07-14 00:00:00"},
                                                 {"2026-3-1", "2026-03-01 00:00:00"},
                                                 {"2026-03-01T08:00", "2026-03-01 08:00:00"},
                                                 {"2026-03-01 08:00:05", "2026-03-01 08:00:05"},
                                                 {"now", "2026-07-15 13:30:20"},
                                                 {"now-90", "2026-07-15 13:28:50"},
                                                 {"now-5days", "2026-07-10 13:30:20"},
                                                 {"NOW-1Week", "2026-07-08 13:30:20"},
                                                 {"now - 2 hours", "2026-07-15 11:30:20"},
                                                 {"now-30min", "2026-07-15 13:00:20"},
                                                 {"now-5m", "2026-07-15 13:25:20"},
                                                 {"midnight", "2026-07-15 00:00:00"},
                                                 {"elevenses", "2026-07-15 11:00:00"},
                                                 {"noon", "2026-07-15 12:00:00"},
                                                 {"fika", "2026-07-14 15:00:00"},
                                                 {"teatime", "2026-07-14 16:00:00"},
                                                 {"yesterday-noon", "2026-07-14 12:00:00"},
                                                 {"8:15", "2026-07-15 08:15:00"},
                                                 {"12:00:01", "2026-07-15 12:00:01"},
                                                 {"1:15 PM", "2026-07-15 13:15:00"},
                                                 {"12:05:09am", "2026-07-15 00:05:09"},
                                                 {"22:00", "2026-07-14 22:00:00"},
                                                 {"03/01", "2026-03-01 00:00:00"},
                                                 {"12/24", "2025-12-24 00:00:00"},
                                                 {"03/01/25-08:00:30", "2025-03-01 08:00:30"},
                                                 {"03/01-08:00", "2026-03-01 08:00:00"},
                                                 {"0301", "2026-03-01 00:00:00"},
                                                 {"030124", "2024-03-01 00:00:00"},
                                                 {"03.01", "2026-03-01 00:00:00"},
                                                 {"02.29.24", "2024-02-29 00:00:00"}};
  for (const auto& [text, time] : times)
    EXPECT_EQ(format_local_time(parse_since(text, july_afternoon()).value_or(0)), time) << text;
  EXPECT_EQ(parse_since("uts1700000000", july_afternoon()), 1.7e9);
}

TEST(Spellings, SinceRefusesTheFutureAndNonsense) {
  for (const char* text :
       {"",           "30",      "31",         "123",      "2026",        "1301",      "2026-03", "03-01",
        "2026-02-31", "02/30",   "2027-01-01", "12/24/26", "tomorrow",    "now+1hour", "now-",    "now-days",
        "now-5years", "nowhere", "25:00",      "13:00 pm", "today 22:00", "afternoon"})
    EXPECT_FALSE(parse_since(text, july_afternoon())) << text;
}

TEST(Spellings, Lengths) {
  const std::map<std::string, double> lengths{
      {"500ms", 0.5},        {"10", 10},         {"1m30s", 90},   {"00:00:10", 10}, {"01:30", 90},
      {"1-00:00:00", 86400}, {"1-02:30", 95400}, {"2-0", 172800}, {"0-2", 7200},    {"2weeks", 1209600}};
  for (const auto& [text, seconds] : lengths) EXPECT_EQ(parse_length(text), seconds) << text;
  for (const char* text : {"", "fast", "-5", "1-", ":10", "10:", "1::2", "1-:30", "1:2:3:4", "1-2-3", "1-12"})
    EXPECT_FALSE(parse_length(text)) << text;
}

TEST(Spellings, AnAgeToDeleteByMustBeClear) {
  const std::map<std::string, double> ages{
      {"0s", 0},      {"90d", 90 * 86400},  {"12:00:00", 43200}, {"1-00:00:00", 86400}, {"now-2hours", 7200},
      {"noon", 5420}, {"2026-07-15", 48620}};
  for (const auto& [text, seconds] : ages) EXPECT_EQ(parse_age(text, july_afternoon()), seconds) << text;
  for (const char* text : {"30", "0301", "1.5", "12:00", "03-01", "2027-01-01"})
    EXPECT_FALSE(parse_age(text, july_afternoon())) << text;
}

TEST(Spellings, StartedIsAsExactAsItIsWritten) {
  for (const char* text : {"2026", "2026-03", "2026-03-1", "2026-03-01 08", "2026-03-01 08:00:05"})
    EXPECT_EQ(parse_started(text, july_afternoon()), text);
  const std::map<std::string, std::string> starts{
      {"yesterday", "2026-07-14"},   {"0301", "2026-03-01"},
      {"now-2days", "2026-07-13"},   {"now-2hours", "2026-07-15 11"},
      {"08:15", "2026-07-15 08:15"}, {"2026-03-01T08:00:05", "2026-03-01 08:00:05"}};
  for (const auto& [text, start] : starts) EXPECT_EQ(parse_started(text, july_afternoon()), start) << text;
  EXPECT_FALSE(parse_started("soon", july_afternoon()));
}

}  // namespace
}  // namespace jobperf
