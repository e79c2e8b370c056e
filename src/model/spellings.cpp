#include "model/spellings.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <ctime>
#include <utility>

#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

constexpr double day_seconds = 86400;
constexpr const char* digits = "0123456789";
constexpr size_t longest_time_bytes = 100;

struct TypedTime {
  double time;
  double precision_seconds;  // a day for "today", a minute for "08:00"
};

// Empty for a day that the month lacks.
std::optional<double> time_of(std::tm calendar, int days_later) {
  std::tm noon{
      .tm_hour = 12, .tm_mday = calendar.tm_mday, .tm_mon = calendar.tm_mon, .tm_year = calendar.tm_year};
  if (std::mktime(&noon) == -1 || noon.tm_mday != calendar.tm_mday) return std::nullopt;
  calendar.tm_mday += days_later;
  calendar.tm_isdst = -1;
  return static_cast<double>(std::mktime(&calendar));
}

// The formats are strptime's. Without a day or a year, the text means the latest such time that has passed.
std::optional<double> read_calendar(const std::string& text, const std::string& date, const std::string& rest,
                                    double now) {
  const auto seconds = static_cast<std::time_t>(now);
  std::tm calendar{};
  (void)localtime_r(&seconds, &calendar);
  calendar.tm_hour = calendar.tm_min = calendar.tm_sec = 0;
  const char* end = strptime(text.c_str(), (date + rest).c_str(), &calendar);
  if (end != text.c_str() + text.size()) return std::nullopt;
  const auto time = time_of(calendar, date == "yesterday" ? -1 : 0);
  if (time && *time <= now) return time;
  if (date.empty()) return time_of(calendar, -1);
  if (!date.starts_with("%m") || date.ends_with("%y")) return time;
  --calendar.tm_year;
  return time_of(calendar, 0);
}

std::optional<TypedTime> parse_calendar(std::string text, double now) {
  for (const auto& [name, clock] :
       std::to_array<std::pair<std::string_view, const char*>>({{"midnight", "00:00"},
                                                                {"elevenses", "11:00"},
                                                                {"noon", "12:00"},
                                                                {"fika", "15:00"},
                                                                {"teatime", "16:00"}})) {
    if (text.ends_with(name)) text.replace(text.size() - name.size(), name.size(), clock);
  }
  std::vector<std::string> dates{"%Y-%m-%d", "%m/%d", "%m/%d/%y",  "%m.%d",
                                 "%m.%d.%y", "today", "yesterday", ""};
  // strptime alone would also take 31 for the first of March.
  const size_t leading_digits = std::min(text.find_first_not_of(digits), text.size());
  if (leading_digits == 4 || leading_digits == 6) dates.emplace_back(leading_digits == 4 ? "%m%d" : "%m%d%y");
  for (const auto& date : dates) {
    if (const auto time = date.empty() ? std::nullopt : read_calendar(text, date, "", now))
      return TypedTime{*time, day_seconds};
    for (const std::string clock : {"%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"}) {
      for (const char* separator : {" ", "t", "-"}) {
        if (const auto time = read_calendar(text, date, date.empty() ? clock : separator + clock, now))
          return TypedTime{*time, contains(clock, "%S") ? 1.0 : 60.0};
      }
    }
  }
  return std::nullopt;
}

// "5days", "90 min" or "2w", and the unit's seconds.
std::optional<TypedTime> parse_counted_unit(std::string_view text) {
  constexpr auto units = std::to_array<std::pair<std::string_view, double>>({{"seconds", 1},
                                                                             {"secs", 1},
                                                                             {"minutes", 60},
                                                                             {"mins", 60},
                                                                             {"hours", 3600},
                                                                             {"hrs", 3600},
                                                                             {"days", day_seconds},
                                                                             {"weeks", 7 * day_seconds}});
  const size_t unit_start = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto count = parse_number(text.substr(0, unit_start));
  const std::string unit = lower_case(trim(text.substr(unit_start)));
  for (const auto& [name, seconds] : units) {
    if (count && name.starts_with(unit)) return TypedTime{*count * seconds, seconds};
  }
  return std::nullopt;
}

// The spellings are those of Slurm's parse_time, and "yesterday".
std::optional<TypedTime> parse_moment(const std::string& typed, double now) {
  if (typed.size() > longest_time_bytes) return std::nullopt;
  const std::string text = lower_case(trim(typed));
  if (text.starts_with("uts")) {
    const auto time = parse_integer(text.substr(3));
    return time ? std::optional(TypedTime{static_cast<double>(*time), 1}) : std::nullopt;
  }
  if (!text.starts_with("now")) return parse_calendar(text, now);
  const auto offset = trim(std::string_view(text).substr(3));
  if (offset.empty()) return TypedTime{now, 1};
  const auto age = offset.starts_with('-') ? parse_length(trim(offset.substr(1))) : std::nullopt;
  if (!age) return std::nullopt;
  return TypedTime{now - *age,
                   parse_counted_unit(trim(offset.substr(1))).value_or(TypedTime{0, 1}).precision_seconds};
}

