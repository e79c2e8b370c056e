#pragma once

#include <functional>
#include <memory>

#include "http/message.hpp"
#include "os/fd.hpp"

namespace jobperf::http {

using Handler = std::function<Response(const Request&)>;

// Serves on a thread of its own. Requests that are oversized, malformed or slow never reach the handler.
// A handler may hang on a file system, so the thread is never joined. The handler must own all that it uses.
class Server {
 public:
  Server(os::Fd listener, Handler handler);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  int port() const { return port_; }
  // Whether an answer to the owner would be cut off if the process ended now.
  bool is_writing() const;

 private:
  class Loop;
  std::shared_ptr<Loop> loop_;
  int port_ = 0;
};

}  // namespace jobperf::http
