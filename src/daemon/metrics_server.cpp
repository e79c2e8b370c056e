#include "daemon/metrics_server.hpp"

#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <tuple>

#include "daemon/log.hpp"
#include "http/server.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "view/exposition.hpp"

namespace jobperf::daemon {
namespace {

constexpr char page_end = '\0';

// The child of a service that has just been killed has the port for a moment longer.
os::Fd listen_patiently(const config::Endpoint& endpoint) {
  constexpr double patience_seconds = 2;
  constexpr double pause_seconds = 0.02;
  for (const double deadline = os::now() + patience_seconds;; os::wait_readable({}, pause_seconds)) {
    try {
      return os::listen_on(endpoint.address, endpoint.port);
    } catch (const std::system_error& error) {
      if (error.code().value() != EADDRINUSE || os::now() >= deadline) throw;
    }
  }
}

void close_all_but(const std::vector<int>& kept) {
  for (const auto& name : os::list_names("/proc/self/fd")) {
    const auto fd = static_cast<int>(parse_integer(name).value_or(0));
    if (fd > STDERR_FILENO && std::ranges::count(kept, fd) == 0) close(fd);
  }
}

void give_up_privileges(const std::string& closed_folder) {
  constexpr uid_t nobody = 65534;
  // A container may withhold the right to this one step. Nobody can read little enough without it.
  if (chdir(closed_folder.c_str()) == 0) std::ignore = chroot(".");
  if (setgroups(0, nullptr) != 0 || setresgid(nobody, nobody, nobody) != 0 ||
      setresuid(nobody, nobody, nobody) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
    os::throw_errno("cannot give up root's rights for /metrics");
  prctl(PR_SET_NAME, "jobperfd-http");
}

void serve_pages(os::Fd listener, int pages_fd) {
  struct Page {
    std::mutex mutex;
    std::string text;
  };
  const auto page = std::make_shared<Page>();
  const http::Server server(std::move(listener), [page](const http::Request& request) -> http::Response {
    if (request.path != "/metrics") return {.status = 404, .body = "Only /metrics is served.\n"};
    const std::scoped_lock lock(page->mutex);
    if (page->text.empty()) return {.status = 503, .body = "jobperfd is starting.\n"};
    return {.content_type = view::exposition_type, .body = page->text};
  });
  std::string arrived;
  for (size_t searched = 0; os::read_some(pages_fd, arrived); searched = arrived.size()) {
    for (size_t end = 0; (end = arrived.find(page_end, searched)) != std::string::npos; searched = 0) {
      const std::scoped_lock lock(page->mutex);
      page->text.assign(arrived, 0, end);
      arrived.erase(0, end + 1);
    }
  }
}

}  // namespace

struct MetricsServer::Outbox {
  os::Fd pipe;
  std::mutex mutex;
  std::string text;  // empty once it has been sent

  std::string take() {
    const std::scoped_lock lock(mutex);
    return std::exchange(text, {});
  }
};

MetricsServer::MetricsServer(const config::Endpoint& endpoint, const std::string& closed_folder) {
  os::Fd listener = listen_patiently(endpoint);
  port_ = os::port_of(listener);
  os::Pipe pages = os::make_pipe();
  os::Pipe life = os::make_pipe();
  const int pid = fork();
  if (pid < 0) os::throw_errno("cannot start a process");
  if (pid == 0) {
    try {
      close_all_but({listener.get(), pages.reader.get(), life.writer.get()});
      give_up_privileges(closed_folder);
      serve_pages(std::move(listener), pages.reader.get());
    } catch (const std::exception& error) {
      log_line(error.what());
    }
    std::_Exit(0);
  }
  end_notice_ = std::move(life.reader);
  outbox_ = std::make_shared<Outbox>();
  outbox_->pipe = std::move(pages.writer);
  sender_.emplace([outbox = outbox_] {
    for (std::string text; !(text = outbox->take()).empty();) os::write_all(outbox->pipe.get(), text);
    return true;
  });
}

void MetricsServer::publish(std::string text) {
  text += page_end;
  {
    const std::scoped_lock lock(outbox_->mutex);
    outbox_->text = std::move(text);
  }
  sender_->start();
}

}  // namespace jobperf::daemon
