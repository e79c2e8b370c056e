#include "collect/call_back.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <utility>

#include "os/identity.hpp"
#include "os/network.hpp"
#include "os/system.hpp"

namespace jobperf {
namespace {

constexpr int call_seconds = 10;

// A name-based UUID is a shortened hash, so it tells nothing of the secret and cannot be extended.
std::string proof_of(const CallBack& call_back) {
  const boost::uuids::name_generator_sha1 hash(boost::uuids::ns::oid());
  return boost::uuids::to_string(hash(os::environment_variable(call_back.secret_variable) + call_back.nonce));
}

}  // namespace

CallBackListener::CallBackListener(CallBack call_back)
    : call_back_(std::move(call_back)), listener_(os::listen_on("", 0)) {
  constexpr size_t nonce_bytes = 16;
  call_back_.port = os::port_of(listener_);
  call_back_.nonce = os::random_hex(nonce_bytes);
  // The kernel passes a connection on only once it has data, so a silent client cannot block a sampler.
  setsockopt(fd(), IPPROTO_TCP, TCP_DEFER_ACCEPT, &call_seconds, sizeof call_seconds);
}

os::Fd CallBackListener::answer() const {
  os::Fd caller(accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  const std::string expected = proof_of(call_back_);
  std::string heard(expected.size(), '\0');
  if (!caller || read(caller.get(), heard.data(), heard.size()) != std::ssize(heard)) return {};
  return heard == expected ? std::move(caller) : os::Fd();
}

bool call_back(const CallBack& call_back) {
  const os::Fd connection = os::connect_to(call_back.host, call_back.port, call_seconds);
  return connection && os::write_all(connection.get(), proof_of(call_back)) &&
         dup2(connection.get(), STDIN_FILENO) >= 0 && dup2(connection.get(), STDOUT_FILENO) >= 0;
}

}  // namespace jobperf
