#pragma once

#include <optional>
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

struct Endpoint {
  std::string address;  // numeric; empty for all
  int port = 0;
};

// "127.0.0.1:9477", "[::1]:9477", "localhost:9477", or ":9477" for all addresses.
std::optional<Endpoint> parse_endpoint(const std::string& text);

struct Service {
  Endpoint listen{"127.0.0.1", 9477};
  double interval_seconds = 10;
  std::string node;  // empty for the host's short name
  std::string state_folder = "/var/lib/jobperfd";
  double queue_bytes = 256 << 20U;
  double forget_seconds = 600;
  std::string alert_command;
  std::string dcgm_mapping_folder;
};

struct Database {
  std::string name;  // empty for none
  std::string host;
  int port = 0;  // the client library's default
  std::string user;
  std::string options_file;
  double snapshot_seconds = 600;  // 0 for none
};

struct Config {
  Http http;
  OnDemand ondemand;
  Thresholds advice;
  std::string reports_folder;
  Service service;
  Database database;
  std::vector<std::string> warnings;
};

// From all the files that there are. Throws std::runtime_error, which names the file and line.
Config load();
// The same without the home folder's, for the service and its hooks.
Config load_site();

// Overrides what the text sets.
void apply(const std::string& text, const std::string& path, Config& config);

}  // namespace jobperf::config
