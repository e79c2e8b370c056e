#include "os/network.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <memory>

namespace jobperf::os {
namespace {

Fd try_to_listen(const std::string& address, int port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  errno = EINVAL;
  if (getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, freeaddrinfo);
  Fd listener(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!listener) return {};
  const int on = 1;
  const int off = 0;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (found->ai_family == AF_INET6) setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  if (bind(listener.get(), found->ai_addr, found->ai_addrlen) != 0 || listen(listener.get(), SOMAXCONN) != 0)
    return {};
  return listener;
}

}  // namespace

std::optional<Address> parse_address(const std::string& text) {
  Address address{};
  const std::string as_v6 = text.find(':') == std::string::npos ? "::ffff:" + text : text;
  const bool is_valid = text.find_first_of(".:") != std::string::npos &&
                        inet_pton(AF_INET6, as_v6.c_str(), address.data()) == 1;
  return is_valid ? std::optional(address) : std::nullopt;
}

bool is_loopback(const Address& address) {
  return parse_network("127.0.0.0/8")->contains(address) || address == parse_address("::1");
}

bool Network::contains(const Address& other) const {
  for (size_t bit = 0; bit < bits; ++bit) {
    if (((address.at(bit / 8) ^ other.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

std::optional<Network> parse_network(const std::string& text) {
  constexpr size_t all_bits = 128;
  const size_t slash = text.find('/');
  const auto address = parse_address(text.substr(0, slash));
  if (!address) return std::nullopt;
  if (slash == std::string::npos) return Network{*address, all_bits};
  size_t bits = 0;
  const auto [end, error] = std::from_chars(text.data() + slash + 1, text.data() + text.size(), bits);
  const size_t own_bits = text.find(':') == std::string::npos ? 32 : all_bits;
  if (error != std::errc() || end != text.data() + text.size() || bits > own_bits) return std::nullopt;
  return Network{*address, bits + all_bits - own_bits};
}

Fd listen_on(const std::string& address, int port) {
  Fd listener = try_to_listen(address.empty() ? "::" : address, port);
  if (!listener && address.empty() && errno != EADDRINUSE) listener = try_to_listen("0.0.0.0", port);
  if (!listener)
    throw_errno("cannot listen on " + (address.empty() ? "" : address + ", ") + "port " +
                std::to_string(port));
  return listener;
}

int port_of(const Fd& listener) {
  sockaddr_in6 address{};  // the port is at the same place in both families
  socklen_t size = sizeof address;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): the socket interface
  getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

Fd connect_to(const std::string& host, int port, int timeout_seconds) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, freeaddrinfo);
  for (; found != nullptr; found = found->ai_next) {
    Fd connection(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval timeout{.tv_sec = timeout_seconds};
    setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (connect(connection.get(), found->ai_addr, found->ai_addrlen) == 0) return connection;
  }
  return {};
}

std::string short_host(const std::string& host) {
  return parse_address(host) ? host : host.substr(0, host.find('.'));
}

}  // namespace jobperf::os
