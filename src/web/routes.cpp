#include "web/routes.hpp"

#include <cmath>

#include "model/error.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "view/exposition.hpp"
#include "view/json.hpp"
#include "view/printable.hpp"
#include "view/prometheus.hpp"
#include "web/page.hpp"

namespace jobperf::web {
namespace {

http::Response sentence(unsigned status, const std::string& text) {
  return {.status = status, .body = view::printable(text) + "\n"};
}

http::Response json(std::string body) {
  return {.content_type = "application/json", .body = std::move(body), .is_for_the_owner = true};
}

ChartQuery chart_query(const std::map<std::string, std::string>& parameters) {
  constexpr double most_points = 10000;
  constexpr double latest_time = 1e11;
  ChartQuery query;
  for (const auto& parameter : parameters) {
    const std::string& name = parameter.first;
    const std::string& value = parameter.second;
    const auto number = [&](double least, double most) {
      const auto parsed = parse_number(value);
      if (parsed >= least && parsed <= most) return *parsed;
      throw UsageError(name + " must be a number from " + std::to_string(std::llround(least)) + " to " +
                       std::to_string(std::llround(most)) + ".");
    };
    const auto words = split(value, ',');
    if (name == "start") query.start_time = number(0, latest_time);
    if (name == "end") query.end_time = number(0, latest_time);
    if (name == "points") query.points = static_cast<size_t>(number(1, most_points));
    if (name == "metrics") query.metrics.assign(words.begin(), words.end());
    if (name == "figures") query.figures.assign(words.begin(), words.end());
    if (name == "node") query.node = value;
  }
  if (query.start_time && query.end_time && query.end_time <= query.start_time)
    throw UsageError("end must be after start.");
  return query;
}

}  // namespace

Routes::Routes(Access access) : access_(std::move(access)), page_(served_page()) {}

void Routes::publish(JobView view) {
  auto published = std::make_shared<const JobView>(std::move(view));
  const std::scoped_lock lock(mutex_);
  view_.swap(published);
  ++version_;
}

http::Response Routes::answer(const http::Request& request) {
  if (request.path == "/") {
    return {
        .content_type = "text/html; charset=utf-8", .body = page_, .headers = {{"X-Frame-Options", "DENY"}}};
  }
  if (!access_.admits(request)) {
    http::Response refusal =
        sentence(401, "This needs the secret from the link that 'jobperf url JOB' prints.");
    refusal.headers["WWW-Authenticate"] = "Bearer";
    return refusal;
  }
  try {
    return answer_owner(request);
  } catch (const UsageError& error) {
    return sentence(400, error.what());
  } catch (const Error& error) {
    return sentence(503, error.what());
  }
}

http::Response Routes::answer_owner(const http::Request& request) {
  std::unique_lock lock(mutex_);
  const auto view = view_;
  const auto version = version_;
  lock.unlock();
  if (!view) return sentence(503, "jobperf is still starting.");

  if (request.path == "/metrics") {
    return {.content_type = view::exposition_type,
            .body = view::prometheus_text(view->report),
            .is_for_the_owner = true};
  }
  asked_time_ = os::now();
  if (request.path == "/api/status") {
    told_final_status_ = view->is_final;
    return json(status_json(*view, version));
  }
  if (request.path == "/api/report") {
    told_final_report_ = view->is_final;
    return json(view::json_report(view->report, view::JsonLayout::one_line));
  }
  if (request.path == "/api/processes") return json(view::json_processes(view->report));
  if (request.path == "/api/chart") return json(chart_json(*view, chart_query(request.query)));
  return sentence(404, "There are /api/report, /api/chart, /api/processes, /api/status and /metrics.");
}

}  // namespace jobperf::web
