#include "cli/page_host.hpp"

#include <unistd.h>

#include <algorithm>

#include "cli/configuration.hpp"
#include "cli/output.hpp"
#include "model/error.hpp"
#include "model/job_id.hpp"
#include "os/clock.hpp"
#include "os/identity.hpp"
#include "os/system.hpp"
#include "view/printable.hpp"

namespace jobperf::cli {
namespace {

template <class Visit>
void each_measured_part(const Report& report, const Visit& visit) {
  if (report.parts.empty() && report.used.measured_since) visit(report);
  for (const auto& part : report.parts) each_measured_part(part, visit);
}

web::Way way_by(const config::Config& config, const std::optional<EnclosingJob>& enclosing) {
  const config::Http& http = config.http;
  web::Way way{.host = os::host_name(),
               .user = os::user_name(os::user_id()),
               .portal = config.ondemand.url,
               .portal_names_user = !config.ondemand.proxies.empty()};
  if (enclosing && enclosing->submit_host != way.host) way.login_host = enclosing->submit_host;
  if (!http.login_host.empty()) way.login_host = http.login_host;
  if (!http.domain.empty()) way.host = os::short_host(way.host) + "." + http.domain;
  if (const auto address = os::parse_address(http.listen);
      address && http.listen != "0.0.0.0" && http.listen != "::") {
    (os::is_loopback(*address) ? way.loopback_address : way.host) = http.listen;
  }
  return way;
}

}  // namespace

web::JobView view_of(Report report) {
  web::JobView view{.interval_seconds = report.recording.value_or(RecordingFacts{}).interval_seconds,
                    .is_final = true};
  each_measured_part(report, [&](const Report& part) {
    if (part.recording) view.histories.push_back({part.job.id, part.recording->history});
  });
  view.report = std::move(report);
  return view;
}

PageHost::PageHost(const Arguments& arguments, const std::optional<EnclosingJob>& enclosing,
                   PageAddress inherited)
    : arguments_(&arguments), ends_with_job_(enclosing.has_value()), inherited_(std::move(inherited)) {
  if (!arguments.http) return;
  try {
    start(enclosing);
  } catch (const std::runtime_error& error) {
    if (is_only_for_the_page(arguments)) throw;
    live_.reset();
    complain(std::string("There is no page: ") + error.what());
  }
}

void PageHost::start(const std::optional<EnclosingJob>& enclosing) {
  constexpr size_t secret_bytes = 16;
  const config::Config& config = configuration();
  way_ = way_by(config, enclosing);
  if (!arguments_->http_disables_auth)
    way_.secret = inherited_.secret.empty() ? os::random_hex(secret_bytes) : inherited_.secret;
  routes_ = std::make_shared<web::Routes>(web::Access{way_.secret, way_.user, config.ondemand.proxies});
  if (!arguments_->load) live_.emplace(arguments_->rate_seconds);
  try {
    server_.emplace(
        os::listen_on(config.http.listen, inherited_.port == 0 ? arguments_->http_port : inherited_.port),
        [routes = routes_](const http::Request& request) { return routes->answer(request); });
  } catch (const std::system_error& error) {
    throw Error(std::string(error.what()) + (arguments_->http_port == 0
                                                 ? "; check http.listen in the configuration."
                                                 : "; choose another -http-port, or none."));
  }
  way_.port = server_->port();
  if (way_.secret.empty())
    complain("Warning: with -http-disable-auth, anyone who can reach this machine can read the job's page.");
}

void PageHost::publish(const Report& report, bool is_final) {
  if (!server_) return;
  web::JobView view = view_of(report);
  view.is_final = is_final;
  if (live_) {
    each_measured_part(report, [&](const Report& part) {
      view.histories.push_back({part.job.id, live_->of(part.job.key())});
    });
    if (!report.job.has_ended() || view.interval_seconds == 0)
      view.interval_seconds = arguments_->rate_seconds;
  }
  routes_->publish(std::move(view));
  if (!std::exchange(has_announced_, true)) announce(report);
}

void PageHost::announce(const Report& report) {
  const Job& job = report.job;
  try {
    link_file_.emplace(web::PostedLink{{job.id, job.raw_id, parent_id(job.id)},
                                       job.cluster,
                                       ends_with_job_,
                                       link_of(way_, true),
                                       tunnel_of(way_, true)});
  } catch (const Error& error) {
    complain(std::string("'jobperf url' will not find this page: ") + error.what());
  }
  if (inherited_.port != 0) return;
  const bool stdout_is_taken = arguments_->json || !arguments_->program.empty();
  const int fd = stdout_is_taken ? STDERR_FILENO : STDOUT_FILENO;
  os::write_all(
      fd, announcement(way_, view::printable(job.id), os::audience_of(fd) == os::Audience::owner) + "\n");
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
  if (!server_ || (os::now() - routes_->asked_time() > longest_seconds && inherited_.port == 0)) return;
  const double deadline = os::now() + longest_seconds;
  while (os::now() < deadline && (!routes_->told_final() || os::now() - routes_->asked_time() < done_seconds))
    os::wait_readable({}, 0.05);
}

}  // namespace jobperf::cli
