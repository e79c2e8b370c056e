#include "cli/configuration.hpp"

#include <algorithm>
#include <variant>

#include "cli/output.hpp"
#include "http/client.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "os/background_call.hpp"
#include "os/system.hpp"

namespace jobperf::cli {
namespace {

using Loaded = std::variant<config::Config, std::string>;

// A home folder may hang.
Loaded load_in_time() {
  constexpr double patience_seconds = 5;
  os::BackgroundCall<Loaded> call([]() -> Loaded {
    try {
      return config::load();
    } catch (const std::exception& error) {
      return error.what();
    }
  });
  call.start();
  Loaded loaded = call.result(patience_seconds)
                      .value_or("The configuration takes too long to read; check your home folder.");
  if (const auto* config = std::get_if<config::Config>(&loaded)) {
    std::ranges::for_each(config->warnings, complain);
    // The site's other mistakes are for 'jobperfd check' to tell, and not for every user.
    for (const auto& mistake : config->mistakes) {
      if (contains(mistake, "prometheus.url")) complain(mistake);
    }
  }
  return loaded;
}

}  // namespace

const config::Config& configuration() {
  static const Loaded loaded = load_in_time();
  if (const auto* problem = std::get_if<std::string>(&loaded)) throw Error(*problem);
  return std::get<config::Config>(loaded);
}

RecordingOptions recording_options(const Arguments& arguments) {
  std::string path = arguments.database_path.empty() ? "~/.local/share/jobstats.db" : arguments.database_path;
  if (path.starts_with("~/")) path.replace(0, 1, os::home_folder());  // no shell expands -record-db=~/x
  return {path, arguments.scheduler.cluster, arguments.started, arguments.scheduler.timeout_seconds,
          complain};
}

bool is_only_for_the_page(const Arguments& arguments) {
  return arguments.http && arguments.command != "run" && !arguments.record;
}

SessionOptions session_options(const Arguments& arguments) {
  static const config::Config config = [&] {
    try {
      return configuration();
    } catch (const Error& error) {
      if (is_only_for_the_page(arguments)) throw;
      complain(std::string("Findings use the default thresholds: ") + error.what());
      return config::Config();
    }
  }();
  return {.scheduler = arguments.scheduler,
          .recordings = recording_options(arguments),
          .reports_folder = config.reports_folder,
          .thresholds = config.advice,
          .shows_processes = arguments.text.processes,
          .shows_bounds = arguments.json || arguments.http,
          .warn = complain,
          .ask_prometheus = http::prometheus_client(config.prometheus_url)};
}

std::unique_ptr<store::Recorder> recorder_if_asked(const Arguments& arguments) {
  return arguments.record ? start_recorder(recording_options(arguments), arguments.rate_seconds) : nullptr;
}

}  // namespace jobperf::cli
