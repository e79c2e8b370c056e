#include "web/list_routes.hpp"

#include <algorithm>

#include "model/error.hpp"
#include "os/clock.hpp"
#include "web/status.hpp"

namespace jobperf::web {
namespace {

constexpr size_t most_open_jobs = 16;
constexpr double forgotten_seconds = 300;

bool looks_like_a_job_id(std::string_view id) {
  constexpr size_t longest = 255;
  constexpr std::string_view letters =
      "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_+.-@[]";
  return id.find_first_of("0123456789") == 0 && id.size() <= longest &&
         id.find_first_not_of(letters) == std::string_view::npos;
}

}  // namespace

void ListRoutes::publish(ListView view) {
  auto published = std::make_shared<const ListView>(std::move(view));
  const std::scoped_lock lock(mutex_);
  view_.swap(published);
  problem_.clear();
  ++version_;
}

void ListRoutes::fail(const std::string& problem) {
  const std::scoped_lock lock(mutex_);
  problem_ = problem;
}

std::shared_ptr<JobRoutes> ListRoutes::open(const Opening& opening) {
  constexpr double least_pause_seconds = 1;  // each job costs the scheduler some questions
  if (!looks_like_a_job_id(opening.id)) throw UsageError("That is no job id.");
  const std::scoped_lock lock(mutex_);
  if (const auto known = jobs_.find(opening); known != jobs_.end()) return known->second;
  if (os::now() - opened_time_ < least_pause_seconds) return nullptr;
  opened_time_ = os::now();
  if (jobs_.size() >= most_open_jobs)
    jobs_.erase(
        std::ranges::min_element(jobs_, {}, [](const auto& job) { return job.second->asked_time(); }));
  opened_.notify();
  return jobs_[opening] = std::make_shared<JobRoutes>();
}

ListRoutes::OpenJobs ListRoutes::open_jobs() {
  const std::scoped_lock lock(mutex_);
  opened_.clear();
  std::erase_if(jobs_, [](const auto& job) {
    return !job.second->is_final() && job.second->asked_time() > 0 &&
           os::now() - job.second->asked_time() > forgotten_seconds;
  });
  return jobs_;
}

http::Response ListRoutes::answer(const http::Request& request, const Visitor& visitor) {
  const bool is_about_the_list = request.path == "/api/jobs" || request.path == "/api/status";
  if (const auto job = request.query.find("job");
      job != request.query.end() && request.path.starts_with("/api/")) {
    const auto routes = open({job->second, visitor.has_the_secret});
    return routes ? routes->answer(request, visitor) : no_view_response("", "jobperf is opening other jobs.");
  }
  if (!is_about_the_list)
    return sentence_response(404, "There are /api/jobs and /api/status, and a job's routes with ?job=ID.");
  asked_time_ = os::now();
  std::unique_lock lock(mutex_);
  const auto view = view_;
  const Status status{.version = version_, .problem = problem_};
  lock.unlock();
  if (!view) return no_view_response(status.problem, "jobperf is asking for your jobs.");
  if (request.path == "/api/jobs") return json_response(view->json);
  return json_response(status_json({.version = status.version,
                                    .interval_seconds = view->interval_seconds,
                                    .age_seconds = os::now() - view->time,
                                    .problem = status.problem,
                                    .first_time = view->first_time,
                                    .last_time = view->time}));
}

}  // namespace jobperf::web
