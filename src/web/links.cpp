#include "web/links.hpp"

#include <fmt/core.h>

namespace jobperf::web {
namespace {

std::string fragment_of(const Way& way, bool with_secret) {
  return with_secret && !way.secret.empty() ? "#token=" + way.secret : "";
}

std::string bracketed(const std::string& host) {
  return host.find(':') == std::string::npos ? host : "[" + host + "]";
}

bool goes_through_portal(const Way& way) {
  return !way.portal.empty() && way.loopback_address.empty();
}

}  // namespace

std::string link_of(const Way& way, bool with_secret) {
  if (goes_through_portal(way))
    return fmt::format("{}/rnode/{}/{}/{}", way.portal, way.host, way.port, fragment_of(way, with_secret));
  return fmt::format("http://{}:{}/{}",
                     bracketed(way.loopback_address.empty() ? way.host : way.loopback_address), way.port,
                     fragment_of(way, with_secret));
}

std::string tunnel_of(const Way& way, bool with_secret) {
  if (goes_through_portal(way)) return "";
  const bool must_reach_the_host = way.login_host.empty() || !way.loopback_address.empty();
  const std::string jump = must_reach_the_host && !way.login_host.empty()
                               ? fmt::format("-J {}@{} ", way.user, way.login_host)
                               : "";
  return fmt::format(
      "From another machine:  ssh -L {0}:{1}:{0} {2}{3}@{4}\n"
      "and then open          http://localhost:{0}/{5}\n",
      way.port, bracketed(way.loopback_address.empty() ? way.host : way.loopback_address), jump, way.user,
      must_reach_the_host ? way.host : way.login_host, fragment_of(way, with_secret));
}

std::string announcement(const Way& way, const std::string& job_id, bool may_show_secret) {
  std::string text = fmt::format("{:<23}{}\n{}", job_id == "list" ? "The list's page:" : "The job's page:",
                                 link_of(way, may_show_secret), tunnel_of(way, may_show_secret));
  if (!may_show_secret && !way.secret.empty() && !(goes_through_portal(way) && way.portal_names_user)) {
    text += fmt::format(
        "Others may read this, so the link lacks its secret: 'jobperf url {}' prints it whole.\n", job_id);
  }
  return text;
}

}  // namespace jobperf::web
