#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>

#include "os/fd.hpp"

namespace jobperf::os {

// An IPv6 address. An IPv4 one is kept as ::ffff:A.B.C.D.
using Address = std::array<unsigned char, 16>;

std::optional<Address> parse_address(const std::string& text);
bool is_loopback(const Address& address);

// The host's name without its domain. A numeric address stays whole.
std::string short_host(const std::string& host);

struct Network {
  Address address{};
  size_t bits = 0;

  bool contains(const Address& other) const;
};

// "10.0.0.7", "10.0.0.0/24" or "fd00::/64".
std::optional<Network> parse_network(const std::string& text);

// Listens on a numeric address, or on all if it is empty. Port 0 is any free one. Throws std::system_error.
Fd listen_on(const std::string& address, int port);
int port_of(const Fd& listener);

// The result is closed if none of the host's addresses answers within the time.
Fd connect_to(const std::string& host, int port, int timeout_seconds);

}  // namespace jobperf::os
