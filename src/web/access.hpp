#pragma once

#include <string>
#include <vector>

#include "http/message.hpp"

namespace jobperf::web {

// Who may read a job's data.
struct Access {
  std::string secret;  // if it is empty, anyone may read
  std::string owner;
  std::vector<os::Network> proxies;  // trusted to give the user's name in X-Forwarded-User

  bool is_given_the_secret(const http::Request& request) const;
  bool admits(const http::Request& request) const;
};

}  // namespace jobperf::web
