#include "cli/configuration.hpp"

#include <algorithm>
#include <variant>

#include "cli/output.hpp"
#include "model/error.hpp"
#include "os/background_call.hpp"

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
  if (const auto* config = std::get_if<config::Config>(&loaded))
    std::ranges::for_each(config->warnings, complain);
  return loaded;
}

}  // namespace

const config::Config& configuration() {
  static const Loaded loaded = load_in_time();
  if (const auto* problem = std::get_if<std::string>(&loaded)) throw Error(*problem);
  return std::get<config::Config>(loaded);
}

const Thresholds& thresholds_or_defaults() {
  static const Thresholds thresholds = [] {
    try {
      return configuration().advice;
    } catch (const Error& error) {
      complain(std::string("Findings use the default thresholds: ") + error.what());
      return Thresholds();
    }
  }();
  return thresholds;
}

}  // namespace jobperf::cli
