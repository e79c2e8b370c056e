#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "config/config.hpp"
#include "fuzz/targets.hpp"
#include "http/message.hpp"
#include "model/spellings.hpp"
#include "view/printable.hpp"

namespace jobperf::fuzz {
namespace {

void read_http_target(std::string_view input) {
  http::Request request;
  if (!http::parse_target(input, request)) return;
  require(request.path.starts_with('/') && input.starts_with(request.path));
  for (const auto& [key, value] : request.query) require(key.size() + value.size() < input.size());
}

void read_configuration(std::string_view input) {
  // toml++ has undefined behaviour for some letters beyond ASCII; test_limits.py tries those on the real
  // binary.
  if (std::ranges::any_of(input, [](unsigned char byte) { return byte >= 0x80; })) return;
  config::Config config;
  try {
    config::apply(std::string(input), "config.toml", config);
  } catch (const std::runtime_error& error) {
    require(std::string_view(error.what()).starts_with("config.toml"));
  }
  for (const auto& network : config.ondemand.proxies) require(network.contains(network.address));
}

void read_list_option(std::string_view input) {
  constexpr double now = 1'800'000'000;
  const auto since = parse_since(std::string(input), now);
  require(!since || (std::isfinite(*since) && *since <= now));
  const auto age = parse_age(std::string(input), now);
  require(!age || *age >= 0);
  require(parse_started(std::string(input), now).value_or("").size() <= 19);
  for (const auto& job : parse_jobs(input)) require(job.id.size() + job.cluster.size() <= input.size());
  const std::string state = parse_state(std::string(input));
  require(parse_state(state) == state);
}

void print_text(std::string_view input) {
  const std::string text = view::printable(input);
  require(view::printable(text) == text);
  require(view::display_width(view::cut_to_width(text, 10)) <= 10);
  require(view::wrap(text, 4, 20).find('\x1b') == std::string::npos);
}

}  // namespace

Targets user_targets() {
  return {{"configuration", read_configuration},
          {"http-target", read_http_target},
          {"list-option", read_list_option},
          {"printable", print_text}};
}

}  // namespace jobperf::fuzz
