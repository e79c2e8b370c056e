#include "daemon/metrics_server.hpp"

#include "view/exposition.hpp"

namespace jobperf::daemon {

MetricsServer::MetricsServer(const config::Endpoint& endpoint)
    : server_(os::listen_on(endpoint.address, endpoint.port),
              [page = page_](const http::Request& request) -> http::Response {
                if (request.path != "/metrics") return {.status = 404, .body = "Only /metrics is served.\n"};
                const std::scoped_lock lock(page->mutex);
                if (page->text.empty()) return {.status = 503, .body = "jobperfd is starting.\n"};
                return {.content_type = view::exposition_type, .body = page->text};
              }) {}

void MetricsServer::publish(std::string text) {
  const std::scoped_lock lock(page_->mutex);
  page_->text = std::move(text);
}

}  // namespace jobperf::daemon
