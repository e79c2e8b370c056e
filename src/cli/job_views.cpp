#include "cli/job_views.hpp"

namespace jobperf::cli {
namespace {

void each_measured_attempt(const Report& report,
                           const std::function<void(const Report&, bool is_last)>& visit) {
  if (report.parts.empty() && (report.used.measured_since || report.recording)) visit(report, true);
  for (const auto& attempt : report.earlier_attempts) {
    if (attempt.used.measured_since || attempt.recording) visit(attempt, false);
  }
  for (const auto& part : report.parts) each_measured_attempt(part, visit);
}

}  // namespace

web::JobView view_of(Report report) {
  web::JobView view{.interval_seconds = report.recording.value_or(RecordingFacts{}).interval_seconds,
                    .is_final = true};
  each_measured_attempt(report, [&](const Report& run, bool is_last) {
    if (run.recording)
      view.histories.push_back({run.job.id, run.job.attempt, is_last, run.recording->history});
  });
  view.report = std::move(report);
  return view;
}

web::JobView view_of(Report report, const store::LiveHistory& live, double rate_seconds, bool is_final) {
  web::JobView view = view_of(std::move(report));
  view.is_final = is_final;
  each_measured_attempt(view.report, [&](const Report& run, bool is_last) {
    view.histories.push_back({run.job.id, run.job.attempt, is_last, live.of(run.job.key())});
  });
  if (!view.report.job.has_ended() || view.interval_seconds == 0) view.interval_seconds = rate_seconds;
  return view;
}

PageLooks::PageLooks(std::shared_ptr<web::JobRoutes> routes, Monitor& monitor)
    : routes_(std::move(routes)), monitor_(&monitor) {
  if (routes_) routes_->offer_looks([&monitor] { monitor.poke(); });
}

PageLooks::~PageLooks() {
  if (routes_) routes_->offer_looks({});
}

void PageLooks::attend(const std::function<void()>& publish) {
  if (routes_ && routes_->take_look_request()) {
    is_looking_ = true;
    if (!monitor_->is_looking()) monitor_->begin_look({});
  }
  if (!is_looking_ || monitor_->is_looking()) return;
  is_looking_ = false;
  publish();
  routes_->end_look();
}

}  // namespace jobperf::cli
