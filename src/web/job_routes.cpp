#include "web/job_routes.hpp"

#include <cmath>

#include "model/error.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "view/exposition.hpp"
#include "view/json.hpp"
#include "view/prometheus.hpp"
#include "web/page.hpp"
#include "web/status.hpp"

namespace jobperf::web {
namespace {

ChartQuery chart_query(const std::map<std::string, std::string>& parameters) {
  constexpr double most_points = 10000;
  constexpr double latest_time = 1e11;
  constexpr double most_attempts = 1e7;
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
    if (name == "part") query.part = value;
    if (name == "attempt") query.attempt = static_cast<int>(number(1, most_attempts));
  }
  if (query.start_time && query.end_time && query.end_time <= query.start_time)
    throw UsageError("end must be after start.");
  return query;
}

}  // namespace

std::shared_ptr<const JobView> JobRoutes::publish(JobView view) {
  auto published = std::make_shared<const JobView>(std::move(view));
  const std::scoped_lock lock(mutex_);
  view_.swap(published);
  problem_.clear();
  ++version_;
  return view_;
}

bool JobRoutes::is_final() {
  const std::scoped_lock lock(mutex_);
  return view_ && view_->is_final;
}

void JobRoutes::fail(const std::string& problem) {
  const std::scoped_lock lock(mutex_);
  problem_ = problem;
}

void JobRoutes::offer_looks(std::function<void()> on_request) {
  const std::scoped_lock lock(mutex_);
  on_look_request_ = std::move(on_request);
  look_ = Look::none;
}

bool JobRoutes::take_look_request() {
  const std::scoped_lock lock(mutex_);
  if (look_ != Look::asked_for) return false;
  look_ = Look::begun;
  return true;
}

void JobRoutes::end_look() {
  const std::scoped_lock lock(mutex_);
  look_ = Look::none;
}

http::Response JobRoutes::begin_look(const JobView& view, const Visitor& visitor) {
  if (!visitor.has_the_secret)
    return sentence_response(403,
                             "A look needs the secret in the link, and is off under -http-disable-auth.");
  const std::scoped_lock lock(mutex_);
  if (!on_look_request_ || !view.report.job.is_running())
    return sentence_response(409,
                             "Only a scheduler's running job that this jobperf watches can be looked at.");
  if (look_ != Look::none) return sentence_response(409, "A look is under way.");
  look_ = Look::asked_for;
  on_look_request_();
  return sentence_response(202, "The look has begun; its answer will be in /api/report.");
}

http::Response JobRoutes::answer(const http::Request& request, const Visitor& visitor) {
  if (request.path != "/metrics") asked_time_ = os::now();
  std::unique_lock lock(mutex_);
  const auto view = view_;
  if (!view) return no_view_response(problem_, "jobperf is still starting.");
  Status status = status_of(*view);
  status.version = version_;
  status.problem = problem_;
  if (on_look_request_ && visitor.has_the_secret && view->report.job.is_running())
    status.why = look_ == Look::none ? "ready" : "looking";
  lock.unlock();

  if (request.path == "/metrics")
    return {.content_type = view::exposition_type,
            .body = view::prometheus_text(view->report),
            .is_for_the_owner = true};
  if (request.path == "/api/status") {
    told_final_status_ = view->is_final;
    return json_response(status_json(status));
  }
  if (request.path == "/api/report") {
    told_final_report_ = view->is_final;
    return json_response(view::json_report(view->report, view::JsonLayout::one_line));
  }
  if (request.path == "/api/ending") {
    // The server is about to go, so there may be no time for a second request.
    constexpr size_t numbers_that_are_quick_to_send = 30'000;
    constexpr int waiting_seconds = 25;
    if (!view->is_final) return not_yet(json_response("null\n"), waiting_seconds);
    std::string body = all_of_the_page_json(*view, numbers_that_are_quick_to_send);
    asked_time_ = os::now();
    told_final_status_ = told_final_report_ = true;
    return json_response(std::move(body));
  }
  if (request.path == "/api/processes") return json_response(view::json_processes(view->report));
  if (request.path == "/api/chart") return json_response(chart_json(*view, chart_query(request.query)));
  if (request.path == "/api/why") return begin_look(*view, visitor);
  return sentence_response(
      404,
      "There are /api/report, /api/chart, /api/processes, /api/status, /api/ending, /api/why and /metrics.");
}

}  // namespace jobperf::web
