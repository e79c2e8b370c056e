#pragma once

#include <string>

namespace jobperf::web {

// How a browser gets to a page.
struct Way {
  std::string host;  // the server's host, as other machines know it
  int port = 0;
  std::string secret;  // empty if none is needed
  std::string user;
  std::string login_host;          // empty if the server runs on it
  std::string loopback_address;    // if it listens only there
  std::string portal;              // Open OnDemand's URL
  bool portal_names_user = false;  // so the owner needs no secret through it
};

std::string link_of(const Way& way, bool with_secret);
// Instructions for an ssh tunnel from another machine. Empty if there is a portal.
std::string tunnel_of(const Way& way, bool with_secret);
// What a server prints when it starts. The id of the list of jobs is "list".
std::string announcement(const Way& way, const std::string& job_id, bool may_show_secret);

}  // namespace jobperf::web
