#pragma once

#include <memory>
#include <optional>
#include <string>

#include "config/config.hpp"
#include "os/background_call.hpp"
#include "os/fd.hpp"

namespace jobperf::daemon {

// Serves the text that it was last given, so that a scrape reads nothing and waits for nothing. What answers
// is a child process that runs as nobody, and can reach no file. Make it before any thread starts.
class MetricsServer {
 public:
  // The child is confined to a folder that only root can enter.
  MetricsServer(const config::Endpoint& endpoint, const std::string& closed_folder);

  int port() const { return port_; }
  // Readable once the child has ended.
  int end_fd() const { return end_notice_.get(); }
  // It does not wait for the child.
  void publish(std::string text);

 private:
  struct Outbox;

  int port_ = 0;
  os::Fd end_notice_;
  std::shared_ptr<Outbox> outbox_;
  std::optional<os::BackgroundCall<bool>> sender_;
};

}  // namespace jobperf::daemon
