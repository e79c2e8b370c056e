#pragma once

#include <string>
#include <vector>

#include "model/thresholds.hpp"
#include "os/network.hpp"

// docs/configuration.md describes the files.
namespace jobperf::config {

struct Http {
  std::string listen;      // a numeric address; empty for all
  std::string domain;      // added to a host's short name in links
  std::string login_host;  // through which a tunnel reaches the nodes
};

struct OnDemand {
  std::string url;  // without a slash at its end
  std::vector<os::Network> proxies;
};

struct Config {
  Http http;
  OnDemand ondemand;
  Thresholds advice;
  std::vector<std::string> warnings;
};

// From all the files that there are. Throws std::runtime_error, which names the file and line.
Config load();

// Overrides what the text sets.
void apply(const std::string& text, const std::string& path, Config& config);

}  // namespace jobperf::config
