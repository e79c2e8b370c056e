#include "web/access.hpp"

#include <strings.h>

#include <algorithm>

namespace jobperf::web {
namespace {

// Compares in constant time, so that the time does not show how much of a guess was right.
bool is_secret(std::string_view guess, std::string_view secret) {
  if (guess.size() != secret.size()) return false;
  unsigned difference = 0;
  for (size_t at = 0; at < secret.size(); ++at)
    difference |= static_cast<unsigned char>(guess[at] ^ secret[at]);
  return difference == 0;
}

std::string bearer_of(const http::Request& request) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string value = request.header("authorization");
  return strncasecmp(value.c_str(), scheme.data(), scheme.size()) == 0 ? value.substr(scheme.size()) : "";
}

}  // namespace

bool Access::is_given_the_secret(const http::Request& request) const {
  return !secret.empty() &&
         (is_secret(request.header("x-jobperf-token"), secret) || is_secret(bearer_of(request), secret));
}

bool Access::admits(const http::Request& request) const {
  if (secret.empty() || is_given_the_secret(request)) return true;
  const bool is_from_a_proxy =
      std::ranges::any_of(proxies, [&](const os::Network& proxy) { return proxy.contains(request.peer); });
  return is_from_a_proxy && !owner.empty() && request.header("x-forwarded-user") == owner;
}

}  // namespace jobperf::web
