#pragma once

#include <string>
#include <vector>

#include "http/message.hpp"

namespace jobperf::web {

// Who may read a job's data.
struct Access {
  std::string secret;  // empty for anyone
  std::string owner;
  std::vector<os::Network> proxies;  // which have checked the user's login, and name them truly

  bool admits(const http::Request& request) const;
};

}  // namespace jobperf::web
