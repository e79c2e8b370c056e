#include "cli/page_host.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "cli/configuration.hpp"
#include "cli/output.hpp"
#include "model/job_id.hpp"
#include "os/clock.hpp"
#include "web/page.hpp"

namespace jobperf::cli {

PageHost::PageHost(const Arguments& arguments, const std::optional<EnclosingJob>& enclosing,
                   const PageAddress& inherited)
    : arguments_(&arguments), is_inside_the_job_(enclosing.has_value()), is_taken_over_(inherited.port != 0) {
  if (!arguments.http) return;
  try {
    routes_ = std::make_shared<web::JobRoutes>();
    if (!arguments.load) live_.emplace(arguments.rate_seconds);
    server_.emplace(arguments, enclosing, inherited, web::served_page(web::PageKind::job),
                    [routes = routes_](const http::Request& request, const web::Visitor& visitor) {
                      return routes->answer(request, visitor);
                    });
  } catch (const std::runtime_error& error) {
    if (is_only_for_the_page(arguments)) throw;
    live_.reset();
    complain(std::string("There is no page: ") + error.what());
  }
}

std::shared_ptr<const Report> PageHost::publish(Report report, bool is_final) {
  if (!server_) return std::make_shared<Report>(std::move(report));
  web::JobView view = live_ ? view_of(std::move(report), *live_, arguments_->rate_seconds, is_final)
                            : view_of(std::move(report));
  view.is_final = is_final;
  // A watch from a terminal keeps its page up.
  const bool is_attended =
      !is_inside_the_job_ && arguments_->program.empty() && tcgetpgrp(STDIN_FILENO) == getpgrp();
  view.server_ends_with_job = !arguments_->load && !is_attended;
  view.is_being_recorded = arguments_->record;
  if (!live_)
    view.interval_seconds = std::max(view.interval_seconds, is_final ? 0 : arguments_->rate_seconds);
  const auto published = routes_->publish(std::move(view));
  if (!std::exchange(has_announced_, true)) {
    const Job& job = published->report.job;
    server_->post({{job.id, job.raw_id, parent_id(job.id)}, job.cluster, is_inside_the_job_});
    if (!is_taken_over_) server_->announce(job.id);
  }
  return {published, &published->report};
}

void PageHost::serve_until(const os::SignalReader& signals) {
  if (!server_ || os::wait_readable({signals.fd()}, 0).front()) return;
  complain("The page stays up until Ctrl-C.");
  while (!os::wait_readable({signals.fd()}, 3600).front()) {
  }
}

void PageHost::linger() const {
  constexpr double longest_seconds = 3;  // an open page asks every second
  constexpr double done_seconds = 0.5;
  // A page that was open on the earlier server has had no time to ask this one.
  if (!server_ || (os::now() - routes_->asked_time() > longest_seconds && !is_taken_over_)) return;
  const double deadline = os::now() + longest_seconds;
  while (os::now() < deadline && (!routes_->told_final() || server_->is_writing() ||
                                  os::now() - routes_->asked_time() < done_seconds))
    os::wait_readable({}, 0.05);
}

}  // namespace jobperf::cli