// "12:30" is a time of day, but as a length Slurm reads minutes and seconds.
bool is_bare_clock(std::string_view text) {
  return std::ranges::count(text, ':') == 1 && parse_clock(text).has_value();
}

}  // namespace

std::optional<double> parse_length(std::string_view text) {
  if (text.size() > longest_time_bytes) return std::nullopt;
  if (const auto seconds = parse_interval(text)) return seconds;
  if (const auto length = parse_counted_unit(text)) return length->time;
  if (text.ends_with(':') || contains(text, "::") || contains(text, "-:") || text.starts_with(':'))
    return std::nullopt;
  if (!contains(text, "-")) return parse_clock(text);
  const auto days = parse_integer(take_until(text, '-'));
  const auto clock = parse_clock(text);
  const auto colons = static_cast<double>(std::ranges::count(text, ':'));
  // Slurm's DAYS-HOURS is refused where it may be meant as a date, as 03-01 and 2026-03 may.
  if (!days || !clock || (colons == 0 && *days > 0 && *clock > 0)) return std::nullopt;
  return (static_cast<double>(*days) * day_seconds) + (*clock * std::pow(60, 2 - colons));
}

std::optional<double> parse_until(const std::string& text, double now) {
  std::optional<double> time;
  if (const auto moment = parse_moment(text, now)) {
    time = moment->time;
  } else if (const auto age = parse_length(text); age && !parse_number(text) && !is_bare_clock(text)) {
    time = now - *age;
  }
  return time && std::isfinite(*time) ? time : std::nullopt;
}

std::optional<double> parse_since(const std::string& text, double now) {
  const auto time = parse_until(text, now);
  return time <= now ? time : std::nullopt;
}

std::optional<double> parse_age(const std::string& text, double now) {
  if (parse_number(text) || is_bare_clock(text)) return std::nullopt;
  if (const auto age = parse_length(text)) return age;
  const auto time = parse_since(text, now);
  return time ? std::optional(now - *time) : std::nullopt;
}

std::optional<std::string> parse_started(const std::string& text, double now) {
  constexpr std::string_view listed = "0000-00-00 00:00:00";
  const auto fits = [](char typed, char shape) {
    return shape == '0' ? typed >= '0' && typed <= '9' : typed == shape;
  };
  const bool is_listed_form = std::ranges::equal(text, listed.substr(0, text.size()), fits);
  const auto moment = parse_moment(text, now);
  // Four digits are a year, unless they are Slurm's MMDD.
  if (is_listed_form && (text.size() != 4 || !moment)) return text;
  if (!moment) return std::nullopt;
  size_t length = listed.size();
  if (moment->precision_seconds >= 60) length = listed.rfind(':');
  if (moment->precision_seconds >= 3600) length = listed.find(':');
  if (moment->precision_seconds >= day_seconds) length = listed.find(' ');
  return format_local_time(moment->time).substr(0, length);
}

std::string parse_state(std::string text) {
  constexpr auto states =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"BOOT_FAIL", "BF"},
                                                                    {"CANCELLED", "CA"},
                                                                    {"COMPLETED", "CD"},
                                                                    {"COMPLETING", "CG"},
                                                                    {"CONFIGURING", "CF"},
                                                                    {"DEADLINE", "DL"},
                                                                    {"FAILED", "F"},
                                                                    {"NODE_FAIL", "NF"},
                                                                    {"OUT_OF_MEMORY", "OOM"},
                                                                    {"PENDING", "PD"},
                                                                    {"PREEMPTED", "PR"},
                                                                    {"REQUEUED", "RQ"},
                                                                    {"RESIZING", "RS"},
                                                                    {"REVOKED", "RV"},
                                                                    {"RUNNING", "R"},
                                                                    {"SUSPENDED", "S"},
                                                                    {"TIMEOUT", "TO"},
                                                                    {"UNKNOWN", "UNKNOWN"},
                                                                    {"CANCELLED", "CANCELED"}});
  for (char& letter : text)
    letter = letter == '-' ? '_' : static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  for (const auto& [name, letters] : states) {
    if (text == name || text == letters) return std::string(name);
  }
  return "";
}

std::vector<NamedJob> parse_jobs(std::string_view text) {
  std::vector<NamedJob> jobs(1);
  bool is_in_brackets = false;
  for (const char letter : text) {
    if (letter == '[' || letter == ']') is_in_brackets = letter == '[';
    if (letter == ',' && !is_in_brackets) {
      jobs.emplace_back();
    } else {
      jobs.back().id += letter;
    }
  }
  const auto fits_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  for (auto& job : jobs) {
    std::string_view rest = trim(job.id);
    const std::string whole(rest);
    const std::string id(take_until(rest, ';'));
    // Anything else after a semicolon stays in the id, for the scheduler to refuse.
    job = !rest.empty() && std::ranges::all_of(rest, fits_name) ? NamedJob{id, std::string(rest)}
                                                                : NamedJob{whole, ""};
  }
  return jobs;
}

}  // namespace jobperf
