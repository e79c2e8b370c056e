#include "cli/page_server.hpp"

#include <unistd.h>

#include "cli/configuration.hpp"
#include "cli/output.hpp"
#include "model/error.hpp"
#include "os/identity.hpp"
#include "os/system.hpp"
#include "view/printable.hpp"

namespace jobperf::cli {
namespace {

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

PageServer::PageServer(const Arguments& arguments, const std::optional<EnclosingJob>& enclosing,
                       const PageAddress& inherited, std::string page, web::OwnerRoutes routes)
    : arguments_(&arguments), way_(way_by(configuration(), enclosing)) {
  constexpr size_t secret_bytes = 16;
  const config::Config& config = configuration();
  if (!arguments.http_disables_auth)
    way_.secret = inherited.secret.empty() ? os::random_hex(secret_bytes) : inherited.secret;
  try {
    server_.emplace(
        os::listen_on(config.http.listen, inherited.port == 0 ? arguments.http_port : inherited.port),
        web::guarded({way_.secret, way_.user, config.ondemand.proxies}, std::move(page), std::move(routes)));
  } catch (const std::system_error& error) {
    throw Error(std::string(error.what()) + (arguments.http_port == 0
                                                 ? "; check http.listen in the configuration."
                                                 : "; choose another -http-port, or none."));
  }
  way_.port = server_->port();
  if (way_.secret.empty())
    complain("Warning: with -http-disable-auth, anyone who can reach this machine can read the page.");
}

void PageServer::post(web::PostedLink link) {
  link.link = link_of(way_, true);
  link.tunnel = tunnel_of(way_, true);
  try {
    link_file_.emplace(link);
  } catch (const Error& error) {
    complain(std::string("'jobperf url' will not find this page: ") + error.what());
  }
}

void PageServer::announce(const std::string& job_id) const {
  const bool stdout_is_taken = arguments_->json || !arguments_->program.empty();
  const int fd = stdout_is_taken ? STDERR_FILENO : STDOUT_FILENO;
  os::write_all(
      fd, announcement(way_, view::printable(job_id), os::audience_of(fd) == os::Audience::owner) + "\n");
}

}  // namespace jobperf::cli
