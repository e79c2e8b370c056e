#include "web/status.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "os/clock.hpp"
#include "view/json.hpp"

namespace jobperf::web {
namespace {

std::tm local_calendar(double time) {
  const auto seconds = static_cast<std::time_t>(time);
  std::tm calendar{.tm_zone = "UTC"};
  (void)localtime_r(&seconds, &calendar);
  return calendar;
}

// The report's sentences have this machine's times, so the page must use the same zone, summer time included.
std::string zones_json(double first_time, double last_time) {
  constexpr double step_seconds = 7 * 86400;
  constexpr double longest_seconds = 3650 * 86400;
  const auto zone_json = [](double time) {
    const std::tm calendar = local_calendar(time);
    return fmt::format(R"({{"since":{:.0f},"name":{},"offset_seconds":{}}})", time,
                       view::json_text(calendar.tm_zone), calendar.tm_gmtoff);
  };
  double time = std::floor(std::clamp(first_time, last_time - longest_seconds, last_time));
  std::string text = zone_json(time);
  while (time < last_time) {
    const long offset = local_calendar(time).tm_gmtoff;
    double next = std::ceil(std::min(time + step_seconds, last_time));
    if (local_calendar(next).tm_gmtoff != offset) {
      while (next - time > 1) {
        const double middle = std::floor((time + next) / 2);
        (local_calendar(middle).tm_gmtoff == offset ? time : next) = middle;
      }
      text += "," + zone_json(next);
    }
    time = next;
  }
  return "[" + text + "]";
}

}  // namespace

Status status_of(const JobView& view) {
  const Report& report = view.report;
  const Job& first = report.earlier_attempts.empty() ? report.job : report.earlier_attempts.front().job;
  return {.is_final = view.is_final,
          .interval_seconds = view.interval_seconds,
          .age_seconds = std::max(0.0, os::now() - report.time),
          .ends_with_job = view.server_ends_with_job,
          .is_recorded = view.is_being_recorded || report.recording,
          .first_time = first.start_time.value_or(report.time),
          .last_time = report.time};
}

std::string status_json(const Status& status) {
  return fmt::format(
      R"({{"version":{},"final":{},"interval_seconds":{},"age_seconds":{:.1f},"ends_with_job":{},)"
      R"("recorded":{},"why":"{}","problem":{},"zones":{}}})"
      "\n",
      status.version, status.is_final, status.interval_seconds, status.age_seconds, status.ends_with_job,
      status.is_recorded, status.why, view::json_text(status.problem),
      zones_json(status.first_time, status.last_time));
}

}  // namespace jobperf::web
