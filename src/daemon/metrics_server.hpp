#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "config/config.hpp"
#include "http/server.hpp"

namespace jobperf::daemon {

// Serves the text that it was last given, so that a scrape reads nothing and waits for nothing.
class MetricsServer {
 public:
  explicit MetricsServer(const config::Endpoint& endpoint);

  int port() const { return server_.port(); }
  void publish(std::string text);

 private:
  struct Page {
    std::mutex mutex;
    std::string text;
  };

  std::shared_ptr<Page> page_ = std::make_shared<Page>();
  http::Server server_;
};

}  // namespace jobperf::daemon
