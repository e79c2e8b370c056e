#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/thresholds.hpp"
#include "os/network.hpp"

// docs/configuration.md describes the files.
namespace jobperf::config {

inline constexpr double day = 86400;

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
  std::string staff_options_file;
  double keep_snapshots_seconds = 14 * day;  // 0 for ever, as for the next
  double keep_jobs_seconds = 0;
};

struct Mail {
  std::string command = "/usr/sbin/sendmail -oi -t";
  std::string from;    // empty for the command's own choice
  std::string domain;  // of the users' addresses; empty for their bare names
};

struct Exemptions {
  std::vector<std::string> users;
  std::vector<std::string> accounts;
  std::vector<std::string> partitions;
};

// A job wastes a resource if it uses less than that share. A user is told once the hours add up to that many.
struct WasteLimit {
  double percent = 0;
  double least_hours = 0;
};

struct Notify {
  double period_seconds = 7 * day;
  double quiet_seconds = 7 * day;
  double least_jobs = 3;
  WasteLimit cpu{50, 100};
  WasteLimit memory{25, 1000};
  WasteLimit gpu{15, 10};
  std::string template_file;
  Exemptions exempt;
};

struct IdleGpu {
  enum class Action : std::uint8_t { off, warn, cancel };
  Action action = Action::off;
  double percent = 1;
  double warn_seconds = 3600;
  double cancel_seconds = 7200;
  double most_warnings = 10;  // to one user in 24 hours
  double most_cancels = 10;   // in 24 hours
  std::string warning_template_file;
  std::string cancel_template_file;
  Exemptions exempt;
};

struct Config {
  Http http;
  OnDemand ondemand;
  Thresholds advice;
  std::string reports_folder;
  Service service;
  Database database;
  double keep_reports_seconds = 30 * day;  // 0 for ever
  std::string prometheus_url;              // without a slash at its end
  Mail mail;
  Notify notify;
  IdleGpu idle_gpu;
  std::vector<std::string> warnings;
  std::vector<std::string> mistakes;  // wrong values of settings that the caller does not need
};

// The starts of settings' names, such as "service.". A wrong value of any other must not stop a program.
using Needed = std::vector<std::string_view>;

// From all the files that there are. Throws std::runtime_error, which names the file and line.
Config load();
// The same without the home folder's, for the service and its hooks.
Config load_site(const Needed& needed);

// Overrides what the text sets.
void apply(const std::string& text, const std::string& path, Config& config, const Needed& needed = {""});

}  // namespace jobperf::config
